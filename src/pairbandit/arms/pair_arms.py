"""The finite arm set of every pair from two lists, less any that are ruled out."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pairbandit._checks import row_numbers
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.offer import NO_CELLS, Offer
from pairbandit.arms.pair import Pair, trusted_pair
from pairbandit.errors import InvalidInputError, WrongTypeError

#: A reference to an item: text is its id, and an integer is always its row.
Place = int | str
Pairs = Iterable[tuple[Place, Place] | Pair] | Array
_PAIRS_KEPT = 1024
_NOT_PAIRS = "give a list of Pairs or of (left, right) tuples"


class PairArms:
    """An immutable set of pairs: any left item with any right item.

    Policies cache their work on the two `Items`, so build a catalogue once and reuse it. `len(arms)` is the number of
    pairs on offer. Wherever an item is named, text is its id, and an integer is always its row.

    `cells_of_pairs` is for the library's own packages, and is not part of the documented interface.

    Args:
        left, right: Each side's `Items`, or an array with an item in each row.

    Attributes:
        left, right: The two sides, as `Items`.
        shape: The numbers of left and right items. `restrict` does not change it.
        dimensions: The numbers of features of a left and a right item.
        offer: A read-only table of the pairs on offer, for a policy to choose from.

    >>> import numpy as np, pairbandit as pb
    >>> arms = pb.PairArms(pb.Items(np.eye(2), ids=["a", "b"]), np.eye(3))
    >>> arms.pair("b", 2)
    Pair(left=1, right=2, left_id='b')
    >>> arms.restrict(right=[0, 1], exclude=[("a", 0)])
    PairArms(2 x 3 items, 3 pairs on offer)
    """

    def __init__(self, left: Items | ArrayLike, right: Items | ArrayLike) -> None:
        self._left = left if isinstance(left, Items) else Items(left)
        self._right = right if isinstance(right, Items) else Items(right)
        self.dimensions = (self._left.dimension, self._right.dimension)
        self.offer = Offer((self._left.features, self._right.features), _pair_maker(self._left, self._right))

    @property
    def left(self) -> Items:
        return self._left

    @property
    def right(self) -> Items:
        return self._right

    @property
    def shape(self) -> tuple[int, int]:
        return self.offer.shape

    def pair(self, left: Place, right: Place) -> Pair:
        """Return the pair of these two items, each given by its id (text) or its row (an integer)."""
        return self.offer.pair(_row("left", left, self._left) * self.shape[1] + _row("right", right, self._right))

    def random(self, rng: np.random.Generator) -> Pair:
        """Draw one of the pairs on offer, uniformly."""
        offer = self.offer
        return offer.pair(int(offer.random_cells(1, rng)[0] if offer.restricted else rng.integers(len(offer))))

    def restrict(
        self, *, left: Iterable[Place] | None = None, right: Iterable[Place] | None = None, exclude: Pairs = ()
    ) -> PairArms:
        """Put fewer pairs on offer.

        Args:
            left, right: The ids or rows of the items to keep on each side. None keeps all that are on offer.
            exclude: The pairs to leave out: `Pair`s, (left, right) tuples, or an array with two columns.

        Returns:
            A new arm set with the same items and the same row numbers.
        """
        offer = self.offer
        rows = offer.rows if left is None else _among(offer.rows, rows_in("left", left, self._left))
        columns = offer.columns if right is None else _among(offer.columns, rows_in("right", right, self._right))
        cells = np.union1d(offer.excluded, self.cells_of_pairs(exclude))
        if cells.size and (len(rows), len(columns)) != self.shape:
            cells = cells[np.isin(cells // self.shape[1], rows) & np.isin(cells % self.shape[1], columns)]
        cells.flags.writeable = False
        arms = PairArms(self._left, self._right)
        arms.offer = Offer(offer.features, offer.pair, rows, columns, cells)
        if len(arms) == 0:
            raise InvalidInputError("every pair is excluded, so there is nothing to choose from")
        return arms

    def __len__(self) -> int:
        return len(self.offer)

    def __repr__(self) -> str:
        return f"PairArms({self.shape[0]} x {self.shape[1]} items, {len(self):,} pairs on offer)"

    def __reduce__(self) -> tuple[Any, ...]:
        offer = self.offer
        limits = (offer.rows, offer.columns, offer.excluded) if offer.restricted else ()
        return offered, (self._left, self._right, *limits)

    def cells_of_pairs(self, pairs: Pairs) -> Array:
        """Convert `Pair`s and (left, right) tuples to cells. A `Pair` is skipped if the lists lack either item."""
        if not isinstance(pairs, Iterable):
            raise WrongTypeError(_NOT_PAIRS)
        if not isinstance(pairs, np.ndarray):
            places: list[object] = []
            for pair in pairs:
                if not isinstance(pair, Pair):
                    places.append(pair)
                elif None not in (place := self._place_of(pair)):
                    places.append(place)
            if not all(isinstance(place, tuple | list | np.ndarray) and len(place) == 2 for place in places):
                raise WrongTypeError(_NOT_PAIRS)
            pairs = np.array(places, object)
        if pairs.size == 0:
            return NO_CELLS
        if pairs.ndim != 2 or pairs.shape[1] != 2:
            raise InvalidInputError(f"an array of pairs must have two columns, not shape {pairs.shape}")
        rows = rows_in("the list of pairs", pairs[:, 0], self._left)
        return rows * self.shape[1] + rows_in("the list of pairs", pairs[:, 1], self._right)

    def _place_of(self, pair: Pair) -> tuple[int | None, int | None]:
        """Return the rows of a pair's two items, with None for an item that is not in its list."""
        if pair._shape != self.dimensions:
            raise InvalidInputError(f"a pair has dimensions {pair._shape}, but the arms have {self.dimensions}")
        return (
            self._left._find(pair.left_id, pair.x, pair.left, pair.left_features),
            self._right._find(pair.right_id, pair.z, pair.right, pair.right_features),
        )


