"""Lists of wells, with a block for each of their columns of readings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, groupby, product, takewhile
from typing import NamedTuple

from pairbandit.tables.cells import Cell, as_text
from pairbandit.tables.exports.block import Block, holds_readings, is_reading
from pairbandit.tables.exports.page import Expected, Page
from pairbandit.tables.layout import folded
from pairbandit.tables.sheet import Sheet, titles_of
from pairbandit.tables.wells import ROW_NAMES, row_label, tray_of, usual_rows, well_names, well_parts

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
    """A list on a page: the columns that name its wells, the text of the well in each row, and its header's row."""

    keys: tuple[int, ...]
    wells: dict[int, str]
    header: int | None
    is_headed: bool


def take_lists(page: Page, expected: Expected, *, headed: bool) -> list[Block]:
    """The lists whose header says that they have wells or, without `headed`, any run of the plate's wells."""
    on_plate = set(well_names(expected.wells))

    def is_list(listing: Listing) -> bool:
        if headed or (listing.is_headed and not page.is_turned):  # across, "Reference well, H12" would be one
            return listing.is_headed
        parts = [well_parts(text) for text in listing.wells.values()]
        fitting = sum(f"{row.upper()}{column}" in on_plate or len(row) == 2 for row, column in filter(None, parts))
        is_factor = listing.header is not None and expected.is_factor(page.text(listing.header, listing.keys[0]))
        return fitting >= max(3, len(parts) / 2) and not is_factor

    listings = [own for own in (*_by_row_and_column(page), *_by_well(page)) if is_list(own)]
    spans = [_columns_of(page, own, listings) for own in listings]
    blocks: dict[object, Block] = {}
    for listing, columns in zip(listings, spans):
        for block in _blocks(page, listing, columns, expected):
            blocks.setdefault((block.place, tuple(block.sheet.columns[block.well])), block)
    for listing, columns in zip(listings, spans):
        top = min(listing.wells) if listing.header is None else listing.header
        page.take(range(top, max(listing.wells) + 1), range(columns[0], columns[-1] + 1))
    return list(blocks.values())


def _by_well(page: Page) -> Iterator[Listing]:
    columns: dict[int, dict[int, str]] = defaultdict(dict)
    for row in range(page.height):
        for column, cell in enumerate(page.row(row)):
            if isinstance(cell, str) and 1 < len(cell) < 12 and well_parts(cell):
                columns[column][row] = cell
    for column, wells in columns.items():
        for part in _unbroken(page, column, wells):
            above = list(takewhile(lambda row: row not in wells, reversed(range(min(part))[-_HEADER_ROWS:])))  # noqa: B023
            headed = [row for row in above if _OF_WELLS.search(folded(page.text(row, column))[:30])]
            filled = [row for row in above[:2] if not page.is_blank(row)]
            yield Listing((column,), part, next(iter(headed + filled), None), bool(headed))


def _by_row_and_column(page: Page) -> Iterator[Listing]:
    """Lists that give each well in two columns. A row may be a letter, or a number from 1."""
    for top in range(0 if page.is_turned else page.height):
        titles = [folded(cell) if isinstance(cell, str) and cell[:1].isalpha() else "" for cell in page.row(top)]
        keys = [
            next((c for c, t in enumerate(titles) if t and own.fullmatch(t)), -1) for own in (_OF_ROWS, _OF_COLUMNS)
        ]
        if -1 in keys:
            continue
        wells: dict[int, str] = {}
        for row in range(top + 1, page.height):
            letter, number, last = page.text(row, keys[0]), page.text(row, keys[1]), next(reversed(wells), top)
            if not (number.isdecimal() and (letter.isdecimal() or row_label(letter))):
                if row - last > _HEADER_ROWS or (wells and _OF_ROWS.fullmatch(folded(letter))):
                    break
            elif wells and row > last + 1 and _filled(page, row) != _filled(page, last):
                break  # any two numbers could pass for a well, so after a gap the row must look like the others
            elif letter.isdecimal():  # a row that no plate has is kept, to be refused by name
                is_row = 0 < int(letter) <= len(ROW_NAMES)
                wells[row] = f"{ROW_NAMES[int(letter) - 1]}{number}" if is_row else f"{letter} {number}"
            else:
                wells[row] = f"{row_label(letter)}{number}"
        if wells:
            yield Listing(tuple(keys), next(_unbroken(page, keys[0], wells)), top, True)


