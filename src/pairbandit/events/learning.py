"""What a learner does in the store. Each of its writes starts by renewing its lease, so a deposed one changes nothing.

Rows do not commit in the order of their numbers, so a learner seals those that have come into numbered batches.
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import Connection, delete, exists, func, insert, or_, select, update

from pairbandit.events.clock import BEAT
from pairbandit.events.database import Database, now
from pairbandit.events.progress import STEP, Progress
from pairbandit.events.schema import decisions, erasures, reports, snapshots, state
from pairbandit.events.snapshots import parts_of
from pairbandit.events.totals import Totals

#: Seconds without a sign of life, after which another learner takes over.
LEASE = 10.0
_UNSEALED = select(decisions.c.number).where(decisions.c.batch.is_(None)).order_by(decisions.c.number).limit(STEP)
_SEALING = update(decisions).where(decisions.c.number.in_(_UNSEALED.with_for_update(skip_locked=True)))
_HAS_NEWS = exists().where(decisions.c.batch.is_(None)) | exists().where(reports.c.batch.is_(None))
_STANDING = select(state.c.sealed, state.c.clock, _HAS_NEWS)


class DeposedError(Exception):
    """Another learner has taken over."""


def users_to_forget(database: Database) -> dict[int, int]:
    """Their ids' hashes, by the number of the erasure."""
    with database.connected() as connection:
        return {row.number: row.user for row in connection.execute(select(erasures))}


class Lease:
    """The right to learn. A learner takes over at once from an earlier one of its own `instance`, which is dead."""

    def __init__(self, database: Database, instance: str) -> None:
        self._database, self._instance, self._holder = database, instance, f"{instance}/{uuid.uuid4().hex}"
        self._renewal = update(state).where(state.c.learner == self._holder).values(lease_until=now() + LEASE, **BEAT)

    def take(self) -> bool:
        is_free = or_(state.c.lease_until < now(), state.c.learner.startswith(self._instance))
        with self._database.writing() as connection:
            taking = update(state).where(is_free).values(learner=self._holder, lease_until=now() + LEASE)
            return connection.execute(taking).rowcount == 1

    def give_up(self) -> None:
        with self.writing() as connection:
            connection.execute(update(state).values(lease_until=0))

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """It also keeps the service's clock running."""
        with self._database.writing() as connection:
            if connection.execute(self._renewal).rowcount != 1:
                raise DeposedError
            yield connection

    def renew(self) -> None:
        with self.writing():
            pass

    def seal(self) -> tuple[int, float]:
        """Make what has come into a new batch. Returns the number of the last batch, and the service's clock."""
        with self.writing() as connection:
            sealed, clock, has_news = connection.execute(_STANDING).one()
            if has_news:
                sealed += 1
                sealing = update(reports).where(reports.c.batch.is_(None))
                if connection.execute(_SEALING, {"batch": sealed}).rowcount == STEP:
                    # Rewards are left for the batch of their decisions, so that no miss is learned in vain.
                    last = select(func.max(decisions.c.number)).where(decisions.c.batch == sealed)
                    sealing = sealing.where(reports.c.decision <= last.scalar_subquery())
                connection.execute(sealing, {"batch": sealed})
                connection.execute(update(state), {"sealed": sealed})
        return sealed, clock

    def publish(self, progress: Progress, content: bytes, forgotten: Sequence[int]) -> None:
        """Replace the snapshot and the totals. `forgotten` has the numbers of the erasures that it has carried out."""
        name = uuid.uuid4().hex
        for part in parts_of(name, content):
            with self.writing() as connection:
                connection.execute(insert(snapshots), part)
        with self._database.reading() as connection:  # so that requests do not wait for it
            deletions, (progress, totals) = connection.scalar(select(state.c.deletions)), _summed(connection, progress)
        with self.writing() as connection:
            if connection.scalar(select(state.c.deletions)) != deletions:
                progress, totals = _summed(connection, progress)
            connection.execute(
                update(state).values(
                    snapshot=name, snapshot_time=now(), snapshot_results=state.c.snapshot_results + totals.finished,
                    progress=progress.written(), totals=totals.written(),
                )
            )  # fmt: skip
            for number in forgotten:
                connection.execute(delete(erasures).where(erasures.c.number == number))
            old = connection.execute(select(*snapshots.c["snapshot", "part"]).where(snapshots.c.snapshot != name)).all()
        for snapshot, part in old:
            with self.writing() as connection:
                connection.execute(delete(snapshots).where(snapshots.c.snapshot == snapshot, snapshots.c.part == part))


def _summed(connection: Connection, progress: Progress) -> tuple[Progress, Totals]:
    """The stored totals, brought up to this progress."""
    stored, totals = connection.execute(select(*state.c["progress", "totals"])).one()
    old = Progress.read(stored)
    new = replace(progress, answered=old.answered).with_answered(connection)
    return new, Totals(totals).advance(connection, old, replace(new, stages=old.stages))
