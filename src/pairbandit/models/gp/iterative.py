"""Gaussian-process inference for many results: conjugate gradients for the mean, and samples for the spread.

Each side's kernel is replaced by its leading eigenvectors, with the remainder counted as the item's own. The
rewards are then left_root @ weights @ right_root.T for independent Gaussian weights, so a product with the
covariance of all results costs a few matrix products, however many results there are.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from pairbandit._types import Array
from pairbandit.models.gp.covariance import Cells, Observations, PairKernel, Points, SideKernel

_LANDMARKS, _EIGENVECTORS = 768, 256
#: Each standard deviation is estimated to about 1 / sqrt(2 * _SAMPLES).
_SAMPLES = 24
_TOLERANCE, _MOST_STEPS = 0.01, 200
_PRECONDITIONER_ENTRIES = 30_000_000


class _Root:
    """A square root of one side's kernel: a constant, the eigenvectors, and a column for each tried item."""

    def __init__(self, dense: Array, owners: Array, tried: int) -> None:
        from scipy.sparse import csr_array

        self.dense = dense.astype(np.float32)
        own = np.maximum(2 - np.sum(dense**2, axis=1), 0.0)
        known = np.flatnonzero(owners >= 0)
        entries = np.sqrt(own[known]).astype(np.float32)
        self.sparse = csr_array((entries, (known, owners[known])), shape=(len(dense), tried))
        #: The share of each item's kernel that the columns stand for. An untried item has no column.
        self.share, self.is_tried = 1 - own * (owners < 0), owners >= 0
        #: The share of each tried item's kernel that its own column stands for.
        self.own = np.ones(tried)
        self.own[owners[known]] = own[known]
        self.width = dense.shape[1] + tried

    def times(self, matrix: Array) -> Array:
        split = self.dense.shape[1]
        return self.dense @ matrix[:split] + self.sparse @ matrix[split:]

    def transposed_times(self, matrix: Array) -> Array:
        return np.vstack([self.dense.T @ matrix, self.sparse.T @ matrix])


class _Basis:
    """The leading eigenvectors of one side's kernel, by the Nystrom method on a sample of the tried items."""

    def __init__(self, kernel: SideKernel, tried: Points) -> None:
        self.kernel, self.identities = kernel, np.unique(tried.identities)
        self.landmarks = tried[np.random.default_rng(0).permutation(len(tried))[:_LANDMARKS]]
        values, vectors = np.linalg.eigh(kernel.smooth(self.landmarks, self.landmarks))
        kept = np.flatnonzero(values > 1e-5)[::-1][:_EIGENVECTORS]
        self.projection = vectors[:, kept] / np.sqrt(values[kept])

    def root(self, points: Points) -> _Root:
        places = np.searchsorted(self.identities, points.identities) % len(self.identities)
        owners = np.where(self.identities[places] == points.identities, places, -1)
        features = self.kernel.smooth(points, self.landmarks) @ self.projection
        return _Root(np.column_stack([np.ones(len(points)), features]), owners, len(self.identities))


