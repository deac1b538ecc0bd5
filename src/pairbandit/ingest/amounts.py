"""Reads the amounts at which experiments were run, which need not be levels of their factor."""

from dataclasses import replace

import numpy as np

from pairbandit._types import Array
from pairbandit.ingest.headers import column_named, split_header
from pairbandit.searchspace.factors import Factor
from pairbandit.searchspace.space import Space
from pairbandit.tables.cells import as_text
from pairbandit.tables.numbers import count_numbers, read_numbers
from pairbandit.tables.sheet import Sheet


def amounts_of(sheet: Sheet, column: int, factor: Factor) -> Array:
    """Read a column of a factor's amounts, in the unit of its levels or else of its name."""
    unit = factor.encoding.rules[0].get("unit") or split_header(factor.name)[1]
    advice = f". {factor.name} is an amount" + (f" in {unit}" if unit else ", so write a bare number")
    return read_numbers(sheet, [column], (), advice, unit=unit, zeros=["none"]).values[:, 0]


def with_amounts_in(sheet: Sheet, space: Space) -> tuple[Sheet, Space]:
    """Give the space an unlisted level for each amount in the table that it lacks, and respell the table to match."""
    columns = list(sheet.columns)
    for place, factor in enumerate(space.factors):
        if not factor.is_amount or space.symmetric or (column := column_named(sheet, factor.name)) is None:
            continue
        cells = list(columns[column])
        numbers = {cell for cell in set(cells) if count_numbers([cell])}
        if any(factor.index.find(as_text(cell)) is None for cell in numbers):
            rows = [row for row, cell in enumerate(cells) if cell in numbers]
            factor, levels = factor.with_amounts(amounts_of(sheet.with_rows(rows), column, factor))
            for row, level in zip(rows, levels.tolist()):
                cells[row] = factor.ids[level]
            columns[column], space = cells, space.with_factor(place, factor)
    return replace(sheet, columns=columns), space


def carried_over(settings: Array, source: Space, space: Space) -> tuple[Space, Array]:
    """Renumber settings of the `source` space, which differs at most in its amounts, as those of `space`.

    Returns:
        That space with any amounts that it lacked, and the settings. A level below 0 stays as it is.
    """
    settings = settings.copy()
    for place, (theirs, factor) in enumerate(zip(source.factors, space.factors)):
        if len(rows := np.flatnonzero((settings[:, place] >= 0) & ~theirs.offered[settings[:, place]])):
            factor, settings[rows, place] = factor.with_amounts(theirs.amounts[settings[rows, place]])
            space = space.with_factor(place, factor)
    return space, settings
