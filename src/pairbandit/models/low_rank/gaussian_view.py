"""The low-rank model's Gaussian view of the rows and columns on offer."""

import numpy as np

from pairbandit._types import Array
from pairbandit.models.low_rank.sample import Departures
from pairbandit.models.ridge.variances import observe_direction


class LowRankView:
    """The means leave out the rewards' origin, which no choice depends on."""

    def __init__(
        self, left: Array, right: Array, means: Array, variances: Array, covariance: Array, noise: float
    ) -> None:
        self._left, self._right, self.means, self._variances = left, right, means, variances
        self._covariance, self._is_own_covariance, self._noise = covariance, False, noise
        self._shares: Array | None = None
        self._departure = 0.0

    def allow_for(self, departures: Departures, keys: Array) -> None:
        shifts, shares = departures.given(keys.ravel(), self.means.ravel())
        self.means = self.means + shifts.reshape(keys.shape)
        self._shares, self._departure = shares.reshape(keys.shape), departures.ratio * self._noise

    def variances(self) -> Array:
        if self._shares is None:
            return self._variances
        return self._shares**2 * self._variances + self._shares * self._departure

    def condition_on(self, cell: int) -> None:
        row, column = divmod(cell, len(self._right))
        self.expect_vectors(self._left[row], self._right[column])

    def expect_vectors(self, x: Array, z: Array) -> None:
        if not self._is_own_covariance:
            self._covariance, self._is_own_covariance = self._covariance.copy(), True
        features, noise = np.outer(x, z).ravel(), self._noise + self._departure
        observe_direction(features, noise, self._covariance, self._left, self._right, self._variances)
