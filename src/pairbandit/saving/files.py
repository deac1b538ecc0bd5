"""Reads and writes the file of a saved policy or encoding: a zip of one JSON document and plain arrays, with no pickle.

The document holds a recipe (the class and its constructor's arguments), the evidence, and the state for resuming.
"""

import io
import json
import zipfile
import zlib
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pairbandit import _checks
from pairbandit._files import explained, replacing
from pairbandit._types import Array, PathLike, Seed
from pairbandit._version import VERSION
from pairbandit.errors import FileFormatError, InvalidInputError, UnsupportedError
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.registry import CLASSES
from pairbandit.saving import version_1, version_2
from pairbandit.saving.fields import SchemaError, Tree, fill, trees_of
from pairbandit.tables.encoding import Encoding

FORMAT = "pairbandit-object"
FORMAT_VERSION = 3
_DOCUMENT = "state.json"
_UNREADABLE = (zipfile.BadZipFile, zlib.error, LookupError, ValueError, TypeError, EOFError, OSError, RuntimeError)


class _UnknownClassError(Exception):
    """The file names a class that this release lacks. A later release may add a policy without changing the format."""


def save(policy: Any, path: PathLike) -> None:
    """Write a built-in policy, or an item table's `encoding`, to a file that `load` reads.

    Args:
        policy: The policy or the encoding.
        path: The file to write. An existing file is replaced whole or not at all.

    Raises:
        UnsupportedError: If the policy is not one of pairbandit's own. Use pickle for those.

    Example:
        >>> import pairbandit as pb
        >>> pb.save(pb.OFUL(noise=0.1), "policy.zip")
        >>> pb.load("policy.zip").noise
        0.1
    """
    recipe = _recipe(policy)
    lock = policy.holding_still() if isinstance(policy, BasePolicy) else nullcontext()
    with lock, replacing(path) as scratch:
        evidence, state = trees_of(policy)
        _write(recipe | {"evidence": evidence, "resume": {"release": VERSION, "state": state}}, scratch)


def evidence_bytes(policy: BasePolicy) -> bytes:
    """Return what `save` would write, less the state for resuming, so each loaded copy makes its own random choices."""
    file = io.BytesIO()
    _write(_recipe(policy) | {"evidence": trees_of(policy)[0]}, file)
    return file.getvalue()


def from_bytes(content: bytes, name: str) -> Any:
    """Load a policy or an encoding from a saved file's bytes. `name` stands for the file in error messages."""
    return _read(io.BytesIO(content), name)


def _write(entries: Tree, file: Path | BinaryIO) -> None:
    arrays: list[Array] = []
    text = json.dumps(
        {"format": FORMAT, "version": FORMAT_VERSION, **entries}, default=lambda own: _as_json(own, arrays)
    )
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_DOCUMENT, text, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: PathLike, *, seed: Seed = None) -> Any:
    """Read a file that `save` wrote, in this release or an earlier one.

    Args:
        path: The file to read.
        seed: A new seed for the policy's random choices, as each of several workers that load one file needs.

    Returns:
        The policy or the encoding. A policy has all that it had learned. If this release saved it and there is no
        `seed`, it also goes on exactly as if it had never stopped.

    Raises:
        FileFormatError: If the file is damaged, or needs a newer release.

    Example:
        >>> import numpy as np, pairbandit as pb
        >>> policy = pb.OFUL(noise=0.1, seed=0)
        >>> policy.update(pb.PairArms(np.eye(2), np.eye(2)).pair(0, 1), 1.0)
        >>> pb.save(policy, "policy.zip")
        >>> np.allclose(pb.load("policy.zip").estimate, policy.estimate)
        True
    """
    rng = None if seed is None else _checks.generator(seed)
    with explained("read", path), open(path, "rb") as file:
        loaded = _read(file, path)
    if rng is not None and isinstance(loaded, BasePolicy):
        loaded.reseed(rng)
    return loaded


