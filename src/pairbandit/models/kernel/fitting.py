"""The pair kernel's weights, by marginal likelihood under weak log-normal priors."""

import math

import numpy as np

from pairbandit._types import Array
from pairbandit.models.kernel.censoring import matched
from pairbandit.models.kernel.covariance import Cells, Observations, PairKernel, Points, SideKernel
from pairbandit.models.kernel.distances import Geometry

# The priors were chosen for hits on the five reaction screens of benchmarks/screens.py, with seeds other than the
# reported ones. Their medians: rewards have variance 1, and a group's mean squared distance is 1.
_EFFECT, _INTERACTION, _NOISE = 0.3, 0.3, 0.05
_DECAY, _LEVEL_DECAY = 0.5, 0.15
_INDIVIDUALITY_ODDS = 0.22
#: The priors' standard deviations, in logarithms.
_SPREAD, _NOISE_SPREAD = 1.0, 1.5
#: Past this many pairs, the likelihood is a product over a few tiles of about this size.
_TILE, _LARGEST_TILE, _MOST_TILES = 400, 600, 8
_TURNS = 4
#: The prior of a related screen's weight: 0 is no use and 1 is a copy, and both are within one sd. Chosen on the
#: nickel screens of benchmarks/plates.py, true and shuffled, with seeds other than the reported ones.
TREND_MEAN, _TREND_SPREAD = 0.4, 0.7


def prior_kernel(geometries: list[Geometry]) -> PairKernel:
    return _kernel_at(_prior_medians(geometries), geometries)


def fitted_kernel(observed: Observations, geometries: list[Geometry]) -> PairKernel:
    """Censored rows' Gaussians and the weights depend on each other, so they are fitted in turns."""
    kernel, logs, parts = prior_kernel(geometries), _prior_medians(geometries), _some_tiles(observed)
    for _ in range(_TURNS if observed.censoring.any() else 1):
        parts = [matched(part, kernel, part.trends.sum(axis=1) * TREND_MEAN) for part in parts]
        logs = _best_logs([Likelihood(part, geometries) for part in parts], logs, geometries)
        kernel = _kernel_at(logs, geometries)
    return kernel


def trend_weights(observed: Observations, kernel: PairKernel) -> Array:
    """How much of each related screen's pattern the results bear out: the posterior mean of its weight."""
    prior = np.full(observed.trends.shape[1], TREND_MEAN)
    if observed.trends.size == 0:
        return prior
    precision, evidence = np.eye(len(prior)) / _TREND_SPREAD**2, np.zeros(len(prior))
    for part in _some_tiles(observed):
        part = matched(part, kernel, part.trends @ prior)
        gram = kernel.between(part.cells, part.cells) + np.diag(part.variances(kernel.noise))
        solved = np.linalg.solve(gram, part.trends)
        precision, evidence = precision + solved.T @ part.trends, evidence + (part.means - part.trends @ prior) @ solved
    return prior + np.linalg.solve(precision, evidence)


def _best_logs(likelihoods: list["Likelihood"], start: Array, geometries: list[Geometry]) -> Array:
    from scipy.optimize import minimize

    medians = _prior_medians(geometries)
    spreads = np.full(len(medians), _SPREAD)
    spreads[3] = _NOISE_SPREAD

    def objective(logs: Array) -> tuple[float, Array]:
        kernel, excess = _kernel_at(logs, geometries), (logs - medians) / spreads
        losses, slopes = zip(*(tile.loss_and_slope(kernel) for tile in likelihoods))
        return sum(losses) + excess @ excess / 2, sum(slopes) + excess / spreads

    bounds = np.column_stack([medians - 9, medians + 6])
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5, options={"maxfun": 60})
    return found.x


def _prior_medians(geometries: list[Geometry]) -> Array:
    sides = [
        [_INDIVIDUALITY_ODDS, *np.where(side.is_level_test(), _LEVEL_DECAY, _DECAY) / max(len(side.groups), 1)]
        for side in geometries
    ]
    return np.log([_EFFECT, _EFFECT, _INTERACTION, _NOISE, *sides[0], *sides[1]])


def _kernel_at(logs: Array, geometries: list[Geometry]) -> PairKernel:
    values = np.exp(logs)
    left, right = (
        SideKernel(side, part[1:], part[0] / (1 + part[0]) if len(side) else 1.0)
        for side, part in zip(geometries, np.split(values[4:], [1 + len(geometries[0])]))
    )
    return PairKernel(left, right, *values[:4].tolist())


