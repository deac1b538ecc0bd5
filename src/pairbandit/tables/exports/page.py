"""One sheet of an export, from which blocks are taken as they are found."""

from collections.abc import Callable, Iterable
from copy import copy
from typing import NamedTuple

from pairbandit.tables.cells import Cell, Cells, as_text
from pairbandit.tables.wells import SHAPES

_MOST_CAPTIONS = 12


class Expected(NamedTuple):
    """What the campaign knows that helps to read an export.

    Attributes:
        wells: The size of the plate, without which a grid that has no labels could not be placed.
        is_readout: Whether a header names what is measured.
        is_factor: Whether a header names a factor, whose numbers are no readings.
        is_control: Whether a word, such as "blank", may stand in a list in place of a well.
    """

    wells: int
    is_readout: Callable[[str], bool] = lambda title: False
    is_factor: Callable[[str], bool] = lambda title: False
    is_control: Callable[[str], bool] = lambda text: False

    @property
    def shape(self) -> tuple[int, int]:
        """The plate's numbers of rows and columns."""
        return SHAPES[self.wells]


class Page:
    """A sheet's cells by row and column, from 0. A cell past the edge, or in a block already taken, reads as empty."""

    def __init__(self, name: str, cells: Cells) -> None:
        self.name, self.separator, self.is_turned = name, cells.separator, False
        self._rows, self._first_number = [list(row) for row in cells.rows], 0 if cells.typed else 1
        self._taken_rows: set[int] = set()
        self.height, self.width = len(self._rows), max(map(len, self._rows), default=0)

    def turned(self) -> "Page":
        """Return a transposed view that shares these cells, so that one search also finds a layout on its side."""
        view = copy(self)
        view.is_turned, view.height, view.width = True, self.width, self.height
        return view

    def upright(self, row: int, column: int) -> tuple[int, int]:
        """Convert a row and column of this view, which may be transposed, to those of the file."""
        return (column, row) if self.is_turned else (row, column)

    def cell(self, row: int, column: int) -> Cell:
        row, column = self.upright(row, column)
        return self._rows[row][column] if 0 <= row < len(self._rows) and 0 <= column < len(self._rows[row]) else ""

    def text(self, row: int, column: int) -> str:
        return as_text(self.cell(row, column))

    def row(self, row: int) -> list[Cell]:
        if self.is_turned:
            return [self.cell(row, column) for column in range(self.width)]
        return self._rows[row] if 0 <= row < self.height else []

    def is_ragged(self, places: Iterable[tuple[int, int]]) -> bool:
        """Whether the file's lines that hold these cells differ in their number of cells."""
        return len({len(self._rows[self.upright(*place)[0]]) for place in places}) > 1

    def is_blank(self, row: int) -> bool:
        return all(cell == "" for cell in self.row(row))

    def row_number(self, row: int, column: int) -> int:
        """Return the number of the cell's row, as a spreadsheet shows it."""
        return self.upright(row, column)[0] + self._first_number

    def take(self, rows: Iterable[int], columns: range) -> None:
        """Empty a block's cells, so that no later search finds them again."""
        for row, column in (self.upright(row, column) for row in rows for column in columns):
            self._taken_rows.add(row)
            if column < len(self._rows[row]):
                self._rows[row][column] = ""

    def captions(self, row: int, columns: range) -> list[str]:
        """Return the lines of text above a block, nearest first, as far back as the block before it.

        Of each line, only the cells over the block's `columns` are used, unless those are all empty.
        """
        top, left = self.upright(row, columns.start)
        lines = []
        for above in range(top - 1, max(top - _MOST_CAPTIONS, 0) - 1, -1):
            if above in self._taken_rows:
                break
            over = [] if self.is_turned else self._rows[above][left : columns.stop]
            cells = [cell for cell in over if cell != ""] or [cell for cell in self._rows[above] if cell != ""]
            lines.append(" ".join(map(as_text, cells)))
        return list(filter(None, lines))
