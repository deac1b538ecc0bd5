"""Storing decisions, and finding the stored decision when a request is repeated."""

import json
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, select

from pairbandit.arms.named_features import flattened
from pairbandit.events.schema import decisions


class Shown(NamedTuple):
    """An item that a decision showed.

    `place` is its position in the list, from 0. `version` is that of its `Listing`. An imported log may have no
    propensity.
    """

    place: int
    item_id: str
    propensity: float | None
    version: int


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

    def shown_items(self) -> list[Shown]:
        return list(map(Shown._make, json.loads(self.items)))

    def is_for_same_request(self, other: "Decision") -> bool:
        """Return whether `other` comes from the same request as this stored decision.

        For a decision that was migrated or imported, only the user is compared, since nothing else is known for
        certain.
        """
        asked = [(own.asked_for, own.restrictions, own.baseline) for own in (self, other)]
        users = [(own.user_id, flattened(json.loads(own.user_features))) for own in (self, other)]
        return users[0] == users[1] and (self.asked_for is None or asked[0] == asked[1])


COLUMNS = [decisions.c[name] for name in Decision._fields]
_INSERT = insert(decisions)
_STORED = select(*COLUMNS).where(decisions.c.event_id.in_(bindparam("event_ids")))


def stored_decisions(connection: Connection, event_ids: Collection[str]) -> dict[str, Decision]:
    rows = connection.execute(_STORED, {"event_ids": list(event_ids)}) if event_ids else ()
    return {row.event_id: Decision._make(row) for row in rows}


def add_decisions(connection: Connection, new: Sequence[Decision]) -> None:
    if new:
        connection.execute(_INSERT, [decision._asdict() for decision in new])
