"""A Gaussian prior that stands in for the low-rank one, near the matrices that the chain draws.

Matrices of rank r form a surface. The prior is wide along it, where the leading singular vectors may turn, and narrow
across it, where the rank would rise.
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
#: A direction counts toward the rank if the mean has this share of the samples' energy from there on. Full
#: caution halves it.
_CLEAR = 0.3
#: Variances along and across the surface, as multiples of the samples' mean squares there.
_ALONG, _ACROSS = 1.5, 0.4
#: The same multiples for the offset, the left effect and the right effect. Small, as the chain tries them out of habit.
_SIDE_TERMS = np.array([0.03, 0.001, 0.001])
#: The hedge against a term that noise hides: its largest share of the variance along, and how soon it reaches that.
_MOST_HEDGE, _HEDGE = 0.2, 0.15
#: With caution, there is also a hedge wherever the other directions are few, and so cheap to rule out.
_CHEAP_HEDGE = 40.0
#: And there is one until the rank has been tested: by distinct pairs that are this many times the next rank's degrees
#: of freedom, or so precise that they give this many nats for each degree that it adds.
_TESTING, _ENOUGH = 1.5, 2.0


class Shape(NamedTuple):
    """The samples' Theta, in the singular vectors of its mean. `energies` are the entries' mean squares."""

    left: Array
    right: Array
    energies: Array
    energy_of_mean: float
    rank: int

    @classmethod
    def of(cls, draws: Draws, caution: float = 0.0) -> "Shape":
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
    """`precision` has the indices (i, j, i', j'). `freedom` is r (d1 + d2 - r), and `noise` a variance."""

    precision: Array
    freedom: int
    noise: float


def tangent_prior(draws: Draws, unit: float, pairs: int, results: int, caution: float) -> TangentPrior:
    """Repeats can never show that the rank is too low, so it matters how many distinct `pairs` the `results` are of.

    `caution`, from 0 to 1, is how much is to be spent on the chance that the rank is too low.
    """
    shape, noise = Shape.of(draws, caution), median(draws.noises.tolist()) ** 2
    (d1, d2), rank = shape.energies.shape, min(max(shape.rank, 1), *shape.energies.shape)
    freedom, energy = max(rank * (d1 + d2 - rank), 1), max(float(shape.energies.sum()), 1e-3 * unit**2)
    along = across = _ALONG * energy / freedom
    if beyond := (d1 - rank) * (d2 - rank):
        unsure, noise_over_signal = 1 - shape.energy_of_mean / energy, noise * d1 * d2 / energy
        hidden = _HEDGE * noise_over_signal**2 + caution * _CHEAP_HEDGE * min(1.0, noise_over_signal / beyond)
        further, evidence = d1 + d2 - 2 * rank - 1, (pairs - freedom) * math.log1p(1 / noise_over_signal) / 2
        untested = pairs < _TESTING * (freedom + further) and evidence < _ENOUGH * further
        repeating = max((results - pairs + 1) / (results + 5), 0.02)
        hedge = _MOST_HEDGE * repeating * min(1.0, unsure * hidden + caution * untested)
        seen = _ACROSS * float(shape.energies[rank:, rank:].sum()) / beyond
        across = min(along, max(seen, hedge * along, 1e-6 * along))
    sides = draws.scales[:, :FIRST_PRODUCT]
    offset, left_effect, right_effect = _SIDE_TERMS * (sides * sides).sum(axis=0) / len(sides) + 1e-8 * unit**2
    left, right = shape.left[:, rank:], shape.right[:, rank:]
    precision = _precision(left @ left.T, right @ right.T, along, across, offset, left_effect, right_effect)
    return TangentPrior(precision, freedom, noise)


@compiled
def _precision(
    left: Array, right: Array, along: float, across: float, offset: float, left_effect: float, right_effect: float
) -> Array:
    """`left` and `right` project on what the leading singular vectors leave out. The others are variances."""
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
