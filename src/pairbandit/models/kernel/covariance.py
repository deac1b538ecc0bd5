"""The covariance of two pairs' rewards: 1 + a K_L + b K_R + g K_L K_R, for standardised rewards."""

from dataclasses import dataclass, fields

import numpy as np

from pairbandit._types import Array
from pairbandit.models.kernel.distances import Geometry


@dataclass(frozen=True)
class Points:
    """Items of one side: their coordinates, and numbers that are equal only for the same item."""

    blocks: list[Array]
    identities: Array

    def __len__(self) -> int:
        return len(self.identities)

    def __getitem__(self, rows: Array | slice) -> "Points":
        return Points([block[rows] for block in self.blocks], self.identities[rows])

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

    def part(self, which: Array | slice) -> "Cells":
        """Some of the pairs, with only the items that they use."""
        (left, rows), (right, columns) = (np.unique(k[which], return_inverse=True) for k in (self.rows, self.columns))
        return Cells(self.left[left], self.right[right], rows, columns)


@dataclass(frozen=True)
class Observations:
    """Results, with the repeats of a pair as their mean, their number, and their squared scatter about it.

    A censored row stands for equal results that are only known to be beyond `limits`. It is a Gaussian all the same,
    with a mean of its own and an `extra` variance on top of the noise. `trends` has a column for each related screen.
    """

    cells: Cells
    means: Array
    counts: Array
    scatter: Array
    censoring: Array
    limits: Array
    extra: Array
    trends: Array

    def part(self, which: Array) -> "Observations":
        columns = (getattr(self, field.name)[which] for field in fields(self)[1:])
        return Observations(self.cells.part(which), *columns)

    def variances(self, noise: float) -> Array:
        return (noise + self.extra) / self.counts + 1e-9


@dataclass(frozen=True)
class SideKernel:
    """K = (1 - individuality) exp(-weights . distances) + individuality [same item]."""

    geometry: Geometry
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
    left: SideKernel
    right: SideKernel
    left_effect: float
    right_effect: float
    interaction: float
    noise: float

    @property
    def prior_variance(self) -> float:
        return 1 + self.left_effect + self.right_effect + self.interaction

    def combined(self, left: Array, right: Array) -> Array:
        """The covariance, from the two sides' kernel values."""
        return 1 + self.left_effect * left + (self.right_effect + self.interaction * left) * right

    def between(self, first: Cells, second: Cells) -> Array:
        left = self.left(first.left, second.left)[first.rows][:, second.rows]
        return self.combined(left, self.right(first.right, second.right)[first.columns][:, second.columns])

    def weighted_sum(self, left: Array, right: Array, rows: Array, columns: Array, weights: Array) -> Array:
        """The table of sum_i weights[i] k(., (rows[i], columns[i])), from kernels between its sides and theirs."""
        from scipy.sparse import csr_array

        grid = csr_array((weights, (rows, columns)), shape=(left.shape[1], right.shape[1]))
        by_row = weights.sum() + self.left_effect * left @ grid.sum(axis=1)
        if left.shape[1] >= right.shape[1]:
            table = (self.interaction * (left @ grid)) @ right.T
        else:
            table = left @ (self.interaction * (grid @ right.T))
        table += by_row[:, None]
        table += self.right_effect * right @ grid.sum(axis=0)
        return table
