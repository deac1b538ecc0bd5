"""The HTTP interface."""

import json
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from sqlalchemy import Connection
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException

from pairbandit._version import VERSION
from pairbandit.arms.named_features import flattened
from pairbandit.events import catalogue, rewards, upkeep
from pairbandit.events.database import Database, UnavailableError
from pairbandit.events.opening import takes_only_clicks
from pairbandit.events.schema import LATE, UNKNOWN
from pairbandit.events.totals import status_of
from pairbandit.service.group_commit import GroupCommit
from pairbandit.service.guard import HEALTH, Guard, response_for
from pairbandit.service.health import Health
from pairbandit.service.messages import (
    Decision,
    Id,
    Item,
    ItemChanges,
    Problem,
    RankRequest,
    Receipt,
    RefusalError,
    RewardRequest,
    Status,
)
from pairbandit.service.metrics import metrics_page
from pairbandit.service.settings import Settings

Found = TypeVar("Found")
_PROBLEMS: dict[int | str, dict[str, Any]] = {code: {"model": Problem} for code in ("4XX", 422, 503)}
_UNUSED_REWARDS = {
    LATE: (409, "event_id", "the wait for this reward is over, so the default stands", LATE),
    UNKNOWN: (404, "event_id", "no decision in the log has this id", UNKNOWN),
    rewards.WRONG_ITEM: (404, "item_id", "name one of the items that this decision showed", UNKNOWN),
    rewards.WRONG_SEEN: (404, "seen", "name only items that this decision showed", UNKNOWN),
}


class _AnyText(PathConvertor):
    """Matches an id in a path, which may hold slashes and newlines."""

    regex = r"[\s\S]*"


register_url_convertor("any_text", _AnyText())


def create_app(settings: Settings, database: Database, group_commit: GroupCommit) -> FastAPI:
    app = FastAPI(title="pairbandit", version=VERSION, docs_url=None, redoc_url=None, responses=_PROBLEMS)
    app.add_middleware(Guard, key=settings.key)
    health = Health(database)
    for kind in (RefusalError, HTTPException, RequestValidationError, UnavailableError):
        app.add_exception_handler(kind, partial(_error_response, health))
    _add_decisions(app, group_commit, takes_only_clicks(settings.policy))
    _add_changes(app, database)
    _add_reports(app, database, health)
    _declare_key(app.openapi(), is_needed=settings.key is not None)
    return app


def _declare_key(schema: dict[str, Any], is_needed: bool) -> None:
    """Add the bearer key to the OpenAPI schema. FastAPI does not know of it, since `Guard` checks it first."""
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"key": []}] if is_needed else [{"key": []}, {}]
    schema["paths"][HEALTH]["get"]["security"] = []


def _add_decisions(app: FastAPI, group_commit: GroupCommit, only_clicks: bool) -> None:
    @app.post("/v1/rank", response_model=Decision)
    async def rank(request: RankRequest | None = None) -> Response:
        """Choose items for a user. The decision is stored before it is returned."""
        event_id, shown = await group_commit.rank(request or RankRequest.model_validate({}))
        items = [{"id": item.item_id, "propensity": item.propensity or 1.0} for item in shown]
        return JSONResponse({"event_id": event_id, "items": items})

    @app.post("/v1/rewards", response_model=Receipt)
    async def reward(request: RewardRequest) -> Response:
        """Report the reward of an item that was shown, or which items were seen. An item's highest reward counts."""
        if request.value is None and (request.seen is None or request.item_id is not None):
            raise RefusalError(422, "value", "give a number, or else list the items that were seen")
        if only_clicks and request.value not in (0, 1, None):
            raise RefusalError(422, "value", "it must be 0 or 1 for this store's policy")
        value = None if request.value is None else float(request.value)
        status = await group_commit.reward(rewards.Reward(request.event_id, request.item_id, value, request.seen))
        if status in _UNUSED_REWARDS:
            raise RefusalError(*_UNUSED_REWARDS[status])
        return JSONResponse({"status": status})


