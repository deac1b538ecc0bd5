"""Counts and means of the log. The sums up to the snapshot's progress are stored, so only what came since is read.

The sums are exact fractions. A huge reward that is erased leaves no trace in them, and a tiny one cannot underflow.
"""

import json
import math
from collections import defaultdict
from fractions import Fraction
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from pairbandit.events.clock import moment
from pairbandit.events.entries import Entry, is_within
from pairbandit.events.progress import Progress, changed_between
from pairbandit.events.schema import IMPORTED, refusals, state
from pairbandit.figures.statistics import t_multiplier


class Mean(NamedTuple):
    """The mean `value` of a number of `results`. `low` and `high` bound its 95% interval."""

    value: float
    low: float
    high: float
    results: int


class Totals:
    """Running sums over the log, by name.

    `finished` counts the results that `advance` found to be new, and `revised` those whose reward had changed.
    """

    def __init__(self, text: str = "{}") -> None:
        self.sums: dict[str, Fraction | int] = defaultdict(int)
        for name, written in json.loads(text).items():
            self.sums[name] = int(written) if written.isdigit() else Fraction(written)
        self.finished = self.revised = 0

    def written(self) -> str:
        return json.dumps({name: str(total) for name, total in self.sums.items()})

    def advance(self, connection: Connection, old: Progress, new: Progress) -> "Totals":
        """Move the sums from one progress to another, by taking each changed decision out and adding it again."""
        for entry in changed_between(connection, old, new):
            for before, after in zip(self.add(entry, old, -1), self.add(entry, new, 1)):
                self.finished += before is None and after is not None
                self.revised += before is not None and after != before
        return self

    def add(self, entry: Entry, progress: Progress, times: int) -> list[float | None]:
        """Add a decision as it was known at this progress, or take it out if `times` is -1. Returns its results.

        Clicks come sooner than defaults, which would bias the means. So those include only the decisions whose wait is
        over, or that come before the first that still waits.
        """
        sums, decision, results = self.sums, entry.decision, progress.results(entry)
        is_known, has_expired = progress.has(entry), progress.has_expired(entry)
        if decision.origin == IMPORTED:
            sums["imported"] += times * is_known * len(results)
            return results
        rewards = len({own.place for own in entry.reports if own.seen is None and is_within(own.batch, progress.batch)})
        sums["decisions"] += times * is_known
        sums["shown"] += times * is_known * len(results)
        sums["rewards"] += times * rewards
        sums["defaults"] += times * has_expired * (len(results) - rewards)
        if has_expired or (is_known and entry.number <= progress.answered):
            for item, result in zip(entry.items, results):
                value = decision.default_reward if result is None else result
                self._add_value("reward", value, times)
                if decision.offered and item.propensity:
                    self._add_value("uniform", value / (decision.offered * item.propensity), times)
        return results

    def _add_value(self, name: str, value: float, times: int) -> None:
        self.sums[f"{name} count"] += times
        if value:
            exact = int(value) if value.is_integer() else Fraction(value)
            self.sums[f"{name} sum"] += times * exact
            self.sums[f"{name} squares"] += times * exact * exact

    def mean(self, name: str) -> dict[str, float] | None:
        count, total, squares = (self.sums[f"{name} {part}"] for part in ("count", "sum", "squares"))
        if count < 2:
            return None
        mean = Fraction(total) / count
        margin = t_multiplier(int(count)) * math.sqrt((squares - total * mean) / (count - 1) / count)
        return Mean(float(mean), float(mean) - margin, float(mean) + margin, int(count))._asdict()


def status_of(connection: Connection) -> dict[str, Any]:
    """Return the figures that `GET /v1/status` reports."""
    own, (_, time, clock) = connection.execute(select(state)).one(), moment(connection)
    progress = Progress.read(own.progress)
    totals = Totals(own.totals).advance(connection, progress, progress.at_present(connection, clock))
    counts = {name: int(totals.sums[name]) for name in ("decisions", "rewards", "defaults", "imported")}
    return {
        **counts,
        "waiting": int(totals.sums["shown"]) - counts["rewards"] - counts["defaults"],
        **{f"{reason}_rewards": count for reason, count in connection.execute(select(refusals))},
        "learned": own.snapshot_results,
        "backlog": totals.finished + totals.revised,
        "has_learner": own.lease_until > time,
        "snapshot_age": None if own.snapshot_time is None else time - own.snapshot_time,
        "policy": own.policy,
        "mean_reward": totals.mean("reward"),
        "uniform_reward": totals.mean("uniform"),
    }
