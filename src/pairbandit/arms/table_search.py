"""The compiled search of a table of pairs for its best upper confidence bound."""

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.ties import TIE_TOLERANCE

#: Stands for "no mask", so that one compiled version serves both cases.
ALL_ALLOWED = np.empty((0, 0), bool)
TIED = -1


@compiled
def rows_per_block(width: int) -> int:
    """Rows whose products stay in the processor's cache while they are used."""
    return max(1, 32768 // width)


@compiled
def best_upper_bound(
    left: Array, right: Array, theta: Array, variances: Array, radius: float, allowed: Array, scores: Array
) -> int:
    """Fill `scores` with x^T Theta z + radius * sqrt(variance). Return the best cell, or TIED."""
    height, width = scores.shape
    projected = np.dot(left, theta.reshape(left.shape[1], right.shape[1]))
    row_best = np.empty(height)
    step = rows_per_block(width)
    for start in range(0, height, step):
        stop = min(start + step, height)
        np.dot(projected[start:stop], right.T, scores[start:stop])
        for i in range(start, stop):
            row, spread = scores[i], variances[i]
            for j in range(width):
                row[j] += radius * np.sqrt(spread[j])
            row_best[i] = masked_maximum(row, allowed, i)
    return sole_best(scores, row_best)


@compiled
def masked_maximum(row: Array, allowed: Array, index: int) -> float:
    """Strike out what row `index` of the mask rules out, and return the largest score left."""
    if allowed.size:
        for j in range(len(row)):
            if not allowed[index, j]:
                row[j] = -np.inf
    best = -np.inf
    for j in range(len(row)):
        best = row[j] if row[j] > best else best
    return best


@compiled
def sole_best(scores: Array, row_best: Array) -> int:
    best = -np.inf
    for i in range(len(row_best)):
        best = max(best, row_best[i])
    threshold = best - TIE_TOLERANCE * abs(best)
    found = TIED
    for i in range(len(row_best)):
        if row_best[i] >= threshold:
            for j in range(scores.shape[1]):
                if scores[i, j] >= threshold:
                    if found != TIED:
                        return TIED
                    found = i * scores.shape[1] + j
    return found
