"""The campaign file: one SQLite database, changed one whole command at a time.

Nothing heavy is imported here, so that `pairbandit status` answers at once.
"""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from pairbandit._files import replacing
from pairbandit._sqlite import Database, NotADatabaseError
from pairbandit.errors import FileAccessError, FileFormatError

FORMAT_VERSION = 1
SIDES = ("left", "right")
_APPLICATION_ID = int.from_bytes(b"PrBd")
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


class Store(Database):
    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Store":
        store = cls(path, str(path))
        try:
            store._check_format()
        except BaseException:
            store.close()
            raise
        return store

    @classmethod
    @contextmanager
    def creating(cls, path: str | os.PathLike[str]) -> Iterator["Store"]:
        """A new store, which appears at `path` only if the block ends well."""
        check_free(path)
        with replacing(path) as scratch:
            scratch.touch()
            with closing(cls(scratch, str(path))) as store, store.writing():
                store.rows(f"PRAGMA application_id = {_APPLICATION_ID}")
                store.rows(f"PRAGMA user_version = {FORMAT_VERSION}")
                for statement in _SCHEMA.split(";"):
                    store.rows(statement)
                yield store
            check_free(path)

    def _check_format(self) -> None:
        foreign = FileFormatError(f"{self.name} is not a pairbandit campaign; `pairbandit init` makes one")
        try:
            with self.reading():
                if self.value("PRAGMA application_id") != _APPLICATION_ID:
                    raise foreign
                if (version := self.value("PRAGMA user_version")) > FORMAT_VERSION:
                    raise FileFormatError(
                        f"{self.name} has format version {version}, from a newer pairbandit; "
                        f"this one reads up to version {FORMAT_VERSION}, so upgrade to open it"
                    )
                self.check_whole()
        except NotADatabaseError:
            raise foreign from None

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


def check_free(path: str | os.PathLike[str]) -> None:
    if os.path.lexists(path):
        raise FileAccessError(f"{path} already exists and may hold results, so it is left alone; choose another name")
