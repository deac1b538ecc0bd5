"""Finds lists that have a row for each well, and makes a block of each of their columns of readings."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import count, groupby, product, takewhile
from typing import NamedTuple

from pairbandit.tables.cells import Cell, as_text
from pairbandit.tables.exports.block import Block, holds_readings, is_reading
from pairbandit.tables.exports.page import Expected, Page
from pairbandit.tables.layout import folded
from pairbandit.tables.sheet import Sheet, titles_of
from pairbandit.tables.wells import ROW_NAMES, row_label, tray_of, usual_rows, well_names, well_parts

#: Headers of a column of wells, and of the two columns that give a well's row and column apart.
_OF_WELLS = re.compile(r"(?<![a-z])(?:wells?|well(?:id|name|pos)|pos(?:ition)?s?|vial|location)(?![a-z])")
_OF_ROWS, _OF_COLUMNS = re.compile(r"(?:well|plate)?[ _]?row"), re.compile(r"(?:well|plate)?[ _]?col(?:umn)?")
#: Headers of numbers that say how or when a well was read.
_BOOKKEEPING = re.compile(
    r"(?:(?:meas(?:urement)?|well|plate|sample)?[ _]?(?:time|date|temp(?:erature)?|wavelength|plate|barcode|repeat"
    r"|rep(?:licate)?|row|col(?:umn)?|index|entry|run|cycle|group|well|position|vial|id|no|nr|number|#|name)\.?)"
    r"(?: ?[(\[].*[)\]])?"
)
#: The most rows from a header to its first well, and from one well to the next.
_HEADER_ROWS, _LONGEST_GAP = 6, 4
#: A longer list's other columns, such as a time course's, are not kept as notes.
_MOST_NOTES = 30


class Listing(NamedTuple):
    """Where a list of wells is on a page.

    Attributes:
        keys: The columns that name the wells: one, or one for the plate's row and one for its column.
        wells: The text of the well in each row.
        header: The row that seems to be its header, if any.
        is_headed: Whether that header says that the `keys` hold wells.
    """

    keys: tuple[int, ...]
    wells: dict[int, str]
    header: int | None
    is_headed: bool

    @property
    def top(self) -> int:
        """The row of the header or, without one, of the first well."""
        return min(self.wells) if self.header is None else self.header


def take_lists(page: Page, expected: Expected, *, headed: bool) -> list[Block]:
    """Take lists from the page: if `headed`, those whose header names their wells, and otherwise any run of wells."""
    on_plate = set(well_names(expected.wells))

    def is_list(listing: Listing) -> bool:
        # On a transposed page a header proves nothing: the setting "Reference well, H12" would be a list.
        if headed or (listing.is_headed and not page.is_turned):
            return listing.is_headed
        parts = [well_parts(text) for text in listing.wells.values()]
        fitting = sum(f"{row.upper()}{column}" in on_plate or len(row) == 2 for row, column in filter(None, parts))
        is_factor = listing.header is not None and expected.is_factor(page.text(listing.header, listing.keys[0]))
        return fitting >= max(3, len(parts) / 2) and not is_factor

    listings = list(filter(is_list, (*_by_row_and_column(page), *_by_well(page))))
    spans = [_columns_of(page, listing, listings) for listing in listings]
    blocks: dict[object, Block] = {}
    for listing, columns in zip(listings, spans):
        for block in _blocks(page, listing, columns, expected):
            blocks.setdefault((block.place, tuple(block.sheet.columns[0])), block)
    for listing, columns in zip(listings, spans):
        page.take(range(listing.top, max(listing.wells) + 1), range(columns[0], columns[-1] + 1))
    return list(blocks.values())


def _by_well(page: Page) -> Iterator[Listing]:
    """Yield the possible lists that name each well in one cell, such as B7."""
    columns: dict[int, dict[int, str]] = defaultdict(dict)
    for row in range(page.height):
        for column, cell in enumerate(page.row(row)):
            if isinstance(cell, str) and 1 < len(cell) < 12 and well_parts(cell):
                columns[column][row] = cell
    for column, wells in columns.items():
        for part in _unbroken(page, column, wells):
            yield Listing((column,), part, *_header_above(page, min(part), column, wells))


def _header_above(page: Page, first: int, column: int, wells: Container[int]) -> tuple[int | None, bool]:
    """Find the header of the list that starts in the row `first`, and say whether it names the column as wells.

    Failing such a header, a filled row just above is taken. The search stops at the `wells` of an earlier list.
    """
    above = list(takewhile(lambda row: row not in wells, reversed(range(first)[-_HEADER_ROWS:])))
    for row in above:
        if _OF_WELLS.search(folded(page.text(row, column))[:30]):
            return row, True
    return next((row for row in above[:2] if not page.is_blank(row)), None), False


def _by_row_and_column(page: Page) -> Iterator[Listing]:
    """Yield the lists that give each well in two columns. The plate's row may be a letter, or a number from 1."""
    if page.is_turned:
        return
    for top in range(page.height):
        titles = [folded(cell) if isinstance(cell, str) and cell[:1].isalpha() else "" for cell in page.row(top)]
        of_rows, of_columns = _first_match(_OF_ROWS, titles), _first_match(_OF_COLUMNS, titles)
        if of_rows is not None and of_columns is not None and (wells := _wells_below(page, top, of_rows, of_columns)):
            yield Listing((of_rows, of_columns), next(_unbroken(page, of_rows, wells)), top, is_headed=True)


