"""Numbers as people write them: decimal commas, grouped thousands, percent signs, units."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from pairbandit._checks import LARGEST_VALUE
from pairbandit._text import first_few
from pairbandit._types import ABOVE, BELOW, EXACT, Array
from pairbandit.errors import InvalidInputError
from pairbandit.tables.cells import Cell, Listed, Quantity, UnsavedFormula
from pairbandit.tables.layout import folded
from pairbandit.tables.sheet import Sheet
from pairbandit.tables.units import conversion, is_known_unit, split_unit

#: Words that stand for an empty cell.
BLANKS = frozenset(["", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "-", "--", "\u2013", "\u2014", "?"])
#: Words for an experiment that was run and gave no value.
FAILURES = frozenset(["failed", "fail", "failure", "n.d.", "n.d", "nd", "n. d.", "n/d", "not determined"])
#: Words that say nothing of an item.
MISSING = BLANKS | FAILURES

_PLAIN = re.compile(r"[+-]?(?:\d+(?P<mark>[.,])?\d*|(?P<leading>[.,])\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<group>[.,\s'\u2019])\d{3}(?:(?P=group)\d{3})*(?:(?P<mark>[.,])\d+)?")
_DURATION = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d):([0-5]\d)")
#: Dashes typed for a minus sign, and the wide signs and digits of East Asian keyboards.
_TO_ASCII = dict.fromkeys([0x2212, *range(0x2010, 0x2014)], "-") | {0xFEE0 + code: chr(code) for code in range(37, 58)}
_TRUTHS = dict.fromkeys(["true", "yes", "y"], 1.0) | dict.fromkeys(["false", "no", "n"], 0.0)
_LIMIT = re.compile(r"'?\s*(?:(?P<below><=?|[\u2264\uff1c])|>=?|[\u2265\uff1e])\s*(?P<number>.+)")


@dataclass(frozen=True)
class _Reading:
    """A cell's value, its decimal mark and its unit. In '1,234' the mark may group thousands instead."""

    value: float
    mark: str | None = None
    ambiguous: bool = False
    unit: str = ""


@dataclass(frozen=True)
class Numbers:
    """The numbers read from some columns.

    Attributes:
        values: An array with a column for each column that was read.
        unit: The unit of all the values, or '' for bare numbers.
        censoring: EXACT, BELOW or ABOVE for each value.
    """

    values: Array
    unit: str
    censoring: Array


def is_number(cell: Cell) -> bool:
    """Whether the cell is a bare number or a percentage."""
    read = _read(cell)
    return read is not None and read.unit in ("", "%")


def count_numbers(cells: Iterable[Cell]) -> int:
    """Count the cells that are numbers, with or without a unit.

    An unknown word after a number passes for a unit if it follows several different values and is the only such word.
    """
    readings = [read for read in map(_read, cells) if read is not None]
    worded = [read for read in readings if read.unit and not is_known_unit(read.unit)]
    is_unit = len({read.unit for read in worded}) == 1 and len({read.value for read in worded}) > 1
    return len(readings) - (0 if is_unit else len(worded))


def number_column(sheet: Sheet, column: int, skipped: Collection[str] = BLANKS, advice: str = "") -> Array:
    """Read a column's values, with NaN for the `skipped` words. Any other word is an error that names its cell."""
    return read_numbers(sheet, [column], skipped, advice).values[:, 0]


