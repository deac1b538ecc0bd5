"""Searches the upper confidence bounds of all pairs a row at a time, where there are too many to keep as a table.

A pair's score is x^T Theta z + beta sqrt(a^T V^-1 a), with a = kron(x, z). Theta = 0 makes that its width.
"""

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.ties import TIE_TOLERANCE


@compiled
def best_cells(
    left: Array, right: Array, theta: Array, inverse: Array, beta: float, active: Array, ceilings: Array
) -> tuple[float, Array]:
    """Return the highest score among the cells of the mask `active`, and the cells that tie for it.

    `ceilings` has an upper bound on each row's scores, so a row that cannot win is skipped. Those of the rows that are
    scored become exact. Widths only ever shrink, so their ceilings stay valid from one round to the next.
    """
    columns, scores, best = np.ascontiguousarray(right.T), np.empty(len(right)), -np.inf
    likeliest = int(ceilings.argmax())
    for turn in range(len(left)):
        row = (likeliest + turn) % len(left)
        if ceilings[row] > -np.inf and ceilings[row] >= best - 2 * TIE_TOLERANCE * abs(best):
            ceilings[row] = _score_row(left[row], columns, theta, inverse, beta, active[row], scores)
            best = max(best, ceilings[row])
    threshold, cells = best - TIE_TOLERANCE * abs(best), []
    for row in range(len(left)):
        if ceilings[row] >= threshold:
            _score_row(left[row], columns, theta, inverse, beta, active[row], scores)
            for column in range(len(right)):
                if scores[column] >= threshold:
                    cells.append(row * len(right) + column)
    return best, np.array(cells)


@compiled
def cells_reaching(
    left: Array, right: Array, theta: Array, inverse: Array, beta: float, active: Array, level: float
) -> Array:
    """Return a new mask of the `active` cells whose score is at least `level`."""
    columns, scores, kept = np.ascontiguousarray(right.T), np.empty(len(right)), np.empty(active.shape, np.bool_)
    for row in range(len(left)):
        _score_row(left[row], columns, theta, inverse, beta, active[row], scores)
        for column in range(len(right)):
            kept[row, column] = scores[column] >= level
    return kept


@compiled
def _score_row(
    x: Array, columns: Array, theta: Array, inverse: Array, beta: float, active: Array, scores: Array
) -> float:
    """Write one left item's scores, with -inf where it is not active, and return the highest.

    `columns` has a right item in each column. For a fixed x, the variance is a quadratic form in z.
    """
    d2, count = columns.shape
    form, slopes = np.zeros((d2, d2)), np.zeros(d2)
    for i in range(len(x)):
        for j in range(d2):
            slopes[j] += x[i] * theta[i * d2 + j]
            for k in range(len(x)):
                for m in range(d2):
                    form[j, m] += x[i] * x[k] * inverse[i * d2 + j, k * d2 + m]
    scores[:] = 0.0
    for j in range(d2):
        for m in range(j, d2):
            weight, first, second = form[j, m] * (1 if m == j else 2), columns[j], columns[m]
            for column in range(count):
                scores[column] += weight * first[column] * second[column]
    for column in range(count):
        scores[column] = beta * np.sqrt(max(scores[column], 0.0))
    for j in range(d2):
        slope, feature = slopes[j], columns[j]
        for column in range(count if slope else 0):
            scores[column] += slope * feature[column]
    best = -np.inf
    for column in range(count):
        scores[column] = score = scores[column] if active[column] else -np.inf
        best = score if score > best else best
    return best
