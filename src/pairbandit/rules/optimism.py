"""Optimism: want the pair whose reward could plausibly be the highest."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.models.interface import GaussianView
from pairbandit.rules.batches import BatchRequest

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


class Spread:
    """The outlook when nothing is known: every item once before any twice, and among those the least certain pair."""

    def __init__(self, view: GaussianView, request: BatchRequest) -> None:
        self._view, table = view, request.table
        self._uses = np.zeros(table.shape)
        for pair in request.pending:
            row, column = request.arms._place_of(pair)
            self._uses[table.rows == row] += 1
            self._uses[:, table.columns == column] += 1

    def scores(self) -> Array:
        return np.sqrt(self._view.variances()) - 2 * self._uses

    def expect(self, cell: int) -> None:
        self._view.expect(cell)
        row, column = divmod(cell, self._uses.shape[1])
        self._uses[row] += 1
        self._uses[:, column] += 1


def widening(repeats: int, tried_pairs: int) -> float:
    """From one sd to a tail 1 / repeats as large. The tail is Student's, as the scale comes from the tried pairs."""
    from scipy.special import stdtrit

    freedom = max(tried_pairs // 2, 1)  # half, since similar pairs are tried
    return float(stdtrit(freedom, _TAIL / repeats) / stdtrit(freedom, _TAIL))