def _filled(page: Page, row: int) -> list[int]:
    return [column for column, cell in enumerate(page.row(row)) if cell != ""]


def _unbroken(page: Page, column: int, wells: dict[int, str]) -> Iterator[dict[int, str]]:
    """A column's wells, parted where another list starts. One goes on past its own header, as after a page break."""
    parts: list[dict[int, str]] = []
    for row, well in wells.items():
        gap = range(next(reversed(parts[-1])) + 1, row) if parts else range(_LONGEST_GAP + 1)
        runs_across = gap and all(well_parts(page.text(row, column + ahead)) for ahead in (1, 2))
        if len(gap) > _LONGEST_GAP or runs_across:
            parts.append({})
        elif filled := [own for own in gap if not page.is_blank(own)]:
            is_page_break = [page.row(own) for own in filled] == [page.row(min(parts[-1]) - 1)]
            is_header = any(_OF_WELLS.search(folded(page.text(own, column))) for own in filled)
            if well in parts[-1].values() or (not is_page_break and (is_header or len(filled) < len(gap))):
                parts.append({})
        parts[-1][row] = well
    return iter(parts)


def _columns_of(page: Page, listing: Listing, listings: Sequence[Listing]) -> list[int]:
    """The filled columns around its wells, and beyond an empty column any that are not another list's or a grid's."""
    rows = [*listing.wells, *([listing.header] if listing.is_headed and listing.header is not None else [])]
    if page.is_turned:
        columns = list(listing.keys)
        while any((text := page.text(row, columns[-1] + 1)) and not well_parts(text) for row in listing.wells):
            columns.append(columns[-1] + 1)
        return columns
    counts = Counter(column for row in rows for column in _filled(page, row))
    others = {own.keys[0] for own in listings if own is not listing and own.wells.keys() & listing.wells.keys()}
    columns = []
    for is_filled, group in groupby(range(page.width), counts.__contains__):
        span = list(group)
        is_free = others.isdisjoint(span) and not any(row_label(page.text(row, span[0])) for row in rows)
        if is_filled and (not set(span).isdisjoint(listing.keys) or (is_free and 2 * counts[span[0]] > len(rows))):
            columns += span
    return columns


def _blocks(page: Page, listing: Listing, columns: Sequence[int], expected: Expected) -> Iterator[Block]:
    key, others = listing.keys[0], [column for column in columns if column not in listing.keys]
    first = min(listing.wells)
    top = first if listing.header is None else listing.header
    names = dict(zip(columns, titles_of([page.cell(top, column) if top < first else "" for column in columns])))
    read = [
        column
        for column in others
        if expected.is_readout(names[column])
        or _is_read(names[column], [page.cell(row, column) for row in listing.wells], expected)
    ]
    rows, remarks = _rows_of(page, listing, read, expected)
    wells, fault = _usual_wells([listing.wells.get(row, page.text(row, key)) for row in rows], expected)
    titled = [column for column in columns if names[column]]
    if page.separator == "," and listing.is_headed and not page.is_turned and read and read[-1] > titled[-1]:
        fault = "a value is in a column with no header; if its comma is part of a number, put that in quotes"
    if page.separator == " " and page.is_ragged(product([*rows, *[top] * listing.is_headed], [key, *read])):
        fault = "only spaces part its columns, and its rows do not have one value for each; save it with tabs"
    heading = range(max(first - 3, 0) if page.is_turned else top, first)
    has_notes = not page.is_turned and len(others) <= _MOST_NOTES
    captions = page.captions(top, range(columns[0], columns[-1] + 1))
    for number, (label, places) in enumerate(_repeats(page, rows, wells, {names[c]: c for c in others}).items()):
        own, sheet = [rows[place] for place in places], None
        for column in read:
            kept = others if has_notes else [column]
            if sheet is None or not has_notes:
                header = _distinct(
                    [
                        names[key] if folded(names[key]) == "well" else "well",
                        *(names[c] or f"column {c + 1}" for c in kept),
                    ]
                )
                cells: list[Sequence[Cell]] = [
                    [wells[place] for place in places],
                    *([page.cell(row, c) for row in own] for c in kept),
                ]
                sheet = Sheet(page.name, header, cells, [page.row_number(row, column) for row in own], page.separator)
            words = [page.text(row, column) for row in heading if row != top]
            yield Block(
                sheet, 0, 1 + kept.index(column), (*page.upright(first, column), number), names[column],
                " ".join(filter(None, [*words, label])), captions, remarks,
                fault and f"{page.name}, the list at row {page.row_number(first, key)}: {fault}", is_list=True,
            )  # fmt: skip


