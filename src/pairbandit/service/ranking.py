"""Choosing items in one worker, with the latest snapshot and the latest catalogue."""

import json
import logging
import time

from pairbandit.arms.items import Items
from pairbandit.arms.pair_arms import PairArms, offered
from pairbandit.errors import PairBanditError
from pairbandit.events.catalogue import Restrictions
from pairbandit.events.clock import Moment
from pairbandit.events.database import Database, UnavailableError
from pairbandit.events.decisions import Decision, Shown
from pairbandit.events.opening import new_policy
from pairbandit.events.schema import APPRENTICE, CHOSEN
from pairbandit.events.snapshots import Snapshot, latest_snapshot, snapshot_name
from pairbandit.policies.base import BasePolicy
from pairbandit.saving.files import from_bytes
from pairbandit.service.messages import RankRequest, RefusalError, User
from pairbandit.service.settings import Settings
from pairbandit.service.shelf import Shelf

#: Seconds between looks for a new snapshot.
_POLL = 0.25


def policy_in(snapshot: Snapshot, name: str) -> BasePolicy:
    """Load a snapshot's policy. Before the first snapshot, build an untrained policy of this name."""
    return new_policy(name) if snapshot.name is None else from_bytes(snapshot.content, "the store's snapshot")


class Ranker:
    """Turns requests into decisions. `policy` is None until `refresh` first succeeds."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self.shelf = Shelf()
        self.policy: BasePolicy | None = None
        self._snapshot: str | None = None

    def follow_snapshots(self) -> None:
        """Load each new snapshot. This never returns, so run it in a thread of its own."""
        while True:
            time.sleep(_POLL)
            self.refresh()

    def refresh(self) -> None:
        """Load the latest snapshot if it is new. If that fails, the present policy stays in use."""
        try:
            if self.policy is not None and snapshot_name(self._database) == self._snapshot:
                return
            snapshot = latest_snapshot(self._database)
            self._snapshot, policy = snapshot.name, policy_in(snapshot, self._settings.policy)
        except UnavailableError:
            return
        except PairBanditError as error:
            return logging.getLogger("pairbandit").error("%s", error)
        if items := self.shelf.items:
            policy.select(PairArms(Items([{}]), items))  # fill its caches, so that no request waits for that
        self.policy = policy

    def undecided(self, event_id: str, request: RankRequest, present: Moment) -> Decision:
        """Return the request as a `Decision` that has no items yet."""
        settings, user = self._settings, request.user or User()
        return Decision(
            event_id, APPRENTICE if settings.apprentice else CHOSEN, present.time, present.clock,
            present.clock + settings.wait, settings.default_reward, present.catalogue, user.id,
            json.dumps(user.features), asked_for=request.count, restrictions=_restrictions(request).written(),
            baseline=None if request.baseline is None else json.dumps(request.baseline),
        )  # fmt: skip

    def decided(self, undecided: Decision, request: RankRequest) -> Decision:
        """Return the decision with its items: the policy's choice or, in apprentice mode, the caller's baseline."""
        chosen, on_offer = (self._baseline_choice(request), 0) if self._settings.apprentice else self._chosen(request)
        listings = self.shelf.catalogue.listings
        shown = [Shown(place, name, chance, listings[name].version) for place, (name, chance) in enumerate(chosen)]
        return undecided._replace(items=json.dumps(shown), offered=on_offer if self._settings.floor else None)

    def _chosen(self, request: RankRequest) -> tuple[list[tuple[str, float]], int]:
        """Return the ids that the policy chooses, with their propensities, and the number of items on offer."""
        if self.policy is None:
            raise RefusalError(503, None, "this worker has not loaded the model yet")
        user, columns = request.user or User(), self.shelf.columns(_restrictions(request))
        if self.shelf.items is None or (columns is not None and len(columns) == 0):
            return [], 0
        arms = offered(Items([user.features], None if user.id is None else [user.id]), self.shelf.items, None, columns)
        pairs = self.policy.select_batch(
            arms, request.count, propensity=True, floor=self._settings.floor, allow_fewer=True
        )
        return [(str(pair.right_id), pair.propensity or 0.0) for pair in pairs], len(arms)

    def _baseline_choice(self, request: RankRequest) -> list[tuple[str, float]]:
        if request.baseline is None:
            raise RefusalError(422, "baseline", "in apprentice mode, give your own choice here, as a list of ids")
        if unknown := [name for name in request.baseline if name not in self.shelf.catalogue.listings]:
            raise RefusalError(422, "baseline", f"no item on offer has the id {unknown[0]!r}")
        return [(name, 1.0) for name in dict.fromkeys(request.baseline)]


def _restrictions(request: RankRequest) -> Restrictions:
    return Restrictions(request.only, request.exclude or ())
