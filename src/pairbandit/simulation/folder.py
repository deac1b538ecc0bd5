"""A result folder's spec.json, which records the problems and policies that its stored runs belong to."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from pairbandit._files import explained, write_text
from pairbandit._version import VERSION
from pairbandit.errors import FileFormatError, InvalidInputError, PairBanditError
from pairbandit.simulation.spec import Setting

FORMAT_VERSION = 2
_OUTPUTS = ("runs.sqlite", "runs.csv", "curves.csv", "summary.csv", "differences.csv", "regret.png", "regret.pdf")
_KINDS = ("problems", "policies")


class Claim(NamedTuple):
    """The update to spec.json that lets a spec store its runs in a folder.

    Attributes:
        document: The new content of spec.json.
        numbers: Two lists: the folder's number for each of the spec's problems, and for each of its policies.
        earlier_repeats: The `repeats` of the spec that last used the folder. The migration from format 1 needs it.
    """

    document: dict[str, Any]
    numbers: list[list[int]]
    earlier_repeats: int

    def write(self, folder: Path) -> None:
        write_text(folder / "spec.json", json.dumps(self.document, indent=1) + "\n")


def claim_for(folder: Path, resolved: dict[str, Any]) -> Claim:
    """Work out the folder's new spec.json, without writing it. Refuse a spec that conflicts with the stored runs."""
    path = folder / "spec.json"
    try:
        document = _read(path) if path.exists() else _new(folder, resolved)
        if document["format_version"] > FORMAT_VERSION:
            raise FileFormatError(f"{folder} has format version {document['format_version']}, from a newer pairbandit")
        earlier = document["spec"]
        listed = earlier if document["format_version"] == 1 else document
        settings = {kind: [Setting(**setting) for setting in listed[kind]] for kind in _KINDS}
        changed = [key for key in ("seed", "checkpoints") if earlier[key] != resolved[key]]
        repeats = earlier["repeats"]
    except PairBanditError:
        raise
    except (ValueError, LookupError, TypeError):
        raise FileFormatError(f"{path} is damaged, or was not written by pairbandit; choose another folder") from None
    if changed:
        raise InvalidInputError(
            f"{folder} holds results of a spec with other {', '.join(changed)}; choose another folder"
        )
    numbers = [_numbered(folder, kind, settings[kind], [Setting(**new) for new in resolved[kind]]) for kind in _KINDS]
    document |= {"format_version": FORMAT_VERSION, "spec": resolved}
    return Claim(document | {kind: list(map(vars, settings[kind])) for kind in _KINDS}, numbers, repeats)


def _read(path: Path) -> Any:
    with explained("read", path):
        return json.loads(path.read_bytes())


def _new(folder: Path, resolved: dict[str, Any]) -> dict[str, Any]:
    for name in _OUTPUTS:
        if (folder / name).exists():
            raise InvalidInputError(f"{folder} has a {name} that is not from this spec; choose another folder")
    versions = {"pairbandit": VERSION, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", "scipy", "numba")}
    return {"format_version": FORMAT_VERSION, "versions": versions, "spec": resolved, "problems": [], "policies": []}


def _numbered(folder: Path, kind: str, known: list[Setting], wanted: list[Setting]) -> list[int]:
    """Return each wanted setting's position in `known`, and append to `known` those that are new.

    A setting that has only been given a new label keeps its position, and so its runs.
    """
    by_label = {setting.full_label: number for number, setting in enumerate(known)}
    labels = {setting.full_label for setting in wanted}
    spare: dict[str, list[int]] = {}  # the known settings whose labels the spec no longer uses, by name and arguments
    for number, setting in enumerate(known):
        if setting.full_label not in labels:
            spare.setdefault(_identity(setting), []).append(number)
    numbers = []
    for setting in wanted:
        if setting.full_label in by_label:
            number = by_label[setting.full_label]
            if (old := known[number]).name != setting.name or old.arguments != setting.arguments:
                before, after = old.arguments, setting.arguments
                keys = [key for key in before | after if before.get(key, ...) != after.get(key, ...)]
                raise InvalidInputError(
                    f"{folder} holds results of a spec with other {kind}: {setting.full_label} had another "
                    f"{', '.join(keys) or 'name'}; give it a new label, or choose another folder"
                )
        else:
            number = (spare.get(_identity(setting)) or [len(known)]).pop()
            known[number : number + 1] = [setting]
        numbers.append(number)
    return numbers


def _identity(setting: Setting) -> str:
    return json.dumps([setting.name, setting.arguments], sort_keys=True)
