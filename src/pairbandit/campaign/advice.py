"""What new results should make the experimenter look at: a value far from the others, or a scale that does not suit."""

import shlex
from collections.abc import Sequence

import numpy as np

from pairbandit._types import Array
from pairbandit.campaign.entries import Entry
from pairbandit.campaign.store import ResultRow
from pairbandit.models.far_values import far_values
from pairbandit.screens.readouts import Readout, Scale
from pairbandit.screens.space import Space

#: Values span orders of magnitude if their extremes, and their first and last deciles, are this many times apart.
_WHOLE_SPAN, _INNER_SPAN, _FEWEST_VALUES = 1000, 50, 5


def advice_on(space: Space, source: str, old: Sequence[ResultRow], new: Sequence[tuple[Entry, ResultRow]]) -> list[str]:
    advice = []
    for index, readout in enumerate(space.readouts):
        fresh = [(entry, row.value) for entry, row in new if row.readout == index and row.value is not None]
        before = np.array([row.value for row in old if row.readout == index and row.value is not None], float)
        values = np.append(before, [value for _, value in fresh])
        if _wants_log(readout, values):
            if not _wants_log(readout, before):
                advice.append(
                    f"{readout.name} spans orders of magnitude, from {values.min():.3g} to {values.max():.3g}, so the "
                    f"log scale would suit it: pairbandit readout DB {shlex.quote(f'{readout.name}:scale=log')}"
                )
            continue
        far = far_values(Scale(readout).to_model(values))
        for place in np.flatnonzero(far[len(before) :]):
            entry, value = fresh[place]
            left, right = (side.ids[row] for side, row in zip(space.sides, entry.place))
            advice.append(
                f"{source}, row {entry.row_number}: {value:.14g} for {left} x {right} is far from all the other values "
                f"({values[~far].min():.4g} to {values[~far].max():.4g}). It is stored; if it is a slip, record the "
                "right value with --correct, or undo"
            )
    return advice


def _wants_log(readout: Readout, values: Array) -> bool:
    is_share = readout.bounds is not None or "%" in f"{readout.unit}{readout.name}" or "yield" in readout.name.lower()
    if readout.scale == "log" or is_share or len(values) < _FEWEST_VALUES or values.min() <= 0:
        return False
    low, high = np.quantile(values, (0.1, 0.9), method="nearest")
    usual = values[~far_values(np.log(values))]
    return bool(usual.max() >= _WHOLE_SPAN * usual.min() and high >= _INNER_SPAN * low)
