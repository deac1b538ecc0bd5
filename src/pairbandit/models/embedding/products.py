"""Combines the hurdle model's two factors, a reward's chance and its size, into a mean and a variance to rank by.

With m and v for the mean and the variance of the chance's probit, the chance is taken as Phi(m), and its sd as Phi(m +
sqrt(v)) - Phi(m). These approximations are the project's own.
"""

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
#: Before its logarithm is taken, a size is raised to at least this share of its sd, since it may be 0 or less.
_LEAST_SIZE = 0.25
#: Sizes are seen only when a reward comes, and a few are very large, so their sds are multiplied by this.
_SIZE_WIDENING = 2.0


class Worth(NamedTuple):
    """The mean and the variance of what each pair is worth, in new tables that the caller may overwrite.

    `score_variances` and `newcomer` are those of the underlying `Scores`: the nearer the first is to the second, the
    newer the item. `score_variances` may be the same array as `variances`.
    """

    means: Array
    variances: Array
    score_variances: Array
    newcomer: float

    @classmethod
    def of(cls, scores: Scores) -> "Worth":
        return cls(scores.means, scores.variances, scores.variances, scores.newcomer)


def chance_times_size(chances: Scores, sizes: Array, sds: Array) -> Worth:
    """Return chance * size, for sizes that may be negative. `chances` are probits, and `sds` are the sizes'.

    The variance is (the chance's sd * size)^2 + (chance * the size's sd)^2.
    """
    means = chance_below(chances.means.astype(float))
    chance_sds = chance_below(chances.means + np.sqrt(chances.variances, dtype=float)) - means
    variances = (chance_sds * sizes) ** 2 + (means * sds) ** 2
    return Worth(means * sizes, variances, chances.variances.astype(float), chances.newcomer)


def log_of_chance_times_size(chances: Scores, sizes: Array, sds: Array) -> Worth:
    """Return log(chance) + log(size). `chances` are probits, and `sds` are the sizes'.

    The variance is (log Phi(m + sqrt(v)) - log Phi(m))^2 + log(1 + _SIZE_WIDENING * sd / size)^2. On the log scale, a
    softmax gives next to nothing to the many items that are worth a fraction of the best.
    """
    floored = np.maximum(sizes, _LEAST_SIZE * sds + 1e-300)
    means, variances = np.log(floored), np.log1p(_SIZE_WIDENING * sds / floored) ** 2
    _add_log_chances(chances.means.ravel(), chances.variances.ravel(), means.ravel(), variances.ravel())
    return Worth(means, variances, chances.variances, chances.newcomer)


@compiled
def _add_log_chances(probits: Array, probit_variances: Array, means: Array, variances: Array) -> None:
    """Add the log chances to `means`, and their variances to `variances`, in place."""
    for cell in range(len(means)):
        log_chance = _log_chance(probits[cell])
        means[cell] += log_chance
        variances[cell] += (_log_chance(probits[cell] + math.sqrt(probit_variances[cell])) - log_chance) ** 2


@compiled
def _log_chance(probit: float) -> float:
    """Return log Phi(probit), by linear interpolation in `_LOG_CHANCES`."""
    at = (min(max(probit, -_REACH), _REACH) + _REACH) * _STEPS
    step = int(at)
    return _LOG_CHANCES[step] + (at - step) * (_LOG_CHANCES[step + 1] - _LOG_CHANCES[step])
