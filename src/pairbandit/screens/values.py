"""A readout's results, from the cells that hold them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pairbandit._text import first_few
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError
from pairbandit.screens.headers import split_header
from pairbandit.screens.readouts import Readout
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import FAILURES, MISSING, read_numbers
from pairbandit.tables.sheet import Sheet, warn
from pairbandit.tables.units import conversion, usual_spelling

#: To some it means not determined, and to a chemist often not detected.
_ND = frozenset(["n.d.", "n.d", "nd", "n. d.", "n/d", "not detected"])
_NO_RESULT = MISSING | _ND | {"pending"}
_ADVICE = ". Write a number, a limit such as <5, 'failed', or nothing"


class Values(NamedTuple):
    """Tables of one shape. `rewards` is NaN where there is none, and `nd` marks the cells that said n.d."""

    rewards: Array
    censoring: Array
    failed: Array
    nd: Array


def read_values(sheet: Sheet, columns: Sequence[int], readout: Readout, nd_is_zero: bool) -> Values:
    """These columns all hold the one readout."""
    unit = usual_spelling(readout.unit or split_header(readout.name)[1])
    stated = split_header(sheet.header[columns[0]])[1] if len(columns) == 1 else ""
    factor = conversion(stated, unit) if stated and unit and stated != unit else 1.0
    if factor is None:
        raise InvalidInputError(f"{sheet.name}: {sheet.header[columns[0]]!r} is not in {unit}, as {readout.name} is")
    in_cells = "" if "%" in (stated, unit) else stated or unit
    numbers = read_numbers(sheet, columns, _NO_RESULT, _ADVICE, unit=in_cells, truths=True, limits=True)
    rewards, (failed, nd) = numbers.values, np.zeros((2, *numbers.values.shape), bool)
    if factor != 1:
        rewards = np.vectorize(lambda value: float(f"{value * factor:.15g}"), otypes=[float])(rewards)
    for row, place in np.argwhere(np.isnan(rewards)).tolist():
        word = folded(str(sheet.columns[columns[place]][row]))
        failed[row, place], nd[row, place] = word in FAILURES or word in _ND, word in _ND
    if nd_is_zero:
        rewards[nd], failed[nd] = 0.0, False

    def places(marked: Array) -> str:
        return first_few([sheet.cell_at(row, columns[place]) for row, place in np.argwhere(marked)[:1000].tolist()])

    if readout.scale == "log" and (rewards <= 0).any():
        raise InvalidInputError(
            f"{sheet.name}: {readout.name} is on the log scale, so it cannot be {places(rewards <= 0)}. "
            "If it was too low to measure, write the limit, as in <0.1"
        )
    low, high = readout.bounds or (None, None)
    outside = (rewards < (-np.inf if low is None else low)) | (rewards > (np.inf if high is None else high))
    if outside.any():
        warn(
            f"{sheet.name}: outside the bounds of {readout.name}, so the model takes it as the bound: {places(outside)}"
        )
    return Values(rewards, numbers.censoring, failed, nd)
