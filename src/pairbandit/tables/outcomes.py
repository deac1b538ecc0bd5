"""Tables of results: a row for each pair, or a matrix with one list down and the other across."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from pairbandit._text import first_few
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError
from pairbandit.tables.cells import ID_HEADERS
from pairbandit.tables.ids import IdIndex
from pairbandit.tables.numbers import BLANKS, FAILURES, is_number, number_column
from pairbandit.tables.sheet import Sheet, folded, read_sheet

LONG_HEADERS = ("trial", "left", "right", "reward")
#: Columns that pairbandit itself writes, which are never the reward.
_NOT_REWARDS = ("", "trial", "predicted", "sd", "batch", "status", "propensity", "time", "position")
_ADVICE = ". Write a number, 'failed', or nothing"


@dataclass(frozen=True)
class Outcomes:
    """An entry for each row of a long table, or each filled cell of a matrix. An empty reward is NaN."""

    name: str
    rows: Array
    columns: Array
    rewards: Array
    failed: Array
    row_numbers: Array
    trials: list[str]


def read_outcomes(source: Any, left: IdIndex, right: IdIndex, reward_column: str | None = None) -> Outcomes:
    return outcomes_in(read_sheet(source, (*LONG_HEADERS, *ID_HEADERS)), left, right, reward_column)


def outcomes_in(sheet: Sheet, left: IdIndex, right: IdIndex, reward_column: str | None = None) -> Outcomes:
    if reward_column is None and (sheet.find("left") is None or sheet.find("right") is None):
        for key, (down, across) in product((0, len(sheet.header) - 1), ((left, right), (right, left))):
            if down.share_found(sheet.texts(key)[:200]) > 0.5:
                body = [c for c in range(len(sheet.header)) if c != key and not _is_notes(sheet, c, across)]
                if across.share_found([sheet.header[column] for column in body]) > 0.5:
                    return _matrix(sheet, key, body, down, across, transposed=down is right)
    sides = pair_columns(sheet, left, right)
    rows, columns = pairs_in(sheet, left, right, sides)
    reward = sheet.require(reward_column) if reward_column else _reward_column(sheet, sides)
    trial = sheet.find("trial")
    trials = [""] * len(sheet) if trial is None else sheet.texts(trial)
    rewards, failed = _rewards(sheet, reward)
    if (status := sheet.find("status")) is not None:  # as in a campaign's export
        failed |= np.isnan(rewards) & np.array([folded(text) in FAILURES for text in sheet.texts(status)], bool)
    return Outcomes(sheet.name, rows, columns, rewards, failed, np.array(sheet.row_numbers), trials)


def pair_columns(sheet: Sheet, left: IdIndex, right: IdIndex) -> tuple[int, int]:
    """The columns named left and right or, failing that, the only ones that hold those ids."""
    found = {index.side: sheet.find(index.side) for index in (left, right)}
    for index in (left, right):
        if found[index.side] is None:
            fitting = [
                column
                for column, title in enumerate(sheet.header)
                if column not in found.values()
                and folded(title) not in (*_NOT_REWARDS, "reward")
                and index.share_found(sheet.texts(column)[:200]) > 0.5
            ]
            if len(fitting) != 1:
                raise InvalidInputError(
                    f"{sheet.name} has no column {index.side!r}, and is not a matrix with ids down the side and "
                    f"across the top; its columns are {first_few(sheet.header, 8, ', ')}"
                )
            found[index.side] = fitting[0]
    return found["left"] or 0, found["right"] or 0


def pairs_in(sheet: Sheet, left: IdIndex, right: IdIndex, sides: tuple[int, int]) -> tuple[Array, Array]:
    places = sheet.row_numbers
    return left.rows(sheet.texts(sides[0]), sheet, places), right.rows(sheet.texts(sides[1]), sheet, places)


def _reward_column(sheet: Sheet, sides: tuple[int, int]) -> int:
    others = [
        column for column, title in enumerate(sheet.header) if column not in sides and folded(title) not in _NOT_REWARDS
    ]
    return others[0] if len(others) == 1 else sheet.require("reward")


def _rewards(sheet: Sheet, column: int) -> tuple[Array, Array]:
    values = number_column(sheet, column, BLANKS | FAILURES, _ADVICE)
    failed = np.zeros(len(sheet), bool)
    for row in np.flatnonzero(np.isnan(values)).tolist():
        failed[row] = folded(str(sheet.columns[column][row])) in FAILURES
    return values, failed


def _is_notes(sheet: Sheet, column: int, across: IdIndex) -> bool:
    """A column that names no item and holds no result."""
    if across.share_found([sheet.header[column]]):
        return False
    return not any(is_number(text) or folded(text) in FAILURES for text in sheet.texts(column))


def _matrix(sheet: Sheet, key: int, body: list[int], down: IdIndex, across: IdIndex, transposed: bool) -> Outcomes:
    side = down.rows(sheet.texts(key), sheet, sheet.row_numbers)
    top = across.rows([sheet.header[column] for column in body], sheet, None)
    parts = [_rewards(sheet, column) for column in body]
    rewards, failed = (np.column_stack(part) for part in zip(*parts))
    i, j = np.nonzero(~np.isnan(rewards) | failed)
    rows, columns = (top[j], side[i]) if transposed else (side[i], top[j])
    places = np.array(sheet.row_numbers)[i]
    return Outcomes(sheet.name, rows, columns, rewards[i, j], failed[i, j], places, [""] * len(i))