def _first_match(pattern: re.Pattern[str], titles: Sequence[str]) -> int | None:
    return next((column for column, title in enumerate(titles) if title and pattern.fullmatch(title)), None)


def _wells_below(page: Page, top: int, of_rows: int, of_columns: int) -> dict[int, str]:
    """Join the plate's row and column into a well, for each row of the list whose header is in the row `top`."""
    wells: dict[int, str] = {}
    for row in range(top + 1, page.height):
        letter, number, last = page.text(row, of_rows), page.text(row, of_columns), next(reversed(wells), top)
        names_well = number.isdecimal() and (letter.isdecimal() or row_label(letter))
        if not names_well:
            is_next_header = wells and _OF_ROWS.fullmatch(folded(letter))
            if is_next_header or row - last > _HEADER_ROWS:
                break
        elif wells and row > last + 1 and _filled(page, row) != _filled(page, last):
            break  # any two numbers could pass for a well, so after a gap the row must look like the others
        elif letter.isdecimal():  # a row that no plate has is kept, to be refused by name
            is_row = 0 < int(letter) <= len(ROW_NAMES)
            wells[row] = f"{ROW_NAMES[int(letter) - 1]}{number}" if is_row else f"{letter} {number}"
        else:
            wells[row] = f"{row_label(letter)}{number}"
    return wells


def _filled(page: Page, row: int) -> list[int]:
    return [column for column, cell in enumerate(page.row(row)) if cell != ""]


def _unbroken(page: Page, column: int, wells: dict[int, str]) -> Iterator[dict[int, str]]:
    """Split a column's wells wherever another list starts."""
    parts: list[dict[int, str]] = []
    for row, well in wells.items():
        if not parts or _starts_new_list(page, row, column, well, parts[-1]):
            parts.append({})
        parts[-1][row] = well
    return iter(parts)


def _starts_new_list(page: Page, row: int, column: int, well: str, earlier: dict[int, str]) -> bool:
    """Whether a well is apart from the list `earlier`. A list may repeat its own header, as after a page break."""
    gap = range(next(reversed(earlier)) + 1, row)
    if not gap:
        return False
    runs_across = all(well_parts(page.text(row, column + ahead)) for ahead in (1, 2))
    if len(gap) > _LONGEST_GAP or runs_across:
        return True
    filled = [line for line in gap if not page.is_blank(line)]
    if not filled:
        return False
    is_page_break = [page.row(line) for line in filled] == [page.row(min(earlier) - 1)]
    has_header = any(_OF_WELLS.search(folded(page.text(line, column))) for line in filled)
    has_blank_line = len(filled) < len(gap)
    return well in earlier.values() or (not is_page_break and (has_header or has_blank_line))