def offered(
    left: Items, right: Items, rows: Array | None = None, columns: Array | None = None, excluded: Array = NO_CELLS
) -> PairArms:
    """Build an arm set restricted to `rows`, `columns` and `excluded`, which come from an offer of the same shape."""
    excluded.flags.writeable = False  # an array that was pickled comes back writeable
    arms = PairArms(left, right)
    arms.offer = Offer(arms.offer.features, arms.offer.pair, rows, columns, excluded)
    return arms


def rows_in(name: str, places: Iterable[Place], items: Items) -> Array:
    """Convert a list of ids or rows, or a single id, to rows. `name` is what an error message calls the list."""
    if isinstance(places, str):
        places = [places]
    if isinstance(places, Iterable) and getattr(getattr(places, "dtype", None), "kind", "O") in "OUT":
        places = [items.row_of(place) if isinstance(place, str) else place for place in places]
    return row_numbers(name, places, len(items))


def _among(kept: Array, wanted: Array) -> Array:
    """Intersect `wanted` with the sorted `kept`, at a cost that hardly grows with a catalogue's size."""
    wanted = np.unique(wanted)
    return wanted[kept[np.searchsorted(kept, wanted) % len(kept)] == wanted]


def _row(side: str, place: Place, items: Items) -> int:
    if isinstance(place, str):
        return items.row_of(place)
    if not isinstance(place, int | np.integer):
        raise WrongTypeError(f"{side} must be a row number or an id, not {place!r}")
    if not 0 <= place < len(items):
        raise InvalidInputError(f"there is no {side} row {place}: the rows are 0 to {len(items) - 1}")
    return int(place)


def _pair_maker(left: Items, right: Items) -> Callable[[int], Pair]:
    """Return a function from a cell to its `Pair`. It caches pairs, since a policy often plays the same few."""
    kept: dict[int, Pair] = {}

    def pair_at(cell: int) -> Pair:
        pair = kept.get(cell)
        if pair is None:
            row, column = divmod(int(cell), len(right))
            _row("left", row, left)
            x, z = left.features[row].copy(), right.features[column].copy()
            pair = trusted_pair(x, z, row, column, left.id_at(row), right.id_at(column))
            if left.named_features or right.named_features:
                pair = pair.with_fields(left_features=left._names_at(row), right_features=right._names_at(column))
            if len(kept) >= _PAIRS_KEPT:
                kept.clear()
            kept[cell] = pair
        return pair

    return pair_at
