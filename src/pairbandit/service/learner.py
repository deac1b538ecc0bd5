"""The learner, which trains the policy on the log and publishes snapshots. Only one at a time holds the lease."""

import logging
import time
import uuid
from contextlib import suppress
from dataclasses import replace

from pairbandit.events.catalogue import features_then
from pairbandit.events.database import Database, UnavailableError
from pairbandit.events.learning import DeposedError, Lease, users_to_forget
from pairbandit.events.opening import policy_of
from pairbandit.events.progress import STEP, changed_between
from pairbandit.events.snapshots import latest_snapshot
from pairbandit.models.delays import DELAYS_KEPT
from pairbandit.saving.files import evidence_bytes
from pairbandit.service.ranking import policy_in
from pairbandit.service.teaching import Change, changes_in, delays_in, teach

#: In seconds: the time between polls for results, between tries for the lease, and the least time between snapshots.
_POLL, _LEASE_POLL, _SNAPSHOT_GAP = 0.25, 0.5, 2.0
#: A large model's snapshots are further apart, so that they take no more than this share of the time.
_SNAPSHOT_SHARE = 0.1
#: Changes that are learned between two renewals of the lease. An old log is learned better in large parts.
_AT_ONCE = 50_000


def learn_for_ever(database: Database, policy: str, instance: str) -> None:
    """Wait for the lease, and learn while holding it.

    After a failure it starts again from the stored snapshot, since it cannot know whether its last commit happened.
    """
    lease, last_warning = Lease(database, instance), ""
    try:
        while True:
            try:
                is_ours, last_warning = lease.take(), ""
                if is_ours:
                    Learner(database, lease, policy).run()
            except (DeposedError, UnavailableError) as error:
                if str(error) and not last_warning:
                    last_warning = str(error)
                    logging.getLogger("pairbandit").warning("The learner is waiting: %s", last_warning)
            time.sleep(_LEASE_POLL)
    finally:
        with suppress(DeposedError, UnavailableError):
            lease.give_up()


def publish_if_free(database: Database) -> bool:
    """Bring the snapshot up to date, unless a running service holds the lease. Returns whether it was free."""
    lease = Lease(database, uuid.uuid4().hex)
    if is_free := lease.take():
        learner = Learner(database, lease, policy_of(database))
        while learner.learn():
            pass
        learner.publish()
        lease.give_up()
    return is_free


class Learner:
    """Trains the latest snapshot's policy on the part of the log that comes after that snapshot's progress."""

    def __init__(self, database: Database, lease: Lease, policy: str) -> None:
        self._database, self._lease = database, lease
        snapshot = latest_snapshot(database)
        self._policy, self._progress = policy_in(snapshot, policy), snapshot.progress
        self._has_news = False
        self._is_wal_clean = False  # an earlier learner may have left an erased user in the write-ahead log

    def run(self) -> None:
        next_snapshot = 0.0
        while True:
            is_behind = self.learn()
            if (started := time.monotonic()) >= next_snapshot and self.publish():
                next_snapshot = started + max(_SNAPSHOT_GAP, (time.monotonic() - started) / _SNAPSHOT_SHARE)
            time.sleep(0 if is_behind else _POLL)

    def learn(self) -> bool:
        """Take one step through the log. Returns whether another is needed at once."""
        (sealed, clock), old = self._lease.seal(), self._progress
        changes: list[Change] = []
        delays, entries = list(old.delays), 0
        with self._database.reading() as connection:
            new = old.stepped(connection, sealed, clock)
            for entry in changed_between(connection, old, new):
                changes += changes_in(entry, old, new)
                delays += delays_in(entry, old, new)
                entries += 1
            features = features_then(connection, {change.listing for change in changes})
        for start in range(0, len(changes), _AT_ONCE):
            if start:
                self._lease.renew()
            teach(self._policy, changes[start : start + _AT_ONCE], features)
        self._progress = replace(new, delays=delays[-DELAYS_KEPT:])
        self._has_news = self._has_news or entries > 0
        return new.batch < sealed or entries >= STEP

    def publish(self) -> bool:
        """Store a snapshot, if there is anything new. Returns whether there was."""
        erasures = users_to_forget(self._database)
        if has_news := self._has_news or bool(erasures):
            self._policy.forget_users(erasures.values())
            self._lease.publish(self._progress, evidence_bytes(self._policy), list(erasures))
            self._has_news = False
        if erasures or not self._is_wal_clean:
            self._is_wal_clean = self._database.empty_wal()
        return has_news
