"""A connection to either kind of database, and the little in which the two differ."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Double, Engine, Table, create_engine, event, func, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, TimeoutError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from pairbandit.errors import FileAccessError, InvalidInputError, MissingExtraError, UnsupportedError
from pairbandit.events.address import is_url

#: Seconds to wait for SQLite's lock, and for PostgreSQL to answer at all.
_LOCK_WAIT, _CONNECT_WAIT = 30, 3
#: The mode of a store's files: they hold users' data, so only their owner may read them.
PRIVATE = 0o600
#: This limit is set anew in each transaction, since PgBouncer may give each one another connection.
_IDLE_LIMIT = "SET LOCAL idle_in_transaction_session_timeout"
_LOCKS = text("SELECT pg_advisory_xact_lock(key) FROM unnest(CAST(:keys AS bigint[])) AS key")


class UnavailableError(FileAccessError):
    """The database cannot be used just now. The operation may be tried again."""


class ClashError(UnavailableError):
    """Another process has just stored the same key."""


class now(FunctionElement[float]):
    """Seconds since 1970 by the database's clock, which is the one that all machines share."""

    type = Double()
    inherit_cache = True


@compiles(now, "sqlite")
def _now_in_sqlite(*_: object, **__: object) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(now, "postgresql")
def _now_in_postgresql(*_: object, **__: object) -> str:
    return "CAST(extract(epoch FROM statement_timestamp()) AS double precision)"


class Database:
    """A pool of connections to a SQLite file or a PostgreSQL URL. `name` has no password, so it may be shown."""

    def __init__(self, address: str) -> None:
        self.is_sqlite = not is_url(address)
        self._engine = _sqlite(address) if self.is_sqlite else _postgresql(address)
        self.name = address if self.is_sqlite else str(self._engine.url.set(drivername="postgresql", query={}))
        self._turn: FileLock | None = None
        if self.is_sqlite and has_wal_reset_fault(sqlite3.sqlite_version_info):
            self._turn = FileLock(f"{os.path.realpath(address)}-lock", mode=PRIVATE)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        """Yield a connection on which each statement is a transaction of its own."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except IntegrityError as error:
            raise ClashError(f"another process changed {self.name} at the same time; try again") from error
        except (DBAPIError, TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).strip().splitlines()[0]
            raise UnavailableError(f"cannot use {self.name}: {cause}") from error

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Yield a transaction in which all statements see the same moment. It may stay idle for any time."""
        begin = "BEGIN" if self.is_sqlite else f"BEGIN ISOLATION LEVEL REPEATABLE READ; {_IDLE_LIMIT} = 0"
        with self._transaction(begin) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Yield a transaction that is on the disk once the block ends.

        PostgreSQL ends it after an idle minute, which frees the locks of a machine that was lost.
        """
        begin = "BEGIN IMMEDIATE" if self.is_sqlite else f"BEGIN; {_IDLE_LIMIT} = '60s'"
        with self._in_turn(), self._transaction(begin) as connection:
            yield connection

    def empty_wal(self) -> bool:
        """Clear SQLite's write-ahead log of deleted rows. Returns False at once if a reader still needs it."""
        if not self.is_sqlite:
            return True
        with self._in_turn(), self.connected() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 0")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * _LOCK_WAIT}")

    def _in_turn(self) -> AbstractContextManager[object]:
        """Take the writers' lock file, where one is needed. See `has_wal_reset_fault`."""
        try:
            return self._turn.acquire(_LOCK_WAIT, 0.001) if self._turn else nullcontext()
        except OSError as error:
            raise UnavailableError(f"cannot use {self.name}: {error}") from error

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self.connected() as connection:
            connection.exec_driver_sql(begin)
            try:
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                with suppress(Exception):  # the connection may be gone
                    connection.exec_driver_sql("ROLLBACK")
                raise


def continue_numbering(connection: Connection, table: Table) -> None:
    """Have new rows numbered after those that were inserted with their numbers. SQLite does that by itself."""
    if connection.dialect.name == "postgresql" and "number" in table.c:
        sequence = func.pg_get_serial_sequence(table.name, "number")
        connection.execute(select(func.setval(sequence, func.coalesce(func.max(table.c.number), 1))))


def take_locks(connection: Connection, keys: Iterable[int]) -> None:
    """Hold a lock on each 63-bit key until this writing transaction ends. SQLite has locked everything already."""
    if connection.dialect.name == "postgresql" and (ordered := sorted(keys)):
        connection.execute(_LOCKS, {"keys": ordered})


def has_wal_reset_fault(version: tuple[int, ...]) -> bool:
    """Return whether this SQLite can lose a commit that coincides with another process's checkpoint.

    See sqlite.org/wal.html#walresetbug. Automatic checkpoints happen inside commits, so the two never coincide if
    writers take turns at a lock file.
    """
    return version < {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get((version[0], version[1]), (3, 51, 3))


def _sqlite(path: str) -> Engine:
    if sqlite3.sqlite_version_info < (3, 35):
        raise UnsupportedError(
            f"a store needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}; use a newer Python, or "
            "PostgreSQL"
        )
    url = URL.create("sqlite", database=os.path.abspath(path))
    engine = create_engine(
        url, isolation_level="AUTOCOMMIT", pool_reset_on_return=None, connect_args={"timeout": _LOCK_WAIT}
    )

    @event.listens_for(engine, "connect")
    def _configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")  # so that an erased user is not left in free pages

    return engine


def _postgresql(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise InvalidInputError("the store's URL must be like postgresql://user@host:5432/database") from None
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise InvalidInputError(f"a store is a file or a postgresql:// URL, not a {url.get_backend_name()}:// one")
    defaults: dict[str, Any] = {
        "connect_timeout": _CONNECT_WAIT,
        "tcp_user_timeout": 10_000,
        "client_encoding": "utf8",
        "prepare_threshold": None,  # prepared statements do not survive PgBouncer's transaction mode
    }
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            isolation_level="AUTOCOMMIT",
            pool_reset_on_return=None,
            connect_args={name: value for name, value in defaults.items() if name not in url.query},
        )
    except ImportError:
        raise MissingExtraError(
            'PostgreSQL needs an extra: in pairbandit\'s folder, run pip install ".[postgres]"'
        ) from None
