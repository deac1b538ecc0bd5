"""Readings that are laid out as the plate is, under a row of column numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pairbandit.tables.cells import Cell, as_text
from pairbandit.tables.exports.block import Block, is_reading
from pairbandit.tables.exports.page import Expected, Page
from pairbandit.tables.exports.unlabelled import grid_sheet, rows_without_letters
from pairbandit.tables.numbers import value_of
from pairbandit.tables.wells import ROW_NAMES, SHAPES, row_label, row_step, usual_rows

_WIDEST = max(width for _, width in SHAPES.values())
#: The most rows between the column numbers and the first letter, and between one letter and the next.
_FIRST_GAP, _LATER_GAP = 3, 12
#: The plate's column number under which each column of the page stands.
Numbers = dict[int, int]


class Frame(NamedTuple):
    """The row of a grid's column numbers, those numbers, and the column of its letters.

    It `is_shifted` if the row of numbers has no corner cell, so that each stands one column too far left.
    """

    top: int
    numbers: Numbers
    side: int
    is_shifted: bool = False

    @property
    def span(self) -> range:
        return range(min(self.side, *self.numbers), max(self.numbers) + 1)


def take_grids(page: Page, expected: Expected) -> list[Block]:
    """Every grid under column numbers, with a block for each of its reads. Maps of names are among them."""
    blocks: list[Block] = []
    for top in range(page.height):
        runs, taken = _runs_of_numbers(page.row(top)), []
        for numbers in runs:
            frame = _frame(page, top, numbers, {column for own in runs for column in own})
            if frame and _is_grid(page, frame, rows := _lettered_rows(page, frame), expected):
                lines = _lines(page, frame, rows)
                blocks += _lettered_blocks(page, frame, lines, expected)
                taken.append(([top, *(row for own in lines for row in own)], frame.span))
            elif not frame and not page.is_turned:
                stacks = list(rows_without_letters(page, top, numbers, expected))
                blocks += _unlettered_blocks(page, top, numbers, stacks)
                taken += [([top, *own], range(min(numbers), max(numbers) + 1)) for own in stacks]
        for rows, columns in taken:  # only now, as grids side by side may share their letters
            page.take(rows, columns)
    return blocks


def _runs_of_numbers(cells: Sequence[Cell]) -> list[Numbers]:
    """The stretches of a row that could be a plate's column numbers. One ends at a word, or where they start again."""
    runs: list[Numbers] = [{}]
    for column, cell in enumerate(cells):
        if cell == "":
            continue
        value, run = value_of(as_text(cell)), runs[-1]
        if value is None or not (1 <= value <= _WIDEST and value.is_integer()):
            runs += [{}] if run else []
            continue
        if run:
            first, last = run[next(iter(run))], run[next(reversed(run))]
            gap = column - 1 - next(reversed(run))
            if (gap and (gap > 1 or value != last + 1)) or value <= first < last:
                runs.append({})
        runs[-1][column] = int(value)
    return list(filter(None, runs))


def _frame(page: Page, top: int, numbers: Numbers, numbered: set[int]) -> Frame | None:
    """With the column of letters that goes with these numbers: the nearest on their left, or else on their right."""
    start = min(numbers)
    for row in range(top + 1, top + 1 + _FIRST_GAP):
        cells = page.row(row)
        letters = [column for column, cell in enumerate(cells) if isinstance(cell, str) and row_label(cell)]
        beside = [column for column in letters if column not in numbered]
        if beside and (beside[0] < start or start not in letters):
            side = max((column for column in beside if column < start), default=beside[0])
            # A row with a letter of its own is a plate's row whose readings happen to be small whole numbers.
            return (
                None
                if row_label(page.text(top, side)) and len(page.text(top, side)) == 1
                else Frame(top, numbers, side)
            )
        if start in letters:
            if start + 1 in numbers and numbers[start + 1] <= numbers[start]:  # a number in the corner
                return Frame(top, {column: own for column, own in numbers.items() if column > start}, start)
            return Frame(top, {column + 1: own for column, own in numbers.items()}, start, is_shifted=True)
        if any(map(is_reading, cells)):
            break
    return None


