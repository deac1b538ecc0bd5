"""Finds grids: readings that are laid out as the plate is, under a row of column numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pairbandit.tables.cells import Cell, as_text
from pairbandit.tables.exports.block import Block, is_reading
from pairbandit.tables.exports.page import Expected, Page
from pairbandit.tables.exports.unlabelled import are_consecutive, grid_sheet, rows_without_letters
from pairbandit.tables.numbers import value_of
from pairbandit.tables.wells import ROW_NAMES, SHAPES, row_label, row_step, usual_rows

_WIDEST = max(width for _, width in SHAPES.values())
#: The most rows between the column numbers and the first letter, and between one letter and the next.
_FIRST_GAP, _LATER_GAP = 3, 12
_AMBIGUOUS_LETTERS = "its rows' letters could stand for several rows; write them as A to AF"
#: Maps a column of the page to the plate's column number that heads it.
Numbers = dict[int, int]


class Frame(NamedTuple):
    """Where a grid's labels are on the page.

    Attributes:
        top: The row of the column numbers.
        numbers: The plate's column number for each column of readings.
        side: The column of the row letters.
        is_shifted: Whether the top row has no corner cell, so that each number is written one column too far left.
    """

    top: int
    numbers: Numbers
    side: int
    is_shifted: bool = False

    @property
    def span(self) -> range:
        """The page's columns that the grid covers, its letters included."""
        return range(min(self.side, *self.numbers), max(self.numbers) + 1)


def take_grids(page: Page, expected: Expected) -> list[Block]:
    """Take every grid under column numbers from the page, as a block for each read. Plate maps are included."""
    blocks: list[Block] = []
    for top in range(page.height):
        runs, taken = _runs_of_numbers(page.row(top)), []
        for numbers in runs:
            frame = _frame(page, top, numbers, {column for run in runs for column in run})
            if frame and _is_grid(page, frame, rows := _lettered_rows(page, frame), expected):
                bands = _bands(page, frame, rows)
                blocks += _lettered_blocks(page, frame, bands, expected)
                taken.append(([top, *(row for band in bands for row in band)], frame.span))
            elif not frame and not page.is_turned:
                reads = list(rows_without_letters(page, top, numbers, expected))
                blocks += _unlettered_blocks(page, top, numbers, reads)
                taken += [([top, *read], range(min(numbers), max(numbers) + 1)) for read in reads]
        for rows, columns in taken:  # only now, as grids side by side may share their letters
            page.take(rows, columns)
    return blocks


def _runs_of_numbers(cells: Sequence[Cell]) -> list[Numbers]:
    """Find the stretches of a row that could be a plate's column numbers.

    One ends at a word, where the numbers start again, or at a gap, unless they count on across one empty cell.
    """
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
            is_joined = gap == 0 or (gap == 1 and value == last + 1)
            starts_again = value <= first < last
            if not is_joined or starts_again:
                runs.append({})
        runs[-1][column] = int(value)
    return list(filter(None, runs))


def _frame(page: Page, top: int, numbers: Numbers, numbered: set[int]) -> Frame | None:
    """Find the column of row letters for these column numbers: the nearest on their left, or else on their right.

    `numbered` has the columns of every run of numbers in the row `top`.
    """
    start = min(numbers)
    for row in range(top + 1, top + 1 + _FIRST_GAP):
        cells = page.row(row)
        letters = [column for column, cell in enumerate(cells) if isinstance(cell, str) and row_label(cell)]
        beside = [column for column in letters if column not in numbered]
        is_under_first_number = start in letters
        if beside and (beside[0] < start or not is_under_first_number):
            side = max((column for column in beside if column < start), default=beside[0])
            corner = page.text(top, side)
            # A row with a letter of its own is a plate's row whose readings happen to be small whole numbers.
            has_own_letter = len(corner) == 1 and row_label(corner)
            return None if has_own_letter else Frame(top, numbers, side)
        if is_under_first_number:
            has_number_in_corner = start + 1 in numbers and numbers[start + 1] <= numbers[start]
            if has_number_in_corner:
                return Frame(top, {column: number for column, number in numbers.items() if column > start}, start)
            return Frame(top, {column + 1: number for column, number in numbers.items()}, start, is_shifted=True)
        if any(map(is_reading, cells)):
            break
    return None


def _lettered_rows(page: Page, frame: Frame) -> list[int]:
    rows: list[int] = []
    for row in range(frame.top + 1, page.height):
        previous = rows[-1] if rows else frame.top
        if row - previous > _LATER_GAP:
            break
        if row_label(page.text(row, frame.side)):
            if rows and not _continues_grid(page, frame, rows, row):
                break
            rows.append(row)
    return rows


