"""A connection to either kind of database, and the little in which the two differ."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import URL, Connection, Double, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, TimeoutError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from pairbandit.errors import FileAccessError, InvalidInputError, MissingExtraError
from pairbandit.events.address import is_url

#: Seconds to wait for SQLite's lock, and for PostgreSQL to answer at all.
_LOCK_WAIT, _CONNECT_WAIT = 30, 3


class UnavailableError(FileAccessError):
    """The database cannot be used just now. What was asked of it may be asked again."""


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
    """`name` is fit to show: it has no password."""

    def __init__(self, address: str) -> None:
        self.is_sqlite = not is_url(address)
        self._engine = _sqlite(address) if self.is_sqlite else _postgresql(address)
        self.name = address if self.is_sqlite else str(self._engine.url.set(drivername="postgresql", query={}))

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        """Each statement is a transaction of its own."""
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
        """All statements see the same moment."""
        with self._transaction("BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """When the block ends, all of it is on the disk."""
        with self._transaction("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN") as connection:
            yield connection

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


def _sqlite(path: str) -> Engine:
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
        "options": "-c idle_in_transaction_session_timeout=60s",  # or a lost machine would keep its locks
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
