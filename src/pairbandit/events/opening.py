"""Making a store, and checking one that exists."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy import Connection, func, insert, inspect, select

from pairbandit._files import explained
from pairbandit.errors import FileFormatError, InvalidInputError
from pairbandit.events.database import Database
from pairbandit.events.schema import FORMAT_VERSION, REASONS, TABLES, refusals, state
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.names import NamedPolicy
from pairbandit.policies.registry import NAMES

#: Any number will do, if no other program locks it.
_CREATION_LOCK = 0x5072_4264


def new_policy(name: str) -> BasePolicy:
    named, able = NamedPolicy.parse(name), [own for own, (kind, _) in NAMES.items() if kind._takes_names]
    if named.name not in able:
        raise InvalidInputError(f"the service runs {', '.join(able)}, and not {named.name!r}")
    if "seed" in named.arguments:
        raise InvalidInputError("the service's policy takes no seed, since each worker must draw for itself")
    return named.build(reward="binary")


def takes_only_clicks(name: str) -> bool:
    return getattr(new_policy(name), "reward", None) == "binary"


@contextmanager
def existing(address: str) -> Iterator[Database]:
    with closing(Database(address)) as database:
        if database.is_sqlite:
            with explained("open", address):
                os.stat(address)  # SQLite would make the file
        policy_of(database)
        yield database


def policy_of(database: Database) -> str:
    with database.connected() as connection:
        return _stored_policy(connection, database)


def prepare(address: str, policy: str | None, for_clicks: bool = True) -> str:
    """Make the store if it is absent. Returns its policy's name, which `policy` must not contradict."""
    name = policy or ("recommender" if for_clicks else "recommender:reward=real")
    wanted = new_policy(name)
    with closing(Database(address)) as database:
        with database.writing() as connection:
            if not database.is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_CREATION_LOCK)))
            names = inspect(connection).get_table_names()
            if not names or not (database.is_sqlite or state.name in names):
                TABLES.create_all(connection)
                connection.execute(insert(state).values(format_version=FORMAT_VERSION, policy=name))
                connection.execute(insert(refusals), [{"reason": reason, "count": 0} for reason in REASONS])
            stored = _stored_policy(connection, database)
        if database.is_sqlite:
            with database.connected() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    own = new_policy(stored)
    if policy and (type(own), own._arguments()) != (type(wanted), wanted._arguments()):
        raise InvalidInputError(
            f"{database.name} has learned with the policy {stored}; for another, export its log, and import that "
            "into a new store"
        )
    return stored


def _stored_policy(connection: Connection, database: Database) -> str:
    if not inspect(connection).has_table(state.name):
        raise FileFormatError(f"{database.name} is not a store of pairbandit serve")
    version = connection.execute(select(state.c.format_version)).scalar_one()
    if version > FORMAT_VERSION:
        raise FileFormatError(
            f"{database.name} has format version {version}, from a newer pairbandit; "
            f"this one reads up to version {FORMAT_VERSION}, so upgrade to open it"
        )
    if (
        database.is_sqlite
        and os.stat(database.name).st_size % connection.exec_driver_sql("PRAGMA page_size").scalar_one()
    ):
        raise FileFormatError(f"{database.name} is damaged: its end is cut off; restore it from a copy")
    return connection.execute(select(state.c.policy)).scalar_one()
