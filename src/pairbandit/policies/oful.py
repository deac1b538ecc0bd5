"""OFUL (Abbasi-Yadkori, Pal and Szepesvari 2011) on the features vec(x z^T)."""

import math
from typing import ClassVar

from pairbandit import _checks
from pairbandit._types import Seed
from pairbandit.policies.ucb import UCBPolicy


class OFUL(UCBPolicy):
    """Plays the highest upper confidence bound of a ridge regression. It ignores the rank.

    With V = ridge * I + sum a a^T and theta = V^-1 sum y a, it plays the argmax of
    a . theta + exploration * beta * ||a||_{V^-1}, where

        beta = noise * sqrt(log det V - log det(ridge * I) + 2 log(1 / delta)) + sqrt(ridge) * norm_bound.

    Regret O~(d1 d2 sqrt(T)). It assumes arms of length at most 1.

    Args:
        noise: The sub-Gaussian scale of the rewards' noise, sigma.
        norm_bound: A bound on ||Theta||_F.
        ridge: The regression's penalty.
        delta: The probability that the confidence bounds may fail.
        exploration: A factor on the confidence radius. The code of the paper's authors scales the squared radius, so
            their c is `exploration**2`.
        half_life: If given, a result's weight halves over that many results, or that much `time=`. The regret bound
            then no longer holds, and each result costs a fresh solve.
        maximiser: How balls and spheres are searched: "alternating" (solver-free) or "cobyla" (the paper's).
        seed: The seed or generator for its random choices.

    Attributes:
        estimate: The estimate of Theta, d1 x d2.
        gram: The regularised Gram matrix V.
        radius: The confidence radius, including `exploration`.

    Example:
        >>> import numpy as np, pairbandit as pb
        >>> policy = pb.OFUL(noise=0.1, seed=0)
        >>> policy.update(pb.PairArms(np.eye(2), np.eye(2)).pair(0, 1), 1.0)
        >>> policy.estimate.round(6).tolist()
        [[0.0, 0.5], [0.0, 0.0]]
    """

    _names: ClassVar = {"oful": {}}

    def __init__(
        self,
        noise: float,
        norm_bound: float = 1.0,
        ridge: float = 1.0,
        delta: float = 0.05,
        exploration: float = 1.0,
        half_life: float | None = None,
        *,
        maximiser: str = "alternating",
        seed: Seed = None,
    ) -> None:
        super().__init__(noise, delta, exploration, seed, ridge=ridge, maximiser=maximiser, half_life=half_life)
        self.norm_bound = _checks.positive("norm_bound", norm_bound)

    def _theoretical_radius(self) -> float:
        noise_term = self.noise * math.sqrt(self._ridge.log_det_ratio - 2 * math.log(self.delta))
        return noise_term + math.sqrt(self._penalty) * self.norm_bound
