"""Logs of a live policy's choices, with their propensities."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from pairbandit._text import first_few
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError
from pairbandit.tables.ids import IdIndex
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import has_units_row
from pairbandit.tables.numbers import is_number, number_column, read_numbers
from pairbandit.tables.outcomes import LONG_HEADERS, body_of_pairs, pairs_in
from pairbandit.tables.sheet import Sheet, read_sheet

_HEADERS = (*LONG_HEADERS, "propensity")
_ADVICE = ". Write a number, or remove the row"


@dataclass(frozen=True)
class Log:
    """In order of time. `places` count a list's positions from 0."""

    rows: Array
    columns: Array
    rewards: Array
    propensities: Array
    places: Array

    def __len__(self) -> int:
        return len(self.rows)

    def part(self, which: Array) -> "Log":
        return Log(*(getattr(self, field.name)[which] for field in fields(self)))


def read_log(source: Any, left: IdIndex, right: IdIndex) -> Log:
    whole = read_sheet(source, _HEADERS, fits=lambda table: "propensity" in map(folded, table.header))
    sheet = body_of_pairs(whole, left, right)
    in_use = (*_HEADERS, "time", "position")
    sides = sheet.require("left", in_use), sheet.require("right", in_use)
    reward, propensity = sheet.require("reward", in_use), sheet.require("propensity", in_use)
    if len(sheet) < 2:
        raise InvalidInputError(f"{sheet.name} has too few rows to judge a policy by")
    numbers = read_numbers(sheet, [propensity], (), _ADVICE)
    in_percent = numbers.unit == "%" or (has_units_row(whole) and "%" in str(whole.columns[propensity][0]))
    chances = numbers.values[:, 0] / (100 if in_percent else 1)
    outside = [sheet.cell_at(row, propensity) for row in np.flatnonzero((chances <= 0) | (chances > 1))]
    if outside:
        raise InvalidInputError(f"{sheet.name}: a propensity must be in (0, 1], unlike {first_few(outside)}")
    position, time = sheet.find("position"), sheet.find("time")
    places = np.zeros(len(sheet), np.int64) if position is None else _places(sheet, position, len(right.ids))
    rewards = read_numbers(sheet, [reward], (), _ADVICE, truths=True).values[:, 0]
    log = Log(*pairs_in(sheet, left, right, sides), rewards, chances, places)
    return log if time is None else log.part(np.argsort(_times(sheet, time), kind="stable"))


def _places(sheet: Sheet, column: int, items: int) -> Array:
    """Positions count from 1, unless the log has a 0."""
    positions = number_column(sheet, column, ())
    places = positions - (0 not in positions)
    for row in np.flatnonzero((places < 0) | (places >= items) | (places % 1 != 0))[:1]:
        raise InvalidInputError(f"{sheet.name}: {sheet.cell_at(row, column)} is not a place in a list of {items} items")
    return places.astype(np.int64)


def _times(sheet: Sheet, column: int) -> Array:
    import pandas as pd

    if is_number(sheet.columns[column][0]):
        return number_column(sheet, column, ())
    times = pd.to_datetime(sheet.texts(column), format="ISO8601", utc=True, errors="coerce")
    for row in np.flatnonzero(times.isna())[:1]:
        raise InvalidInputError(
            f"{sheet.name}: {sheet.cell_at(row, column)} is neither a number nor a time like 2026-05-31 14:00; "
            "other spellings are ambiguous, so convert the column, or sort the rows and remove it"
        )
    return times.asi8
