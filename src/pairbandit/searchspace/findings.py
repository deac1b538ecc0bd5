"""The results of a screen, as arrays."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from pairbandit._types import ABOVE, BELOW, WORST, Array
from pairbandit.models.key_index import KeyIndex
from pairbandit.searchspace.readouts import Readout


def _keys(rows: Array, columns: Array) -> Array:
    return (rows.astype(np.int64) << 32) + columns


class Findings(NamedTuple):
    """Measured values in their own units, one a row. Each has a (left row, right row) and a plate's number."""

    pairs: Array
    readouts: Array
    values: Array
    censoring: Array
    plates: Array

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[float | None]] | Array) -> Self:
        """From a left row, a right row, a readout, a value and a censoring in each. All are of one plate."""
        table = np.array(rows, float).reshape(-1, 5)
        pairs, plates = table[:, :2].astype(np.int64), np.zeros(len(table), np.int64)
        return cls(pairs, table[:, 2].astype(int), table[:, 3], table[:, 4].astype(np.int8), plates)

    def part(self, which: Array) -> "Findings":
        return Findings(*(column[which] for column in self))

    def of(self, readout: int) -> "Findings":
        return self.part(self.readouts == readout)

    @property
    def pair_numbers(self) -> Array:
        """Numbers from 0 up that are equal only for the same pair."""
        return np.unique(_keys(*self.pairs.T), return_inverse=True)[1]

    def counts_at(self, rows: Array, columns: Array) -> Array:
        """How many results each of these pairs has. The rows and columns broadcast."""
        return self._totals(None, rows, columns).astype(np.int64)

    def means_at(self, rows: Array, columns: Array) -> Array:
        """Each of these pairs' mean result, with a limit taken for the value; NaN where it has none."""
        counts = self.counts_at(rows, columns)
        return np.divide(
            self._totals(self.values, rows, columns), counts, out=np.full(counts.shape, np.nan), where=counts > 0
        )

    def _totals(self, weights: Array | None, rows: Array, columns: Array) -> Array:
        (keys, which), wanted = np.unique(_keys(*self.pairs.T), return_inverse=True), _keys(rows, columns)
        return np.append(np.bincount(which, weights), 0)[KeyIndex(keys).find(wanted.ravel())].reshape(wanted.shape)

    def with_values(self, readouts: Sequence[Readout]) -> "Findings":
        """Without the failures. A WORST result becomes a limit, at its readout's worst value or else at its bound."""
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
