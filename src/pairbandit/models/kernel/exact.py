"""Exact Gaussian-process inference, over a table of pairs without listing them."""

from functools import cached_property

import numpy as np

from pairbandit._types import Array
from pairbandit.models.kernel.covariance import Cells, Observations, PairKernel, Points
from pairbandit.models.kernel.explained import explained_variances
from pairbandit.models.kernel.promises import Promises

#: Up to this many multiplications, listing the pairs is quicker than using the table's structure.
_LISTED_WORK = 3e8


class ExactPosterior:
    def __init__(self, kernel: PairKernel, observed: Observations) -> None:
        self.kernel, self.cells = kernel, observed.cells
        gram = kernel.between(self.cells, self.cells) + np.diag(observed.variances(kernel.noise))
        self.whitener = whitener_of(gram)
        self.weights = self.whitener @ observed.means @ self.whitener

    def at(self, cells: Cells) -> tuple[Array, Array]:
        """The means and variances of a list of pairs."""
        means, variances = np.empty(len(cells)), np.empty(len(cells))
        for start in range(0, len(cells), 1024):
            part = slice(start, start + 1024)
            cross = self.kernel.between(cells.part(part), self.cells)
            means[part] = cross @ self.weights
            variances[part] = self.kernel.prior_variance - np.sum((cross @ self.whitener.T) ** 2, axis=1)
        return means, np.maximum(variances, 0.0)

    def means(self, left: Points, right: Points) -> Array:
        kernel, tried = self.kernel, self.cells
        sides = kernel.left(left, tried.left), kernel.right(right, tried.right)
        return kernel.weighted_sum(*sides, tried.rows, tried.columns, self.weights)

    def view(self, left: Points, right: Points, promises: Promises) -> "ExactView":
        return ExactView(Conditioning(self, promises), left, right, self.means(left, right))


def whitener_of(gram: Array) -> Array:
    """The lower triangular W with W gram W^T = I."""
    from scipy.linalg import cholesky, lapack

    return np.ascontiguousarray(lapack.dtrtri(cholesky(gram, lower=True), lower=True)[0]) if len(gram) else gram


