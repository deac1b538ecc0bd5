"""The state of Bandit PCA (Kotlowski and Neu, 2019): a density matrix W, which has trace 1.

It is kept as the eigenvalues and eigenvectors of its inverse.
"""

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array


@compiled
def sampling_weights(inverse_values: Array, mixing: float) -> Array:
    """Mix W's eigenvalues with the uniform distribution: mu_i = (1 - gamma) lambda_i + gamma / d."""
    weights = np.empty(len(inverse_values))
    for i in range(len(weights)):
        weights[i] = (1 - mixing) / inverse_values[i] + mixing / len(weights)
    return weights


@compiled
def drawn_index(weights: Array, uniform: float) -> int:
    for i in range(len(weights) - 1):
        uniform -= weights[i]
        if uniform < 0:
            return i
    return len(weights) - 1


def loss_estimate(weights: Array, i: int, j: int, sign: int, loss: float) -> float:
    """Return the entry e of the loss matrix's unbiased estimate.

    The estimate is e u_i u_i^T if i = j, and e (u_i u_j^T + u_j u_i^T) otherwise.
    """
    return float(loss / weights[i] ** 2 if i == j else sign * loss / (2 * weights[i] * weights[j]))


@compiled
def mirror_step(inverse_values: Array, vectors: Array, i: int, j: int, change: float) -> None:
    """Add the estimate's entry `change` to W^-1, and then the multiple of I that restores the trace, in O(d)."""
    if i == j:
        inverse_values[i] += change
    else:
        middle, half_gap = (inverse_values[i] + inverse_values[j]) / 2, (inverse_values[i] - inverse_values[j]) / 2
        spread, angle = np.hypot(half_gap, change), np.arctan2(change, half_gap) / 2
        inverse_values[i], inverse_values[j] = middle + spread, middle - spread
        cosine, sine = np.cos(angle), np.sin(angle)
        for k in range(vectors.shape[1]):
            first, second = vectors[i, k], vectors[j, k]
            vectors[i, k], vectors[j, k] = cosine * first + sine * second, cosine * second - sine * first
    smallest = inverse_values.min()
    shift = 1.0  # from here Newton's method rises steadily to the root
    for _ in range(200):
        trace = slope = 0.0
        for value in inverse_values:
            eigenvalue = 1 / (value - smallest + shift)
            trace += eigenvalue
            slope += eigenvalue**2
        if trace - 1 < 1e-14:
            break
        shift += (trace - 1) / slope
    for k in range(len(inverse_values)):
        inverse_values[k] = max(inverse_values[k] - smallest, 0.0) + shift
