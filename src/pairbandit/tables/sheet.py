"""Reads a path or a DataFrame into a `Sheet` of named columns. Every table is read through here."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, SupportsIndex

from pairbandit._text import first_few, nearest_hint
from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError, TooLargeError, WrongTypeError
from pairbandit.tables.cells import ID_HEADERS, Cell, Cells, UnsavedFormula, as_text, frame_cells
from pairbandit.tables.files import file_cells, has_more_rows
from pairbandit.tables.layout import folded, laid_out
from pairbandit.tables.safe_text import unguarded

#: The columns of a plate's predictions. They are never suggested for a missing column, as they are no measurements.
_NEVER_HINTED = ("predicted", "sd")
#: What messages call a DataFrame, where they would give a file's path.
_FRAME_NAME = "the table"
_UNSAVED = "is a formula with no saved value; open the file in a spreadsheet and save it again"


@dataclass(frozen=True)
class Sheet:
    """Named columns of cells. `row_numbers` are those that the user sees in a spreadsheet.

    `title` is set if the table is one of several filled sheets of a workbook.
    """

    name: str
    header: list[str]
    columns: list[Sequence[Cell]]
    row_numbers: list[int]
    separator: str | None
    title: str | None = None

    def __len__(self) -> int:
        return len(self.row_numbers)

    def find(self, *names: str) -> int | None:
        """Return the column headed by the first of these names that the sheet has, in any letter case, or None."""
        for name in names:
            if name in self.header:
                return self.header.index(name)
            matches = [index for index, title in enumerate(self.header) if folded(title) == folded(name)]
            if len(matches) > 1:
                raise InvalidInputError(f"{self.name} has {len(matches)} columns named {name!r}")
            if matches:
                return matches[0]
        return None

    def require(self, name: str, in_use: Collection[str] = ()) -> int:
        """Return the column of this name, or raise an error that suggests a similar header not among those `in_use`."""
        index = self.find(name)
        if index is None:
            taken = {folded(title) for title in (*_NEVER_HINTED, *in_use)}
            hint = nearest_hint(name, [title for title in self.header if folded(title) not in taken])
            raise InvalidInputError(
                f"{self.name} has no column {name!r}{hint}; its columns are {first_few(self.header, 8, ', ')}"
            )
        return index

    def texts(self, column: int) -> list[str]:
        return [as_text(cell) for cell in self.columns[column]]

    def row(self, row: int) -> list[Cell]:
        return [cells[row] for cells in self.columns]

    def with_rows(self, rows: Sequence[int]) -> "Sheet":
        columns: list[Sequence[Cell]] = [[cells[row] for row in rows] for cells in self.columns]
        return replace(self, columns=columns, row_numbers=[self.row_numbers[row] for row in rows])

    def cell_at(self, row: SupportsIndex, column: int) -> str:
        """Describe a cell and its place, for a message."""
        index = row.__index__()
        return f"{self.columns[column][index]!r} in row {self.row_numbers[index]}, column {self.header[column]!r}"

    def check_saved(self, column: int) -> None:
        """Refuse a column in which a formula has no value. Columns that nobody reads may have such cells."""
        for number, cell in zip(self.row_numbers, self.columns[column]):
            if isinstance(cell, UnsavedFormula):
                raise InvalidInputError(f"{self.name}: row {number}, column {self.header[column]!r} {_UNSAVED}")

    def check_has_rows(self, *, unless_frame: bool = False) -> None:
        """Refuse a header alone. In a file that is a slip, but a program may well filter a DataFrame to no rows."""
        if len(self) == 0 and not (unless_frame and self.name == _FRAME_NAME):
            raise InvalidInputError(f"{self.name} has a header but no rows; add them below it")

    def check_distinct_headers(self) -> None:
        for title, count in Counter(self.header).items():
            if count > 1:
                raise InvalidInputError(f"{self.name} has more than one column named {title!r}; rename one")


def check_length(source: Any, most: int) -> None:
    """Refuse a table with more rows than this below its header, before the long work of reading it."""
    is_path = isinstance(source, str | os.PathLike)
    if has_more_rows(Path(source), most) if is_path else hasattr(source, "notna") and len(source) > most:
        raise TooLargeError(f"{source if is_path else 'the table'} is past the limit of {most:,} rows of results")


class Pages(NamedTuple):
    """The cells of a file, by the title of their sheet. A file without sheets has the one title ''."""

    name: str
    by_title: dict[str, Cells]


def read_pages(source: Any, sheet: str | None = None) -> Pages:
    """Read the cells of a DataFrame or a file. Of a workbook, the named sheet is read, or else every visible one."""
    if isinstance(source, str | os.PathLike):
        return Pages(str(source), file_cells(Path(source), sheet))
    if not (hasattr(source, "columns") and hasattr(source, "notna")):
        raise WrongTypeError(f"a table is a path or a pandas DataFrame, not {type(source).__name__}")
    if sheet is not None:
        raise InvalidInputError(f"a DataFrame has no sheet {sheet!r}; name no sheet", argument="sheet")
    return Pages(_FRAME_NAME, {"": frame_cells(source)})


def read_sheet(
    source: Any,
    known_headers: Collection[str] = ID_HEADERS,
    sheet: str | None = None,
    *,
    fits: Callable[[Sheet], bool] | None = None,
    distinct_headers: bool = True,
    beside: Collection[str] = (),
) -> Sheet:
    """Read one table, finding its header and, in a workbook, its sheet.

    Args:
        source: A path, a DataFrame, or the `Pages` read from one. A `Sheet` is returned as it is.
        known_headers: Likely headers, which help to tell the header from a title above it.
        sheet: The title of the workbook's sheet to read.
        fits: Picks the sheet if none is named. By default, the one with a known header is picked.
        distinct_headers: Whether to refuse two columns of one name.
        beside: Titles of sheets that only accompany another, and are passed over unless there is no other.
    """
    if isinstance(source, Sheet):
        return source
    name, pages = source if isinstance(source, Pages) else read_pages(source, sheet)
    pages = {title: cells for title, cells in pages.items() if title not in beside} or pages
    tables = {
        title: Sheet(name, titles_of(layout.header), layout.columns, layout.row_numbers, cells.separator)
        for title, cells in pages.items()
        if (layout := laid_out(name, cells, known_headers))
    }
    if not tables:
        raise InvalidInputError(f"{name} is empty" if sheet is None else f"the sheet {sheet!r} of {name} is empty")
    known = {folded(title) for title in known_headers}
    table = _chosen(name, tables, fits or (lambda table: not known.isdisjoint(map(folded, table.header))))
    _check_header(table)
    if distinct_headers:
        table.check_distinct_headers()
    return table


def titles_of(header: Sequence[Cell]) -> list[str]:
    """Return a header's cells as text, without the apostrophe that guards a title from being run as a formula."""
    return [cell if isinstance(cell, UnsavedFormula) else unguarded(as_text(cell)) for cell in header]


