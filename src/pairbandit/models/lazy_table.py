"""Tables of left by right items that are worked out only when they are needed, and in blocks if they are large."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from pairbandit._types import Array
from pairbandit.models.key_index import KeyIndex

#: A block has at most this many pairs, and this many items a side, which keeps its temporary arrays to tens of MB.
_BLOCK_PAIRS, _BLOCK_SIDE = 1_000_000, 4096
_CELLS_AT_ONCE = 1000


def blocks(shape: tuple[int, ...]) -> Iterator[tuple[slice, slice]]:
    """Yield the rows and columns of blocks that cover a table."""
    across = min(shape[1], _BLOCK_SIDE, max(_BLOCK_PAIRS // max(shape[0], 1), 1000))
    down = min(_BLOCK_PAIRS // max(across, 1), _BLOCK_SIDE)
    for top in range(0, shape[0], down):
        for start in range(0, shape[1], across):
            yield slice(top, top + down), slice(start, start + across)


def is_large(shape: tuple[int, ...]) -> bool:
    return shape[0] * shape[1] > _BLOCK_PAIRS or max(shape) > _BLOCK_SIDE


def by_blocks(shape: tuple[int, ...], block_of: Callable[[Array, Array], Array]) -> Array:
    """Assemble a whole table from `block_of(rows, columns)`, which may also return a stack of tables."""
    rows, columns = np.arange(shape[0]), np.arange(shape[1])
    if not is_large(shape):
        return block_of(rows, columns)
    table = np.empty(0)
    for down, across in blocks(shape):
        block = block_of(rows[down], columns[across])
        if table.size == 0:
            table = np.empty((*block.shape[:-2], *shape), block.dtype)
        table[..., down, across] = block
    return table


class LazyTable:
    """A table that is computed on demand: `block_of(rows, columns)` returns its values there.

    A large table is held in memory only if `whole` is used.
    """

    def __init__(self, shape: tuple[int, ...], block_of: Callable[[Array, Array], Array]) -> None:
        self.shape, self._block_of = shape, block_of

    @classmethod
    def of(cls, table: Array) -> "LazyTable":
        lazy = cls(table.shape, lambda rows, columns: table[np.ix_(rows, columns)])
        lazy.whole = table
        return lazy

    @classmethod
    def sparse(cls, shape: tuple[int, ...], rows: Array, columns: Array, values: Array) -> "LazyTable":
        """Make a table with these values at these distinct places, and 0 elsewhere."""

        def block_of(down: Array, across: Array) -> Array:
            block = np.zeros((len(down), len(across)), values.dtype)
            i, j = KeyIndex(down).find(rows), KeyIndex(across).find(columns)
            inside = (i >= 0) & (j >= 0)
            block[i[inside], j[inside]] = values[inside]
            return block

        return cls(shape, block_of)

    @cached_property
    def whole(self) -> Array:
        return by_blocks(self.shape, self._block_of)

    def block(self, rows: Array, columns: Array) -> Array:
        if self._is_held:
            return self.whole[np.ix_(rows, columns)]
        return by_blocks((len(rows), len(columns)), lambda down, across: self._block_of(rows[down], columns[across]))

    def part(self, rows: Array, columns: Array) -> "LazyTable":
        return LazyTable((len(rows), len(columns)), lambda down, across: self.block(rows[down], columns[across]))

    def at(self, cells: Array) -> Array:
        """The values at these flat positions."""
        if self._is_held:
            return self.whole.flat[cells]
        values = []
        for start in range(0, len(cells), _CELLS_AT_ONCE):
            sides = np.divmod(cells[start : start + _CELLS_AT_ONCE], self.shape[1])
            (rows, down), (columns, across) = (np.unique(side, return_inverse=True) for side in sides)
            values.append(self._block_of(rows, columns)[down, across])
        return np.concatenate([[], *values])

    @property
    def _is_held(self) -> bool:
        return "whole" in vars(self) or not is_large(self.shape)


def row_groups(shape: tuple[int, ...]) -> list[slice]:
    """Groups of whole rows, each with about as many pairs as a block."""
    step = max(_BLOCK_PAIRS // shape[1], 1)
    return [slice(top, top + step) for top in range(0, shape[0], step)]
