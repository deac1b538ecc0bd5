"""The results of a screen, as arrays."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from pairbandit._types import ABOVE, BELOW, WORST, Array
from pairbandit.models.key_index import KeyIndex
from pairbandit.searchspace.readouts import Readout


def _keys(rows: Array, columns: Array) -> Array:
    """Pack each pair's left and right row into one integer."""
    return (rows.astype(np.int64) << 32) + columns


class Findings(NamedTuple):
    """A screen's results, as arrays with one entry for each measured value.

    Attributes:
        pairs: The rows of the left and the right item.
        readouts: The index of the readout.
        values: The value, in the readout's own unit.
        censoring: Whether the value is exact or a limit: EXACT, BELOW, ABOVE or WORST.
        plates: The number of the plate.
    """

    pairs: Array
    readouts: Array
    values: Array
    censoring: Array
    plates: Array

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[float | None]] | Array) -> Self:
        """Build findings, all of one plate, from rows of (left row, right row, readout, value, censoring)."""
        table = np.array(rows, float).reshape(-1, 5)
        pairs, plates = table[:, :2].astype(np.int64), np.zeros(len(table), np.int64)
        return cls(pairs, table[:, 2].astype(int), table[:, 3], table[:, 4].astype(np.int8), plates)

    def part(self, which: Array) -> "Findings":
        return Findings(*(column[which] for column in self))

    def of(self, readout: int) -> "Findings":
        return self.part(self.readouts == readout)

    @property
    def pair_numbers(self) -> Array:
        """A number for each result, from 0 up, that is the same only for results of the same pair."""
        return np.unique(_keys(*self.pairs.T), return_inverse=True)[1]

    def counts_at(self, rows: Array, columns: Array) -> Array:
        """Count the results of each of these pairs. The rows and columns broadcast."""
        return self._totals(None, rows, columns).astype(np.int64)

    def means_at(self, rows: Array, columns: Array) -> Array:
        """Return each of these pairs' mean result, or NaN if it has none. A limit counts as its value."""
        counts = self.counts_at(rows, columns)
        return np.divide(
            self._totals(self.values, rows, columns), counts, out=np.full(counts.shape, np.nan), where=counts > 0
        )

    def _totals(self, weights: Array | None, rows: Array, columns: Array) -> Array:
        (keys, which), wanted = np.unique(_keys(*self.pairs.T), return_inverse=True), _keys(rows, columns)
        return np.append(np.bincount(which, weights), 0)[KeyIndex(keys).find(wanted.ravel())].reshape(wanted.shape)

    def with_values(self, readouts: Sequence[Readout]) -> "Findings":
        """Drop the failures, and turn each WORST result into a limit.

        The limit is at the readout's worst measured value or, if nothing is measured, at its bound.
        """
        values, censoring = self.values.copy(), self.censoring.copy()
        for index in np.unique(self.readouts[censoring == WORST]):
            readout, is_own = readouts[index], self.readouts == index
            is_maximised, measured = readout.goal == "maximise", self.values[is_own & ~np.isnan(self.values)]
            bound = (readout.bounds or (None, None))[not is_maximised]
            bound = np.nan if bound is None or (readout.scale == "log" and bound <= 0) else bound
            is_worst = is_own & (self.censoring == WORST)
            values[is_worst] = (measured.min() if is_maximised else measured.max()) if len(measured) else bound
            censoring[is_worst] = BELOW if is_maximised else ABOVE
        return self._replace(values=values, censoring=censoring).part(~np.isnan(values))
