"""What is on offer in a finite arm set, as a table."""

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

    - `features`: the two sides' vectors, one a row; `shape`: the table's.
    - `allowed`: True where a pair is on offer; `restricted`: False if all are, for certain.
    - `rows`, `columns` and `excluded` say the same without writing out the table: a pair is on offer if its row and
      its column are listed and its cell is not excluded. All three are sorted.
    - `pair(cell)`: the pair to return from `select`.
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
        """Distinct cells on offer, drawn uniformly without listing them all."""
        ranks = rng.choice(len(self), count, replace=False)
        if not self.restricted:
            return ranks
        trimmed = Trimmed(self)
        offered_before = trimmed.excluded - np.arange(len(self.excluded))
        return trimmed.whole_cells(ranks + np.searchsorted(offered_before, ranks, side="right"))

    def _kept_along(self, axis: int) -> Array:
        kept = self._kept[axis]
        kept = _counting(self.shape[axis]) if kept is None else kept
        kept.flags.writeable = False
        return kept


@lru_cache(8)
def _counting(count: int) -> Array:
    """Shared, since every request against one catalogue has the same columns."""
    return np.arange(count)


class Trimmed:
    """The smaller table of an offer's listed rows and columns, in which models score and rules choose."""

    def __init__(self, offer: Offer[Chosen]) -> None:
        self.rows, self.columns, self._whole_width = offer.rows, offer.columns, offer.shape[1]
        self.shape = len(self.rows), len(self.columns)
        self._is_whole = self.shape == offer.shape
        self.excluded = self.own_cells(offer.excluded) if len(offer.excluded) else NO_CELLS

    def own_cells(self, whole_cells: Array) -> Array:
        rows, columns = np.divmod(whole_cells, self._whole_width)
        return np.searchsorted(self.rows, rows) * self.shape[1] + np.searchsorted(self.columns, columns)

    def whole_cells(self, cells: Array) -> Array:
        if self._is_whole:
            return cells
        rows, columns = np.divmod(cells, self.shape[1])
        return self.rows[rows] * self._whole_width + self.columns[columns]

    def cells_of(self, whole_cells: Array) -> Array:
        """Like `own_cells`, but it leaves out the cells that this table lacks."""
        rows, columns = np.divmod(whole_cells, self._whole_width)
        return self.own_cells(whole_cells[np.isin(rows, self.rows) & np.isin(columns, self.columns)])

    def allowed(self) -> Array:
        allowed = np.ones(self.shape, bool)
        allowed.flat[self.excluded] = False
        return allowed

    def masked(self, scores: Array) -> Array:
        """Strike the excluded pairs out of a table of scores, in place."""
        scores.flat[self.excluded] = -np.inf
        return scores
