"""A Gaussian prior that approximates the low-rank one, near the matrices that the chain draws.

Matrices of rank r form a manifold. The prior is wide along its tangent space, where the leading singular vectors may
turn, and narrow across it, where the rank would rise. With L and R the projections away from the r leading left and
right singular vectors, and `along` and `across` the two variances, the precision of vec(Theta) is

    I / along + (1 / across - 1 / along) kron(L, R).

The hedge is a floor under `across`, as a share of `along`, in case the true rank is higher. The construction is this
project's own.
"""

import math
from statistics import median
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.models.low_rank.chain import Draws
from pairbandit.models.low_rank.terms import FIRST_PRODUCT

# These were tuned for regret on the settings of benchmarks/settings.py, on seeds other than the reported ones.
#: A singular direction counts toward the rank if its squared singular value exceeds this share of the samples' mean
#: squares in it and the later directions. Full caution halves the share.
_CLEAR = 0.3
#: The variances along and across the manifold, as multiples of the samples' mean squares there.
_ALONG, _ACROSS = 1.5, 0.4
#: The same multiples for the offset, the left effect and the right effect. They are small, since the chain switches
#: these terms on now and then even where they are absent.
_SIDE_TERMS = np.array([0.03, 0.001, 0.001])
#: The largest hedge, and how fast the hedge grows with the noise, which may hide a term.
_MOST_HEDGE, _HEDGE = 0.2, 0.15
#: With caution, there is also a hedge wherever the other directions are few, and so cheap to rule out.
_CHEAP_HEDGE = 40.0
#: With caution, there is also a hedge until the rank has been tested. That takes distinct pairs that number `_TESTING`
#: times the next rank's degrees of freedom, or that give `_ENOUGH` nats for each degree that the next rank adds.
_TESTING, _ENOUGH = 1.5, 2.0


class SingularBasis(NamedTuple):
    """The singular vectors of the samples' mean Theta, and the samples' size in that basis.

    Attributes:
        left: The left singular vectors, as columns.
        right: The right singular vectors, as columns.
        energies: The mean square of each entry of the samples, in that basis.
        energy_of_mean: The squared Frobenius norm of the mean.
        rank: The number of singular directions that stand out from the samples' spread.
    """

    left: Array
    right: Array
    energies: Array
    energy_of_mean: float
    rank: int

    @classmethod
    def of(cls, draws: Draws, caution: float = 0.0) -> "SingularBasis":
        cores = draws.matrices[:, 1:, 1:]
        left, singular, right = np.linalg.svd(cores.sum(axis=0) / len(cores))
        turned = left.T @ cores @ right.T
        energies = (turned * turned).sum(axis=0) / len(cores)
        most = int(median((draws.scales[:, FIRST_PRODUCT:] > 0).sum(axis=1).tolist()) + 0.5)
        rank = 0
        while rank < most and singular[rank] ** 2 > _CLEAR * (1 - caution / 2) * energies[rank:, rank:].sum():
            rank += 1
        return cls(left, right.T, energies, float(singular @ singular), rank)


class TangentPrior(NamedTuple):
    """The prior's `precision`, indexed (i, j, i', j'), the degrees of freedom r (d1 + d2 - r) and noise variance."""

    precision: Array
    freedom: int
    noise: float


def tangent_prior(draws: Draws, unit: float, pairs: int, results: int, caution: float) -> TangentPrior:
    """Fit the Gaussian prior to the chain's samples.

    Args:
        draws: The samples.
        unit: The size of a reward, which sets floors under the variances.
        pairs: The number of distinct pairs tried. It matters because repeats can never show that the rank is too low.
        results: The number of results.
        caution: From 0 to 1, how much exploration to spend on the chance that the rank is too low.
    """
    basis, noise = SingularBasis.of(draws, caution), median(draws.noises.tolist()) ** 2
    d1, d2 = basis.energies.shape
    rank = min(max(basis.rank, 1), d1, d2)
    freedom, energy = max(rank * (d1 + d2 - rank), 1), max(float(basis.energies.sum()), 1e-3 * unit**2)
    along = across = _ALONG * energy / freedom
    if beyond := (d1 - rank) * (d2 - rank):  # the number of directions across the manifold
        unsure, noise_over_signal = 1 - basis.energy_of_mean / energy, noise * d1 * d2 / energy
        hidden = _HEDGE * noise_over_signal**2 + caution * _CHEAP_HEDGE * min(1.0, noise_over_signal / beyond)
        further = d1 + d2 - 2 * rank - 1  # the degrees of freedom that the next rank adds
        evidence = (pairs - freedom) * math.log1p(1 / noise_over_signal) / 2
        untested = pairs < _TESTING * (freedom + further) and evidence < _ENOUGH * further
        repeating = max((results - pairs + 1) / (results + 5), 0.02)
        hedge = _MOST_HEDGE * repeating * min(1.0, unsure * hidden + caution * untested)
        seen = _ACROSS * float(basis.energies[rank:, rank:].sum()) / beyond
        across = min(along, max(seen, hedge * along, 1e-6 * along))
    sides = draws.scales[:, :FIRST_PRODUCT]
    offset, left_effect, right_effect = _SIDE_TERMS * (sides * sides).sum(axis=0) / len(sides) + 1e-8 * unit**2
    left, right = basis.left[:, rank:], basis.right[:, rank:]
    precision = _precision(left @ left.T, right @ right.T, along, across, offset, left_effect, right_effect)
    return TangentPrior(precision, freedom, noise)


@compiled
def _precision(
    left: Array, right: Array, along: float, across: float, offset: float, left_effect: float, right_effect: float
) -> Array:
    """Build the precision. `left` and `right` are the projections L and R, and the other arguments are variances."""
    d1, d2 = len(left), len(right)
    precision = np.zeros((d1 + 1, d2 + 1, d1 + 1, d2 + 1))
    precision[0, 0, 0, 0] = 1 / offset
    for j in range(d2):
        precision[0, j + 1, 0, j + 1] = 1 / right_effect
    for i in range(d1):
        precision[i + 1, 0, i + 1, 0] = 1 / left_effect
        for j in range(d2):
            for k in range(d1):
                factor = (1 / across - 1 / along) * left[i, k]
                for m in range(d2):
                    precision[i + 1, j + 1, k + 1, m + 1] = factor * right[j, m]
            precision[i + 1, j + 1, i + 1, j + 1] += 1 / along
    return precision
