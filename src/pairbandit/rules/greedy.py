"""Filling a batch with the most wanted pair, again and again, without scoring every pair every time."""

from typing import Protocol

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.ties import best_cell
from pairbandit.rules.batches import Outlook
from pairbandit.rules.filling import Filling

#: A table of this many pairs is scored in well under a millisecond, so it is not worth cutting down.
_SMALL = 4096


class FallingOutlook(Outlook, Protocol):
    """An outlook whose scores can only fall as pairs are promised."""

    def ceilings(self) -> Array:
        """A fresh table of upper bounds on the scores."""

    def part(self, rows: Array, columns: Array) -> Outlook:
        """The outlook on these rows and columns. A promise to it is one to the whole."""


def fill_lazily(outlook: FallingOutlook, filling: Filling, rng: np.random.Generator) -> None:
    """Work on the rows and columns with the highest ceilings, and widen them when a ceiling outside is higher."""
    ceilings, size = outlook.ceilings(), max(_SMALL, 8 * filling.count)
    while filling.wants_more:
        ceilings[~filling.open] = -np.inf
        rows, columns = leading(ceilings, size)
        ceilings[np.ix_(rows, columns)] = -np.inf
        part = outlook.part(rows, columns)
        ceilings[np.ix_(rows, columns)] = fill_from(part, rows, columns, filling, rng, ceilings.max())
        size = 3 * max(size, len(rows) * len(columns))


def fill_from(
    outlook: Outlook, rows: Array, columns: Array, filling: Filling, rng: np.random.Generator, least: float = -np.inf
) -> Array:
    """Take pairs of these rows and columns for as long as they score at least `least`. Returns the last scores."""
    while True:
        scores = np.where(filling.open[np.ix_(rows, columns)], outlook.scores(), -np.inf)
        best = scores.max()
        if best < least or best == -np.inf:
            return scores
        cell = best_cell(scores, rng)
        filling.take(int(rows[cell // len(columns)]), int(columns[cell % len(columns)]))
        outlook.expect(cell)
        if len(filling.chosen) == filling.pause_at:
            return scores


def leading(ceilings: Array, size: int) -> tuple[Array, Array]:
    """The rows and columns that reach the highest level at which they make a table of `size` pairs. Ties all count."""
    by_row, by_column = ceilings.max(axis=1), ceilings.max(axis=0)
    levels = np.unique(np.append(by_row, by_column))
    levels = levels[np.isfinite(levels)]
    heights, widths = (len(best) - np.searchsorted(np.sort(best), levels) for best in (by_row, by_column))
    level = levels[max(np.count_nonzero(heights * widths >= size) - 1, 0)]
    return np.flatnonzero(by_row >= level), np.flatnonzero(by_column >= level)
