"""A ridge model's Gaussian view, in units of the noise."""

from collections.abc import Sequence

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.ridge.regression import Ridge
from pairbandit.models.ridge.variances import observe_direction


class RidgeView:
    """Widths do not depend on rewards, so they can shrink for pairs whose results are still to come."""

    def __init__(self, ridge: Ridge, theta: Array, arms: PairArms, pending: Sequence[Pair]) -> None:
        offer = arms.offer
        self._left, self._right = offer.features[0][offer.rows], offer.features[1][offer.columns]
        self._left.flags.writeable = self._right.flags.writeable = False
        self.means = self._left @ theta @ self._right.T
        self._inverse = ridge.inverse.copy()
        self._variances = ridge.variances(*offer.features)[np.ix_(offer.rows, offer.columns)]
        for pair in pending:
            self._observe(pair.x, pair.z)

    def variances(self) -> Array:
        return self._variances

    def condition_on(self, cell: int) -> None:
        row, column = divmod(cell, len(self._right))
        self._observe(self._left[row], self._right[column])

    def _observe(self, x: Array, z: Array) -> None:
        observe_direction(np.outer(x, z).ravel(), 1.0, self._inverse, self._left, self._right, self._variances)
