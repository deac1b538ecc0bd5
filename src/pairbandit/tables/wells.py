"""Microplates: the names of their wells, and tables that are laid out as a plate is."""

import re
from dataclasses import replace
from string import ascii_uppercase

from pairbandit.errors import InvalidInputError
from pairbandit.tables.cells import Cell
from pairbandit.tables.numbers import is_number
from pairbandit.tables.sheet import Sheet, warn

SHAPES = {24: (4, 6), 48: (6, 8), 96: (8, 12), 384: (16, 24), 1536: (32, 48)}
ROW_NAMES = [*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF")]
_WELL = re.compile(r"([A-Za-z]{1,2})[\s:.\-_/]?0*([1-9]\d?)")


def well_names(wells: int) -> list[str]:
    """Row by row."""
    if wells not in SHAPES:
        raise InvalidInputError(f"a plate has {', '.join(map(str, SHAPES))} wells, not {wells!r}")
    height, width = SHAPES[wells]
    return [f"{row}{column}" for row in ROW_NAMES[:height] for column in range(1, width + 1)]


def well_name(text: str) -> str | None:
    """The usual spelling of a01, A:1 and the like, or None if the text is no well."""
    match = _WELL.fullmatch(text.strip())
    return f"{match[1].upper()}{match[2]}" if match and match[1].upper() in ROW_NAMES else None


def is_grid(sheet: Sheet) -> bool:
    numbers = [title.lstrip("0") for title in sheet.header[1:4]]
    return numbers == ["1", "2", "3"] and len(sheet) > 0 and sheet.texts(0)[0].upper() in ROW_NAMES


def grid_as_list(sheet: Sheet, title: str) -> Sheet:
    """The filled cells of a grid, as the columns `well` and `title`."""
    letters = [text.upper() for text in sheet.texts(0)]
    columns = [column for column, name in enumerate(sheet.header) if column and name.isdigit()]
    wells: list[Cell] = []
    cells, numbers = [], []
    for row, (letter, number) in enumerate(zip(letters, sheet.row_numbers)):
        if letter in ROW_NAMES and letter in letters[:row]:
            raise InvalidInputError(f"{sheet.name}, row {number}: a second grid starts; give each in a file of its own")
        if letter not in ROW_NAMES and any(is_number(sheet.columns[column][row]) for column in columns):
            warn(f"{sheet.name}: row {number} was left out, as it does not start with a row's letter")
        for column in columns if letter in ROW_NAMES else ():
            if sheet.columns[column][row] != "":
                wells.append(f"{letter}{int(sheet.header[column])}")
                cells.append(sheet.columns[column][row])
                numbers.append(number)
    return replace(sheet, header=["well", title], columns=[wells, cells], row_numbers=numbers)
