"""The prior covariance between every pair of a table and some tried pairs, used without being formed."""

from collections import defaultdict

import numpy as np

from pairbandit._types import Array
from pairbandit.models.gp.covariance import Cells, PairKernel, Points
from pairbandit.models.gp.explained import explained_variances

#: Up to this many multiplications, listing the pairs is quicker than using the table's structure.
_LISTED_WORK = 1.5e8


class TableCovariance:
    """Stands for K, with a row for each cell of the table of `left` by `right` and a column for each `tried` pair."""

    def __init__(self, kernel: PairKernel, left: Points, right: Points, tried: Cells) -> None:
        self._kernel, self._sides, self.shape = kernel, (left, right), (len(left), len(right))
        self._near = [np.empty((len(left), 0)), np.empty((len(right), 0))]
        self._places: list[dict[int, list[int]]] = [defaultdict(list), defaultdict(list)]
        for places, side in zip(self._places, self._sides):
            for place, identity in enumerate(side.identities.tolist()):
                places[identity].append(place)
        # Where a tried pair is in the table: the cells, and the pairs' numbers.
        self._same, self._count = np.empty((2, 0), np.int64), 0
        self.extend(tried)

    def extend(self, tried: Cells) -> None:
        """Add columns for more tried pairs. `tried` must start with the earlier pairs, and with their items."""
        self._tried, kernels = tried, (self._kernel.left, self._kernel.right)
        for side, others in enumerate((tried.left, tried.right)):
            if (known := self._near[side].shape[1]) < len(others):
                self._near[side] = np.hstack([self._near[side], kernels[side](self._sides[side], others[known:])])
        new = slice(self._count, None)
        pairs = zip(
            tried.left.identities[tried.rows[new]].tolist(), tried.right.identities[tried.columns[new]].tolist()
        )
        same = [
            (row * self.shape[1] + column, number)
            for number, (left, right) in enumerate(pairs, self._count)
            for row in self._places[0].get(left, ())
            for column in self._places[1].get(right, ())
        ]
        self._same, self._count = np.hstack([self._same, np.array(same, np.int64).reshape(-1, 2).T]), len(tried)

    def listed(self) -> Array:
        """Form K as a dense matrix."""
        (left, right), tried = self._near, self._tried
        listed = self._kernel.combined(left[:, None, tried.rows], right[:, tried.columns]).reshape(-1, len(tried))
        listed[*self._same] += self._kernel.own
        return listed

    def times(self, weights: Array) -> Array:
        """K times a vector, as a table."""
        (left, right), tried = self._near, self._tried
        table = self._kernel.weighted_sum(left, right, tried.rows, tried.columns, weights)
        np.add.at(table.reshape(-1), self._same[0], self._kernel.own * weights[self._same[1]])
        return table

    def transposed_times(self, table: Array) -> Array:
        """The covariance of a weighted sum of the table's pairs with each tried pair."""
        kernel, (left, right), rows, columns = self._kernel, self._near, self._tried.rows, self._tried.columns
        down, across = np.flatnonzero(table.any(axis=1)), np.flatnonzero(table.any(axis=0))
        left, right, weights = left[down], right[across], table[np.ix_(down, across)]
        halves = (left, weights @ right) if len(down) <= len(across) else (weights.T @ left, right)
        if left.shape[1] * right.shape[1] <= 20 * len(rows):
            sums = kernel.interaction * (halves[0].T @ halves[1])[rows, columns]
        else:
            sums = kernel.interaction * np.einsum("ij,ij->j", halves[0][:, rows], halves[1][:, columns])
        sums += weights.sum() + kernel.left_effect * (weights.sum(axis=1) @ left)[rows]
        sums += kernel.right_effect * (weights.sum(axis=0) @ right)[columns]
        return sums + kernel.own * np.bincount(self._same[1], table.flat[self._same[0]], len(rows))

    def explained(self, inverse: Array) -> Array:
        """Return the variance that the tried pairs explain: the diagonal of K inverse K^T, as a table."""
        if len(self._tried) == 0:
            return np.zeros(self.shape)
        if self.shape[0] * self.shape[1] * len(self._tried) * (len(self._tried) + 50) <= _LISTED_WORK:
            listed = self.listed()
            return np.einsum("ij,ij->i", listed @ inverse, listed).reshape(self.shape)
        table = explained_variances(self._kernel, self._tried, inverse, *self._near)
        if self._kernel.own:
            self._add_own(table, inverse)
        return table

    def _add_own(self, table: Array, inverse: Array) -> None:
        """Correct the explained variances of the tried pairs, in place, for their own variance.

        A tried pair's row of K is k + own e, where e marks its results. That adds own e^T inverse (2 k + own e).
        """
        kernel, (left, right), tried = self._kernel, self._near, self._tried
        left, right, pairs = left[:, tried.rows], right[:, tried.columns], tried.pair_numbers
        for start in range(0, self._same.shape[1], 64):
            cells, numbers = self._same[:, start : start + 64]
            rows, columns = np.divmod(cells, self.shape[1])
            doubled = 2 * kernel.combined(left[rows], right[columns]) + kernel.own * (pairs[numbers, None] == pairs)
            np.add.at(table.reshape(-1), cells, kernel.own * np.einsum("ij,ij->i", inverse[numbers], doubled))
