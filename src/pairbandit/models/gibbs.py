"""A Markov chain over matrices W = offset + left effect + right effect + sum of rank-one terms.

Term c is scales[c] * outer(left[c], right[c]), in coordinates whose first entry is the constant 1. Its
vectors are standard normal a priori; its scale is zero or log-normal. Given one side's vectors, the other
side's are jointly Gaussian. A half-sweep draws them so, after a Metropolis move on one term's scale in
which they are integrated out. Those moves add and remove terms, which is how the rank is learned.
"""

import math

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Stored
from pairbandit._types import Array
from pairbandit.models.moments import Moments
from pairbandit.models.triangular import factorise_rows, solve_upper

#: The terms are the offset, the two effects, and then the rank-one terms.
OFFSET, FIRST_PRODUCT = 0, 3
_MOST_PRODUCTS, _MOST_UNKNOWNS = 16, 400
#: Each half-sweep's normal draws begin with those for its move and its noise level.
_MOVE_DRAWS = 5
#: In units of the rewards' range: a scale's median and its spread in logarithms, and the least likely noise.
_MEDIAN, _SPREAD, _NOISE = 0.2, 1.0, 0.003
#: Prior odds: of an offset, of a side's effect, of rank 1 against 0, of 2 against 1, and of each further rank.
_OFFSET_ODDS, _EFFECT_ODDS, _RANK_ODDS = 0.3, 0.1, (10.0, 0.3, 1.0)
_MEDIAN_AT, _SPREAD_AT, _NOISE_AT, _OFFSET_AT, _EFFECT_AT, _RANKS_AT = range(6)
PRIOR = np.array([_MEDIAN, _SPREAD, _NOISE, _OFFSET_ODDS, _EFFECT_ODDS, *_RANK_ODDS])


