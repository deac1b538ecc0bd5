"""The learner, which trains the models on the log and publishes snapshots. Only one at a time holds the lease."""

import logging
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from pairbandit.events.allocation import Allocation, allocations_in
from pairbandit.events.database import Database, UnavailableError
from pairbandit.events.learning import DeposedError, Lease
from pairbandit.events.progress import STEP, Progress, stored_progress
from pairbandit.events.publishing import Publication, has_refusals, publish, store_snapshot, users_to_forget
from pairbandit.events.snapshots import stored_models
from pairbandit.events.windows import Window
from pairbandit.models.delays import DELAYS_KEPT
from pairbandit.policies.base import BasePolicy
from pairbandit.saving.files import evidence_bytes
from pairbandit.service.teaching import Step, step_between, teach

#: In seconds: the time between polls for results, between tries for the lease, and the least time between snapshots.
_POLL, _LEASE_POLL, _SNAPSHOT_GAP = 0.25, 0.5, 2.0
#: A large model's snapshots are further apart, so that they take no more than this share of the time.
_SNAPSHOT_SHARE = 0.1
#: Changes that are learned between two renewals of the lease. An old log is learned better in large parts.
_AT_ONCE = 50_000
#: But a model that catches up learns the service's own choices, which followed what had been learned. On MovieLens,
#: learning those in one large part can lose a quarter of the click rate.
_CATCHING_UP_AT_ONCE = 5000


def learn_for_ever(database: Database, instance: str) -> None:
    """Wait for the lease, and learn while holding it.

    After a failure it starts again from the stored snapshots, since it cannot know whether its last commit happened.
    """
    lease, last_warning = Lease(database, instance), ""
    try:
        while True:
            try:
                is_ours, last_warning = lease.take(), ""
                if is_ours:
                    Learner(database, lease).run()
            except (DeposedError, UnavailableError) as error:
                if str(error) and not last_warning:
                    last_warning = str(error)
                    logging.getLogger("pairbandit").warning("The learner is waiting: %s", last_warning)
            time.sleep(_LEASE_POLL)
    finally:
        with suppress(DeposedError, UnavailableError):
            lease.give_up()


def publish_if_free(database: Database, after_step: Callable[[], None] = lambda: None) -> bool:
    """Bring the snapshots up to date, unless a running service holds the lease. Returns whether it was free."""
    lease = Lease(database, uuid.uuid4().hex, runs_clock=False)
    if is_free := lease.take():
        try:
            learner = Learner(database, lease)
            while learner.learn():
                learner.publish_if_due()
                after_step()
            learner.publish()
        finally:
            lease.give_up()
    return is_free


@dataclass
class _Model:
    """A model in the learner's memory. `has_news` says whether it differs from its stored snapshot."""

    policy: BasePolicy
    skips: tuple[Window, ...]
    progress: Progress
    has_news: bool = False


class Learner:
    """Trains each model in use on the part of the log that comes after its snapshot's progress.

    The serving models keep in step with each other. One that is wanted starts behind, and catches up in long steps.
    """

    def __init__(self, database: Database, lease: Lease) -> None:
        self._database, self._lease = database, lease
        with database.connected() as connection:
            self._progress = stored_progress(connection)
        self._models: dict[int, _Model] = {}
        self._ready: Allocation | None = None
        self._wanted: Allocation | None = None
        self._sealed_when_wanted = 0
        self._has_news, self._next_snapshot = False, 0.0
        self._is_wal_clean = False  # an earlier learner may have left an erased user in the write-ahead log

    def run(self) -> None:
        while True:
            is_behind = self.learn()
            self.publish_if_due()
            time.sleep(0 if is_behind else _POLL)

    def learn(self) -> bool:
        """Take one step through the log. Returns whether another is needed at once."""
        (sealed, clock), old = self._lease.seal(), self._progress
        lessons: list[tuple[_Model, Step]] = []
        with self._database.reading() as connection:
            allocations, new = allocations_in(connection), old.stepped(connection, sealed, clock)
            for number in allocations.models - self._models.keys():
                row = stored_models(connection)[number]
                self._models[number] = _Model(row.loaded(connection), row.skips, row.progress)
            self._models = {number: self._models[number] for number in allocations.models}
            shared = step_between(connection, old, new, allocations.serving.skips)
            for model in self._models.values():
                if model.progress == old.marks() and model.skips == allocations.serving.skips:
                    lessons.append((model, shared))
                else:
                    goal = new if model.progress == old.marks() else model.progress.towards(connection, new)
                    lessons.append((model, step_between(connection, model.progress, goal.marks(), model.skips)))
        for model, step in lessons:
            size = _AT_ONCE if step is shared else _CATCHING_UP_AT_ONCE
            for start in range(0, len(step.changes), size):
                if step.entries >= STEP or start:
                    self._lease.renew()
                teach(model.policy, step.changes[start : start + size], step.features)
            model.progress, model.has_news = step.progress.marks(), model.has_news or bool(step.changes)
        self._progress = replace(new, delays=[*old.delays, *shared.delays][-DELAYS_KEPT:])
        has_caught_up = all(model.progress == new.marks() for model in self._models.values())
        # After a restart the serving models are behind too, so it is not enough to have caught up with them.
        if allocations.wanted != self._wanted:
            self._wanted, self._sealed_when_wanted = allocations.wanted, sealed
        self._ready = allocations.wanted if has_caught_up and new.batch >= self._sealed_when_wanted else None
        self._has_news = self._has_news or shared.entries > 0 or allocations.wanted is not None
        return new.batch < sealed or shared.entries >= STEP or not has_caught_up

    def publish_if_due(self) -> None:
        if ((started := time.monotonic()) >= self._next_snapshot or self._ready) and self.publish():
            self._next_snapshot = started + max(_SNAPSHOT_GAP, (time.monotonic() - started) / _SNAPSHOT_SHARE)

    def publish(self) -> bool:
        """Store the snapshots and the totals, if there is anything new. Returns whether there was."""
        erasures = users_to_forget(self._database)
        if has_news := self._has_news or bool(erasures) or has_refusals(self._database):
            changed = {number: own.policy for number, own in self._models.items() if own.has_news or erasures}
            names = {}
            for number, policy in (changed | (self._set_aside() if erasures else {})).items():
                policy.forget_users(erasures.values())
                names[number] = store_snapshot(self._lease, evidence_bytes(policy))
            learning = {number: model.progress for number, model in self._models.items()}
            publish(self._database, self._lease, Publication(self._progress, learning, names, [*erasures], self._ready))
            self._has_news, self._ready = False, None
            for model in self._models.values():
                model.has_news = False
        if erasures or not self._is_wal_clean:
            self._is_wal_clean = self._database.empty_wal()
        return has_news

    def _set_aside(self) -> dict[int, BasePolicy]:
        """Load the models that are not in use. They may be brought back, so they must forget erased users too."""
        with self._database.reading() as connection:
            rows = (
                row for row in stored_models(connection).values() if row.snapshot and row.number not in self._models
            )
            return {row.number: row.loaded(connection) for row in rows}
