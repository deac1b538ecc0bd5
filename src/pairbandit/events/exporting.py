"""The log as a table, with its items in a file beside it."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from pairbandit._files import replacing
from pairbandit.errors import FileAccessError
from pairbandit.events.catalogue import Catalogue, Restrictions, last_listings
from pairbandit.events.clock import moment
from pairbandit.events.entries import Entry, history
from pairbandit.events.reallocation import MAIN
from pairbandit.events.schema import IMPORTED
from pairbandit.events.shelf import Shelf
from pairbandit.models.feedback import UNKNOWN

#: A row lists the items on offer only up to this many, since more would not fit in a spreadsheet's cell. Past
#: that, it has the request's restrictions.
MOST_LISTED = 1000
SENT, WAITING, DEFAULT = "sent", "waiting", "default"
_COLUMNS = [
    "event_id", "time", "left", "right", "position", "reward", "propensity", "status", "origin", "user_features",
    "offered",
]  # fmt: skip
#: These columns are written only if some row has a value in them. A new store's one variant counts as none.
_RARE_COLUMNS = ["seen", "baseline", "variant", "restrictions"]


def items_file(log: Path) -> Path:
    return log.with_name(f"{log.stem}.items.json")


def export_table(connection: Connection, path: Path) -> int:
    """Write the log, with a row for each item shown, and the file of its items. Returns the number of rows."""
    import pandas as pd

    from pairbandit.tables.writing import check_suffix, write_table

    check_suffix(path)
    version, _, _, clock = moment(connection)
    items = _items_as_json(connection, version)
    if items_file(path).exists() and items_file(path).read_text("utf-8", "replace") != items:
        raise FileAccessError(f"{items_file(path)} already exists, so it is left alone; choose another name")
    rows = [row for past in history(connection) for row in _rows(*past, clock)]
    table = pd.DataFrame(rows, columns=_COLUMNS + _RARE_COLUMNS)
    with replacing(items_file(path)) as scratch:
        scratch.write_text(items, "utf-8")
        write_table(table.drop(columns=[name for name in _RARE_COLUMNS if table[name].isna().all()]), path)
    return len(table)


def _rows(entry: Entry, shelf: Shelf, restrictions: Restrictions, clock: float) -> Iterator[tuple[Any, ...]]:
    own = entry.decision
    is_listed = own.origin != IMPORTED and (own.restrictions or len(shelf.catalogue.listings) <= MOST_LISTED)
    offered = shelf.offered(restrictions, MOST_LISTED + 1) if is_listed else []
    listed = json.dumps(offered, ensure_ascii=False) if 0 < len(offered) <= MOST_LISTED else ""
    unlisted = restrictions.written() if len(offered) > MOST_LISTED else None
    for item, (reward, seen) in zip(entry.items, entry.outcomes()):
        status = SENT if reward is not None else WAITING if own.deadline > clock else DEFAULT
        yield (
            own.event_id, timestamp(own.time), own.user_id, item.item_id, item.place + 1,
            own.default_reward if status == DEFAULT else reward, item.propensity, status, own.origin, own.user_features,
            listed, None if seen == UNKNOWN else seen, own.baseline, None if own.variant in ("", MAIN) else own.variant,
            unlisted,
        )  # fmt: skip


def _items_as_json(connection: Connection, version: int) -> str:
    catalogue, listings = Catalogue(), last_listings(connection)
    catalogue.move_to(connection, version)
    items = [{"id": name, "features": json.loads(own.features), "value": own.value} for name, own in listings.items()]
    return json.dumps({"items": items, "withdrawn": [name for name in listings if name not in catalogue.listings]})


def timestamp(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