def _some_tiles(observed: Observations) -> list[Observations]:
    return [observed.part(rows) for rows in tile_rows(observed.cells)[:_MOST_TILES]]


def tile_rows(cells: Cells) -> list[Array]:
    """All results, in groups from a few rows and columns each, so that within a tile they still share items."""
    if len(cells) <= _LARGEST_TILE:
        return [np.arange(len(cells))]
    wanted, rng = math.ceil(len(cells) / _TILE), np.random.default_rng(0)
    down = min(max(round(math.sqrt(wanted * len(cells.left) / len(cells.right))), 1), wanted)
    across = math.ceil(wanted / down)
    bands = rng.permutation(len(cells.left))[cells.rows] % down
    labels = bands * across + rng.permutation(len(cells.right))[cells.columns] % across
    shuffled = rng.permutation(len(cells))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    found = [rows for group in groups for rows in np.array_split(group, math.ceil(len(group) / _LARGEST_TILE))]
    return [found[index] for index in rng.permutation(len(found))]


class Likelihood:
    """Minus the log marginal likelihood of some results, and its slope in the logarithms of the weights."""

    def __init__(self, observed: Observations, geometries: list[Geometry]) -> None:
        cells = observed.cells
        self.observed = observed
        self.sides = (_Side(geometries[0], cells.left, cells.rows), _Side(geometries[1], cells.right, cells.columns))

    def loss_and_slope(self, kernel: PairKernel) -> tuple[float, Array]:
        from scipy.linalg import lapack

        observed, trends = self.observed, self.observed.trends
        means, counts, scatter = (
            observed.means - TREND_MEAN * trends.sum(axis=1),
            observed.counts,
            observed.scatter.sum(),
        )
        left, right = self.sides[0].covariance(kernel.left), self.sides[1].covariance(kernel.right)
        gram = kernel.combined(left, right) + np.diag(observed.variances(kernel.noise))
        factor = lapack.dpotrf(gram + _TREND_SPREAD**2 * trends @ trends.T if trends.size else gram, lower=True)[0]
        weights = lapack.dpotrs(factor, means, lower=True)[0]
        each, spare = kernel.noise + observed.extra, counts - 1  # a row's repeats add to the evidence on the noise
        loss = np.log(factor.diagonal()).sum() + means @ weights / 2
        loss += (spare @ np.log(each) + scatter / kernel.noise) / 2
        lower = lapack.dpotri(factor, lower=True)[0]
        slope = (lower + np.tril(lower, -1).T - np.outer(weights, weights)) / 2  # in each covariance
        by_left, by_right = slope * left, slope * right
        return loss, np.array(
            [
                kernel.left_effect * by_left.sum(),
                kernel.right_effect * by_right.sum(),
                kernel.interaction * np.vdot(by_left, right),
                kernel.noise * np.sum(slope.diagonal() / counts + spare / each / 2) - scatter / kernel.noise / 2,
                *self.sides[0].slopes(kernel.left, kernel.left_effect * slope + kernel.interaction * by_right),
                *self.sides[1].slopes(kernel.right, kernel.right_effect * slope + kernel.interaction * by_left),
            ]
        )


class _Side:
    def __init__(self, geometry: Geometry, points: Points, rows: Array) -> None:
        shape = (len(geometry), len(points), len(points))
        self.distances = np.reshape(list(geometry.distances(points.blocks, points.blocks)), shape)
        self.same = points.identities[:, None] == points.identities
        self.rows, self.membership = rows, np.eye(len(points))[rows]

    def covariance(self, kernel: SideKernel) -> Array:
        self.decayed = np.exp(-np.tensordot(kernel.weights, self.distances, 1))
        items = (1 - kernel.individuality) * self.decayed + kernel.individuality * self.same
        return items[self.rows][:, self.rows]

    def slopes(self, kernel: SideKernel, slope: Array) -> list[float]:
        by_items, own = self.membership.T @ slope @ self.membership, kernel.individuality
        decays = -(1 - own) * kernel.weights * np.tensordot(self.distances, by_items * self.decayed)
        return [own * (1 - own) * float(np.vdot(by_items, self.same - self.decayed)), *decays]
