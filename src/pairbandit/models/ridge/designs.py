"""Optimal experimental designs, which say how often to pull each arm so as to learn about all of them.

A design gives each arm a a weight w, and has the information matrix V = sum w a a^T.
"""

import numpy as np

from pairbandit._types import Array
from pairbandit.models.ridge.regression import pair_features
from pairbandit.models.ridge.variances import downdate, observe_direction, variance_table


def well_conditioned_rows(vectors: Array, rng: np.random.Generator) -> Array:
    """Return the indices of rows that form a basis of the rows' span, with a large least singular value.

    They are the best of a pivoted QR and 40 random tries.
    """
    from scipy.linalg import qr

    size = max(1, int(np.linalg.matrix_rank(vectors)))
    tries = [qr(vectors.T, mode="r", pivoting=True)[1][:size]]
    tries += [rng.choice(len(vectors), size, replace=False) for _ in range(40)]
    return tries[int(np.linalg.svd(vectors[np.array(tries)], compute_uv=False)[:, -1].argmax())].astype(np.int64)


def cell_features(left: Array, right: Array, cells: Array) -> Array:
    rows, columns = np.divmod(cells, len(right))
    return pair_features(left[rows], right[columns])


def g_optimal_design(left: Array, right: Array, cells: Array, tolerance: float = 0.02) -> tuple[Array, Array, float]:
    """Find by Frank-Wolfe the design over these cells that minimises g = max ||a||^2_{V^-1}, within their span.

    Returns the cells of its support, their weights, and g. By Kiefer and Wolfowitz, g is at least the dimension of the
    span; it is returned within `tolerance` of that.
    """
    basis = _spanning_cells(left, right, cells)
    span = len(basis)
    if span <= 1:
        return basis if span else cells[:1], np.ones(1), float(span)
    weights = dict.fromkeys(basis.tolist(), 1 / span)
    root = np.linalg.pinv(cell_features(left, right, basis) / np.sqrt(span))
    inverse = root @ root.T
    table = variance_table(left, right, inverse)
    for steps_left in range(200 * span, -1, -1):
        cell = int(cells[table.flat[cells].argmax()])
        g = float(table.flat[cell])
        if g <= (1 + tolerance) * span or steps_left == 0:
            break
        step = (g / span - 1) / (g - 1)
        observe_direction(
            cell_features(left, right, np.array([cell]))[0], (1 - step) / step, inverse, left, right, table
        )
        inverse /= 1 - step
        table /= 1 - step
        weights = {other: weight * (1 - step) for other, weight in weights.items()}
        weights[cell] = weights.get(cell, 0.0) + step
    return np.array(list(weights)), np.array(list(weights.values())), g


def difference_design(features: Array, ends: Array) -> tuple[Array, float]:
    """Find by Frank-Wolfe the design over `features` that minimises rho = max ||a - b||^2_{V^-1}.

    The maximum is over all a and b among the rows of `ends`, as in RAGE (Fiez, Jain, Jamieson and Ratliff 2019).
    Returns the weights and rho.
    """
    weights = np.full(len(features), 1 / len(features))
    inverse = np.linalg.pinv(features.T @ features / len(features), hermitian=True)
    among, best = ends @ inverse @ ends.T, (weights, np.inf)
    for step in 2 / (3 + np.arange(max(1000, 10 * features.shape[1]))):
        distances = among.diagonal()[:, None] + among.diagonal() - 2 * among
        first, second = divmod(int(distances.argmax()), len(ends))
        if distances[first, second] < best[1]:
            best = weights, float(distances[first, second])
        row = int(np.abs(features @ (inverse @ (ends[first] - ends[second]))).argmax())
        shift = ends @ downdate(features[row], (1 - step) / step, inverse)[0]
        among = (among - shift[:, None] * shift) / (1 - step)
        inverse /= 1 - step
        weights = weights * (1 - step)
        weights[row] += step
    return best


def _spanning_cells(left: Array, right: Array, cells: Array) -> Array:
    """Pick cells whose arms span all the others, each time taking the one furthest from the span so far."""
    complement = np.eye(left.shape[1] * right.shape[1])
    distances = variance_table(left, right, complement)
    negligible = 1e-10 * distances.flat[cells].max()
    basis: list[int] = []
    while len(basis) < len(complement):
        cell = int(cells[distances.flat[cells].argmax()])
        if distances.flat[cell] <= negligible:
            break
        basis.append(cell)
        observe_direction(cell_features(left, right, np.array([cell]))[0], 0.0, complement, left, right, distances)
    return np.array(basis, np.int64)
