"""Making a store, and checking one that exists."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from sqlalchemy import Connection, insert, inspect, select

from pairbandit._files import explained
from pairbandit.errors import FileFormatError, InvalidInputError
from pairbandit.events import version_1
from pairbandit.events.allocation import allocations_in
from pairbandit.events.database import PRIVATE, Database, UnavailableError, now, take_locks
from pairbandit.events.progress import Progress
from pairbandit.events.reallocation import first_allocation
from pairbandit.events.schema import FORMAT_VERSION, TABLES, probe, state
from pairbandit.events.served_policies import DEFAULT, checked_policy, is_same_policy

#: The key of PostgreSQL's advisory lock. Any number will do, if no other program uses it.
_CREATION_LOCK = 0x5072_4264


@contextmanager
def existing(address: str, *, as_it_is: bool = False) -> Iterator[Database]:
    """Open a store that must already exist. One of an earlier format is migrated, unless `as_it_is` is set."""
    with closing(Database(address)) as database:
        if database.is_sqlite:
            with explained("open", address):
                os.stat(address)  # SQLite would make the file
        if format_of(database) < FORMAT_VERSION and not as_it_is:
            _migrate(database)
        yield database


def prepare(address: str, policy: str | None) -> None:
    """Make the store if it is absent. Otherwise any `policy` must be the one that it was made with, or has now."""
    policy = policy and checked_policy(policy)
    with closing(Database(address)) as database:
        _make_if_absent(database, policy or DEFAULT)
        version = format_of(database)
        with database.reading() as connection:
            had = [connection.execute(select(state.c.policy)).scalar_one()]
            if version == FORMAT_VERSION:
                had += [variant.policy for variant in reversed(allocations_in(connection).serving.variants)]
        if policy and not any(is_same_policy(policy, own) for own in had):
            raise InvalidInputError(
                f"{database.name} has learned with the policy {had[-1]}; to change that, run pairbandit retrain"
            )
    with existing(address) as database:
        if database.is_sqlite:
            with database.connected() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def _make_if_absent(database: Database, policy: str) -> None:
    def is_absent(connection: Connection) -> bool:
        names = inspect(connection).get_table_names()
        return not names or not (database.is_sqlite or state.name in names)

    if database.is_sqlite:
        with explained("make", database.name), suppress(FileExistsError):
            os.close(os.open(os.path.realpath(database.name), os.O_CREAT | os.O_EXCL, PRIVATE))
    with database.connected() as connection:
        check_encoding(connection, database)
        if not is_absent(connection):
            return
    with _changing_schema(database) as connection:
        if is_absent(connection):
            TABLES.create_all(connection)
            first = {"policy": policy, "allocation": first_allocation(connection, policy, Progress()).written()}
            connection.execute(insert(state).values(format_version=FORMAT_VERSION, clock=now(), beat=now(), **first))
            connection.execute(insert(probe).values(time=now()))


def _migrate(database: Database) -> None:
    """Migrate a store of format 1, unless an earlier release is still serving it.

    A service that was killed leaves its lease behind for some seconds, while one that still runs renews it. So this
    waits for the lease to end, and then checks whether it was renewed.
    """
    with database.connected() as connection:
        lease_until, present = connection.execute(select(state.c.lease_until, now())).one()
    time.sleep(min(max(lease_until - present, 0.0), 10.0))
    with _changing_schema(database) as connection:
        version, renewed = connection.execute(select(*state.c["format_version", "lease_until"]).with_for_update()).one()
        if version == FORMAT_VERSION:
            return
        if renewed > lease_until:
            raise UnavailableError(
                f"an earlier release is serving {database.name}; stop it, so that it can be migrated"
            )
        version_1.migrate(connection)
    database.empty_wal()


@contextmanager
def _changing_schema(database: Database) -> Iterator[Connection]:
    """Yield a transaction for changing the tables. Instances that start together take turns at it."""
    with database.writing() as connection:
        take_locks(connection, [_CREATION_LOCK])
        yield connection


def check_encoding(connection: Connection, database: Database) -> None:
    if not database.is_sqlite and (name := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        raise InvalidInputError(
            f"{database.name} has the encoding {name}, which cannot hold every id; make a database with UTF-8, as in "
            "createdb -E UTF8 -T template0"
        )


def format_of(database: Database) -> int:
    """Return the store's format version. Refuse a database that is no store, is too new, or is cut off."""
    with database.connected() as connection:
        if not inspect(connection).has_table(state.name):
            raise FileFormatError(f"{database.name} is not a store of pairbandit serve")
        version = connection.execute(select(state.c.format_version)).scalar_one()
        page = connection.exec_driver_sql("PRAGMA page_size").scalar_one() if database.is_sqlite else 0
    if version > FORMAT_VERSION:
        raise FileFormatError(
            f"{database.name} has format version {version}, from a newer pairbandit; "
            f"this one reads up to version {FORMAT_VERSION}, so upgrade to open it"
        )
    if page and os.stat(database.name).st_size % page:
        raise FileFormatError(f"{database.name} is damaged: its end is cut off; restore it from a copy")
    return version


def check_writable(database: Database) -> None:
    with database.writing() as connection:
        connection.execute(probe.update().values(time=now()))