def _columns_of(page: Page, listing: Listing, listings: Sequence[Listing]) -> list[int]:
    """Find a list's columns: the filled ones around its wells, and further ones that no other list or grid owns."""
    rows = [*listing.wells, *([listing.header] if listing.is_headed and listing.header is not None else [])]
    if page.is_turned:
        columns = list(listing.keys)
        while any((text := page.text(row, columns[-1] + 1)) and not well_parts(text) for row in listing.wells):
            columns.append(columns[-1] + 1)
        return columns
    counts = Counter(column for row in rows for column in _filled(page, row))
    alongside = [other for other in listings if other is not listing and other.wells.keys() & listing.wells.keys()]
    other_keys = {other.keys[0] for other in alongside}
    columns = []
    for is_filled, group in groupby(range(page.width), counts.__contains__):
        if not is_filled:
            continue
        span = list(group)
        holds_wells = not set(span).isdisjoint(listing.keys)
        is_free = other_keys.isdisjoint(span) and not any(row_label(page.text(row, span[0])) for row in rows)
        is_mostly_filled = 2 * counts[span[0]] > len(rows)
        if holds_wells or (is_free and is_mostly_filled):
            columns += span
    return columns


def _blocks(page: Page, listing: Listing, columns: Sequence[int], expected: Expected) -> Iterator[Block]:
    """Yield a block for each of a list's columns of readings, and for each read if it names its wells repeatedly."""
    key, others = listing.keys[0], [column for column in columns if column not in listing.keys]
    top, first = listing.top, min(listing.wells)
    names = dict(zip(columns, titles_of([page.cell(top, column) if top < first else "" for column in columns])))
    read = [
        column
        for column in others
        if expected.is_readout(names[column])
        or _is_column_of_readings(names[column], [page.cell(row, column) for row in listing.wells], expected)
    ]
    rows, remarks = _rows_of(page, listing, read, expected)
    wells, spelling_fault = _usual_wells([listing.wells.get(row, page.text(row, key)) for row in rows], expected)
    fault = _separator_fault(page, listing, rows, read, names) or spelling_fault
    # The rows between the header and the first well, which may give each column's time or wavelength.
    subheaders = [row for row in range(max(first - 3, 0) if page.is_turned else top, first) if row != top]
    if not (listing.is_headed or page.is_turned):  # then several rows, such as a cycle and its time, may head it
        above = takewhile(lambda row: all(page.cell(row, c) != "" for c in (key, *read)), range(top - 1, top - 3, -1))
        subheaders = [*reversed(list(above)), *subheaders] if len(read) > 1 else subheaders
    has_notes = not page.is_turned and len(others) <= _MOST_NOTES
    captions = page.captions(top, range(columns[0], columns[-1] + 1))

    def sheet_of(places: Sequence[int], kept: Sequence[int], column: int) -> Sheet:
        well_title = names[key] if folded(names[key]) == "well" else "well"
        header = _distinct([well_title, *(names[c] or f"column {c + 1}" for c in kept)])
        its_rows = [rows[place] for place in places]
        cells: list[Sequence[Cell]] = [[wells[place] for place in places]]
        cells += [[page.cell(row, c) for row in its_rows] for c in kept]
        return Sheet(page.name, header, cells, [page.row_number(row, column) for row in its_rows], page.separator)

    for number, (label, places) in enumerate(_repeats(page, rows, wells, {names[c]: c for c in others}).items()):
        sheet = None
        for column in read:
            kept = others if has_notes else [column]
            if sheet is None or not has_notes:  # with notes, the blocks of one read share a sheet
                sheet = sheet_of(places, kept, column)
            yield Block(
                sheet,
                column=1 + kept.index(column),
                place=(*page.upright(first, column), number),
                name=names[column],
                label=" ".join(filter(None, [*(page.text(row, column) for row in subheaders), label])),
                captions=captions,
                remarks=remarks,
                fault=fault and f"{page.name}, the list at row {page.row_number(first, key)}: {fault}",
                is_list=True,
            )


