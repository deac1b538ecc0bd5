"""What a learner does in the store. Each of its writes starts by renewing its lease, so a deposed one changes nothing.

A result is learned exactly once because it is sealed into one numbered batch, and a snapshot names the last batch
that it has. Whoever takes over loads the snapshot, and learns the batches after it.
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, or_, select, update

from pairbandit.events.database import Database, now
from pairbandit.events.schema import erasures, events, snapshots, state

#: Seconds without a sign of life, after which another learner takes over.
LEASE = 10.0
#: Results that are sealed at once. An old log is learned better in large batches.
_BATCH = 50_000
_PART = 1 << 19


class DeposedError(Exception):
    """Another learner has taken over."""


class Result(NamedTuple):
    user_id: str | None
    user_features: str
    item_id: str
    item_features: str
    reward: float


class Snapshot(NamedTuple):
    """`results` counts all that it has learned. Before the first, there is no name and no content."""

    name: str | None
    batch: int
    results: int
    content: bytes


def snapshot_name(database: Database) -> str | None:
    with database.connected() as connection:
        return connection.execute(select(state.c.snapshot)).scalar()


def latest_snapshot(database: Database) -> Snapshot:
    with database.reading() as connection:
        name, *counts = connection.execute(select(*state.c["snapshot", "snapshot_batch", "snapshot_results"])).one()
        parts = select(snapshots.c.content).where(snapshots.c.snapshot == name).order_by(snapshots.c.part)
        return Snapshot(name, counts[0], counts[1], b"".join(connection.execute(parts).scalars()))


def results_of(database: Database, batch: int) -> list[Result]:
    own = events.c["user_id", "user_features", "item_id", "item_features"]
    query = select(*own, func.coalesce(events.c.reward, events.c.default_reward)).where(events.c.batch == batch)
    with database.connected() as connection:
        return list(map(Result._make, connection.execute(query.order_by(events.c.number))))


def users_to_forget(database: Database) -> dict[int, int]:
    """Their ids' hashes, by the number of the erasure."""
    with database.connected() as connection:
        return {row.number: row.user for row in connection.execute(select(erasures))}


class Lease:
    """The right to learn. A learner takes over at once from an earlier one of its own `instance`, which is dead."""

    def __init__(self, database: Database, instance: str) -> None:
        self._database, self._instance, self._holder = database, instance, f"{instance}/{uuid.uuid4().hex}"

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
        with self._database.writing() as connection:
            renewal = update(state).where(state.c.learner == self._holder).values(lease_until=now() + LEASE)
            if connection.execute(renewal).rowcount != 1:
                raise DeposedError
            yield connection

    def renew(self) -> int:
        """Returns the number of the last batch that is sealed."""
        with self.writing() as connection:
            return connection.execute(select(state.c.sealed)).scalar_one()

    def seal(self, batch: int) -> bool:
        """Make results that are due into this batch, if there are any."""
        due = select(events.c.number).where(events.c.due <= now()).order_by(events.c.due, events.c.number)
        with self._database.connected() as connection:
            if connection.execute(due.limit(1)).first() is None:
                return False
        with self.writing() as connection:
            taken = events.c.number.in_(due.limit(_BATCH).with_for_update(skip_locked=True))
            connection.execute(update(events).where(taken).values(batch=batch, due=None))
            connection.execute(update(state).values(sealed=batch))
        return True

    def publish(self, batch: int, results: int, content: bytes, forgotten: Sequence[int]) -> None:
        """Replace the snapshot. `forgotten` has the numbers of the erasures that it has carried out."""
        name = uuid.uuid4().hex
        for part, start in enumerate(range(0, len(content), _PART)):
            with self.writing() as connection:
                connection.execute(
                    insert(snapshots), {"snapshot": name, "part": part, "content": content[start : start + _PART]}
                )
        with self.writing() as connection:
            connection.execute(
                update(state).values(snapshot=name, snapshot_batch=batch, snapshot_results=results, snapshot_time=now())
            )
            for number in forgotten:
                connection.execute(delete(erasures).where(erasures.c.number == number))
            old = connection.execute(select(*snapshots.c["snapshot", "part"]).where(snapshots.c.snapshot != name)).all()
        for snapshot, part in old:
            with self.writing() as connection:
                connection.execute(delete(snapshots).where(snapshots.c.snapshot == snapshot, snapshots.c.part == part))
