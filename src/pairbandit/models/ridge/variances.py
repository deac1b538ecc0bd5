"""Builds and updates the table of a^T V^-1 a over all pairs, without forming each pair's a = kron(x, z)."""

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.table_search import rows_per_block

_CHUNK_ENTRIES = 1 << 19


def variance_table(left: Array, right: Array, inverse: Array) -> Array:
    """Compute the whole table. Each item of the shorter side turns `inverse` into a quadratic form on the other."""
    d1, d2 = left.shape[1], right.shape[1]
    blocks = inverse.reshape(d1, d2, d1, d2)
    if len(left) <= len(right):
        return _by_rows(left, right, blocks)
    return np.ascontiguousarray(_by_rows(right, left, np.ascontiguousarray(blocks.transpose(1, 0, 3, 2))).T)


def _by_rows(left: Array, right: Array, blocks: Array) -> Array:
    d1, d2 = blocks.shape[:2]
    table = np.empty((len(left), len(right)))
    step = max(1, _CHUNK_ENTRIES // (d2 * max(d1 * d2, len(right))))
    for start in range(0, len(left), step):
        xs = left[start : start + step]
        halfway = (xs @ blocks.reshape(d1, -1)).reshape(len(xs), d2, d1, d2)
        forms = np.einsum("ajik,ai->ajk", halfway, xs)
        np.einsum("abk,bk->ab", right @ forms, right, out=table[start : start + step])
    return np.maximum(table, 0.0, out=table)


@compiled
def observe_result(
    features: Array, residual: float, noise: float, theta: Array, inverse: Array,
    left: Array, right: Array, variances: Array, means: Array,
) -> float:  # fmt: skip
    """Condition the Gaussian N(theta, inverse) on one result, in place. Returns the result's predictive variance.

    `residual` is the reward less features . theta. The table of `variances` and the flat table of `means`, which are
    over `left` and `right`, are kept up to date. Either may be empty, but `means` needs `variances`.
    """
    scaled, spread = downdate(features, noise, inverse)
    step = residual / np.sqrt(spread)
    for i in range(len(theta)):
        theta[i] += step * scaled[i]
    if variances.size:
        products = shrink(variances, scaled, left, right)
        if len(products) < len(means):  # the table took several blocks, and `products` is only the last
            halfway = np.dot(left, theta.reshape(left.shape[1], right.shape[1]))
            np.dot(halfway, right.T, means.reshape(variances.shape))
        else:
            for cell in range(len(means)):
                means[cell] += step * products[cell]
    return spread


@compiled
def observe_direction(features: Array, noise: float, inverse: Array, left: Array, right: Array, table: Array) -> None:
    """Update `inverse` and its `table` of variances in place, for an observation whose reward is not known."""
    scaled, _ = downdate(features, noise, inverse)
    if table.size:
        shrink(table, scaled, left, right)


@compiled
def downdate(features: Array, noise: float, inverse: Array) -> tuple[Array, float]:
    """Apply the Sherman-Morrison update inverse <- inverse - s s^T, for one observation with this noise variance.

    Returns s = q / sqrt(h) and h, where q = inverse @ features and h = noise + features . q before the change.
    """
    size = len(features)
    scaled = np.dot(inverse, features)
    spread = 0.0
    for i in range(size):
        spread += features[i] * scaled[i]
    spread = noise + max(spread, 0.0)
    root = 1 / np.sqrt(spread)
    for i in range(size):
        scaled[i] *= root
    for i in range(size):
        factor = scaled[i]
        for j in range(size):
            inverse[i, j] -= factor * scaled[j]
    return scaled, spread


@compiled
def shrink(table: Array, scaled: Array, left: Array, right: Array) -> Array:
    """Subtract (s . kron(x, z))^2 from each cell, a block of rows at a time, where s is `scaled`.

    Returns the products s . kron(x, z) of the last block, which is the whole table if that is small.
    """
    height, width = table.shape
    projected = np.dot(left, scaled.reshape(left.shape[1], right.shape[1]))
    step = min(height, rows_per_block(width))
    block = np.empty((step, width))
    products = block.ravel()
    for start in range(0, height, step):
        count = min(step, height - start)
        np.dot(projected[start : start + count], right.T, block[:count])
        cells = table[start : start + count].reshape(-1)  # one long loop, since rows may be short
        for j in range(len(cells)):
            remaining = cells[j] - products[j] * products[j]
            cells[j] = remaining if remaining > 0 else 0.0
    return products
