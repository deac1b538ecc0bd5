"""Deleting from the log: old decisions, and one user's."""

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, update

from pairbandit.arms.items import identity
from pairbandit.events.allocation import allocations_in
from pairbandit.events.clock import moment
from pairbandit.events.database import Database
from pairbandit.events.entries import PAGE, entries_numbered
from pairbandit.events.progress import Progress, stored_progress
from pairbandit.events.schema import decisions, erasures, items, reports, state
from pairbandit.events.snapshots import stored_models
from pairbandit.events.totals import Totals, write_totals


def prune(database: Database, seconds: float) -> int:
    """Delete the decisions that every model in use has learned, and whose wait ended more than `seconds` ago.

    Returns the number of rows that they would have had in an export.
    """
    with database.reading() as connection:
        time, stored = moment(connection).time, stored_models(connection)
        marks = [stored[number].progress for number in allocations_in(connection).models] + [
            stored_progress(connection)
        ]
    own, progress = decisions.c, Progress(min(own.batch for own in marks), min(own.expired for own in marks))
    is_news = (reports.c.decision == own.number) & (reports.c.batch.is_(None) | (reports.c.batch > progress.batch))
    # The "+ 0" keeps the database from using these columns' indexes, in which nearly every row would match.
    is_learned = (own.batch + 0 <= progress.batch) & (own.deadline + 0 <= progress.expired) & ~exists().where(is_news)
    old = select(own.number).where(is_learned, own.time + own.deadline - own.shown < time - seconds)
    count, numbers = 0, [0]
    while numbers:
        with database.connected() as connection:
            numbers = list(connection.scalars(old.where(own.number > numbers[-1]).order_by(own.number).limit(PAGE)))
        with database.writing() as connection:
            deleted = _delete(connection, own.number.in_(numbers))
            connection.execute(update(state).values(pruned=state.c.pruned + deleted))
        count += deleted
    _prune_items(database)
    return count


def _prune_items(database: Database) -> None:
    """Drop the changes that were already outdated when the oldest remaining decision was made."""
    with database.connected() as connection:
        latest = connection.execute(select(state.c.catalogue)).scalar_one()
        oldest = connection.scalar(select(func.coalesce(func.min(decisions.c.catalogue), latest)))
    later = items.alias()
    is_outdated = (later.c.item_id == items.c.item_id) & later.c.catalogue.between(items.c.catalogue + 1, oldest)
    with database.writing() as connection:
        connection.execute(delete(items).where(exists().where(is_outdated)))


def erase(database: Database, user_id: str) -> int:
    """Delete a user's decisions now, and have the learner forget the user's traits.

    Returns the number of rows that the decisions would have had in an export.
    """
    with database.writing() as connection:
        count = _delete(connection, decisions.c.user_id == user_id)
        connection.execute(insert(erasures).values(user=identity(user_id)))
    database.empty_wal()  # if a reader is in the way, the learner tries again
    return count


def _delete(connection: Connection, which: ColumnElement[bool]) -> int:
    """Delete decisions with their reports, and take them out of the totals.

    Returns the number of items that they showed, where a decision with no items counts as one.
    """
    locking = update(state).values(deletions=state.c.deletions + 1).returning(state.c.progress)
    progress, totals, count = Progress.read(connection.execute(locking).scalar_one()), Totals(), 0
    chosen = select(decisions.c.number).where(which)
    locked = connection.scalars(chosen.order_by(decisions.c.number).with_for_update())
    for entry in entries_numbered(connection, locked):
        totals.add(entry, progress, -1)
        count += len(entry.items) or 1
    connection.execute(delete(reports).where(reports.c.decision.in_(chosen)))
    connection.execute(delete(decisions).where(which))
    write_totals(connection, totals.with_stored(connection))
    return count
