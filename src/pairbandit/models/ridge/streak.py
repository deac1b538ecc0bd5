"""Ridge regression's update for a pair that is played many times in a row, as the best pair soon is.

Let q = V^-1 a and v = a . q at the start of the streak. After k more results, by the Sherman-Morrison formula,

    V^-1 has fallen by q q^T k / (1 + k v),

so every result moves theta along q, and nothing of the size of V need be touched until the streak ends.
"""

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array


@compiled
def start_streak(x: Array, z: Array, inverse: Array, left: Array, right: Array) -> Array:
    """Return a, q and the flat table of q . kron(x', z') over `left` and `right`, end to end in one array."""
    features = np.outer(x, z).ravel()
    direction = np.dot(inverse, features)
    products = np.dot(np.dot(left, direction.reshape(len(x), len(z))), right.T)
    return np.concatenate((features, direction, products.ravel()))


@compiled
def extend_streak(
    streak: Array, earlier: int, reward: float, response: Array, theta: Array, means: Array, variances: Array
) -> float:
    """Add a result that follows `earlier` others of the streak. Returns the rise in log det V."""
    size = len(theta)
    features, direction, products = streak[:size], streak[size : 2 * size], streak[2 * size :]
    variance, residual = 0.0, reward
    for i in range(size):
        variance += features[i] * direction[i]
        residual -= features[i] * theta[i]
        response[i] += reward * features[i]
    before, after = 1 + earlier * variance, 1 + (earlier + 1) * variance
    step, fall = residual / after, 1 / (before * after)
    for i in range(size):
        theta[i] += step * direction[i]
    for cell in range(len(means)):
        means[cell] += step * products[cell]
        variances[cell] = max(variances[cell] - fall * products[cell] ** 2, 0.0)
    return np.log(after / before)


@compiled
def end_streak(streak: Array, count: int, moments: Array, inverse: Array) -> None:
    """Bring the two matrices up to date with the streak's `count` results."""
    size = len(moments)
    features, direction = streak[:size], streak[size : 2 * size]
    share = count / (1 + count * np.dot(features, direction))
    for i in range(size):
        for j in range(size):
            moments[i, j] += count * (features[i] * features[j])
            inverse[i, j] -= share * (direction[i] * direction[j])
