"""Tables of results: a row for each pair, or a matrix with one list down and the other across."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from pairbandit._text import first_few, nearest_hint
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError
from pairbandit.tables.cells import ID_HEADERS, as_text
from pairbandit.tables.id_column import is_row_index, is_unnamed
from pairbandit.tables.ids import IdIndex
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import is_summary, without_margins
from pairbandit.tables.numbers import FAILURES, MISSING, count_numbers, read_numbers
from pairbandit.tables.sheet import Sheet, read_sheet, warn

LONG_HEADERS = ("trial", "left", "right", "reward")
#: Columns that pairbandit itself writes, which are never the reward.
_NOT_REWARDS = (
    "trial", "predicted", "sd", "batch", "status", "propensity", "time", "position", "recording", "recorded_at",
)  # fmt: skip
#: Headers of columns in which true replicates differ.
_BOOKKEEPING = re.compile(
    r"(?:trial|predicted|sd|batch|status|propensity|record(?:ing|ed_at)|rep(?:licate|eat)?|run|well|plate|date"
    r"|timestamp|entry|index|id|notes?|comments?|remarks?)(?:[ _]?(?:id|no\.?|number))?"
)
_NO_RESULT = MISSING | {"pending"}
_ADVICE = ". Write a number, 'failed', or nothing"


@dataclass(frozen=True)
class Outcomes:
    """An entry for each row of a long table, or each filled cell of a matrix. An empty reward is NaN.

    `reward_column` is the header of the column that was taken, and None for a matrix.
    """

    name: str
    rows: Array
    columns: Array
    rewards: Array
    failed: Array
    row_numbers: Array
    trials: list[str]
    reward_column: str | None = None


@dataclass(frozen=True)
class _Matrix:
    """The column `key` holds ids of the list `down`, and the columns of `body` are headed by ids of `across`."""

    key: int
    body: list[int]
    down: IdIndex
    across: IdIndex


def read_outcomes(
    source: Any, left: IdIndex, right: IdIndex, reward_column: str | None = None, sheet: str | None = None
) -> Outcomes:
    fits = partial(_holds_pairs, left=left, right=right)
    table = read_sheet(source, (*LONG_HEADERS, *ID_HEADERS), sheet, fits=fits, distinct_headers=False)
    return outcomes_in(table, left, right, reward_column)


def outcomes_in(sheet: Sheet, left: IdIndex, right: IdIndex, reward_column: str | None = None) -> Outcomes:
    sheet = body_of_pairs(sheet, left, right)
    if reward_column is None and (matrix := _as_matrix(sheet, left, right)):
        return _matrix_outcomes(sheet, matrix, transposed=matrix.down is right)
    sheet.check_distinct_headers()
    sides = pair_columns(sheet, left, right)
    rows, columns = pairs_in(sheet, left, right, sides)
    reward = _reward_column(sheet, sides, reward_column)
    trial = sheet.find("trial")
    trials = [""] * len(sheet) if trial is None else sheet.texts(trial)
    rewards, failed = (part[:, 0] for part in _rewards(sheet, [reward]))
    if (status := sheet.find("status")) is not None:  # as in a campaign's export
        failed |= np.isnan(rewards) & np.array([folded(text) in FAILURES for text in sheet.texts(status)], bool)
    done = np.flatnonzero(~np.isnan(rewards) | failed)
    _warn_of_other_factors(sheet, [*sides, reward], done, rows[done] * len(right.ids) + columns[done])
    places = np.array(sheet.row_numbers)
    return Outcomes(sheet.name, rows, columns, rewards, failed, places, trials, sheet.header[reward])


def body_of_pairs(sheet: Sheet, left: IdIndex, right: IdIndex) -> Sheet:
    """A table of pairs without its row of units and its footer."""
    return without_margins(
        sheet, sheet.find("left") or 0, lambda text: left.find(text) is not None or right.find(text) is not None
    )


def pair_columns(sheet: Sheet, left: IdIndex, right: IdIndex) -> tuple[int, int]:
    """The columns named left and right or, failing that, the only ones that hold those ids."""
    found = {index.side: sheet.find(index.side) for index in (left, right)}
    for index in (left, right):
        if found[index.side] is None:
            fitting = [
                column
                for column, title in enumerate(sheet.header)
                if column not in found.values()
                and not is_unnamed(title)
                and folded(title) not in (*_NOT_REWARDS, "reward")
                and _holds_ids(sheet, column, index)
            ]
            if len(fitting) != 1:
                raise InvalidInputError(
                    f"{sheet.name} has no column {index.side!r}, and is not a matrix with ids down the side and "
                    f"across the top; its columns are {first_few(sheet.header, 8, ', ')}"
                )
            found[index.side] = fitting[0]
    return found["left"] or 0, found["right"] or 0


def pairs_in(sheet: Sheet, left: IdIndex, right: IdIndex, sides: tuple[int, int]) -> tuple[Array, Array]:
    return _ids_in(sheet, sides[0], left), _ids_in(sheet, sides[1], right)


def _ids_in(sheet: Sheet, column: int, index: IdIndex) -> Array:
    sheet.check_saved(column)
    return index.rows(sheet.texts(column), sheet, sheet.row_numbers)


def _holds_ids(sheet: Sheet, column: int, index: IdIndex) -> bool:
    return index.share_found([as_text(cell) for cell in sheet.columns[column][:200]]) > 0.5


def _holds_pairs(sheet: Sheet, left: IdIndex, right: IdIndex) -> bool:
    try:
        return bool(_as_matrix(sheet, left, right) or pair_columns(sheet, left, right))
    except InvalidInputError:
        return False


def _reward_column(sheet: Sheet, sides: tuple[int, int], named: str | None) -> int:
    if (column := sheet.find(named or "reward")) is not None:
        if column in sides:
            raise InvalidInputError(f"{sheet.name}: the column {sheet.header[column]!r} holds ids; name the rewards'")
        return column
    others = [
        title
        for column, title in enumerate(sheet.header)
        if column not in sides and not is_unnamed(title) and folded(title) not in _NOT_REWARDS
    ]
    if len(others) == 1 and not named:
        return sheet.header.index(others[0])
    way_out = f"give --reward-column one of {first_few(others, 8, ', ')}" if others else "add it, with the results"
    wanted = named or "reward"
    raise InvalidInputError(f"{sheet.name} has no column {wanted!r}{nearest_hint(wanted, others)}; {way_out}")


def _rewards(sheet: Sheet, columns: Sequence[int]) -> tuple[Array, Array]:
    values = read_numbers(sheet, columns, _NO_RESULT, _ADVICE, truths=True).values
    failed = np.zeros(values.shape, bool)
    for row, place in np.argwhere(np.isnan(values)).tolist():
        failed[row, place] = folded(str(sheet.columns[columns[place]][row])) in FAILURES
    return values, failed


def _warn_of_other_factors(sheet: Sheet, used: Sequence[int], rows: Array, pairs: Array) -> None:
    """Results of one pair count as replicates, which they are not if they differ in, say, the solvent."""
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
            "if that is a factor, make it part of one list's items, or keep one of its levels"
        )


def _as_matrix(sheet: Sheet, left: IdIndex, right: IdIndex) -> _Matrix | None:
    if sheet.find("left") is not None and sheet.find("right") is not None:
        return None
    last = len(sheet.header) - 1
    indexed = last > 1 and is_row_index(sheet, 0)
    for key, (down, across) in product((1, 0, last) if indexed else (0, last), ((left, right), (right, left))):
        if _holds_ids(sheet, key, down) and not (indexed and key == 1 and across.find(sheet.header[1]) is not None):
            body = [c for c in range(int(indexed), last + 1) if c != key and not _is_notes(sheet, c, across)]
            if across.share_found([sheet.header[column] for column in body]) > 0.5:
                return _Matrix(key, body, down, across)
    return None


def _is_notes(sheet: Sheet, column: int, across: IdIndex) -> bool:
    """A column that names no item, and holds no result or only totals."""
    if across.find(sheet.header[column]) is not None:
        return False
    cells = sheet.columns[column]
    is_result = count_numbers(cells) or any(folded(as_text(cell)) in (*FAILURES, "true", "false") for cell in cells)
    return is_summary(sheet.header[column]) or not is_result


def _matrix_outcomes(sheet: Sheet, matrix: _Matrix, transposed: bool) -> Outcomes:
    side = _ids_in(sheet, matrix.key, matrix.down)
    top = matrix.across.rows([sheet.header[column] for column in matrix.body], sheet, None)
    rewards, failed = _rewards(sheet, matrix.body)
    i, j = np.nonzero(~np.isnan(rewards) | failed)
    used = [matrix.key, *matrix.body]
    for column, title in enumerate(sheet.header):
        if column not in used and is_summary(title):
            warn(f"{sheet.name}: the column {title!r} was left out, as it is a total and names no item")
            used.append(column)
    if len(used) < len(sheet.header):
        _warn_of_other_factors(sheet, used, i, side[i] * len(matrix.across.ids) + top[j])
    rows, columns = (top[j], side[i]) if transposed else (side[i], top[j])
    places = np.array(sheet.row_numbers)[i]
    return Outcomes(sheet.name, rows, columns, rewards[i, j], failed[i, j], places, [""] * len(i))
