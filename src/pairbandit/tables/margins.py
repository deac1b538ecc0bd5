"""Rows that are no part of a table's body: units or types under the header, and totals or notes at the foot."""

import re
from collections.abc import Callable

from pairbandit._text import first_few
from pairbandit._warnings import warn
from pairbandit.tables.cells import as_text
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import BLANKS, MISSING, count_numbers, is_number
from pairbandit.tables.sheet import Sheet
from pairbandit.tables.units import is_known_unit

_MOST_FOOTER_ROWS = 12
_TOTALS = r"(?:grand |sub-?)?totals?|sums?|means?|averages?|avg|summe|gesamt|mittelwert|moyenne"
#: These can also be names, such as Max, so they mark a footer only after a gap or near a total.
_STATISTICS = r"median|min(?:imum)?|max(?:imum)?|count|n|s\.?d\.?|sem|std?\.? ?dev\.?|std|standard deviation|summary"
_SUMMARY = re.compile(rf"(?:{_TOTALS}) ?(?:[:(].*)?")
_LIKELY_SUMMARY = re.compile(rf"(?:{_TOTALS}|{_STATISTICS})(?:[ :(].*)?")
_NOTE = re.compile(r"[#*]+ .*|#\S+ .*|[\W_]{3,}|(?:notes?|source|comments?|legend): .*|\(?\d+ (?:rows?|records?)\b.*")
_TYPE = re.compile(
    r"<?(?:str(?:ing)?|te?xt|cha?r(?:acter)?|varchar|object|categor(?:y|ical)|factor|fct|num(?:ber|eric)?|float|double"
    r"|dbl|real|decimal|u?int(?:eger)?|bool(?:ean)?|logical|lgl|date(?:time)?|continuous|discrete)(?:\d+|\(.*\))?>?"
)
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")


def is_summary(text: str) -> bool:
    return _SUMMARY.fullmatch(folded(text)) is not None


def without_margins(sheet: Sheet, key: int, is_id: Callable[[str], bool] = lambda text: False) -> Sheet:
    """Drop a row of units or types and any footer, with a warning. A row with a known id always stays.

    `key` is the column that labels the rows, and `is_id` recognises the known ids.
    """
    held = "types" if _has_types_row(sheet) else "units" if has_units_row(sheet) else None
    start = int(held is not None and not _names_an_item(sheet, 0, key, is_id))
    end = len(sheet)
    while end > start + 1 and _is_footer(sheet, end - 1, key) and not _names_an_item(sheet, end - 1, key, is_id):
        end -= 1
    if start:
        warn(f"{sheet.name}: row {sheet.row_numbers[0]} was left out, as it holds {held} and no values")
    if end < len(sheet):
        rows = [f"row {sheet.row_numbers[row]}, {_label(sheet, row, key)!r}" for row in range(end, len(sheet))]
        warn(f"{sheet.name}: left out as a note or a total: {first_few(rows)}. If that is wrong, move the row up")
    return sheet if end - start == len(sheet) else sheet.with_rows(range(start, end))


def has_units_row(sheet: Sheet) -> bool:
    """Whether the first row has a unit above numbers, and nothing that could be an item's name or value."""
    if len(sheet) < 2:
        return False
    texts = list(map(as_text, sheet.row(0)))
    unnamed = folded(texts[0]).strip("()[]:#") in ("", "-", "unit", "units")
    found = texts[0] != "-" and set(texts[1:]) - {""} == {"-"} and unnamed  # no column has a unit
    for column, text in enumerate(texts):
        if folded(text) in BLANKS or (column == 0 and unnamed):
            continue
        if is_number(text) or folded(text) in MISSING:
            return False
        below = [cell for cell in sheet.columns[column][1:50] if folded(as_text(cell)) not in MISSING]
        above_numbers = 2 * count_numbers(below) > len(below) and not count_numbers([text])
        if not (_BRACKETED.fullmatch(text) or is_known_unit(text) or (unnamed and above_numbers)):
            return False
        found |= above_numbers or (unnamed and not below)
    return found


def _has_types_row(sheet: Sheet) -> bool:
    """Whether the first row, unlike the second, has only words such as string and float."""
    firsts = [
        all(_TYPE.fullmatch(folded(as_text(cell))) for cell in sheet.row(row)) for row in range(min(len(sheet), 2))
    ]
    return len(sheet.header) > 1 and firsts == [True, False]


def _label(sheet: Sheet, row: int, key: int) -> str:
    """Return the row's text in the column `key` or, if that is empty, its first text."""
    return next(filter(None, map(as_text, [sheet.columns[key][row], *sheet.row(row)])), "")


def _names_an_item(sheet: Sheet, row: int, key: int, is_id: Callable[[str], bool]) -> bool:
    words = [as_text(cell) for cell in sheet.row(row) if not is_number(cell)]  # a total may equal a numeric id
    return any(map(is_id, [_label(sheet, row, key), *words]))


def _is_footer(sheet: Sheet, row: int, key: int) -> bool:
    """Whether a row at the foot of the table is a total or a note."""
    label = folded(_label(sheet, row, key))
    nearby = range(max(1, row - _MOST_FOOTER_ROWS), row + 1)
    # The rows that come straight after a blank line.
    gaps = [other for other in nearby if sheet.row_numbers[other] > sheet.row_numbers[other - 1] + 1]
    if _LIKELY_SUMMARY.fullmatch(label):
        neighbours = range(max(1, row - 3), min(row + 4, len(sheet)))
        if row in gaps or any(is_summary(_label(sheet, other, key)) for other in neighbours):
            return True
    alone = sum(cell != "" for cell in sheet.row(row)) == 1
    if _NOTE.fullmatch(label) and (alone or row in gaps) and not _NOTE.fullmatch(folded(_label(sheet, 0, key))):
        return True
    if alone and len(sheet.header) > 1 and row in gaps and " " in label:
        return True
    # A sentence is a note if the rows above have short names.
    above = [_label(sheet, other, key) for other in range(min(gaps[-1] if gaps else row, 200))]
    is_sentence = len(label.split()) > max(2, 1 + max(len(text.split()) for text in above))
    return is_sentence and not count_numbers(sheet.row(row)) and (bool(gaps) or (alone and len(sheet.header) > 1))