class SampledPosterior:
    """The approximate posterior given many results. `weights` is their inverse covariance times the results."""

    def __init__(self, kernel: PairKernel, observed: Observations) -> None:
        self.kernel, self._cells, self._offsets = kernel, observed.cells, observed.offsets(kernel)
        self._bases = _Basis(kernel.left, self._cells.left), _Basis(kernel.right, self._cells.right)
        left, right = self._roots = self._roots_of(self._cells.left, self._cells.right)
        self._variances = np.full([root.width for root in self._roots], kernel.interaction, np.float32)
        self._variances[:, 0], self._variances[0], self._variances[0, 0] = kernel.left_effect, kernel.right_effect, 1
        of_tried_pairs = self._variances[left.dense.shape[1] :, right.dense.shape[1] :]
        of_tried_pairs += np.outer(kernel.own / (left.own + 1e-6), 1 / (right.own + 1e-6))
        np.maximum(of_tried_pairs, 0.0, out=of_tried_pairs)
        self._noise = observed.variances(kernel.noise) + 1e-4  # the floor is what single precision can resolve
        self._precondition = self._preconditioner(self._noise)
        self.weights = self.solved(observed.means - self._offsets.means)

    def solved(self, values: Array) -> Array:
        return self._solved(values[None])[0]

    def at(self, cells: Cells) -> tuple[Array, Array]:
        """The means and variances of a list of pairs."""
        left, right = self._roots_of(cells.left, cells.right)
        chunks = np.array_split(np.arange(len(cells)), -(-len(cells) // 4096))

        def values(weights: Array) -> Array:
            halves = left.times(weights)
            split = right.dense.shape[1]
            parts = []
            for rows, columns in ((cells.rows[chunk], cells.columns[chunk]) for chunk in chunks):
                own = right.sparse[columns].multiply(halves[rows, split:]).sum(axis=1)
                parts.append(np.sum(halves[rows, :split] * right.dense[columns], axis=1) + own)
            return np.concatenate(parts)

        shares = left.share[cells.rows], right.share[cells.columns]
        variances = self._spread(values, *shares, left.is_tried[cells.rows] & right.is_tried[cells.columns])
        return values(self._weights(self.weights)).astype(float), variances

    def means(self, left: Points, right: Points, weights: Array) -> Array:
        return _table(self._roots_of(left, right), self._weights(weights)).astype(float, order="C")

    def variances(self, left: Points, right: Points) -> Array:
        down, across = roots = self._roots_of(left, right)
        both_tried = down.is_tried[:, None] & across.is_tried
        return self._spread(lambda weights: _table(roots, weights), down.share[:, None], across.share, both_tried)

    def _spread(self, values: Callable[[Array], Array], left: Array, right: Array, both_tried: Array) -> Array:
        """Return the posterior variances: the samples' variance, plus the prior variance that the roots leave out.

        `left` and `right` are the items' `_Root.share`.
        """
        squares = sum(np.square(values(error)) for error in self._errors())
        unsampled = self.kernel.prior_variance - self.kernel.combined(left, right) - self.kernel.own * both_tried
        return np.maximum(unsampled + squares / _SAMPLES, 0.0)

    def _solved(self, targets: Array) -> Array:
        def times(vector: Array) -> Array:
            return self._at_results(self._weights(vector)) + self._noise * vector + self._offsets.times(vector)

        return _conjugate_gradients(lambda vectors: np.array(list(map(times, vectors))), self._precondition, targets)

    @cached_property
    def _solutions(self) -> Array:
        """The inverse covariance times the simulated noisy results of each prior sample.

        By Matheron's rule, a prior sample less the fit to its own results is a sample of the posterior's error.
        """
        rng = np.random.default_rng(0)
        imagined = [
            self._at_results(self._prior_sample(index))
            + np.sqrt(self._noise) * rng.standard_normal(len(self._noise))
            + self._offsets.sampled_errors(rng)
            for index in range(_SAMPLES)
        ]
        return self._solved(np.array(imagined))

    def _roots_of(self, left: Points, right: Points) -> tuple[_Root, _Root]:
        return self._bases[0].root(left), self._bases[1].root(right)

    def _prior_sample(self, index: int) -> Array:
        draws = np.random.default_rng([1, index]).standard_normal(self._variances.shape, np.float32)
        return draws * np.sqrt(self._variances)

    def _errors(self) -> Iterator[Array]:
        for index, solution in enumerate(self._solutions):
            yield self._prior_sample(index) - self._weights(solution)

    def _weights(self, vector: Array) -> Array:
        left, right = self._roots
        grid = np.zeros((len(right.dense), len(left.dense)), np.float32)
        np.add.at(grid, (self._cells.columns, self._cells.rows), vector.astype(np.float32))  # a pair may have two rows
        return self._variances * left.transposed_times(right.transposed_times(grid).T)

    def _at_results(self, weights: Array) -> Array:
        return _table(self._roots, weights)[self._cells.rows, self._cells.columns]

    def _preconditioner(self, noise: Array) -> Callable[[Array], Array]:
        """Return a function that applies the inverse covariance, approximated by the strongest eigenvector products."""
        left, right = (root.dense for root in self._roots)
        variances = self._variances[: left.shape[1], : right.shape[1]]
        strengths = variances * np.outer(np.sum(left**2, axis=0), np.sum(right**2, axis=0))
        count = min(512, _PRECONDITIONER_ENTRIES // len(noise))
        i, j = np.unravel_index(np.argsort(-strengths, axis=None)[:count], strengths.shape)
        features = (left[:, i] * np.sqrt(variances[i, j])).astype(float)[self._cells.rows]
        features *= right[:, j][self._cells.columns]
        rest = noise + np.maximum(self.kernel.prior_variance - np.einsum("ij,ij->i", features, features), 0.0)
        features /= np.sqrt(rest)[:, None]
        inner = np.linalg.inv(np.eye(len(i)) + features.T @ features)

        def solve(vectors: Array) -> Array:
            scaled = vectors / np.sqrt(rest)
            return (scaled - scaled @ features @ inner @ features.T) / np.sqrt(rest)

        return solve


def _table(roots: tuple[_Root, _Root], weights: Array) -> Array:
    return roots[1].times(roots[0].times(weights).T).T


def _conjugate_gradients(
    times: Callable[[Array], Array], precondition: Callable[[Array], Array], targets: Array
) -> Array:
    """Solve for every row of `targets` at once, which SciPy's solver cannot."""
    solutions, residuals = np.zeros(targets.shape), targets.copy()
    directions = precondition(residuals)
    sizes = np.sum(residuals * directions, axis=1, keepdims=True)
    for _ in range(_MOST_STEPS):
        if np.mean(residuals**2, axis=1).max() <= _TOLERANCE**2:
            break
        images = times(directions)
        steps = sizes / (np.sum(directions * images, axis=1, keepdims=True) + 1e-300)
        solutions += steps * directions
        residuals -= steps * images
        eased = precondition(residuals)
        before, sizes = sizes, np.sum(residuals * eased, axis=1, keepdims=True)
        directions = eased + sizes / (before + 1e-300) * directions
    return solutions