def _chosen(name: str, tables: dict[str, Sheet], fits: Callable[[Sheet], bool]) -> Sheet:
    """Pick one of a workbook's tables, preferring those that fit and have several columns. A tie is refused."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    wide = [title for title, table in tables.items() if len(table.header) > 1]  # unlike a cover page, or notes
    fitting = [title for title, table in tables.items() if fits(table)]
    candidates = [title for title in fitting if title in wide] or fitting or wide or list(tables)
    if len(candidates) > 1:
        raise InvalidInputError(
            f"{name} has tables on several sheets ({', '.join(candidates)}); say which to read", "sheet"
        )
    (chosen,) = candidates
    if others := [repr(title) for title in tables if title != chosen and title in (*wide, *fitting)]:
        warn(
            f"{name}: the sheet {chosen!r} was read, and not {first_few(others, 5, ', ')}; you can name another",
            "sheet",
        )
    return replace(tables[chosen], title=chosen)


def _check_header(sheet: Sheet) -> None:
    for column, title in enumerate(sheet.header):
        if isinstance(title, UnsavedFormula):
            raise InvalidInputError(f"{sheet.name}: the header of column {column + 1} {_UNSAVED}")
        if title == "" and column > 0:
            row = next(row for row, cell in enumerate(sheet.columns[column]) if cell != "")
            hint = "; if it is part of a number or a name, put that in quotes" if sheet.separator == "," else ""
            raise InvalidInputError(
                f"{sheet.name}, row {sheet.row_numbers[row]}: {sheet.columns[column][row]!r} is in a column "
                f"with no header{hint or '; give the column one, or empty the cell'}"
            )
