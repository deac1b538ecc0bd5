"""Storing decisions, and finding the stored decision when a request is repeated."""

import json
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, insert, select

from pairbandit.arms.named_features import flattened
from pairbandit.events.schema import MATCHED, decisions
from pairbandit.events.windows import Window

#: `no_repeat` looks back over this many of a user's decisions.
REMEMBERED = 10_000
_AT_ONCE = 500


class Shown(NamedTuple):
    """An item that a decision showed.

    `place` is its position in the list, from 0. `version` is that of its `Listing`. An imported log or a matching may
    have no propensity. `score` is the reward that the model expected, if there was a model.
    """

    place: int
    item_id: str
    propensity: float | None
    version: int
    score: float | None = None


class Decision(NamedTuple):
    """A row of the table of decisions, without the columns that the store fills in."""

    event_id: str
    origin: str
    time: float
    shown: float
    deadline: float
    default_reward: float
    catalogue: int
    user_id: str | None
    user_features: str
    items: str = "[]"
    offered: int | None = None
    asked_for: int | None = None
    restrictions: str | None = None
    baseline: str | None = None
    variant: str = ""
    period: int = 0

    @property
    def visitor(self) -> str:
        """Who made the request. Without a user's id, each request counts as a visitor of its own."""
        return self.user_id or self.event_id

    def shown_items(self) -> list[Shown]:
        return [Shown(*item) for item in json.loads(self.items)]

    def is_for_same_request(self, other: "Decision") -> bool:
        """Return whether `other` comes from the same request as this stored decision.

        For a decision that was migrated or imported, only the user is compared, since nothing else is known for
        certain.
        """
        asked = [(own.origin == MATCHED, own.asked_for, own.restrictions, own.baseline) for own in (self, other)]
        users = [(own.user_id, flattened(json.loads(own.user_features))) for own in (self, other)]
        return users[0] == users[1] and (self.asked_for is None or asked[0] == asked[1])


COLUMNS = [decisions.c[name] for name in Decision._fields]
_INSERT = insert(decisions)
_STORED = select(*COLUMNS).where(decisions.c.event_id.in_(bindparam("event_ids")))
_BY_USER = select(decisions.c["items"]).where(decisions.c.user_id == bindparam("user"))
_BY_USER = (
    _BY_USER.where(decisions.c.number < bindparam("before")).order_by(decisions.c.number.desc()).limit(REMEMBERED)
)


def shown_to(connection: Connection, user_id: str, before: int = 2**62) -> set[str]:
    """Return the ids of the items that a user was given, in the decisions with a number below `before`."""
    lists = connection.scalars(_BY_USER, {"user": user_id, "before": before}).all()
    return {item[1] for items in json.loads(f"[{','.join(lists)}]") for item in items}


def stored_decisions(connection: Connection, event_ids: Collection[str]) -> dict[str, Decision]:
    listed = list(event_ids)
    pages = (listed[start : start + _AT_ONCE] for start in range(0, len(listed), _AT_ONCE))
    return {
        row.event_id: Decision._make(row) for page in pages for row in connection.execute(_STORED, {"event_ids": page})
    }


def add_decisions(connection: Connection, new: Sequence[Decision]) -> None:
    if new:
        connection.execute(_INSERT, [decision._asdict() for decision in new])


def count_affected(connection: Connection, window: Window) -> tuple[int, bool]:
    """Count the decisions that were made in a window, and say whether the one before it was still waiting then."""
    own, counting = decisions.c, select(func.count()).select_from(decisions)
    made = counting.where(own.time >= window.since, own.time < window.until)
    last = select((own.time + own.deadline - own.shown) > window.since).where(own.time < window.since)
    return connection.execute(made).scalar_one(), bool(connection.scalar(last.order_by(own.time.desc()).limit(1)))
