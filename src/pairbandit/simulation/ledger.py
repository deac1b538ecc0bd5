"""A result folder's record of finished runs, from which a sweep resumes and its outputs are made."""

import json
import platform
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from pairbandit._files import explained, make_folder, write_text
from pairbandit._sqlite import check_whole
from pairbandit._types import Array, PathLike
from pairbandit._version import VERSION
from pairbandit.errors import FileAccessError, FileFormatError, InvalidInputError
from pairbandit.simulation.job import Outcome, RunKey
from pairbandit.simulation.spec import Spec

FORMAT_VERSION = 1
OUTPUTS = ("runs.sqlite", "runs.csv", "curves.csv", "summary.csv", "regret.png", "regret.pdf")
_SCHEMA = """CREATE TABLE IF NOT EXISTS runs (
    problem INTEGER, policy INTEGER, phase TEXT, repeat INTEGER, regret REAL, seconds REAL, error TEXT, curve BLOB,
    PRIMARY KEY (problem, policy, phase, repeat))"""
_OF_SETTING = "FROM runs WHERE problem = ? AND policy = ? AND phase = ? AND error IS NULL"


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def finished(self, problem: int, policy: int, phase: str) -> set[int]:
        """The repeats that ended well. One that failed is tried again."""
        return {row[0] for row in self._database.execute(f"SELECT repeat {_OF_SETTING}", (problem, policy, phase))}

    def add(self, key: RunKey, outcome: Outcome) -> None:
        curve = outcome.curve
        regret, blob = (None, None) if curve is None else (float(curve[-1]), curve.astype("<f8").tobytes())
        row = (*key, regret, outcome.seconds, outcome.error, blob)
        self._database.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def regrets_and_seconds(self, problem: int, policy: int, phase: str) -> Array:
        rows = self._database.execute(f"SELECT regret, seconds {_OF_SETTING} ORDER BY repeat", (problem, policy, phase))
        return np.array(rows.fetchall()).reshape(-1, 2).T

    def curves(self, problem: int, policy: int, phase: str) -> Iterator[Array]:
        rows = self._database.execute(f"SELECT curve {_OF_SETTING} ORDER BY repeat", (problem, policy, phase))
        return (np.frombuffer(row[0], "<f8") for row in rows)

    def runs(self) -> Iterator[tuple[Any, ...]]:
        columns = "problem, policy, phase, repeat"
        return self._database.execute(f"SELECT {columns}, regret, seconds, error FROM runs ORDER BY {columns}")


@contextmanager
def open_ledger(out: PathLike, spec: Spec) -> Iterator[Ledger]:
    path = _claimed(Path(out), spec.resolved()) / "runs.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            check_whole(database, path)
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute(_SCHEMA)
            yield Ledger(database)
    except sqlite3.OperationalError as error:
        raise FileAccessError(f"cannot write {path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise FileFormatError(f"{path} is damaged ({error}); delete it to run the sweep again") from None


def _claimed(folder: Path, resolved: dict[str, Any]) -> Path:
    """The folder, once it is known to be new or to belong to this very spec."""
    path = make_folder(folder) / "spec.json"
    if not path.exists():
        for name in OUTPUTS:
            if (folder / name).exists():
                raise InvalidInputError(f"{folder} has a {name} that is not from this spec; choose another folder")
        versions = {"pairbandit": VERSION, "python": platform.python_version()}
        versions |= {name: version(name) for name in ("numpy", "scipy", "numba")}
        document = {"format_version": FORMAT_VERSION, "versions": versions, "spec": resolved}
        write_text(path, json.dumps(document, indent=1) + "\n")
        return folder
    try:
        with explained("read", path):
            document = json.loads(path.read_bytes())
        newer = document["format_version"] > FORMAT_VERSION
        changed = (
            [] if newer else [key for key in resolved if key != "title" and document["spec"][key] != resolved[key]]
        )
    except (ValueError, LookupError, TypeError):
        raise FileFormatError(f"{path} is damaged, or was not written by pairbandit; choose another folder") from None
    if newer:
        raise FileFormatError(f"{folder} has format version {document['format_version']}, from a newer pairbandit")
    if changed:
        raise InvalidInputError(
            f"{folder} holds results of a spec with other {', '.join(changed)}; choose another folder"
        )
    return folder