def _is_read(title: str, cells: Sequence[Cell], expected: Expected) -> bool:
    numbers_rows = len(cells) > 3 and list(map(as_text, cells)) == [str(n + 1) for n in range(len(cells))]
    return not (
        _BOOKKEEPING.fullmatch(folded(title)) or expected.is_factor(title) or (numbers_rows and not title)
    ) and holds_readings(cells)


def _rows_of(page: Page, listing: Listing, read: Sequence[int], expected: Expected) -> tuple[list[int], list[str]]:
    """The list's rows, and a warning for each row of numbers at its edge that names no well.

    Within the list such a row is kept, so that a misspelt well is refused.
    """
    key, first, last = listing.keys[0], min(listing.wells), max(listing.wells)

    def has_reading(row: int) -> bool:
        return any(is_reading(page.cell(row, column)) for column in read)

    edges = [] if listing.header is None or page.is_turned else list(range(listing.header + 1, first))
    while not page.is_turned and has_reading(below := max([last, *edges]) + 1) and page.cell(below, key) != "":
        edges.append(below)
    named = {row: page.text(row, key) for row in edges if has_reading(row) and page.cell(row, key) != ""}
    controls = [row for row, text in named.items() if expected.is_control(text)]
    remarks = [
        f"{page.name}: row {page.row_number(row, key)} was left out, as {text!r} is no well"
        for row, text in named.items()
        if row not in controls
    ]
    inside = [
        row
        for row in range(first, last + 1)
        if row in listing.wells or (has_reading(row) and page.row(row) != page.row(first - 1))
    ]
    return sorted([*inside, *controls]), remarks


def _usual_wells(texts: Sequence[str], expected: Expected) -> tuple[list[str], str | None]:
    """In the usual spelling, with any tray before them, and the fault if there is one."""
    parts = list(map(well_parts, texts))
    names = usual_rows({row for row, _ in filter(None, parts)}, expected.wells)
    if names is None:
        return list(texts), "its wells' letters could stand for several rows; write them as A to AF"
    trays = [f"{tray}-" if (tray := tray_of(text)) else "" for text in texts]
    return [f"{tray}{names[own[0]]}{own[1]}" if own else text for text, own, tray in zip(texts, parts, trays)], None


def _repeats(page: Page, rows: Sequence[int], wells: Sequence[str], columns: dict[str, int]) -> dict[str, list[int]]:
    """The places of each read's rows, by its label. A list that names every well several times has several reads."""
    counts = Counter(filter(well_parts, wells))
    reads: dict[str, list[int]] = defaultdict(list)
    if len(counts) < 2 or min(counts.values()) == 1:
        return {"": list(range(len(rows)))}
    turns = defaultdict[str, Iterator[int]](lambda: count(1))
    labels = [f"read {next(turns[well])}" for well in wells]
    for title, column in reversed(columns.items()):
        texts = [page.text(row, column) for row in rows]
        if len(set(texts)) == max(counts.values()) and len(set(zip(wells, texts))) == len(rows):
            labels = [f"{title} {text}" for text in texts]
    for place, label in enumerate(labels):
        reads[label].append(place)
    return reads


def _distinct(titles: Sequence[str]) -> list[str]:
    seen, header = Counter[str](), []
    for title in titles:
        seen[folded(title)] += 1
        header.append(title if seen[folded(title)] == 1 else f"{title} ({seen[folded(title)]})")
    return header
