"""Deleting from the log: old events, and one user's."""

from sqlalchemy import delete, exists, func, insert, select

from pairbandit.arms.items import identity
from pairbandit.events.database import Database, now
from pairbandit.events.schema import erasures, events, items, state
from pairbandit.events.totals import take_from_totals

#: Rows that one transaction deletes, so that a running service is not held up.
_AT_ONCE = 2000


def prune(database: Database, seconds: float) -> int:
    """Delete the rows whose wait ended over so long ago, if the snapshot has learned them. Returns how many."""
    with database.connected() as connection:
        time, learned = connection.execute(select(now(), state.c.snapshot_batch)).one()
    is_old = (events.c.deadline < time - seconds) & ((events.c.batch <= learned) | events.c.item_id.is_(None))
    count, numbers = 0, [0]
    while numbers:
        with database.writing() as connection:
            numbers = list(connection.scalars(select(events.c.number).where(is_old).limit(_AT_ONCE)))
            take_from_totals(connection, events.c.number.in_(numbers))
            count += connection.execute(delete(events).where(events.c.number.in_(numbers))).rowcount
    _prune_items(database)
    return count


def _prune_items(database: Database) -> None:
    """Drop the changes that were already outdated when the oldest remaining decision was made."""
    with database.connected() as connection:
        oldest = connection.execute(select(func.min(events.c.catalogue))).scalar()
        oldest = connection.execute(select(state.c.catalogue)).scalar_one() if oldest is None else oldest
        later = items.alias()
        is_outdated = (later.c.item_id == items.c.item_id) & later.c.catalogue.between(items.c.catalogue + 1, oldest)
        connection.execute(delete(items).where(exists().where(is_outdated)))


def erase(database: Database, user_id: str) -> int:
    """Delete a user's rows now, and have the learner forget the user's traits. Returns how many rows there were."""
    with database.writing() as connection:
        take_from_totals(connection, events.c.user_id == user_id)
        count = connection.execute(delete(events).where(events.c.user_id == user_id)).rowcount
        connection.execute(insert(erasures).values(user=identity(user_id)))
    if database.is_sqlite:  # its write-ahead log still has the old pages
        with database.connected() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return count
