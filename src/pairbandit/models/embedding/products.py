"""What pairs are worth, as a reward's chance times its size, with how uncertain that is."""

import math
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.models.embedding.model import Scores
from pairbandit.models.normal import chance_below

#: The logarithm of the normal distribution function, at steps of 1 / _STEPS from -_REACH to _REACH.
_REACH, _STEPS = 8, 32
_LOG_CHANCES = np.log([math.erfc(-at / _STEPS / 2**0.5) / 2 for at in range(-_REACH * _STEPS, _REACH * _STEPS + 2)])
#: A size that is estimated at 0 or less counts as this share of its sd.
_LEAST_SIZE = 0.25
#: Sizes are seen only when a reward comes, and a few are very large, so their sds are taken this many times over.
_SIZE_WIDENING = 2.0


class Worth(NamedTuple):
    """Fresh tables. How near `doubts` is to `newcomer` tells how new an item is. It may be `variances` itself."""

    means: Array
    variances: Array
    doubts: Array
    newcomer: float

    @classmethod
    def of(cls, scores: Scores) -> "Worth":
        return cls(scores.means, scores.variances, scores.variances, scores.newcomer)


def chance_times_size(chances: Scores, sizes: Array, sds: Array) -> Worth:
    """For sizes that may be below 0. `chances` are probits."""
    means = chance_below(chances.means.astype(float))
    steps = chance_below(chances.means + np.sqrt(chances.variances, dtype=float)) - means
    return Worth(
        means * sizes, (steps * sizes) ** 2 + (means * sds) ** 2, chances.variances.astype(float), chances.newcomer
    )


def log_of_chance_times_size(chances: Scores, sizes: Array, sds: Array) -> Worth:
    """On this scale, a softmax gives next to nothing to the many items that are worth a fraction of the best."""
    floored = np.maximum(sizes, _LEAST_SIZE * sds + 1e-300)
    means, variances = np.log(floored), np.log1p(_SIZE_WIDENING * sds / floored) ** 2
    _add_log_chances(chances.means.ravel(), chances.variances.ravel(), means.ravel(), variances.ravel())
    return Worth(means, variances, chances.variances, chances.newcomer)


@compiled
def _add_log_chances(probits: Array, probit_variances: Array, means: Array, variances: Array) -> None:
    """A log chance's sd is taken as the rise that one sd of its probit brings."""
    for cell in range(len(means)):
        log_chance = _log_chance(probits[cell])
        means[cell] += log_chance
        variances[cell] += (_log_chance(probits[cell] + math.sqrt(probit_variances[cell])) - log_chance) ** 2


@compiled
def _log_chance(probit: float) -> float:
    at = (min(max(probit, -_REACH), _REACH) + _REACH) * _STEPS
    step = int(at)
    return _LOG_CHANCES[step] + (at - step) * (_LOG_CHANCES[step + 1] - _LOG_CHANCES[step])
