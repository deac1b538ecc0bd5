"""Optimism made soft, so that every choice has a probability, with a share kept for items that are new."""

import math
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.offer import Trimmed

#: A score is its mean plus this many sds, and the temperature is this share of the best item's sd. They were chosen
#: on MovieLens and on `problems.Clicks`, with seeds other than those of benchmarks/recommending.py.
_OPTIMISM, _TEMPERATURE = 1.3, 0.35
#: For items of which nothing is left to learn, such as those with no id and no features.
_COLDEST = 1e-6
#: Once users' favourites are known, optimism alone never tries a newcomer. So those get up to this share of choices.
_FOR_NEWCOMERS = 0.03


class Softmax(NamedTuple):
    """A cell's weight is exp(score / temperature), and then its `extra` times the sum of all those."""

    scores: Array
    temperature: float
    extra: Array


def optimistic_softmax(means: Array, variances: Array, doubts: Array, newcomer: float, table: Trimmed) -> Softmax:
    """It uses up the tables. `doubts` are variances too, and `newcomer` is that of an item that has had no result."""
    scores, variances, doubts = table.masked(means).ravel(), variances.ravel(), doubts.ravel()
    doubts[table.excluded] = 0.0
    number = scores.dtype.type
    _add_sds(scores, variances, number(_OPTIMISM))
    temperature = max(_TEMPERATURE * math.sqrt(variances[scores.argmax()]), _COLDEST)
    newness = _to_newness(doubts, number(1 / newcomer), number(1))
    doubts *= _FOR_NEWCOMERS / max(newness, 1.0)
    return Softmax(scores, temperature, doubts)


@compiled
def _add_sds(scores: Array, variances: Array, count: float) -> None:
    for cell in range(len(scores)):
        scores[cell] += count * np.sqrt(variances[cell])


@compiled
def _to_newness(variances: Array, scale: float, one: float) -> float:
    """From 1 for a newcomer, it falls to next to nothing within a hundred results. Returns the sum."""
    total = 0.0
    for cell in range(len(variances)):
        share = min(variances[cell] * scale, one)
        variances[cell] = newness = max(share * share * share * share, 1e-12)
        total += newness
    return total
