"""A problem made from a measured table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.ingest.crossed import Options
from pairbandit.ingest.known import known_screen
from pairbandit.ingest.measurements import Reading
from pairbandit.problems._parts import checked_student_t
from pairbandit.searchspace.readouts import Scale


class Measured:
    """A pair's mean reward is its measured outcome, and `noise` is added to each pull. A pair may be pulled again.

    The tables are read as by `pb.backtest`: two lists with their `outcomes`, or the columns of one `table`. Pairs
    without an outcome are not on offer, and replicates are averaged. For `goal="minimise"`, rewards are the outcomes'
    negatives. Features are in their own units, so a spec wraps the paper's policies in `Rescaled`.
    """

    def __init__(
        self,
        left: Any,
        right: Any,
        outcomes: Any = None,
        noise: float = 0.0,
        *,
        table: Any = None,
        reward_column: str | None = None,
        goal: str = "maximise",
        sheet: str | None = None,
        ignore: Sequence[str] = (),
        student_t: float | None = None,
    ) -> None:
        self.noise, self.student_t = _checks.non_negative("noise", noise), checked_student_t(student_t)
        ignored = (ignore,) if isinstance(ignore, str) else tuple(ignore)
        screen = known_screen(
            left, right, outcomes, table=table, goal=goal, reading=Reading(reward_column, sheet, nd="failed"),
            readouts=None if table is None else reward_column,
            options=Options(ignore=ignored, sheet=None if table is None else sheet),
        )  # fmt: skip
        self._arms, self._means = screen.arms, Scale(screen.space.readouts[0]).sign * screen.values[0]
        self._best = float(np.nanmax(self._means))

    def arms(self, round: int) -> PairArms:
        return self._arms

    def mean_reward(self, pair: Pair) -> float:
        return self._means.item(pair.left or 0, pair.right or 0)

    def best_reward(self) -> float:
        return self._best
