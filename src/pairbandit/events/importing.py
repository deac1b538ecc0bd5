"""Starting from an old log, and from a table of items."""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from pairbandit.arms.named_features import Flat
from pairbandit.errors import InvalidInputError
from pairbandit.events import decisions, limits
from pairbandit.events.catalogue import Catalogue, change_items
from pairbandit.events.database import Database
from pairbandit.events.schema import IMPORTED, state


class OldResult(NamedTuple):
    user_id: str | None
    user_features: Flat
    item_id: str
    reward: float


def import_log(database: Database, results: Sequence[OldResult], items: dict[str, Flat]) -> None:
    """All or nothing. `items` go on offer first, and each result gets its item's features from the catalogue."""
    name = hashlib.blake2b(json.dumps(results).encode(), digest_size=8).hexdigest()
    for old in results:
        limits.checked_id(old.item_id), limits.checked_id(old.user_id or "anonymous")
    with database.writing() as connection:
        connection.execute(select(state.c.catalogue).with_for_update())  # so that the totals wait for these rows
        if decisions.shown_for(connection, [f"{name}-0"]):
            raise InvalidInputError(f"{database.name} has this log already, so nothing was imported")
        if items:
            change_items(connection, {limits.checked_id(item_id): own for item_id, own in items.items()})
        version, time = decisions.moment(connection)
        features = {item_id: json.dumps(own) for item_id, own in Catalogue().at(connection, version).features.items()}
        for start in range(0, len(results), limits.LIST):
            events = [
                decisions.Event(
                    f"{name}-{number}", 0, IMPORTED, time, time, old.user_id, json.dumps(old.user_features), version,
                    None, 0.0, old.item_id, features.get(old.item_id, "{}"), reward=old.reward, due=time,
                )
                for number, old in enumerate(results[start : start + limits.LIST], start)
            ]  # fmt: skip
            decisions.add_events(connection, events)
