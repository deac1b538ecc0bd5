"""Results that are laid out as a plate is: letters down the side, and numbers across the top."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from pairbandit.errors import InvalidInputError
from pairbandit.tables.cells import Cell, Cells, as_text
from pairbandit.tables.numbers import is_number, is_result, value_of
from pairbandit.tables.sheet import Sheet, warn
from pairbandit.tables.wells import ROW_NAMES, SHAPES

_WIDEST = max(width for _, width in SHAPES.values())
#: A plate reader lists its settings above the grid.
_MOST_SETTINGS = 200


def cut_to_grid(cells: Cells) -> Cells:
    """Without the settings above a grid or a label, such as a wavelength, beside it. Other pages stay whole."""
    for top, (header, below) in enumerate(pairwise([] if cells.typed else cells.rows[:_MOST_SETTINGS])):
        numbers = [_column_number(cell) for cell in header]
        side = numbers.index(1) - 1 if 1 in numbers else -1
        is_header = side >= 0 and numbers[side + 1 : side + 7] == [1, 2, 3, 4, 5, 6] and not _is_letter(header[side])
        if is_header and len(below) > side and as_text(below[side]).upper() == "A":
            end = max(column for column, cell in enumerate(header) if cell != "") + 1
            lettered = [row for row in cells.rows[top + 1 :] if len(row) > side and _is_letter(row[side])]
            is_label = len({tuple(row[end:]) for row in lettered}) == 1
            rows = [row[side : end if is_label else None] for row in cells.rows[top:]]
            return replace(cells, rows=[*([] for _ in range(top)), *rows], merges=())
    return cells


def is_grid(sheet: Sheet) -> bool:
    """It may be part of a plate, and it may lie on its side."""
    return len(sheet) > 0 and (_has_axes(sheet.header[1:], sheet.columns[0]) or _is_on_its_side(sheet))


def grid_as_list(sheet: Sheet, title: str) -> Sheet:
    """The filled cells of a grid, as the columns `well` and `title`."""
    is_turned = _is_on_its_side(sheet)
    across, down = (_letter, _number) if is_turned else (_number, _letter)
    tops, sides = ["", *map(across, sheet.header[1:])], list(map(down, sheet.columns[0]))
    for column, top in enumerate(tops[1:], 1):
        if top and top in tops[:column]:
            raise InvalidInputError(f"{sheet.name} has two columns {top}; give each grid in a file of its own")
        if not top and any(map(is_result, sheet.columns[column])):
            warn(f"{sheet.name}: the column {sheet.header[column]!r} was left out, as it is none of a plate's")
    columns = [column for column, top in enumerate(tops) if top]
    wells: list[Cell] = []
    cells, numbers = [], []
    for row, (side, number) in enumerate(zip(sides, sheet.row_numbers)):
        if side and side in sides[:row]:
            raise InvalidInputError(f"{sheet.name}, row {number}: a second grid starts; give each in a file of its own")
        if not side and any(is_number(sheet.columns[column][row]) for column in columns):
            start = "a column's number" if is_turned else "a row's letter"
            warn(f"{sheet.name}: row {number} was left out, as it does not start with {start}")
        for column in columns if side else ():
            if sheet.columns[column][row] != "":
                wells.append(tops[column] + side if is_turned else side + tops[column])
                cells.append(sheet.columns[column][row])
                numbers.append(number)
    return replace(sheet, header=["well", title], columns=[wells, cells], row_numbers=numbers)


def _is_on_its_side(sheet: Sheet) -> bool:
    return list(map(_letter, sheet.header[1:4])) == ROW_NAMES[:3] and _has_axes(sheet.columns[0], sheet.header[1:])


def _has_axes(numbers: Sequence[Cell], letters: Sequence[Cell]) -> bool:
    first = _column_number(numbers[0]) if numbers and letters and _is_letter(letters[0]) else None
    return first is not None and all(_column_number(cell) == first + 1 for cell in numbers[1:2])


def _column_number(cell: Cell) -> int | None:
    value = value_of(as_text(cell)) if cell != "" else None
    return int(value) if value is not None and 1 <= value <= _WIDEST and value.is_integer() else None


def _number(cell: Cell) -> str:
    return str(_column_number(cell) or "")


def _letter(cell: Cell) -> str:
    return as_text(cell).upper() if _is_letter(cell) else ""


def _is_letter(cell: Cell) -> bool:
    return as_text(cell).upper() in ROW_NAMES
