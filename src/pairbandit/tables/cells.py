"""The cells of a table, whatever its source: text stays text, and typed numbers stay numbers."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.errors import TooLargeError

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_FILE_BYTES = 500_000_000
MAX_CELLS = 50_000_000
ID_HEADERS = ("id", "ids", "name", "item", "identifier")


class Date(str):
    """The text of a cell that is typed as a date."""


class UnsavedFormula(str):
    """A placeholder for a formula whose value no spreadsheet has calculated yet."""


UNSAVED = UnsavedFormula("=...")


@dataclass(frozen=True)
class Quantity:
    """A typed number whose format gives it a unit: a percentage or a duration. `text` is used where it is a label."""

    value: float
    unit: str
    text: str

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return repr(self.text + "%" if self.unit == "%" else self.text)


@dataclass(frozen=True, eq=False)
class Listed:
    """A cell of a DataFrame that holds several values."""

    values: Sequence[object] | Array

    def __str__(self) -> str:
        return str(self.values)

    def __repr__(self) -> str:
        return f"a list of {len(self.values)}"


Cell = str | float | Quantity | Listed


class Merge(NamedTuple):
    """A merged range, counted from 0."""

    rows: range
    columns: range


@dataclass(frozen=True)
class Cells:
    """The raw cells of a file or of one sheet, before any header is looked for.

    Attributes:
        rows: The cells, row by row. Rows may differ in length.
        separator: The character at which a text file was split, or None for any other source.
        typed: Whether the first row is known to be the header, as in a DataFrame or a Parquet file.
        merges: A workbook's merged ranges.
        text: The whole of a text file, so that it can be split again at another separator.
    """

    rows: list[list[Cell]]
    separator: str | None = None
    typed: bool = False
    merges: Sequence[Merge] = ()
    text: str = ""


@dataclass(frozen=True)
class Page:
    """A workbook's sheet, not yet read."""

    title: str
    visible: bool
    read: Callable[[], Cells]


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def is_past_limit(cells: int) -> bool:
    return cells > MAX_CELLS


def check_size(name: object, cells: int) -> None:
    if is_past_limit(cells):
        raise TooLargeError(f"{name} has more than the limit of {MAX_CELLS:,} cells; leave out some rows or columns")


def frame_cells(frame: DataFrame) -> Cells:
    """Return a DataFrame's cells. An index that holds more than row numbers becomes the first column."""
    check_size("the table", frame.size)
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.copy().reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    values = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    return Cells([[cell_of(value) for value in row] for row in [list(frame.columns), *values]], typed=True)


def cell_of(value: object) -> Cell:
    if isinstance(value, float):
        return value
    if isinstance(value, str | int):
        return str(value).strip()
    if isinstance(value, datetime.date):
        return Date(value)
    if isinstance(value, datetime.timedelta):
        return Quantity(value.total_seconds() / 3600, "h", str(value))
    if isinstance(value, datetime.time):  # how a spreadsheet keeps a duration of under a day
        return Quantity(value.hour + value.minute / 60 + value.second / 3600, "h", str(value))
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return Listed(value)
    return "" if value is None else str(value).strip()


def percentage(fraction: float) -> Quantity:
    text = f"{fraction * 100:.15g}"
    return Quantity(float(text), "%", text)


def formatted_number(value: float, number_format: str) -> Cell:
    """Return the value as Excel shows it: 85% is 85, as it is in a CSV file, and a padded 007 keeps its zeros."""
    shown_as = re.sub(r'"[^"]*"|\[[^\]]*\]|[\\_*].', "", number_format)  # without literals, colours and padding
    if "%" in shown_as:
        return percentage(value)
    if re.fullmatch("00+", shown_as) and value == int(value):
        return str(int(value)).zfill(len(shown_as))
    return cell_of(value)
