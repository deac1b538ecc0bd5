"""Finds the column of ids in a list of items, and checks the ids."""

import re
from collections import Counter
from collections.abc import Collection

from pairbandit._text import first_few
from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError
from pairbandit.tables.cells import ID_HEADERS, Date
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import is_summary
from pairbandit.tables.molecules import is_structure
from pairbandit.tables.numbers import is_number
from pairbandit.tables.sheet import Sheet

_UNNAMED = re.compile(r"(?:Unnamed: \d+(?:\.\d+)?|\.\.\.\d+)?")  # as pandas and R rename an empty header
_ID_LIKE = re.compile(r"(?i:(?:.*[\W_])?(?:c?ids?|name|item|user|identifier|sku|code|key|no\.?|number))|.*[a-z]I[dD]")
_DAY_AND_MONTH = re.compile(r"\d\d?-(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)")


def is_unnamed(title: str) -> bool:
    return _UNNAMED.fullmatch(title) is not None


def is_id_like(title: str) -> bool:
    return _ID_LIKE.fullmatch(title) is not None


def is_row_index(sheet: Sheet, column: int) -> bool:
    """Whether the column is an unnamed one of whole numbers, as pandas writes."""
    return is_unnamed(sheet.header[column]) and all(text.isdigit() for text in sheet.texts(column))


def find_id_column(sheet: Sheet, earlier: str | None, features: Collection[str]) -> int:
    """Find the column of ids: the one that is named so, or else the first, unless that holds measurements.

    For items that join a list, `earlier` is that list's id column and `features` are its other columns.
    """
    column = sheet.find(*([earlier] if earlier else []), "id")
    if column is not None:
        return column
    column = _past_row_index(sheet, features)
    if _lacks_header(sheet, column):
        raise InvalidInputError(
            f"{sheet.name} seems to have no header: its first row, which starts with {sheet.header[0]!r}, "
            "looks like an item; add one, with 'id' above the ids"
        )
    for title, cells in zip(sheet.header[1:], sheet.columns[1:]):
        if title in cells and not is_number(title) and not is_id_like(sheet.header[0]) and not is_unnamed(title):
            raise InvalidInputError(
                f"{sheet.name} seems to have no header, as {title!r} is also a value of its column; "
                "add one, with 'id' above the ids"
            )
    if _is_split_by_spaces(sheet):
        raise InvalidInputError(
            f"{sheet.name} seems to have only spaces between its columns, as in {sheet.header[0]!r}; "
            "save it with commas or tabs or, if each line is one id, write 'id' above them"
        )
    if _are_measurements(sheet.texts(column)):
        named = sheet.find(*ID_HEADERS)
        if named is None:
            raise InvalidInputError(
                f"{sheet.name} has no column named 'id', and its first column, {sheet.header[column]!r}, "
                "holds measurements; add a column of ids, or name the id column"
            )
        return named
    return column


def read_ids(sheet: Sheet, column: int) -> list[str]:
    sheet.check_saved(column)
    rows: dict[str, int] = {}
    for text, row in zip(sheet.texts(column), sheet.row_numbers):
        if text == "":
            raise InvalidInputError(f"{sheet.name}, row {row}: there is no id in column {sheet.header[column]!r}")
        if text in rows:
            raise InvalidInputError(
                f"{sheet.name}: the id {text!r} is in both row {rows[text]} and row {row}. Each item has one row, so "
                "remove or rename one; if the rows are experiments, start from it as one table"
            )
        rows[text] = row
    _check_dates(sheet, column)
    if totals := [f"{text!r} in row {row}" for text, row in rows.items() if is_summary(text)]:
        warn(f"{sheet.name}: {first_few(totals)} was taken as an item; if it is a total, remove it")
    return list(rows)


def _past_row_index(sheet: Sheet, features: Collection[str]) -> int:
    """Return the first column or, if that only numbers the rows, another that can hold the ids."""
    others = [
        column
        for column, title in enumerate(sheet.header)
        if column and not is_row_index(sheet, column) and folded(title) not in map(folded, features)
    ]
    if not others or not is_row_index(sheet, 0):
        return 0
    counts = sheet.texts(0) in ([str(number + first) for number in range(len(sheet))] for first in (0, 1))
    usable = [column for column in others if _could_be_ids(sheet.texts(column))]
    if counts and others[0] in usable and not all(map(is_number, sheet.columns[others[0]])):
        return others[0]
    # An index that was filtered or sorted may be the ids itself, so only a column that says 'id' displaces it.
    named = [column for column in usable if is_id_like(sheet.header[column])]
    named = [column for column in named if counts or folded(sheet.header[column]).endswith("id")]
    worded = [column for column in (*usable, others[0]) if counts and not all(map(is_number, sheet.columns[column]))]
    return next(iter(named + worded), 0)


def _could_be_ids(texts: list[str]) -> bool:
    return "" not in texts and len(set(texts)) == len(texts) and not _are_measurements(texts)


def _are_measurements(texts: list[str]) -> bool:
    """Whether all are numbers, and some have more than digits, such as a sign or a decimal point."""
    return all(map(is_number, texts)) and not all(map(str.isdigit, texts))


def _lacks_header(sheet: Sheet, column: int) -> bool:
    """Whether the row that was taken for the header looks like an item."""
    first, titles = sheet.header[0], sheet.header[column + 1 :]
    if is_unnamed(first) or folded(first) in ID_HEADERS:
        return False
    counting = [[str(number + start) for number in range(len(titles))] for start in (0, 1)]
    numbered = titles in counting and len(titles) > 2  # fewer could well be an item's values
    if any(map(is_number, titles)) and not numbered:
        return True
    if first == "0" and sheet.separator is None:  # a DataFrame whose columns have no names
        return False
    shapes = Counter(map(_shape, sheet.texts(0)))
    like_the_rest = _shape(first) != first and 2 * shapes[_shape(first)] >= len(sheet)
    return like_the_rest or is_structure(first) or all(map(is_number, first.split()))


def _shape(text: str) -> str:
    return re.sub(r"\d+", "#", text)


def _is_split_by_spaces(sheet: Sheet) -> bool:
    if len(sheet.header) > 1 or sheet.separator is None:
        return False
    width, rows = len(sheet.header[0].split()), [text.split() for text in sheet.texts(0)]
    if width < 2 or any(len(words) != width for words in rows):
        return False
    names, *rest = zip(*rows)
    holds_values = any(all(map(is_number, words)) for words in rest) and len(set(names)) == len(names)
    return holds_values or folded(sheet.header[0]).startswith("id ")


def _check_dates(sheet: Sheet, column: int) -> None:
    """Refuse ids that a spreadsheet has turned into dates, as it does MARCH1 or 1-2.

    Text such as 2-Oct gets only a warning, since it may be what the user meant.
    """
    cells = sheet.columns[column]
    typed = [row for row, cell in enumerate(cells) if isinstance(cell, Date)]
    if 0 < len(typed) < len(sheet):
        raise InvalidInputError(
            f"{sheet.name}: the spreadsheet has changed an id into a date: "
            f"{first_few([sheet.cell_at(row, column) for row in typed])}. Format the column as text, and type it again"
        )
    spelt = [row for row, text in enumerate(sheet.texts(column)) if _DAY_AND_MONTH.fullmatch(text)]
    if 0 < len(spelt) < len(sheet):
        warn(
            f"{sheet.name}: a spreadsheet may have changed an id into a date: "
            f"{first_few([sheet.cell_at(row, column) for row in spelt])}. If so, type it again"
        )
