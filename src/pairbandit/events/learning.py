"""The learner's writes to the store: holding the lease, and sealing batches.

Each write starts by renewing the lease, so a learner that has been replaced changes nothing. Rows do not commit in the
order of their numbers, so a number cannot mark what has been learned. Instead the learner seals the rows that have
committed, by giving them the number of a batch.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, exists, func, or_, select, update

from pairbandit.events.clock import BEAT
from pairbandit.events.database import Database, now
from pairbandit.events.progress import STEP
from pairbandit.events.schema import decisions, reports, state

#: Another learner takes over if the lease has not been renewed for this many seconds.
LEASE = 10.0
_UNSEALED = select(decisions.c.number).where(decisions.c.batch.is_(None)).order_by(decisions.c.number).limit(STEP)
_SEALING = update(decisions).where(decisions.c.number.in_(_UNSEALED.with_for_update(skip_locked=True)))
_HAS_NEWS = exists().where(decisions.c.batch.is_(None)) | exists().where(reports.c.batch.is_(None))
_SEALING_STATE = select(state.c.sealed, state.c.clock, _HAS_NEWS)


class DeposedError(Exception):
    """Another learner has taken over."""


class Lease:
    """The right to be the store's one learner, which lapses unless it is renewed.

    A learner takes the lease at once from an earlier learner of its own `instance`, since that one must be dead.
    Renewing it keeps the service's clock running, unless `runs_clock` is False because the holder is no service.
    """

    def __init__(self, database: Database, instance: str, runs_clock: bool = True) -> None:
        self._database, self._instance, self._holder = database, instance, f"{instance}/{uuid.uuid4().hex}"
        renewal = {"lease_until": now() + LEASE} | (BEAT if runs_clock else {})
        self._renewal = update(state).where(state.c.learner == self._holder).values(renewal)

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
