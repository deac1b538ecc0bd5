"""Publishing what the learner has learned: the snapshots, the totals and any new allocation, in one transaction."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from pairbandit.events.allocation import Allocation, Allocations, allocations_in, put_in_force
from pairbandit.events.database import Database, now
from pairbandit.events.entries import PAGE
from pairbandit.events.learning import Lease
from pairbandit.events.progress import Progress, stored_progress
from pairbandit.events.schema import erasures, models, refusals, snapshots, state
from pairbandit.events.snapshots import parts_of
from pairbandit.events.totals import Bucket, Totals, write_totals

#: Besides those that a retraining can bring back, this many models that no variant uses are kept. One of them is taken
#: up again if a variant gets its policy, and it still knows what has been pruned.
_SET_ASIDE = 4


class Publication(NamedTuple):
    """What a learner has to publish.

    Attributes:
        progress: How far the serving models have come.
        learning: How far each model has come that is learning, by its number.
        snapshots: For each model that has changed, the name under which `store_snapshot` has put it.
        forgotten: The numbers of the erasures that all the models have carried out.
        ready: The wanted allocation, if its models have caught up.
    """

    progress: Progress
    learning: Mapping[int, Progress]
    snapshots: Mapping[int, str]
    forgotten: Sequence[int] = ()
    ready: Allocation | None = None


class _NewTotals(NamedTuple):
    """The progress with `answered` brought up to date, the rows of totals for it, and what went into them."""

    progress: Progress
    rows: dict[Bucket, str]
    finished: int
    refusals: list[int]


def users_to_forget(database: Database) -> dict[int, int]:
    """Return the hashed ids of the erased users that the snapshots still have, by the number of the erasure."""
    with database.connected() as connection:
        return {row.number: row.user for row in connection.execute(select(erasures))}


def has_refusals(database: Database) -> bool:
    """Return whether any unused rewards are waiting to be moved into the totals."""
    with database.connected() as connection:
        return connection.execute(select(refusals).limit(1)).first() is not None


def store_snapshot(lease: Lease, content: bytes) -> str:
    """Store a saved policy under a new name, and return that. Nobody reads it until it is published."""
    name = uuid.uuid4().hex
    for part in parts_of(name, content):
        with lease.writing() as connection:
            connection.execute(insert(snapshots), part)
    return name


def publish(database: Database, lease: Lease, news: Publication) -> None:
    with database.reading() as connection:  # summing is done without the lock, so that requests do not wait
        deletions = connection.scalar(select(state.c.deletions))
        totals = _advanced_totals(connection, news.progress)
    with lease.writing() as connection:
        if connection.scalar(select(state.c.deletions)) != deletions:
            totals = _advanced_totals(connection, news.progress)
        write_totals(connection, totals.rows)
        for table, numbers in ((refusals, totals.refusals), (erasures, news.forgotten)):
            for start in range(0, len(numbers), PAGE):
                connection.execute(delete(table).where(table.c.number.in_(numbers[start : start + PAGE])))
        learned = state.c.snapshot_results + totals.finished
        connection.execute(
            update(state).values(snapshot_time=now(), snapshot_results=learned, progress=totals.progress.written())
        )
        _update_models(connection, news)
        is_in_use = snapshots.c.snapshot.in_(select(models.c.snapshot).where(models.c.snapshot.is_not(None)))
        old = connection.execute(select(*snapshots.c["snapshot", "part"]).where(~is_in_use)).all()
    for snapshot, part in old:
        with lease.writing() as connection:
            connection.execute(delete(snapshots).where(snapshots.c.snapshot == snapshot, snapshots.c.part == part))


def _update_models(connection: Connection, news: Publication) -> None:
    pruned = select(state.c.pruned).scalar_subquery()
    for number, progress in news.learning.items():
        connection.execute(
            update(models).where(models.c.number == number).values(progress=progress.written(), pruned=pruned)
        )
    for number, name in news.snapshots.items():
        connection.execute(update(models).where(models.c.number == number).values(snapshot=name))
    allocations = allocations_in(connection)
    if news.ready and news.ready == allocations.wanted:
        put_in_force(connection, news.ready)
        allocations = Allocations(news.ready, None)
    previous = allocations.serving.previous
    unused = select(models.c.number).where(
        models.c.number.not_in(allocations.models | (previous.models if previous else set()))
    )
    for number in connection.scalars(unused.order_by(models.c.pruned.desc(), models.c.number.desc())).all()[
        _SET_ASIDE:
    ]:
        connection.execute(delete(models).where(models.c.number == number))


def _advanced_totals(connection: Connection, progress: Progress) -> _NewTotals:
    old = stored_progress(connection)
    new = replace(progress, answered=old.answered).with_answered(connection)
    totals = Totals().advance(connection, old, replace(new, stages=old.stages))
    refused = connection.execute(select(refusals)).all()
    totals.add_refusals(refused)
    return _NewTotals(new, totals.with_stored(connection), totals.finished, [row.number for row in refused])
