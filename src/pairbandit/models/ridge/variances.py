"""Tables of ||kron(x, z)||^2 in the norm of an inverse Gram matrix, kept without forming kron(x, z)."""

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.table_search import rows_per_block

_CHUNK_ENTRIES = 1 << 19


def variance_table(left: Array, right: Array, inverse: Array) -> Array:
    """The whole table, from scratch. Each item of the shorter side turns the inverse into a quadratic form."""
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
def observe_direction(
    features: Array, noise: float, inverse: Array, left: Array, right: Array, table: Array
) -> tuple[Array, float]:
    """Sherman-Morrison on `inverse` and on its table, for one observation with this noise variance.

    Returns q = inverse @ features and h = noise + features . q, both from before the change.
    """
    size = len(features)
    direction = np.dot(inverse, features)
    spread = 0.0
    for i in range(size):
        spread += features[i] * direction[i]
    spread = noise + max(spread, 0.0)
    scaled = np.empty(size)
    root = 1 / np.sqrt(spread)
    for i in range(size):
        scaled[i] = direction[i] * root
    for i in range(size):
        row, factor = inverse[i], scaled[i]
        for j in range(size):
            row[j] -= factor * scaled[j]
    if table.size:
        _shrink(table, np.dot(left, scaled.reshape(left.shape[1], right.shape[1])), right)
    return direction, spread


@compiled
def _shrink(table: Array, projected: Array, right: Array) -> None:
    height, width = table.shape
    step = min(height, rows_per_block(width))
    products = np.empty((step, width))
    for start in range(0, height, step):
        count = min(step, height - start)
        np.dot(projected[start : start + count], right.T, products[:count])
        for i in range(count):
            row, product = table[start + i], products[i]
            for j in range(width):
                remaining = row[j] - product[j] * product[j]
                row[j] = remaining if remaining > 0 else 0.0