class Chain(Stored):
    """The scales and `noise` are in units of the reward's range, so they stay sensible as that changes."""

    def __init__(self, d1: int, d2: int) -> None:
        terms = FIRST_PRODUCT + min(d1, d2, _MOST_PRODUCTS, max(_MOST_UNKNOWNS // max(d1, d2, 1), 4))
        self.left, self.right = np.zeros((terms, d1 + 1)), np.zeros((terms, d2 + 1))
        self.left[[OFFSET, 2], 0] = self.right[[OFFSET, 1], 0] = 1.0
        self.scales = np.zeros(terms)
        self.noise = 0.1
        self.side = 0

    def advance(
        self, moments: Moments, energy: float, count: float, unit: float, reach: float, steps: int,
        rng: np.random.Generator,
    ) -> None:  # fmt: skip
        """Take half-sweeps. `energy` is the sum of squared rewards, and `reach` the offset's scale.

        With a negative `count` the moments are already weighted by precision, so no noise is learned.
        """
        draws = rng.standard_normal((steps, _MOVE_DRAWS + max(self.left.size, self.right.size)))
        self.noise = _sweeps(
            moments.gram, moments.response, energy, count, unit, reach,
            self.left, self.right, self.scales, self.noise, self.side, draws, PRIOR,
        )  # fmt: skip
        self.side = (self.side + steps) % 2

    def matrix(self, unit: float) -> Array:
        return (self.left.T * (unit * self.scales)) @ self.right

    def tangent(self, xs: Array, zs: Array) -> tuple[Array, Array]:
        """Near this sample, the pairs' values are slopes @ (the terms' vectors) - excess."""
        lefts, rights = xs @ self.left.T * self.scales, zs @ self.right.T * self.scales
        slopes, excess = [np.full((len(xs), 1), self.scales[OFFSET])], np.zeros(len(xs))
        for term in np.flatnonzero(self.scales[1:]) + 1:
            slopes += [xs[:, 1:] * rights[:, term, None]] if term != 2 else []
            slopes += [zs[:, 1:] * lefts[:, term, None]] if term != 1 else []
            if term >= FIRST_PRODUCT:
                excess += lefts[:, term] * rights[:, term] / self.scales[term]
        return np.hstack(slopes), excess


@compiled
def _sweeps(
    gram: Array, response: Array, energy: float, count: float, unit: float, reach: float,
    left: Array, right: Array, scales: Array, noise: float, side: int, draws: Array, prior: Array,
) -> float:  # fmt: skip
    for step in range(len(draws)):
        normals = draws[step]
        free, fixed = (left, right) if side == 0 else (right, left)
        fixed[OFFSET, 0] = 1.0  # the offset is drawn afresh on the free side
        if scales[OFFSET] > 0 or count < 0:
            scales[OFFSET] = reach
        if count < 0:
            noise = 1 / unit
        moved, proposal, log_odds = _propose(scales, fixed, free.shape[1], side, reach, normals, prior)
        moved = -1 if count < 0 and moved == OFFSET else moved  # a click rate is never near a half by chance
        terms, bounds = _unknowns(scales, moved, side, free.shape[1])
        system = _normal_equations(gram, response, fixed, terms, bounds, side, unit)
        threshold = math.log(_uniform(normals[3])) - log_odds
        weights = _draw(system, terms, bounds, scales, noise, moved, proposal, threshold, normals[_MOVE_DRAWS:])
        for block in range(1, len(terms)):
            term = terms[block]
            for place in range(bounds[block], bounds[block + 1] if scales[term] > 0 else 0):
                free[term, place - bounds[block] + (term != OFFSET)] = weights[place] / scales[term]
        if count >= 0:
            noise = _draw_noise(system, weights, energy / unit**2, count, reach, normals[4], prior[_NOISE_AT])
        side = 1 - side
    return noise


@compiled
def _uniform(normal: float) -> float:
    return min(0.5 * math.erfc(normal / math.sqrt(2.0)), 1 - 1e-12)


@compiled
def _propose(
    scales: Array, fixed: Array, size: int, side: int, reach: float, normals: Array, prior: Array
) -> tuple[int, float, float]:
    """A term (or -1 for none), a new scale for it, and the log prior odds of that against the old one."""
    kind, choice = _uniform(normals[0]), _uniform(normals[1])
    fresh = prior[_MEDIAN_AT] * math.exp(prior[_SPREAD_AT] * normals[2])
    rank, picked, spare = 0, -1, -1
    for term in range(FIRST_PRODUCT, len(scales)):
        rank += scales[term] > 0
    skip = int(choice * rank)
    for term in range(FIRST_PRODUCT, len(scales)):
        if scales[term] == 0:
            spare = term
        else:
            picked = term if skip == 0 else picked
            skip -= 1
    if kind < 0.15:
        odds = math.log(prior[_OFFSET_AT])
        return (OFFSET, 0.0, -odds) if scales[OFFSET] > 0 else (OFFSET, reach, odds)
    if kind < 0.35 and size > 1:
        odds = math.log(prior[_EFFECT_AT])
        if scales[1 + side] == 0:
            return (1 + side if choice < 0.5 else -1), fresh, odds
        return (1 + side, 0.0, -odds) if choice < 0.5 else (1 + side, fresh, 0.0)
    if kind < 0.6:
        for j in range(1, fixed.shape[1] if spare >= 0 else 0):
            fixed[spare, j] = normals[len(normals) - j]
        return spare, fresh, math.log(prior[_RANKS_AT + min(rank, 2)])
    if kind < 0.85:
        return picked, 0.0, -math.log(prior[_RANKS_AT + min(rank - 1, 2)])
    return picked, fresh, 0.0


@compiled
def _unknowns(scales: Array, moved: int, side: int, size: int) -> tuple[Array, Array]:
    """The terms in play and where each one's weights lie: the other side's effect first, the moved term last."""
    terms, bounds, count = np.empty(len(scales), np.int64), np.zeros(len(scales) + 1, np.int64), 1
    terms[0], bounds[1] = 2 - side, scales[2 - side] > 0
    for place in range(len(scales) + 1):
        term = place if place < len(scales) else moved
        if term >= 0 and (place == len(scales) or (scales[term] > 0 and term != moved and term != 2 - side)):
            terms[count], bounds[count + 1] = term, bounds[count] + (1 if term == OFFSET else size - 1)
            count += 1
    return terms[:count], bounds[: count + 1]


@compiled
def _normal_equations(
    gram: Array, response: Array, fixed: Array, terms: Array, bounds: Array, side: int, unit: float
) -> Array:
    """[H | r], of which the upper triangle is filled, for the free side's weights."""
    first, width = 1 - bounds[1], fixed.shape[1]
    size, total = response.shape[side], bounds[-1]
    system = np.zeros((total, total + 1))
    if total == 0:
        return system
    packed, row = np.empty(((len(terms) - first) * (len(terms) - first + 1) // 2, gram.shape[1 - side])), 0
    for a in range(first, len(terms)):
        for b in range(a, len(terms)):
            u, v, place = fixed[terms[a]], fixed[terms[b]], 0
            for j in range(width):
                out, near, far = packed[row, place : place + width - j], u[j:], v[j:]
                for k in range(len(out)):
                    out[k] = near[0] * far[k] + near[k] * far[0]
                out[0] /= 2
                place += width - j
            row += 1
    contracted, row = np.dot(packed, gram.T) if side == 0 else np.dot(packed, gram), 0
    for a in range(first, len(terms)):
        start = int(a > 0 and terms[a] != OFFSET)
        for b in range(a, len(terms)):
            other = int(b > 0 and terms[b] != OFFSET)
            for i in range(start, start + bounds[a + 1] - bounds[a]):
                for k in range(other, other + bounds[b + 1] - bounds[b]):
                    low, high = min(i, k), max(i, k)
                    value = contracted[row, low * size - low * (low + 1) // 2 + high]
                    system[bounds[a] + i - start, bounds[b] + k - other] = value
            row += 1
        for i in range(start, start + bounds[a + 1] - bounds[a]):
            for j in range(width):
                entry = response[i, j] if side == 0 else response[j, i]
                system[bounds[a] + i - start, total] += entry * fixed[terms[a], j] / unit
    return system


@compiled
def _draw(
    system: Array, terms: Array, bounds: Array, scales: Array, noise: float,
    moved: int, proposal: float, threshold: float, normals: Array,
) -> Array:  # fmt: skip
    """Settle the move, and draw the weights. The other side's effect keeps the weight that it has."""
    held, total = bounds[1], bounds[-1]
    weights, factor = np.zeros(total), np.empty((total - held, total - held + 1))
    if held:
        weights[0] = scales[terms[0]]
    last = len(terms) - (moved >= 0)
    for block in range(1, last):
        _eliminate(system, factor, weights, bounds[block], bounds[block + 1], scales[terms[block]], noise)
    if moved >= 0:
        proposed = _eliminate(system, factor, weights, bounds[last], total, proposal, noise)
        if proposed - _eliminate(system, factor, weights, bounds[last], total, scales[moved], noise) > threshold:
            scales[moved] = proposal
            _eliminate(system, factor, weights, bounds[last], total, proposal, noise)
        total = total if scales[moved] > 0 else bounds[last]
    for i in range(total - held):
        weights[held + i] = factor[i, -1] + normals[i]
    solve_upper(factor, weights[held:], total - held)
    return weights


@compiled
def _eliminate(
    system: Array, factor: Array, weights: Array, start: int, stop: int, scale: float, noise: float
) -> float:
    """Extend the posterior precision's Cholesky factor by one term. Returns the log evidence that it adds."""
    if scale == 0:
        return 0.0
    held, precision, evidence = len(system) - len(factor), 1 / noise**2, 0.0
    for i in range(start, stop):
        row, source = factor[i - held, i - held :], system[i, i:]
        for j in range(len(row)):
            row[j] = source[j] * precision
        row[0] += 1 / scale**2
        if held:
            row[-1] -= system[0, i] * weights[0] * precision
    factorise_rows(factor, start - held, stop - held, factor.shape[1])
    for i in range(start - held, stop - held):
        evidence += factor[i, -1] ** 2 / 2 - math.log(factor[i, i] * scale)
    return evidence


@compiled
def _draw_noise(
    system: Array, weights: Array, energy: float, count: float, reach: float, normal: float, prior_noise: float
) -> float:
    """From its scaled inverse chi-squared posterior, by Wilson and Hilferty's cube of a normal."""
    misfit = energy
    for i in range(len(weights)):
        row, rest, total = system[i, i:], weights[i:], 0.0
        for j in range(len(rest)):
            total += row[j] * rest[j]
        misfit += weights[i] * (2 * total - row[0] * rest[0] - 2 * row[-1])
    spread = 2 / (9 * (count + 1))
    chi_squared = (count + 1) * max(1 - spread + normal * math.sqrt(spread), 0.3) ** 3
    # The floor keeps the misfit above its rounding error.
    return max(math.sqrt((max(misfit, 0.0) + prior_noise**2) / chi_squared), 1e-4, 1e-6 * reach)
