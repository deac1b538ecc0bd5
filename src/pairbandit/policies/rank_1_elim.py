"""Rank1Elim and Rank1ElimKL (Katariya, Kveton, Szepesvari, Vernade and Wen 2017)."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.policies.rank_one import RankOnePolicy


class Rank1Elim(RankOnePolicy):
    """Tries rows against random columns and columns against random rows, in stages, and drops the worse of each.

    Every row and column has a stand-in, which is at first itself. A sweep plays each surviving row with the stand-in of
    a random column, and then each surviving column with that of a random row. Stage k ends after n_k = c 4^k log T
    sweeps in all. A row that has won a share p of its n plays then has the interval

        p +- sqrt(log T / n)                                 with c = 4, or
        all q with n kl(p, q) <= log t + log log t           with c = 16, if `kl`, at the round t.

    A row whose upper end is below the best lower end is dropped, and the row with that lower end becomes its stand-in.
    The columns are treated alike. As in the authors' code, sumeetsk/rank1bandits, a row's n starts at the number of
    columns and a column's at the number of rows, and without `kl` the first stage has half of its sweeps.

    The regret is O((K + L) log T / gap) if the pair (i, j) of K x L pays 1 with the probability u_i v_j. It ignores
    features, and the two lists must stay the same. In place of a pair that is not on offer, it plays a random one.

    Args:
        horizon: The number of rounds that will be played, T.
        kl: Whether to use the intervals of Rank1ElimKL, which are narrower where the rates are low.
        seed: The seed or generator for its random choices.

    Example:
        >>> import pairbandit as pb
        >>> problem = pb.problems.BernoulliRankOne(seed=0)
        >>> pb.run(pb.Rank1Elim(20_000, kl=True, seed=0), problem, 20_000, seed=0).final_regret < 4000
        True
    """

    _names: ClassVar = {"rank1elim": {}, "rank1elim-kl": {"kl": True}}
    # Rows and columns are both called lines. They are numbered together, with the rows first.
    _wins: Annotated[Array, Evidence("wins", grows="lines")]
    _plays: Annotated[Array, Evidence("plays", grows="lines")]
    _stand_ins: Annotated[Array, Evidence("stand_ins", grows="lines")]
    #: The lines that this sweep has yet to play, with the next one last.
    _due: Annotated[list[int], Evidence("due")]
    _stage: Annotated[int, Evidence("stage")]
    _sweeps_left: Annotated[int, Evidence("sweeps_left")]

    def __init__(self, horizon: int, *, kl: bool = False, seed: Seed = None) -> None:
        self.horizon, self.kl = _checks.whole_number("horizon", horizon, least=2), _checks.yes_or_no("kl", kl)
        self._due, self._stage = [], 0
        self._sweeps_left = self._sweeps_by(0) if kl else math.ceil(2 * math.log(horizon))
        super().__init__(seed)

    def _allocate(self, rows: int, columns: int) -> None:
        self._wins, self._stand_ins = np.zeros(rows + columns), np.arange(rows + columns)
        self._plays = np.repeat([float(columns), float(rows)], [rows, columns])

    def _choose(self, arms: PairArms) -> tuple[int, int]:
        if not self._due:
            self._start_sweep()
        (rows, columns), line = arms.shape, self._due.pop()
        if line < rows:
            row, column = line, self._stand_ins.item(rows + int(self._rng.random() * columns)) - rows
        else:
            row, column = self._stand_ins.item(int(self._rng.random() * rows)), line - rows
        if arms.offer.restricted and not arms.offer.allowed[row, column]:
            return int(arms.offer.random_cells(1, self._rng)[0]), rows + columns
        return row * columns + column, line

    def _learn(self, token: int, reward: float) -> None:
        if token < len(self._wins):
            self._wins[token] += reward
            self._plays[token] += 1

    def _start_sweep(self) -> None:
        if self._sweeps_left == 0:
            for side in (slice(len(self._left)), slice(len(self._left), None)):
                self._eliminate(side)
            self._stage += 1
            self._sweeps_left = self._sweeps_by(self._stage) - self._sweeps_by(self._stage - 1)
        self._sweeps_left -= 1
        self._due = sorted(set(self._stand_ins.tolist()), reverse=True)

    def _sweeps_by(self, stage: int) -> int:
        return math.ceil((16 if self.kl else 4) * 4**stage * math.log(self.horizon))

    def _eliminate(self, side: slice) -> None:
        (lower, upper), stand_ins = self._intervals(), self._stand_ins[side]
        best = stand_ins[lower[stand_ins].argmax()]
        stand_ins[upper[stand_ins] < lower[best]] = best

    def _intervals(self) -> tuple[Array, Array]:
        means = self._wins / self._plays
        if not self.kl:
            margins = np.sqrt(math.log(self.horizon) / self._plays)
            return means - margins, means + margins
        rounds = max(self._plays.sum() - 2 * len(self._left) * len(self._right), math.e)
        reach = (math.log(rounds) + math.log(math.log(rounds))) / self._plays
        return _kl_limit(means, reach, 0.0), np.where(means > 0, _kl_limit(means, reach, 1.0), 1.0)

    def _recommend(self, arms: Any) -> Pair:
        rows = arms.shape[0]
        if not len(self._wins):
            return arms.offer.pair(int(arms.offer.allowed.argmax()))
        scores = self._wins / self._plays + (self._stand_ins == np.arange(len(self._wins)))
        return arms.offer.pair(int(np.where(arms.offer.allowed, np.outer(scores[:rows], scores[rows:]), -1).argmax()))

    @property
    def _tokens(self) -> int:
        """One for each line, and one more for a choice that teaches nothing."""
        return len(self._wins) and len(self._wins) + 1


def _kl_limit(means: Array, reach: Array, end: float) -> Array:
    """Return the q nearest to `end`, which is 0 or 1, that has kl(mean, q) <= reach. It is found by bisection."""
    from scipy.special import rel_entr

    within, beyond = means, np.full_like(means, end)
    for _ in range(50):
        middle = (within + beyond) / 2
        is_within = rel_entr(means, middle) + rel_entr(1 - means, 1 - middle) <= reach
        within, beyond = np.where(is_within, middle, within), np.where(is_within, beyond, middle)
    return within
