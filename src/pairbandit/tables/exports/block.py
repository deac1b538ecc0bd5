"""A block, which holds one reading for each of some wells, and the tests of what counts as a reading."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pairbandit.tables.cells import Cell, Date, UnsavedFormula, as_text
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import BLANKS, as_limit, count_numbers, is_number, is_result, unit_of_cell
from pairbandit.tables.sheet import Sheet

_OVERFLOW = re.compile(r"[#>* ]*(?:ovr?f(?:lw?)?|ofl|over(?: ?(?:flow|range|load))?|sat(?:urated)?)[!.* ]*")


@dataclass(frozen=True)
class Block:
    """One read of a plate, or of a part of one.

    Attributes:
        sheet: A row for each well, with the wells in its first column. A list keeps its other columns.
        column: The column of the readings.
        place: The key that sorts blocks: the row and column in the file, then the number among the reads there.
        name: The header of a list's column, or the corner of a grid; it may name a readout and its unit.
        label: What else it is called within the block, such as a wavelength or a time.
        captions: The lines above it, nearest first.
        remarks: Warnings to give if it is read.
        fault: The error to give if it is chosen, or None if it can be read.
        is_list: Whether it is a column of a list of wells, and not a grid.
    """

    sheet: Sheet
    column: int
    place: tuple[int, ...]
    name: str = ""
    label: str = ""
    captions: Sequence[str] = ()
    remarks: Sequence[str] = ()
    fault: str | None = None
    is_list: bool = False

    @property
    def wells(self) -> list[str]:
        return self.sheet.texts(0)

    @property
    def cells(self) -> Sequence[Cell]:
        return self.sheet.columns[self.column]

    @property
    def readings(self) -> dict[str, str]:
        """The text of each well that has any."""
        return {well: text for well, text in zip(self.wells, map(as_text, self.cells)) if text}


def is_reading(cell: Cell) -> bool:
    """Whether the cell is a number or a limit. Times and temperatures, noted beside the data, do not count."""
    if cell == "" or is_number(cell):
        return cell != ""
    return bool(count_numbers([cell]) or as_limit(cell)) and unit_of_cell(cell) not in ("h", "C")


def is_overflow(cell: Cell) -> bool:
    return isinstance(cell, str) and _OVERFLOW.fullmatch(folded(cell)) is not None


def is_flag(cell: Cell) -> bool:
    """Whether it is an instrument's word for a well that it could not read, or a value that it starred out.

    A cell with a digit in it is more likely a slip of the hand, which must be refused.
    """
    if not isinstance(cell, str) or isinstance(cell, UnsavedFormula | Date) or folded(cell) in BLANKS:
        return False
    return not is_result(cell) and (not any(map(str.isdigit, cell)) or cell[0] == cell[-1] == "*")


def holds_readings(cells: Iterable[Cell]) -> bool:
    """Whether the cells are a plate's results, and not a plate map of names or dashes."""
    filled = [cell for cell in cells if cell != "" and not is_overflow(cell) and folded(as_text(cell)) not in BLANKS]
    if numbers := sum(map(is_reading, filled)):
        names = sum(not is_result(cell) and not is_flag(cell) for cell in filled)
        return numbers >= names
    # With no number at all, the results may still be words such as "yes" and "failed".
    return bool(filled) and all(is_result(cell) and not unit_of_cell(cell) for cell in filled)
