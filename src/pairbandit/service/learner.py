"""The one process at a time that turns results into snapshots."""

import json
import logging
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.named_features import NamedFeatures
from pairbandit.arms.pair_arms import PairArms
from pairbandit.events.database import Database, UnavailableError
from pairbandit.events.learning import DeposedError, Lease, Result, latest_snapshot, results_of, users_to_forget
from pairbandit.events.opening import policy_of
from pairbandit.events.totals import keep_totals
from pairbandit.policies.base import BasePolicy
from pairbandit.saving.files import evidence_bytes
from pairbandit.service.ranking import policy_in

#: In seconds: between looks for results, for the lease, between snapshots at least, and between updates of the totals.
_POLL, _LEASE_POLL, _SNAPSHOT_GAP, _TOTALS_GAP = 0.25, 0.5, 2.0, 3.0
#: A large model's snapshots are further apart, so that they take no more than this share of the time.
_SNAPSHOT_SHARE = 0.1


def learn_for_ever(database: Database, policy: str, instance: str) -> None:
    """After any failure it starts again from the store, since it cannot know whether its last commit happened."""
    lease, complaint = Lease(database, instance), ""
    try:
        while True:
            try:
                is_ours, complaint = lease.take(), ""
                if is_ours:
                    Learner(database, lease, policy).run()
            except (DeposedError, UnavailableError) as error:
                if str(error) and not complaint:
                    logging.getLogger("pairbandit").warning("The learner is waiting: %s", complaint := str(error))
            time.sleep(_LEASE_POLL)
    finally:
        with suppress(DeposedError, UnavailableError):
            lease.give_up()


def publish_if_free(database: Database) -> bool:
    """Bring the snapshot up to date, if no service is running that would."""
    lease = Lease(database, uuid.uuid4().hex)
    if is_free := lease.take():
        learner = Learner(database, lease, policy_of(database))
        learner.catch_up()
        learner.step()
        lease.give_up()
    return is_free


class Learner:
    def __init__(self, database: Database, lease: Lease, policy: str) -> None:
        self._database, self._lease = database, lease
        snapshot = latest_snapshot(database)
        self._policy, self._batch, self._results = policy_in(snapshot, policy), snapshot.batch, snapshot.results
        self._published, self._next_snapshot, self._next_totals = snapshot.batch, 0.0, 0.0

    def run(self) -> None:
        self.catch_up()
        while True:
            self.step()
            time.sleep(_POLL)

    def catch_up(self) -> None:
        """Learn what was sealed after the snapshot."""
        while self._batch < self._lease.renew():
            self._learn_next_batch()

    def step(self) -> None:
        if self._lease.seal(self._batch + 1):
            self._learn_next_batch()
        if time.monotonic() >= self._next_snapshot:
            self._publish()
        if time.monotonic() >= self._next_totals:
            with self._lease.writing() as connection:  # which also keeps the lease when there is nothing to learn
                keep_totals(connection)
            self._next_totals = time.monotonic() + _TOTALS_GAP

    def _learn_next_batch(self) -> None:
        results = results_of(self._database, self._batch + 1)
        teach(self._policy, results)
        self._batch, self._results = self._batch + 1, self._results + len(results)

    def _publish(self) -> None:
        started, erasures = time.monotonic(), users_to_forget(self._database)
        if erasures or self._batch > self._published:
            self._policy._forget_users(erasures.values())
            self._lease.publish(self._batch, self._results, evidence_bytes(self._policy), list(erasures))
            self._published = self._batch
            self._next_snapshot = started + max(_SNAPSHOT_GAP, (time.monotonic() - started) / _SNAPSHOT_SHARE)


def teach(policy: BasePolicy, results: Sequence[Result]) -> None:
    if results:
        users, rows = _distinct([(result.user_id, result.user_features) for result in results])
        items, columns = _distinct([(result.item_id, result.item_features) for result in results])
        policy.update_many(PairArms(users, items), rows, columns, [result.reward for result in results])


def _distinct(described: Sequence[tuple[str | None, str]]) -> tuple[Items, Array]:
    numbers: dict[tuple[str | None, str], int] = {}
    rows = np.array([numbers.setdefault(own, len(numbers)) for own in described])
    return Items._arrivals(NamedFeatures([json.loads(own) for _, own in numbers]), [name for name, _ in numbers]), rows
