"""Finite epsilon-coverings of arm sets (the paper's sections 4.2 and 4.5)."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pairbandit._checks import one_of, positive
from pairbandit._types import Array
from pairbandit.arms.continuous import BallArms, RoundArms, SphereArms
from pairbandit.arms.grids import authors_grid, covering, covering_size
from pairbandit.arms.matrix_arms import MAX_MATRIX_ENTRIES, MatrixArm, MatrixArms
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import TooLargeError, UnsupportedError, WrongTypeError

#: The most pairs in a covering, and the most items on one of its sides, or matrices.
MAX_COVERING, MAX_SIDE = 100_000_000, 4_000_000
POINTS = ("cells", "authors")


def cover(arms: Any, epsilon: float, *, points: str = "cells") -> PairArms | MatrixArms:
    """Build a finite arm set, each of whose sides is within `epsilon` of every item on that side of `arms`.

    A covering of more than 100,000,000 pairs, or 4,000,000 items a side or matrices, is refused with `TooLargeError`
    before it is built.

    Args:
        arms: `BallArms`, `SphereArms`, `PairArms` or `MatrixArms`.
        epsilon: The largest distance from an item to the nearest one in the covering.
        points: How a ball is covered. "cells" takes the centres of the grid's cells that meet it. "authors" takes the
            points within it of a grid whose spacing is epsilon, as the code of the paper's authors does. That has about
            twice the points in two dimensions, and may leave a point near the edge up to 1.42 epsilon away.

    Returns:
        For balls and spheres, new `PairArms`, with at most (3 / epsilon)^d items a side for epsilon up to 1/2. For
        `PairArms`, a restriction of them. For matrices, `MatrixArms`; if they have the form U Sigma V^T, each of the
        three parts is covered to within epsilon in the spectral norm.

    >>> import pairbandit as pb
    >>> pb.cover(pb.SphereArms(2, 2), epsilon=0.5)
    PairArms(7 x 7 items, 49 pairs on offer)
    """
    epsilon = positive("epsilon", epsilon)
    is_authors = one_of("points", points, POINTS) == "authors"
    if is_authors and not (isinstance(arms, BallArms) and max(arms.dimensions) <= 3 and epsilon <= 1):
        raise UnsupportedError("the authors' grid is for BallArms of up to three dimensions, and an epsilon of up to 1")
    if isinstance(arms, RoundArms):
        return _cover_round(arms, epsilon, is_authors)
    if isinstance(arms, PairArms):
        return _cover_pairs(arms, epsilon)
    if isinstance(arms, MatrixArms):
        return _cover_matrices(arms, epsilon)
    raise WrongTypeError(f"cover takes PairArms, BallArms, SphereArms or MatrixArms, not {type(arms).__name__}")


def net(points: Array, epsilon: float) -> Array:
    """Return the rows of an epsilon-net: points more than epsilon apart, with every point within epsilon of one."""
    from scipy.spatial import KDTree

    points = points.reshape(len(points), -1)
    tree = KDTree(points)
    crowded = np.isfinite(tree.query(points, k=2, distance_upper_bound=epsilon * (1 + 1e-9))[0][:, 1])
    kept = np.ones(len(points), bool)
    for row in np.flatnonzero(crowded):
        if kept[row]:
            kept[tree.query_ball_point(points[row], epsilon)] = False
            kept[row] = True
    return np.flatnonzero(kept)


def _cover_round(arms: RoundArms, epsilon: float, is_authors: bool) -> PairArms:
    sphere = isinstance(arms, SphereArms)

    def sides_at(at: float) -> list[float]:
        # A grid of the spacing s has about as many points as there are cells whose half diagonal is s sqrt(d) / 2.
        return [covering_size(d, at * math.sqrt(d) / 2 if is_authors else at, sphere) for d in arms.dimensions]

    _check_size(lambda at: math.prod(sides_at(at)), epsilon, MAX_COVERING)
    _check_size(lambda at: max(sides_at(at)), epsilon, MAX_SIDE)
    return PairArms(
        *(authors_grid(d, epsilon) if is_authors else covering(d, epsilon, sphere) for d in arms.dimensions)
    )


def _check_size(size_at: Callable[[float], float], epsilon: float, limit: float) -> None:
    """Refuse a covering of more than `limit` arms, and name a larger epsilon that would fit."""
    size = size_at(epsilon)
    if size <= limit:
        return
    fitting = epsilon
    while size_at(fitting) > limit and fitting < 100:
        fitting = float(f"{max(fitting * 1.2, 1e-7):.2g}")
    raise TooLargeError(
        f"a covering at epsilon={epsilon:.3g} has {size:.3g} arms, past the limit of {limit:,.0f}; "
        f"epsilon={fitting:g} fits, or use RankOracleUCB (ro-ucb), which needs no covering"
    )


def _cover_pairs(arms: PairArms, epsilon: float) -> PairArms:
    def nets(at: float) -> list[Array]:
        sides = zip(arms.offer.features, (arms.offer.rows, arms.offer.columns))
        return [kept[net(features[kept], at)] for features, kept in sides]

    rows, columns = nets(epsilon)
    if len(rows) * len(columns) > MAX_COVERING:
        _check_size(lambda at: math.prod(map(len, nets(at))), epsilon, MAX_COVERING)
    if len(rows) * len(columns) == len(arms.offer.rows) * len(arms.offer.columns):
        return arms
    if np.isin(rows[:, None] * arms.shape[1] + columns, arms.offer.excluded).any():
        return arms  # an excluded pair cannot stand for its neighbours
    return arms.restrict(left=rows, right=columns)


def _cover_matrices(arms: MatrixArms, epsilon: float) -> MatrixArms:
    limit = min(MAX_SIDE, MAX_MATRIX_ENTRIES // math.prod(arms.dimensions))
    if arms._rank is None:
        parts = arms.parts or (arms.matrices,)
        _check_size(lambda at: math.prod(len(net(part, at)) for part in parts), epsilon, limit)
        covered = [part[net(part, epsilon)] for part in parts]
        return MatrixArms.from_factors(*covered) if arms.parts else MatrixArms(covered[0])
    rank = arms._rank

    def size_at(at: float) -> float:
        frames = [covering_size(d - k, at / rank, True) for d in arms.dimensions for k in range(rank)]
        return math.prod(frames) * min(math.ceil(0.5 / at), 1e9) ** rank

    _check_size(size_at, epsilon, limit)
    steps = math.ceil(0.5 / epsilon)  # signs are in U and V, so singular values in [0, 1] are enough
    spectra = list(itertools.product((np.arange(steps) + 0.5) / steps, repeat=rank))
    left, right = (orthonormal_frames(d, rank, epsilon / rank) for d in arms.dimensions)
    return MatrixArms.from_factors(left, spectra, right)


def orthonormal_frames(dimension: int, rank: int, step: float) -> Array:
    """Return a covering of the dimension x rank matrices with orthonormal columns, to within rank * step.

    The first column comes from a covering of the sphere, and the others from the space orthogonal to it.
    """
    firsts = covering(dimension, step, True)
    if rank == 1:
        return firsts[:, :, None]
    rests = orthonormal_frames(dimension - 1, rank - 1, step)
    complements = np.linalg.qr(firsts[:, :, None], mode="complete")[0][:, :, 1:]
    others = np.einsum("aij,bjk->abik", complements, rests).reshape(-1, dimension, rank - 1)
    return np.concatenate([np.repeat(firsts, len(rests), axis=0)[:, :, None], others], axis=2)


def place_in(arms: MatrixArms, covering: MatrixArms, choice: MatrixArm) -> int | None:
    """Return the index in `arms` of a matrix that was chosen from their `covering`, or None if `arms` is infinite."""
    if arms._rank is not None:
        return None
    if covering._count == arms._count:
        return choice.index
    if arms.parts is None or covering.parts is None:
        return int((arms.matrices == choice.matrix).all(axis=(1, 2)).argmax())
    assert choice.index is not None
    picks = np.unravel_index(choice.index, [len(part) for part in covering.parts])
    places = [
        (whole == part[pick]).reshape(len(whole), -1).all(axis=1).argmax()
        for whole, part, pick in zip(arms.parts, covering.parts, picks)
    ]
    return int(np.ravel_multi_index(places, [len(whole) for whole in arms.parts]))
