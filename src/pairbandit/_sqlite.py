"""A SQLite file that several processes and threads can share.

Such a file is touched only through SQLite: on POSIX, closing any other handle to it drops all of the process's locks.
"""

import copy
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Self

from pairbandit._files import PathLike, explained
from pairbandit.errors import FileAccessError, FileFormatError, InvalidInputError

#: Seconds to wait for another program's lock on the file: before saying so, and before giving up.
_QUIET_WAIT, _PATIENCE = 2.0, 600.0
#: SQLite ignores Ctrl-C while it waits, so it waits only this many seconds at a time.
_ONE_WAIT = 0.1


class NotADatabaseError(FileFormatError):
    """The file is not a SQLite database."""


class ReadOnlyError(FileAccessError):
    """The file, or its folder, may not be written."""


class Database:
    """A connection to an existing file, which errors call `name`. Use it only inside `reading` or `writing`."""

    def __init__(self, path: PathLike, name: str) -> None:
        self.name = name
        # A plain path and not a URI, which SQLite refuses for Windows' network drives.
        self.path = os.path.abspath(path)
        with explained("open", name):
            os.stat(self.path)  # SQLite would make the file
        with self._translated():
            self._connection = _connection(self.path)
        self._one_thread = threading.RLock()

    def close(self) -> None:
        with self._one_thread:
            self._connection.close()

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[None]:
        """Begin a transaction that takes the write lock at once, so that nothing it reads changes before it writes."""
        return self._transaction("BEGIN IMMEDIATE")

    def rows(self, query: str, *values: object) -> list[Any]:
        return self._connection.execute(query, values).fetchall()

    def value(self, query: str, *values: object) -> Any:
        return self.rows(query, *values)[0][0]

    def each(self, statement: str, rows: Iterable[Sequence[object]]) -> int:
        """Run a statement once for each of the `rows`, and return the number of rows changed."""
        return self._connection.executemany(statement, rows).rowcount

    def is_at(self, path: object) -> bool:
        """Return whether `path` leads to this very file, which nothing but SQLite may open."""
        return isinstance(path, str | os.PathLike) and os.path.exists(path) and os.path.samefile(path, self.path)

    def check_whole(self) -> None:
        with self._translated():
            check_whole(self._connection, self.path)

    def copied(self, path: PathLike | None) -> Self:
        """Return a copy in a new file or, if `path` is None, in memory."""
        twin = copy.copy(self)
        twin.path = self.path if path is None else os.path.abspath(path)
        with self.reading():
            twin._connection = _connection(":memory:" if path is None else twin.path)
            twin._one_thread = threading.RLock()
            self._connection.backup(twin._connection)
        return twin

    def file_stamp(self) -> tuple[int, int, int]:
        file = os.stat(self.path)
        return file.st_ino, file.st_mtime_ns, file.st_size

    @contextmanager
    def moving_to_memory(self) -> Iterator[None]:
        """Switch to a copy in memory, which is writable inside this block and read-only after it."""
        in_memory = self.copied(None)
        self._connection.close()
        self._connection = in_memory._connection
        yield
        self.rows("PRAGMA query_only = ON")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._one_thread, self._translated():
            try:
                self._when_free(begin)
                self._when_free("PRAGMA schema_version")  # a reader gets its lock with its first read
                yield
                self._when_free("COMMIT")
            finally:
                with suppress(sqlite3.Error):
                    self._connection.rollback()

    def _when_free(self, statement: str) -> None:
        """Run a statement, and retry it for as long as another program holds the lock, up to `_PATIENCE`."""
        started, announced = time.monotonic(), False
        while True:
            try:
                self._connection.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - started
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or waited > _PATIENCE:
                    raise
            if waited > _QUIET_WAIT and not announced:
                logging.getLogger("pairbandit").warning(
                    "Waiting for another program to finish with %s. Ctrl-C gives up, and changes nothing.", self.name
                )
                announced = True

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """Turn SQLite's errors into pairbandit's."""
        try:
            yield
        except sqlite3.ProgrammingError as error:  # it was closed
            raise InvalidInputError(f"open {self.name} again: {error}") from None
        except sqlite3.OperationalError as error:
            is_read_only = (error.sqlite_errorcode & 0xFF) in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)
            kind = ReadOnlyError if is_read_only else FileAccessError
            raise kind(f"cannot use {self.name}: {error}; nothing was changed") from error
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                raise NotADatabaseError(f"{self.name} is not a database") from None
            raise FileFormatError(f"{self.name} is damaged: {error}; restore it from a copy") from None


def check_whole(connection: sqlite3.Connection, path: PathLike) -> None:
    """Raise `sqlite3.DatabaseError` for a damaged file. SQLite itself reads a cut-off page as if it ended in zeros."""
    if os.stat(path).st_size % connection.execute("PRAGMA page_size").fetchone()[0]:
        raise sqlite3.DatabaseError("its end is cut off")
    if connection.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
        raise sqlite3.DatabaseError("its pages do not add up")


def _connection(path: str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_ONE_WAIT, isolation_level=None, check_same_thread=False)
