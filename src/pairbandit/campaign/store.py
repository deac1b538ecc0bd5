"""The campaign file: one SQLite database, changed one whole command at a time.

Nothing heavy is imported here, so that `pairbandit status` answers at once.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pairbandit._files import explained, replacing
from pairbandit.errors import FileAccessError, FileFormatError, InvalidInputError

FORMAT_VERSION = 1
SIDES = ("left", "right")
_APPLICATION_ID = b"PrBd"
#: Seconds to wait for another command on the same file.
_PATIENCE = 600
_SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE items (
    side TEXT NOT NULL, row INTEGER NOT NULL, id TEXT NOT NULL, retired INTEGER NOT NULL, features BLOB NOT NULL,
    PRIMARY KEY (side, row));
CREATE INDEX items_in_play ON items (side, retired);
CREATE TABLE forbidden (left_row INTEGER, right_row INTEGER, PRIMARY KEY (left_row, right_row));
CREATE TABLE trials (
    id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, left_row INTEGER NOT NULL, right_row INTEGER NOT NULL,
    predicted REAL, sd REAL, cancelled INTEGER NOT NULL DEFAULT 0);
CREATE TABLE recordings (id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, source TEXT NOT NULL);
CREATE TABLE results (
    id INTEGER PRIMARY KEY, recording INTEGER NOT NULL, trial INTEGER,
    left_row INTEGER NOT NULL, right_row INTEGER NOT NULL, reward REAL, corrected_by INTEGER);
CREATE INDEX results_of_trials ON results (trial) WHERE trial IS NOT NULL;
CREATE VIEW current AS SELECT * FROM results WHERE corrected_by IS NULL;
CREATE VIEW pending AS SELECT * FROM trials
    WHERE NOT cancelled AND NOT EXISTS (SELECT 1 FROM results WHERE trial = trials.id);
"""


class Store:
    def __init__(self, path: Path, shown_as: object) -> None:
        self.name = str(shown_as)
        with self._translated():
            address = f"{path.resolve().as_uri()}?mode=rw"
            self._database = sqlite3.connect(address, uri=True, timeout=_PATIENCE, isolation_level=None)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Store":
        # The header is read directly, so that SQLite never touches a file that is not ours.
        with explained("open the campaign", path), open(path, "rb") as file:
            header = file.read(100)
        if not header.startswith(b"SQLite format 3\0") or header[68:72] != _APPLICATION_ID:
            raise FileFormatError(f"{path} is not a pairbandit campaign; `pairbandit init` makes one")
        if (version := int.from_bytes(header[60:64])) > FORMAT_VERSION:
            raise FileFormatError(
                f"{path} has format version {version}, from a newer pairbandit; "
                f"this one reads up to version {FORMAT_VERSION}, so upgrade to open it"
            )
        return cls(Path(path), path)

    @classmethod
    @contextmanager
    def creating(cls, path: str | os.PathLike[str]) -> Iterator["Store"]:
        """A new store, which appears at `path` only if the block ends well."""
        check_free(path)
        with replacing(path) as scratch:
            scratch.touch()
            store = cls(scratch, path)
            try:
                with store._translated():
                    marks = f"PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)}; "
                    store._database.executescript(
                        f"BEGIN; {marks} PRAGMA user_version = {FORMAT_VERSION}; {_SCHEMA} END;"
                    )
                with store.writing():
                    yield store
            finally:
                store.close()
            check_free(path)

    def close(self) -> None:
        self._database.close()

    def reading(self) -> Any:
        return self._transaction("BEGIN")

    def writing(self) -> Any:
        """The lock is taken at once, so nothing that the block reads can change before it writes."""
        return self._transaction("BEGIN IMMEDIATE")

    def rows(self, query: str, *values: Any) -> list[Any]:
        return self._database.execute(query, values).fetchall()

    def value(self, query: str, *values: Any) -> Any:
        return self.rows(query, *values)[0][0]

    def each(self, statement: str, rows: Iterable[Any]) -> int:
        """Returns the number of rows changed."""
        return self._database.executemany(statement, rows).rowcount

    def setting(self, name: str) -> Any:
        return json.loads(self.value("SELECT value FROM settings WHERE name = ?", name))

    def configure(self, **settings: Any) -> None:
        self.each("INSERT INTO settings VALUES (?, ?)", ((name, json.dumps(value)) for name, value in settings.items()))

    def status(self) -> dict[str, Any]:
        status = {name: self.setting(name) for name in ("goal", "policy", "repeats")}
        for side in SIDES:
            counts = dict(self.rows("SELECT retired, count(*) FROM items WHERE side = ? GROUP BY retired", side))
            status |= {f"{side}_items": counts.get(0, 0), f"{side}_retired": counts.get(1, 0)}
        extreme = "max" if status["goal"] == "maximise" else "min"
        total, measured, reward, *pair = self.rows(
            f"SELECT count(*), count(reward), {extreme}(reward), left_row, right_row FROM current"
        )[0]
        status |= {"results": measured, "failed": total - measured, "best": None}
        status |= {
            table: self.value(f"SELECT count(*) FROM {table}") for table in ("pending", "forbidden", "recordings")
        }
        status["batches"] = self.value("SELECT coalesce(max(batch), 0) FROM trials")
        if measured:
            query = "SELECT id FROM items WHERE side = ? AND row = ?"
            status["best"] = {side: self.value(query, side, row) for side, row in zip(SIDES, pair)} | {"reward": reward}
        return status

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._translated():
            self._database.execute(begin)
            try:
                yield
                self._database.commit()
            finally:
                with suppress(sqlite3.Error):
                    self._database.rollback()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:  # closed, or used from another thread
            raise InvalidInputError(f"open {self.name} again: {error}") from None
        except sqlite3.OperationalError as error:
            raise FileAccessError(f"cannot use {self.name}: {error}; nothing was changed") from None
        except sqlite3.DatabaseError as error:
            raise FileFormatError(f"{self.name} is damaged: {error}") from None


def check_free(path: str | os.PathLike[str]) -> None:
    if os.path.lexists(path):
        raise FileAccessError(f"{path} already exists and may hold results, so it is left alone; choose another name")
