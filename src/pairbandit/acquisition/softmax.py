"""A softmax over upper confidence bounds, so that every choice has a probability, with a share kept for new items.

    weight = exp((mean + 1.3 sd) / temperature),    with temperature = 0.35 * the sd of the item that scores highest

This acquisition function is the project's own.
"""

import math
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.offer import Trimmed

#: A score is its mean plus this many sds, and the temperature is this share of the best item's sd. They were chosen
#: on MovieLens and on `problems.Clicks`, with seeds other than those of benchmarks/recommending.py.
_OPTIMISM, _TEMPERATURE = 1.3, 0.35
#: The lowest temperature, for items of which nothing is left to learn, such as those with no id and no features.
_COLDEST = 1e-6
#: Once users' favourites are known, optimism alone never tries a newcomer. So those get up to this share of choices.
_FOR_NEWCOMERS = 0.03


class Softmax(NamedTuple):
    """A distribution over cells. With w = exp(scores / temperature), the weights are w + extra * sum(w)."""

    scores: Array
    temperature: float
    extra: Array


def optimistic_softmax(means: Array, variances: Array, newness: Array, newcomer: float, table: Trimmed) -> Softmax:
    """Build the softmax from tables of posterior means and variances, which it overwrites.

    `newness` holds variances too. An item counts as new by how near its entry is to `newcomer`, which is the entry of
    an item that has had no result.
    """
    scores, variances, newness = table.masked(means).ravel(), variances.ravel(), newness.ravel()
    newness[table.excluded] = 0.0
    number = scores.dtype.type
    _add_sds(scores, variances, number(_OPTIMISM))
    temperature = max(_TEMPERATURE * math.sqrt(variances[scores.argmax()]), _COLDEST)
    total = _to_newness(newness, number(1 / newcomer), number(1))
    newness *= _FOR_NEWCOMERS / max(total, 1.0)
    return Softmax(scores, temperature, newness)


@compiled
def _add_sds(scores: Array, variances: Array, count: float) -> None:
    for cell in range(len(scores)):
        scores[cell] += count * np.sqrt(variances[cell])


@compiled
def _to_newness(variances: Array, scale: float, one: float) -> float:
    """Turn the variances in place into how new each item is, and return the sum.

    That is 1 for a newcomer, and falls to next to nothing within a hundred results.
    """
    total = 0.0
    for cell in range(len(variances)):
        share = min(variances[cell] * scale, one)
        variances[cell] = newness = max(share * share * share * share, 1e-12)
        total += newness
    return total
