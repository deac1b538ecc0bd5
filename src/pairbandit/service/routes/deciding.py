"""The routes that carry the traffic: ranking, matching and rewards."""

import json
from collections import Counter
from typing import Any

from fastapi import FastAPI, Response

from pairbandit.events import decisions, limits
from pairbandit.events.database import Database
from pairbandit.events.rewards import WRONG_ITEM, WRONG_SEEN, Reward
from pairbandit.events.schema import LATE, MATCHED, UNKNOWN
from pairbandit.service.group_commit import GroupCommit
from pairbandit.service.guard import RANK, REWARDS
from pairbandit.service.messages import (
    BulkRewards,
    Decision,
    Matches,
    MatchRequest,
    RankRequest,
    Receipt,
    Receipts,
    RefusalError,
    RewardRequest,
)
from pairbandit.service.ranking import Ranker
from pairbandit.service.routes.shortcut import Handler

_UNUSED_REWARDS = {
    LATE: (409, "event_id", "the wait for this reward is over, so the default stands", LATE),
    UNKNOWN: (404, "event_id", "no decision in the log has this id", UNKNOWN),
    WRONG_ITEM: (404, "item_id", "name one of the items that this decision showed", UNKNOWN),
    WRONG_SEEN: (404, "seen", "name only items that this decision showed", UNKNOWN),
}


def add_routes(app: FastAPI, database: Database, ranker: Ranker) -> dict[str, Handler]:
    """Add the routes, and return the handlers with which `Shortcut` reaches the two busiest."""
    group_commit = GroupCommit(database, ranker)

    @app.post(RANK, response_model=Decision)
    async def rank(request: RankRequest) -> Response:
        """Choose items for a user. The decision is stored before it is returned."""
        _check_users_are_known(request)
        (decision,) = await group_commit.decide(request)
        return _json(_answer(decision))

    @app.post("/v1/match", response_model=Matches)
    async def match(request: MatchRequest) -> Response:
        """Give many users an item each, with no item going to more than `max_per_item` of them."""
        _check_users_are_known(request)
        _check_match(request)
        made = await group_commit.decide(request)
        return _json({"decisions": [{"user_id": decision.user_id} | _answer(decision) for decision in made]})

    @app.post(REWARDS, response_model=Receipt | Receipts)
    async def reward(request: RewardRequest | BulkRewards) -> Response:
        """Report the reward of an item that was shown, or which items were seen, or a list of such `rewards`."""
        only_clicks = bool(ranker.models.current and ranker.models.current.allocation.only_clicks)
        if isinstance(request, BulkRewards):
            listed = request.rewards
            rewards = [_checked_reward(own, f"rewards.{place}.value", only_clicks) for place, own in enumerate(listed)]
            statuses = (_UNUSED_REWARDS.get(own, [own])[-1] for own in await group_commit.reward(rewards))
            return _json({"rewards": [{"status": status} for status in statuses]})
        (status,) = await group_commit.reward([_checked_reward(request, "value", only_clicks)])
        if status in _UNUSED_REWARDS:
            raise RefusalError(*_UNUSED_REWARDS[status])
        return _json({"status": status})

    return {
        RANK: lambda body: rank(RankRequest.model_validate({} if body is None else body)),
        REWARDS: lambda body: reward(_kind_of_reward(body).model_validate(body)),
    }


def _kind_of_reward(body: object) -> type[RewardRequest | BulkRewards]:
    return BulkRewards if isinstance(body, dict) and "rewards" in body else RewardRequest


def _check_users_are_known(request: RankRequest | MatchRequest) -> None:
    if request.no_repeat and None in request.user_ids():
        raise RefusalError(422, "no_repeat", "it needs the user's id")


def _check_match(request: MatchRequest) -> None:
    for name, count in Counter(filter(None, request.user_ids())).most_common(1):
        if count > 1:
            raise RefusalError(422, "users", f"the id {name!r} is used twice")
    if len(f"{request.event_id}/{limits.MATCH_USERS}") > limits.ID_LENGTH:
        raise RefusalError(422, "event_id", "it is too long to have each user's place added")
    if len(request.restrictions().written() or "") * len(request.users) > limits.ITEMS_BODY:
        raise RefusalError(422, "users", "each user's decision stores only, exclude and where, which is too much")


def _checked_reward(request: RewardRequest, field: str, only_clicks: bool) -> Reward:
    if request.value is None and (request.seen is None or request.item_id is not None):
        raise RefusalError(422, field, "give a number, or else list the items that were seen")
    if only_clicks and request.value not in (0, 1, None):
        raise RefusalError(422, field, "it must be 0 or 1 for this store's policy")
    return Reward(
        request.event_id, request.item_id, None if request.value is None else float(request.value), request.seen
    )


def _answer(decision: decisions.Decision) -> dict[str, Any]:
    unknown = None if decision.origin == MATCHED else 1.0
    items = [
        {"id": item.item_id, "propensity": item.propensity or unknown, "score": item.score}
        for item in decision.shown_items()
    ]
    return {"event_id": decision.event_id, "variant": decision.variant, "items": items}


def _json(answer: dict[str, Any]) -> Response:
    return Response(json.dumps(answer, separators=(",", ":")), media_type="application/json")
