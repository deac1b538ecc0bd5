"""Turns items into weighted rows of the table. The weighted sum of those rows is the item's effect and traits.

An id has the weight 1. A feature gives up to two rows. Its presence has the weight 1, unless every item so far has had
the feature. Its amount is weighted by the standardised value, unless the value has never varied. So tags, counts and
measures in any units all work without being told apart.
"""

import math
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.models.embedding.descriptions import ANONYMOUS, LARGEST, Described
from pairbandit.models.embedding.posterior import (
    FEATURE_PRIOR,
    ID_PRIOR,
    LEFT,
    MEAN,
    VARIANCE,
    WIDTH,
    Fading,
    write_faded,
)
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

#: A standardised amount is clipped to this many sds.
FARTHEST = 4.0
#: After this many values, only new items move a feature's scale, so that it does not follow the policy's favourites.
_SETTLED = 32
#: After this many values, a new one moves the scale as if it were at most FARTHEST sds away.
_ENOUGH_TO_CLIP = 8
#: To detect an outlier among a feature's first values, its scale is compared with each later run of this many.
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
                _add_value(record, _clipped(record, value))
            if record["scatter"] > 0:
                key = key_of(items.names[entry], side, AMOUNT)
                row = row_or(records, index, key, UNKNOWN_FEATURE)
                row = start_row(table, key, side, FEATURE_PRIOR, share) if row == UNKNOWN_FEATURE else row
                if is_noted:
                    _check_scale(record, records[row], value)


@compiled
def _clipped(record: np.void, value: float) -> float:
    """Clip a value to FARTHEST sds from the feature's mean, once there are enough values to tell."""
    if record["count"] < _ENOUGH_TO_CLIP or record["scatter"] == 0:
        return value
    reach = FARTHEST * math.sqrt(record["scatter"])
    return min(max(value, record["centre"] - reach), record["centre"] + reach)


@compiled
def _check_scale(record: np.void, run: np.void, value: float) -> None:
    """Add a value to the latest run, and repair the feature's scale if an early outlier has inflated it.

    The sign of that is a whole run with a tiny spread, close to the feature's mean. The run's mean and variance then
    replace the feature's. Values that come in sorted order also give narrow runs, but those are far from the mean.
    """
    _add_value(run, value)
    if run["count"] >= _RUN:
        is_central = 4 * (run["centre"] - record["centre"]) ** 2 < record["scatter"]
        if is_central and 0 < 400 * run["scatter"] < record["scatter"]:
            record["count"], record["centre"], record["scatter"] = run["count"], run["centre"], run["scatter"]
        run["count"] = run["centre"] = run["scatter"] = 0.0


@compiled
def _add_value(record: np.void, value: float) -> None:
    """Add a value to the record's running mean (`centre`) and variance (`scatter`), by Welford's method."""
    record["count"] += 1
    step = value - record["centre"]
    record["centre"] += step / record["count"]
    record["scatter"] += (step * (value - record["centre"]) - record["scatter"]) / record["count"]


@compiled
def feature_rows(table: Arrays, name: int, side: int, features_per_item: float) -> tuple[int, float, int, float, float]:
    """Look up a feature. Returns (presence row, its weight, amount row, centre, scale).

    The amount's weight is (value - centre) * scale. A feature that has no row yet gets a weight that leaves it an equal
    share of the prior variance, as one of `features_per_item`.
    """
    records, _, index, tallies = table
    presence = row_or(records, index, key_of(name, side, PRESENCE), UNKNOWN_FEATURE)
    if presence == UNKNOWN_FEATURE:
        return presence, features_per_item**-0.5, presence, 0.0, 0.0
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
    """Return each item's posterior, which is the weighted sum of its rows, as [item, MEAN or VARIANCE, place]."""
    starts, rows, weights = inputs_of(table, items, side)
    sums, faded = np.zeros((len(items.ids), 2, WIDTH)), np.empty((2, WIDTH), np.float32)
    for item in range(len(items.ids)):
        for entry in range(starts[item], starts[item + 1]):
            posterior = table[1][rows[entry]]
            if fading.rate:
                write_faded(posterior, table[0][rows[entry]], fading, faded)
                posterior = faded
            for place in range(WIDTH):
                sums[item, MEAN, place] += weights[entry] * posterior[MEAN, place]
                sums[item, VARIANCE, place] += weights[entry] ** 2 * posterior[VARIANCE, place]
    return sums
