"""Exact Gaussian-process inference, given the results and then given pending points too.

With K the results' covariance, y the results, and k a pair's prior covariances with them,

    mean = k^T K^-1 y,    variance = prior variance - k^T K^-1 k.

Rasmussen and Williams, "Gaussian Processes for Machine Learning" (2006), section 2.2.
"""

import numpy as np

from pairbandit._types import Array
from pairbandit.models.gp.covariance import Cells, Observations, PairKernel, Points
from pairbandit.models.gp.pending import PendingPoints
from pairbandit.models.gp.table_covariance import TableCovariance


class ExactPosterior:
    """The posterior given the results. `inverse` is K^-1, and `weights` is K^-1 y."""

    def __init__(self, kernel: PairKernel, observed: Observations) -> None:
        from scipy.linalg import cholesky

        self.kernel, self.cells = kernel, observed.cells
        self.inverse = observed.covariance(kernel)
        if len(self.cells):
            self.inverse = symmetric_inverse(cholesky(self.inverse.T, lower=True, overwrite_a=True, check_finite=False))
        self.weights = self.solved(observed.means - observed.offsets(kernel).means)

    def solved(self, values: Array) -> Array:
        return self.inverse @ values

    def at(self, cells: Cells) -> tuple[Array, Array]:
        """The means and variances of a list of pairs."""
        means, variances = np.empty(len(cells)), np.empty(len(cells))
        for start in range(0, len(cells), 1024):
            part = slice(start, start + 1024)
            cross = self.kernel.between(cells.part(part), self.cells)
            means[part] = cross @ self.weights
            variances[part] = self.kernel.prior_variance - np.einsum("ij,ij->i", cross @ self.inverse, cross)
        return means, np.maximum(variances, 0.0)

    def means(self, left: Points, right: Points, weights: Array) -> Array:
        return TableCovariance(self.kernel, left, right, self.cells).times(weights)

    def variances(self, left: Points, right: Points) -> Array:
        explained = TableCovariance(self.kernel, left, right, self.cells).explained(self.inverse)
        return np.maximum(self.kernel.prior_variance - explained, 0.0)


def symmetric_inverse(factor: Array) -> Array:
    """Invert a matrix from its lower Cholesky factor, which may be overwritten."""
    from scipy.linalg import lapack

    lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = np.add(lower, lower.T, order="C")
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse


class Conditioning:
    """Extends an exact posterior by pending points. `cells` lists the results, and then the pending points.

    Row j of `innovations` holds weights on those cells' results. Their weighted sum is the part of pending result j
    that nothing before it predicts, scaled to variance 1. A pending point is taken to have no plate offset.
    """

    def __init__(self, posterior: ExactPosterior, pending: PendingPoints) -> None:
        self.kernel, self.pending, self.cells = posterior.kernel, pending, posterior.cells
        self._inverse, self._results = posterior.inverse, len(posterior.cells)
        self._room = np.empty((0, self._results))
        self._places: tuple[dict[int, int], dict[int, int]] = ({}, {})  # of the pending items, by identity

    @property
    def innovations(self) -> Array:
        return self._room[: len(self.cells) - self._results, : len(self.cells)]

    def solved(self, vectors: Array) -> Array:
        """Multiply each row of `vectors` by the inverse covariance of all the cells' results."""
        from scipy.linalg import blas

        solved, results = vectors @ self.innovations.T @ self.innovations, self._results
        if len(vectors) == 1 and results:  # reading the matrix takes the time, and this reads half of it
            solved[0, :results] += blas.dsymv(1.0, self._inverse.T, vectors[0, :results])
        else:
            solved[:, :results] += vectors[:, :results] @ self._inverse
        return solved

    def inverse(self) -> Array:
        inverse = self.innovations.T @ self.innovations
        inverse[: self._results, : self._results] += self._inverse
        return inverse

    def catch_up(self) -> None:
        """Condition on the pending points that were added since the last call."""
        from scipy.linalg import lapack

        done, size, kernel = len(self.innovations), len(self.cells), self.kernel
        if (new := self.pending.since(done)) is None:
            return
        left, left_rows = self._with(0, self.cells.left, new.left)
        right, right_rows = self._with(1, self.cells.right, new.right)
        cells = Cells(left, right, np.append(self.cells.rows, left_rows), np.append(self.cells.columns, right_rows))
        cross, among = np.split(kernel.between(new, cells), [size], axis=1)
        solved = self.solved(cross)
        # The floor keeps rounding from making the variance of a repeated exact result negative.
        unknown = among - solved @ cross.T + (kernel.noise + 1e-7) * np.eye(len(new))
        corner = lapack.dtrtri(np.linalg.cholesky(unknown), lower=True)[0]
        if done + len(new) > len(self._room):
            self._room = np.pad(self.innovations, (0, len(new) + max(done // 2, 32)))
        self._room[done : done + len(new), : len(cells)] = np.hstack([-corner @ solved, corner])
        self.cells = cells

    def _with(self, side: int, known: Points, new: Points) -> tuple[Points, Array]:
        """Add the `new` items to the `known` ones. Return all of them, and the new items' rows among them.

        Each item is listed once, since the work grows with the square of their number.
        """
        places = self._places[side]
        for row, identity in enumerate(new.identities.tolist()):
            if identity not in places:
                same = np.flatnonzero(known.identities == identity)[-1:]
                if not len(same) or any((a[same[0]] != b[row]).any() for a, b in zip(known.blocks, new.blocks)):
                    known, same = known.joined(new[row : row + 1]), np.array([len(known)])
                places[identity] = int(same[0])
        return known, np.array([places[identity] for identity in new.identities.tolist()])
