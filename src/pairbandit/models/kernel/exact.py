"""Exact Gaussian-process inference, over a table of pairs without listing them."""

from itertools import pairwise

import numpy as np

from pairbandit._types import Array
from pairbandit.models.kernel.covariance import Cells, Observations, PairKernel, Points

_CHUNK_ENTRIES = 1 << 18


class ExactPosterior:
    def __init__(self, kernel: PairKernel, observed: Observations) -> None:
        self.kernel, self.cells = kernel, observed.cells
        gram = kernel.between(self.cells, self.cells) + np.diag(kernel.noise / observed.counts + 1e-9)
        self.inverse = _inverse(gram) if len(gram) else gram
        self.weights = self.inverse @ observed.means

    def at(self, cells: Cells) -> tuple[Array, Array]:
        """The means and variances of a list of pairs."""
        means, variances = np.empty(len(cells)), np.empty(len(cells))
        for start in range(0, len(cells), 1024):
            part = slice(start, start + 1024)
            cross = self.kernel.between(cells.part(part), self.cells)
            means[part] = cross @ self.weights
            variances[part] = self.kernel.prior_variance - np.sum(cross @ self.inverse * cross, axis=1)
        return means, np.maximum(variances, 0.0)

    def table(self, left: Points, right: Points) -> "ExactTable":
        return ExactTable(self, left, right)


class ExactTable:
    """Means and variances of every pair of two lists. The variances shrink as results are promised."""

    def __init__(self, posterior: ExactPosterior, left: Points, right: Points) -> None:
        kernel, tried = posterior.kernel, posterior.cells
        self._posterior, self._left, self._right = posterior, left, right
        self._to_tried = kernel.left(left, tried.left), kernel.right(right, tried.right)
        self.means = self._over_tried(posterior.weights)
        self.variances = np.maximum(kernel.prior_variance - self._explained(), 0.0)
        # For each promised pair: its kernels with the two lists, and its covariance with the results, solved.
        self._promised: Cells | None = None
        self._to_promised = [np.empty((len(left), 0)), np.empty((len(right), 0))]
        self._solved = np.empty((0, len(tried)))
        self._whitener = np.empty((0, 0))

    def expect(self, left: Points, right: Points) -> None:
        """Count on a result for the pair of these two single items."""
        kernel, count, origin = self._posterior.kernel, len(self._solved), np.zeros(1, int)
        pair = Cells(left, right, origin, origin)
        cross = kernel.between(pair, self._posterior.cells)[0]
        self._solved = np.vstack([self._solved, self._posterior.inverse @ cross])
        self._promised = pair if self._promised is None else _joined(self._promised, pair)
        covariances = kernel.between(pair, self._promised)[0] - self._solved @ cross
        known = self._whitener @ covariances[:-1]
        surprise = np.sqrt(max(covariances[-1] - known @ known, 0.0) + kernel.noise)
        mix = np.append(-known @ self._whitener, 1.0) / surprise
        self._whitener = np.vstack([np.pad(self._whitener, ((0, 0), (0, 1))), mix])
        new = kernel.left(self._left, left), kernel.right(self._right, right)
        self._to_promised = [np.hstack(both) for both in zip(self._to_promised, new)]
        each = np.arange(count + 1)
        learned = kernel.weighted_sum(self._to_promised[0], self._to_promised[1], each, each, mix)
        learned -= self._over_tried(mix @ self._solved)
        self.variances = np.maximum(self.variances - learned**2, 0.0)

    def _over_tried(self, weights: Array) -> Array:
        tried = self._posterior.cells
        return self._posterior.kernel.weighted_sum(*self._to_tried, tried.rows, tried.columns, weights)

    def _explained(self) -> Array:
        kernel, tried, inverse = self._posterior.kernel, self._posterior.cells, self._posterior.inverse
        left, right = self._to_tried
        if len(tried) == 0:
            return np.zeros(self.means.shape)
        if len(tried.right) <= len(tried.left):
            effects = kernel.left_effect, kernel.right_effect, kernel.interaction
            return _explained_variance(inverse, left, right, tried.rows, tried.columns, *effects)
        effects = kernel.right_effect, kernel.left_effect, kernel.interaction
        return np.ascontiguousarray(_explained_variance(inverse, right, left, tried.columns, tried.rows, *effects).T)


def _inverse(gram: Array) -> Array:
    from scipy.linalg import cholesky, lapack

    lower = lapack.dpotri(cholesky(gram, lower=True), lower=True)[0]
    return np.ascontiguousarray(lower + np.tril(lower, -1).T)


def _joined(first: Cells, second: Cells) -> Cells:
    left, right = (
        Points([np.vstack(both) for both in zip(a.blocks, b.blocks)], np.append(a.identities, b.identities))
        for a, b in ((first.left, second.left), (first.right, second.right))
    )
    return Cells(left, right, np.arange(len(left)), np.arange(len(left)))


def _explained_variance(
    inverse: Array, left: Array, right: Array, rows: Array, columns: Array, a: float, b: float, g: float
) -> Array:
    """k^T inverse k for every pair. With the left item fixed, it is a quadratic form in the right item's kernel."""
    from scipy.sparse import csr_array

    order = np.argsort(columns, kind="stable")
    inverse, rows, columns, tried = inverse[order][:, order], rows[order], columns[order], right.shape[1]
    bounds = np.searchsorted(columns, np.arange(tried + 1))
    by_item = csr_array((np.ones(len(rows)), np.arange(len(rows)), bounds))
    onward = [by_item[item:, low:] for item, low in enumerate(bounds[:-1])]
    table = np.empty((len(left), len(right)))
    right = np.asfortranarray(right)
    step = max(1, _CHUNK_ENTRIES // max(len(right), len(rows)))
    for start in range(0, len(left), step):
        near = np.ascontiguousarray(left[start : start + step, rows].T)
        constant, slope = 1 + a * near, b + g * near
        solved = inverse @ constant
        half = right @ (by_item @ (solved * slope))
        for item, (low, high) in enumerate(pairwise(bounds)):
            products = inverse[low:high, low:].T @ slope[low:high]
            products *= slope[low:]
            form = onward[item] @ products  # one row of the form, from its diagonal on
            form[0] /= 2
            half += right[:, item, None] * (right[:, item:] @ form)
        table[start : start + step] = np.sum(solved * constant, axis=0)[:, None] + 2 * half.T
    return table
