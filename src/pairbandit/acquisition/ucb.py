"""The upper confidence bound (UCB): an acquisition function that prefers the pair that could plausibly be the best.

    UCB = mean + width * sd

Srinivas, Krause, Kakade and Seeger, ICML 2010. Batches follow Desautels, Krause and Burdick, JMLR 15:4053 (2014): a
pending trial lowers the sds, and leaves the means as they are.
"""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.models.interface import DivisiblePosterior, GaussianPosterior


@dataclass(frozen=True)
class UpperConfidenceBound:
    """The upper confidence bound over a posterior's table, as an `Acquisition` that fills batches."""

    posterior: GaussianPosterior
    width: float

    def scores(self) -> Array:
        return self.posterior.means + self.width * np.sqrt(self.posterior.variances())

    def condition_on(self, cell: int) -> None:
        self.posterior.condition_on(cell)


@dataclass(frozen=True)
class LazyUpperConfidenceBound(UpperConfidenceBound):
    """The upper confidence bound as a `BoundedAcquisition`, so that most of a large table is scored only once."""

    posterior: DivisiblePosterior

    def upper_bounds(self) -> Array:
        table = np.sqrt(self.posterior.variances_before_pending())
        table *= self.width
        return np.add(table, self.posterior.means, out=table)

    def part(self, rows: Array, columns: Array) -> UpperConfidenceBound:
        return UpperConfidenceBound(self.posterior.part(rows, columns), self.width)
