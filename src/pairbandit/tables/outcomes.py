"""Helps to read tables of pairs' results: their columns of ids, their matrix form, and their replicates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from pairbandit._text import first_few
from pairbandit._types import Array
from pairbandit._warnings import warn
from pairbandit.tables.cells import as_text
from pairbandit.tables.id_column import is_row_index, is_unnamed
from pairbandit.tables.ids import IdIndex
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import is_summary
from pairbandit.tables.numbers import count_numbers, is_result
from pairbandit.tables.sheet import Sheet

LONG_HEADERS = ("trial", "left", "right", "reward")
#: Headers of columns in which true replicates differ.
_BOOKKEEPING = re.compile(
    r"(?:trial|predicted|sd|batch|status|propensity|record(?:ing|ed_at)|rep(?:licate|eat)?|run|well|vial|plate|date"
    r"|timestamp|entry|index|id|notes?|comments?|remarks?)(?:[ _]?(?:id|no\.?|number))?"
)


@dataclass(frozen=True)
class Matrix:
    """The layout of results that have one side's ids down a column and the other side's across the header.

    Attributes:
        key: The column of ids.
        body: The columns of results.
        down: The side whose ids are in the column `key`.
        across: The side whose ids head the columns of `body`.
    """

    key: int
    body: list[int]
    down: IdIndex
    across: IdIndex


def ids_in(sheet: Sheet, column: int, index: IdIndex) -> Array:
    sheet.check_saved(column)
    return index.rows(sheet.texts(column), sheet, sheet.row_numbers)


def holds_ids(sheet: Sheet, column: int, index: IdIndex) -> bool:
    return index.share_found([as_text(cell) for cell in sheet.columns[column][:200]]) > 0.5


def warn_of_other_factors(sheet: Sheet, used: Sequence[int], rows: Array, pairs: Array) -> None:
    """Warn if results of one pair, which count as replicates, differ in another column, such as the solvent.

    The columns `used` are not compared. `pairs` has a number for the pair in each of the `rows`.
    """
    _, firsts, groups = np.unique(pairs, return_index=True, return_inverse=True)
    repeats = [(first, row) for first, row in zip(rows[firsts[groups]].tolist(), rows.tolist()) if first != row]
    differences = []
    for column, (title, cells) in enumerate(zip(sheet.header, sheet.columns)):
        if column in used or is_unnamed(title) or _BOOKKEEPING.fullmatch(folded(title)):
            continue
        for first, row in repeats:
            if cells[first] != cells[row] and folded(as_text(cells[first])) != folded(as_text(cells[row])):
                differences.append(f"{title!r} (rows {sheet.row_numbers[first]} and {sheet.row_numbers[row]})")
                break
    if differences:
        warn(
            f"{sheet.name}: repeated pairs count as replicates, but they differ in {first_few(differences, 5, ', ')}; "
            "if that is a factor, name it as one, make it part of one list's items, or keep one of its levels"
        )


def as_matrix(sheet: Sheet, left: IdIndex, right: IdIndex) -> Matrix | None:
    """Return the table's layout if it is a matrix of the two sides, either way round, and otherwise None."""
    if sheet.find("left") is not None and sheet.find("right") is not None:
        return None
    last = len(sheet.header) - 1
    indexed = last > 1 and is_row_index(sheet, 0)
    for key, (down, across) in product((1, 0, last) if indexed else (0, last), ((left, right), (right, left))):
        is_in_body = indexed and key == 1 and across.find(sheet.header[1]) is not None
        if not is_in_body and holds_ids(sheet, key, down):
            body = [c for c in range(int(indexed), last + 1) if c != key and not _is_notes(sheet, c, across)]
            if across.share_found([sheet.header[column] for column in body]) > 0.5:
                return Matrix(key, body, down, across)
    return None


def _is_notes(sheet: Sheet, column: int, across: IdIndex) -> bool:
    """Whether a matrix's column is not headed by an item, and holds either totals or no results."""
    if across.find(sheet.header[column]) is not None:
        return False
    cells = sheet.columns[column]
    return is_summary(sheet.header[column]) or not (count_numbers(cells) or any(map(is_result, cells)))
