"""The log as a table, and as the DSJSON that Vowpal Wabbit reads."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row

from pairbandit._files import replacing
from pairbandit.events.catalogue import Catalogue
from pairbandit.events.database import Database
from pairbandit.events.decisions import moment
from pairbandit.events.history import history, offered_ids
from pairbandit.events.schema import IMPORTED
from pairbandit.tables.sheet import warn

DSJSON_SUFFIXES = (".dsjson", ".json", ".jsonl")
#: A larger offer would make every row larger than a spreadsheet's cell may be.
MOST_LISTED = 1000
_COLUMNS = (
    "event_id",
    "time",
    "left",
    "right",
    "position",
    "reward",
    "propensity",
    "status",
    "origin",
    "user_features",
    "offered",
)


def export(database: Database, path: Path) -> int:
    """Returns the number of rows or lines."""
    with database.reading() as connection:
        return (_write_dsjson if path.suffix.lower() in DSJSON_SUFFIXES else _write_table)(connection, path)


def _write_table(connection: Connection, path: Path) -> int:
    import pandas as pd

    from pairbandit.tables.writing import check_suffix, write_table

    check_suffix(path)
    rows, time = [], moment(connection)[1]
    for row, catalogue in history(connection):
        status = "sent" if row.reward is not None else "waiting" if row.deadline > time else "default"
        reward = row.default_reward if status == "default" else row.reward
        is_listed = row.origin != IMPORTED and (row.restrictions or len(catalogue.features) <= MOST_LISTED)
        offered = offered_ids(row, catalogue) if is_listed else []
        listed = json.dumps(offered, ensure_ascii=False) if 0 < len(offered) <= MOST_LISTED else ""
        rows.append((
            row.event_id, _written(row.time), row.user_id, row.item_id, row.place + 1, reward, row.propensity, status,
            row.origin, row.user_features, listed,
        ))  # fmt: skip
    write_table(pd.DataFrame(rows, columns=_COLUMNS), path)
    return len(rows)


def _write_dsjson(connection: Connection, path: Path) -> int:
    count, waiting, time = 0, 0, moment(connection)[1]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for row, catalogue in history(connection):
            if row.origin != IMPORTED:
                file.write(json.dumps(_line(row, catalogue), separators=(",", ":")) + "\n")
                count, waiting = count + 1, waiting + (row.reward is None and row.deadline > time)
    if waiting:
        warn(f"{waiting:,} of the lines are still waiting for a reward, and have the default")
    return count


def _line(row: Row[Any], catalogue: Catalogue) -> dict[str, Any]:
    """The label must come before the context. The others' probabilities are not stored, so they share what is left."""
    others = [name for name in offered_ids(row, catalogue) if name != row.item_id][: MOST_LISTED - 1]
    chance = row.propensity or 1.0
    user = {"User": {"id": row.user_id or ""}, "Left": json.loads(row.user_features)}
    actions = [{"Item": {"id": name}, "Right": catalogue.features[name]} for name in (row.item_id, *others)]
    return {
        "_label_cost": -(row.default_reward if row.reward is None else row.reward),
        "_label_probability": chance,
        "_label_Action": 1,
        "_labelIndex": 0,
        "EventId": row.event_id if row.place == 0 else f"{row.event_id}#{row.place + 1}",
        "Timestamp": _written(row.time),
        "a": list(range(1, len(actions) + 1)),
        "c": user | {"_multi": actions},
        "p": [chance, *[(1 - chance) / max(len(others), 1)] * len(others)],
    }


def _written(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