def _add_changes(app: FastAPI, database: Database) -> None:
    @app.put("/v1/items")
    def put_items(changes: ItemChanges) -> dict[str, int]:
        """Add items, or replace their features and values. Items that are not listed stay as they are."""
        listings = {item.id: catalogue.Listing(json.dumps(item.features), item.value) for item in changes.items}
        if len(listings) < len(changes.items):
            twice = Counter(item.id for item in changes.items).most_common(1)[0][0]
            raise RefusalError(422, "items", f"the id {twice!r} is used twice")
        _write(database, lambda connection: catalogue.change_items(connection, listings))
        return {"items": len(listings)}

    @app.get("/v1/items/{item_id:any_text}", response_model=Item)
    def get_item(item_id: Id) -> Response:
        """Get an item that is on offer, with its features as the model sees them."""
        listing = _read(database, lambda connection: catalogue.listing_of(connection, item_id))
        if listing is None:
            raise RefusalError(404, "item_id", "no item on offer has this id")
        item = {"id": item_id, "features": flattened(json.loads(listing.features))}
        body = json.dumps(item if listing.value is None else item | {"value": listing.value}, separators=(",", ":"))
        return Response(body, media_type="application/json")

    @app.delete("/v1/items/{item_id:any_text}")
    def withdraw_item(item_id: Id) -> dict[str, str]:
        """Stop offering an item. What was learned about it is kept, in case it comes back."""
        get_item(item_id)
        _write(database, lambda connection: catalogue.change_items(connection, {item_id: None}))
        return {"withdrawn": item_id}

    @app.delete("/v1/users/{user_id:any_text}")
    def erase_user(user_id: Id) -> dict[str, int]:
        """Erase a user's events now. The model forgets the user with its next snapshot."""
        return {"erased": _retry_once(lambda: upkeep.erase(database, user_id))}


def _add_reports(app: FastAPI, database: Database, health: Health) -> None:
    @app.get("/v1/status")
    def status() -> Status:
        """Get counts from the log, the mean reward, and an estimate of what uniform choice would have earned."""
        return Status(**_read(database, status_of))

    @app.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """Get the status in Prometheus's text format."""
        return Response(metrics_page(status()), media_type="text/plain; version=0.0.4")

    @app.get(HEALTH)
    def is_healthy() -> dict[str, str]:
        """Check that this worker can write to the store. This request needs no key."""
        _retry_once(health.check)
        return {"status": "ok"}


def _read(database: Database, query: Callable[[Connection], Found]) -> Found:
    def once() -> Found:
        with database.reading() as connection:
            return query(connection)

    return _retry_once(once)


def _write(database: Database, change: Callable[[Connection], None]) -> None:
    def once() -> None:
        with database.writing() as connection:
            change(connection)

    _retry_once(once)


def _retry_once(action: Callable[[], Found]) -> Found:
    """Run the action, and again if the database is unavailable: a connection from before its restart fails once."""
    try:
        return action()
    except UnavailableError:
        return action()


async def _error_response(health: Health, request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = RefusalError(
            error.status_code, {400: "body", 404: "path", 405: "method"}.get(error.status_code), error.detail
        )
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        path = [] if first["type"] == "json_invalid" else [str(part) for part in first["loc"][1:]]
        field = "value" if path[:1] == ["value"] else ".".join(path) or "body"  # pydantic appends a union's types
        error = RefusalError(422, _short(field), _short(first["msg"].removeprefix("Value error, ")))
    refusal = error if isinstance(error, RefusalError) else RefusalError(503, None, "the store cannot be used just now")
    if refusal.code == 503:
        health.note(str(error), of_request=isinstance(error, UnavailableError) and request.url.path != HEALTH)
    return response_for(refusal)


def _short(text: str) -> str:
    """Shorten a message and make it valid UTF-8, since it may quote any part of the request."""
    return text[:300].encode(errors="replace").decode()
