"""Outliers: rewards that lie far from all the others. Only a repeat can tell a slip of the hand from a rare hit."""

from typing import TypeVar

import numpy as np

from pairbandit._types import Array

#: A value is an outlier if its gap to the others is this many times their whole range. A slipped decimal point among
#: rewards from -1 to 1 leaves a gap of 4.5 ranges.
_OUTLIER_GAP = 3.0
#: Fewer values than this do not show what is usual.
_LEAST_USUAL = 6
#: If more values than this lie far out, they are part of the rewards' pattern, and not outliers.
MOST_OUTLIERS = 3

Values = TypeVar("Values", float, Array)


def find_outliers(values: Array) -> Array:
    """Mark the outliers: at most MOST_OUTLIERS, and more than one only if that is at most one value in eight."""
    ordered, most = np.sort(values), min(MOST_OUTLIERS, max(len(values) // 8, 1))
    if len(values) > _LEAST_USUAL:
        reach = _OUTLIER_GAP * (ordered[-1 - most] - ordered[most])
        if ordered[-1] - ordered[-1 - most] > reach or ordered[most] - ordered[0] > reach:
            for count in range(most, 0, -1):
                for below in range(count + 1):
                    outliers = is_outlier(values, ordered[below], ordered[below - count - 1])
                    if np.count_nonzero(outliers) == count:
                        return outliers
    return np.zeros(len(values), bool)


def is_outlier(values: Values, lowest: float, highest: float) -> Array:
    """Whether values lie far outside the usual range, `lowest` to `highest`. Never so if that range is one point."""
    reach = _OUTLIER_GAP * (highest - lowest) or np.inf
    return np.logical_or(values < lowest - reach, values > highest + reach)


def stand_in(values: Array, lowest: float, highest: float) -> Array:
    """Return what a model learns in place of an outlier: the value, clipped to one range beyond the usual range.

    It is then still the best or the worst, but on the usual scale.
    """
    return np.clip(values, 2 * lowest - highest, 2 * highest - lowest)
