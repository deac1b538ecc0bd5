"""From described items to weighted rows of the table, whose sum is the item's effect and traits.

A feature counts once for being there, unless every item so far has had it, and once for its standardised amount,
unless that has never varied. So tags, counts and measures in any units all work without being told apart.
"""

import math
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.models.embedding.beliefs import (
    FEATURE_PRIOR,
    ID_PRIOR,
    LEFT,
    MEAN,
    VARIANCE,
    WIDTH,
    Fading,
    write_faded,
)
from pairbandit.models.embedding.descriptions import ANONYMOUS, LARGEST, Described
from pairbandit.models.embedding.table import (
    AMOUNT,
    BASE,
    DESCRIBED,
    ID,
    IDS,
    PRESENCE,
    RESULTS,
    UNKNOWN_FEATURE,
    UNKNOWN_ID,
    Arrays,
    key_of,
    row_or,
    start_row,
)

#: An amount counts for at most this many sds.
FARTHEST = 4.0
#: After this many values, only new items move a feature's scale, so that it does not follow the policy's favourites.
_SETTLED = 32
#: After this many values, a new one moves the scale as if it were at most FARTHEST sds away.
_ENOUGH_TO_CLIP = 8
#: A far value among the first few is found by comparing the scale with that of each later run of so many values.
_RUN = 16


class Inputs(NamedTuple):
    """Item i is the sum of rows[starts[i]:starts[i + 1]], times those weights."""

    starts: Array
    rows: Array
    weights: Array


@compiled
def enrol(table: Arrays, items: Described, side: int) -> None:
    """Give rows to new ids and features, and note the features' values."""
    records, _, index, tallies = table
    unknown = records[UNKNOWN_ID]
    prior = ID_PRIOR if side == LEFT else (np.float64(unknown["effect_prior"]), np.float64(unknown["trait_prior"]))
    for item in range(len(items.ids)):
        is_new, key = True, key_of(items.ids[item], side, ID)
        if items.ids[item] != ANONYMOUS:
            is_new = row_or(records, index, key, UNKNOWN_ID) == UNKNOWN_ID
            if is_new:
                records[start_row(table, key, side, prior, 1.0)]["is_id"] = 1
                tallies[IDS] += 1
        tallies[DESCRIBED + side] += 1
        for entry in range(items.starts[item], items.starts[item + 1]):
            share, key = 1 / (items.starts[item + 1] - items.starts[item]), key_of(items.names[entry], side, PRESENCE)
            row = row_or(records, index, key, UNKNOWN_FEATURE)
            record = records[start_row(table, key, side, FEATURE_PRIOR, share) if row == UNKNOWN_FEATURE else row]
            record["seen"] += 1
            record["used"] = tallies[RESULTS]
            value = min(max(items.values[entry], -LARGEST), LARGEST)
            is_noted = is_new or record["count"] < _SETTLED or record["scatter"] == 0
            if is_noted:
                _note(record, _clipped(record, value))
            if record["scatter"] > 0:
                key = key_of(items.names[entry], side, AMOUNT)
                row = row_or(records, index, key, UNKNOWN_FEATURE)
                row = start_row(table, key, side, FEATURE_PRIOR, share) if row == UNKNOWN_FEATURE else row
                if is_noted:
                    _check_scale(record, records[row], value)


@compiled
def _clipped(record: np.void, value: float) -> float:
    if record["count"] < _ENOUGH_TO_CLIP or record["scatter"] == 0:
        return value
    reach = FARTHEST * math.sqrt(record["scatter"])
    return min(max(value, record["centre"] - reach), record["centre"] + reach)


@compiled
def _check_scale(record: np.void, run: np.void, value: float) -> None:
    """Add a value to the latest run. If a whole run is a speck near the scale's centre, a far value has set the scale.

    The run then takes its place. Values that come in sorted order make specks too, but at the scale's edge.
    """
    _note(run, value)
    if run["count"] >= _RUN:
        is_central = 4 * (run["centre"] - record["centre"]) ** 2 < record["scatter"]
        if is_central and 0 < 400 * run["scatter"] < record["scatter"]:
            record["count"], record["centre"], record["scatter"] = run["count"], run["centre"], run["scatter"]
        run["count"] = run["centre"] = run["scatter"] = 0.0


@compiled
def _note(record: np.void, value: float) -> None:
    """Welford's update, with `scatter` as the variance."""
    record["count"] += 1
    step = value - record["centre"]
    record["centre"] += step / record["count"]
    record["scatter"] += (step * (value - record["centre"]) - record["scatter"]) / record["count"]


@compiled
def feature_rows(table: Arrays, name: int, side: int, among: float) -> tuple[int, float, int, float, float]:
    """The row and weight for being there; the row, centre and scale for the amount. It is one `among` so many."""
    records, _, index, tallies = table
    presence = row_or(records, index, key_of(name, side, PRESENCE), UNKNOWN_FEATURE)
    if presence == UNKNOWN_FEATURE:
        return presence, among**-0.5, presence, 0.0, 0.0
    record = records[presence]
    weight = 1.0 if record["seen"] < tallies[DESCRIBED + side] else 0.0
    amount = (
        row_or(records, index, key_of(name, side, AMOUNT), UNKNOWN_FEATURE) if record["scatter"] else UNKNOWN_FEATURE
    )
    scale = 0.0 if amount == UNKNOWN_FEATURE else min(1 / math.sqrt(record["scatter"]), LARGEST)
    return presence, weight, amount, record["centre"], scale


@compiled
def inputs_of(table: Arrays, items: Described, side: int) -> Inputs:
    most, count = 2 * len(items.ids) + 2 * len(items.names), 0
    starts, rows, weights = np.zeros(len(items.ids) + 1, np.int64), np.empty(most, np.int32), np.ones(most, np.float32)
    for item in range(len(items.ids)):
        if side == LEFT:
            rows[count] = BASE
            count += 1
        if items.ids[item] != ANONYMOUS:
            rows[count] = row_or(table[0], table[2], key_of(items.ids[item], side, ID), UNKNOWN_ID)
            count += 1
        first, last = items.starts[item], items.starts[item + 1]
        for entry in range(first, last):
            presence, weight, amount, centre, scale = feature_rows(table, items.names[entry], side, float(last - first))
            if weight:
                rows[count], weights[count] = presence, weight
                count += 1
            if scale:
                standard = (min(max(items.values[entry], -LARGEST), LARGEST) - centre) * scale
                rows[count], weights[count] = amount, min(max(standard, -FARTHEST), FARTHEST)
                count += 1
        starts[item + 1] = count
    return Inputs(starts, rows[:count], weights[:count])


@compiled
def summed(table: Arrays, items: Described, side: int, fading: Fading) -> Array:
    """Each item's belief: the means and the variances of its effect and its traits."""
    starts, rows, weights = inputs_of(table, items, side)
    sums, faded = np.zeros((len(items.ids), 2, WIDTH)), np.empty((2, WIDTH), np.float32)
    for item in range(len(items.ids)):
        for entry in range(starts[item], starts[item + 1]):
            belief = table[1][rows[entry]]
            if fading.rate:
                write_faded(belief, table[0][rows[entry]], fading, faded)
                belief = faded
            for place in range(WIDTH):
                sums[item, MEAN, place] += weights[entry] * belief[MEAN, place]
                sums[item, VARIANCE, place] += weights[entry] ** 2 * belief[VARIANCE, place]
    return sums
