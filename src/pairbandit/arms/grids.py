"""Coverings of the unit ball and the unit sphere by the cells of a cubic grid, counted before they are built.

Every point of a cell is within half its diagonal of its centre. So the centres of the cells that meet a set
cover it, and they still do once moved onto the set. A cell is named by k >= 0 along each axis and a sign:
it spans k to k + 1 spacings from the origin.
"""

import itertools
import math

import numpy as np

from pairbandit._types import Array

#: Past this many steps, a count is estimated from the volume, which by then is far past any limit.
_MOST_COUNTING_STEPS = 2e8


def covering_size(dimension: int, epsilon: float, sphere: bool) -> float:
    """Return the number of points that `covering` would give, or an estimate if that is too large to count."""
    if (simple := _simple_size(dimension, epsilon, sphere)) is not None:
        return simple
    reach = _reach(dimension, epsilon, sphere)
    if dimension * reach**3 > _MOST_COUNTING_STEPS or dimension > 200:
        log_volume = dimension * math.log(math.sqrt(math.pi) * reach) - math.lgamma(dimension / 2 + 1)
        shell = min(1.0, dimension / reach) if sphere else 1.0
        return shell * math.exp(min(log_volume, 700.0))
    meeting = _cells_within(dimension, reach, 0)
    return 2.0**dimension * (meeting - (_cells_within(dimension, reach, 1) if sphere else 0))


def covering(dimension: int, epsilon: float, sphere: bool) -> Array:
    """Return points of the unit ball or sphere, one in each row, such that all of it is within epsilon of one."""
    if (simple := _simple_size(dimension, epsilon, sphere)) is not None:
        if sphere and dimension == 2:
            angles = (np.arange(simple) + 0.5) * 2 * np.pi / simple
            return np.column_stack([np.cos(angles), np.sin(angles)])
        if sphere:
            return np.eye(dimension)[:1] * np.array([[1.0], [-1.0]])
        return np.zeros((1, dimension)) if simple == 1 else ((np.arange(simple) + 0.5) * 2 / simple - 1)[:, None]
    reach = _reach(dimension, epsilon, sphere)
    signs = np.array(list(itertools.product((1.0, -1.0), repeat=dimension)))
    centres = ((_cells(dimension, reach, sphere) + 0.5)[:, None, :] * signs).reshape(-1, dimension) / reach
    lengths = np.linalg.norm(centres, axis=1, keepdims=True)
    return centres / (lengths if sphere else np.maximum(lengths, 1.0))


def authors_grid(dimension: int, spacing: float) -> Array:
    """Return the points of `arange(-1, 1, spacing)` along each axis that are in the unit ball.

    Rounding decides about the points on the sphere itself, so these are the very steps of the code of the paper's
    authors.
    """
    points = np.stack(np.meshgrid(*[np.arange(-1, 1, spacing)] * dimension), axis=-1).reshape(-1, dimension)
    return points[np.linalg.norm(points, axis=1) <= 1]


def _simple_size(dimension: int, epsilon: float, sphere: bool) -> int | None:
    """Return the size of a covering that needs no grid (a point, two poles, a line or a circle), or else None."""
    if not sphere:
        if epsilon >= 1:
            return 1
        return math.ceil(1 / epsilon) if dimension == 1 else None
    if dimension == 1 or epsilon >= math.sqrt(2):
        return 2
    return math.ceil(math.pi / (2 * math.asin(epsilon / 2))) if dimension == 2 else None


def _reach(dimension: int, epsilon: float, sphere: bool) -> float:
    """Return the number of grid spacings in the unit radius.

    A sphere's grid is a little finer, since moving a centre out onto the sphere can stretch its distance.
    """
    half_diagonal = epsilon * math.sqrt(1 - epsilon**2 / 4) if sphere else epsilon
    return math.sqrt(dimension) / (2 * half_diagonal)


def _cells_within(dimension: int, reach: float, corner: int) -> float:
    """Count the cells of one orthant whose near corner (`corner` = 0) or far corner (1) is inside the unit sphere."""
    ways = np.zeros(math.ceil(reach**2))  # ways[s] counts the corners whose squared length so far is s
    ways[0] = 1
    for _ in range(dimension):
        extended = np.zeros_like(ways)
        for k in range(corner, math.isqrt(len(ways) - 1) + 1):
            extended[k * k :] += ways[: len(ways) - k * k]
        ways = extended
    return float(ways.sum())


def _cells(dimension: int, reach: float, sphere: bool) -> Array:
    """List the cells of the positive orthant that meet the ball or the sphere. Each row has a cell's k on each axis."""
    largest = math.ceil(reach**2) - 1
    cells = np.zeros((1, 0), np.int64)
    for axis in range(dimension):
        stop = np.sqrt(largest - (cells**2).sum(axis=1)).astype(np.int64) + 1
        start = np.zeros_like(stop)
        if sphere and axis == dimension - 1:  # skip the cells that lie wholly inside
            start = np.sqrt(np.maximum(largest - ((cells + 1) ** 2).sum(axis=1), 0)).astype(np.int64)
        counts = stop - start
        steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts - start, counts)
        cells = np.column_stack([np.repeat(cells, counts, axis=0), steps])
    return cells
