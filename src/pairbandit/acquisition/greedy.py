"""Sequential greedy batches: take the best pair, condition on it, and repeat, without rescoring the whole table."""

from typing import Protocol

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.batches import Acquisition
from pairbandit.acquisition.filling import Filling
from pairbandit.arms.ties import best_cell

#: A table of this many pairs is scored in well under a millisecond, so it is not worth cutting down.
_SMALL = 4096
#: One more pair changes little in a large batch. So between two scorings of a large table, one pair is taken for every
#: `_CHOSEN_FOR_EACH` that the batch already has.
_CHOSEN_FOR_EACH = 96


class BoundedAcquisition(Acquisition, Protocol):
    """An acquisition function whose scores can only fall as pending points are added."""

    def upper_bounds(self) -> Array:
        """Return a new table of upper bounds on the scores."""

    def part(self, rows: Array, columns: Array) -> Acquisition:
        """Restrict it to these rows and columns. Conditioning the part also conditions the whole."""


def fill_lazily(acquisition: BoundedAcquisition, filling: Filling, rng: np.random.Generator) -> None:
    """Fill the batch by lazy greedy search.

    Only the rows and columns with the highest upper bounds are scored. More are brought in when a pair outside them has
    a bound above their best score.
    """
    upper_bounds, size = acquisition.upper_bounds(), max(_SMALL, 8 * filling.count)
    while filling.wants_more:
        upper_bounds[~filling.open] = -np.inf
        rows, columns = leading(upper_bounds, size)
        block = np.ix_(rows, columns)
        upper_bounds[block] = -np.inf
        part = acquisition.part(rows, columns)
        upper_bounds[block] = fill_from(part, rows, columns, filling, rng, upper_bounds.max())
        size = max(size, len(rows) * len(columns)) * 3 // 2


def fill_from(
    acquisition: Acquisition,
    rows: Array,
    columns: Array,
    filling: Filling,
    rng: np.random.Generator,
    least: float = -np.inf,
) -> Array:
    """Take pairs of these rows and columns for as long as they score at least `least`. Returns the last scores."""
    while True:
        scores = np.where(filling.open[np.ix_(rows, columns)], acquisition.scores(), -np.inf)
        best = scores.max()
        if best < least or best == -np.inf:
            return scores
        count = len(filling.chosen) // _CHOSEN_FOR_EACH if scores.size > _SMALL else 1
        for cell in _best_apart(scores, count, rng) if count > 1 else [best_cell(scores, rng)]:
            row, column = int(rows[cell // len(columns)]), int(columns[cell % len(columns)])
            if filling.open[row, column] and scores.flat[cell] >= least:
                filling.take(row, column)
                acquisition.condition_on(cell)
            if len(filling.chosen) == filling.pause_at:
                return scores


def _best_apart(scores: Array, count: int, rng: np.random.Generator) -> list[int]:
    """Return those of the `count` best cells that share no row or column with a better one, best first."""
    cells = rng.permutation(np.flatnonzero(scores.ravel() >= np.partition(scores.ravel(), -count)[-count]))
    cells = cells[np.argsort(-scores.flat[cells], kind="stable")[:count]]
    in_row, in_column = (np.unique(places, return_index=True)[1] for places in np.divmod(cells, scores.shape[1]))
    return cells[np.intersect1d(in_row, in_column)].tolist()


def leading(upper_bounds: Array, size: int) -> tuple[Array, Array]:
    """Return the rows and columns with the highest upper bounds: enough to make a table of `size` pairs.

    Rows and columns that tie with the last one are all included.
    """
    by_row, by_column = upper_bounds.max(axis=1), upper_bounds.max(axis=0)
    levels = np.unique(np.append(by_row, by_column))
    levels = levels[np.isfinite(levels)]
    heights, widths = (len(best) - np.searchsorted(np.sort(best), levels) for best in (by_row, by_column))
    level = levels[max(np.count_nonzero(heights * widths >= size) - 1, 0)]
    return np.flatnonzero(by_row >= level), np.flatnonzero(by_column >= level)
