"""Reads a readout's results from the cells that hold them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pairbandit._text import first_few
from pairbandit._types import EXACT, WORST, Array
from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError
from pairbandit.ingest.headers import split_header
from pairbandit.ingest.not_detected import ND_WORDS, nd_question
from pairbandit.ingest.qualifiers import Qualifiers, censoring_in, units_in
from pairbandit.searchspace.readouts import Readout
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import FAILURES, MISSING, read_numbers, unit_of_cell
from pairbandit.tables.sheet import Sheet
from pairbandit.tables.units import conversion, is_known_unit, usual_spelling

_NO_RESULT = MISSING | ND_WORDS | {"pending"}
_ADVICE = ". Write a number, a limit such as <5, 'failed', or nothing"


class Values(NamedTuple):
    """Results, as arrays of one shape.

    Attributes:
        rewards: The values, with NaN where there is none.
        censoring: EXACT, BELOW, ABOVE or WORST for each.
        failed: Marks the results that have no value: the failures, and those whose censoring is WORST.
        nd: Marks the cells that said n.d.
    """

    rewards: Array
    censoring: Array
    failed: Array
    nd: Array


def unit_of(readout: Readout) -> str:
    """Return the readout's unit, or else the unit in its name, or ''."""
    return usual_spelling(readout.unit or split_header(readout.name)[1])


def stated_units(sheet: Sheet, columns: Sequence[int], qualifiers: Qualifiers) -> list[str]:
    """List the units that a table gives for these columns of results, commonest first."""
    if len(columns) == 1 and (unit := split_header(sheet.header[columns[0]])[1]):
        return [unit]
    if qualifiers.unit is not None:
        units = Counter(filter(None, units_in(sheet, qualifiers.unit)))
    else:
        cells = Counter(cell for column in columns for cell in sheet.columns[column] if not isinstance(cell, float))
        units = Counter()
        for cell, count in cells.items():
            if (unit := unit_of_cell(cell)) and is_known_unit(unit):
                units[unit] += count
    return [unit for unit, _ in units.most_common()]


def read_values(
    sheet: Sheet, columns: Sequence[int], readout: Readout, qualifiers: Qualifiers, controls: Sequence[int] = ()
) -> Values:
    """Read columns that all hold one readout, and convert them to its unit.

    The rows of `controls` are not checked against its bounds and its scale.
    """
    unit = unit_of(readout)
    stated = split_header(sheet.header[columns[0]])[1] if len(columns) == 1 else ""
    factor = conversion(stated, unit) if stated and unit and stated != unit else 1.0
    if factor is None:
        raise InvalidInputError(f"{sheet.name}: {sheet.header[columns[0]]!r} is not in {unit}, as {readout.name} is")
    in_cells = "" if "%" in (stated, unit) else stated or unit
    numbers = read_numbers(sheet, columns, _NO_RESULT, _ADVICE, unit=in_cells, truths=True, limits=True)
    rewards, (failed, nd) = numbers.values, np.zeros((2, *numbers.values.shape), bool)
    factors = np.array([[factor]])
    if qualifiers.unit is not None and not stated_units(sheet, columns, Qualifiers()):
        factors = np.array(_conversions(sheet, columns[0], qualifiers.unit, unit, rewards[:, 0]))[:, None]
    if (factors != 1).any():
        rewards = np.vectorize(lambda value: float(f"{value:.15g}"), otypes=[float])(rewards * factors)
    censoring = numbers.censoring
    if qualifiers.sign is not None:
        is_bare = (censoring[:, 0] == EXACT) & ~np.isnan(rewards[:, 0])
        censoring[is_bare, 0] = np.array(censoring_in(sheet, qualifiers.sign))[is_bare]
    for row, place in np.argwhere(np.isnan(rewards)).tolist():
        word = folded(str(sheet.columns[columns[place]][row]))
        failed[row, place], nd[row, place] = word in FAILURES or word in ND_WORDS, word in ND_WORDS

    def places(marked: Array) -> str:
        return first_few([sheet.cell_at(row, columns[place]) for row, place in np.argwhere(marked)[:1000].tolist()])

    if nd.any() and readout.nd is None:
        raise InvalidInputError(f"{sheet.name} has {places(nd)}. {nd_question(readout)}", "nd")
    if readout.nd == "zero":
        rewards[nd], failed[nd] = 0.0, False
    elif readout.nd == "worst":
        censoring[nd] = WORST
    of_trials = rewards.copy()
    of_trials[list(controls)] = np.nan
    if readout.scale == "log" and (of_trials <= 0).any():
        raise InvalidInputError(
            f"{sheet.name}: {readout.name} is on the log scale, so it cannot be {places(of_trials <= 0)}. "
            "If it was too low to measure, write the limit, as in <0.1"
        )
    low, high = readout.bounds or (None, None)
    outside = (of_trials < (-np.inf if low is None else low)) | (of_trials > (np.inf if high is None else high))
    if outside.any():
        warn(
            f"{sheet.name}: outside the bounds of {readout.name}, so the model takes it as the bound: {places(outside)}"
        )
    return Values(rewards, censoring, failed, nd)


def _conversions(sheet: Sheet, results: int, column: int, wanted: str, values: Array) -> list[float]:
    """Return the factor from each row's unit to the `wanted` one. A row may omit its unit only if all others agree."""
    units = units_in(sheet, column)
    given = set(units) - {""}
    usual, factors = given.pop() if len(given) == 1 else "", []
    for row, unit in enumerate(units):
        factor = 1.0 if np.isnan(values[row]) else conversion(unit or usual, wanted)
        if factor is None:
            cause = f"is in {unit or usual}, not in {wanted}" if unit or usual else "has no unit, and others differ"
            raise InvalidInputError(f"{sheet.name}: {sheet.cell_at(row, results)} {cause}; convert it, or empty it")
        factors.append(factor)
    return factors


def has_nd(sheet: Sheet, columns: Sequence[int]) -> bool:
    cells = {cell for column in columns for cell in sheet.columns[column] if isinstance(cell, str) and cell[:1] in "nN"}
    return not ND_WORDS.isdisjoint(map(folded, cells))
