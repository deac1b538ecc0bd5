"""Telling a store's address from a table's, without loading a database library."""

import os
import sqlite3
from contextlib import closing, suppress


def is_url(address: str) -> bool:
    return "://" in address


def is_store(source: object) -> bool:
    if isinstance(source, str) and source.startswith(("postgresql://", "postgres://")):
        return True
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(source)) as database:
            return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = 'pairbandit_state'").fetchall())
    return False
