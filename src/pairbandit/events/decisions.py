"""Storing decisions, and the rewards that come for them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Boolean, Connection, Text, bindparam, exists, insert, select, update

from pairbandit.events.database import now
from pairbandit.events.schema import LATE, REPEATED, UNKNOWN, events, refusals, state

RECORDED = "recorded"
#: The event is known, but the reward does not say which of its items it is for.
WRONG_ITEM = "wrong item"
_OF_EVENTS = events.c.event_id.in_(bindparam("event_ids"))
#: Written so that no database looks for the row by the index on `due`, which has every row that waits.
_IS_OPEN = events.c.due - now() > 0
_MOMENT = select(state.c.catalogue, now())
_SHOWN = select(events.c.event_id, events.c.item_id, events.c.propensity).where(_OF_EVENTS).order_by(events.c.place)
_OPEN = select(events.c.event_id, events.c.item_id, events.c.number, events.c.reward, _IS_OPEN)
_OPEN = _OPEN.where(_OF_EVENTS).with_for_update()
_REWARD = update(events).where(events.c.number == bindparam("row")).values(reward=bindparam("value"), due=now())
_OTHERS = events.alias()
_IS_ALONE = ~exists().where(_OTHERS.c.event_id == bindparam("event"), _OTHERS.c.place == 1)
_IS_MEANT = (events.c.item_id == bindparam("item", type_=Text)) | (bindparam("any_item", type_=Boolean) & _IS_ALONE)
_AWAITED = update(events).values(reward=bindparam("value"), due=now())
_AWAITED = _AWAITED.where(events.c.event_id == bindparam("event"), _IS_MEANT, events.c.reward.is_(None), _IS_OPEN)
_INSERT = insert(events)


class Event(NamedTuple):
    """A new row of the table of events."""

    event_id: str
    place: int
    origin: str
    time: float
    deadline: float
    user_id: str | None
    user_features: str
    catalogue: int
    restrictions: str | None
    default_reward: float
    item_id: str | None = None
    item_features: str | None = None
    propensity: float | None = None
    weight: float | None = None
    reward: float | None = None
    due: float | None = None


class Shown(NamedTuple):
    item_id: str
    propensity: float


class Reward(NamedTuple):
    event_id: str
    item_id: str | None
    value: float


def moment(connection: Connection) -> tuple[int, float]:
    """The catalogue's version, and the time."""
    version, time = connection.execute(_MOMENT).one()
    return version, time


def shown_for(connection: Connection, event_ids: Collection[str]) -> dict[str, list[Shown]]:
    """For those of these events that are stored."""
    found: dict[str, list[Shown]] = {}
    for event_id, item_id, propensity in (
        connection.execute(_SHOWN, {"event_ids": list(event_ids)}) if event_ids else ()
    ):
        found.setdefault(event_id, []).extend([] if item_id is None else [Shown(item_id, propensity or 1.0)])
    return found


def add_events(connection: Connection, new: Sequence[Event]) -> None:
    if new:
        connection.execute(_INSERT, [event._asdict() for event in new])


def add_if_awaited(connection: Connection, reward: Reward) -> bool:
    """The usual case of `add_rewards`, in one statement."""
    values = {
        "event": reward.event_id,
        "item": reward.item_id,
        "any_item": reward.item_id is None,
        "value": reward.value,
    }
    return connection.execute(_AWAITED, values).rowcount == 1


def add_rewards(connection: Connection, rewards: Sequence[Reward]) -> list[str]:
    """What became of each. The rows are locked, so a learner cannot seal one that is getting its reward."""
    if not rewards:
        return []
    places: dict[str, dict[str | None, int]] = defaultdict(dict)
    fates: dict[int, str] = {}
    for event_id, item_id, row, value, is_open in connection.execute(
        _OPEN, {"event_ids": [r.event_id for r in rewards]}
    ):
        places[event_id][item_id] = row
        fates[row] = REPEATED if value is not None else RECORDED if is_open else LATE
    outcomes, changes = [], []
    for event_id, item_id, value in rewards:
        own = places[event_id]
        row = next(iter(own.values())) if item_id is None and len(own) == 1 else own.get(item_id)
        outcomes.append(UNKNOWN if not own else WRONG_ITEM if row is None or None in own else fates[row])
        if row is not None and outcomes[-1] == RECORDED:
            changes.append({"row": row, "value": value})
            fates[row] = REPEATED
    if changes:
        connection.execute(_REWARD, changes)
    for reason, count in sorted(Counter(UNKNOWN if own == WRONG_ITEM else own for own in outcomes).items()):
        if reason != RECORDED:
            connection.execute(
                update(refusals).where(refusals.c.reason == reason).values(count=refusals.c.count + count)
            )
    return outcomes
