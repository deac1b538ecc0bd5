"""Saved policies and encodings: a zip of one JSON document and plain arrays, with no pickle inside."""

import importlib
import json
import zipfile
import zlib
from typing import Any

import numpy as np

from pairbandit._files import explained, replacing
from pairbandit._types import Array, PathLike
from pairbandit.errors import FileFormatError, PairBanditError, UnsupportedError

FORMAT = "pairbandit-object"
FORMAT_VERSION = 1
_DOCUMENT = "state.json"

#: The only classes that a file can name, and where each lives today.
_MODULES = {
    "policies.uniform": ["Uniform"],
    "policies.oful": ["OFUL"],
    "policies.rank_oracle_ucb": ["RankOracleUCB"],
    "policies.low_oful": ["LowOFUL"],
    "policies.estr": ["ESTR"],
    "policies.isse": ["ISSE"],
    "policies.low_estr": ["LowESTR"],
    "policies.epsilon_falb": ["EpsilonFALB"],
    "policies.sup_lin_ucb": ["SupLinUCB"],
    "policies.phase_elimination": ["PhaseElimination"],
    "policies.g_optimal": ["GOptimalElimination"],
    "policies.bandit_pca": ["BanditPCA"],
    "policies.rescaled": ["Rescaled"],
    "policies.kernel_ucb": ["KernelUCB"],
    "models.result_log": ["ItemLog", "ResultLog"],
    "policies.low_rank_thompson": ["LowRankThompson"],
    "models.real_posterior": ["RealPosterior"],
    "models.click_posterior": ["ClickPosterior"],
    "models.frame": ["Frame"],
    "models.moments": ["Moments"],
    "models.gibbs": ["Chain"],
    "models.pair_table": ["PairTable"],
    "models.clock": ["Clock"],
    "models.ridge": ["Ridge"],
    "models.low_rank_fit": ["LowRankFit"],
    "models.projection": ["Projection"],
    "models.feature_sample": ["FeatureSample"],
    "tables.encoding": ["Encoding"],
}
_HOMES = {name: f"pairbandit.{module}" for module, names in _MODULES.items() for name in names}


def save(policy: Any, path: PathLike) -> None:
    """Write a built-in policy, or an item table's `encoding`. An existing file is replaced whole or not at all."""
    arrays: list[Array] = []
    document = {"format": FORMAT, "version": FORMAT_VERSION, "content": _encode_object(policy, arrays)}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(_DOCUMENT, json.dumps(document), zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: PathLike) -> Any:
    """Read what `save` wrote. A policy goes on exactly as if it had never stopped."""
    with explained("read", path), open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                document = json.loads(archive.read(_DOCUMENT))
                if document["format"] != FORMAT or archive.testzip() is not None:
                    raise ValueError
                if document["version"] > FORMAT_VERSION:
                    raise FileFormatError(
                        f"{path} has format version {document['version']}, from a newer pairbandit; "
                        f"this one reads up to version {FORMAT_VERSION}, so upgrade to open it"
                    )
                return _decode(document["content"], archive)
        except PairBanditError:
            raise
        except (
            zipfile.BadZipFile,
            zlib.error,
            LookupError,
            ValueError,
            TypeError,
            EOFError,
            OSError,
            RuntimeError,
        ):
            raise FileFormatError(f"{path} is damaged, or is not a file that pb.save wrote") from None


def _encode_object(value: Any, arrays: list[Array]) -> dict[str, Any]:
    kind = type(value)
    if _HOMES.get(kind.__name__) != kind.__module__:
        raise UnsupportedError(f"pb.save stores pairbandit's own policies, not {kind.__name__}; pickle can")
    state = {name: _encode(field, arrays) for name, field in value.__getstate__().items()}
    return {"class": kind.__name__, "state": state}


def _encode(value: Any, arrays: list[Array]) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_encode(entry, arrays) for entry in value]
        case tuple() | frozenset():
            entries = sorted(value) if isinstance(value, frozenset) else list(value)
            return {type(value).__name__: _encode(entries, arrays)}
        case dict():
            return {"dict": [_encode(list(entry), arrays) for entry in value.items()]}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case np.random.Generator():
            return {"generator": value.bit_generator.state}
    return _encode_object(value, arrays)


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case list():
            return [_decode(entry, archive) for entry in value]
        case {"tuple": entries}:
            return tuple(_decode(entries, archive))
        case {"frozenset": entries}:
            return frozenset(entries)
        case {"dict": entries}:
            return dict(_decode(entries, archive))
        case {"array": number}:
            with archive.open(f"{number}.npy") as member:
                return np.load(member, allow_pickle=False)
        case {"generator": state}:
            rng = np.random.Generator(np.random.PCG64())
            rng.bit_generator.state = state
            return rng
        case {"class": name, "state": state}:
            restored = object.__new__(getattr(importlib.import_module(_HOMES[name]), name))
            vars(restored).update({field: _decode(entry, archive) for field, entry in state.items()})
            return restored
        case dict():
            raise ValueError(value)
    return value
