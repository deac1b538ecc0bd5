"""The update of the posterior, by expectation propagation (Minka, 2001), one result at a time.

The score is taken to be linear in each side, given the other side's mean. To learn a result, first remove the Gaussian
messages that it sent when it was last learned. Then each parameter that it involves, with mean m and variance v,
becomes

    m' = m + v * g * slope
    v' = v * (1 - v * g^2 * curvature)

where g is the score's derivative in that parameter, and slope and curvature are the first and minus the second
derivative of log P(result) in the score's mean. The change is stored as the result's new message.
"""

import math
from typing import cast

import numpy as np

from pairbandit._compiled import compiled, compiled_without_lock
from pairbandit._types import Array
from pairbandit.models.embedding.posterior import LEFT, MEAN, RIGHT, VARIANCE, WIDTH, Fading, write_faded
from pairbandit.models.embedding.rewards import NOISE, standardised
from pairbandit.models.embedding.table import Arrays
from pairbandit.models.embedding.training_rows import PRECISION, SHIFT
from pairbandit.models.positions import exposures

_single, _unsigned = cast(type[float], np.float32), cast(type[int], np.uint64)
#: The noise variance is a running mean over about `_NOISE_WINDOW` results. It has a floor, because independent
#: Gaussians become overconfident with less noise.
_NOISE_WINDOW, _LEAST_NOISE = 500, 0.02
#: One result removes at most this share of a variance, so that the update can still be undone in single precision.
_MOST_TAKEN, _ONE = _single(0.99), _single(1)
#: A result counts as expected once its probit reaches this, which is a chance of 98%.
_EXPECTED = 2.0
#: Multiples of this, modulo 1, spread the rehearsals evenly over the earlier results.
_GOLDEN = (math.sqrt(5) - 1) / 2


@compiled_without_lock
def learn_pass(
    table: Arrays, training: Arrays, feedback: Array, first: int, count: int, rehearsals: int, scale: Array,
    seen: Array, fading: Fading,
) -> Array:  # fmt: skip
    """Learn the training rows from `first` up to `count`. After each, learn `rehearsals` earlier ones again.

    `scale` is `RewardScale.values`, or empty for clicks. `seen` is `PositionBias.seen`. Returns the chance of a click
    that was predicted for each row just before it was learned.

    A correction of an earlier result uses the noise variance from the start of the pass. Surprising corrections raise
    the noise, and would otherwise weigh less than the results that they replace.
    """
    expected, scales = np.empty(count - first), (scale, scale.copy())
    for number in range(first, count):
        expected[number - first] = _learn(table, training, feedback, number, scales, seen, fading)
        for turn in range(rehearsals):
            spread_evenly = (number * rehearsals + turn) * _GOLDEN % 1
            _learn(table, training, feedback, int(spread_evenly * (number + 1)), scales, seen, fading)
    return expected


@compiled
def _learn(
    table: Arrays,
    training: Arrays,
    feedback: Array,
    number: int,
    scales: tuple[Array, Array],
    seen: Array,
    fading: Fading,
) -> float:
    """Learn one training row, and return the chance of a click that was predicted without it.

    The posteriors and messages are copied into flat arrays, so that the divisions are vectorised.
    """
    records, posteriors, span = table[0], table[1], training[0][number]
    entries, left_entries = slice(span["first"], span["last"]), span["middle"] - span["first"]
    rows, weights, messages = training[1][entries], training[2][entries], training[3][entries]
    decay = _single(math.exp(-fading.rate * (fading.now - span["time"])))
    for row in rows:
        if fading.rate and records[row]["time"] < fading.now:
            write_faded(posteriors[row], records[row], fading, posteriors[row])
            records[row]["time"] = fading.now
    work = np.empty((5, len(rows) * WIDTH), np.float32)
    means, variances, precisions, shifts, gradients = work[0], work[1], work[2], work[3], work[4]
    for entry, row in enumerate(rows):
        for place in range(WIDTH):
            at = _flat(entry, place)
            means[at], variances[at] = posteriors[row, MEAN, place], posteriors[row, VARIANCE, place]
            precisions[at], shifts[at] = messages[entry, PRECISION, place], messages[entry, SHIFT, place]
    _remove_messages(means, variances, precisions, shifts, decay)
    sums = np.zeros((2, 2, WIDTH), np.float32)
    for entry, weight in enumerate(weights):
        side = LEFT if entry < left_entries else RIGHT
        for place in range(WIDTH):
            sums[side, MEAN, place] += weight * means[_flat(entry, place)]
            sums[side, VARIANCE, place] += weight * weight * variances[_flat(entry, place)]
    mean, variance = score_of(sums[LEFT], sums[RIGHT])
    own_feedback = feedback[number]
    is_correction = own_feedback["old_maturity"] > 0
    slope, curvature = _slope_and_curvature(own_feedback, mean, variance, scales[int(is_correction)], seen)
    if len(scales[0]):
        _learn_noise(own_feedback["reward"], exposures(own_feedback, seen)[0], mean, variance, scales[0])
    sums[LEFT, MEAN, 0] = sums[RIGHT, MEAN, 0] = 1.0  # an effect is not multiplied by the other side's
    for entry, weight in enumerate(weights):
        for place in range(WIDTH):
            gradients[_flat(entry, place)] = weight * sums[RIGHT if entry < left_entries else LEFT, MEAN, place]
    _add_messages(means, variances, precisions, shifts, gradients, _single(slope), _single(curvature), decay)
    for entry, row in enumerate(rows):
        for place in range(WIDTH):
            at = _flat(entry, place)
            posteriors[row, MEAN, place], posteriors[row, VARIANCE, place] = means[at], variances[at]
            messages[entry, PRECISION, place], messages[entry, SHIFT, place] = precisions[at], shifts[at]
    return math.erfc(-mean / math.sqrt(2 + 2 * variance)) / 2


