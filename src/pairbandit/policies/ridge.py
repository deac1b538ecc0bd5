"""The base of a policy that learns by ridge regression on vec(x z^T)."""

from typing import Annotated, Any

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.arms.continuous import RoundArms, SymmetricSphereArms
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results
from pairbandit.models.ridge.regression import Ridge, check_size, pair_features
from pairbandit.models.ridge.variances import variance_table
from pairbandit.policies.base import BasePolicy

#: The least noise that a prior is weighed against, as a share of the norm bound, so that V can be inverted.
LEAST_NOISE = 1e-4


def pairs_in(arms: Any) -> int:
    """Return the number of cells in the table that a ridge model keeps for this arm set."""
    return 0 if isinstance(arms, RoundArms) else len(arms.offer.features[0]) * len(arms.offer.features[1])


class RidgePolicy(BasePolicy):
    """Learns and predicts by ridge regression, and leaves the choice of a pair to a subclass.

    With a = vec(x z^T) and V = ridge * I + sum a a^T, the estimate is theta = V^-1 sum y a. A prediction has the mean a
    . theta and the sd noise * sqrt(a^T V^-1 a).
    """

    _ridge: Annotated[Ridge, Evidence("ridge")]

    def __init__(self, noise: float, ridge: float, seed: Seed, half_life: float | None = None) -> None:
        self.noise = _checks.non_negative("noise", noise)
        self._penalty = _checks.positive("ridge", ridge)
        super().__init__(seed, half_life)

    @property
    def estimate(self) -> Array:
        """The estimate of Theta, as a d1 x d2 matrix."""
        shape = self._known_shape()
        return self._centre().reshape(shape).copy()

    @property
    def gram(self) -> Array:
        """The regularised Gram matrix of vec(x z^T), in row-major order."""
        self._known_shape()
        return self._ridge.gram()

    def _centre(self) -> Array:
        """Return the flat estimate by which the policy predicts and chooses."""
        return self._ridge.theta

    def _check_size(self, shape: tuple[int, ...]) -> None:
        check_size(type(self).__name__, shape)

    def check_arms(self, arms: Any) -> None:
        if isinstance(arms, SymmetricSphereArms):
            raise self._refusal("keep x = z", "BanditPCA")
        if isinstance(arms, MatrixArms) and not arms.is_finite:
            raise self._refusal("search an infinite set of matrices", "EpsilonFALB")
        check_size(type(self).__name__, arms.dimensions, pairs_in(arms))

    def _start(self, shape: tuple[int, ...]) -> None:
        self._ridge = Ridge(shape[0] * shape[1], self._penalty)

    def _update(self, pair: Any, reward: float, time: float | None) -> None:
        x, z = pair.factors
        if self._clock is None:
            self._ridge.add(x, z, reward)
        else:
            self._add_many(x[None], z[None], np.array([reward]), None if time is None else np.array([time]))

    def _update_many(self, results: Results) -> None:
        self._add_many(*results.vectors(), results.rewards, results.times)

    def _add_many(self, xs: Array, zs: Array, rewards: Array, times: Array | None) -> None:
        fade, weights = (1.0, None) if self._clock is None else self._clock.advance(times, len(rewards))
        self._ridge.add_many(xs, zs, rewards, fade, weights)
        self._ridge.solve()

    def _predict_table(self, arms: PairArms) -> Prediction:
        theta, inverse = self._centre(), self._ridge.inverse
        left, right = arms.offer.features
        kept = self._ridge.has_table_over(left, right)
        variances = self._ridge.variances(left, right) if kept else variance_table(left, right, inverse)
        return Prediction(left @ theta.reshape(arms.dimensions) @ right.T, self.noise * np.sqrt(variances), self.noise)

    def _predict_pairs(self, pairs: list[Any]) -> Prediction:
        theta, inverse = self._centre(), self._ridge.inverse
        means, variances = [], []
        for start in range(0, len(pairs), 1024):
            xs, zs = zip(*(pair.factors for pair in pairs[start : start + 1024]))
            features = pair_features(np.array(xs), np.array(zs))
            means.append(features @ theta)
            variances.append(np.maximum(np.sum(features @ inverse * features, axis=1), 0.0))
        return Prediction(np.concatenate(means), self.noise * np.sqrt(np.concatenate(variances)), self.noise)
