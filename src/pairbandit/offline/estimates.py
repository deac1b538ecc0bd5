"""Importance-weighted means, their 95% intervals, and the signs that they should not be believed."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.figures.statistics import standard_error, t_multiplier

_FEW_ROWS, _FEW_REWARDS = 100, 30
#: An estimate is withheld if its effective sample size is both under this many rows and under this share of the log.
_TOO_FEW_ROWS, _TOO_SMALL_SHARE = 20, 0.05


@dataclass(frozen=True)
class Estimate:
    """An estimate of a mean reward. All but the sample size are NaN if the log cannot judge the policy.

    `low` and `high` bound a 95% interval. `se` is the standard error from the spread of the rows. It is too small when
    a few heavily weighted rows happen to have no reward, so the interval is widened wherever the reward model expects
    more spread.
    """

    value: float
    se: float
    low: float
    high: float
    effective_sample_size: float


class Terms(NamedTuple):
    """What each row of the log contributes to one estimate, which is the mean of `values`.

    `weights` are the rows' importance weights. `slopes` has the derivative of each value in its row's reward.
    """

    values: Array
    weights: Array
    slopes: Array


def effective_size(weights: Array) -> float:
    """Return Kish's effective sample size: the number of equally weighted rows that would be as precise."""
    return float(weights.sum() ** 2 / np.sum(weights**2)) if weights.any() else 0.0


def reward_variances(rewards: Array, expected: Array) -> Array:
    """Estimate the variance of each row's reward, as a multiple of the reward that was expected.

    The two are in proportion for rare clicks or sales.
    """
    return np.abs(expected) * np.sum((rewards - expected) ** 2) / (np.abs(expected).sum() + 1e-300)


def mean_of(terms: Terms, variances: Array) -> Estimate:
    """Return the mean of the terms, with its interval. `variances` are those of the rows' rewards."""
    size = effective_size(terms.weights)
    if size == 0 or size < min(_TOO_FEW_ROWS, _TOO_SMALL_SHARE * len(terms.weights)):
        return withheld(size)
    value, error = float(terms.values.mean()), float(standard_error(terms.values))
    expected_error = math.sqrt(terms.slopes**2 @ variances) / len(variances)
    margin = t_multiplier(int(np.count_nonzero(terms.weights))) * max(error, expected_error)
    return Estimate(value, error, value - margin, value + margin, size)


def never_negative(estimate: Estimate) -> Estimate:
    """Cut the interval off at 0, for rewards that are never negative. It still holds the estimate itself."""
    return replace(estimate, low=float(np.maximum(estimate.low, min(0.0, estimate.value))))


def withheld(size: float) -> Estimate:
    """Return the estimate that says that the log cannot judge the policy."""
    return Estimate(math.nan, math.nan, math.nan, math.nan, size)


def ratio_terms(rewards: Array, weights: Array) -> Terms:
    """Return the terms of the self-normalised mean, sum(w * r) / sum(w), linearised by the delta method."""
    if not weights.any():
        return Terms(rewards, weights, weights)
    value, slopes = weights @ rewards / weights.sum(), weights / weights.mean()
    return Terms(value + slopes * (rewards - value), weights, slopes)


def difference_of(first: Terms, second: Terms, variances: Array) -> Estimate:
    """Estimate the first mean minus the second. Rows are paired, so the noise that both share cancels."""
    evenly = np.ones(len(variances))
    estimate = mean_of(Terms(first.values - second.values, evenly, first.slopes - second.slopes), variances)
    return replace(estimate, effective_sample_size=min(effective_size(first.weights), effective_size(second.weights)))


def is_biased(weights: Array) -> bool:
    """Return whether the mean weight is clearly not 1.

    That happens if the policy makes choices that the log lacks, or if the propensities are wrong.
    """
    return bool(abs(weights.mean() - 1) > max(4 * standard_error(weights), 0.02))


def cautions(weights: Array, rewards: Array, replay: Estimate | None) -> list[str]:
    """Return a sentence for each reason not to trust the estimates."""
    if not weights.any():
        return ["The log has none of this policy's choices, so it cannot judge it."]
    found, size = [], effective_size(weights)
    if size < _FEW_ROWS:
        found.append(f"The effective sample size is only {size:.0f}, so the log says little of this policy.")
    if (rewarded := effective_size(weights * np.abs(rewards))) < _FEW_REWARDS:
        found.append(f"The estimates rest on about {rewarded:.0f} rewarded rows, so they are rough.")
    if is_biased(weights):
        found.append(
            f"The weights average {weights.mean():.3g}, not 1: the propensities are wrong, or the policy makes "
            "choices that the log lacks. So the log cannot judge it."
        )
    if replay and replay.effective_sample_size < _FEW_ROWS:
        found.append(f"Replay has an effective sample size of only {replay.effective_sample_size:.0f}.")
    elif replay and replay.effective_sample_size * rewarded / size < _FEW_REWARDS:
        found.append("Replay keeps too few rewarded rows for its estimate or its interval to be believed.")
    return found
