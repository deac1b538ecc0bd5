"""The Gaussian posterior of a model that is linear in a = kron(x, z), over the rows and columns on offer.

With C the covariance of the weights, a pair's variance is a^T C a. Conditioning on a pending point a gives

    C <- C - C a a^T C / (noise + a^T C a),

which does not depend on the point's reward. The means stay as they are.
"""

import numpy as np

from pairbandit._types import Array
from pairbandit.models.ridge.variances import observe_direction


class LinearPosterior:
    """The `GaussianPosterior` of both the ridge model and the low-rank model's Gaussian approximation.

    Args:
        left: The vector x of each row.
        right: The vector z of each column.
        means: The table of posterior means.
        variances: The table of a^T C a, which this object takes over and changes.
        covariance: The model's own C. It is copied before it is first changed.
        noise: The variance of one result.
    """

    def __init__(
        self, left: Array, right: Array, means: Array, variances: Array, covariance: Array, noise: float
    ) -> None:
        self._left, self._right, self.means, self._variances = left, right, means, variances
        self._covariance, self._is_own_covariance, self._noise = covariance, False, noise
        self._shares: Array | None = None
        self._own_variance = 0.0

    def add_departures(self, means: Array, shares: Array, own_variance: float) -> None:
        """Let each pair depart from the linear model by an amount of its own, with prior variance `own_variance`.

        `means` has the departures' posterior means, and `shares` the share of that variance which each one has left.
        """
        self.means = self.means + means
        self._shares, self._own_variance = shares, own_variance

    def variances(self) -> Array:
        if self._shares is None:
            return self._variances
        return self._shares**2 * self._variances + self._shares * self._own_variance

    def condition_on(self, cell: int) -> None:
        row, column = divmod(cell, len(self._right))
        self.condition_on_vectors(self._left[row], self._right[column])

    def condition_on_vectors(self, x: Array, z: Array) -> None:
        """Condition on a pending point, which need not be in the table."""
        if not self._is_own_covariance:
            self._covariance, self._is_own_covariance = self._covariance.copy(), True
        features, noise = np.outer(x, z).ravel(), self._noise + self._own_variance
        observe_direction(features, noise, self._covariance, self._left, self._right, self._variances)
