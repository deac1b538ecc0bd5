"""How far a learner has come through the log, and what it knew of each decision at that point.

What is known of a decision depends only on the log and on a `Progress`. A snapshot is stored with its progress, and a
learner learns the difference between two of them. So each result counts once, whoever takes over.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace

from sqlalchemy import ColumnElement, Connection, select, union

from pairbandit.events.entries import Entry, entries_after, entries_numbered, is_within
from pairbandit.events.schema import decisions, reports
from pairbandit.models.delays import MATURITIES, stage_ages
from pairbandit.models.feedback import NOTHING, Known

#: One step takes at most about so many decisions past each mark.
STEP = 20_000


@dataclass(frozen=True)
class Progress:
    """Marks in the log. They only ever move forward.

    Decisions and reports count if they were sealed up to `batch`. Waits are over up to the deadline `expired`.
    Decisions that were shown up to `stages[k]` have the maturity after the k-th. None up to the number `answered`
    still waits. `delays` has the recent rewards' delays, which set the stages.
    """

    batch: float = 0
    expired: float = 0.0
    stages: list[float] = field(default_factory=lambda: [0.0] * (len(MATURITIES) - 1))
    answered: int = 0
    delays: list[float] = field(default_factory=list)

    @classmethod
    def read(cls, text: str) -> "Progress":
        return cls(**json.loads(text))

    def written(self) -> str:
        return json.dumps(asdict(self))

    def known(self, entry: Entry) -> list[Known]:
        """Of each of its items. One with no reward has the default, as far as a reward would have come by now."""
        decision, outcomes = entry.decision, entry.outcomes(self.batch)
        if not self.has(entry):
            return [NOTHING if reward is None else Known(reward, 1.0, seen) for reward, seen in outcomes]
        stage = -1 if self.has_expired(entry) else sum(decision.shown <= mark for mark in self.stages)
        return [
            Known(decision.default_reward, MATURITIES[stage], seen) if reward is None else Known(reward, 1.0, seen)
            for reward, seen in outcomes
        ]

    def results(self, entry: Entry) -> list[float | None]:
        """Each item's reward, or its default if the wait is over, or else None."""
        default = entry.decision.default_reward if self.has_expired(entry) else None
        return [default if reward is None else reward for reward, _ in entry.outcomes(self.batch)]

    def has(self, entry: Entry) -> bool:
        return is_within(entry.batch, self.batch)

    def has_expired(self, entry: Entry) -> bool:
        return entry.decision.deadline <= self.expired and self.has(entry)

    def stepped(self, connection: Connection, sealed: int, clock: float) -> "Progress":
        """A step towards the last batch that is sealed, and towards this time on the service's clock."""
        stages = [
            _moved(connection, decisions.c.shown, mark, clock - age)
            for mark, age in zip(self.stages, stage_ages(self.delays))
        ]
        expired = _moved(connection, decisions.c.deadline, self.expired, clock)
        return replace(self, batch=min(self.batch + 1, sealed), expired=expired, stages=stages)

    def at_present(self, connection: Connection, clock: float) -> "Progress":
        """With all that the log has, sealed or not."""
        return replace(self, batch=math.inf, expired=max(clock, self.expired)).with_answered(connection)

    def with_answered(self, connection: Connection) -> "Progress":
        answered = self.answered
        for entry in entries_after(connection, answered):
            if not self.has(entry) or entry.is_waiting(self.expired, self.batch):
                break
            answered = entry.number
        return replace(self, answered=answered)


def changed_between(connection: Connection, old: Progress, new: Progress) -> Iterator[Entry]:
    """The decisions of which anything may be known at one progress and not at the other."""
    spans: list[tuple[ColumnElement[int], ColumnElement[float], float, float]] = [
        (decisions.c.number, decisions.c.batch, old.batch, new.batch),
        (reports.c.decision, reports.c.batch, old.batch, new.batch),
        (decisions.c.number, decisions.c.deadline, old.expired, new.expired),
        (decisions.c.number, decisions.c.number, old.answered, new.answered),
        *((decisions.c.number, decisions.c.shown, *marks) for marks in zip(old.stages, new.stages)),
    ]
    queries = []
    for number, column, low, high in spans:
        if high == math.inf:
            queries += [select(number).where(column > low), select(number).where(column.is_(None))]
        elif high > low:
            queries.append(select(number).where(column > low, column <= high))
    return entries_numbered(connection, set(connection.scalars(union(*queries))) if queries else ())


def _moved(connection: Connection, column: ColumnElement[float], mark: float, goal: float) -> float:
    if goal <= mark:
        return mark
    farthest = select(column).where(column > mark, column <= goal).order_by(column).offset(STEP).limit(1)
    return connection.scalar(farthest) or goal
