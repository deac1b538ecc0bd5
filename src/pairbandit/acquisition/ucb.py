"""The upper confidence bound: want the pair whose value could plausibly be the highest.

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
    """The bound over a posterior's table, as an `Acquisition` that fills batches."""

    posterior: GaussianPosterior
    width: float

    def scores(self) -> Array:
        return self.posterior.means + self.width * np.sqrt(self.posterior.variances())

    def condition_on(self, cell: int) -> None:
        self.posterior.condition_on(cell)


@dataclass(frozen=True)
class LazyUpperConfidenceBound(UpperConfidenceBound):
    """The same as a `BoundedAcquisition`, so that most of a large table need not be scored again for each pair."""

    posterior: DivisiblePosterior

    def ceilings(self) -> Array:
        table = np.sqrt(self.posterior.ceilings())
        table *= self.width
        return np.add(table, self.posterior.means, out=table)

    def part(self, rows: Array, columns: Array) -> UpperConfidenceBound:
        return UpperConfidenceBound(self.posterior.part(rows, columns), self.width)
