"""A matrix W = offset + left effect + right effect + rank-one products, as a list of terms."""

from typing import NamedTuple

import numpy as np

from pairbandit._types import Array

OFFSET, LEFT_EFFECT, RIGHT_EFFECT, FIRST_PRODUCT = range(4)


class Terms(NamedTuple):
    """Term c is scales[c] * outer(left[c], right[c]), in coordinates whose first entry is the constant 1.

    The offset uses only that entry, an effect only that entry of the other side, and a product neither.
    A term with a scale of 0 is switched off. The arrays are never changed.
    """

    left: Array
    right: Array
    scales: Array

    @classmethod
    def empty(cls, d1: int, d2: int, products: int) -> "Terms":
        count = FIRST_PRODUCT + products
        left, right = np.zeros((count, d1 + 1)), np.zeros((count, d2 + 1))
        left[[OFFSET, RIGHT_EFFECT], 0] = right[[OFFSET, LEFT_EFFECT], 0] = 1.0
        return cls(left, right, np.zeros(count))

    @property
    def products(self) -> Array:
        """The indices of the rank-one terms that are switched on."""
        return FIRST_PRODUCT + np.flatnonzero(self.scales[FIRST_PRODUCT:])

    def matrix(self, unit: float) -> Array:
        return (self.left.T * (unit * self.scales)) @ self.right

    def tangent(self, xs: Array, zs: Array) -> tuple[Array, Array]:
        """Linearise the pairs' values around this matrix, as `slopes` @ (the terms' vectors) - `excess`.

        Returns `slopes`, with a row for each pair, and `excess`. That is the products' value, which the slopes count
        twice.
        """
        lefts, rights = xs @ self.left.T * self.scales, zs @ self.right.T * self.scales
        slopes, excess = [np.full((len(xs), 1), self.scales[OFFSET])], np.zeros(len(xs))
        for term in (np.flatnonzero(self.scales[LEFT_EFFECT:]) + LEFT_EFFECT).tolist():
            slopes += [xs[:, 1:] * rights[:, term, None]] if term != RIGHT_EFFECT else []
            slopes += [zs[:, 1:] * lefts[:, term, None]] if term != LEFT_EFFECT else []
            if term >= FIRST_PRODUCT:
                excess += lefts[:, term] * rights[:, term] / self.scales[term]
        return np.hstack(slopes), excess
