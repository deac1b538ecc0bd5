"""A batch that is filled one pair at a time, within caps on rows, on columns and on groups of them."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from pairbandit._types import Array, OnProgress
from pairbandit.errors import InvalidInputError

#: When a batch has run into its caps, it is completed from at most this many other pairs.
_MOST_SPARES = 40_000
Place = TypeVar("Place", int, Array)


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
    If the table `is_symmetric`, a cell and its mirror image are one pair, and a cap counts an item in either place.
    """

    def __init__(
        self, allowed: Array, count: int, caps: Sequence[Cap] = (), on_progress: OnProgress | None = None,
        is_symmetric: bool = False,
    ) -> None:  # fmt: skip
        self._is_symmetric = is_symmetric
        self._allowed, self.open, self.count = allowed, allowed.copy(), count
        self._caps, self._on_progress = [cap for cap in caps if cap.most < count], on_progress
        self._uses = [np.zeros(cap.labels.max() + 1, int) for cap in self._caps]
        self.chosen: list[int] = []
        self.pause_at = count
        self._untried: Array | None = None

    @property
    def wants_more(self) -> bool:
        return len(self.chosen) < self.pause_at and bool(self.open.any())

    def turn_to(self, cells: Array, until: int, untried: Array | None = None) -> None:
        """Continue among the cells that the table `cells` marks, until the batch has `until` pairs in all.

        With `untried`, each of them must bring in a new level. It has a row for each factor, with each column's level,
        or -1 where that level has been tried.
        """
        self.open, self.pause_at = cells.copy(), until
        self.open.flat[self.chosen] = False
        self._untried = None if untried is None else untried.copy()
        self._keep_to_untried([cell % self.open.shape[1] for cell in self.chosen])
        for cap, uses in zip(self._caps, self._uses):
            (self.open.T if cap.axis else self.open)[uses[cap.labels] >= cap.most] = False
        if self._is_symmetric:
            self.open &= self.open.T

    def take(self, row: int, column: int) -> None:
        self.chosen.append(row * self.open.shape[1] + column)
        views = (self.open, self.open.T)[: 1 + self._is_symmetric]
        for table in views:
            table[row, column] = False
        self._keep_to_untried([column])
        for cap, uses in zip(self._caps, self._uses):
            for label in {cap.labels[item] for item in self._counted(cap, row, column)}:
                uses[label] += 1
                for table in views if uses[label] == cap.most else ():
                    (table.T if cap.axis else table)[cap.labels == label] = False
        if self._on_progress:
            self._on_progress(len(self.chosen), self.count)

    def completed(self, rng: np.random.Generator) -> Array:
        """Return the batch's cells.

        If the caps closed every cell before the batch was full, as few of the chosen pairs as possible are swapped for
        others that let it fill.
        """
        if len(self.chosen) == self.count:
            return np.array(self.chosen)
        others = self._allowed.copy()
        others.flat[self.chosen] = False
        spares = rng.permutation(np.flatnonzero(np.triu(others & others.T) if self._is_symmetric else others))
        spares = spares[:_MOST_SPARES]
        cells = np.append(self.chosen, spares).astype(np.int64)
        worth = np.append(np.linspace(2, 1.5, len(self.chosen)), np.zeros(len(spares))) + 2 * self.count
        kept = cells[self._best_within_caps(cells, worth)]
        if len(kept) < self.count:
            raise CapsError(f"only {len(kept):,} pairs fit within the caps, not {self.count:,}", argument="where")
        return kept

    def _keep_to_untried(self, taken: list[int]) -> None:
        if self._untried is not None:
            for levels in self._untried:
                levels[np.isin(levels, levels[taken])] = -1
            self.open[:, (self._untried < 0).all(axis=0)] = False

    def _counted(self, cap: Cap, row: Place, column: Place) -> tuple[Place, ...]:
        """Return the items of a pair that a cap counts."""
        return (row, column) if self._is_symmetric else (column if cap.axis else row,)

    def _best_within_caps(self, cells: Array, worth: Array) -> Array:
        """Mark the cells with the highest total `worth` that fit the caps, found by integer programming."""
        from scipy.optimize import LinearConstraint, milp
        from scipy.sparse import csr_matrix

        places, each = np.divmod(cells, self.open.shape[1]), np.arange(len(cells))
        limits = [LinearConstraint(np.ones((1, len(cells))), ub=self.count)]
        for cap in self._caps:
            labels = np.concatenate([cap.labels[items] for items in self._counted(cap, *places)])
            uses = csr_matrix((np.ones(len(labels)), (labels, np.resize(each, len(labels)))))
            limits.append(LinearConstraint(uses.minimum(1), ub=cap.most))
        options = {"mip_rel_gap": 0.01 / self.count}
        return milp(-worth, constraints=limits, integrality=np.ones(len(cells)), bounds=(0, 1), options=options).x > 0.5
