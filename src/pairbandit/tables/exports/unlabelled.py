"""Grids whose rows have no letters. Only their shape places them, so it must be exactly the plate's."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, takewhile

from pairbandit.tables.cells import Cell, as_text
from pairbandit.tables.exports.block import Block, is_flag, is_overflow, is_reading
from pairbandit.tables.exports.page import Expected, Page
from pairbandit.tables.numbers import value_of
from pairbandit.tables.sheet import Sheet
from pairbandit.tables.wells import ROW_NAMES, row_label


def grid_sheet(page: Page, rows: Mapping[int, str], numbers: Mapping[int, int]) -> Sheet:
    """A grid's filled cells as a list of wells, given the plate's name for each of the page's rows and columns."""
    places = [(row, column) for row in rows for column in numbers if page.cell(row, column) != ""]
    wells = [f"{rows[row]}{numbers[column]}" for row, column in places]
    cells = [page.cell(*place) for place in places]
    return Sheet(page.name, ["well", "value"], [wells, cells], [page.row_number(*p) for p in places], page.separator)


def rows_without_letters(
    page: Page, top: int, numbers: Mapping[int, int], expected: Expected
) -> Iterator[dict[int, str]]:
    """The rows of each read under a row of column numbers. The reads of a time course follow one another."""
    (height, width), counted = expected.shape, list(numbers.values())
    if len(counted) < 3 or counted != list(range(counted[0], counted[0] + len(counted))) or counted[-1] > width:
        return
    if len(counted) < width and any(is_reading(page.cell(top, own)) for own in (min(numbers) - 1, max(numbers) + 1)):
        return  # a few readings that happen to count up
    start = top + 1
    while start < page.height and not page.is_blank(start):
        rows = range(start, start + height)
        if not _is_whole_plate(page, top, rows, list(numbers)):
            return
        yield dict(zip(rows, ROW_NAMES))
        start = rows.stop + page.is_blank(rows.stop)


def _is_whole_plate(page: Page, top: int, rows: range, columns: Sequence[int]) -> bool:
    cells = [[page.cell(row, column) for column in columns] for row in rows]
    filled = [cell for row in cells for cell in row if cell != ""]
    margin = list(takewhile(lambda column: not is_reading(page.cell(top, column)), reversed(range(columns[0]))))
    before = [tuple(page.text(row, column) for column in margin) for row in rows]
    after = {page.cell(row, columns[-1] + 1) for row in rows}
    following = [page.cell(rows.stop, column) for column in columns]
    return (
        all(len(page.row(row)) > columns[0] for row in rows)  # an empty row of the plate still has its separators
        and (page.separator != " " or len(filled) == len(rows) * len(columns))
        and 2 * sum(is_reading(cell) or is_overflow(cell) for cell in filled) > len(filled)
        and (len(set(before[1:])) == 1 or _counts([page.cell(row, columns[0] - 1) for row in rows]))
        and not _counts([row[0] for row in cells])
        and (len(after) == 1 or page.cell(top, columns[-1] + 1) != "" or not any(map(is_reading, after)))
        and [page.cell(top, column) for column in columns] not in cells
        and (following == [page.cell(top, column) for column in columns] or sum(map(is_reading, following)) < 2)
    )


def take_bare_grids(page: Page, expected: Expected) -> list[Block]:
    """Rectangles of numbers with no column numbers above them."""
    (height, width), blocks = expected.shape, []
    spans = [_spans(page.row(row), width) for row in range(page.height)]
    for span in sorted({span for own in spans for span in own}, key=lambda span: span.start):
        for is_there, group in groupby(range(page.height), lambda row, span=span: span in spans[row]):  # type: ignore[misc]
            rows = list(group)
            if is_there and len(rows) == height and _is_bare_plate(page, rows, span, width):
                sheet = grid_sheet(page, dict(zip(rows, ROW_NAMES)), dict(zip(span, range(1, width + 1))))
                blocks.append(Block(sheet, 0, 1, (rows[0], span.start), captions=page.captions(rows[0], span)))
                page.take(rows, span)
    return blocks


def _spans(cells: Sequence[Cell], width: int) -> list[range]:
    """The stretches of readings that are as wide as the plate, or one wider, with flags allowed inside."""
    spans = []
    for is_filled, group in groupby(range(len(cells)), lambda column: cells[column] != ""):
        columns = list(group)
        if is_filled and len(columns) >= width:
            read = [column for column in columns if is_reading(cells[column]) or is_overflow(cells[column])]
            span = range(read[0], read[-1] + 1) if read else range(0)
            if len(span) in (width, width + 1) and all(c in read or is_flag(cells[c]) for c in span):
                spans.append(span)
    return spans


def _is_bare_plate(page: Page, rows: Sequence[int], span: range, width: int) -> bool:
    """Whether no edge of the rectangle is a label, and no label beside it could give its rows another order."""

    def column(place: int) -> list[Cell]:
        return [page.cell(row, place) for row in rows]

    def is_constant(place: int) -> bool:
        return len(set(column(place))) == 1

    is_lettered = [row_label(as_text(cell)) for cell in column(span.start - 1)] == ROW_NAMES[: len(rows)]
    edges = [[page.cell(row, place) for place in span] for row in (rows[0] - 1, rows[-1] + 1)]
    return (
        (is_lettered or (is_constant(span.start - 1) and is_constant(span.stop)))
        and is_constant(span[-1]) == (len(span) > width)
        and not (is_constant(span.start) or _counts(column(span.start)) or _counts(column(span[-1])))
        and not any(_counts([page.cell(row, place) for place in span][:width]) for row in (rows[0], rows[-1]))
        and all(2 * edge.count("") > len(edge) for edge in edges)
    )


def _counts(cells: Sequence[Cell]) -> bool:
    """Whether they count up from 0 or 1, as labels do."""
    values = [value_of(as_text(cell)) for cell in cells]
    return any(values == list(range(start, start + len(cells))) for start in (0, 1))
