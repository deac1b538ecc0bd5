"""The variance that results explain, for every pair of a table, without listing the pairs."""

from itertools import pairwise

import numpy as np

from pairbandit._types import Array
from pairbandit.models.gp.covariance import Cells, PairKernel

_CHUNK_ENTRIES = 1 << 18


def explained_variances(kernel: PairKernel, tried: Cells, inverse: Array, left: Array, right: Array) -> Array:
    """Return k^T inverse k for every pair of a table, where k is its prior covariance with the tried pairs.

    `inverse` is that of the results' covariance. `left` and `right` are the kernels between the table's items and the
    tried ones. The pairs' own variance is left out, so the value is wrong for the pairs that were tried.
    """
    if len(tried.right) <= len(tried.left):
        effects = kernel.left_effect, kernel.right_effect, kernel.interaction
        return _by_rows(inverse, left, right, tried.rows, tried.columns, *effects)
    effects = kernel.right_effect, kernel.left_effect, kernel.interaction
    return np.ascontiguousarray(_by_rows(inverse, right, left, tried.columns, tried.rows, *effects).T)


def _by_rows(
    inverse: Array, left: Array, right: Array, rows: Array, columns: Array, a: float, b: float, g: float
) -> Array:
    """Compute k^T inverse k row by row. For a fixed left item, it is a quadratic form in the right item's kernel."""
    from scipy.sparse import csr_array

    order = np.argsort(columns, kind="stable")
    inverse, rows, columns, tried = inverse[np.ix_(order, order)], rows[order], columns[order], right.shape[1]
    bounds = np.searchsorted(columns, np.arange(tried + 1))
    by_item = csr_array((np.ones(len(rows)), np.arange(len(rows)), bounds))
    onward = [by_item[item:, low:] for item, low in enumerate(bounds[:-1])]
    table = np.empty((len(left), len(right)))
    right = np.asfortranarray(right)
    step = max(1, _CHUNK_ENTRIES // max(len(right), len(rows)))
    for start in range(0, len(left), step):
        near = np.ascontiguousarray(left[start : start + step, rows].T)
        constant, slope = 1 + a * near, b + g * near
        solved = inverse @ constant
        half = right @ (by_item @ (solved * slope))
        for item, (low, high) in enumerate(pairwise(bounds)):
            products = inverse[low:high, low:].T @ slope[low:high]
            products *= slope[low:]
            form = onward[item] @ products  # one row of the form, from its diagonal on
            form[0] /= 2
            half += right[:, item, None] * (right[:, item:] @ form)
        table[start : start + step] = np.sum(solved * constant, axis=0)[:, None] + 2 * half.T
    return table
