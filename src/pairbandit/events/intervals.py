"""Intervals for mean rewards and for lifts, which count users and stay valid however often they are looked at.

One user's results are not independent. So users are hashed into groups, which are, and a standard error comes from the
spread of the groups' residuals (the method of random groups). A 95% interval is the estimate plus or minus z standard
errors, where z is the normal mixture boundary of a confidence sequence (Robbins 1970) after n decisions:

    z^2 = (1 + m / n) log((1 + n / m) / alpha^2),    m = 200,  alpha = 0.05

That is 3.0 at its narrowest, and 3.8 after a million decisions. It is then widened from the normal quantile to
Student's, for the number of groups that have results.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array

ALPHA = 0.05
_MIXTURE = 200
#: With few groups, Student's quantile of a far tail overflows. No z need be larger than this.
_LARGEST_Z = 8.0


class Estimate(NamedTuple):
    """A `value` with its interval. The two ends are None while the results cannot bound it."""

    value: float
    low: float | None = None
    high: float | None = None


class Sample(NamedTuple):
    """For each group of users: how many things were counted, such as results, and the sum of their rewards."""

    counts: Array
    rewards: Array

    @property
    def size(self) -> float:
        return float(self.counts.sum())

    @property
    def mean(self) -> float:
        return float(self.rewards.sum()) / self.size

    @property
    def groups(self) -> int:
        return int(np.count_nonzero(self.counts))

    def residuals(self, mean: float) -> Array:
        return self.rewards - mean * self.counts


class Comparison(NamedTuple):
    """One variant's mean less another's, and that `difference` as a share of the other's mean, which is the `lift`."""

    difference: Estimate
    lift: Estimate | None


def mean_of(sample: Sample, decisions: float, others: Sequence[Sample] = ()) -> Estimate | None:
    """Estimate a sample's mean. `others` are the samples of the other variants: see `_pooled_variance`."""
    if sample.size == 0:
        return None
    own = _variance(sample.residuals(sample.mean) / sample.size, sample.groups)
    variance = max(own, _pooled_variance([sample, *others]) / sample.size)
    return _around(sample.mean, _multiplier(decisions, sample.groups, ALPHA), variance)


def compared(periods: Sequence[tuple[Sample, Sample]], alpha: float = ALPHA) -> Comparison | None:
    """Compare two variants, given their samples in each period in which the shares stayed the same.

    Rewards drift and shares change, so only users of the same period are compared. With n and m counted in a period,
    its difference has the weight n m / (n + m). The lift's interval is Fieller's.
    """
    if not (periods := [pair for pair in periods if pair[0].size and pair[1].size]):
        return None
    weights = np.array([1 / (1 / own.size + 1 / other.size) for own, other in periods])
    weights /= weights.sum()
    pooled = np.array([_pooled_variance(pair) for pair in periods])
    sides = list(zip(*periods))
    own, base = (float(weights @ [sample.mean for sample in side]) for side in sides)
    residuals = [weights @ np.array([sample.residuals(sample.mean) / sample.size for sample in side]) for side in sides]
    wholes = [Sample(*np.sum(side, axis=0)) for side in sides]
    own_variance, base_variance = (
        max(_variance(errors, whole.groups), float(weights**2 @ (pooled / [sample.size for sample in side])))
        for errors, whole, side in zip(residuals, wholes, sides)
    )
    # A user whom a change of shares moved is in both variants, which correlates them. That can only be allowed to
    # widen.
    covariance = min(float(residuals[0] @ residuals[1]), 0.0) if len(periods) > 1 else 0.0
    z = _multiplier(min(whole.size for whole in wholes), min(whole.groups for whole in wholes), alpha)
    difference = _around(own - base, z, own_variance + base_variance - 2 * covariance)
    if base <= 0:
        return Comparison(difference, None)
    # The ratios r that the results do not rule out have (own - r base)^2 <= z^2 var(own - r base), a quadratic in r.
    ratio, scale = own / base, (z / base) ** 2
    a, b, c = 1 - scale * base_variance, ratio - scale * covariance, ratio**2 - scale * own_variance
    if difference.low is None or a <= 0:
        return Comparison(difference, Estimate(ratio - 1))
    root = math.sqrt(max(b * b - a * c, 0.0))
    return Comparison(difference, Estimate(ratio - 1, (b - root) / a - 1, (b + root) / a - 1))


def _variance(residuals: Array, groups: int) -> float:
    return float(residuals @ residuals) * groups / max(groups - 1, 1)


def _pooled_variance(samples: Sequence[Sample]) -> float:
    """Return the size times the variance that a sample's mean would have, if all of these had the same rewards.

    A small variant that has had few rewards by bad luck also shows little spread. So this is a floor for its own.
    """
    size = sum(sample.size for sample in samples)
    mean = sum(float(sample.rewards.sum()) for sample in samples) / size
    samples = [sample for sample in samples if sample.size]
    within = sum(float(np.square(sample.residuals(sample.mean)).sum()) for sample in samples)
    return (within + sum(sample.size * (sample.mean - mean) ** 2 for sample in samples)) / size


def _multiplier(decisions: float, groups: int, alpha: float) -> float:
    from scipy.special import ndtr, stdtrit

    if groups < 2:
        return math.inf
    z = math.sqrt((1 + _MIXTURE / decisions) * math.log((1 + decisions / _MIXTURE) / alpha**2))
    return -float(stdtrit(groups - 1, ndtr(-min(z, _LARGEST_Z))))


def _around(value: float, z: float, variance: float) -> Estimate:
    """Return the estimate, without an interval if there is only one group, or all the rewards so far are equal."""
    error = math.sqrt(variance)
    if z == math.inf or error <= 1e-12 * abs(value):
        return Estimate(value)
    return Estimate(value, value - z * error, value + z * error)