class Conditioning:
    """The results and then the promised ones. `whitener` is triangular, so it only gains rows as they are added."""

    def __init__(self, posterior: ExactPosterior, promises: Promises) -> None:
        self.kernel, self.promises, self.results = posterior.kernel, promises, len(posterior.cells)
        self.cells, self._room = posterior.cells, posterior.whitener
        self._places: tuple[dict[int, int], dict[int, int]] = ({}, {})  # of the promised items, by identity

    @property
    def whitener(self) -> Array:
        return self._room[: len(self.cells), : len(self.cells)]

    def catch_up(self) -> None:
        """Take in the promises that have been made since."""
        new, size, kernel = self.promises.since(len(self.cells) - self.results), len(self.cells), self.kernel
        if new is None:
            return
        known = kernel.between(new, self.cells) @ self.whitener.T
        corner = whitener_of(kernel.between(new, new) - known @ known.T + (kernel.noise + 1e-9) * np.eye(len(new)))
        rows = np.hstack([-corner @ (known @ self.whitener), corner])
        if size + len(new) > len(self._room):
            self._room = np.pad(self.whitener, (0, len(new) + max(size // 4, 32)))
        self._room[size : size + len(new), : size + len(new)] = rows
        left, left_rows = self._with(0, self.cells.left, new.left)
        right, right_rows = self._with(1, self.cells.right, new.right)
        places = np.append(self.cells.rows, left_rows[new.rows]), np.append(self.cells.columns, right_rows[new.columns])
        self.cells = Cells(left, right, *places)

    def _with(self, side: int, known: Points, new: Points) -> tuple[Points, Array]:
        """Each item is listed once, since the work grows with the square of their number."""
        places = self._places[side]
        for row, identity in enumerate(new.identities.tolist()):
            if identity not in places:
                same = np.flatnonzero(known.identities == identity)[-1:]
                if not len(same) or any((a[same[0]] != b[row]).any() for a, b in zip(known.blocks, new.blocks)):
                    known, same = known.joined(new[row : row + 1]), np.array([len(known)])
                places[identity] = int(same[0])
        return known, np.array([places[identity] for identity in new.identities.tolist()])


class ExactView:
    """Beliefs about every pair of two lists. It and its parts share their promises, and take them in when asked."""

    def __init__(self, conditioning: Conditioning, left: Points, right: Points, means: Array) -> None:
        self._conditioning, self._kernel = conditioning, conditioning.kernel
        self._left, self._right, self.means, self.noise = left, right, means, conditioning.kernel.noise
        self._near = [np.empty((len(left), 0)), np.empty((len(right), 0))]
        self._variances: Array | None = None
        self._counted = 0  # of the conditioning's results, in `_variances`
        self._whitened = np.empty((0, means.size))
        self._rows_whitened = 0

    def part(self, rows: Array, columns: Array) -> "ExactView":
        return ExactView(self._conditioning, self._left[rows], self._right[columns], self.means[np.ix_(rows, columns)])

    def joint(self) -> "ExactView":
        return self

    def expect(self, cell: int) -> None:
        row, column = divmod(cell, len(self._right))
        self._conditioning.promises.add(self._left[row : row + 1], self._right[column : column + 1])

    def ceilings(self) -> Array:
        return self._brought_up() if self._variances is None else self._variances

    def variances(self) -> Array:
        self._conditioning.catch_up()
        return self._brought_up()

    def covariances(self, cells: Array) -> Array:
        self._conditioning.catch_up()
        pairs = Cells(self._left, self._right, *np.divmod(cells, len(self._right))).part(slice(None))
        whitened = self._conditioning.whitener @ self._cross(cells).T
        return self._kernel.between(pairs, pairs) - whitened.T @ whitened

    def covariances_with(self, weights: Array) -> Array:
        self._conditioning.catch_up()
        kernel, (left, right), flat = self._kernel, self._own_kernels, weights.reshape(len(weights), -1)
        prior = kernel.interaction * (left @ weights @ right)
        prior += (flat.sum(axis=1)[:, None] + kernel.left_effect * weights.sum(axis=2) @ left)[:, :, None]
        prior += (kernel.right_effect * weights.sum(axis=1) @ right)[:, None, :]
        whitened = self._all_whitened()
        return prior.reshape(flat.shape) - (flat @ whitened.T) @ whitened

    @cached_property
    def _own_kernels(self) -> tuple[Array, Array]:
        return self._kernel.left(self._left, self._left), self._kernel.right(self._right, self._right)

    def _brought_up(self) -> Array:
        tried, whitener = self._conditioning.cells, self._conditioning.whitener
        behind, items = len(tried) - self._counted, min(len(tried.left), len(tried.right))
        if self._variances is None or behind > 4 + items // 4:
            self._variances = self._kernel.prior_variance - self._explained()
        else:
            for mix in whitener[self._counted :]:
                learned = self._kernel.weighted_sum(*self._to_tried(), tried.rows, tried.columns, mix)
                self._variances -= np.square(learned, out=learned)
        self._counted = len(tried)
        return np.maximum(self._variances, 0.0, out=self._variances)

    def _explained(self) -> Array:
        tried, whitener = self._conditioning.cells, self._conditioning.whitener
        if len(tried) == 0:
            return np.zeros(self.means.shape)
        if self.means.size * len(tried) * (len(tried) + 100) <= _LISTED_WORK:
            return np.sum(self._all_whitened() ** 2, axis=0).reshape(self.means.shape)
        return explained_variances(self._kernel, tried, whitener.T @ whitener, *self._to_tried())

    def _all_whitened(self) -> Array:
        """A row for each result: every pair's covariance with what that result adds to those before it."""
        tried, whitener, done = self._conditioning.cells, self._conditioning.whitener, self._rows_whitened
        if len(tried) > len(self._whitened):
            self._whitened = np.pad(self._whitened, ((0, len(tried) + done // 4 + 16 - len(self._whitened)), (0, 0)))
        if len(tried) - done > 1:
            self._whitened[done : len(tried)] = whitener[done:] @ self._cross(np.arange(self.means.size)).T
        elif len(tried) > done:
            mixed = self._kernel.weighted_sum(*self._to_tried(), tried.rows, tried.columns, whitener[done])
            self._whitened[done] = mixed.ravel()
        self._rows_whitened = len(tried)
        return self._whitened[: len(tried)]

    def _cross(self, cells: Array) -> Array:
        tried, (left, right) = self._conditioning.cells, self._to_tried()
        rows, columns = np.divmod(cells, len(self._right))
        return self._kernel.combined(left[rows][:, tried.rows], right[columns][:, tried.columns])

    def _to_tried(self) -> tuple[Array, Array]:
        """The kernels between this table's items and those of the results."""
        kernel, tried = self._kernel, self._conditioning.cells
        sides = ((kernel.left, self._left, tried.left), (kernel.right, self._right, tried.right))
        for side, (between, own, others) in enumerate(sides):
            if (known := self._near[side].shape[1]) < len(others):
                self._near[side] = np.hstack([self._near[side], between(own, others[known:])])
        return self._near[0], self._near[1]
