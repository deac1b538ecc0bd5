"""Importance-weighted means, their 95% intervals, and the signs that they should not be believed."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.figures.statistics import standard_error, t_multiplier

_FEW_ROWS, _FEW_REWARDS = 100, 30


@dataclass(frozen=True)
class Estimate:
    """`low` and `high` bound a 95% interval. All but the sample size are NaN if no row bears on the policy."""

    value: float
    se: float
    low: float
    high: float
    effective_sample_size: float


class Terms(NamedTuple):
    """An estimate is the mean of `values`, one for each row of the log. `weights` are the rows' importance."""

    values: Array
    weights: Array


def effective_size(weights: Array) -> float:
    """Kish's: the number of equally weighted rows that would be as precise."""
    return float(weights.sum() ** 2 / np.sum(weights**2)) if weights.any() else 0.0


def mean_of(terms: Array, weights: Array) -> Estimate:
    value, error = (float(terms.mean()), float(standard_error(terms))) if weights.any() else (math.nan, math.nan)
    margin = t_multiplier(int(np.count_nonzero(weights))) * error
    return Estimate(value, error, value - margin, value + margin, effective_size(weights))


def ratio_terms(rewards: Array, weights: Array) -> Terms:
    """For the weighted mean, with its error by the delta method."""
    if not weights.any():
        return Terms(rewards, weights)
    value = weights @ rewards / weights.sum()
    return Terms(value + weights * (rewards - value) / weights.mean(), weights)


def difference_of(first: Terms, second: Terms) -> Estimate:
    """Row by row, so that the luck that two policies share cancels."""
    both_known = first.weights.any() and second.weights.any()
    estimate = mean_of(first.values - second.values, (first.weights + second.weights) * both_known)
    return replace(estimate, effective_sample_size=min(effective_size(first.weights), effective_size(second.weights)))


def cautions(weights: Array, rewards: Array, replay: Estimate | None) -> list[str]:
    if not weights.any():
        return ["The log has none of this policy's choices, so it cannot judge it."]
    found, size = [], effective_size(weights)
    if size < _FEW_ROWS:
        found.append(f"The effective sample size is only {size:.0f}, so the log cannot judge this policy.")
    if (rewarded := effective_size(weights * np.abs(rewards))) < _FEW_REWARDS:
        found.append(f"The estimates rest on about {rewarded:.0f} rewarded rows, so the intervals may be too narrow.")
    if abs(weights.mean() - 1) > max(4 * standard_error(weights), 0.02):
        found.append(
            f"The weights average {weights.mean():.3g}, not 1: the propensities are wrong, or the policy makes "
            "choices that the log never could. The estimates are biased."
        )
    if replay and replay.effective_sample_size < _FEW_ROWS:
        found.append(f"Replay has an effective sample size of only {replay.effective_sample_size:.0f}.")
    elif replay and replay.effective_sample_size * rewarded / size < _FEW_REWARDS:
        found.append("Replay keeps too few rewarded rows for its estimate or its interval to be believed.")
    return found
