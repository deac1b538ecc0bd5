"""Expected improvement: want the pair that would add most to its row's best."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.models.interface import DivisibleView
from pairbandit.models.lazy_table import row_groups
from pairbandit.models.normal import expected_excess


@dataclass(frozen=True)
class RowImprovement:
    """The view's row i has best[rows[i]] to beat. A promised pair raises that by the improvement expected of it."""

    view: DivisibleView
    best: Array
    rows: Array

    def scores(self) -> Array:
        return _improvement(self.view.means - self.best[self.rows, None], np.sqrt(self.view.variances()))

    def ceilings(self) -> Array:
        means, variances, table = self.view.means, self.view.ceilings(), np.empty(self.view.means.shape)
        for rows in row_groups(table.shape):
            table[rows] = _improvement(means[rows] - self.best[self.rows[rows], None], np.sqrt(variances[rows]))
        return table

    def part(self, rows: Array, columns: Array) -> "RowImprovement":
        return RowImprovement(self.view.part(rows, columns), self.best, self.rows[rows])

    def expect(self, cell: int) -> None:
        self.raise_best(cell, np.sqrt(self.view.variances().flat[cell]))
        self.view.expect(cell)

    def raise_best(self, cell: int, sd: Array) -> None:
        row = self.rows[cell // self.view.means.shape[1]]
        self.best[row] += _improvement(self.view.means.flat[cell] - self.best[row], sd)


def _improvement(lead: Array, sd: Array) -> Array:
    sd = sd + 1e-150
    return sd * expected_excess(lead / sd)
