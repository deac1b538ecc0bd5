"""A Metropolis-within-Gibbs sampler over the terms of a low-rank matrix, W = sum_c scale_c left_c right_c^T.

A priori, a term's vectors are standard normal, and its scale is zero or log-normal. One step, called a half-sweep,
draws one side's vectors (the free side) given the other's (the fixed side). It starts with a Metropolis move on one
term's scale, in which the free vectors are integrated out. Those moves add and remove terms, which is how the rank is
learned.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Resume, Stored
from pairbandit._types import Array
from pairbandit.models.low_rank.conditional import drawn_noise, drawn_weights, normal_equations, unknowns
from pairbandit.models.low_rank.moments import Moments
from pairbandit.models.low_rank.moves import NO_TERM, proposed_move
from pairbandit.models.low_rank.terms import FIRST_PRODUCT, OFFSET, Terms

#: These limit the number of rank-one products, as a half-sweep's time is cubic in the unknowns. The limit on the
#: unknowns always leaves room for four products.
_MOST_PRODUCTS, _MOST_UNKNOWNS = 16, 400
#: The places of a half-sweep's scalar normal draws, and how many there are. The first three propose the move, the
#: fourth accepts or rejects it, and the fifth draws the noise.
_KIND, _CHOICE, _SIZE, _ACCEPTANCE, _NOISE, _SCALARS = range(6)


class Likelihood(NamedTuple):
    """What the chain needs to know of the rewards, apart from the moments.

    Attributes:
        unit: The size of a reward in which the prior is stated.
        offset_scale: The offset's prior sd, in that unit.
        energy: The sum of squares of real rewards, from which the noise is learned.
        results: The number of real rewards.
        clicks: Whether the rewards are clicks. If so, the moments are already weighted by precision, and there is
            always an offset, since a click rate is never near a half by chance.
    """

    unit: float
    offset_scale: float
    energy: float = 0.0
    results: float = 0.0
    clicks: bool = False


class Draws(NamedTuple):
    """Samples of the matrix, of its terms' scales and of the noise sd, in reward units. Axis 0 is the sample."""

    matrices: Array
    scales: Array
    noises: Array


