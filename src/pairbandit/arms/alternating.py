"""Alternating maximisation over two unit spheres (the paper's Appendix E.2)."""

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.continuous import unit_vectors

_RANDOM_STARTS = 10
_MAX_SWEEPS = 300
_NO_INVERSE = np.empty((0, 0))


def best_upper_bound_on_spheres(
    theta: Array, inverse: Array, radius: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return unit vectors x and z that maximise x^T Theta z + radius * ||kron(x, z)||_inverse, without a solver.

    The result is the best local maximum from several starting points.
    """
    none = [np.zeros(size) for size in theta.shape]
    return _climb(theta, none[0], none[1], inverse, radius, *_starts(theta, rng))


def best_affine_on_spheres(
    theta: Array, left_effect: Array, right_effect: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return unit vectors x and z that maximise x^T Theta z + left_effect . x + right_effect . z."""
    return _climb(theta, left_effect, right_effect, _NO_INVERSE, 0.0, *_starts(theta, rng))


def best_upper_bound_by_cobyla(
    theta: Array, inverse: Array, radius: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Maximise the upper confidence bound as the paper does, with COBYLA over one ball and then the other.

    The search starts from Theta's top singular vectors, scaled to length 1/2.
    """
    from scipy.optimize import minimize

    def bound(x: Array, z: Array) -> float:
        features = np.outer(x, z).ravel()
        return float(x @ theta @ z + radius * np.sqrt(max(features @ inverse @ features, 0.0)))

    in_ball = {"type": "ineq", "fun": lambda v: 1 - v @ v}
    x, z = (starts[0] / 2 for starts in _starts(theta, rng))
    for _ in range(120):
        before = bound(x, z)
        x = minimize(lambda v, z: -bound(v, z), x, (z,), "COBYLA", constraints=in_ball, tol=1e-3).x
        z = minimize(lambda v, x: -bound(x, v), z, (x,), "COBYLA", constraints=in_ball, tol=1e-3).x
        if bound(x, z) - before < 1e-3:
            break
    return x / np.linalg.norm(x), z / np.linalg.norm(z)


def _starts(theta: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the starting points: Theta's top singular pair with both signs, unless Theta is 0, then random pairs."""
    xs, zs = (unit_vectors(_RANDOM_STARTS + 2, size, rng) for size in theta.shape)
    if theta.any():
        u, _, vt = np.linalg.svd(theta)
        xs[:2], zs[:2] = (u[:, 0], -u[:, 0]), (vt[0], -vt[0])
    return xs, zs


@compiled
def _climb(
    theta: Array, left_effect: Array, right_effect: Array, inverse: Array, radius: float, xs: Array, zs: Array
) -> tuple[Array, Array]:
    """Improve x and z in turn from each starting point, and return the best pair that is reached.

    With one side fixed the score is convex in the other, so moving to the unit gradient never lowers it.
    """
    best, best_start = -np.inf, 0
    gradient = np.empty(theta.shape)
    for start in range(len(xs)):
        x, z = xs[start], zs[start]
        score = -np.inf
        for _ in range(_MAX_SWEEPS):
            before = score
            _fill_gradient(theta, inverse, radius, x, z, gradient)
            _move(x, gradient, z, left_effect)
            _fill_gradient(theta, inverse, radius, x, z, gradient)
            score = _move(z, gradient.T, x, right_effect)
            for i in range(len(x)):
                score += left_effect[i] * x[i]
            if score - before <= 1e-10 * abs(score):
                break
        if start == 0 or score > best + 1e-9 * abs(best):
            best, best_start = score, start
    return xs[best_start].copy(), zs[best_start].copy()


@compiled
def _fill_gradient(theta: Array, inverse: Array, radius: float, x: Array, z: Array, gradient: Array) -> None:
    """Write to `gradient` the score's gradient with respect to the matrix x z^T."""
    d1, d2 = theta.shape
    variance = 0.0
    for i in range(d1):
        for j in range(d2):
            total = 0.0
            for k in range(d1 if inverse.size else 0):
                for m in range(d2):
                    total += inverse[i * d2 + j, k * d2 + m] * x[k] * z[m]
            gradient[i, j] = total
            variance += total * x[i] * z[j]
    weight = radius / np.sqrt(variance) if variance > 0 else 0.0
    for i in range(d1):
        for j in range(d2):
            gradient[i, j] = theta[i, j] + weight * gradient[i, j]


@compiled
def _move(vector: Array, gradient: Array, other: Array, effect: Array) -> float:
    """Point `vector` along gradient @ other + effect, and return that direction's length."""
    direction = effect.copy()
    length = 0.0
    for i in range(len(vector)):
        for j in range(len(other)):
            direction[i] += gradient[i, j] * other[j]
        length += direction[i] ** 2
    length = np.sqrt(length)
    for i in range(len(vector) if length > 0 else 0):
        vector[i] = direction[i] / length
    return length
