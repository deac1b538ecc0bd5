"""LowPopArt (Jang, Zhang and Jun 2024): a design for learning a low-rank Theta, and an estimator that uses it.

An arm is a d1 x d2 matrix, flattened by rows. A design gives each a weight, and Q is their weighted second moment.
"""

import math
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array

#: The largest eigenvalue is smoothed to a p-norm with each of these orders in turn, each search starting from the last
#: one's result. The last order is within 0.1% of the maximum.
_ORDERS = (8, 64, 512, 4096)


class Design(NamedTuple):
    """The arms' `weights`, the `inverse` Q^-1, and the `value` B(Q) that LowPopArt minimises.

    B(Q) is the larger spectral norm of the two partial traces of Q^-1.
    """

    weights: Array
    inverse: Array
    value: float


def optimal_design(arms: Array, shape: tuple[int, ...]) -> Design:
    """Find the design that minimises B. Where the arms do not span, Q^-1 is the inverse within their span."""
    from scipy.optimize import minimize

    _, singular, directions = np.linalg.svd(arms, full_matrices=False)
    basis = directions[singular > 1e-7 * singular[0]].T
    roots = np.ones(len(arms))  # the weights are their squares, normalised, so the search has no constraint
    if not basis.size:
        return Design(roots / len(arms), np.zeros((arms.shape[1],) * 2), 0.0)
    reduced = arms @ basis

    def inverse_at(weights: Array) -> Array:
        return basis @ np.linalg.inv((reduced.T * weights) @ reduced) @ basis.T

    def soft_log_value(roots: Array, order: int) -> tuple[float, Array]:
        total = roots @ roots
        inverse = inverse_at(roots**2 / total)
        (left_values, left), (right_values, right) = map(np.linalg.eigh, _partial_traces(inverse, shape))
        largest = max(left_values[-1], right_values[-1])
        left_shares, right_shares = (np.abs(values / largest) ** (order - 1) for values in (left_values, right_values))
        norm = left_shares @ left_values + right_shares @ right_values
        solved = (arms @ inverse).reshape(-1, *shape)
        gains = ((left.T @ solved) ** 2).sum(axis=2) @ left_shares + ((solved @ right) ** 2).sum(axis=1) @ right_shares
        return math.log(largest) + math.log(norm / largest) / order, 2 * roots / total * (1 - gains / norm)

    for order in _ORDERS:
        roots = minimize(soft_log_value, roots, (order,), "L-BFGS-B", jac=True, options={"maxiter": 150}).x
    weights = roots**2 / (roots @ roots)
    inverse = inverse_at(weights)
    return Design(weights, inverse, max(np.linalg.eigvalsh(trace)[-1] for trace in _partial_traces(inverse, shape)))


def _partial_traces(inverse: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    blocks = inverse.reshape(*shape, *shape)
    return np.einsum("ijkj->ik", blocks), np.einsum("ijil->jl", blocks)


def robust_mean(solved: Array, rewards: Array, value: float, scale: float, delta: float) -> Array:
    """Estimate Theta by Catoni's robust mean of M = reward * Q^-1 a, over n results.

        mean = sum psi(nu M) / (n nu),   psi(s) = log(1 + s + s^2 / 2) on the singular values,
        nu = sqrt(2 log(2 max(d1, d2) / delta) / (B n)) / scale.

    `solved` holds Q^-1 a as a matrix for each result, and `value` is B. `scale` is S + sigma: the bound on a mean
    reward plus the noise sd.
    """
    count = len(rewards)
    nu = math.sqrt(2 * math.log(2 * max(solved.shape[1:]) / delta) / (value * count)) / scale
    left, singular, right = np.linalg.svd(nu * rewards[:, None, None] * solved, full_matrices=False)
    damped = left * np.log1p(singular + singular**2 / 2)[:, None, :]
    return np.tensordot(damped, right, ([0, 2], [0, 1])) / (count * nu)


def thresholded(mean: Array, value: float, count: int, delta: float) -> Array:
    """Return LowPopArt's estimate: the robust mean without the singular values that noise could explain.

    Those are the ones up to sqrt(2 B log((d1 + d2) / delta) / n), where B is `value` and n is `count`.
    """
    left, singular, right = np.linalg.svd(mean, full_matrices=False)
    return left * (singular * (singular > math.sqrt(2 * value * math.log(sum(mean.shape) / delta) / count))) @ right
