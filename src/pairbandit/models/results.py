"""A checked batch of results, for a model to learn at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array
from pairbandit.arms.pair_arms import PairArms, rows_in
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.models.feedback import final_feedback


@dataclass(frozen=True)
class Results:
    """Checked rewards of the pairs (rows[i], columns[i]) of `arms`.

    Without `censoring`, all are EXACT. Without `feedback`, all are final, and were seen.
    """

    arms: PairArms
    rows: Array
    columns: Array
    rewards: Array
    times: Array | None = None
    censoring: Array | None = None
    feedback: Array | None = None

    def __len__(self) -> int:
        return len(self.rewards)

    def part(self, which: slice | Array) -> "Results":
        others = (None if values is None else values[which] for values in (self.times, self.censoring, self.feedback))
        rows, columns, rewards = (values[which] for values in (self.rows, self.columns, self.rewards))
        return Results(self.arms, rows, columns, rewards, *others)

    def as_feedback(self) -> Array:
        return final_feedback(self.rewards) if self.feedback is None else self.feedback

    def chunks(self, size: int) -> Iterator["Results"]:
        for start in range(0, len(self), size):
            yield self.part(slice(start, start + size))

    def vectors(self) -> tuple[Array, Array]:
        return self.arms.left.features[self.rows], self.arms.right.features[self.columns]


def checked_results(arms: Any, left_rows: Any, right_rows: Any, rewards: Any, time: Any) -> Results:
    if not isinstance(arms, PairArms):
        raise WrongTypeError(f"update_many takes PairArms, not {type(arms).__name__}")
    rows = rows_in("left_rows", left_rows, arms.left)
    columns = rows_in("right_rows", right_rows, arms.right)
    rewards = _checks.frozen_array("rewards", rewards, 1)
    if time is not None:
        time = _checks.frozen_array("time", np.full(len(rewards), time) if np.ndim(time) == 0 else time, 1)
    lengths = [len(values) for values in (rows, columns, rewards, time) if values is not None]
    if len(set(lengths)) > 1:
        raise InvalidInputError(f"the rows and rewards must be of one length, not of lengths {lengths}")
    return Results(arms, rows, columns, rewards, time)
