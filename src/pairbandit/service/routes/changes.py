"""The routes that change the items, the users and the variants."""

import asyncio
import json
import math
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

from fastapi import FastAPI, Response
from starlette.convertors import PathConvertor, register_url_convertor

from pairbandit.arms.named_features import flattened
from pairbandit.errors import InvalidInputError, PairBanditError
from pairbandit.events import catalogue, upkeep
from pairbandit.events.allocation import Allocation, Variant, allocations_in
from pairbandit.events.database import Database
from pairbandit.events.reallocation import set_variants
from pairbandit.events.served_policies import checked_policy
from pairbandit.service.messages import Id, Item, ItemChanges, RefusalError, VariantChanges, Variants
from pairbandit.service.retraining import is_in_force
from pairbandit.service.routes.retrying import read, retry_once, write

#: In seconds: how long a change of variants waits for new models before it is answered, and how often it looks.
_MOST_WAITED, _POLL = 10.0, 0.05


class _AnyText(PathConvertor):
    """Matches an id in a path, which may hold slashes and newlines."""

    regex = r"[\s\S]*"


register_url_convertor("any_text", _AnyText())


def add_routes(app: FastAPI, database: Database) -> None:
    @app.put("/v1/items")
    def put_items(changes: ItemChanges) -> dict[str, int]:
        """Add items, or replace their features and values. Items that are not listed stay as they are."""
        _check_distinct("items", "id", (item.id for item in changes.items))
        listings = {item.id: catalogue.Listing(json.dumps(item.features), item.value) for item in changes.items}
        write(database, lambda connection: catalogue.change_items(connection, listings))
        return {"items": len(listings)}

    @app.get("/v1/items/{item_id:any_text}", response_model=Item)
    def get_item(item_id: Id) -> Response:
        """Get an item that is on offer, with its features as the model sees them."""
        listing = read(database, lambda connection: catalogue.listing_of(connection, item_id))
        if listing is None:
            raise RefusalError(404, "item_id", "no item on offer has this id")
        item = {"id": item_id, "features": flattened(json.loads(listing.features))}
        body = json.dumps(item if listing.value is None else item | {"value": listing.value}, separators=(",", ":"))
        return Response(body, media_type="application/json")

    @app.delete("/v1/items/{item_id:any_text}")
    def withdraw_item(item_id: Id) -> dict[str, str]:
        """Stop offering an item. What was learned about it is kept, in case it comes back."""
        get_item(item_id)
        write(database, lambda connection: catalogue.change_items(connection, {item_id: None}))
        return {"withdrawn": item_id}

    @app.delete("/v1/users/{user_id:any_text}")
    def erase_user(user_id: Id) -> dict[str, int]:
        """Erase a user's events now. The models forget the user with their next snapshots."""
        return {"erased": retry_once(lambda: upkeep.erase(database, user_id))}

    @app.get("/v1/variants", response_model=Variants)
    def get_variants() -> dict[str, Any]:
        """Get the variants that share the traffic."""
        serving, wanted = read(database, allocations_in)
        return {"variants": _listed(serving), "wanted": wanted and _listed(wanted)}

    @app.put("/v1/variants", response_model=Variants, responses={202: {"model": Variants}})
    async def put_variants(changes: VariantChanges, response: Response) -> dict[str, Any]:
        """Replace the variants. The code is 202 if a new one has yet to learn the log; the old serve till then."""
        variants, give_up = _checked_variants(changes), time.monotonic() + _MOST_WAITED
        allocation = await asyncio.to_thread(write, database, lambda connection: set_variants(connection, variants))
        try:
            while not await asyncio.to_thread(read, database, lambda connection: is_in_force(connection, allocation)):
                if time.monotonic() > give_up:
                    response.status_code = 202
                    break
                await asyncio.sleep(_POLL)
        except InvalidInputError as error:
            raise RefusalError(409, "variants", error.cause) from None
        return await asyncio.to_thread(get_variants)


def _checked_variants(changes: VariantChanges) -> list[Variant]:
    _check_distinct("variants", "name", (own.name for own in changes.variants))
    variants = []
    for place, own in enumerate(changes.variants):
        try:
            variants.append(Variant(own.name, checked_policy(own.policy), own.share))
        except PairBanditError as error:
            raise RefusalError(422, f"variants.{place}.policy", error.cause) from None
    total = math.fsum(own.share for own in variants)
    if abs(total - 1) > 0.0011:  # three shares of 0.333 will do
        raise RefusalError(422, "variants.share", f"the shares must sum to 1, and not to {total:g}")
    return variants


def _check_distinct(field: str, what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise RefusalError(422, field, f"the {what} {name!r} is used twice")


def _listed(allocation: Allocation) -> list[dict[str, Any]]:
    return [{"name": own.name, "policy": own.policy, "share": own.share} for own in allocation.variants]
