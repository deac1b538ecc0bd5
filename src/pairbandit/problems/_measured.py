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
    """A real screen as a problem: a pair's mean reward is its measured outcome. A pair may be pulled again.

    The tables are read as by `pb.backtest`: two lists with their `outcomes`, or the columns of one `table`. Pairs
    without an outcome are not on offer, and replicates are averaged. Features are in their own units, so a spec wraps
    the paper's policies in `Rescaled`.

    Args:
        left, right: The two lists of items or, with `table`, the names of each side's columns.
        outcomes: The table of measured outcomes for the two lists.
        noise: The standard deviation of the noise that is added to each pull.
        table: One table with a column for each factor and one for the outcome, in place of `outcomes`.
        reward_column: The column that holds the outcome.
        goal: "maximise" or "minimise". To minimise, the rewards are the outcomes' negatives.
        sheet: The name of the workbook's sheet to read.
        ignore: Columns to leave out of the features.
        student_t: Degrees of freedom for heavy-tailed noise, as in `Fixed`.

    Attributes:
        noise, student_t: As above.

    >>> import pandas as pd, pairbandit as pb
    >>> rows = [("KOH", "water", 12), ("KOH", "THF", 55), ("CsF", "water", 31), ("CsF", "THF", 78)]
    >>> table = pd.DataFrame(rows, columns=["base", "solvent", "yield"])
    >>> pb.problems.Measured("base", "solvent", table=table, reward_column="yield").best_reward()
    78.0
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
