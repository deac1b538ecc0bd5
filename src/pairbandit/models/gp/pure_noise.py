"""The chance that the results are nothing but noise.

The kernel's priors expect effects, so a fit finds some even in noise, and the luckiest pair then looks good. The fit is
therefore weighed against a model with no effects at all.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pairbandit.models.gp.covariance import Observations, PairKernel
from pairbandit.models.normal import skewness_evidence

#: The prior odds of pure noise. As in the Bayesian information criterion, the fit also pays for each of its three
#: effects.
_PRIOR_ODDS, _EFFECTS = 0.01, 3
#: The chance is capped at this, so that some of the fit is kept and the pairs still have an order.
_MOST = 0.9
_FEWEST_RESULTS = 12


def chance_of_pure_noise(kernel: PairKernel, tiles: Sequence[Observations], known_noise: float | None) -> float:
    """Return the posterior probability that no pair differs from any other.

    `tiles` are groups of standardised results that are taken to be independent of each other.
    """
    results = np.concatenate([[], *(tile.means for tile in tiles)])
    if len(results) < _FEWEST_RESULTS or any(tile.censoring.any() or tile.trends.size for tile in tiles):
        return 0.0
    noise = max(1 - kernel.plate, kernel.noise) if known_noise is None else known_noise
    nothing = replace(kernel, left_effect=0.0, right_effect=0.0, interaction=0.0, own=0.0, noise=noise)
    log_odds = np.log(_PRIOR_ODDS) + _EFFECTS / 2 * np.log(len(results))
    log_odds += sum(_loss(kernel, tile) - _loss(nothing, tile) for tile in tiles)
    return min(float(np.exp(-np.logaddexp(0.0, skewness_evidence(results) - log_odds))), _MOST)


def _loss(kernel: PairKernel, observed: Observations) -> float:
    """Minus the log likelihood, up to a constant."""
    from scipy.linalg import solve_triangular

    factor = np.linalg.cholesky(observed.covariance(kernel))
    whitened = solve_triangular(factor, observed.means - observed.offsets(kernel).means, lower=True)
    repeats = np.sum(observed.counts - 1) * np.log(kernel.noise) + observed.scatter.sum() / kernel.noise
    return float(np.log(factor.diagonal()).sum() + (whitened @ whitened + repeats) / 2)
