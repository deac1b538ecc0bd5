"""A result folder's database of finished runs, runs.sqlite. A sweep resumes from it and makes its tables from it."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pairbandit._files import make_folder
from pairbandit._sqlite import check_whole
from pairbandit._types import Array, PathLike
from pairbandit.errors import FileAccessError, FileFormatError
from pairbandit.simulation.folder import claim_for
from pairbandit.simulation.job import Cell, Job, Outcome
from pairbandit.simulation.spec import Spec

# `repeat` is the instance's number, so a run that was for tuning can later be a reported one.
_SCHEMA = """CREATE TABLE IF NOT EXISTS runs (
    problem INTEGER, policy INTEGER, repeat INTEGER, regret REAL, seconds REAL, error TEXT, curve BLOB, metrics TEXT,
    PRIMARY KEY (problem, policy, repeat))"""
_AMONG = "FROM runs WHERE problem = ? AND policy = ? AND repeat >= ? AND repeat < ?"


class Record(NamedTuple):
    """One run that ended. If it failed, it has an `error` and no regret, time or metrics."""

    instance: int
    regret: float
    seconds: float
    error: str | None
    metrics: dict[str, float]


class Ledger:
    """Reads and writes the runs in runs.sqlite.

    Callers name a cell by its positions in the present spec. The database uses the folder's own numbers for problems
    and policies, which stay the same when the spec changes. `numbers` maps the first to the second (see `Claim`).
    """

    def __init__(self, database: sqlite3.Connection, numbers: list[list[int]]) -> None:
        self._database, self._numbers = database, numbers

    def add(self, job: Job, outcome: Outcome) -> None:
        curve = outcome.curve
        regret, blob = (None, None) if curve is None else (float(curve[-1]), curve.astype("<f8").tobytes())
        key, values = (*self._stored(job.cell), job.instance), (regret, outcome.seconds, outcome.error, blob)
        self._database.execute(
            "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*key, *values, json.dumps(outcome.metrics))
        )

    def records(self, cell: Cell, instances: range) -> Iterator[Record]:
        query = f"SELECT repeat, regret, seconds, error, metrics {_AMONG} ORDER BY repeat"
        for instance, regret, seconds, error, metrics in self._database.execute(query, self._bounds(cell, instances)):
            yield Record(instance, regret, seconds, error, json.loads(metrics))

    def successes(self, cell: Cell, instances: range) -> Iterator[Record]:
        return (record for record in self.records(cell, instances) if record.error is None)

    def finished(self, cell: Cell, instances: range, metrics: Sequence[str]) -> set[int]:
        """Return the instances that need no new run. A run that failed, or that lacks a metric, is run again."""
        return {record.instance for record in self.successes(cell, instances) if record.metrics.keys() >= set(metrics)}

    def curves(self, cell: Cell, instances: range) -> Iterator[Array]:
        query = f"SELECT curve {_AMONG} AND error IS NULL ORDER BY repeat"
        return (np.frombuffer(row[0], "<f8") for row in self._database.execute(query, self._bounds(cell, instances)))

    def _stored(self, cell: Cell) -> tuple[int, int]:
        return self._numbers[0][cell[0]], self._numbers[1][cell[1]]

    def _bounds(self, cell: Cell, instances: range) -> tuple[int, ...]:
        return *self._stored(cell), instances.start, instances.stop


@contextmanager
def open_ledger(out: PathLike, spec: Spec) -> Iterator[Ledger]:
    """Open or create the ledger in the folder `out`, and record the spec in the folder's spec.json."""
    folder, resolved = make_folder(Path(out)), spec.resolved()
    path, claim = folder / "runs.sqlite", claim_for(folder, resolved)
    if not (folder / "spec.json").exists():
        claim.write(folder)
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            check_whole(database, path)
            database.execute("PRAGMA synchronous = NORMAL")
            with _locked(database):
                _bring_up_to_date(database, claim.earlier_repeats)
            with _locked(database):  # so that two sweeps cannot give one number to two settings
                claim = claim_for(folder, resolved)
                claim.write(folder)
            yield Ledger(database, claim.numbers)
    except sqlite3.OperationalError as error:
        raise FileAccessError(f"cannot write {path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise FileFormatError(f"{path} is damaged ({error}); delete it to run the sweep again") from None


@contextmanager
def _locked(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def _bring_up_to_date(database: sqlite3.Connection, repeats: int) -> None:
    """Create the table of runs, or migrate it from format 1.

    Format 1 had no metrics, and counted its tuning runs from 0 under a `phase`. They now come after the `repeats`
    reported ones.
    """
    is_format_1 = any(column[1] == "phase" for column in database.execute("PRAGMA table_info(runs)").fetchall())
    if is_format_1:
        database.execute("ALTER TABLE runs RENAME TO format_1")
    database.execute(_SCHEMA)
    if is_format_1:
        database.execute(
            "INSERT INTO runs SELECT problem, policy, repeat + ? * (phase = 'tune'), regret, seconds, error, curve, "
            "'{}' FROM format_1",
            (repeats,),
        )
        database.execute("DROP TABLE format_1")
