"""Rewards that lie far from all the others: slips of the hand or rare hits, and it takes a repeat to tell which."""

from typing import TypeVar

import numpy as np

from pairbandit._types import Array

#: A value is far if its gap to the others is this many times their whole range. A slipped decimal point among
#: rewards from -1 to 1 leaves a gap of 4.5 ranges.
_FAR = 3.0
#: Fewer values than this do not show what is usual.
_LEAST_USUAL = 6
#: More far values than this are part of the rewards' pattern.
MOST_OUTLIERS = 3

Values = TypeVar("Values", float, Array)


def find_outliers(values: Array) -> Array:
    """Which values are far. They are at most MOST_OUTLIERS, and more than one only if that is one in eight or fewer."""
    ordered, most = np.sort(values), min(MOST_OUTLIERS, max(len(values) // 8, 1))
    if len(values) > _LEAST_USUAL:
        reach = _FAR * (ordered[-1 - most] - ordered[most])
        if ordered[-1] - ordered[-1 - most] > reach or ordered[most] - ordered[0] > reach:
            for count in range(most, 0, -1):
                for below in range(count + 1):
                    far = is_outlier(values, ordered[below], ordered[below - count - 1])
                    if np.count_nonzero(far) == count:
                        return far
    return np.zeros(len(values), bool)


def is_outlier(values: Values, lowest: float, highest: float) -> Array:
    """Whether values are far from a usual range. Nothing is far from a range of one point."""
    reach = _FAR * (highest - lowest) or np.inf
    return np.logical_or(values < lowest - reach, values > highest + reach)


def stand_in(values: Array, lowest: float, highest: float) -> Array:
    """What a model learns in place of a far value: still the best or the worst by a range, but on the usual scale."""
    return np.clip(values, 2 * lowest - highest, 2 * highest - lowest)
