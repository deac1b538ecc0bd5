"""Expectation propagation: one result at a time, with the score taken as linear in each side given the other's mean."""

import math
from typing import cast

import numpy as np

from pairbandit._compiled import compiled, compiled_without_lock
from pairbandit._types import Array
from pairbandit.models.embedding.beliefs import LEFT, MEAN, RIGHT, VARIANCE, WIDTH, Fading, write_faded
from pairbandit.models.embedding.lessons import PRECISION, SHIFT
from pairbandit.models.embedding.rewards import NOISE, standardised
from pairbandit.models.embedding.table import Arrays

_single, _unsigned = cast(type[float], np.float32), cast(type[int], np.uint64)
#: Earlier results that are learned again with each new one, and the passes over a whole log. On MovieLens, the
#: rehearsals add about a twentieth to the click rate, and one pass alone loses up to a fifth of it.
_REHEARSALS, _PASSES = 7, 8
#: From this many results at once, they are learned in passes.
_A_LOG = 1000
#: The noise is a mean over about this many results. Independent Gaussians grow too sure with less noise than the least.
_NOISE_WINDOW, _LEAST_NOISE = 500, 0.02
#: One result takes at most this share of a variance, which single precision can still give back.
_MOST_TAKEN, _ONE = _single(0.99), _single(1)
_GOLDEN = (math.sqrt(5) - 1) / 2


@compiled_without_lock
def study(table: Arrays, lessons: Arrays, first: int, count: int, scale: Array, fading: Fading) -> None:
    """Learn the lessons from `first` up to `count`. `scale` is as in `RewardScale`, and empty for clicks."""
    if count - first >= _A_LOG:
        for step in range(_PASSES * (count - first)):
            _learn(table, lessons, first + step % (count - first), scale, fading)
        return
    for lesson in range(first, count):
        _learn(table, lessons, lesson, scale, fading)
        for turn in range(_REHEARSALS):
            spread_evenly = (lesson * _REHEARSALS + turn) * _GOLDEN % 1
            _learn(table, lessons, int(spread_evenly * (lesson + 1)), scale, fading)


@compiled
def _learn(table: Arrays, lessons: Arrays, number: int, scale: Array, fading: Fading) -> None:
    """It works on flat copies of the lesson's beliefs, so that the divisions are vectorised."""
    records, beliefs, lesson = table[0], table[1], lessons[0][number]
    own, on_left = slice(lesson["first"], lesson["last"]), lesson["middle"] - lesson["first"]
    rows, weights, messages = lessons[1][own], lessons[2][own], lessons[3][own]
    counts = _single(math.exp(-fading.rate * (fading.now - lesson["time"])))
    for row in rows:
        if fading.rate and records[row]["time"] < fading.now:
            write_faded(beliefs[row], records[row], fading, beliefs[row])
            records[row]["time"] = fading.now
    work = np.empty((5, len(rows) * WIDTH), np.float32)
    means, variances, precisions, shifts, reaches = work[0], work[1], work[2], work[3], work[4]
    for entry, row in enumerate(rows):
        for place in range(WIDTH):
            at = _flat(entry, place)
            means[at], variances[at] = beliefs[row, MEAN, place], beliefs[row, VARIANCE, place]
            precisions[at], shifts[at] = messages[entry, PRECISION, place], messages[entry, SHIFT, place]
    _take_back(means, variances, precisions, shifts, counts)
    sums = np.zeros((2, 2, WIDTH), np.float32)
    for entry, weight in enumerate(weights):
        side = LEFT if entry < on_left else RIGHT
        for place in range(WIDTH):
            sums[side, MEAN, place] += weight * means[_flat(entry, place)]
            sums[side, VARIANCE, place] += weight * weight * variances[_flat(entry, place)]
    (mean, variance), reward = score_of(sums[LEFT], sums[RIGHT]), lesson["reward"]
    slope, curvature = _real(reward, mean, variance, scale) if len(scale) else _click(reward, mean, variance)
    sums[LEFT, MEAN, 0] = sums[RIGHT, MEAN, 0] = 1.0  # an effect is not multiplied by the other side's
    for entry, weight in enumerate(weights):
        for place in range(WIDTH):
            reaches[_flat(entry, place)] = weight * sums[RIGHT if entry < on_left else LEFT, MEAN, place]
    _tell(means, variances, precisions, shifts, reaches, _single(slope), _single(curvature), counts)
    for entry, row in enumerate(rows):
        for place in range(WIDTH):
            at = _flat(entry, place)
            beliefs[row, MEAN, place], beliefs[row, VARIANCE, place] = means[at], variances[at]
            messages[entry, PRECISION, place], messages[entry, SHIFT, place] = precisions[at], shifts[at]


@compiled
def _flat(entry: int, place: int) -> int:
    return _unsigned(entry * WIDTH + place)  # which spares the check for a negative index


@compiled
def _take_back(means: Array, variances: Array, precisions: Array, shifts: Array, counts: float) -> None:
    """Take from beliefs what this result last told them, which by now `counts` for so much."""
    for at in range(len(means)):
        growth = _ONE / max(_ONE - counts * precisions[at] * variances[at], _ONE - _MOST_TAKEN)
        means[at] = growth * (means[at] - counts * shifts[at] * variances[at])
        variances[at] *= growth


@compiled
def _tell(
    means: Array, variances: Array, precisions: Array, shifts: Array, reaches: Array, slope: float, curvature: float,
    counts: float,
) -> None:  # fmt: skip
    """Write the messages that match the result's moments, and add them. `reaches` are the score's slopes."""
    for at in range(len(means)):
        taken = min(reaches[at] * reaches[at] * curvature * variances[at], _MOST_TAKEN)
        gain = _ONE / (_ONE - taken)
        precisions[at] = gain * taken / variances[at]
        shifts[at] = precisions[at] * means[at] + gain * reaches[at] * slope
        shrinkage = _ONE / (_ONE + counts * gain * taken)
        means[at] = shrinkage * (means[at] + counts * shifts[at] * variances[at])
        variances[at] *= shrinkage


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
