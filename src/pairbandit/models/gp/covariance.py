"""The kernel (covariance function) over pairs, and the data that it is evaluated on.

A standardised result is the pair's value + its plate's offset + measurement noise. Two pairs' values have the
covariance 1 + a K_L + b K_R + g K_L K_R + own [same pair].
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from pairbandit._types import Array
from pairbandit.models.gp.plates import Contrasts, Offsets

#: Up to this many entries, a dense table of weights is quicker than a sparse one.
_DENSE_GRID = 40_000
#: So many rows of a covariance stay in the processor's cache.
_ROWS_AT_ONCE = 32


@dataclass(frozen=True)
class Points:
    """Items of one side: their coordinates, and numbers that are equal only for the same item."""

    blocks: list[Array]
    identities: Array

    def __len__(self) -> int:
        return len(self.identities)

    def __getitem__(self, rows: Array | slice) -> "Points":
        return Points([block[rows] for block in self.blocks], self.identities[rows])

    def equals(self, other: "Points") -> bool:
        return all(map(np.array_equal, (self.identities, *self.blocks), (other.identities, *other.blocks)))

    def joined(self, other: "Points") -> "Points":
        blocks = [np.vstack(both) for both in zip(self.blocks, other.blocks)]
        return Points(blocks, np.append(self.identities, other.identities))


@dataclass(frozen=True)
class Cells:
    """The pairs (left[rows[i]], right[columns[i]])."""

    left: Points
    right: Points
    rows: Array
    columns: Array

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def pair_numbers(self) -> Array:
        """Numbers from 0 up that are equal only for the same pair."""
        left, right = (np.unique(side.identities, return_inverse=True)[1] for side in (self.left, self.right))
        return np.unique(left[self.rows] * len(right) + right[self.columns], return_inverse=True)[1]

    def same_pairs(self, other: "Cells") -> Array:
        """Return a table that is True at [i, j] if pair i of these is pair j of the others."""
        same = self.left.identities[self.rows, None] == other.left.identities[other.rows]
        same &= self.right.identities[self.columns, None] == other.right.identities[other.columns]
        return same

    def part(self, which: Array | slice) -> "Cells":
        """Some of the pairs, with only the items that they use."""
        (left, rows), (right, columns) = (np.unique(k[which], return_inverse=True) for k in (self.rows, self.columns))
        return Cells(self.left[left], self.right[right], rows, columns)


@dataclass(frozen=True)
class Observations:
    """The training rows. A row holds a pair's repeats on one plate: their mean, count, and sum of squared deviations.

    A censored row stands for equal results that are only known to be beyond `limits`. It is approximated by a Gaussian,
    with a mean of its own and an `extra` variance on top of the noise. `trends` has a column for each related screen,
    with that screen's predictions. `contrasts` holds what the standards say of the plates' offsets.
    """

    cells: Cells
    means: Array
    counts: Array
    scatter: Array
    censoring: Array
    limits: Array
    extra: Array
    trends: Array
    plates: Array
    contrasts: Contrasts

    @property
    def has_repeats(self) -> bool:
        return bool(self.counts.sum() > self.cells.pair_numbers.max(initial=-1) + 1)

    def part(self, which: Array) -> "Observations":
        columns = {field.name: getattr(self, field.name)[which] for field in fields(self)[1:-1]}
        return replace(self, cells=self.cells.part(which), **columns)

    def variances(self, noise: float) -> Array:
        return (noise + self.extra) / self.counts + 1e-9

    def offsets(self, kernel: "PairKernel") -> Offsets:
        return Offsets(kernel.plate, self.plates, self.contrasts)

    def covariance(self, kernel: "PairKernel") -> Array:
        """Return the rows' prior covariance matrix, including the plates' offsets and the noise."""
        covariance = kernel.between(self.cells, self.cells)
        if kernel.plate:
            covariance += self.offsets(kernel).covariance()
        covariance.flat[:: len(covariance) + 1] += self.variances(kernel.noise)
        return covariance


@dataclass(frozen=True)
class SideKernel:
    """The kernel between one side's items: a squared-exponential (RBF) kernel, mixed with the identity.

        K = (1 - individuality) exp(-weights . distances) + individuality [same item]

    There is a weight for each of the geometry's squared distances, as in automatic relevance determination (ARD). It is
    1 / (2 lengthscale^2).
    """

    geometry: Any
    weights: Array
    individuality: float

    def smooth(self, first: Points, second: Points) -> Array:
        exponent = np.zeros((len(first), len(second)))
        for weight, distance in zip(self.weights, self.geometry.distances(first.blocks, second.blocks)):
            exponent -= weight * distance
        return (1 - self.individuality) * np.exp(exponent)

    def __call__(self, first: Points, second: Points) -> Array:
        return self.smooth(first, second) + self.individuality * (first.identities[:, None] == second.identities)


@dataclass(frozen=True)
class PairKernel:
    """The kernel between pairs: the two sides' kernels, and the variance of each term of the model.

    `left_effect`, `right_effect` and `interaction` are a, b and g. `noise` is the variance of a measurement, `own` a
    pair's own variance, and `plate` that of the plates' offsets. A part of the interaction is also each pair's own, so
    `own` may be negative, by up to that part.
    """

    left: SideKernel
    right: SideKernel
    left_effect: float
    right_effect: float
    interaction: float
    noise: float
    own: float = 0.0
    plate: float = 0.0

    @property
    def prior_variance(self) -> float:
        return 1 + self.left_effect + self.right_effect + self.interaction + self.own

    @property
    def nugget(self) -> float:
        """The part of a result's variance that no other pair's result can explain."""
        return self.noise + self.own + self.interaction * self.left.individuality * self.right.individuality

    def combined(self, left: Array, right: Array) -> Array:
        """The covariance without `own`, from the two sides' kernel values."""
        return 1 + self.left_effect * left + (self.right_effect + self.interaction * left) * right

    def between(self, first: Cells, second: Cells) -> Array:
        left = self.left(first.left, second.left).take(second.rows, axis=1)
        covariance = self.right(first.right, second.right).take(second.columns, axis=1)[first.columns]
        slopes, constants = self.right_effect + self.interaction * left, 1 + self.left_effect * left
        for start in range(0, len(first), _ROWS_AT_ONCE):
            block, rows = covariance[start : start + _ROWS_AT_ONCE], first.rows[start : start + _ROWS_AT_ONCE]
            block *= slopes[rows]
            block += constants[rows]
        if self.own:
            covariance[first.same_pairs(second)] += self.own
        return covariance

    def weighted_sum(self, left: Array, right: Array, rows: Array, columns: Array, weights: Array) -> Array:
        """Return the table of sum_i weights[i] k(., (rows[i], columns[i])), without `own`.

        `left` and `right` are the kernels between the table's items and the items that `rows` and `columns` index.
        """
        from scipy.sparse import csr_array

        shape = left.shape[1], right.shape[1]
        if shape[0] * shape[1] <= _DENSE_GRID:
            grid = np.bincount(rows * shape[1] + columns, weights, shape[0] * shape[1]).reshape(shape)
        else:
            grid = csr_array((weights, (rows, columns)), shape=shape)
        by_row = weights.sum() + self.left_effect * (left @ np.bincount(rows, weights, shape[0]))
        if len(left) * shape[1] * (shape[0] + len(right)) <= len(right) * shape[0] * (shape[1] + len(left)):
            table = (self.interaction * (left @ grid)) @ right.T
        else:
            table = left @ (self.interaction * (grid @ right.T))
        table += by_row[:, None]
        table += self.right_effect * (right @ np.bincount(columns, weights, shape[1]))
        return table