@compiled
def _flat(entry: int, place: int) -> int:
    return _unsigned(entry * WIDTH + place)  # an unsigned index spares Numba's check for a negative one


@compiled
def _remove_messages(means: Array, variances: Array, precisions: Array, shifts: Array, decay: float) -> None:
    """Remove a result's last messages from the posteriors, in place. `decay` is their weight after fading."""
    for at in range(len(means)):
        growth = _ONE / max(_ONE - decay * precisions[at] * variances[at], _ONE - _MOST_TAKEN)
        means[at] = growth * (means[at] - decay * shifts[at] * variances[at])
        variances[at] *= growth


@compiled
def _add_messages(
    means: Array, variances: Array, precisions: Array, shifts: Array, gradients: Array, slope: float,
    curvature: float, decay: float,
) -> None:  # fmt: skip
    """Compute a result's messages by moment matching, and add them to the posteriors, in place."""
    for at in range(len(means)):
        taken = min(gradients[at] * gradients[at] * curvature * variances[at], _MOST_TAKEN)
        gain = _ONE / (_ONE - taken)
        precisions[at] = gain * taken / variances[at]
        shifts[at] = precisions[at] * means[at] + gain * gradients[at] * slope
        shrinkage = _ONE / (_ONE + decay * gain * taken)
        means[at] = shrinkage * (means[at] + decay * shifts[at] * variances[at])
        variances[at] *= shrinkage


@compiled
def score_of(left: Array, right: Array) -> tuple[float, float]:
    """Return the mean and the variance of a pair's score, from the posteriors of its two items."""
    mean, variance = left[MEAN, 0] + right[MEAN, 0], left[VARIANCE, 0] + right[VARIANCE, 0]
    for place in range(1, WIDTH):
        mean += left[MEAN, place] * right[MEAN, place]
        variance += (left[MEAN, place] ** 2 + left[VARIANCE, place]) * right[VARIANCE, place]
        variance += left[VARIANCE, place] * right[MEAN, place] ** 2
    return mean, variance


@compiled
def _slope_and_curvature(
    feedback: np.void, mean: float, variance: float, scale: Array, seen: Array
) -> tuple[float, float]:
    """Return the first and minus the second derivative of log P(new feedback) - log P(old feedback).

    Both are in the score's mean. What an old reward taught may be out of date, and removing it could then push the
    score on without end. So a reward that replaces another always adds some curvature, and stops moving the score once
    the model expects that reward.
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
    """Return the slope and curvature for a click or a miss, where P(result) = 1 - exposure * Phi(-z).

    z is mean / sqrt(1 + variance) for a click, and minus that for a miss.
    """
    sign, sd = 2 * reward - 1, math.sqrt(1 + variance)
    z = max(sign * mean / sd, -30.0)
    chance = exposure * math.erfc(-z / math.sqrt(2)) / 2
    if exposure < 1:  # otherwise the compiler could reorder the sum, and lose a tiny chance to rounding
        chance += 1 - exposure
    ratio = exposure * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / chance
    return sign * ratio / sd, ratio * (ratio + z) / sd**2


@compiled
def _real(reward: float, weight: float, mean: float, variance: float, scale: Array) -> tuple[float, float]:
    """Return the slope and curvature for a real reward with Gaussian noise."""
    total = scale[NOISE] + variance
    return weight * (standardised(reward, scale) - mean) / total, weight / total


@compiled
def _learn_noise(reward: float, weight: float, mean: float, variance: float, scale: Array) -> None:
    """Move the noise variance in `scale` towards this result's expected squared residual."""
    noise = scale[NOISE]
    total, surprise = noise + variance, standardised(reward, scale) - mean
    expected_square = (surprise * noise / total) ** 2 + noise * variance / total
    scale[NOISE] = max(noise + weight * (expected_square - noise) / _NOISE_WINDOW, _LEAST_NOISE)
