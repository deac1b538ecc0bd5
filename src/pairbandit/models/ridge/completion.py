"""Low-rank estimates for the first stage of ESTR and LowESTR."""

import numpy as np

from pairbandit._types import Array
from pairbandit.models.ridge.rank_oracle import LowRankFit
from pairbandit.models.ridge.regression import Ridge, pair_features


def optspace(values: Array, seen: Array, rank: int, steps: int = 1000) -> Array:
    """Complete a matrix from its `seen` entries, by OptSpace (Keshavan, Montanari and Oh 2009).

    It minimises ||X S Y^T - values||^2 over those entries. It starts from a trimmed SVD, takes gradient steps in the
    subspaces X and Y, and solves exactly for the core S.
    """
    height, width = values.shape
    rank = min(rank, height, width)
    size = np.linalg.norm(values[seen])
    if size == 0:
        return np.zeros(values.shape)
    scale = np.sqrt(seen.sum() * rank) / size
    target = np.where(seen, values * scale, 0.0)
    untrimmed = np.outer(seen.sum(axis=1) <= 2 * seen.sum() / height, seen.sum(axis=0) <= 2 * seen.sum() / width)
    u, _, vt = np.linalg.svd(target * untrimmed)
    x, y = u[:, :rank], vt[:rank].T
    rows, columns = np.nonzero(seen)

    def misfit(x: Array, core: Array, y: Array) -> Array:
        return np.where(seen, x @ core @ y.T - target, 0.0)

    loss = np.inf
    for _ in range(steps):
        x, y = np.linalg.qr(x)[0] * np.sqrt(height), np.linalg.qr(y)[0] * np.sqrt(width)
        core = np.linalg.lstsq(pair_features(x[rows], y[columns]), target[seen], rcond=None)[0].reshape(rank, rank)
        fitted, residual = x @ core @ y.T, misfit(x, core, y)
        before, loss = loss, 0.5 * np.sum(residual**2)
        if loss < 1e-16 * len(rows) or before - loss < 1e-6 * loss:
            break
        slope_x, slope_y = residual @ y @ core.T, residual.T @ x @ core
        slope_x -= x @ (x.T @ slope_x) / height
        slope_y -= y @ (y.T @ slope_y) / width
        required_slope = 0.5 * (np.sum(slope_x**2) + np.sum(slope_y**2))
        for step in 0.1 * 0.5 ** np.arange(20):
            if loss - 0.5 * np.sum(misfit(x - step * slope_x, core, y - step * slope_y) ** 2) >= step * required_slope:
                break
        x, y = x - step * slope_x, y - step * slope_y
    return fitted / scale


def burer_monteiro(values: Array, seen: Array, rank: int, noise: float, rng: np.random.Generator) -> Array:
    """Complete a matrix as U V^T of this rank, by alternating least squares on the `seen` entries."""
    rows, columns = np.nonzero(seen)
    entries = Ridge(values.size, 1.0)
    entries.add_many(np.eye(len(values))[rows], np.eye(values.shape[1])[columns], values[seen])
    entries.solve()
    # Twice the norm that the seen entries suggest keeps the unseen ones from growing without limit.
    bound = 2 * float(np.sqrt(np.mean(values[seen] ** 2) * values.size)) + 1e-12
    fit = LowRankFit(values.shape, rank, bound, noise)
    fit.restart(entries, rng, random_starts=4)
    return fit.theta.reshape(values.shape)


def nuclear_norm_fit(ridge: Ridge, shape: tuple[int, ...], weight: float) -> Array:
    """Minimise half the mean squared error plus weight * ||Theta||_nuc, by accelerated proximal gradient.

    This is the first stage of LowESTR (Lu, Meisami and Tewari 2021).
    """
    moments, response = ridge.moments / ridge.count, ridge.response / ridge.count
    step = 1 / max(np.linalg.eigvalsh(moments)[-1], 1e-300)
    theta = ahead = np.zeros(shape)
    for iteration in range(1, 2000):
        moved = ahead - step * (moments @ ahead.ravel() - response).reshape(shape)
        u, singular, vt = np.linalg.svd(moved, full_matrices=False)
        before, theta = theta, (u * np.maximum(singular - step * weight, 0.0)) @ vt
        ahead = theta + (iteration - 1) / (iteration + 2) * (theta - before)
        if np.linalg.norm(theta - before) <= 1e-7 * np.linalg.norm(theta):
            break
    return theta
