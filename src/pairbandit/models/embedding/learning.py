"""Expectation propagation: one result at a time, with the score taken as linear in each side given the other's mean."""

import math

import numpy as np

from pairbandit._compiled import compiled, compiled_without_lock
from pairbandit._types import Array
from pairbandit.models.embedding.beliefs import LEFT, MEAN, RIGHT, VARIANCE, WIDTH, Fading, write_faded
from pairbandit.models.embedding.lessons import PRECISION, SHIFT
from pairbandit.models.embedding.rewards import NOISE, standardised
from pairbandit.models.embedding.table import Arrays

#: Earlier results that are learned again with each new one, and the passes over a whole log. On MovieLens, three
#: rehearsals add a twentieth to the click rate, and one pass alone loses up to a fifth of it.
_REHEARSALS, _PASSES = 3, 8
#: From this many results at once, they are learned in passes.
_A_LOG = 1000
#: The noise is a mean over about this many results. Independent Gaussians grow too sure with less noise than the least.
_NOISE_WINDOW, _LEAST_NOISE = 500, 0.02
#: One result takes at most this share of a variance, which single precision can still give back.
_MOST_TAKEN = 0.99
_GOLDEN = (math.sqrt(5) - 1) / 2


@compiled_without_lock
def study(table: Arrays, lessons: Arrays, first: int, count: int, scale: Array, fading: Fading) -> None:
    """Learn the lessons from `first` up to `count`. `scale` is as in `RewardScale`, and empty for clicks."""
    sums = np.empty((2, 2, WIDTH))
    if count - first >= _A_LOG:
        for step in range(_PASSES * (count - first)):
            _learn(table, lessons, first + step % (count - first), scale, fading, sums)
        return
    for lesson in range(first, count):
        _learn(table, lessons, lesson, scale, fading, sums)
        for turn in range(_REHEARSALS):
            spread_evenly = (lesson * _REHEARSALS + turn) * _GOLDEN % 1
            _learn(table, lessons, int(spread_evenly * (lesson + 1)), scale, fading, sums)


@compiled
def _learn(table: Arrays, lessons: Arrays, number: int, scale: Array, fading: Fading, sums: Array) -> None:
    records, beliefs, _, _ = table
    lesson, rows, weights, messages = lessons[0][number], lessons[1], lessons[2], lessons[3]
    counts = math.exp(-fading.rate * (fading.now - lesson["time"]))
    sums[:] = 0.0
    for entry in range(lesson["first"], lesson["last"]):
        row, side, weight = rows[entry], RIGHT if entry >= lesson["middle"] else LEFT, weights[entry]
        if fading.rate and records[row]["time"] < fading.now:
            write_faded(beliefs[row], records[row], fading, beliefs[row])
            records[row]["time"] = fading.now
        for place in range(WIDTH):
            precision, shift = _without(beliefs, row, messages, entry, place, counts)
            sums[side, MEAN, place] += weight * shift / precision
            sums[side, VARIANCE, place] += weight * weight / precision
    mean, variance = score_of(sums[LEFT], sums[RIGHT])
    slope, curvature = (
        _real(lesson["reward"], mean, variance, scale) if len(scale) else _click(lesson["reward"], mean, variance)
    )
    sums[:, MEAN, 0] = 1.0  # an effect is not multiplied by the other side's
    for entry in range(lesson["first"], lesson["last"]):
        row, other = rows[entry], LEFT if entry >= lesson["middle"] else RIGHT
        for place in range(WIDTH):
            precision, shift = _without(beliefs, row, messages, entry, place, counts)
            reach = weights[entry] * sums[other, MEAN, place]
            gain = 1 / (1 - min(reach * reach * curvature / precision, _MOST_TAKEN))
            added = (gain - 1) * precision, (gain - 1) * shift + gain * reach * slope
            messages[entry, PRECISION, place], messages[entry, SHIFT, place] = added
            beliefs[row, VARIANCE, place] = left = 1 / (precision + counts * added[0])
            beliefs[row, MEAN, place] = left * (shift + counts * added[1])


@compiled
def _without(beliefs: Array, row: int, messages: Array, entry: int, place: int, counts: float) -> tuple[float, float]:
    """The precision and the shift of a belief, less what this result last told it."""
    whole = 1.0 / beliefs[row, VARIANCE, place]
    precision = max(whole - counts * messages[entry, PRECISION, place], (1 - _MOST_TAKEN) * whole)
    return precision, whole * beliefs[row, MEAN, place] - counts * messages[entry, SHIFT, place]


@compiled
def score_of(left: Array, right: Array) -> tuple[float, float]:
    """The mean and the variance of the two effects plus the product of the traits."""
    mean, variance = left[MEAN, 0] + right[MEAN, 0], left[VARIANCE, 0] + right[VARIANCE, 0]
    for place in range(1, WIDTH):
        mean += left[MEAN, place] * right[MEAN, place]
        variance += (left[MEAN, place] ** 2 + left[VARIANCE, place]) * right[VARIANCE, place]
        variance += left[VARIANCE, place] * right[MEAN, place] ** 2
    return mean, variance


@compiled
def _click(reward: float, mean: float, variance: float) -> tuple[float, float]:
    """The slope of the result's log probability in the score's mean, and minus its curvature, under a probit link."""
    sign, sd = 2 * reward - 1, math.sqrt(1 + variance)
    z = max(sign * mean / sd, -30.0)
    ratio = math.sqrt(2 / math.pi) * math.exp(-z * z / 2) / math.erfc(-z / math.sqrt(2))
    return sign * ratio / sd, ratio * (ratio + z) / sd**2


@compiled
def _real(reward: float, mean: float, variance: float, scale: Array) -> tuple[float, float]:
    """The same under Gaussian noise, which it also learns."""
    noise = scale[NOISE]
    total, surprise = noise + variance, standardised(reward, scale) - mean
    expected_square = (surprise * noise / total) ** 2 + noise * variance / total
    scale[NOISE] = max(noise + (expected_square - noise) / _NOISE_WINDOW, _LEAST_NOISE)
    return surprise / total, 1 / total
