"""The initial design, for when there are no results: a batch that uses each factor's levels equally often."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.filling import Filling
from pairbandit.arms.items import Items
from pairbandit.arms.ties import best_cell

#: Each pair is chosen among about this many of the least used rows and columns.
_LOOKED_AT = 48
#: The costs are ranked. Reusing a level costs more than any number of repeated items, and repeating an item costs more
#: than any number of repeated combinations of two levels.
_LEVEL_COST, _ITEM_COST = 1e8, 1e4
#: An amount is spread over its range as two factors would be, whose levels are so many equal stretches of it.
_STRETCHES = (4, 16)


def factor_levels(items: Items, rows: Array) -> list[Array]:
    """Number the levels that these items have of each factor, given features that are the factors' coordinates."""
    blocks, levels = np.split(items.features[rows], np.cumsum(items.factor_widths)[:-1], axis=1), []
    for block, is_amount in zip(blocks, items.factor_amounts):
        is_many = is_amount and len(np.unique(block)) > _STRETCHES[0] + 2
        groupings = [np.clip(block * count, 0, count - 0.5).astype(int) for count in _STRETCHES] if is_many else [block]
        levels += [np.unique(own, axis=0, return_inverse=True)[1].ravel() for own in groupings]
    return levels


def fill_evenly(
    factors: Sequence[Sequence[Array]], pending: Array, filling: Filling, rng: np.random.Generator, symmetric: bool
) -> None:
    """Fill the batch greedily with the pairs whose levels have been used least. `pending` cells count as used.

    factors[side][factor] holds that factor's level for each item of that side. If the pairs are `symmetric`, an item
    counts as used in both places.
    """
    uses = _Uses([side or [np.arange(size)] for side, size in zip(factors, filling.open.shape)], symmetric)
    for cell in pending.tolist():
        uses.add(*divmod(cell, filling.open.shape[1]))
    while filling.wants_more:
        orders = [np.argsort(cost + rng.random(len(cost))) for cost in uses.costs]
        size = _LOOKED_AT
        while not filling.open[np.ix_(orders[0][:size], orders[1][:size])].any():
            orders = [order[np.any(filling.open, axis=1 - axis)[order]] for axis, order in enumerate(orders)]
            size *= 2
        rows, columns = orders[0][:size], orders[1][:size]
        costs = np.where(filling.open[np.ix_(rows, columns)], uses.of(rows, columns), np.inf)
        row, column = divmod(best_cell(costs.min() - costs, rng), len(columns))
        uses.add(int(rows[row]), int(columns[column]))
        filling.take(int(rows[row]), int(columns[column]))


class _Uses:
    """Counts the levels and items used so far, as a cost of using each row and column again."""

    def __init__(self, factors: Sequence[Sequence[Array]], symmetric: bool) -> None:
        self._symmetric = symmetric
        self._labels = [(axis, labels) for axis, side in enumerate(factors) for labels in side]
        self.costs = [np.zeros(len(side[0])) for side in factors]
        self._taken: list[list[int]] = []

    def add(self, row: int, column: int) -> None:
        self._add(row, column)
        if self._symmetric:
            self._add(column, row)

    def _add(self, row: int, column: int) -> None:
        self._taken.append([labels[column if axis else row] for axis, labels in self._labels])
        for (axis, labels), level in zip(self._labels, self._taken[-1]):
            self.costs[axis][labels == level] += _LEVEL_COST
        self.costs[0][row] += _ITEM_COST
        self.costs[1][column] += _ITEM_COST

    def of(self, rows: Array, columns: Array) -> Array:
        """Return the cost of each pair of these rows and columns, with 1 for each repeat of two levels together."""
        costs = self.costs[0][rows, None] + self.costs[1][columns]
        taken = np.reshape(self._taken, (len(self._taken), len(self._labels)))
        # For each factor: which earlier pairs have the level of each of these rows, or columns.
        alike = [
            (axis, (labels[columns if axis else rows, None] == levels) * 1.0)
            for (axis, labels), levels in zip(self._labels, taken.T)
        ]
        for (axis, first), (other_axis, second) in combinations(alike, 2):
            if axis != other_axis:
                costs += first @ second.T
            else:
                costs += np.expand_dims(np.sum(first * second, axis=1), 1 - axis)
        return costs
