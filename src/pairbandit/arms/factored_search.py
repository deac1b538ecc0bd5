"""Finding the best pairs in a table of inner products exactly, without computing the whole table."""

from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.table_search import FEW_CELLS, masked_maximum, sole_best, sole_best_of_few
from pairbandit.arms.ties import TIE_TOLERANCE

#: A table of up to _SMALL cells, or with a side of up to _THIN items, is quicker to compute in full than to prune.
_SMALL, _THIN = 1 << 15, 8


class FactoredTable(NamedTuple):
    """A table of scores, kept as its factors.

    Row i and column j hold left_effects[i] + right_effects[j] + left[i] . right[j].
    """

    left_effects: Array
    left: Array
    right_effects: Array
    right: Array

    def at(self, cells: Array) -> Array:
        rows, columns = np.divmod(cells, len(self.right))
        products = np.einsum("ij,ij->i", self.left[rows], self.right[columns])
        return self.left_effects[rows] + self.right_effects[columns] + products

    def written_out(self) -> Array:
        return self.left @ self.right.T + self.left_effects[:, None] + self.right_effects


def is_small(height: int, width: int) -> bool:
    return height * width <= _SMALL or min(height, width) <= _THIN


@compiled
def best_of_small(
    left: Array, right: Array, theta: Array, left_slope: Array, right_slope: Array, allowed: Array
) -> int:
    """Return the cell with the highest x^T theta z + left_slope . x + right_slope . z, or TIED if several share it."""
    if len(left) <= len(right):
        near = np.dot(left, theta)
        for i in range(len(left)):
            for k in range(len(right_slope)):
                near[i, k] += right_slope[k]
        scores = np.dot(right, near[0]).reshape(1, -1) if len(left) == 1 else np.dot(near, right.T)
        own = np.zeros(len(right))
    else:
        scores, own = np.dot(left, np.dot(theta, right.T)), np.dot(right, right_slope)
    row_best = np.dot(left, left_slope)
    for i in range(len(left)):
        row, effect = scores[i], row_best[i]
        for j in range(len(row)):
            row[j] += effect + own[j]
    if scores.size <= FEW_CELLS and not allowed.size:
        return sole_best_of_few(scores.ravel())
    for i in range(len(left)):
        row = scores[i]
        row_best[i] = masked_maximum(row, allowed, i)
    return sole_best(scores, row_best)


def top_cells(table: FactoredTable, count: int, excluded: Array, rng: np.random.Generator) -> Array:
    """Return the `count` best cells, best first, that are not among the sorted `excluded`.

    Each item's effect gets random jitter within the tie tolerance, so that ties are broken at random.
    """
    sides, small = [table.left, table.right], is_small(len(table.left), len(table.right))
    if not small and sides[0].shape[1] > 2:
        sides = _balanced(sides)
    lengths = [np.sqrt(np.einsum("ij,ij->i", side, side)) for side in sides]
    effects = [table.left_effects, table.right_effects]
    size = lengths[0].max() * lengths[1].max() + np.abs(effects[0]).max() + np.abs(effects[1]).max()
    effects = [effect + rng.random(len(effect)) * (TIE_TOLERANCE / 2 * (size or 1.0)) for effect in effects]
    if small:
        scores = table._replace(left_effects=effects[0], right_effects=effects[1]).written_out().ravel()
        scores[excluded] = -np.inf
        cells = np.argpartition(-scores, count - 1)[:count]
        return cells[np.argsort(-scores[cells])]

    # By Cauchy-Schwarz, no pair of an item scores above its bound.
    bounds = [effects[k] + effects[1 - k].max() + lengths[k] * lengths[1 - k].max() for k in (0, 1)]

    def best_among(rows: Array, columns: Array) -> tuple[Array, Array]:
        rows, columns = rows[np.argsort(-bounds[0][rows])], columns[np.argsort(-lengths[1][columns])]
        return _scan(
            np.ascontiguousarray(sides[0][rows]), effects[0][rows], lengths[0][rows], rows,
            np.ascontiguousarray(sides[1][columns].T), effects[1][columns], lengths[1][columns], columns,
            len(table.right), excluded, count,
        )  # fmt: skip

    # A first pass over the few items with the highest bounds gives a score that `count` pairs reach.
    # The second pass needs only the items whose bounds reach that score.
    few = 32 + 2 * int(np.sqrt(count))
    promising = [np.argpartition(-bound, min(few, len(bound) - 1))[:few] for bound in bounds]
    threshold = best_among(*promising)[0][0]
    scores, cells = best_among(*(np.flatnonzero(bound >= threshold - 1e-12 * size) for bound in bounds))
    return cells[np.argsort(-scores)]


def _balanced(sides: list[Array]) -> list[Array]:
    """Change coordinates so that both sides have the same spread, and all inner products stay as they are.

    The vectors' lengths then bound the inner products tightly.
    """
    roots = []
    for side in sides:
        sample = side[:: 1 + len(side) // 1024]
        gram = sample.T @ sample
        ridge = 1e-4 * np.trace(gram) or 1.0  # keeps the change well conditioned
        roots.append(np.linalg.cholesky(gram + ridge * np.eye(len(gram))).T)
    u, values, vt = np.linalg.svd(roots[0] @ roots[1].T)
    changes = [np.linalg.solve(root, axes * np.sqrt(values)) for root, axes in zip(roots, (u, vt.T))]
    return [(change.T @ side.T).T for change, side in zip(changes, sides)]


@compiled
def _scan(
    left: Array, left_effects: Array, left_lengths: Array, rows: Array,
    right: Array, right_effects: Array, right_lengths: Array, columns: Array,
    width: int, excluded: Array, count: int,
) -> tuple[Array, Array]:  # fmt: skip
    """Return the best `count` scores and their cells, as a heap with the worst on top.

    The right vectors must be sorted longest first, so that a row's scan can stop once its bound is too low.
    """
    heap, cells, block = np.full(count, -np.inf), np.zeros(count, np.int64), np.empty(256)
    best_effect = -np.inf
    for effect in right_effects:
        best_effect = max(best_effect, effect)
    for i in range(len(rows)):
        for start in range(0, len(columns), len(block)):
            if left_effects[i] + best_effect + left_lengths[i] * right_lengths[start] < heap[0]:
                break
            effects = right_effects[start : start + len(block)]
            scores, best = block[: len(effects)], -np.inf
            for j in range(len(scores)):
                scores[j] = left_effects[i] + effects[j]
            for k in range(len(right)):
                part, factor = right[k, start : start + len(block)], left[i, k]
                for j in range(len(scores)):
                    scores[j] += factor * part[j]
            for j in range(len(scores)):
                best = scores[j] if scores[j] > best else best
            for j in range(len(scores) if best > heap[0] else 0):
                cell = rows[i] * width + columns[start + j]
                if scores[j] > heap[0] and not _holds(excluded, cell):
                    _replace_worst(heap, cells, scores[j], cell)
    return heap, cells


@compiled
def _holds(ordered: Array, value: int) -> bool:
    """Say whether the sorted array holds the value, by binary search."""
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < value else (low, middle)
    return low < len(ordered) and ordered[low] == value


@compiled
def _replace_worst(heap: Array, cells: Array, score: float, cell: int) -> None:
    """Replace the top of the min-heap with this score and cell, and sift it down."""
    place, child = 0, 1
    while child < len(heap):
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[place], cells[place] = heap[child], cells[child]
        place, child = child, 2 * child + 1
    heap[place], cells[place] = score, cell
