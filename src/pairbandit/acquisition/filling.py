"""A batch that is filled one pair at a time, within caps on rows, on columns and on groups of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array, OnProgress
from pairbandit.errors import InvalidInputError

#: When a batch has run into its caps, it is completed from at most this many other pairs.
_MOST_SPARES = 40_000


class Cap(NamedTuple):
    """Allows at most `most` pairs for each label. `labels` are the rows' if `axis` is 0, and the columns' if 1."""

    axis: int
    labels: Array
    most: int


class CapsError(InvalidInputError):
    """The batch does not fit within its caps."""


class Repeats(NamedTuple):
    """Asks that a batch start with up to `size` repeats, from the measured pairs that the table `cells` marks."""

    cells: Array
    size: int


class Filling:
    """A batch that is being filled. `open` marks the cells that may still be taken, and `chosen` lists the taken.

    Whatever fills it stops at `pause_at` pairs, so that several acquisition functions can fill one batch in turns.
    """

    def __init__(
        self, allowed: Array, count: int, caps: Sequence[Cap] = (), on_progress: OnProgress | None = None
    ) -> None:
        self._allowed, self.open, self.count = allowed, allowed.copy(), count
        self._caps, self._on_progress = [cap for cap in caps if cap.most < count], on_progress
        self._uses = [np.zeros(cap.labels.max() + 1, int) for cap in self._caps]
        self.chosen: list[int] = []
        self.pause_at = count

    @property
    def wants_more(self) -> bool:
        return len(self.chosen) < self.pause_at and bool(self.open.any())

    def turn_to(self, cells: Array, until: int) -> None:
        """Continue among the cells that the table `cells` marks, until the batch has `until` pairs in all."""
        self.open, self.pause_at = cells.copy(), until
        self.open.flat[self.chosen] = False
        for cap, uses in zip(self._caps, self._uses):
            (self.open.T if cap.axis else self.open)[uses[cap.labels] >= cap.most] = False

    def take(self, row: int, column: int) -> None:
        self.chosen.append(row * self.open.shape[1] + column)
        self.open[row, column] = False
        for cap, uses in zip(self._caps, self._uses):
            label = cap.labels[column if cap.axis else row]
            uses[label] += 1
            if uses[label] == cap.most:
                (self.open.T if cap.axis else self.open)[cap.labels == label] = False
        if self._on_progress:
            self._on_progress(len(self.chosen), self.count)

    def completed(self, rng: np.random.Generator) -> Array:
        """Return the batch's cells.

        If the caps closed every cell before the batch was full, as few of the chosen pairs as possible are swapped for
        others that let it fill.
        """
        if len(self.chosen) == self.count:
            return np.array(self.chosen)
        spares = rng.permutation(np.setdiff1d(np.flatnonzero(self._allowed), self.chosen))[:_MOST_SPARES]
        cells = np.append(self.chosen, spares).astype(np.int64)
        worth = np.append(np.linspace(2, 1.5, len(self.chosen)), np.zeros(len(spares))) + 2 * self.count
        kept = cells[self._best_within_caps(cells, worth)]
        if len(kept) < self.count:
            raise CapsError(f"only {len(kept):,} pairs fit within the caps, not {self.count:,}", argument="where")
        return kept

    def _best_within_caps(self, cells: Array, worth: Array) -> Array:
        """Mark the cells with the highest total `worth` that fit the caps, found by integer programming."""
        from scipy.optimize import LinearConstraint, milp
        from scipy.sparse import csr_matrix

        places, each = np.divmod(cells, self.open.shape[1]), np.arange(len(cells))
        limits = [LinearConstraint(np.ones((1, len(cells))), ub=self.count)]
        for cap in self._caps:
            uses = csr_matrix((np.ones(len(cells)), (cap.labels[places[cap.axis]], each)))
            limits.append(LinearConstraint(uses, ub=cap.most))
        options = {"mip_rel_gap": 0.01 / self.count}
        return milp(-worth, constraints=limits, integrality=np.ones(len(cells)), bounds=(0, 1), options=options).x > 0.5
