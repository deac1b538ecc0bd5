"""Expectation propagation: one result at a time, with the score taken as linear in each side given the other's mean."""

import math
from typing import cast

import numpy as np

from pairbandit._compiled import compiled, compiled_without_lock
from pairbandit._types import Array
from pairbandit.models.embedding.beliefs import LEFT, MEAN, RIGHT, VARIANCE, WIDTH, Fading, write_faded
from pairbandit.models.embedding.rewards import NOISE, standardised
from pairbandit.models.embedding.table import Arrays
from pairbandit.models.embedding.training_rows import PRECISION, SHIFT
from pairbandit.models.positions import exposures

_single, _unsigned = cast(type[float], np.float32), cast(type[int], np.uint64)
#: The noise is a mean over about this many results. Independent Gaussians grow too sure with less noise than the least.
_NOISE_WINDOW, _LEAST_NOISE = 500, 0.02
#: One result takes at most this share of a variance, which single precision can still give back.
_MOST_TAKEN, _ONE = _single(0.99), _single(1)
#: A click is expected from this probit on, which is a chance of 98%.
_EXPECTED = 2.0
_GOLDEN = (math.sqrt(5) - 1) / 2


@compiled_without_lock
def study(
    table: Arrays, lessons: Arrays, feedback: Array, first: int, count: int, rehearsals: int, scale: Array, seen: Array,
    fading: Fading,
) -> Array:  # fmt: skip
    """Learn the lessons from `first` up to `count`, each followed by `rehearsals` earlier ones.

    `scale` is as in `RewardScale`, and empty for clicks. `seen` is as in `PositionBias`. Returns the chance of a click
    that each lesson was given before it was learned. Corrections keep the noise that was known at the start: their
    surprise raises it, and they would then weigh less than the results that they replace.
    """
    expected, scales = np.empty(count - first), (scale, scale.copy())
    for lesson in range(first, count):
        expected[lesson - first] = _learn(table, lessons, feedback, lesson, scales, seen, fading)
        for turn in range(rehearsals):
            spread_evenly = (lesson * rehearsals + turn) * _GOLDEN % 1
            _learn(table, lessons, feedback, int(spread_evenly * (lesson + 1)), scales, seen, fading)
    return expected


@compiled
def _learn(
    table: Arrays,
    lessons: Arrays,
    feedback: Array,
    number: int,
    scales: tuple[Array, Array],
    seen: Array,
    fading: Fading,
) -> float:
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
    mean, variance = score_of(sums[LEFT], sums[RIGHT])
    own_feedback = feedback[number]
    slope, curvature = _evidence(own_feedback, mean, variance, scales[int(own_feedback["old_maturity"] > 0)], seen)
    if len(scales[0]):
        _learn_noise(own_feedback["reward"], exposures(own_feedback, seen)[0], mean, variance, scales[0])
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
    return math.erfc(-mean / math.sqrt(2 + 2 * variance)) / 2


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
def _evidence(feedback: np.void, mean: float, variance: float, scale: Array, seen: Array) -> tuple[float, float]:
    """The slope in the score's mean, and minus the curvature, of the new log probability less the old.

    What an old reward taught may be out of date, and taking it back could then push the score on without end. So a
    reward that replaces another always adds some curvature, and pushes no further than to where it is expected.
    """
    exposure, old_exposure = exposures(feedback, seen)
    reward, old_reward, new, old = feedback["reward"], feedback["old_reward"], (0.0, 0.0), (0.0, 0.0)
    if len(scale):
        new, old = (
            _real(reward, exposure, mean, variance, scale),
            _real(old_reward, old_exposure, mean, variance, scale),
        )
        is_expected = new[0] * (reward - old_reward) < 0
    else:
        new = _click(reward, exposure, mean, variance)
        old = _click(old_reward, old_exposure, mean, variance) if old_exposure else old
        is_expected = (2 * reward - 1) * mean > _EXPECTED * math.sqrt(1 + variance)
    if reward == old_reward or not old_exposure:
        return new[0] - old[0], max(new[1] - old[1], 0.0)
    return 0.0 if is_expected else new[0] - old[0], max(new[1] - old[1], old[1], 0.0)


@compiled
def _click(reward: float, exposure: float, mean: float, variance: float) -> tuple[float, float]:
    """Under a probit link, where the result's probability is 1 - exposure * P(the other result)."""
    sign, sd = 2 * reward - 1, math.sqrt(1 + variance)
    z = max(sign * mean / sd, -30.0)
    chance = exposure * math.erfc(-z / math.sqrt(2)) / 2
    if exposure < 1:  # otherwise the compiler could reorder the sum, and lose a tiny chance to rounding
        chance += 1 - exposure
    ratio = exposure * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / chance
    return sign * ratio / sd, ratio * (ratio + z) / sd**2


@compiled
def _real(reward: float, weight: float, mean: float, variance: float, scale: Array) -> tuple[float, float]:
    """Under Gaussian noise."""
    total = scale[NOISE] + variance
    return weight * (standardised(reward, scale) - mean) / total, weight / total


@compiled
def _learn_noise(reward: float, weight: float, mean: float, variance: float, scale: Array) -> None:
    noise = scale[NOISE]
    total, surprise = noise + variance, standardised(reward, scale) - mean
    expected_square = (surprise * noise / total) ** 2 + noise * variance / total
    scale[NOISE] = max(noise + weight * (expected_square - noise) / _NOISE_WINDOW, _LEAST_NOISE)
