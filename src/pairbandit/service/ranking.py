"""Making decisions in one worker, with the latest models and the latest catalogue."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pairbandit.arms.items import Items
from pairbandit.arms.named_features import NamedFeatures
from pairbandit.arms.pair_arms import offered
from pairbandit.events.allocation import BASELINE, Variant
from pairbandit.events.catalogue import Restrictions
from pairbandit.events.clock import moment
from pairbandit.events.database import Database
from pairbandit.events.decisions import Decision, Shown
from pairbandit.events.schema import APPRENTICE, CHOSEN, MATCHED
from pairbandit.events.shelf import Shelf
from pairbandit.service.matching import Applicant, matched
from pairbandit.service.messages import MatchRequest, RankRequest, RefusalError, User
from pairbandit.service.served_models import Served, ServedModels
from pairbandit.service.settings import Settings

#: With `--apprentice`, this stands in for the store's variants.
_APPRENTICE = Variant(APPRENTICE, BASELINE, 1.0)
#: The ids of the items that each user has been given, for `no_repeat`.
ShownBefore = Mapping[str, Collection[str]]


class _Choice(NamedTuple):
    item_id: str
    propensity: float | None
    score: float | None = None


class Ranker:
    """Turns requests into decisions. Call `catch_up` before each group of them."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self.shelf, self._rng = settings, Shelf(), np.random.default_rng()
        self.models = ServedModels(database, self.shelf)

    def catch_up(self, connection: Connection) -> None:
        """Follow every change to the items and the variants that has been acknowledged."""
        self._present = moment(connection)
        self.shelf.move_to(connection, self._present.catalogue)
        if self.models.current is None or self.models.current.allocation.period < self._present.period:
            self.models.refresh()
        if self.models.current is None:
            raise RefusalError(503, None, "this worker has not loaded the model yet")
        self._served: Served = self.models.current

    def undecided(self, event_id: str, request: RankRequest | MatchRequest) -> list[Decision]:
        """Return a `Decision` that has no items yet for each of a request's users."""
        restrictions = request.restrictions().written()
        if isinstance(request, RankRequest):
            return [self._undecided(event_id, restrictions, request.user or User(), request.count, request.baseline)]
        own = (
            self._undecided(f"{event_id}/{place}", restrictions, user, request.max_per_item, user.baseline)
            for place, user in enumerate(request.users)
        )
        return [decision._replace(origin=MATCHED) for decision in own]

    def decided(
        self, undecided: Sequence[Decision], request: RankRequest | MatchRequest, before: ShownBefore
    ) -> list[Decision]:
        """Return the decisions with their items."""
        if request.where:
            self.shelf.check_filter(request.where)
        if isinstance(request, MatchRequest):
            return self._matched(undecided, request, before)
        (decision,), restrictions = undecided, request.restrictions()
        if request.no_repeat:
            restrictions = restrictions.without(before[decision.visitor])
        if decision.origin == APPRENTICE:
            names = self._baseline("baseline", request.baseline, restrictions, request.count)
            return [self._with_items(decision, [_Choice(name, 1.0) for name in names])]
        return [self._chosen(decision, request, restrictions)]

    def _variant_for(self, visitor: str) -> Variant:
        return _APPRENTICE if self._settings.apprentice else self._served.allocation.variant_for(visitor)

    def _undecided(
        self, event_id: str, restrictions: str | None, user: User, asked_for: int, baseline: list[str] | None
    ) -> Decision:
        settings, present, variant = self._settings, self._present, self._variant_for(user.id or event_id)
        return Decision(
            event_id, APPRENTICE if variant.policy == BASELINE else CHOSEN, present.time, present.clock,
            present.clock + settings.wait, settings.default_reward, present.catalogue, user.id,
            json.dumps(user.features), asked_for=asked_for, restrictions=restrictions,
            baseline=None if baseline is None else json.dumps(baseline), variant=variant.name,
            period=self._served.allocation.period,
        )  # fmt: skip

    def _chosen(self, decision: Decision, request: RankRequest, restrictions: Restrictions) -> Decision:
        """Return the decision with the list that its variant's policy chooses among the items that are allowed."""
        user, items, columns = request.user or User(), self.shelf.items, self.shelf.columns(restrictions)
        if items is None or (columns is not None and len(columns) == 0):
            return decision
        policy, floor = self._served.policy_of(decision.variant), self._settings.floor
        arms = offered(Items.arrivals(NamedFeatures([user.features]), [user.id]), items, None, columns)
        pairs, scores = policy.scored_list(arms, request.count, floor)
        choices = [_Choice(str(pair.right_id), pair.propensity, score) for pair, score in zip(pairs, scores)]
        return self._with_items(decision, choices, len(arms) if floor else None)

    def _baseline(self, field: str, listed: list[str] | None, restrictions: Restrictions, count: int) -> list[str]:
        """Return the caller's own choice.

        As a variant, it keeps to the request's count and restrictions, as its rivals do. An apprentice serves it whole.
        """
        if listed is None:
            raise RefusalError(422, field, "this user is served your own choice, so give it here, as a list of ids")
        names = list(dict.fromkeys(listed))
        if self._settings.apprentice:
            if unknown := [name for name in names if name not in self.shelf.catalogue.listings]:
                raise RefusalError(422, field, f"no item on offer has the id {unknown[0]!r}")
            return names
        only = names if restrictions.only is None else list(set(names).intersection(restrictions.only))
        allowed = self.shelf.offered(restrictions._replace(only=only))
        return [name for name in names if name in allowed][:count]

    def _matched(self, undecided: Sequence[Decision], request: MatchRequest, before: ShownBefore) -> list[Decision]:
        shelf, restrictions, applicants = self.shelf, request.restrictions(), []
        if shelf.items is None:
            return list(undecided)
        for place, (decision, user) in enumerate(zip(undecided, request.users)):
            variant, field = self._variant_for(decision.visitor), f"users.{place}.baseline"
            barred = shelf.columns_of(before[decision.visitor] if request.no_repeat else ())
            if variant.policy == BASELINE:
                choices = shelf.columns_of(self._baseline(field, user.baseline, restrictions, len(shelf.items)))
                applicants.append(Applicant(user, variant.name, None, barred, choices))
            else:
                applicants.append(Applicant(user, variant.name, self._served.policy_of(variant.name), barred))
        found = matched(applicants, shelf.items, shelf.columns(restrictions), request.max_per_item, self._rng)
        return [
            self._with_items(decision, [_Choice(own[0], None, own[1])] if own else [])
            for decision, own in zip(undecided, found)
        ]

    def _with_items(self, decision: Decision, choices: Sequence[_Choice], on_offer: int | None = None) -> Decision:
        listings = self.shelf.catalogue.listings
        shown = [
            Shown(place, name, propensity, listings[name].version, score and float(f"{score:.6g}"))
            for place, (name, propensity, score) in enumerate(choices)
        ]
        return decision._replace(items=json.dumps(shown), offered=on_offer)
