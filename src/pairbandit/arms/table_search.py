"""The compiled search of a table of pairs for the one with the highest upper confidence bound."""

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.ties import TIE_TOLERANCE

#: Stands for "no mask", so that one compiled version serves both cases.
ALL_ALLOWED = np.empty((0, 0), bool)
#: Returned in place of a cell when several share the best score. The caller then breaks the tie at random.
TIED = -1
#: Up to this many cells, one pass over them all is quicker than skipping rows.
FEW_CELLS = 512


@compiled
def rows_per_block(width: int) -> int:
    """Return how many rows of a table to compute at once, so that they stay in the processor's cache while in use."""
    return max(1, 65536 // width)


@compiled
def best_upper_bound(
    left: Array, right: Array, theta: Array, variances: Array, radius: float, allowed: Array, flat_scores: Array
) -> int:
    """Return the cell with the highest x^T Theta z + radius * sqrt(variance), or TIED if several share it.

    `flat_scores` is scratch space with an entry for each cell. After TIED, its highest entries are the tied cells. Rows
    that cannot reach the best score so far are skipped.
    """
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
    # After a tie the caller reads every score, so clear the stale ones in the rows that were skipped.
    for i in range(height if cell == TIED else 0):
        for j in range(width if row_best[i] == -np.inf else 0):
            scores[i, j] = -np.inf
    return cell


@compiled
def best_of_few(means: Array, variances: Array, radius: float, scores: Array) -> int:
    """Do the work of `best_upper_bound` for a flat table of up to FEW_CELLS cells, all of them allowed."""
    for j in range(len(scores)):
        scores[j] = means[j] + radius * np.sqrt(variances[j])
    return sole_best_of_few(scores)


@compiled
def sole_best_of_few(scores: Array) -> int:
    """Return the position of the highest score, or TIED. It avoids the branches that slow `sole_best` on few cells."""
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
    """Say whether any upper bound in a row may reach `level`. It compares squares, as square roots are slow."""
    count, squared = 0, radius * radius * (1 + TIE_TOLERANCE)
    for j in range(len(means)):
        gap = level - means[j]
        count += squared * variances[j] >= gap * abs(gap)
    return count > 0


@compiled
def masked_maximum(row: Array, allowed: Array, index: int) -> float:
    """Set to -inf the scores that row `index` of the mask rules out, and return the largest score left."""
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
    """Return the cell with the highest score, or TIED if several share it. `row_best` has each row's maximum."""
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
