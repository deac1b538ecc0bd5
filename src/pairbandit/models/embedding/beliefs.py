"""What is believed of one id or feature: an independent Gaussian for its effect and for each of its traits."""

import math
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array

#: An effect and seven traits. Their means and variances fill one line of the processor's cache.
WIDTH = 8
MEAN, VARIANCE = 0, 1
LEFT, RIGHT = 0, 1
# Prior variances of an effect and of a trait, where the noise of a click's score, or the spread of a real reward, is 1.
# They were chosen on MovieLens and on `problems.Clicks`, with seeds other than those of benchmarks/recommending.py.
BASE_PRIOR, ID_PRIOR = (1.0, 0.02), (0.15, 0.25)
#: For an item's id in a model of the sizes of sales, which are mostly its price.
PRICE_PRIOR = (1.0, 0.05)
#: An item's features share this among them.
FEATURE_PRIOR = (0.03, 0.15)
#: Each trait is expected to matter less than the one before, so that the strongest pattern has a place to go.
_TAPER = 0.85 ** np.arange(-1.0, WIDTH - 1) / np.mean(0.85 ** np.arange(WIDTH - 1.0))
#: Traits that were all 0 could never move, so those on the right start this many sds away.
_NUDGE = 0.3

#: `used` is the number of the last result that had it, and `time` when its beliefs were last faded. A feature's `seen`
#: counts the items that had it, and `count`, `centre` and `scatter` sum up its values. The row for its amount has
#: those sums for the latest few values.
RECORD = np.dtype(
    [
        ("key", "<i8"), ("used", "<i8"), ("time", "<f8"), ("seen", "<i8"), ("centre", "<f8"), ("scatter", "<f8"),
        ("count", "<f4"), ("effect_prior", "<f4"), ("trait_prior", "<f4"), ("side", "<i2"), ("is_id", "<i2"),
    ]
)  # fmt: skip


class Fading(NamedTuple):
    """Evidence of age t counts exp(-rate * t)."""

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
def write_faded(belief: Array, record: np.void, fading: Fading, out: Array) -> None:
    """The belief as it stands now, when only a part of its evidence is left."""
    kept = math.exp(-fading.rate * max(fading.now - record["time"], 0.0))
    for place in range(WIDTH):
        learned, prior = kept / belief[VARIANCE, place], (1 - kept) / prior_variance(record, place)
        out[MEAN, place] = (learned * belief[MEAN, place] + prior * prior_mean(record, place)) / (learned + prior)
        out[VARIANCE, place] = 1 / (learned + prior)


@compiled
def newcomers_variance(users: Array) -> float:
    """What an id without results adds to a score's variance, on average over these users."""
    variance = ID_PRIOR[0]
    for user in users:
        for place in range(1, WIDTH):
            variance += ID_PRIOR[1] * _TAPER[place] * user[MEAN, place] ** 2 / len(users)
    return variance
