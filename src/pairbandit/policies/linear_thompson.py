"""Linear Thompson sampling (Agrawal and Goyal 2013) on the features vec(x z^T)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array, Seed
from pairbandit.acquisition.batches import BatchRequest, fill_batch
from pairbandit.arms.continuous import RoundArms
from pairbandit.arms.pair import trusted_pair
from pairbandit.arms.ties import best_cell
from pairbandit.models.ridge.regression import Ridge
from pairbandit.policies.base import ALL_CAPABILITIES
from pairbandit.policies.ridge import LEAST_NOISE, RidgePolicy


class LinearThompson(RidgePolicy):
    """Plays the best arm under one draw of Theta from a Gaussian posterior. It is the baseline that ignores the rank.

    The draw is from N(theta, (exploration * noise)^2 V^-1), where

        V = ridge * I + sum a a^T,   theta = V^-1 sum y a,   ridge = d1 d2 noise^2 / norm_bound^2.

    A draw's time is cubic in d1 d2.

    Args:
        noise: The standard deviation of the rewards' noise.
        norm_bound: The scale of the Gaussian prior, under which E ||Theta||_F^2 = norm_bound^2.
        exploration: A factor on the draw's spread. At 1 the draw is from the exact posterior. Agrawal and Goyal's
            regret bound of O~((d1 d2)^1.5 sqrt(T)) needs about sqrt(d1 d2).
        seed: The seed or generator for its random choices.

    Attributes:
        estimate: The estimate of Theta, d1 x d2.
        gram: The regularised Gram matrix V.

    Example:
        >>> import pairbandit as pb
        >>> policy = pb.LinearThompson(noise=0.01, seed=0)
        >>> pb.run(policy, pb.problems.Finite(3, 3, seed=0), 500, seed=0).final_regret < 20
        True
    """

    _names: ClassVar = {"linear-ts": {}}
    capabilities = ALL_CAPABILITIES

    def __init__(self, noise: float, norm_bound: float = 1.0, exploration: float = 1.0, *, seed: Seed = None) -> None:
        self.norm_bound = _checks.positive("norm_bound", norm_bound)
        self.exploration = _checks.non_negative("exploration", exploration)
        super().__init__(noise, 1.0, seed)
        self._spread = max(self.noise, LEAST_NOISE * self.norm_bound)

    def _start(self, shape: tuple[int, ...]) -> None:
        self._ridge = Ridge(math.prod(shape), math.prod(shape) * (self._spread / self.norm_bound) ** 2)

    def _drawn_theta(self) -> Array:
        return self._ridge.drawn(self.exploration * self._spread, self._rng)

    def _drawn_table(self, left: Array, right: Array) -> Array:
        return left @ self._drawn_theta().reshape(left.shape[1], -1) @ right.T

    def _select(self, arms: Any) -> Any:
        if isinstance(arms, RoundArms):
            left, _, right = np.linalg.svd(self._drawn_theta().reshape(arms.dimensions))
            return trusted_pair(left[:, 0].copy(), right[0].copy())
        offer, scores = arms.offer, self._drawn_table(*arms.offer.features)
        if offer.restricted:
            scores[~offer.allowed] = -np.inf
        return offer.pair(best_cell(scores, self._rng))

    def _batch_cells(self, request: BatchRequest) -> Array:
        offer = request.arms.offer
        left, right = offer.features[0][offer.rows], offer.features[1][offer.columns]
        return fill_batch(_Redrawn(lambda: self._drawn_table(left, right)), request, self._rng)


@dataclass(frozen=True)
class _Redrawn:
    """The acquisition function of Thompson sampling: a new posterior draw for each place in a batch."""

    draw: Callable[[], Array]

    def scores(self) -> Array:
        return self.draw()

    def condition_on(self, cell: int) -> None:
        """Do nothing: independent draws already spread the batch out."""
