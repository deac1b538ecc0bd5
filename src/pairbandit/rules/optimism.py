"""Optimism: want the pair whose reward could plausibly be the highest."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.models.interface import DivisibleView, GaussianView

_TAIL = 0.16  # of a normal distribution, beyond one sd


@dataclass(frozen=True)
class Optimism:
    """The outlook with the scores mean + width * sd."""

    view: GaussianView
    width: float

    def scores(self) -> Array:
        return self.view.means + self.width * np.sqrt(self.view.variances())

    def expect(self, cell: int) -> None:
        self.view.expect(cell)


@dataclass(frozen=True)
class DivisibleOptimism(Optimism):
    view: DivisibleView

    def ceilings(self) -> Array:
        table = np.sqrt(self.view.ceilings())
        table *= self.width
        return np.add(table, self.view.means, out=table)

    def part(self, rows: Array, columns: Array) -> Optimism:
        return Optimism(self.view.part(rows, columns), self.width)


def widening(repeats: int, tried_pairs: int) -> float:
    """From one sd to a tail 1 / repeats as large. The tail is Student's, as the scale comes from the tried pairs."""
    from scipy.special import stdtrit

    freedom = max(tried_pairs // 2, 1)  # half, since similar pairs are tried
    return float(stdtrit(freedom, _TAIL / repeats) / stdtrit(freedom, _TAIL))
