"""Censored results, known only to be below or above a limit, approximated as Gaussians by expectation propagation.

A yes/no result is one of these too: a latent result was above a threshold, or below it. See Rasmussen and Williams,
"Gaussian Processes for Machine Learning" (2006), section 3.6.
"""

from dataclasses import replace

import numpy as np

from pairbandit._types import ABOVE, EXACT, Array
from pairbandit.models.gp.covariance import Observations, PairKernel
from pairbandit.models.normal import mills_ratio

#: All rows are revised at once, so each goes only part of the way, which keeps neighbours from overshooting together.
_ROUNDS, _STEP = 8, 0.6
#: The extra variance of a row that says nothing new.
_VAGUEST = 1e4


def matched(observed: Observations, kernel: PairKernel, trend: Array) -> Observations:
    """Give each censored row the Gaussian that moves the posterior's mean and variance as its limit does.

    `trend` is each row's prior mean.
    """
    from scipy.linalg import lapack

    rows = np.flatnonzero(observed.censoring != EXACT)
    if len(rows) == 0:
        return observed
    prior, counts = observed.covariance(kernel) - np.diag(observed.variances(kernel.noise)), observed.counts[rows]
    trend = trend + observed.offsets(kernel).means
    means, extra = observed.means.copy(), observed.extra.copy()
    for _ in range(_ROUNDS):
        variances = (kernel.noise + extra) / observed.counts + 1e-9
        root = lapack.dtrtri(lapack.dpotrf(prior + np.diag(variances), lower=True)[0], lower=True)[0]
        weights, precisions = (root @ (means - trend) @ root)[rows], np.sum(root[:, rows] ** 2, axis=0)
        # The cavity distribution: the pair's posterior without this row, and then with all but one of its results.
        mean, variance = means[rows] - weights / precisions, np.maximum(1 / precisions - variances[rows], 1e-9)
        own = 1 / (kernel.noise + extra[rows])
        precision = 1 / variance + (counts - 1) * own
        mean = (mean / variance + (counts - 1) * own * means[rows]) / precision
        new_means, new_extra = _gaussian_for(
            mean, 1 / precision + kernel.noise, observed.limits[rows], observed.censoring[rows]
        )
        shares = (1 - _STEP) * own, _STEP / (kernel.noise + new_extra)
        means[rows] = (shares[0] * means[rows] + shares[1] * new_means) / sum(shares)
        extra[rows] = np.maximum(1 / (shares[0] + shares[1]) - kernel.noise, 0.0)
    return replace(observed, means=means, extra=extra)


def censored_normal(values: Array, censoring: Array) -> tuple[float, float]:
    """Fit a normal distribution to values of which some are censored, and return its mean and sd."""
    mean, sd, is_exact = float(values.mean()), float(values.std()), censoring == EXACT
    for _ in range(30):  # expectation-maximisation, stopped early so that it stays finite when few values are exact
        inner, variances = truncated(np.array(mean), np.array(sd**2), values, censoring)
        filled = np.where(is_exact, values, inner)
        mean, sd = float(filled.mean()), float(np.sqrt(filled.var() + np.mean(variances * ~is_exact)))
    return mean, sd


def truncated(mean: Array, variance: Array, limits: Array, censoring: Array) -> tuple[Array, Array]:
    """The mean and variance of a normal, given that it is beyond a limit."""
    direction, sd = np.where(censoring == ABOVE, 1.0, -1.0), np.sqrt(variance)
    margin = direction * (mean - limits) / sd
    ratio = mills_ratio(margin)
    return mean + direction * sd * ratio, variance * np.clip(1 - ratio * (ratio + margin), 1e-6, 1.0)


def _gaussian_for(mean: Array, variance: Array, limits: Array, censoring: Array) -> tuple[Array, Array]:
    """Return the observation, and its variance, that would give a normal the moments of its truncation."""
    inner_mean, inner_variance = truncated(mean, variance, limits, censoring)
    extra = 1 / np.maximum(1 / inner_variance - 1 / variance, 1 / _VAGUEST)
    return mean + (inner_mean - mean) * (variance + extra) / variance, extra