def read_numbers(
    sheet: Sheet,
    columns: Sequence[int],
    skipped: Collection[str] = BLANKS,
    advice: str = "",
    *,
    unit: str | None = "",
    zeros: Collection[str] = (),
    truths: bool = False,
    limits: bool = False,
) -> Numbers:
    """Read columns that measure one thing, as in a matrix, and so share a decimal mark and a unit.

    Args:
        sheet: The table.
        columns: The columns to read.
        skipped: Words that are read as NaN.
        advice: Text to add to the error for a cell that is no number.
        unit: The unit to convert to. None means the cells' commonest, and '' allows no unit but percent.
        zeros: Words that are read as 0.
        truths: Whether words such as True and False are read as 1 and 0, provided that there are no other numbers.
        limits: Whether a cell may be a censored value, such as `<5` or `>100`.
    """
    block = _Block(sheet, columns)
    found = {cell: _read(cell) for cell in dict.fromkeys(block.cells())}
    beyond = {cell: limit for cell, read in found.items() if limits and not read and (limit := as_limit(cell))}
    found |= {cell: _read(number) for cell, (_, number) in beyond.items()}
    readings = {cell: read for cell, read in found.items() if read and (unit != "" or read.unit in ("", "%"))}
    words = dict.fromkeys(skipped, np.nan) | dict.fromkeys(zeros, 0.0)
    if truths and all(read.value in (0, 1) for read in readings.values()):
        words |= _TRUTHS
    others = {cell: folded(str(cell)) for cell in found if cell not in readings}
    if any(isinstance(cell, UnsavedFormula) for cell in others):
        for column in columns:
            sheet.check_saved(column)
    if unread := {cell for cell, word in others.items() if word not in words}:
        raise InvalidInputError(f"{sheet.name}: not a number: {first_few(block.places(unread))}{advice}")
    if huge := {cell for cell, read in readings.items() if not abs(read.value) <= LARGEST_VALUE}:
        raise InvalidInputError(
            f"{sheet.name}: too large: {first_few(block.places(huge))}. "
            f"The limit is {LARGEST_VALUE:g}; correct it, or take the column's logarithm"
        )
    values, unit = _in_one_unit(_with_thousands_settled(readings, block), unit, block)
    values |= {cell: words[word] for cell, word in others.items()}
    table = np.array([values[cell] for cell in block.cells()], float)
    censoring = np.full(table.shape, EXACT, np.int8)
    if beyond:
        censoring[:] = [beyond[cell][0] if cell in beyond else EXACT for cell in block.cells()]
    return Numbers(table.reshape(len(columns), len(sheet)).T, unit, censoring.reshape(len(columns), len(sheet)).T)


def as_limit(cell: Cell) -> tuple[int, str] | None:
    """Split a cell such as `<5` into its censoring and the text of its number, or return None if it is no limit."""
    match = _LIMIT.fullmatch(cell) if isinstance(cell, str) else None
    return (BELOW if match["below"] else ABOVE, match["number"]) if match and _read(match["number"]) else None


def unit_of_cell(cell: Cell) -> str:
    """Return the unit of a number or a limit, or '' if the cell has none."""
    read = _read(limit[1] if (limit := as_limit(cell)) else cell)
    return read.unit if read else ""


def is_result(cell: Cell) -> bool:
    """Whether the cell is a number, a limit, a yes or a no, or a failure."""
    return bool(count_numbers([cell]) or as_limit(cell)) or folded(str(cell)) in (*FAILURES, *_TRUTHS)


def value_of(text: str) -> float | None:
    """Return a bare number's value. Other text gives None, and so does '1,234', whose comma is ambiguous."""
    read = _read(text)
    return read.value if read and not read.unit and not (read.ambiguous and read.mark == ",") else None


@dataclass(frozen=True)
class _Block:
    sheet: Sheet
    columns: Sequence[int]

    def cells(self) -> Iterable[Cell]:
        return chain.from_iterable(self.sheet.columns[column] for column in self.columns)

    def places(self, wanted: Collection[Cell]) -> list[str]:
        return [
            self.sheet.cell_at(row, column)
            for column in self.columns
            for row, cell in enumerate(self.sheet.columns[column])
            if cell in wanted
        ]


def _read(cell: Cell) -> _Reading | None:
    """Parse a cell as a number with any unit, or return None. Every number is parsed here."""
    if isinstance(cell, float):
        return _Reading(cell)
    if isinstance(cell, Quantity):
        return _Reading(cell.value, unit=cell.unit)
    if isinstance(cell, Listed):
        return None
    text = cell.removeprefix("'").strip().translate(_TO_ASCII)
    if bare := _bare(text):
        return bare
    if duration := _DURATION.fullmatch(text):
        days, hours, minutes, seconds = map(int, duration.groups("0"))
        return _Reading(24 * days + hours + minutes / 60 + seconds / 3600, unit="h")
    number, unit = split_unit(text)
    bare = _bare(number) if unit else None
    return bare and replace(bare, unit=unit)


