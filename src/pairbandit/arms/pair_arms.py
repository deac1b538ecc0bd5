"""Every pair from two lists, less any that are ruled out."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from pairbandit._checks import row_numbers
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.pair import Pair, trusted_pair
from pairbandit.errors import InvalidInputError, WrongTypeError

_PAIRS_KEPT = 1024
_NO_CELLS = np.empty(0, np.int64)


class PairArms:
    """An immutable set of pairs: any left item with any right item.

    Each side is an `Items` or an array with an item in each row. Policies cache their work on the two
    `Items`, so build a catalogue once and reuse it. `len(arms)` is the number of pairs on offer.
    """

    def __init__(self, left: Any, right: Any) -> None:
        self._left = left if isinstance(left, Items) else Items(left)
        self._right = right if isinstance(right, Items) else Items(right)
        self._sides = (self._left.features, self._right.features)
        self._shape = (self._left.dimension, self._right.dimension)
        self._width = len(self._right)
        # A cell is a pair's place in the whole table: row * width + column.
        self._kept_rows: Array | None = None
        self._kept_columns: Array | None = None
        self._excluded = _NO_CELLS
        self._restricted = False
        self._pairs: dict[int, Pair] = {}

    @property
    def left(self) -> Items:
        return self._left

    @property
    def right(self) -> Items:
        return self._right

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of left and right items, whatever is restricted."""
        return len(self._left), self._width

    def pair(self, left: int, right: int) -> Pair:
        """The pair at these two rows."""
        for side, row, items in (("left", left, self._left), ("right", right, self._right)):
            if not isinstance(row, int | np.integer):
                raise WrongTypeError(f"{side} must be a row number, not {row!r}; Items.row_of finds an id")
            if not 0 <= row < len(items):
                raise InvalidInputError(f"there is no {side} row {row}: the rows are 0 to {len(items) - 1}")
        return self._at(int(left) * self._width + int(right))

    def restrict(
        self,
        *,
        left: Iterable[int] | None = None,
        right: Iterable[int] | None = None,
        exclude: Iterable[tuple[int, int] | Pair] | Array = (),
    ) -> PairArms:
        """The same items and row numbers, keeping only these rows and leaving out these pairs."""
        arms = PairArms(self._left, self._right)
        arms._pairs, arms._restricted = self._pairs, True
        arms._kept_rows = _narrowed("left", self._kept_rows, left, len(self._left))
        arms._kept_columns = _narrowed("right", self._kept_columns, right, self._width)
        cells = np.union1d(self._excluded, self._cells_of(exclude))
        if cells.size and (left is not None or right is not None or self._restricted):
            rows, columns = np.divmod(cells, self._width)
            cells = cells[np.isin(rows, arms._rows) & np.isin(columns, arms._columns)]
        arms._excluded = cells
        if len(arms) == 0:
            raise InvalidInputError("every pair is excluded, so there is nothing to choose from")
        return arms

    def __len__(self) -> int:
        return len(self._rows) * len(self._columns) - len(self._excluded)

    def __repr__(self) -> str:
        return f"PairArms({len(self._left)} x {self._width} items, {len(self):,} pairs on offer)"

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_kept_rows", "_kept_columns", "_excluded", "_restricted")}

    def __reduce__(self) -> tuple[Any, ...]:
        return PairArms, (self._left, self._right), self.__getstate__()

    def _at(self, cell: int) -> Pair:
        pair = self._pairs.get(cell)
        if pair is None:
            row, column = divmod(int(cell), self._width)
            x, z = self._sides[0][row].copy(), self._sides[1][column].copy()
            pair = trusted_pair(x, z, row, column, self._left._id_at(row), self._right._id_at(column))
            if len(self._pairs) >= _PAIRS_KEPT:
                self._pairs.clear()
            self._pairs[cell] = pair
        return pair

    def _cells_of(self, pairs: Iterable[tuple[int, int] | Pair] | Array) -> Array:
        """The cells of (row, row) tuples, and of `Pair`s whose two items are in these lists."""
        if not isinstance(pairs, Iterable):
            raise WrongTypeError("give a list of Pairs or of (left row, right row) tuples")
        if not isinstance(pairs, np.ndarray):
            places = [self._place_of(pair) if isinstance(pair, Pair) else pair for pair in pairs]
            if not all(isinstance(place, tuple | list | np.ndarray) and len(place) == 2 for place in places):
                raise WrongTypeError("give a list of Pairs or of (left row, right row) tuples")
            pairs = np.array([place for place in places if place[0] is not None and place[1] is not None])
        if pairs.size == 0:
            return _NO_CELLS
        if pairs.ndim != 2 or pairs.shape[1] != 2:
            raise InvalidInputError(f"an array of pairs must have two columns, not shape {pairs.shape}")
        rows = row_numbers("the list of pairs", pairs[:, 0], len(self._left))
        return rows * self._width + row_numbers("the list of pairs", pairs[:, 1], self._width)

    def _place_of(self, pair: Pair) -> Any:
        if pair._shape != self._shape:
            raise InvalidInputError(f"a pair has dimensions {pair._shape}, but the arms have {self._shape}")
        return (
            self._left._find(pair.left_id, pair.x, pair.left),
            self._right._find(pair.right_id, pair.z, pair.right),
        )

    @cached_property
    def _rows(self) -> Array:
        return np.arange(len(self._left)) if self._kept_rows is None else self._kept_rows

    @cached_property
    def _columns(self) -> Array:
        return np.arange(self._width) if self._kept_columns is None else self._kept_columns

    @cached_property
    def _excluded_within(self) -> Array:
        """The excluded pairs, as sorted cells of the smaller table of kept rows by kept columns."""
        rows, columns = np.divmod(self._excluded, self._width)
        return np.searchsorted(self._rows, rows) * len(self._columns) + np.searchsorted(self._columns, columns)

    def _from_within(self, cells: Any) -> Any:
        """Cells of the smaller table, as cells of the whole one."""
        rows, columns = np.divmod(cells, len(self._columns))
        return self._rows[rows] * self._width + self._columns[columns]

    @cached_property
    def _allowed(self) -> Array:
        """The whole table: True where a pair is on offer."""
        allowed = np.zeros(self.shape, bool)
        allowed[np.ix_(self._rows, self._columns)] = True
        allowed.flat[self._excluded] = False
        return allowed

    def _random(self, rng: np.random.Generator) -> Pair:
        return self._at(int(self._random_cells(1, rng)[0] if self._restricted else rng.integers(len(self))))

    def _random_cells(self, count: int, rng: np.random.Generator) -> Array:
        """Distinct cells on offer, uniformly, without listing them all."""
        ranks = rng.choice(len(self), count, replace=False)
        if not self._restricted:
            return ranks
        skipped = self._excluded_within - np.arange(len(self._excluded))
        return self._from_within(ranks + np.searchsorted(skipped, ranks, side="right"))


def _narrowed(side: str, kept: Array | None, wanted: Iterable[int] | None, count: int) -> Array | None:
    if wanted is None:
        return kept
    rows = np.unique(row_numbers(side, wanted, count))
    return rows if kept is None else np.intersect1d(kept, rows)
