"""The Gibbs step: given the fixed side's vectors, the free side's are jointly Gaussian.

A weight is an entry of a free vector times its term's scale. The rewards are linear in the weights, with normal
equations H w = r, so

    w ~ N(P^-1 r / noise^2, P^-1),   P = H / noise^2 + diag(1 / scale^2).

The weights are laid out in blocks: term terms[b] has the weights bounds[b]:bounds[b + 1].
"""

import math

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.models.low_rank.terms import OFFSET, RIGHT_EFFECT
from pairbandit.models.triangular import factorise_rows, solve_upper

#: The noise's prior is worth one result that is off by this share of the rewards' range. It was tuned with the rest of
#: the prior, in moves.py, and is small so that nearly noiseless rewards are believed at once.
PRIOR_NOISE = 0.003
#: BLAS copies the moments before a matrix product, which at d = 8 takes as long as about four products with a vector.
_FEW_ROWS = 3


@compiled
def unknowns(scales: Array, moved: int, side: int, size: int) -> tuple[Array, Array]:
    """Lay out the weights of the terms that are switched on or moved. Returns `terms` and `bounds`.

    The fixed side's effect comes first, and the term of the Metropolis move last.
    """
    terms, bounds, count = np.empty(len(scales), np.int64), np.zeros(len(scales) + 1, np.int64), 1
    other_effect = RIGHT_EFFECT - side
    terms[0], bounds[1] = other_effect, scales[other_effect] > 0
    for place in range(len(scales) + 1):
        term = place if place < len(scales) else moved
        if term >= 0 and (place == len(scales) or (scales[term] > 0 and term != moved and term != other_effect)):
            terms[count], bounds[count + 1] = term, bounds[count] + (1 if term == OFFSET else size - 1)
            count += 1
    return terms[:count], bounds[: count + 1]


@compiled
def normal_equations(
    gram: Array, response: Array, fixed: Array, terms: Array, bounds: Array, side: int, unit: float
) -> Array:
    """Return the augmented matrix [H | r] for the free side's weights. Only its upper triangle is filled."""
    first, width = 1 - bounds[1], fixed.shape[1]
    size, total = response.shape[side], bounds[-1]
    system = np.zeros((total, total + 1))
    if total == 0:
        return system
    # For each two terms, the products of their fixed vectors' entries, packed as the moments are.
    packed, row = np.empty(((len(terms) - first) * (len(terms) - first + 1) // 2, gram.shape[1 - side])), 0
    for a in range(first, len(terms)):
        for b in range(a, len(terms)):
            u, v, place = fixed[terms[a]], fixed[terms[b]], 0
            for j in range(width):
                u_j, v_j = u[j], v[j]
                packed[row, place] = u_j * v_j
                for k in range(j + 1, width):
                    packed[row, place + k - j] = u_j * v[k] + v_j * u[k]
                place += width - j
            row += 1
    # Summing those against the moments leaves, for the two terms, a packed block of H.
    contracted, row = _contracted(packed, gram, side), 0
    for a in range(first, len(terms)):
        start = int(a > 0 and terms[a] != OFFSET)
        for b in range(a, len(terms)):
            other = int(b > 0 and terms[b] != OFFSET)
            for i in range(start, start + bounds[a + 1] - bounds[a]):
                out, column = system[bounds[a] + i - start], bounds[b] - other
                for k in range(other, other + bounds[b + 1] - bounds[b]):
                    low, high = min(i, k), max(i, k)
                    value = contracted[row, np.uint64(low * size - (low * (low + 1) >> 1) + high)]
                    out[np.uint64(column + k)] = value
            row += 1
        for i in range(start, start + bounds[a + 1] - bounds[a]):
            vector, value = fixed[terms[a]], 0.0
            for j in range(width):
                value += vector[j] * (response[i, j] if side == 0 else response[j, i])
            system[bounds[a] + i - start, total] = value / unit
    return system


@compiled
def _contracted(packed: Array, gram: Array, side: int) -> Array:
    """Sum the moments over the fixed side's index, weighted by each row of `packed` in turn."""
    if len(packed) > _FEW_ROWS:
        return np.dot(packed, gram.T) if side == 0 else np.dot(packed, gram)
    contracted = np.empty((len(packed), gram.shape[side]))
    for row in range(len(packed)):
        if side == 0:
            np.dot(gram, packed[row], contracted[row])
        else:
            np.dot(packed[row], gram, contracted[row])
    return contracted


@compiled
def drawn_weights(
    system: Array, terms: Array, bounds: Array, scales: Array, noise: float,
    moved: int, proposal: float, threshold: float, normals: Array,
) -> Array:  # fmt: skip
    """Accept or reject the Metropolis move, and then draw the weights.

    The move is accepted, and `scales` changed, if it raises the log marginal likelihood by more than `threshold`. The
    fixed side's effect keeps the weight that it has.
    """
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
    """Extend the Cholesky factor of P by one term. Returns the log marginal likelihood that the term adds."""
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
def drawn_noise(
    system: Array, weights: Array, energy: float, count: float, offset_scale: float, normal: float
) -> float:
    """Draw the noise sd, whose square has a scaled inverse chi-squared posterior.

    The chi-squared draw is the cube of a normal one, by Wilson and Hilferty's approximation.
    """
    misfit = energy
    for i in range(len(weights)):
        row, rest, total = system[i, i:], weights[i:], 0.0
        for j in range(len(rest)):
            total += row[j] * rest[j]
        misfit += weights[i] * (2 * total - row[0] * rest[0] - 2 * row[-1])
    spread = 2 / (9 * (count + 1))
    chi_squared = (count + 1) * max(1 - spread + normal * math.sqrt(spread), 0.3) ** 3
    # The floor keeps the misfit above its rounding error.
    return max(math.sqrt((max(misfit, 0.0) + PRIOR_NOISE**2) / chi_squared), 1e-4, 1e-6 * offset_scale)
