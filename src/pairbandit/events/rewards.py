"""Storing what callers report of decisions: rewards, and which items were seen."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, select

from pairbandit.events.clock import CLOCK, moment
from pairbandit.events.decisions import COLUMNS, Decision
from pairbandit.events.entries import PAGE, Entry, Report, reports_of
from pairbandit.events.schema import LATE, REASONS, REPEATED, UNKNOWN, decisions, refusals, reports

RECORDED = "recorded"
#: The event is known, but did not show the item that has the reward, or one of those that were seen.
WRONG_ITEM, WRONG_SEEN = "wrong item", "wrong seen"
_LOCKED = select(select(CLOCK).scalar_subquery(), decisions.c.number, *COLUMNS)
_LOCKED = _LOCKED.where(decisions.c.event_id.in_(bindparam("event_ids")))
_LOCKED = _LOCKED.order_by(decisions.c.number).with_for_update()
_INSERT = insert(reports)


class Reward(NamedTuple):
    """What a caller reports of one decision: a `value`, or the ids of the items that were `seen`, or both."""

    event_id: str
    item_id: str | None
    value: float | None
    seen: Sequence[str] | None = None


def add_rewards(connection: Connection, rewards: Sequence[Reward]) -> list[str]:
    """Store the rewards that are new and in time, and return the status of each, such as RECORDED or LATE.

    Their decisions are locked first, so two workers cannot both record the same reward.
    """
    pages = (rewards[start : start + PAGE] for start in range(0, len(rewards), PAGE))
    return [status for page in pages for status in _add_page(connection, page)]


def _add_page(connection: Connection, rewards: Sequence[Reward]) -> list[str]:
    rows = connection.execute(_LOCKED, {"event_ids": [reward.event_id for reward in rewards]}).all()
    reports_by_number = reports_of(connection, [row.number for row in rows])
    clock, entries = rows[0][0] if rows else 0.0, {}
    for _, number, *columns in rows:
        decision = Decision._make(columns)
        entries[decision.event_id] = Entry(number, None, decision, decision.shown_items(), reports_by_number[number])
    statuses, new = [], []
    unused: Counter[tuple[float | None, str]] = Counter()
    for reward in rewards:
        entry = entries.get(reward.event_id)
        status, news = _new_reports(reward, entry, clock) if entry else (UNKNOWN, [])
        statuses.append(status)
        new += news
        if entry:
            entry.reports.extend(news)
        if status != RECORDED:
            unused[entry.decision.time if entry else None, status if status in REASONS else UNKNOWN] += 1
    add_reports(connection, new)
    if unused:
        arrival = moment(connection).time
        refused = [
            {"time": time or arrival, "reason": reason, "amount": amount} for (time, reason), amount in unused.items()
        ]
        connection.execute(insert(refusals), refused)
    return statuses


def add_reports(connection: Connection, new: Sequence[Report]) -> None:
    if new:
        connection.execute(_INSERT, [report._asdict() for report in new])


def _new_reports(reward: Reward, entry: Entry, clock: float) -> tuple[str, list[Report]]:
    """Return the reward's status, and the reports to store. A value is new if it is the item's highest so far."""
    places = {item.item_id: item.place for item in entry.items}
    outcomes, news = dict(zip(places, entry.outcomes())), []
    if reward.value is not None:
        name = entry.items[0].item_id if reward.item_id is None and len(places) == 1 else reward.item_id
        if name is None or name not in places:
            return WRONG_ITEM, []
        if (highest := outcomes[name].reward) is None or reward.value > highest:
            news.append(Report(entry.number, clock, places[name], reward.value))
    if reward.seen is not None:
        if not places.keys() >= set(reward.seen):
            return WRONG_SEEN, []
        is_first = all(report.seen is None for report in entry.reports)
        if is_first or any(outcomes[name].seen != 1 for name in reward.seen):
            news.append(Report(entry.number, clock, seen=json.dumps(sorted({places[name] for name in reward.seen}))))
    if not news:
        return REPEATED, []
    return (RECORDED, news) if entry.decision.deadline > clock else (LATE, [])