def _read(file: BinaryIO, path: PathLike) -> BasePolicy | Encoding:
    try:
        with zipfile.ZipFile(file) as archive:
            return _restored(_document(archive, path), archive)
    except FileFormatError:
        raise
    except _UnknownClassError as error:
        raise FileFormatError(f"{path} holds a {error}, which this pairbandit lacks; upgrade to open it") from None
    except (SchemaError, InvalidInputError) as error:
        raise FileFormatError(f"{path} is damaged: {error}") from None
    except _UNREADABLE:
        raise FileFormatError(f"{path} is damaged, or is not a file that pb.save wrote") from None


def _document(archive: zipfile.ZipFile, path: PathLike) -> Tree:
    """Read the JSON document and its arrays, and convert it to the current format.

    The arrays of the state for resuming are left unread, since that state may be of no use.
    """
    document = json.loads(archive.read(_DOCUMENT))
    if document["format"] != FORMAT or archive.testzip() is not None:
        raise ValueError
    if document["version"] > FORMAT_VERSION:
        raise FileFormatError(
            f"{path} has format version {document['version']}, from a newer pairbandit; "
            f"this one reads up to version {FORMAT_VERSION}, so upgrade to open it"
        )
    document = {key: value if key == "resume" else _from_json(value, archive) for key, value in document.items()}
    for converter in (version_1, version_2)[document["version"] - 1 :]:
        document = converter.converted(document)
    return document


def _restored(document: Tree, archive: zipfile.ZipFile) -> BasePolicy | Encoding:
    """Build the saved object, with its state for resuming if this release wrote it and it loads cleanly."""
    resume = document.get("resume")
    if isinstance(resume, dict) and resume.get("release") == VERSION:
        # The state for resuming is disposable; if the evidence is at fault, the next try says so.
        with suppress(*_UNREADABLE):
            return _filled(document, _from_json(resume["state"], archive))
    return _filled(document, None)


def _filled(document: Tree, state: Tree | None) -> BasePolicy | Encoding:
    built = _built(document)
    fill(built, document["evidence"], state)
    return built


def _recipe(value: object) -> Tree:
    """Return the object's class name and constructor arguments. An argument that is a policy becomes a recipe too."""
    if type(value) is Encoding:
        return {"class": "Encoding", "arguments": {"id_column": value.id_column, "rules": value.rules}}
    if not isinstance(value, BasePolicy) or CLASSES.get(type(value).__name__) is not type(value):
        raise UnsupportedError(f"pb.save stores pairbandit's own policies, not {type(value).__name__}; pickle can")
    arguments = {name: _recipe(v) if hasattr(v, "select") else v for name, v in value.constructor_arguments().items()}
    return {"class": type(value).__name__, "arguments": arguments}


def _built(recipe: Tree) -> BasePolicy | Encoding:
    """Make an untrained object from its recipe."""
    given = dict(recipe["arguments"])
    if recipe["class"] == "Encoding":
        return Encoding(**given)
    if recipe["class"] not in CLASSES:
        raise _UnknownClassError(recipe["class"])
    arguments = {name: _built(v) if isinstance(v, dict) and "class" in v else v for name, v in given.items()}
    return CLASSES[recipe["class"]].from_arguments(arguments)


def _as_json(value: object, arrays: list[Array]) -> object:
    """Encode a value that JSON lacks. An array is appended to `arrays`, and is replaced by its number there."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.random.Generator):
        return {"generator": value.bit_generator.state}
    if not isinstance(value, np.ndarray):
        raise UnsupportedError(f"pb.save cannot store {type(value).__name__}; pickle can")
    arrays.append(value)
    return {"array": len(arrays) - 1}


def _from_json(value: Any, archive: zipfile.ZipFile) -> Any:
    """Undo `_as_json` throughout a tree, reading the arrays from the archive."""
    if isinstance(value, list):
        return [_from_json(entry, archive) for entry in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"array"}:
        with archive.open(f"{value['array']}.npy") as member:
            return np.load(member, allow_pickle=False)
    if value.keys() == {"generator"}:
        rng = np.random.Generator(np.random.PCG64())
        rng.bit_generator.state = value["generator"]
        return rng
    return {key: _from_json(entry, archive) for key, entry in value.items()}