def _continues_grid(page: Page, frame: Frame, rows: Sequence[int], row: int) -> bool:
    """Whether a lettered row belongs to the same grid as the `rows` above it."""
    if _heads_transposed_grid(page, row, frame.side):
        return False
    gap = range(rows[-1] + 1, row)
    headers = [run for line in gap for run in _runs_of_numbers(page.row(line)) if run.keys() & set(frame.span)]
    repeats_header = any(list(run.values()) == list(frame.numbers.values()) for run in headers)
    if repeats_header:
        return False

    first, last, letter = (row_label(page.text(line, frame.side)) or "" for line in (rows[0], rows[-1], row))
    step, starts_again = row_step(last, letter), letter == first
    keeps_pattern = step == 1 if len(rows) == 1 else row - rows[-1] == rows[-1] - rows[-2]
    if not gap or (keeps_pattern and not starts_again):
        return True

    # Further reads of the row above have no letter. A blank line, or text in the letters' column, is a break.
    has_break = any(page.is_blank(line) or page.cell(line, frame.side) != "" for line in gap)
    if not has_break:
        return not headers or step == 1
    if headers:
        return False
    filled, filled_before = (sum(page.cell(line, column) != "" for column in frame.numbers) for line in (row, rows[-1]))
    is_likely_letter = starts_again or 0 < step <= 2
    return is_likely_letter and 2 * filled > filled_before


def _heads_transposed_grid(page: Page, row: int, column: int) -> bool:
    """Whether row letters run across the page from this cell, as in A, B, C."""
    first, second, third = (page.text(row, column + ahead) for ahead in range(3))
    return row_step(first, second) == 1 and row_label(third) is not None


def _is_grid(page: Page, frame: Frame, rows: Sequence[int], expected: Expected) -> bool:
    """Whether the frame's numbers and letters really label a plate.

    They might instead be settings, such as 'Repeats, 1' above 'X, 10', or row numbers beside short headers.
    """
    letters = [page.text(row, frame.side).upper() for row in rows]
    if page.is_turned:
        return letters[:3] == ["A", "B", "C"] and frame.side + 1 == min(frame.numbers)
    numbers = list(frame.numbers.values())
    if are_consecutive(numbers):
        return True
    are_numbers_sorted = len(numbers) > 5 and numbers in (sorted(numbers), sorted(numbers, reverse=True))
    are_letters_consecutive = " ".join(dict.fromkeys(letters)) in " ".join(ROW_NAMES[: expected.shape[0]])
    return len(set(letters)) > 1 and (are_numbers_sorted or are_letters_consecutive)


def _bands(page: Page, frame: Frame, rows: Sequence[int]) -> list[list[int]]:
    """Group each lettered row with the unlettered rows beneath it, which are further reads of the same wells."""
    bands: list[list[int]] = []
    header = [page.text(frame.top, column) for column in frame.numbers]
    for row, following in zip(rows, [*rows[1:], None]):
        depth = max(map(len, bands), default=_LATER_GAP)  # the last band is no deeper than the others
        band = [row]
        for below in range(row + 1, following or row + depth):
            has_label = page.cell(below, frame.side) != ""
            ends_only_band = len(rows) == 1 and page.is_blank(below)
            if has_label or ends_only_band or [page.text(below, column) for column in frame.numbers] == header:
                break
            band.append(below)
        bands.append([line for line in band if line < page.height])
    return bands


def _lettered_blocks(page: Page, frame: Frame, bands: list[list[int]], expected: Expected) -> Iterator[Block]:
    """Yield a block for each read in a grid that has row letters."""
    letters = {band[0]: row_label(page.text(band[0], frame.side)) or "" for band in bands}
    names = usual_rows(set(letters.values()), expected.wells)
    # A label after each row, such as its wavelength, tells the reads apart even where some rows lack a read.
    label_of = {row: page.text(row, frame.span.stop) for band in bands for row in band if not page.is_blank(row)}
    has_labels = _labels_name_reads([[label_of[row] for row in band if row in label_of] for band in bands])
    # A read is known by how often its letter has come so far, and by its label or else its depth in the band.
    reads: dict[tuple[int, object], dict[int, str]] = defaultdict(dict)
    seen = Counter[str]()
    for band in bands:
        letter = letters[band[0]]
        seen[letter] += 1
        for row in (row for row in band if row in label_of):
            within_band = label_of[row] if has_labels else row - band[0]
            reads[seen[letter], within_band][row] = names[letter] if names else letter
    captions, remarks = page.captions(frame.top, frame.span), _left_out(page, frame, bands)
    fault = _fault(page, frame, list(letters)) if names else _AMBIGUOUS_LETTERS
    for number, rows in enumerate(reads.values()):
        labels = {label_of[row] for row in rows}
        yield Block(
            grid_sheet(page, rows, frame.numbers),
            column=1,
            place=(*page.upright(frame.top, min(frame.numbers)), number),
            name="" if frame.is_shifted else page.text(frame.top, frame.side),
            label=labels.pop() if len(labels) == 1 else "",
            captions=captions,
            remarks=remarks,
            fault=fault and f"{page.name}, the grid at row {page.row_number(frame.top, frame.side)}: {fault}",
        )