def _separator_fault(
    page: Page, listing: Listing, rows: Sequence[int], read: Sequence[int], names: dict[int, str]
) -> str | None:
    """Say why the separator might have put readings in the wrong columns, or return None."""
    if page.separator == "," and listing.is_headed and not page.is_turned and read:
        last_titled = max(column for column, name in names.items() if name)
        if read[-1] > last_titled:
            return "a value is in a column with no header; if its comma is part of a number, put that in quotes"
    if page.separator == " ":
        lines = [*rows, listing.top] if listing.is_headed else rows
        if page.is_ragged(product(lines, [listing.keys[0], *read])):
            return "only spaces part its columns, and its rows do not have one value for each; save it with tabs"
    return None


def _is_column_of_readings(title: str, cells: Sequence[Cell], expected: Expected) -> bool:
    if _BOOKKEEPING.fullmatch(folded(title)) or expected.is_factor(title):
        return False
    is_row_index = not title and len(cells) > 3 and list(map(as_text, cells)) == [str(n + 1) for n in range(len(cells))]
    return not is_row_index and holds_readings(cells)


def _rows_of(page: Page, listing: Listing, read: Sequence[int], expected: Expected) -> tuple[list[int], list[str]]:
    """Return the list's rows, and a warning for each row of numbers at its edge that names no well and no control.

    Within the list such a row is kept, so that a misspelt well is refused.
    """
    key, first, last = listing.keys[0], min(listing.wells), max(listing.wells)

    def has_reading(row: int) -> bool:
        return any(is_reading(page.cell(row, column)) for column in read)

    def has_named_reading(row: int) -> bool:
        return has_reading(row) and page.cell(row, key) != ""

    def repeats_header(row: int) -> bool:
        return page.row(row) == page.row(first - 1)

    above = filter(has_named_reading, range(listing.top + 1, first))
    below = takewhile(has_named_reading, count(last + 1))
    named = {} if page.is_turned else {row: page.text(row, key) for row in (*above, *below)}
    controls = [row for row, text in named.items() if expected.is_control(text)]
    remarks = [
        f"{page.name}: row {page.row_number(row, key)} was left out, as {text!r} is no well"
        for row, text in named.items()
        if row not in controls
    ]
    inside = [
        row for row in range(first, last + 1) if row in listing.wells or (has_reading(row) and not repeats_header(row))
    ]
    return sorted([*inside, *controls]), remarks


def _usual_wells(texts: Sequence[str], expected: Expected) -> tuple[list[str], str | None]:
    """Respell the wells as A1 to AF48, keeping any tray before them. Also return a fault if they are ambiguous."""
    parts = list(map(well_parts, texts))
    names = usual_rows({row for row, _ in filter(None, parts)}, expected.wells)
    if names is None:
        return list(texts), "its wells' letters could stand for several rows; write them as A to AF"
    trays = [f"{tray}-" if (tray := tray_of(text)) else "" for text in texts]
    return [f"{tray}{names[at[0]]}{at[1]}" if at else text for text, at, tray in zip(texts, parts, trays)], None


def _repeats(page: Page, rows: Sequence[int], wells: Sequence[str], columns: dict[str, int]) -> dict[str, list[int]]:
    """Split a list that names every well several times into reads. Return each read's places in `rows`, by its label.

    The labels come from the first column that tells the reads apart, such as the time, or else are "read 1" and so on.
    """
    counts = Counter(filter(well_parts, wells))
    reads: dict[str, list[int]] = defaultdict(list)
    if len(counts) < 2 or min(counts.values()) == 1:
        return {"": list(range(len(rows)))}
    turns = defaultdict[str, Iterator[int]](lambda: count(1))
    labels = [f"read {next(turns[well])}" for well in wells]
    for title, column in reversed(columns.items()):
        texts = [page.text(row, column) for row in rows]
        has_value_per_read = len(set(texts)) == max(counts.values())
        if has_value_per_read and len(set(zip(wells, texts))) == len(rows):
            labels = [f"{title} {text}" for text in texts]
    for place, label in enumerate(labels):
        reads[label].append(place)
    return reads


def _distinct(titles: Sequence[str]) -> list[str]:
    """Number the titles that repeat, as in 'OD', 'OD (2)'."""
    seen, header = Counter[str](), []
    for title in titles:
        seen[folded(title)] += 1
        header.append(title if seen[folded(title)] == 1 else f"{title} ({seen[folded(title)]})")
    return header
