"""Deciding whether each side of a search space is listed in full or searched, and listing it."""

from dataclasses import replace

import numpy as np

from pairbandit._types import Array
from pairbandit.errors import TooLargeError
from pairbandit.models.surrogate import MAX_ITEMS, MAX_PAIRS
from pairbandit.searchspace.side import Side
from pairbandit.searchspace.space import Space
from pairbandit.tables.cells import MAX_CELLS

#: Settings with ranges, or without sides, are listed up to this many combinations. Searching more is quicker.
_MOST_SETTINGS = 10_000
#: Beside a side that is searched, the left and the right one are listed up to these sizes.
_MOST_BESIDE_A_SEARCH = (5000, 1000)
#: The most rows of a table that a space without sides can keep to.
_MOST_SEEN = 1_000_000


def classified(space: Space) -> Space:
    """Return the space with each side marked as listed or searched. That follows from the factors alone."""
    has_ranges = [not space.has_sides or any(own.range for own in side.factors) for side in space.sides]
    sizes, is_free = [side.size for side in space.sides], [not side.only_seen for side in space.sides]
    searched = [
        free and (size > (_MOST_SETTINGS if ranged else MAX_ITEMS) or (not ranged and _is_too_wide(side)))
        for side, size, free, ranged in zip(space.sides, sizes, is_free, has_ranges)
    ]
    if any(searched) or sizes[0] * sizes[1] > MAX_PAIRS:
        searched = [
            own or (free and size > most)
            for own, free, size, most in zip(searched, is_free, sizes, _MOST_BESIDE_A_SEARCH)
        ]
    left, right = (
        replace(side, is_searched=own, has_coordinates=bool(side.factors) and (own or ranged))
        for side, own, ranged in zip(space.sides, searched, has_ranges)
    )
    return replace(space, sides=(left, right))


def listed(space: Space) -> Space:
    """Return the space with every allowed combination among the items of each side that is not searched."""
    space = classified(space)
    for axis, side in enumerate(space.sides):
        if side.factors and not (side.is_searched or side.only_seen):
            grids = np.meshgrid(*(np.flatnonzero(factor.offered) for factor in side.factors), indexing="ij")
            crossing = np.stack(grids, axis=-1).reshape(-1, len(side.factors))
            space = space.with_side(axis, side.with_items(crossing[space.allows(axis, crossing)])[0])
    sizes = [1 if side.is_searched else side.size for side in space.sides]
    most = MAX_ITEMS if space.has_sides else _MOST_SEEN
    if max(sizes) > most or sizes[0] * sizes[1] > MAX_PAIRS:
        raise TooLargeError(
            f"the table has {' x '.join(f'{size:,}' for size in sizes if size > 1)} combinations to keep to, past the "
            f"limit of {most:,} a side and {MAX_PAIRS:,} pairs"
        )
    return space


def keeping_to(space: Space, levels: Array, axes: list[int]) -> Space:
    """Return the space with only the combinations in `levels` on the sides `axes`. A row has a level of each factor.

    The amounts of a range are then those in these rows, as far as they lie between its ends.
    """
    for axis in axes:
        side, own = space.sides[axis], levels[:, space.places(axis)]
        factors = [factor.keeping_to(rows) if factor.range else factor for factor, rows in zip(side.factors, own.T)]
        seen = Side(side.name, factors, own[:0]).with_items(own)[0]
        space = space.with_side(axis, replace(seen, only_seen=True))
    return listed(space)


def _is_too_wide(side: Side) -> bool:
    return len(side.factors) > 1 and side.size * sum(own.features.shape[1] for own in side.factors) > MAX_CELLS
