"""The pairs that a finite arm set offers, seen as a table."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Generic, TypeVar

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.pair import Choice

Chosen = TypeVar("Chosen", bound=Choice)
NO_CELLS = np.empty(0, np.int64)
NO_CELLS.flags.writeable = False


class Offer(Generic[Chosen]):
    """`arms.offer`: a table with a row for each left item and a column for each right item. All of it is read-only.

    A cell is a flat position in that table, row * width + column, which is what `np.argmax` gives.

    Attributes:
        features: The left and the right items' vectors, as two arrays with an item in each row.
        shape: The table's numbers of rows and columns.
        allowed: A table that is True where a pair is on offer.
        restricted: Whether any pair may be ruled out. If it is False, all are on offer.
        rows, columns, excluded: Three sorted arrays that say the same as `allowed` without building the table. A pair
            is on offer if its row and its column are listed and its cell is not excluded.
        pair: A function from a cell to the pair that `select` should return.
    """

    def __init__(
        self,
        features: tuple[Array, Array],
        pair: Callable[[int], Chosen],
        rows: Array | None = None,
        columns: Array | None = None,
        excluded: Array = NO_CELLS,
    ) -> None:
        self.features, self.pair, self.excluded = features, pair, excluded
        self.shape = len(features[0]), len(features[1])
        self.restricted = rows is not None or columns is not None or len(excluded) > 0
        self._kept = rows, columns

    @cached_property
    def rows(self) -> Array:
        return self._kept_along(0)

    @cached_property
    def columns(self) -> Array:
        return self._kept_along(1)

    @cached_property
    def allowed(self) -> Array:
        allowed = np.zeros(self.shape, bool)
        allowed[np.ix_(self.rows, self.columns)] = True
        allowed.flat[self.excluded] = False
        allowed.flags.writeable = False
        return allowed

    def __len__(self) -> int:
        return len(self.rows) * len(self.columns) - len(self.excluded)

    def random_cells(self, count: int, rng: np.random.Generator) -> Array:
        """Draw distinct cells uniformly from those on offer, without listing them all."""
        ranks = rng.choice(len(self), count, replace=False)
        if not self.restricted:
            return ranks
        trimmed = Trimmed(self)
        # The cell of a rank is that rank plus the number of excluded cells that come before it.
        offered_before = trimmed.excluded - np.arange(len(self.excluded))
        return trimmed.whole_cells(ranks + np.searchsorted(offered_before, ranks, side="right"))

    def _kept_along(self, axis: int) -> Array:
        kept = self._kept[axis]
        kept = _counting(self.shape[axis]) if kept is None else kept
        kept.flags.writeable = False
        return kept


@lru_cache(8)
def _counting(count: int) -> Array:
    """Return arange(count). It is cached, since every request against one catalogue has the same columns."""
    return np.arange(count)


class Trimmed:
    """An offer's table cut down to its listed rows and columns. Models and acquisition functions score this table.

    Its cells are numbered afresh. A "whole" cell is one of the offer's full table.
    """

    def __init__(self, offer: Offer[Chosen]) -> None:
        self.rows, self.columns, self._whole_width = offer.rows, offer.columns, offer.shape[1]
        self.shape = len(self.rows), len(self.columns)
        self._is_whole = self.shape == offer.shape
        self.excluded = self.own_cells(offer.excluded) if len(offer.excluded) else NO_CELLS

    def own_cells(self, whole_cells: Array) -> Array:
        """Convert cells of the full table to cells of this one. All must be in its rows and columns."""
        rows, columns = np.divmod(whole_cells, self._whole_width)
        return np.searchsorted(self.rows, rows) * self.shape[1] + np.searchsorted(self.columns, columns)

    def whole_cells(self, cells: Array) -> Array:
        """Convert cells of this table to cells of the full one."""
        if self._is_whole:
            return cells
        rows, columns = np.divmod(cells, self.shape[1])
        return self.rows[rows] * self._whole_width + self.columns[columns]

    def cells_of(self, whole_cells: Array) -> Array:
        """Convert cells of the full table to cells of this one, and drop those outside its rows and columns."""
        rows, columns = np.divmod(whole_cells, self._whole_width)
        return self.own_cells(whole_cells[np.isin(rows, self.rows) & np.isin(columns, self.columns)])

    def allowed(self) -> Array:
        allowed = np.ones(self.shape, bool)
        allowed.flat[self.excluded] = False
        return allowed

    def masked(self, scores: Array) -> Array:
        """Set the excluded pairs' scores to -inf, in place, and return the table."""
        scores.flat[self.excluded] = -np.inf
        return scores
