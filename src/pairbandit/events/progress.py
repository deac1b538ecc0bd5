"""How far a learner has come through the log, and what it knew of each decision at that point.

What is known of a decision depends only on the log and on a `Progress`. A snapshot is stored with its progress, and a
learner learns the difference between two progresses. So each result counts once, even if another learner takes over.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace

from sqlalchemy import ColumnElement, Connection, select, union

from pairbandit.events.entries import Entry, entries_after, entries_numbered, is_within
from pairbandit.events.schema import decisions, reports, state
from pairbandit.models.delays import MATURITIES, stage_ages
from pairbandit.models.feedback import NOTHING, Known

#: One step of the learner moves each mark past at most about this many decisions.
STEP = 20_000


@dataclass(frozen=True)
class Progress:
    """A set of marks in the log, which only ever move forward.

    Attributes:
        batch: Decisions and reports count if they were sealed in this batch or an earlier one.
        expired: Decisions with a deadline up to this time have finished waiting for rewards.
        stages: Decisions that were shown up to the time `stages[k]` have reached `MATURITIES[k + 1]`. A maturity is the
            weight with which an item that has no reward yet counts as having the default: see `models/delays.py`.
        answered: No decision up to this number is still waiting.
        delays: The delays of recent rewards, from which the stages are set.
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

    def marks(self) -> "Progress":
        """Return the progress without the two fields that make no difference to what a model has learned."""
        return replace(self, answered=0, delays=[])

    def known(self, entry: Entry) -> list[Known]:
        """Return what is known of each of a decision's items.

        An item with no reward has the default, weighted by the chance that a reward would have come by now.
        """
        decision, outcomes = entry.decision, entry.outcomes(self.batch)
        if not self.has(entry):
            return [NOTHING if reward is None else Known(reward, 1.0, seen) for reward, seen in outcomes]
        stage = -1 if self.has_expired(entry) else sum(decision.shown <= mark for mark in self.stages)
        return [
            Known(decision.default_reward, MATURITIES[stage], seen) if reward is None else Known(reward, 1.0, seen)
            for reward, seen in outcomes
        ]

    def results(self, entry: Entry) -> list[float | None]:
        """Return each item's reward. Without one, that is the default if the wait is over, and otherwise None."""
        default = entry.decision.default_reward if self.has_expired(entry) else None
        return [default if reward is None else reward for reward, _ in entry.outcomes(self.batch)]

    def has(self, entry: Entry) -> bool:
        return is_within(entry.batch, self.batch)

    def has_expired(self, entry: Entry) -> bool:
        return entry.decision.deadline <= self.expired and self.has(entry)

    def stepped(self, connection: Connection, sealed: int, clock: float) -> "Progress":
        """Return the progress one step nearer to the batch `sealed`, and to the time `clock` on the service's clock."""
        stages = [
            _advanced_mark(connection, decisions.c.shown, mark, clock - age)
            for mark, age in zip(self.stages, stage_ages(self.delays))
        ]
        expired = _advanced_mark(connection, decisions.c.deadline, self.expired, clock)
        return replace(self, batch=min(self.batch + 1, sealed), expired=expired, stages=stages)

    def towards(self, connection: Connection, goal: "Progress") -> "Progress":
        """Return the marks one step nearer to those of `goal`, for a model that is catching up with the others."""
        return Progress(
            _advanced_mark(connection, decisions.c.batch, self.batch, goal.batch),
            _advanced_mark(connection, decisions.c.deadline, self.expired, goal.expired),
            [_advanced_mark(connection, decisions.c.shown, *marks) for marks in zip(self.stages, goal.stages)],
        )

    def at_present(self, connection: Connection, clock: float) -> "Progress":
        """Return the progress that covers all that the log has now, whether it is sealed or not."""
        return replace(self, batch=math.inf, expired=max(clock, self.expired)).with_answered(connection)

    def with_answered(self, connection: Connection) -> "Progress":
        """Return the progress with `answered` moved up to just before the first decision that is unknown or waiting."""
        answered = self.answered
        for entry in entries_after(connection, answered):
            if not self.has(entry) or entry.is_waiting(self.expired, self.batch):
                break
            answered = entry.number
        return replace(self, answered=answered)


def stored_progress(connection: Connection) -> Progress:
    return Progress.read(connection.execute(select(state.c.progress)).scalar_one())


def changed_between(connection: Connection, old: Progress, new: Progress) -> Iterator[Entry]:
    """Yield the decisions whose state may differ between the two progresses."""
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


def _advanced_mark(connection: Connection, column: ColumnElement[float], mark: float, goal: float) -> float:
    """Move a mark on `column` towards `goal`, past at most about STEP decisions."""
    if goal <= mark:
        return mark
    farthest = select(column).where(column > mark, column <= goal).order_by(column).offset(STEP).limit(1)
    return connection.scalar(farthest) or goal
