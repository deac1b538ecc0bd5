"""The one reader of tables: it finds the header, and leaves out what is only layout."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, SupportsIndex

from pairbandit._text import first_few, nearest_hint
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.tables.cells import ID_HEADERS, Cell, Cells, as_text, file_cells, frame_cells

_MOST_TITLE_ROWS = 30


def folded(text: str) -> str:
    """Text with the differences that people do not mean taken out."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


@dataclass(frozen=True)
class Sheet:
    """Named columns of cells. `row_numbers` are those that the user sees in a spreadsheet."""

    name: str
    header: list[str]
    columns: list[Sequence[Cell]]
    row_numbers: list[int]
    separator: str | None

    def __len__(self) -> int:
        return len(self.row_numbers)

    def find(self, *names: str) -> int | None:
        """The first of these names that heads a column, in any letter case."""
        for name in names:
            if name in self.header:
                return self.header.index(name)
            matches = [index for index, title in enumerate(self.header) if folded(title) == folded(name)]
            if len(matches) > 1:
                raise InvalidInputError(f"{self.name} has {len(matches)} columns named {name!r}")
            if matches:
                return matches[0]
        return None

    def require(self, name: str) -> int:
        index = self.find(name)
        if index is None:
            raise InvalidInputError(
                f"{self.name} has no column {name!r}{nearest_hint(name, self.header)}; "
                f"its columns are {first_few(self.header, 8, ', ')}"
            )
        return index

    def texts(self, column: int) -> list[str]:
        return [as_text(cell) for cell in self.columns[column]]

    def cell_at(self, row: SupportsIndex, column: int) -> str:
        """A cell and its place, for a message."""
        index = row.__index__()
        return f"{self.columns[column][index]!r} in row {self.row_numbers[index]}, column {self.header[column]!r}"


def read_sheet(source: Any, known_headers: Collection[str] = ID_HEADERS) -> Sheet:
    """Read a path or a DataFrame. `known_headers` help to tell the header from a title above it."""
    if isinstance(source, Sheet):
        return source
    if isinstance(source, str | os.PathLike):
        name, cells = str(source), file_cells(Path(source))
    elif hasattr(source, "columns") and hasattr(source, "notna"):
        name, cells = "the table", frame_cells(source)
    else:
        raise WrongTypeError(f"a table is a path or a pandas DataFrame, not {type(source).__name__}")
    numbers = [number for number, row in enumerate(cells.rows, 1) if row.count("") < len(row)]
    if not numbers:
        raise InvalidInputError(f"{name} is empty")
    width = max(map(len, cells.rows))
    rows = [cells.rows[number - 1] + [""] * (width - len(cells.rows[number - 1])) for number in numbers]
    start = 0 if cells.typed else _header_row(rows, numbers, {folded(title) for title in known_headers})
    # Joined exports repeat their header.
    body = [index for index in range(start + 1, len(rows)) if rows[index] != rows[start]]
    columns = list(zip(*(rows[index] for index in body))) or [()] * width
    used = [index for index in range(width) if rows[start][index] != "" or any(c != "" for c in columns[index])]
    sheet = Sheet(
        name,
        [as_text(rows[start][index]) for index in used],
        [columns[index] for index in used],
        [numbers[index] - cells.typed for index in body],
        cells.separator,
    )
    _check_layout(sheet, cells)
    return sheet


def _header_row(rows: list[list[Cell]], numbers: list[int], known: set[str]) -> int:
    """The first row that spans the table. A title, or a note such as 'Date, 3 May', spans less."""
    sample = rows[:200]
    fills = Counter(index for row in sample for index, cell in enumerate(row) if cell != "")
    needed = sorted(index for index, count in fills.items() if count > 0.3 * len(sample)) or sorted(fills)
    candidates = rows[:_MOST_TITLE_ROWS]
    spanning = [
        index for index, row in enumerate(candidates) if all(row[column] != "" for column in needed[1:] or needed)
    ]
    for index, row in enumerate(candidates):
        titles = sum(folded(as_text(cell)) in known for cell in row)
        # Past a row that spans the table, one known word may just be an item's name or a value.
        leads = folded(as_text(row[needed[0]])) in known
        if titles >= 2 or (leads and index in spanning[: 6 if len(needed) <= 2 else 1]):
            return index
    if len(needed) <= 2:  # a title is as wide as so narrow a table, and only a gap below it shows it up
        for index in spanning[:3]:
            if index + 2 < len(rows) and numbers[index + 1] > numbers[index] + 1 == numbers[index + 1] - 1:
                titled = _is_sentence(rows[index]) and numbers[index + 2] == numbers[index + 1] + 1
                if titled:
                    return index + 1
    return spanning[0] if spanning else 0


def _is_sentence(row: list[Cell]) -> bool:
    return len(" ".join(map(as_text, row)).split()) > 2


def _check_layout(sheet: Sheet, cells: Cells) -> None:
    for column, title in enumerate(sheet.header):
        if title == "" and column > 0:
            row = next(row for row, cell in enumerate(sheet.columns[column]) if cell != "")
            hint = "; if it is part of a number or a name, put that in quotes" if cells.separator == "," else ""
            raise InvalidInputError(
                f"{sheet.name}, row {sheet.row_numbers[row]}: {sheet.columns[column][row]!r} is in a column "
                f"with no header{hint}"
            )
    repeated = [title for title, count in Counter(sheet.header).items() if count > 1]
    if repeated:
        raise InvalidInputError(f"{sheet.name} has more than one column named {repeated[0]!r}")
