"""Finds the table among a page's cells, leaving out titles, blank rows and columns, and repeated headers."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pairbandit.tables.cells import Cell, Cells, Merge, as_text, check_size

_MOST_TITLE_ROWS = 30
#: The rows that are not blank, padded to one width, by their index on the page.
Grid = dict[int, list[Cell]]


def folded(text: str) -> str:
    """Normalise text for comparison, so that letter case, spacing and Unicode composition do not count."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


@dataclass(frozen=True)
class Layout:
    header: list[Cell]
    columns: list[Sequence[Cell]]
    row_numbers: list[int]


def laid_out(name: str, cells: Cells, known_headers: Collection[str]) -> Layout | None:
    """Find the header and the columns below it, or return None if the page is empty."""
    filled = {place: row for place, row in enumerate(cells.rows) if row.count("") < len(row)}
    if not filled:
        return None
    width = max(map(len, filled.values()))
    check_size(name, width * (len(filled) - 1))
    grid = {place: row + [""] * (width - len(row)) for place, row in filled.items()}
    merges = [merge for merge in cells.merges if merge.rows[0] in grid and merge.columns[0] < width]
    _fill_down(grid, merges)
    places, known = list(grid), {folded(title) for title in known_headers}
    start = 0 if cells.typed else _header_row(list(grid.values()), places, known)
    header = grid[places[start]]
    _fill_across(grid, [merge for merge in merges if merge.rows[0] > places[start]], header)
    body = [place for place in places[start + 1 :] if grid[place] != header]  # joined exports repeat their header
    columns = list(zip(*(grid[place] for place in body))) or [()] * width
    used = [index for index in range(width) if header[index] != "" or any(c != "" for c in columns[index])]
    return Layout(
        [header[index] for index in used],
        [columns[index] for index in used],
        [place + 1 - cells.typed for place in body],
    )


def _fill_down(grid: Grid, merges: Sequence[Merge]) -> None:
    """Copy each merged cell's value down the first column of its range."""
    for merge in merges:
        for place in merge.rows:
            if place in grid:
                grid[place][merge.columns[0]] = grid[merge.rows[0]][merge.columns[0]]


def _fill_across(grid: Grid, merges: Sequence[Merge], header: Sequence[Cell]) -> None:
    """Copy each merged cell's value across the headed columns of its range, unless it is alone in its row.

    This waits until the header is known, since a title that filled its row would pass for the header.
    """
    for merge in merges:
        for row in (grid[place] for place in merge.rows if place in grid):
            is_caption = row.count("") == len(row) - 1
            for column in () if is_caption else merge.columns[1:]:
                if column < len(header) and header[column] != "":
                    row[column] = row[merge.columns[0]]


def _header_row(rows: list[list[Cell]], numbers: list[int], known: set[str]) -> int:
    """Find the header: the first row that spans the table. A title, or a note such as 'Date, 3 May', spans less.

    `rows` are those that are not blank, `numbers` their places on the page, and `known` the likely headers.
    """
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
    if len(needed) <= 2:  # a title can span so narrow a table, and then only a blank line below gives it away
        for index in spanning[:3]:
            number = numbers[index]
            has_one_blank_line_below = numbers[index + 1 : index + 3] == [number + 2, number + 3]
            if has_one_blank_line_below and _is_sentence(rows[index]):
                return index + 1
    return spanning[0] if spanning else 0


def _is_sentence(row: list[Cell]) -> bool:
    return len(" ".join(map(as_text, row)).split()) > 2
