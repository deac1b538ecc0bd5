"""Warnings about newly recorded results: outliers, and readouts that would suit the log scale."""

from collections.abc import Sequence

import numpy as np

from pairbandit._types import Array
from pairbandit.campaign.entries import Entry
from pairbandit.campaign.store import ResultRow
from pairbandit.errors import PairBanditWarning
from pairbandit.ingest.headers import stem
from pairbandit.ingest.values import unit_of
from pairbandit.models.outliers import find_outliers
from pairbandit.searchspace.readouts import Readout, Scale
from pairbandit.searchspace.space import Space

#: Values span orders of magnitude if the largest is `_WHOLE_SPAN` times the smallest, outliers aside, and the last
#: decile is `_INNER_SPAN` times the first. It takes `_FEWEST_VALUES` to tell.
_WHOLE_SPAN, _INNER_SPAN, _FEWEST_VALUES = 1000, 50, 5
#: Measured percentages stray past 0 and 100, but seldom by this much.
_PERCENT_SLACK = 30
_MOST_QUESTIONED = 20


def advice_on(
    space: Space, source: str, old: Sequence[ResultRow], new: Sequence[tuple[Entry, ResultRow]]
) -> list[PairBanditWarning]:
    """Return warnings about the `new` results of the table named `source`, judged together with the `old` ones."""
    advice = []
    for index, readout in enumerate(space.readouts):
        fresh = [(entry, row.value) for entry, row in new if row.readout == index and row.value is not None]
        before = np.array([row.value for row in old if row.readout == index and row.value is not None], float)
        values = np.append(before, [value for _, value in fresh])
        if _wants_log(readout, values):
            if not _wants_log(readout, before):
                advice.append(
                    PairBanditWarning(
                        f"{readout.name} spans orders of magnitude, from {values.min():.3g} to {values.max():.3g}, so "
                        f"the log scale would suit it; change the readout to {readout.name}:scale=log"
                    )
                )
            continue
        outliers = find_outliers(Scale(readout).to_model(values))
        unlikely = _is_no_percentage(readout, values)
        for place in np.flatnonzero((outliers | unlikely)[len(before) :])[:_MOST_QUESTIONED]:
            entry, value = fresh[place]
            usual = (
                "0 to 100%"
                if unlikely[len(before) + place]
                else f"all the other values ({values[~outliers].min():.4g} to {values[~outliers].max():.4g})"
            )
            advice.append(
                PairBanditWarning(
                    f"{source}, row {entry.row_number}: {value:.14g} for {space.pair_name(*entry.place)} is far "
                    f"from {usual}; if it is a slip, correct it",
                    "correct",
                )
            )
    return advice


def _is_no_percentage(readout: Readout, values: Array) -> Array:
    """Mark the values that are far outside 0 to 100, if the readout is in % and has no bounds of its own."""
    # An enantiomeric or a diastereomeric excess has a sign.
    lowest = -100 - _PERCENT_SLACK if stem(readout.name) in ("ee", "de") else -_PERCENT_SLACK
    is_share = unit_of(readout) == "%" and readout.bounds is None
    return is_share & ((values < lowest) | (values > 100 + _PERCENT_SLACK))


def _wants_log(readout: Readout, values: Array) -> bool:
    is_share = readout.bounds is not None or "%" in f"{readout.unit}{readout.name}" or "yield" in readout.name.lower()
    if readout.scale == "log" or is_share or len(values) < _FEWEST_VALUES or values.min() <= 0:
        return False
    low, high = np.quantile(values, (0.1, 0.9), method="nearest")
    usual = values[~find_outliers(np.log(values))]
    return bool(usual.max() >= _WHOLE_SPAN * usual.min() and high >= _INNER_SPAN * low)
