"""Sums over the log, by bucket of time and by variant, so that no report has to read the log itself.

The stored sums are those at the snapshots' progress. They are whole numbers, with rewards counted in units of
1 / UNIT, so a huge reward that is erased leaves no rounding error behind. There are three kinds:

    COUNTS    decisions, items shown, rewards and so on
    GROUPS    the settled results, summed within random groups of users, from which `intervals.py` gets its spreads
    REFUSALS  the rewards that were not used, by reason
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from pairbandit.arms.items import identity
from pairbandit.events.entries import PAGE, Entry, is_within
from pairbandit.events.progress import Progress, changed_between
from pairbandit.events.schema import IMPORTED, totals
from pairbandit.events.windows import SPANS, Window

COUNTS, GROUPS, REFUSALS = "counts", "groups", "refusals"
#: The measures that are summed in each group: decisions, results and their rewards, and then the results that have an
#: importance weight for uniform choice, and their weighted rewards. A sum's name is the letter and the group's number.
DECISIONS, RESULTS, REWARD, WEIGHTED_RESULTS, WEIGHTED_REWARD = "dnrmw"
UNIT, GROUP_COUNT = 2**48, 100
ALL_TIME = Window()
Sums = dict[str, int]


class Bucket(NamedTuple):
    """The key of a row of sums: those of one `kind`, over the `span` seconds from `start`."""

    kind: str
    span: int
    start: int
    variant: str
    period: int


_KEY = totals.c[Bucket._fields]
_ROWS = select(*_KEY, totals.c.sums).where(totals.c.kind == bindparam("kind"), totals.c.span == bindparam("span"))
_BETWEEN = _ROWS.where(totals.c.start >= bindparam("since"), totals.c.start < bindparam("until"))
_STARTING = _ROWS.where(totals.c.start.in_(bindparam("starts")))
_DELETE = delete(totals).where(*(column == bindparam(f"old_{column.name}") for column in _KEY))


class Totals:
    """Sums in memory, of the decisions that were made in a window.

    `finished` counts the results that `advance` found to be new, and `revised` those whose reward had changed. Those
    two ignore the window.
    """

    def __init__(self, window: Window = ALL_TIME) -> None:
        self.sums: dict[Bucket, Sums] = defaultdict(lambda: defaultdict(int))
        self.finished = self.revised = 0
        self._window = window

    def advance(self, connection: Connection, old: Progress, new: Progress) -> "Totals":
        """Add the change from one progress to another, by taking each changed decision out and adding it again."""
        for entry in changed_between(connection, old, new):
            for before, after in zip(self.add(entry, old, -1), self.add(entry, new, 1)):
                self.finished += before is None and after is not None
                self.revised += before is not None and after != before
        return self

    def add(self, entry: Entry, progress: Progress, times: int) -> list[float | None]:
        """Add a decision as it was known at this progress, or take it out if `times` is -1. Returns its results.

        Clicks come sooner than defaults, which would bias the means. So those include only settled decisions: the ones
        whose wait is over, or that come before the first that still waits.
        """
        decision, results = entry.decision, progress.results(entry)
        if not (progress.has(entry) and self._window.holds(decision.time)):
            return results
        place = SPANS[0], _start(decision.time), decision.variant, decision.period
        counts, has_expired = self.sums[Bucket(COUNTS, *place)], progress.has_expired(entry)
        if decision.origin == IMPORTED:
            counts["imported"] += times * len(results)
            return results
        rewards = len({own.place for own in entry.reports if own.seen is None and is_within(own.batch, progress.batch)})
        counts["decisions"] += times
        counts["shown"] += times * len(results)
        counts["rewards"] += times * rewards
        counts["defaults"] += times * has_expired * (len(results) - rewards)
        if has_expired or entry.number <= progress.answered:
            groups, group = self.sums[Bucket(GROUPS, *place)], identity(decision.visitor) % GROUP_COUNT
            groups[f"{DECISIONS}{group}"] += times
            for item, result in zip(entry.items, results):
                value = UNIT * (decision.default_reward if result is None else result)
                counts["settled"] += times
                counts["reward"] += times * round(value)
                groups[f"{RESULTS}{group}"] += times
                groups[f"{REWARD}{group}"] += times * round(value)
                if decision.offered and item.propensity:
                    groups[f"{WEIGHTED_RESULTS}{group}"] += times
                    groups[f"{WEIGHTED_REWARD}{group}"] += times * round(value / (decision.offered * item.propensity))
        return results

    def add_refusals(self, rows: Iterable[Any]) -> None:
        """Add rows of the table of refusals. They are dated only by their bucket, so the window is widened to that."""
        for row in rows:
            if self._window.outer(SPANS[0]).holds(row.time):
                self.sums[Bucket(REFUSALS, SPANS[0], _start(row.time), "", 0)][row.reason] += row.amount

    def add_stored(self, connection: Connection, kind: str, span: int, window: Window) -> None:
        """Add the stored buckets of one kind and span that start within a window."""
        limits = {"kind": kind, "span": span, "since": int(window.since), "until": int(window.until)}
        for *key, sums in connection.execute(_BETWEEN, limits):
            _add(self.sums[Bucket(*key)], json.loads(sums))

    def of_kind(self, kind: str) -> Iterator[tuple[Bucket, Sums]]:
        return ((bucket, sums) for bucket, sums in self.sums.items() if bucket.kind == kind)

    def with_stored(self, connection: Connection) -> dict[Bucket, str]:
        """Return the rows that adding these sums to the stored ones would change, in every span, with their JSON."""
        rows: dict[Bucket, Sums] = defaultdict(lambda: defaultdict(int))
        starts = defaultdict(set)
        for bucket, sums in self.sums.items():
            for span in SPANS if any(sums.values()) else ():
                wider = bucket._replace(span=span, start=bucket.start // span * span)
                _add(rows[wider], sums)
                starts[bucket.kind, span].add(wider.start)
        for (kind, span), own in starts.items():
            ordered = sorted(own)
            for first in range(0, len(ordered), PAGE):
                page = {"kind": kind, "span": span, "starts": ordered[first : first + PAGE]}
                for *key, stored in connection.execute(_STARTING, page):
                    if Bucket(*key) in rows:
                        _add(rows[Bucket(*key)], json.loads(stored))
        return {bucket: _written(sums) for bucket, sums in rows.items()}


def write_totals(connection: Connection, rows: Mapping[Bucket, str]) -> None:
    """Replace the rows that `Totals.with_stored` gave. One whose sums are all 0 is deleted."""
    if rows:
        connection.execute(_DELETE, [{f"old_{name}": part for name, part in own._asdict().items()} for own in rows])
    if kept := [bucket._asdict() | {"sums": sums} for bucket, sums in rows.items() if sums != "{}"]:
        connection.execute(insert(totals), kept)


def summed(many: Iterable[Sums]) -> Sums:
    """Add up several sets of sums. In the result, a missing name has 0."""
    total: Sums = defaultdict(int)
    for sums in many:
        _add(total, sums)
    return total


def _add(total: Sums, sums: Sums) -> None:
    for name, amount in sums.items():
        total[name] += amount


def _start(time: float) -> int:
    return int(time // SPANS[0]) * SPANS[0]


def _written(sums: Sums) -> str:
    return json.dumps({name: amount for name, amount in sums.items() if amount}, separators=(",", ":"))
