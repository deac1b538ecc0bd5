"""Finds grids whose rows have no letters. Only their shape places them, so it must be exactly the plate's."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, takewhile

from pairbandit.tables.cells import Cell, as_text
from pairbandit.tables.exports.block import Block, is_flag, is_overflow, is_reading
from pairbandit.tables.exports.page import Expected, Page
from pairbandit.tables.numbers import value_of
from pairbandit.tables.sheet import Sheet
from pairbandit.tables.wells import ROW_NAMES, row_label


def grid_sheet(page: Page, rows: Mapping[int, str], numbers: Mapping[int, int]) -> Sheet:
    """Turn a grid's filled cells into a list of wells, given the plate's name for each row and column of the page."""
    places = [(row, column) for row in rows for column in numbers if page.cell(row, column) != ""]
    wells = [f"{rows[row]}{numbers[column]}" for row, column in places]
    cells = [page.cell(*place) for place in places]
    return Sheet(page.name, ["well", "value"], [wells, cells], [page.row_number(*p) for p in places], page.separator)


def are_consecutive(numbers: list[int]) -> bool:
    """Whether there are at least three numbers, each one more than the last."""
    return len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def rows_without_letters(
    page: Page, top: int, numbers: Mapping[int, int], expected: Expected
) -> Iterator[dict[int, str]]:
    """Yield each read under a row of column numbers, as a map from the page's rows to the plate's letters.

    The reads of a time course follow one another, with at most one blank row between them.
    """
    (height, width), counted = expected.shape, list(numbers.values())
    if not are_consecutive(counted) or counted[-1] > width:
        return
    neighbours = page.cell(top, min(numbers) - 1), page.cell(top, max(numbers) + 1)
    if len(counted) < width and any(map(is_reading, neighbours)):
        return  # a few readings that happen to count up
    start = top + 1
    while start < page.height and not page.is_blank(start):
        rows = range(start, start + height)
        if not _is_whole_plate(page, top, rows, list(numbers)):
            return
        yield dict(zip(rows, ROW_NAMES))
        start = rows.stop + page.is_blank(rows.stop)


def _is_whole_plate(page: Page, top: int, rows: range, columns: Sequence[int]) -> bool:
    """Whether these rows, under the column numbers in the row `top`, are one read of all the plate's rows."""
    header = [page.cell(top, column) for column in columns]
    cells = [[page.cell(row, column) for column in columns] for row in rows]
    filled = [cell for row in cells for cell in row if cell != ""]

    has_every_row = all(len(page.row(row)) > columns[0] for row in rows)  # an empty row still has its separators
    has_hidden_gaps = page.separator == " " and len(filled) < len(rows) * len(columns)
    if not has_every_row or has_hidden_gaps:
        return False
    is_mostly_readings = 2 * sum(map(_is_value, filled)) > len(filled)
    if not is_mostly_readings or not _has_plain_margins(page, top, rows, columns):
        return False
    holds_labels = header in cells or _counts_up([row[0] for row in cells])
    following = [page.cell(rows.stop, column) for column in columns]
    ends_here = following == header or sum(map(is_reading, following)) < 2
    return ends_here and not holds_labels


def _has_plain_margins(page: Page, top: int, rows: range, columns: Sequence[int]) -> bool:
    """Whether the rows have no names of their own on the left, and no further readings on the right."""
    margin = list(takewhile(lambda column: not is_reading(page.cell(top, column)), reversed(range(columns[0]))))
    # The first row may differ, since it carries the time or the temperature of the read.
    is_left_constant = len({tuple(page.text(row, column) for column in margin) for row in rows[1:]}) == 1
    if not is_left_constant and not _counts_up([page.cell(row, columns[0] - 1) for row in rows]):
        return False
    right = {page.cell(row, columns[-1] + 1) for row in rows}
    is_right_headed = page.cell(top, columns[-1] + 1) != ""
    return len(right) == 1 or is_right_headed or not any(map(is_reading, right))


def take_bare_grids(page: Page, expected: Expected) -> list[Block]:
    """Take from the page each rectangle of numbers that has the plate's shape but no column numbers above it."""
    (height, width), blocks = expected.shape, []
    spans = [_spans(page.row(row), width) for row in range(page.height)]
    for span in sorted({span for in_row in spans for span in in_row}, key=lambda span: span.start):
        for is_there, group in groupby(range(page.height), lambda row, span=span: span in spans[row]):  # type: ignore[misc]
            rows = list(group)
            if is_there and len(rows) == height and _is_bare_plate(page, rows, span, width):
                sheet = grid_sheet(page, dict(zip(rows, ROW_NAMES)), dict(zip(span, range(1, width + 1))))
                captions = page.captions(rows[0], span)
                blocks.append(Block(sheet, column=1, place=(rows[0], span.start), captions=captions))
                page.take(rows, span)
    return blocks


def _spans(cells: Sequence[Cell], width: int) -> list[range]:
    """Find a row's stretches of readings that are as wide as the plate, or one wider. They may have flags inside."""
    spans = []
    for is_filled, group in groupby(range(len(cells)), lambda column: cells[column] != ""):
        columns = list(group)
        if is_filled and len(columns) >= width:
            read = [column for column in columns if _is_value(cells[column])]
            span = range(read[0], read[-1] + 1) if read else range(0)
            if len(span) in (width, width + 1) and all(c in read or is_flag(cells[c]) for c in span):
                spans.append(span)
    return spans


def _is_bare_plate(page: Page, rows: Sequence[int], span: range, width: int) -> bool:
    """Whether no edge of the rectangle is a label, and no label beside it could give its rows another order."""

    def column(place: int) -> list[Cell]:
        return [page.cell(row, place) for row in rows]

    def across(row: int) -> list[Cell]:
        return [page.cell(row, place) for place in span]

    def is_constant(place: int) -> bool:
        return len(set(column(place))) == 1

    is_lettered = [row_label(as_text(cell)) for cell in column(span.start - 1)] == ROW_NAMES[: len(rows)]
    has_known_order = is_lettered or (is_constant(span.start - 1) and is_constant(span.stop))
    # One column too many must be a label, such as the wavelength. Otherwise the last column must not be one.
    has_plates_width = is_constant(span[-1]) == (len(span) > width)
    has_label_column = is_constant(span.start) or _counts_up(column(span.start)) or _counts_up(column(span[-1]))
    has_label_row = any(_counts_up(across(row)[:width]) for row in (rows[0], rows[-1]))
    stands_alone = all(2 * across(row).count("") > len(span) for row in (rows[0] - 1, rows[-1] + 1))
    return has_known_order and has_plates_width and stands_alone and not has_label_column and not has_label_row


def _is_value(cell: Cell) -> bool:
    return is_reading(cell) or is_overflow(cell)


def _counts_up(cells: Sequence[Cell]) -> bool:
    """Whether the cells count up from 0 or 1, as labels do."""
    values = [value_of(as_text(cell)) for cell in cells]
    return any(values == list(range(start, start + len(cells))) for start in (0, 1))
