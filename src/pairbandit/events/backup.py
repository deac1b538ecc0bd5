"""A copy of a store as it was at one moment, made while the service runs, and restoring it. The copy is SQLite."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, Table, insert, inspect, select, update

from pairbandit._files import replacing
from pairbandit.errors import FileAccessError, UnsupportedError
from pairbandit.events.database import PRIVATE, Database, continue_numbering
from pairbandit.events.entries import PAGE
from pairbandit.events.opening import check_encoding, format_of
from pairbandit.events.schema import FORMAT_VERSION, TABLES, snapshots, state


def back_up(database: Database, path: Path) -> None:
    """Copy the store to a SQLite file at `path`.

    A SQLite store is copied by VACUUM INTO. Its online backup would restart at each write, and never end under load.
    """
    if not database.is_sqlite and format_of(database) < FORMAT_VERSION:
        raise UnsupportedError(f"{database.name} has an earlier format; to copy it before it is migrated, use pg_dump")
    with replacing(path) as scratch:
        scratch.touch(PRIVATE)
        if database.is_sqlite:
            with database.connected() as connection:
                connection.exec_driver_sql("VACUUM INTO ?", (str(scratch),))
        else:
            with closing(Database(str(scratch))) as copy, copy.connected() as target, database.reading() as source:
                target.exec_driver_sql("BEGIN")  # nobody else has the file, so there is no turn to wait for
                _copy_tables(source, target)
                target.exec_driver_sql("COMMIT")


def restore(copy: Database, store: Database) -> None:
    """Make a new store from a copy, whole or not at all. A PostgreSQL database must exist, and have no store in it."""
    if store.is_sqlite:
        for path in filter(os.path.exists, (store.name, f"{store.name}-wal")):  # SQLite would replay an old log
            raise FileAccessError(f"{path} already exists, so it is left alone; move it away, or choose another name")
        return back_up(copy, Path(store.name))
    if format_of(copy) < FORMAT_VERSION:
        raise UnsupportedError(f"{copy.name} has an earlier format; restore it to a SQLite file, and serve that once")
    with copy.reading() as source, store.writing() as target:
        check_encoding(target, store)
        if inspect(target).has_table(state.name):
            raise FileAccessError(f"{store.name} has a store already, so it is left alone; restore to a new database")
        _copy_tables(source, target)


def _copy_tables(source: Connection, target: Connection) -> None:
    TABLES.create_all(target)
    for table in TABLES.tables.values():
        for rows in _pages(source, table, 8 if table is snapshots else PAGE):
            target.execute(insert(table), [row._asdict() for row in rows])
        continue_numbering(target, table)
    target.execute(update(state).values(lease_until=0))


def _pages(source: Connection, table: Table, size: int) -> Iterator[Sequence[Row[Any]]]:
    """Yield a table's rows, a few at a time. PostgreSQL's driver would read them all at once without a cursor."""
    if source.dialect.name == "sqlite":
        yield from source.execute(select(table)).partitions(size)
        return
    source.exec_driver_sql(f"DECLARE copied NO SCROLL CURSOR FOR {select(table).compile(source)}")
    while rows := source.exec_driver_sql(f"FETCH {size} FROM copied").all():
        yield rows
    source.exec_driver_sql("CLOSE copied")
