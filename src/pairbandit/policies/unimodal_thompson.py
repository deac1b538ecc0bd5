"""Unimodal Thompson sampling for rank-one bandits (Trinh, Kaufmann, Vernade and Combes 2020)."""

from typing import Annotated, Any, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.arms.ties import best_cell
from pairbandit.policies.rank_one import RankOnePolicy

#: This is above any mean, so the pairs that have it lead until each has been played.
_UNPLAYED = 2.0


class UnimodalThompson(RankOnePolicy):
    """Thompson sampling within the row and the column of the pair that leads. Rewards are 0 or 1.

    It first plays every pair once. After that, the leader is the pair with the best mean. Every `gamma`-th time that a
    pair leads, it is played. At other times, each of the K + L - 1 pairs in its row and its column gets a draw from
    Beta(1 + wins, 1 + losses), and the highest draw is played. Ties are broken at random.

    Its regret is asymptotically optimal if the pair (i, j) pays 1 with the probability u_i v_j. It ignores features,
    and the two lists must stay the same.

    Args:
        gamma: The leader is played once in this many of its leads.
        seed: The seed or generator for its random choices.

    Example:
        >>> import pairbandit as pb
        >>> problem = pb.problems.BernoulliRankOne(seed=0)
        >>> pb.run(pb.UnimodalThompson(seed=0), problem, 2000, seed=0).final_regret < 100
        True
    """

    _names: ClassVar = {"unimodal-ts": {}}
    # Each has an entry for each cell.
    _wins: Annotated[Array, Evidence("wins", grows="cells")]
    _losses: Annotated[Array, Evidence("losses", grows="cells")]
    _leads: Annotated[Array, Evidence("leads", grows="cells")]
    #: A pair that has not been played has the mean `_UNPLAYED`.
    _means: Annotated[Array, Evidence("means", grows="cells")]

    def __init__(self, gamma: int = 2, *, seed: Seed = None) -> None:
        self.gamma = _checks.whole_number("gamma", gamma, least=2)
        super().__init__(seed)

    def _allocate(self, rows: int, columns: int) -> None:
        self._wins, self._losses, self._leads = np.zeros((3, rows * columns))
        self._means = np.full(rows * columns, _UNPLAYED)

    def _choose(self, arms: PairArms) -> tuple[int, int]:
        allowed, width = arms.offer.allowed, arms.shape[1]
        leader = best_cell(np.where(allowed.ravel(), self._means, -np.inf), self._rng)
        if self._means[leader] == _UNPLAYED:
            return leader, leader
        self._leads[leader] += 1
        if self._leads[leader] % self.gamma == 0:
            return leader, leader
        row, column = divmod(leader, width)
        in_row, in_column = row * width + allowed[row].nonzero()[0], allowed[:, column].nonzero()[0] * width + column
        neighbours = np.concatenate([in_row, in_column[in_column != leader]])
        cell = int(neighbours[self._rng.beta(1 + self._wins[neighbours], 1 + self._losses[neighbours]).argmax()])
        return cell, cell

    def _learn(self, token: int, reward: float) -> None:
        (self._wins if reward else self._losses)[token] += 1
        self._means[token] = self._wins[token] / (self._wins[token] + self._losses[token])

    def _recommend(self, arms: Any) -> Pair:
        if not len(self._means):
            return arms.offer.pair(int(arms.offer.allowed.argmax()))
        chances = (1 + self._wins) / (2 + self._wins + self._losses)
        return arms.offer.pair(int(np.where(arms.offer.allowed.ravel(), chances, -1.0).argmax()))

    @property
    def _tokens(self) -> int:
        return len(self._means)
