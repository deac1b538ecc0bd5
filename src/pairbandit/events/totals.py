"""Counts and means of the log. Old events cannot change, so their sums are kept, and only recent ones are read."""

import json
import math
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, select, update

from pairbandit.events.database import now
from pairbandit.events.schema import IMPORTED, events, refusals, state
from pairbandit.figures.statistics import t_multiplier

#: No decision takes this many seconds to be stored, so none can still appear with an earlier deadline.
_MARGIN = 120.0
Sums = dict[str, float]


class Mean(NamedTuple):
    """`low` and `high` bound a 95% interval."""

    value: float
    low: float
    high: float
    results: int


def sums_of(connection: Connection, where: ColumnElement[bool], time: float, complete_until: float = math.inf) -> Sums:
    """Clicks come sooner than defaults, so means take only the events from before the first that is still waiting."""
    row = events.c
    served, value = (row.origin != IMPORTED) & row.item_id.is_not(None), func.coalesce(row.reward, row.default_reward)
    complete = served & (row.deadline < complete_until)
    weighted = complete & row.weight.is_not(None)
    terms: dict[str, tuple[ColumnElement[bool], Any]] = {
        "decisions": ((row.origin != IMPORTED) & (row.place == 0), 1),
        "rewards": (served & row.reward.is_not(None), 1),
        "defaults": (served & row.reward.is_(None) & (row.deadline <= time), 1),
        "waiting": (served & row.reward.is_(None) & (row.deadline > time), 1),
        "imported": (row.origin == IMPORTED, 1),
        "reward count": (complete, 1),
        "reward sum": (complete, value),
        "reward squares": (complete, value * value),
        "uniform count": (weighted, 1),
        "uniform sum": (weighted, value * row.weight),
        "uniform squares": (weighted, value * row.weight * value * row.weight),
    }
    sums = connection.execute(select(*(func.sum(case(term)) for term in terms.values())).where(where)).one()
    return {name: float(total or 0) for name, total in zip(terms, sums)}


def keep_totals(connection: Connection) -> None:
    """The state must be locked."""
    since, time = connection.execute(select(state.c.totals_until, now())).one()
    if (until := time - _MARGIN) > since:
        _add(connection, sums_of(connection, (events.c.deadline >= since) & (events.c.deadline < until), time), 1)
        connection.execute(update(state).values(totals_until=until))


def take_from_totals(connection: Connection, where: ColumnElement[bool]) -> None:
    """For events that are about to be deleted. It locks the state."""
    until, time = connection.execute(select(state.c.totals_until, now()).with_for_update()).one()
    _add(connection, sums_of(connection, where & (events.c.deadline < until), time), -1)


def _add(connection: Connection, sums: Sums, times: int) -> None:
    kept = json.loads(connection.execute(select(state.c.totals)).scalar_one())
    totals = {name: kept.get(name, 0.0) + times * total for name, total in sums.items()}
    connection.execute(update(state).values(totals=json.dumps(totals)))


def status_of(connection: Connection) -> dict[str, Any]:
    own, time = connection.execute(select(state)).one(), connection.execute(select(now())).scalar_one()
    first_waiting = connection.execute(select(func.min(events.c.due)).where(events.c.due > time)).scalar()
    recent, kept = (
        sums_of(connection, events.c.deadline >= own.totals_until, time, first_waiting or math.inf),
        json.loads(own.totals),
    )
    sums = {name: total + kept.get(name, 0.0) for name, total in recent.items()}
    backlog = sum(
        connection.execute(select(func.count()).where(where)).scalar_one()
        for where in (events.c.due <= time, events.c.batch > own.snapshot_batch)
    )
    return {
        **{name: round(sums[name]) for name in ("decisions", "rewards", "defaults", "waiting", "imported")},
        **{f"{reason}_rewards": count for reason, count in connection.execute(select(refusals))},
        "learned": own.snapshot_results,
        "backlog": backlog,
        "has_learner": own.lease_until > time,
        "snapshot_age": None if own.snapshot_time is None else time - own.snapshot_time,
        "policy": own.policy,
        "mean_reward": _mean(sums, "reward"),
        "uniform_reward": _mean(sums, "uniform"),
    }


def _mean(sums: Sums, name: str) -> dict[str, float] | None:
    count, total, squares = round(sums[f"{name} count"]), sums[f"{name} sum"], sums[f"{name} squares"]
    if count < 2:
        return None
    margin = t_multiplier(count) * math.sqrt(max(squares - total**2 / count, 0.0) / (count - 1) / count)
    return Mean(total / count, total / count - margin, total / count + margin, count)._asdict()
