"""The compiled search of a table of pairs for its best upper confidence bound."""

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.ties import TIE_TOLERANCE

#: Stands for "no mask", so that one compiled version serves both cases.
ALL_ALLOWED = np.empty((0, 0), bool)
TIED = -1
#: Up to this many cells, one pass over them all is quicker than skipping rows.
FEW_CELLS = 512


@compiled
def rows_per_block(width: int) -> int:
    """Rows whose products stay in the processor's cache while they are used."""
    return max(1, 65536 // width)


@compiled
def best_upper_bound(
    left: Array, right: Array, theta: Array, variances: Array, radius: float, allowed: Array, flat_scores: Array
) -> int:
    """The cell with the best x^T Theta z + radius * sqrt(variance), or TIED, when `flat_scores` holds the tie."""
    height, width = variances.shape
    projected = np.dot(left, theta.reshape(left.shape[1], right.shape[1]))
    if variances.size <= FEW_CELLS and not allowed.size:
        return best_of_few(np.dot(projected, right.T).ravel(), variances.ravel(), radius, flat_scores)
    step, scores = min(height, rows_per_block(width)), flat_scores.reshape(height, width)
    means, row_best, best = np.empty((step, width)), np.empty(height), -np.inf
    for start in range(0, height, step):
        count = min(step, height - start)
        np.dot(projected[start : start + count], right.T, means[:count])
        for i in range(start, start + count):
            row, mean, spread = scores[i], means[i - start], variances[i]
            row_best[i] = -np.inf
            if _may_reach(mean, spread, radius, best - 2 * TIE_TOLERANCE * abs(best)):
                for j in range(width):
                    row[j] = mean[j] + radius * np.sqrt(spread[j])
                row_best[i] = masked_maximum(row, allowed, i)
                best = max(best, row_best[i])
    cell = sole_best(scores, row_best)
    for i in range(height if cell == TIED else 0):
        for j in range(width if row_best[i] == -np.inf else 0):
            scores[i, j] = -np.inf
    return cell


@compiled
def best_of_few(means: Array, variances: Array, radius: float, scores: Array) -> int:
    """`best_upper_bound` for flat tables of up to FEW_CELLS, all allowed."""
    for j in range(len(scores)):
        scores[j] = means[j] + radius * np.sqrt(variances[j])
    return sole_best_of_few(scores)


@compiled
def sole_best_of_few(scores: Array) -> int:
    """`sole_best` without its branches, which slow a small table's search."""
    best, count, cell = -np.inf, 0, 0
    for j in range(len(scores)):
        best = scores[j] if scores[j] > best else best
    threshold = best - TIE_TOLERANCE * abs(best)
    for j in range(len(scores)):
        count += scores[j] >= threshold
        cell += j * (scores[j] >= threshold)
    return cell if count == 1 else TIED


@compiled
def _may_reach(means: Array, variances: Array, radius: float, level: float) -> bool:
    """Compares squares, since square roots would take most of the search's time."""
    count, squared = 0, radius * radius * (1 + TIE_TOLERANCE)
    for j in range(len(means)):
        gap = level - means[j]
        count += squared * variances[j] >= gap * abs(gap)
    return count > 0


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
