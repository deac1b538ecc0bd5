"""Splits the variance that no other pair predicts into measurement noise and the pair's own variance.

Results fix the sum of the two variances, called the nugget. Only repeats can split it, and a few split it roughly. So
the split is averaged over its posterior, on a grid, and not fitted.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.models.gp.covariance import Observations, PairKernel
from pairbandit.models.normal import skewness_evidence

#: Log-normal priors, as a median and an sd of the logarithm, where the results have variance 1. Noise may be of any
#: size. A pair's own variance scales with the variance that the kernel explains, so without a pattern, noise is
#: likelier.
NOISE_PRIOR, _OWN_PRIOR = (0.02, 2.5), (0.1, 1.3)
#: With ranges, a pair's own variance is expected to be this share of the usual. It is not 0, as no kernel is exact.
_OWN_AMONG_RANGES = 1e-3
#: The grid of the noise's share of the nugget, evenly spaced in log odds.
_SHARES = 1 / (1 + np.exp(-np.linspace(-16, 6, 440)))
_LEAST_PATTERN = 0.02


class NoisePosterior(NamedTuple):
    """The posterior of the noise's variance: its mean, its variance, and its 10% quantile, `least`."""

    mean: float
    variance: float
    least: float


def noise_posterior(
    kernel: PairKernel, tiles: Sequence[Observations], results: Array, has_ranges: bool = False
) -> NoisePosterior:
    """Compute the posterior of the noise's variance on the grid.

    `tiles` are groups of results that are taken to be independent of each other. `results` has the values of all.
    """
    noises = kernel.nugget * _SHARES
    pattern = max(1 - kernel.nugget - kernel.plate, _LEAST_PATTERN)
    # Rare hits have no pattern either, but noise is not skewed as they are.
    pattern -= 5 * kernel.nugget * np.expm1(-skewness_evidence(results))
    pattern *= _OWN_AMONG_RANGES if has_ranges else 1.0
    losses = (np.log(noises / NOISE_PRIOR[0]) / NOISE_PRIOR[1]) ** 2 / 2
    losses += (np.log((kernel.nugget - noises) / (_OWN_PRIOR[0] * pattern)) / _OWN_PRIOR[1]) ** 2 / 2
    losses += sum(repeats_loss(kernel, tile, noises) for tile in tiles if tile.has_repeats)
    chances = np.exp(losses.min() - losses)
    chances /= chances.sum()
    mean, least = chances @ noises, noises[np.searchsorted(np.cumsum(chances), 0.1)]
    return NoisePosterior(float(mean), float(chances @ (noises - mean) ** 2), float(least))


def with_noise(kernel: PairKernel, noise: float) -> PairKernel:
    """Return the kernel with this noise, and with the pairs' own variance changed so that the nugget stays."""
    return replace(kernel, noise=noise, own=kernel.own + kernel.noise - noise)


def repeats_loss(kernel: PairKernel, observed: Observations, noises: Array) -> Array:
    """Minus the log likelihood of the results for each of these noises, with the same nugget, up to a constant.

    Moving d from the pairs' own variance to the noise adds d (1 / count - [same pair]) to the covariance. That touches
    only the repeated pairs, so one small eigenproblem gives the change in the likelihood for every d.
    """
    from scipy.linalg import cho_factor, cho_solve

    kernel = with_noise(kernel, kernel.nugget / 2)  # far from either end, where the covariance is nearly singular
    pairs, counts = observed.cells.pair_numbers, observed.counts
    rows = np.flatnonzero(np.bincount(pairs, counts)[pairs] > 1)
    solved = cho_solve(cho_factor(observed.covariance(kernel)), np.eye(len(pairs))[:, rows])
    root = np.linalg.cholesky(solved[rows])
    change = np.diag(1 / counts[rows]) - (pairs[rows, None] == pairs[rows])
    rates, directions = np.linalg.eigh(root.T @ change @ root)
    squares = (np.linalg.solve(root, (observed.means - observed.offsets(kernel).means) @ solved) @ directions) ** 2
    factors = np.maximum(1 + np.outer(noises - kernel.noise, rates), 1e-12)
    between_plates = np.sum(np.log(factors) + squares / factors, axis=1)
    spare = counts[counts > 1] - 1
    within_plates = np.log(noises[:, None] + observed.extra[counts > 1]) @ spare + observed.scatter.sum() / noises
    return (between_plates + within_plates) / 2
