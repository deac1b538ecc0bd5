"""SupLinUCB with BaseLinUCB: the paper's Algorithms 2 and 3."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from pairbandit._stored import Evidence
from pairbandit._types import Array
from pairbandit.arms.coverings import MAX_COVERING
from pairbandit.arms.ties import pick
from pairbandit.errors import TooLargeError
from pairbandit.models.ridge.regression import Ridge
from pairbandit.models.ridge.row_search import best_cells, cells_reaching
from pairbandit.policies.finite_armed import FiniteArmed, base_lin_ucb

#: The note of a choice that exploits. No level learns its reward.
NO_LEVEL = -1


class _Active(NamedTuple):
    """A `mask` of the arms that reach a level, with a ceiling on the widths and on the upper bounds in each row."""

    mask: Array
    width_ceilings: Array
    bound_ceilings: Array

    @classmethod
    def of(cls, mask: Array) -> "_Active":
        mask.flags.writeable = False  # like an offer's, so that one compiled version serves both
        return cls(mask, np.full(len(mask), np.inf), np.full(len(mask), np.inf))


class SupLinUCB(FiniteArmed):
    """Keeps a ridge regression for each level s, fed only by the rounds that explored at that level.

    At level s an arm has the width w = beta ||a||_{V_s^-1} and the upper bound a . theta_s + w, where

        beta = exploration * (2 noise sqrt(14 log(2 K T log(T) / delta)) + 1).

    Each round starts at s = 1 with all arms. If every width is at most 1 / sqrt(T), it plays the highest bound. If not,
    and a width is above 2^-s, it explores the widest arm. Otherwise the arms whose bounds are within 2^(1-s) of the
    highest go on to level s + 1.

    Regret O~(sqrt(d1 d2 T log(K / delta))) (Theorem 4.4) on the unit scale. The arms may change.
    Departures: the printed text loses the elimination step between levels, and sets s and the active arms
    once; here, as in Chu et al. 2011, they start afresh every round.
    """

    levels: Annotated[list[Ridge], Evidence("levels", new=lambda owner: base_lin_ucb(owner.shape))]
    _caches = ("_descent",)

    def __init__(self, noise: float, horizon: int, delta: float, exploration: float) -> None:
        super().__init__(noise, horizon, delta, exploration)
        self.levels = []
        # The last arm set, and what reaches each level of it. That stays valid until an earlier level learns.
        self._descent: tuple[Any, list[_Active]] | None = None

    def choose(self, arms: Any, rng: np.random.Generator) -> tuple[int, int]:
        if self._descent is None or self._descent[0] is not arms:
            self._descent = (arms, [_Active.of(arms.offer.allowed)])
        reached, (left, right) = self._descent[1], arms.offer.features
        beta = self.beta(len(arms.offer) * self.horizon * max(math.log(self.horizon), 1))
        good_enough = 1 / math.sqrt(self.horizon)
        while True:
            s, active = len(reached), reached[-1]
            if s > len(self.levels):
                self.levels.append(base_lin_ucb(arms.dimensions))
            theta, inverse = self.levels[s - 1].theta, self.levels[s - 1].inverse
            widest, cells = best_cells(left, right, 0 * theta, inverse, beta, active.mask, active.width_ceilings)
            if widest > max(2.0**-s, good_enough):
                return pick(cells, rng), s - 1
            highest, cells = best_cells(left, right, theta, inverse, beta, active.mask, active.bound_ceilings)
            if widest <= good_enough:
                return pick(cells, rng), NO_LEVEL
            level = highest - 2.0 ** (1 - s)
            reached.append(_Active.of(cells_reaching(left, right, theta, inverse, beta, active.mask, level)))

    def learn(self, arm: Any, cell: int, note: int, reward: float) -> None:
        if note != NO_LEVEL:
            x, z = arm.factors
            self.levels[note].add(x, z, reward)
            if self._descent is not None:
                del self._descent[1][note + 1 :]
                for active in self._descent[1][note:]:
                    active.bound_ceilings[:] = np.inf

    def check_pairs(self, pairs: int) -> None:
        if pairs > MAX_COVERING:
            raise TooLargeError(f"EpsilonFALB takes up to {MAX_COVERING:,} pairs, not {pairs:,}; give it fewer items")