def _lettered_rows(page: Page, frame: Frame) -> list[int]:
    rows: list[int] = []
    for row in range(frame.top + 1, page.height):
        if row - (rows or [frame.top])[-1] > _LATER_GAP:
            break
        if row_label(page.text(row, frame.side)):
            if rows and not _goes_on(page, frame, rows, row):
                break
            rows.append(row)
    return rows


def _goes_on(page: Page, frame: Frame, rows: Sequence[int], row: int) -> bool:
    """Whether a lettered row belongs to the same grid as the `rows` above it."""
    if row_step(page.text(row, frame.side), page.text(row, frame.side + 1)) == 1 and row_label(
        page.text(row, frame.side + 2)
    ):
        return False  # it heads a grid on its side
    gap = range(rows[-1] + 1, row)
    first, last, letter = (row_label(page.text(own, frame.side)) or "" for own in (rows[0], rows[-1], row))
    step = row_step(last, letter)
    headers = [run for own in gap for run in _runs_of_numbers(page.row(own)) if run.keys() & set(frame.span)]
    if any(list(run.values()) == list(frame.numbers.values()) for run in headers):
        return False
    is_regular = letter != first and (step == 1 if len(rows) == 1 else row - rows[-1] == rows[-1] - rows[-2])
    if not gap or is_regular:
        return True
    is_broken = any(page.is_blank(own) or page.cell(own, frame.side) != "" for own in gap)
    if headers and (is_broken or step != 1):
        return False
    filled, before = (sum(page.cell(own, column) != "" for column in frame.numbers) for own in (row, rows[-1]))
    return not is_broken or ((letter == first or 0 < step <= 2) and 2 * filled > before)


def _is_grid(page: Page, frame: Frame, rows: Sequence[int], expected: Expected) -> bool:
    """A setting such as 'Repeats, 1' above 'X, 10' is none, and nor is a column of row numbers beside short headers."""
    letters = [page.text(row, frame.side).upper() for row in rows]
    if page.is_turned:
        return letters[:3] == ["A", "B", "C"] and frame.side + 1 == min(frame.numbers)
    counted = list(frame.numbers.values())
    if len(counted) > 2 and counted == list(range(counted[0], counted[0] + len(counted))):
        return True
    on_plate = " ".join(ROW_NAMES[: expected.shape[0]])
    is_in_order = len(counted) > 5 and counted in (sorted(counted), sorted(counted, reverse=True))
    return len(set(letters)) > 1 and (is_in_order or " ".join(dict.fromkeys(letters)) in on_plate)


def _lines(page: Page, frame: Frame, rows: Sequence[int]) -> list[list[int]]:
    """For each lettered row, itself and the rows beneath it that have no letter: further reads of the same wells."""
    lines: list[list[int]] = []
    for row, following in zip(rows, [*rows[1:], None]):
        depth = max(map(len, lines), default=_LATER_GAP)
        own = [row]
        for below in range(row + 1, following or row + depth):
            if page.cell(below, frame.side) != "" or (len(rows) == 1 and page.is_blank(below)):
                break
            if [page.text(below, c) for c in frame.numbers] == [page.text(frame.top, c) for c in frame.numbers]:
                break
            own.append(below)
        lines.append([line for line in own if line < page.height])
    return lines