def _bare(text: str) -> _Reading | None:
    plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
    if plain:
        return _Reading(float(text.replace(",", ".")), plain["mark"] or plain["leading"], grouped is not None)
    if grouped and grouped["group"] != grouped["mark"]:
        value = float(text.replace(grouped["group"], "").replace(",", "."))
        return _Reading(value, grouped["mark"] or {".": ",", ",": "."}.get(grouped["group"]))
    return None


def _with_thousands_settled(readings: dict[Cell, _Reading], block: _Block) -> dict[Cell, _Reading]:
    """Decide whether cells such as '1,234' are decimals or thousands, and refuse them if nothing tells."""
    doubtful = {cell: read for cell, read in readings.items() if read.ambiguous}
    marks = {read.mark for read in doubtful.values()}
    verdicts = {mark: _is_decimal(mark, readings.values(), block.sheet) for mark in marks}
    for cell, read in doubtful.items():
        if verdicts[read.mark] is None:
            raise InvalidInputError(
                f"{block.sheet.name}: {block.places([cell])[0]} could be a decimal or a number of thousands; "
                "add a fourth decimal digit, or take the thousands separator out"
            )
    thousands = {cell: read for cell, read in doubtful.items() if not verdicts[read.mark]}
    return readings | {cell: replace(read, value=round(read.value * 1000)) for cell, read in thousands.items()}


def _sure_marks(readings: Iterable[_Reading | None]) -> set[str]:
    return {read.mark for read in readings if read is not None and read.mark and not read.ambiguous}


def _is_decimal(mark: str | None, readings: Collection[_Reading], sheet: Sheet) -> bool | None:
    """Whether the mark in '1.234' or '1,234' is a decimal mark, or None if nothing settles it.

    The column's other cells decide, then the sheet's, then the custom that goes with the file's separator.
    """
    if marks := _sure_marks(readings):
        return mark in marks if len(marks) == 1 else None
    if mark == "." and sheet.separator == ",":
        return True
    if marks := _sure_marks(_read(cell) for cells in sheet.columns for cell in cells[:50]):
        return True if marks == {mark} else None
    beside_hundreds = sheet.separator is not None and any(not r.mark and abs(r.value) >= 100 for r in readings)
    customary = "," if sheet.separator == ";" else "."
    return True if mark == customary and not beside_hundreds else None


def _in_one_unit(readings: Mapping[Cell, _Reading], wanted: str | None, block: _Block) -> tuple[dict[Cell, float], str]:
    """Convert the cells to the `wanted` unit, or else to their commonest. Return their values and that unit."""
    units = {read.unit for read in readings.values()} - {""}
    if not units and (wanted != "%" or any(abs(read.value) > 1 for read in readings.values())):
        return {cell: read.value for cell, read in readings.items()}, wanted or ""
    written = (readings[cell].unit for cell in block.cells() if cell in readings)
    unit = wanted or Counter(filter(None, written)).most_common(1)[0][0]
    # Beside a typed '85%', 60 is a percentage too, but 0.6 may be a fraction. A cell's format gives no such clue.
    formatted = any(isinstance(cell, Quantity) for cell in readings)
    values = {}
    for cell, read in readings.items():
        is_understood = read.value == 0 or (unit == "%" and not formatted and abs(read.value) > 1)
        factor = conversion(read.unit, unit) if read.unit else 1.0 if is_understood else None
        if factor is None:
            cause = "only some cells are percentages" if unit == "%" and not read.unit else "the units are mixed"
            raise InvalidInputError(
                f"{block.sheet.name}: {cause}: {block.places([cell])[0]} is not in {unit!r}, as others are; "
                "write or format them all alike"
            )
        values[cell] = read.value if factor == 1 else float(f"{read.value * factor:.15g}")
    return values, unit
