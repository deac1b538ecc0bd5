"""A copy of a store as it was at one moment, made while the service runs. The copy is a SQLite store."""

from contextlib import closing
from pathlib import Path

from sqlalchemy import insert, select

from pairbandit._files import replacing
from pairbandit.errors import UnsupportedError
from pairbandit.events.database import PRIVATE, Database
from pairbandit.events.entries import PAGE
from pairbandit.events.opening import format_of
from pairbandit.events.schema import FORMAT_VERSION, TABLES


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
            _copy_tables(database, scratch)


def _copy_tables(database: Database, path: Path) -> None:
    with closing(Database(str(path))) as copy, copy.connected() as target, database.reading() as source:
        target.exec_driver_sql("BEGIN")  # nobody else has the file, so there is no turn to wait for
        TABLES.create_all(target)
        for table in TABLES.tables.values():
            source.exec_driver_sql(f"DECLARE copied NO SCROLL CURSOR FOR {select(table).compile(source)}")
            while rows := source.exec_driver_sql(f"FETCH {PAGE} FROM copied").all():
                target.execute(insert(table), [row._asdict() for row in rows])
            source.exec_driver_sql("CLOSE copied")
        target.exec_driver_sql("COMMIT")