def _lettered_blocks(page: Page, frame: Frame, lines: list[list[int]], expected: Expected) -> Iterator[Block]:
    letters = {own[0]: row_label(page.text(own[0], frame.side)) or "" for own in lines}
    names = usual_rows(set(letters.values()), expected.wells)
    beyond = {row: page.text(row, frame.span.stop) for own in lines for row in own if not page.is_blank(row)}
    # A label after each row, such as its wavelength, tells the reads apart even where some rows lack a read.
    labelled = [[beyond[row] for row in own if row in beyond] for own in lines]
    has_labels = all(all(own) and len(set(own)) == len(own) for own in labelled)
    has_labels &= len(set(beyond.values())) == max(map(len, labelled))
    reads: dict[tuple[int, object], dict[int, str]] = defaultdict(dict)
    seen = Counter[str]()
    for own in lines:
        seen[letter := letters[own[0]]] += 1
        for row in (row for row in own if row in beyond):
            reads[seen[letter], beyond[row] if has_labels else row - own[0]][row] = (names or {}).get(letter, letter)
    captions, remarks = page.captions(frame.top, frame.span), _left_out(page, frame, lines)
    fault = (
        _fault(page, frame, list(letters))
        if names
        else "its rows' letters could stand for several rows; write them as A to AF"
    )
    for number, rows in enumerate(reads.values()):
        labels = {beyond[row] for row in rows}
        yield Block(
            grid_sheet(page, rows, frame.numbers), 0, 1, (*page.upright(frame.top, min(frame.numbers)), number),
            name="" if frame.is_shifted else page.text(frame.top, frame.side),
            label=labels.pop() if len(labels) == 1 else "", captions=captions, remarks=remarks,
            fault=fault and f"{page.name}, the grid at row {page.row_number(frame.top, frame.side)}: {fault}",
        )  # fmt: skip


def _unlettered_blocks(page: Page, top: int, numbers: Numbers, stacks: list[dict[int, str]]) -> Iterator[Block]:
    for rows in stacks:
        before = " ".join(filter(None, map(as_text, page.row(min(rows))[: min(numbers)][:2])))
        yield Block(
            grid_sheet(page, rows, numbers), 0, 1, (min(rows), min(numbers)), label=before * (len(stacks) > 1),
            captions=page.captions(top, range(min(numbers), max(numbers) + 1)),
        )  # fmt: skip


def _fault(page: Page, frame: Frame, rows: Sequence[int]) -> str | None:
    """Why the readings might not stand under their own column numbers."""
    for number, count in Counter(frame.numbers.values()).items():
        if count > 1:
            return f"it has two columns {number}"
    last, after = ([page.cell(row, column) for row in rows] for column in (frame.span[-1], frame.span.stop))
    is_overfull = page.cell(frame.top, frame.span.stop) == "" and len(set(after)) > 1 and any(map(is_reading, after))
    if page.separator == " ":
        is_ragged = page.is_ragged((row, frame.side) for row in rows) or "" in last
        if is_ragged or is_overfull or frame.side + 1 != min(frame.numbers):
            return "only spaces part its columns, and its rows do not have one value for each; save it with tabs"
    if frame.is_shifted and (is_overfull or set(last) == {""}):
        return "its column numbers start above its letters; move each over its own column"
    if is_overfull and page.separator == "," and not any("." in as_text(cell) for cell in (*last, *after)):
        return "a row has more values than there are columns; if a comma is part of a number, put that in quotes"
    return None


def _left_out(page: Page, frame: Frame, lines: list[list[int]]) -> list[str]:
    """A warning for each row or column of numbers that touches the grid but is none of the plate's."""
    used, end = {row for own in lines for row in own}, frame.span.stop
    remarks = [
        f"{page.name}: row {page.row_number(row, frame.side)} was left out, as it is none of a plate's"
        for row in range(frame.top + 1, max(used) + 2)
        if row not in used and not page.is_turned
        if 2 * sum(is_reading(page.cell(row, column)) for column in frame.numbers) > len(frame.numbers)
        if not any(run.keys() >= frame.numbers.keys() for run in _runs_of_numbers(page.row(row)))
    ]
    title, cells = page.text(frame.top, end), [page.cell(own[0], end) for own in lines]
    if title and value_of(title) is None and len(set(cells)) > 1 and any(map(is_reading, cells)):
        remarks.append(f"{page.name}: the column {title!r} was left out, as it is none of a plate's")
    return remarks
