"""The prior and the posterior of one id or feature: an independent Gaussian for its effect and for each trait.

An effect is a bias that is added to the score, and the traits are latent factors. A posterior is an array indexed by
[MEAN or VARIANCE, place], where place 0 is the effect and the other places are the traits.
"""

import math
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array

#: The places of a posterior: an effect and seven traits. Their means and variances fill one cache line.
WIDTH = 8
MEAN, VARIANCE = 0, 1
LEFT, RIGHT = 0, 1
# Prior variances of an effect and of a trait, where the noise of a click's score, or the spread of a real reward, is 1.
# They were chosen on MovieLens and on `problems.Clicks`, with seeds other than those of benchmarks/recommending.py.
BASE_PRIOR, ID_PRIOR = (1.0, 0.02), (0.15, 0.25)
#: The prior of an item's id in a model of the sizes of sales, which mostly depend on the item's price.
PRICE_PRIOR = (1.0, 0.05)
#: The prior variances of all of an item's features together. They are divided equally among the features.
FEATURE_PRIOR = (0.03, 0.15)
#: Each trait has a smaller prior variance than the one before, so that the strongest pattern has a place to go.
_TAPER = 0.85 ** np.arange(-1.0, WIDTH - 1) / np.mean(0.85 ** np.arange(WIDTH - 1.0))
#: If all traits started at 0, their gradients would stay 0. So those of right items start this many sds from 0.
_NUDGE = 0.3

#: What the table keeps about a row besides its posterior. `used` is the number of the last result that involved the
#: row, and `time` is when its posterior was last faded. In a feature's PRESENCE row, `seen` counts the items that had
#: the feature, and `count`, `centre` and `scatter` are the number, mean and variance of its values. In its AMOUNT row,
#: those three describe only the latest few values.
RECORD = np.dtype(
    [
        ("key", "<i8"), ("used", "<i8"), ("time", "<f8"), ("seen", "<i8"), ("centre", "<f8"), ("scatter", "<f8"),
        ("count", "<f4"), ("effect_prior", "<f4"), ("trait_prior", "<f4"), ("side", "<i2"), ("is_id", "<i2"),
    ]
)  # fmt: skip


class Fading(NamedTuple):
    """Exponential forgetting: evidence of age t has the weight exp(-rate * t). A rate of 0 turns it off."""

    now: float
    rate: float


@compiled
def prior_variance(record: np.void, place: int) -> float:
    return record["trait_prior"] * _TAPER[place] if place else record["effect_prior"]


@compiled
def prior_mean(record: np.void, place: int) -> float:
    if place == 0 or record["side"] == LEFT:
        return 0.0
    sign = 2 * (record["key"] >> (40 + place) & 1) - 1  # keys are hashes, so their bits are as good as random
    return sign * _NUDGE * math.sqrt(prior_variance(record, place))


@compiled
def write_faded(posterior: Array, record: np.void, fading: Fading, out: Array) -> None:
    """Write to `out` the posterior at the time `fading.now`, moved back towards the prior.

    The precision, and the mean times the precision, each become kept * posterior + (1 - kept) * prior.
    """
    kept = math.exp(-fading.rate * max(fading.now - record["time"], 0.0))
    for place in range(WIDTH):
        learned, prior = kept / posterior[VARIANCE, place], (1 - kept) / prior_variance(record, place)
        out[MEAN, place] = (learned * posterior[MEAN, place] + prior * prior_mean(record, place)) / (learned + prior)
        out[VARIANCE, place] = 1 / (learned + prior)


@compiled
def newcomers_variance(users: Array) -> float:
    """Return the variance that an item id with no results adds to a score, averaged over these users."""
    variance = ID_PRIOR[0]
    for user in users:
        for place in range(1, WIDTH):
            variance += ID_PRIOR[1] * _TAPER[place] * user[MEAN, place] ** 2 / len(users)
    return variance
