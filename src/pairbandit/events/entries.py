"""Reading decisions together with what has been reported of them."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from pairbandit.events.catalogue import Restrictions
from pairbandit.events.decisions import COLUMNS, Decision, Shown, shown_to
from pairbandit.events.schema import decisions, reports
from pairbandit.events.shelf import Shelf
from pairbandit.events.windows import Window
from pairbandit.models.feedback import UNKNOWN

#: Decisions are read this many at a time. One may be a megabyte long, so the number is small.
PAGE = 500
_DECISIONS = select(decisions.c.number, decisions.c.batch, *COLUMNS).order_by(decisions.c.number)
_DECISIONS = _DECISIONS.where(decisions.c.number.in_(bindparam("numbers")))
_REPORTS = select(*reports.c["decision", "came", "place", "reward", "seen", "batch"])
_REPORTS = _REPORTS.where(reports.c.decision.in_(bindparam("numbers")))
_NEXT = select(decisions.c.number).where(decisions.c.number > bindparam("after")).order_by(decisions.c.number)
_NEXT = _NEXT.limit(bindparam("count"))


class Report(NamedTuple):
    """A row of the table of reports."""

    decision: int
    came: float
    place: int | None = None
    reward: float | None = None
    seen: str | None = None
    batch: int | None = None


class Outcome(NamedTuple):
    """An item's highest reward, if it has one, and whether it was seen: 1, 0 or UNKNOWN."""

    reward: float | None
    seen: int


_NO_NEWS = Outcome(None, UNKNOWN)


class Entry(NamedTuple):
    """One decision of the log, with its reports. `batch` is None until the learner has sealed it."""

    number: int
    batch: int | None
    decision: Decision
    items: list[Shown]
    reports: list[Report]

    def outcomes(self, batch: float = math.inf) -> list[Outcome]:
        """Return each item's outcome, from the reports that were sealed up to `batch`, or by default from all."""
        if not self.reports:
            return [_NO_NEWS] * len(self.items)
        rewards: dict[int, float] = {}
        seen: set[int] | None = None
        for report in self.reports:
            if not is_within(report.batch, batch):
                continue
            if report.seen is not None:
                seen = {*(seen or ()), *json.loads(report.seen)}
            elif report.place is not None and report.reward is not None:
                rewards[report.place] = max(report.reward, rewards.get(report.place, -math.inf))
        places = (item.place for item in self.items)
        return [Outcome(rewards.get(place), UNKNOWN if seen is None else int(place in seen)) for place in places]

    def is_waiting(self, clock: float, batch: float = math.inf) -> bool:
        return self.decision.deadline > clock and any(outcome.reward is None for outcome in self.outcomes(batch))

    def without(self, skips: Sequence[Window]) -> "Entry | None":
        """Return the entry without the reports that came during any of `skips`, or None if it was decided then."""
        if not skips:
            return self
        own = self.decision
        if any(skip.holds(own.time) for skip in skips):
            return None
        arrivals = [own.time + max(report.came - own.shown, 0.0) for report in self.reports]
        kept = [report for report, time in zip(self.reports, arrivals) if not any(skip.holds(time) for skip in skips)]
        return self._replace(reports=kept)


def is_within(batch: int | None, last: float) -> bool:
    """Return whether a row's batch is at most `last`. An unsealed row counts only if `last` is infinite."""
    return (math.inf if batch is None else batch) <= last


def reports_of(connection: Connection, numbers: Sequence[int]) -> dict[int, list[Report]]:
    found = defaultdict(list)
    for row in connection.execute(_REPORTS, {"numbers": numbers}).all():
        found[row[0]].append(Report._make(row))
    return found


def entries_numbered(connection: Connection, numbers: Iterable[int]) -> Iterator[Entry]:
    """Yield the decisions with these numbers, in the order in which they were stored."""
    ordered = sorted(numbers)
    for start in range(0, len(ordered), PAGE):
        page = ordered[start : start + PAGE]
        rows = connection.execute(_DECISIONS, {"numbers": page}).all()
        reports_by_number = reports_of(connection, page)
        for number, batch, *columns in rows:
            decision = Decision._make(columns)
            yield Entry(number, batch, decision, decision.shown_items(), reports_by_number[number])


def entries_after(connection: Connection, number: int = 0) -> Iterator[Entry]:
    """Yield the decisions after this number, in order. The first pages are short, for callers that stop early."""
    count = 8
    while numbers := connection.scalars(_NEXT, {"after": number, "count": count}).all():
        yield from entries_numbered(connection, numbers)
        number, count = numbers[-1], min(4 * count, PAGE)


def history(connection: Connection) -> Iterator[tuple[Entry, Shelf, Restrictions]]:
    """Yield every decision with the items that it was made from, and with its restrictions, `no_repeat` spelt out.

    The one `Shelf` changes in place.
    """
    shelf = Shelf()
    for entry in entries_after(connection):
        own = entry.decision
        shelf.move_to(connection, own.catalogue)
        restrictions = Restrictions.read(own.restrictions)
        if restrictions.no_repeat and own.user_id:
            restrictions = restrictions.without(shown_to(connection, own.user_id, entry.number))
        yield entry, shelf, restrictions
