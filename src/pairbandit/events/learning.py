"""The learner's writes to the store: holding the lease, sealing batches, and publishing snapshots.

Each write starts by renewing the lease, so a learner that has been replaced changes nothing. Rows do not commit in the
order of their numbers, so a number cannot mark what has been learned. Instead the learner seals the rows that have
committed, by giving them the number of a batch.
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

#: Another learner takes over if the lease has not been renewed for this many seconds.
LEASE = 10.0
_UNSEALED = select(decisions.c.number).where(decisions.c.batch.is_(None)).order_by(decisions.c.number).limit(STEP)
_SEALING = update(decisions).where(decisions.c.number.in_(_UNSEALED.with_for_update(skip_locked=True)))
_HAS_NEWS = exists().where(decisions.c.batch.is_(None)) | exists().where(reports.c.batch.is_(None))
_SEALING_STATE = select(state.c.sealed, state.c.clock, _HAS_NEWS)


class DeposedError(Exception):
    """Another learner has taken over."""


def users_to_forget(database: Database) -> dict[int, int]:
    """Return the hashed ids of the erased users that the snapshot still has, by the number of the erasure."""
    with database.connected() as connection:
        return {row.number: row.user for row in connection.execute(select(erasures))}


class Lease:
    """The right to be the store's one learner, which lapses unless it is renewed.

    A learner takes the lease at once from an earlier learner of its own `instance`, since that one must be dead.
    """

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
        """Yield a transaction that has renewed the lease and advanced the service's clock, or raise `DeposedError`."""
        with self._database.writing() as connection:
            if connection.execute(self._renewal).rowcount != 1:
                raise DeposedError
            yield connection

    def renew(self) -> None:
        with self.writing():
            pass

    def seal(self) -> tuple[int, float]:
        """Put new decisions and reports into a batch. Returns the last batch's number, and the service's clock."""
        with self.writing() as connection:
            sealed, clock, has_news = connection.execute(_SEALING_STATE).one()
            if has_news:
                sealed += 1
                sealing = update(reports).where(reports.c.batch.is_(None))
                if connection.execute(_SEALING, {"batch": sealed}).rowcount == STEP:
                    # Some decisions were left for a later batch. Their rewards stay with them, so that a miss is
                    # never learned only to be taken back.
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
        with self._database.reading() as connection:  # summing is done without the lock, so that requests do not wait
            deletions = connection.scalar(select(state.c.deletions))
            progress, totals = _advanced_totals(connection, progress)
        with self.writing() as connection:
            if connection.scalar(select(state.c.deletions)) != deletions:
                progress, totals = _advanced_totals(connection, progress)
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


def _advanced_totals(connection: Connection, progress: Progress) -> tuple[Progress, Totals]:
    """Return this progress with `answered` brought up to date, and the stored totals advanced to it."""
    stored, totals = connection.execute(select(*state.c["progress", "totals"])).one()
    old = Progress.read(stored)
    new = replace(progress, answered=old.answered).with_answered(connection)
    return new, Totals(totals).advance(connection, old, replace(new, stages=old.stages))