def _labels_name_reads(by_band: Sequence[Sequence[str]]) -> bool:
    """Whether every row has a label, no band repeats one, and the deepest band has them all."""
    are_distinct = all(all(labels) and len(set(labels)) == len(labels) for labels in by_band)
    return are_distinct and len(set().union(*by_band)) == max(map(len, by_band))


def _unlettered_blocks(page: Page, top: int, numbers: Numbers, reads: list[dict[int, str]]) -> Iterator[Block]:
    """Yield a block for each read. If there are several, each is labelled by the cells before it, such as its time."""
    for rows in reads:
        before = page.row(min(rows))[: min(numbers)]
        yield Block(
            grid_sheet(page, rows, numbers),
            column=1,
            place=(min(rows), min(numbers)),
            label=" ".join(filter(None, map(as_text, before[:2]))) if len(reads) > 1 else "",
            captions=page.captions(top, range(min(numbers), max(numbers) + 1)),
        )


def _fault(page: Page, frame: Frame, rows: Sequence[int]) -> str | None:
    """Say why the readings might not stand under their own column numbers, or return None."""
    for number, count in Counter(frame.numbers.values()).items():
        if count > 1:
            return f"it has two columns {number}"
    last, after = ([page.cell(row, column) for row in rows] for column in (frame.span[-1], frame.span.stop))
    is_overfull = page.cell(frame.top, frame.span.stop) == "" and _has_varied_readings(after)
    if page.separator == " ":
        is_ragged = page.is_ragged((row, frame.side) for row in rows) or "" in last
        are_letters_adjacent = frame.side + 1 == min(frame.numbers)
        if is_ragged or is_overfull or not are_letters_adjacent:
            return "only spaces part its columns, and its rows do not have one value for each; save it with tabs"
    if frame.is_shifted and (is_overfull or set(last) == {""}):
        return "its column numbers start above its letters; move each over its own column"
    may_have_decimal_commas = page.separator == "," and not any("." in as_text(cell) for cell in (*last, *after))
    if is_overfull and may_have_decimal_commas:
        return "a row has more values than there are columns; if a comma is part of a number, put that in quotes"
    return None


def _left_out(page: Page, frame: Frame, bands: list[list[int]]) -> list[str]:
    """Return a warning for each row or column of numbers that touches the grid but is no part of the plate."""
    used = {row for band in bands for row in band}
    remarks = [
        f"{page.name}: row {page.row_number(row, frame.side)} was left out, as it is none of a plate's"
        for row in range(frame.top + 1, max(used) + 2)
        if row not in used and not page.is_turned and _is_row_of_readings(page, frame, row)
    ]
    others = [column for column in (*frame.span, frame.span.stop) if column not in (frame.side, *frame.numbers)]
    for column in others:
        title, cells = page.text(frame.top, column), [page.cell(band[0], column) for band in bands]
        if title and value_of(title) is None and sum(map(is_reading, cells)) > 1 and _has_varied_readings(cells):
            remarks.append(f"{page.name}: the column {title!r} was left out, as it is none of a plate's")
    return remarks


def _is_row_of_readings(page: Page, frame: Frame, row: int) -> bool:
    """Whether most of the row's cells under the frame are readings, and not another grid's column numbers."""
    if 2 * sum(is_reading(page.cell(row, column)) for column in frame.numbers) <= len(frame.numbers):
        return False
    return not any(run.keys() >= frame.numbers.keys() for run in _runs_of_numbers(page.row(row)))


def _has_varied_readings(cells: Sequence[Cell]) -> bool:
    """Whether a column holds data, and not one label such as a wavelength in every row."""
    return len(set(cells)) > 1 and any(map(is_reading, cells))
