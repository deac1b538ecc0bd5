"""The log as the DSJSON that Vowpal Wabbit reads."""

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from pairbandit._files import replacing
from pairbandit._warnings import warn
from pairbandit.arms.named_features import Flat, flattened
from pairbandit.events.catalogue import Restrictions
from pairbandit.events.clock import moment
from pairbandit.events.entries import Entry, history
from pairbandit.events.exporting import MOST_LISTED, timestamp
from pairbandit.events.schema import IMPORTED, MATCHED
from pairbandit.events.shelf import Shelf

SUFFIXES = (".dsjson", ".json", ".jsonl")


def export_dsjson(connection: Connection, path: Path) -> int:
    """Write a line for each item shown, but not for imports and matchings. Returns the number of lines."""
    count, waiting, clock = 0, 0, moment(connection).clock
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for entry, shelf, restrictions in history(connection):
            if entry.decision.origin not in (IMPORTED, MATCHED):
                lines = _lines(entry, shelf, restrictions)
                file.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
                count += len(entry.items)
                waiting += (entry.decision.deadline > clock) * sum(own.reward is None for own in entry.outcomes())
    if waiting:
        warn(f"{waiting:,} of the lines are still waiting for a reward, and have the default")
    return count


def _lines(entry: Entry, shelf: Shelf, restrictions: Restrictions) -> Iterator[dict[str, Any]]:
    """Yield a decision's lines. In each, the label must come before the context.

    Only the probability of the item that was shown is stored, so the other items share the rest equally.
    """
    own, listings = entry.decision, shelf.catalogue.listings
    offered = shelf.offered(restrictions, MOST_LISTED)
    user = {"User": {"id": own.user_id or ""}, "Left": _features(own.user_features)}
    for item, (reward, _) in zip(entry.items, entry.outcomes()):
        others = [name for name in offered if name != item.item_id][: MOST_LISTED - 1]
        chance = item.propensity or 1.0
        actions = [
            {"Item": {"id": name}, "Right": _features(listings[name].features) if name in listings else {}}
            for name in (item.item_id, *others)
        ]
        yield {
            "_label_cost": -(own.default_reward if reward is None else reward),
            "_label_probability": chance,
            "_label_Action": 1,
            "_labelIndex": 0,
            "EventId": own.event_id if item.place == 0 else f"{own.event_id}#{item.place + 1}",
            "Timestamp": timestamp(own.time),
            "a": list(range(1, len(actions) + 1)),
            "c": user | {"_multi": actions},
            "p": [chance, *[(1 - chance) / max(len(others), 1)] * len(others)],
        }


@lru_cache(2 * MOST_LISTED)
def _features(written: str) -> Flat:
    """Flatten features. Vowpal Wabbit skips names that start with _, so names that start with _ or . get a . first."""
    flat = flattened(json.loads(written))
    return {"." + name if name.startswith(("_", ".")) else name: value for name, value in flat.items()}