class Chain(Stored):
    """The sampler's state: the terms, the noise sd, and the `side` that the next half-sweep draws.

    The scales and `noise` are multiples of the likelihood's unit, so they stay sensible when that changes.
    """

    left: Annotated[Array, Resume("left")]
    right: Annotated[Array, Resume("right")]
    scales: Annotated[Array, Resume("scales")]
    noise: Annotated[float, Resume("noise")]
    side: Annotated[int, Resume("side")]

    def __init__(self, d1: int, d2: int) -> None:
        products = min(d1, d2, _MOST_PRODUCTS, max(_MOST_UNKNOWNS // max(d1, d2, 1), 4))
        self.left, self.right, self.scales = Terms.empty(d1, d2, products)
        self.noise, self.side = 0.1, 0

    @property
    def terms(self) -> Terms:
        return Terms(self.left, self.right, self.scales)

    def advance(self, moments: Moments, likelihood: Likelihood, steps: int, rng: np.random.Generator) -> None:
        """Take half-sweeps, on copies of the arrays, so that earlier `terms` stay as they are."""
        left, right, scales = self.left.copy(), self.right.copy(), self.scales.copy()
        unit, offset_scale, energy, results, clicks = likelihood
        self.noise = _sweeps(
            moments.gram, moments.response, unit, offset_scale, energy, results, clicks,
            left, right, scales, self.noise, self.side,
            rng.standard_normal((steps, _SCALARS + max(left.size, right.size))),
        )  # fmt: skip
        self.left, self.right, self.scales, self.side = left, right, scales, (self.side + steps) % 2

    def draws(
        self, moments: Moments, likelihood: Likelihood, count: int, steps: int, rng: np.random.Generator
    ) -> Draws:
        """Advance `count` times by `steps`, and keep each sample."""
        left, right, scales = self.left.copy(), self.right.copy(), self.scales.copy()
        drawn = Draws(np.zeros((count, *moments.response.shape)), np.empty((count, len(scales))), np.empty(count))
        self.noise = _sample_many(
            moments.gram, moments.response, *likelihood, left, right, scales, self.noise, self.side,
            rng.standard_normal((count, steps, _SCALARS + max(left.size, right.size))), *drawn,
        )  # fmt: skip
        self.left, self.right, self.scales, self.side = left, right, scales, (self.side + count * steps) % 2
        return drawn


@compiled
def _sample_many(
    gram: Array, response: Array, unit: float, offset_scale: float, energy: float, count: float, clicks: bool,
    left: Array, right: Array, scales: Array, noise: float, side: int, draws: Array,
    matrices: Array, kept_scales: Array, noises: Array,
) -> float:  # fmt: skip
    """Fill `matrices`, `kept_scales` and `noises` with one sample for each block of `draws`. Returns the noise sd."""
    for sample in range(len(draws)):
        noise = _sweeps(
            gram, response, unit, offset_scale, energy, count, clicks, left, right, scales, noise, side, draws[sample]
        )
        side, noises[sample] = (side + draws.shape[1]) % 2, noise * unit
        for term in range(len(scales)):
            kept_scales[sample, term] = scale = scales[term] * unit
            for i in range(left.shape[1] if scale > 0 else 0):
                for j in range(right.shape[1]):
                    matrices[sample, i, j] += scale * left[term, i] * right[term, j]
    return noise


@compiled
def _sweeps(
    gram: Array, response: Array, unit: float, offset_scale: float, energy: float, count: float, clicks: bool,
    left: Array, right: Array, scales: Array, noise: float, side: int, draws: Array,
) -> float:  # fmt: skip
    """Take one half-sweep for each row of standard normal `draws`, in place. Returns the new noise sd."""
    noise = 1 / unit if clicks else noise
    for step in range(len(draws)):
        scalars, for_weights, for_birth = _split_normals(draws[step], max(left.shape[1], right.shape[1]))
        free, fixed = (left, right) if side == 0 else (right, left)
        fixed[OFFSET, 0] = 1.0  # the offset is drawn afresh on the free side
        if scales[OFFSET] > 0 or clicks:
            scales[OFFSET] = offset_scale
        kind, choice = _uniform(scalars[_KIND]), _uniform(scalars[_CHOICE])
        moved, proposal, log_odds = proposed_move(
            scales, side, free.shape[1] > 1, offset_scale, kind, choice, scalars[_SIZE]
        )
        moved = NO_TERM if clicks and moved == OFFSET else moved
        if moved >= FIRST_PRODUCT and scales[moved] == 0:
            for j in range(1, fixed.shape[1]):
                fixed[moved, j] = for_birth[j - 1]
        terms, bounds = unknowns(scales, moved, side, free.shape[1])
        system = normal_equations(gram, response, fixed, terms, bounds, side, unit)
        threshold = math.log(_uniform(scalars[_ACCEPTANCE])) - log_odds
        weights = drawn_weights(system, terms, bounds, scales, noise, moved, proposal, threshold, for_weights)
        for block in range(1, len(terms)):
            term = terms[block]
            for place in range(bounds[block], bounds[block + 1] if scales[term] > 0 else 0):
                free[term, place - bounds[block] + (term != OFFSET)] = weights[place] / scales[term]
        if not clicks:
            noise = drawn_noise(system, weights, energy / unit**2, count, offset_scale, scalars[_NOISE])
        side = 1 - side
    return noise


@compiled
def _split_normals(normals: Array, longest: int) -> tuple[Array, Array, Array]:
    """Split a half-sweep's normal draws into the scalar ones, those for the weights and those for a new term.

    Any other order would do as well, but would move a saved policy's predictions by their sampling error.
    """
    return normals[:_SCALARS], normals[_SCALARS:-longest], normals[-longest:][::-1]


@compiled
def _uniform(normal: float) -> float:
    """Turn a normal draw into a uniform one, which saves a second call to the generator."""
    return min(0.5 * math.erfc(normal / math.sqrt(2.0)), 1 - 1e-12)
