"""One worker's choices, from the latest snapshot and the latest catalogue."""

import json
import logging
import time

from pairbandit.arms.items import Items
from pairbandit.arms.pair_arms import PairArms, offered
from pairbandit.errors import PairBanditError
from pairbandit.events.catalogue import Catalogue, Restrictions
from pairbandit.events.database import Database, UnavailableError
from pairbandit.events.decisions import Event, Shown
from pairbandit.events.learning import Snapshot, latest_snapshot, snapshot_name
from pairbandit.events.opening import new_policy
from pairbandit.events.schema import APPRENTICE, CHOSEN
from pairbandit.policies.base import BasePolicy
from pairbandit.saving.files import from_bytes
from pairbandit.service.messages import RankRequest, RefusalError, User
from pairbandit.service.settings import Settings

#: Seconds between looks for a new snapshot.
_POLL = 0.25


def policy_in(snapshot: Snapshot, name: str) -> BasePolicy:
    return new_policy(name) if snapshot.name is None else from_bytes(snapshot.content, "the store's snapshot")


class Ranker:
    """`policy` is None until the first snapshot has been looked for."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self.catalogue = Catalogue()
        self.policy: BasePolicy | None = None
        self._snapshot: str | None = None

    def follow_snapshots(self) -> None:
        """For ever, in a thread of its own."""
        while True:
            time.sleep(_POLL)
            self.refresh()

    def refresh(self) -> None:
        try:
            if self.policy is not None and snapshot_name(self._database) == self._snapshot:
                return
            snapshot, catalogue = latest_snapshot(self._database), self.catalogue
            self._snapshot, policy = snapshot.name, policy_in(snapshot, self._settings.policy)
        except UnavailableError:
            return
        except PairBanditError as error:
            return logging.getLogger("pairbandit").error("%s", error)
        if catalogue.features:
            policy.select(PairArms(Items([{}]), catalogue.items))  # so that no request waits for its caches
        self.policy = policy

    def decide(self, event_id: str, request: RankRequest, now: float) -> list[Event]:
        settings, user = self._settings, request.user or User()
        restrictions = Restrictions(request.only, request.exclude or ())
        shown, on_offer = (
            (self._own_choice(request), 0) if settings.apprentice else self._chosen(request, user, restrictions)
        )
        event = Event(
            event_id, 0, APPRENTICE if settings.apprentice else CHOSEN, now, now + settings.wait, user.id,
            json.dumps(user.features), self.catalogue.version, restrictions.written(), settings.default_reward,
        )  # fmt: skip
        return [
            event._replace(
                place=place,
                item_id=item_id,
                item_features=json.dumps(self.catalogue.features[item_id]),
                propensity=propensity,
                weight=1 / (on_offer * propensity) if on_offer and settings.floor else None,
                due=event.deadline,
            )
            for place, (item_id, propensity) in enumerate(shown)
        ] or [event]

    def _chosen(self, request: RankRequest, user: User, restrictions: Restrictions) -> tuple[list[Shown], int]:
        """And the number of items on offer."""
        if self.policy is None:
            raise RefusalError(503, None, "this worker has not loaded the model yet")
        columns = self.catalogue.columns(restrictions)
        if columns is not None and len(columns) == 0:
            return [], 0
        arms = offered(
            Items([user.features], None if user.id is None else [user.id]), self.catalogue.items, None, columns
        )
        pairs = self.policy.select_batch(
            arms, request.count, propensity=True, floor=self._settings.floor, allow_fewer=True
        )
        return [Shown(str(pair.right_id), pair.propensity or 0.0) for pair in pairs], len(arms)

    def _own_choice(self, request: RankRequest) -> list[Shown]:
        if request.baseline is None:
            raise RefusalError(422, "baseline", "in apprentice mode, give your own choice here, as a list of ids")
        if unknown := [name for name in request.baseline if name not in self.catalogue.features]:
            raise RefusalError(422, "baseline", f"no item on offer has the id {unknown[0]!r}")
        return [Shown(name, 1.0) for name in dict.fromkeys(request.baseline)]
