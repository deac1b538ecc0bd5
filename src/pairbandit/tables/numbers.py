"""Numbers as people write them: decimal commas, grouped thousands, percent signs."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pairbandit._checks import LARGEST_VALUE
from pairbandit._text import first_few
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError
from pairbandit.tables.cells import Cell
from pairbandit.tables.sheet import Sheet, folded

#: Words that stand for an empty cell.
BLANKS = frozenset(["", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "-", "--", "\u2013", "\u2014", "?"])
#: Words for an experiment that was run and gave no value.
FAILURES = frozenset(["failed", "fail", "failure", "n.d.", "n.d", "nd", "n. d.", "n/d", "not determined"])

_PLAIN = re.compile(r"[+-]?(?:\d+(?P<mark>[.,])?\d*|(?P<leading>[.,])\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<group>[.,\s'\u2019])\d{3}(?:(?P=group)\d{3})*(?:(?P<mark>[.,])\d+)?")


@dataclass(frozen=True)
class _Reading:
    """A cell's value and its decimal mark. In '1,234' the mark may group thousands instead."""

    value: float
    mark: str | None = None
    ambiguous: bool = False


def is_number(cell: Cell) -> bool:
    return _read(cell) is not None


def number_column(sheet: Sheet, column: int, skipped: Collection[str] = BLANKS, advice: str = "") -> Array:
    """A column's values, with NaN for the `skipped` words. Any other word is an error that names its cell."""
    cells = sheet.columns[column]
    readings = {cell: _read(cell) for cell in set(cells)}
    unread = {cell for cell, read in readings.items() if read is None and folded(str(cell)) not in skipped}
    if unread:
        places = [sheet.cell_at(row, column) for row, cell in enumerate(cells) if cell in unread]
        raise InvalidInputError(f"{sheet.name}: not a number: {first_few(places)}{advice}")
    marks = _sure_marks(readings.values())
    factors: dict[str | None, float] = {}
    values = {}
    for cell, read in readings.items():
        if read is not None and read.ambiguous and read.mark not in factors:
            factors[read.mark] = 1.0 if _is_decimal(read.mark, marks, sheet, column) else 1000.0
        scaled = read is not None and read.ambiguous and factors[read.mark] > 1
        values[cell] = np.nan if read is None else round(read.value * 1000) if scaled else read.value
    return np.array([values[cell] for cell in cells], float)


def _read(cell: Cell) -> _Reading | None:
    if not isinstance(cell, str):
        return _Reading(cell) if abs(cell) <= LARGEST_VALUE else None
    text = cell.removeprefix("'").removesuffix("%").strip().replace("\u2212", "-")
    plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
    if plain:
        value = float(text.replace(",", "."))
        reading = _Reading(value, plain["mark"] or plain["leading"], ambiguous=grouped is not None)
    elif grouped and grouped["group"] != grouped["mark"]:
        value = float(text.replace(grouped["group"], "").replace(",", "."))
        reading = _Reading(value, grouped["mark"] or {".": ",", ",": "."}.get(grouped["group"]))
    else:
        return None
    return reading if abs(value) <= LARGEST_VALUE else None


def _sure_marks(readings: Collection[_Reading | None]) -> set[str]:
    return {read.mark for read in readings if read is not None and read.mark and not read.ambiguous}


def _is_decimal(mark: str | None, marks: set[str], sheet: Sheet, column: int) -> bool:
    """Whether '1.234' or '1,234' is about one. The column's other cells decide, then the sheet's."""
    if len(marks) == 1:
        return mark in marks
    if not marks:
        if mark == "." and sheet.separator == ",":
            return True
        marks = _sure_marks([_read(cell) for cells in sheet.columns for cell in cells[:50]])
        usual = "," if sheet.separator == ";" else "."
        if marks == {mark} or (not marks and mark in (usual, ".")):
            return True
    row = next(
        row
        for row, read in enumerate(map(_read, sheet.columns[column]))
        if read is not None and read.ambiguous and read.mark == mark
    )
    raise InvalidInputError(
        f"{sheet.name}: {sheet.cell_at(row, column)} could be a decimal or a number of thousands; "
        "add a fourth decimal digit, or take the thousands separator out"
    )
