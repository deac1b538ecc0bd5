"""The posterior over a table of pairs, conditioned on pending points. A table and its parts share those points."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.models.gp.covariance import Cells, PairKernel, Points
from pairbandit.models.gp.exact import Conditioning, ExactPosterior
from pairbandit.models.gp.pending import PendingPoints
from pairbandit.models.gp.table_covariance import TableCovariance
from pairbandit.models.lazy_table import LazyTable


class Marginals(NamedTuple):
    """Two lists of items, and their pairs' means and variances given the results alone."""

    left: Points
    right: Points
    means: LazyTable
    variances: LazyTable

    def part(self, rows: Array, columns: Array) -> "Marginals":
        tables = self.means.part(rows, columns), self.variances.part(rows, columns)
        return Marginals(self.left[rows], self.right[columns], *tables)


class _TablePosterior:
    def __init__(self, kernel: PairKernel, pending: PendingPoints, marginals: Marginals) -> None:
        self._kernel, self._pending, self._marginals, self.noise = kernel, pending, marginals, kernel.noise
        self._left, self._right, self.mean_table, self.variance_table = marginals
        self._variances: Array | None = None
        self._counted = 0  # of the pending, in `_variances`

    @property
    def means(self) -> Array:
        return self.mean_table.whole

    def variances_before_pending(self) -> Array:
        return self.variance_table.whole

    def condition_on(self, cell: int) -> None:
        row, column = divmod(cell, len(self._right))
        self._pending.add(self._left[row : row + 1], self._right[column : column + 1])

    def variances(self) -> Array:
        if not self._pending.pairs:
            return self.variances_before_pending()
        so_far = self.variances_before_pending().copy() if self._variances is None else self._variances
        self._variances = self._conditioned(so_far)
        self._counted = len(self._pending.pairs)
        return self._variances

    def _conditioned(self, variances: Array) -> Array:
        """Return `variances` conditioned on the pending points after the first `_counted`. It may overwrite them."""
        raise NotImplementedError


class ExactTablePosterior(_TablePosterior):
    """A `JointPosterior` that is conditioned on the pending points exactly."""

    def __init__(self, conditioning: Conditioning, marginals: Marginals) -> None:
        super().__init__(conditioning.kernel, conditioning.pending, marginals)
        self._conditioning = conditioning

    def part(self, rows: Array, columns: Array) -> "ExactTablePosterior":
        return ExactTablePosterior(self._conditioning, self._marginals.part(rows, columns))

    def joint(self) -> "ExactTablePosterior":
        return self

    def covariances(self, cells: Array) -> Array:
        pairs, cross = self._with_tried(cells)
        return self._kernel.between(pairs, pairs) - self._conditioning.solved(cross) @ cross.T

    def shifts(self, cells: Array) -> Array:
        return self._with_tried(cells)[1] @ self._conditioning.innovations.T

    def covariances_of_sums(self, weights: Array) -> Array:
        cross = self._sums_with_tried(weights)
        prior = self._prior_with(weights) @ weights.reshape(len(weights), -1).T
        return prior - self._conditioning.solved(cross) @ cross.T

    def shifts_of_sums(self, weights: Array) -> Array:
        return self._sums_with_tried(weights) @ self._conditioning.innovations.T

    def covariances_with(self, weights: Array) -> Array:
        cross = self._sums_with_tried(weights)
        solved, prior = self._conditioning.solved(cross), self._prior_with(weights)
        for own, row in zip(prior, solved):
            own -= self._table.times(row).ravel()
        return prior

    def _conditioned(self, variances: Array) -> Array:
        table, conditioning = self._caught_up(), self._conditioning
        new = conditioning.innovations[self._counted :]
        items = min(len(conditioning.cells.left), len(conditioning.cells.right))
        if len(new) > 4 + items + len(conditioning.cells) ** 2 // 50_000:  # it is then quicker to start afresh
            variances = self._kernel.prior_variance - table.explained(conditioning.inverse())
        else:
            for innovation in new:
                learned = table.times(innovation)
                variances -= np.square(learned, out=learned)
        return np.maximum(variances, 0.0, out=variances)

    def _with_tried(self, cells: Array) -> tuple[Cells, Array]:
        """Return these cells' pairs, and their prior covariances with the results and the pending points."""
        self._conditioning.catch_up()
        pairs = Cells(self._left, self._right, *np.divmod(cells, len(self._right))).part(slice(None))
        return pairs, self._kernel.between(pairs, self._conditioning.cells)

    def _sums_with_tried(self, weights: Array) -> Array:
        table = self._caught_up()
        return np.array([table.transposed_times(own) for own in weights])

    def _prior_with(self, weights: Array) -> Array:
        """Each weighted sum's prior covariance with every cell."""
        kernel, (left, right), flat = self._kernel, self._own_kernels, weights.reshape(len(weights), -1)
        prior = ((kernel.interaction * left @ weights).reshape(-1, len(right)) @ right).reshape(weights.shape)
        prior += (flat.sum(axis=1)[:, None] + kernel.left_effect * weights.sum(axis=2) @ left)[:, :, None]
        prior += (kernel.right_effect * weights.sum(axis=1) @ right)[:, None, :]
        return prior.reshape(flat.shape) + kernel.own * flat

    def _caught_up(self) -> TableCovariance:
        self._conditioning.catch_up()
        self._table.extend(self._conditioning.cells)
        return self._table

    @cached_property
    def _table(self) -> TableCovariance:
        return TableCovariance(self._kernel, self._left, self._right, self._conditioning.cells)

    @cached_property
    def _own_kernels(self) -> tuple[Array, Array]:
        return self._kernel.left(self._left, self._left), self._kernel.right(self._right, self._right)


class SampledTablePosterior(_TablePosterior):
    """An approximate `TablePosterior`, for when there are too many results or pairs for exact inference.

    What is left to learn is then mostly interaction, so a pending point is taken to be correlated with the other pairs
    as that term is. `nearest` gives an exact posterior from the results that say most about two lists of items.
    """

    def __init__(
        self, kernel: PairKernel, pending: PendingPoints, marginals: Marginals,
        nearest: Callable[[Points, Points], ExactPosterior],
    ) -> None:  # fmt: skip
        super().__init__(kernel, pending, marginals)
        self._nearest = nearest

    def part(self, rows: Array, columns: Array) -> "SampledTablePosterior":
        return SampledTablePosterior(self._kernel, self._pending, self._marginals.part(rows, columns), self._nearest)

    def joint(self) -> ExactTablePosterior:
        conditioning = Conditioning(self._nearest(self._left, self._right), self._pending)
        return ExactTablePosterior(conditioning, self._marginals)

    def _conditioned(self, variances: Array) -> Array:
        for left, right in self._pending.pairs[self._counted :]:
            rows, columns = self._kernel.left(self._left, left), self._kernel.right(self._right, right)
            variance = variances[rows.argmax(), columns.argmax()]
            variances *= 1 - variance / (variance + self.noise + 1e-9) * rows**2 * columns.T**2
        return variances
