"""What the dashboard shows of the log: its course over time, and its items. None of it reads more as the log grows."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from pairbandit.events.catalogue import listing_of
from pairbandit.events.entries import entries_numbered
from pairbandit.events.schema import IMPORTED, LATE, decisions, items, totals
from pairbandit.events.totals import COUNTS, REFUSALS, UNIT, Totals
from pairbandit.events.windows import SPANS, Window

#: The steps that a chart may have, in seconds, and the most of them in one chart.
_STEPS, _MOST_STEPS = (10, 30, 60, 120, 300, 600, 1200, 3600, 7200, 21_600, 43_200, 86_400, 604_800, SPANS[-1]), 80
#: The items' figures are from this many of a window's latest decisions.
LATEST = 3000


@dataclass
class Course:
    """Figures for each `step` of time, by its start. Those by variant are in a dictionary for each variant's name."""

    step: int
    starts: list[int]
    decisions: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    settled: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    earned: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    in_time: Counter[int] = field(default_factory=Counter)
    late: Counter[int] = field(default_factory=Counter)

    def mean_rewards(self, variant: str) -> list[float | None]:
        settled, earned = self.settled[variant], self.earned[variant]
        return [earned[start] / UNIT / settled[start] if settled[start] else None for start in self.starts]

    def late_shares(self) -> list[float | None]:
        counts = ((self.late[start], self.late[start] + self.in_time[start]) for start in self.starts)
        return [late / whole if whole else None for late, whole in counts]


class ItemFigures(NamedTuple):
    """How often each item was `shown` in some `decisions`, and the sum of the rewards that it has `earned` so far."""

    decisions: int
    shown: Counter[str]
    earned: dict[str, float]


def course_of(connection: Connection, window: Window, now: float) -> Course:
    """Return the stored totals over the part of a window that the log spans, widened to whole steps."""
    first = connection.scalar(
        select(func.min(totals.c.start)).where(totals.c.kind == COUNTS, totals.c.span == SPANS[0])
    )
    since, until = max(window.since, first or now), min(window.until, now)
    step = next((own for own in _STEPS if (until - since) / own <= _MOST_STEPS), _STEPS[-1])
    whole, stored = Window(since, max(since, until)).outer(step), Totals()
    span = max(span for span in SPANS if step % span == 0)
    for kind in (COUNTS, REFUSALS):
        stored.add_stored(connection, kind, span, whole)
    course = Course(step, list(range(int(whole.since), int(whole.until), step)))
    for bucket, sums in stored.sums.items():
        start = math.floor(bucket.start / step) * step
        course.late[start] += sums[LATE]
        course.in_time[start] += sums["rewards"]
        if sums["decisions"]:
            course.decisions[bucket.variant][start] += sums["decisions"]
            course.settled[bucket.variant][start] += sums["settled"]
            course.earned[bucket.variant][start] += sums["reward"]
    return course


def item_figures(connection: Connection, window: Window) -> ItemFigures:
    time = decisions.c.time
    latest = select(decisions.c.number).where(time >= window.since, time < window.until).order_by(time.desc())
    count, shown, earned = 0, Counter[str](), dict[str, float]()
    for entry in entries_numbered(connection, connection.scalars(latest.limit(LATEST))):
        if entry.decision.origin != IMPORTED:
            count += 1
            for item, outcome in zip(entry.items, entry.outcomes()):
                shown[item.item_id] += 1
                earned[item.item_id] = earned.get(item.item_id, 0.0) + (outcome.reward or 0.0)
    return ItemFigures(count, shown, earned)


def newest_items(connection: Connection, until: float, count: int) -> list[tuple[str, float]]:
    """Return the ids of the items on offer that were added last before a time, and when they were."""
    latest = select(*items.c["item_id", "added"]).where(items.c.added < until).order_by(items.c.added.desc())
    rows = connection.execute(latest.limit(3 * count)).all()
    return [(name, added) for name, added in rows if listing_of(connection, name)][:count]
