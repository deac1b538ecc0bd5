"""Fits the kernel's hyperparameters (variances and lengthscales) by marginal likelihood, with weak log-normal priors.

A decay is the weight of a squared distance in a side's kernel: 1 / (2 lengthscale^2).
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pairbandit._types import Array
from pairbandit.models.gp.censoring import matched
from pairbandit.models.gp.covariance import Cells, Observations, PairKernel, Points, SideKernel
from pairbandit.models.gp.distances import Geometry
from pairbandit.models.gp.exact import symmetric_inverse
from pairbandit.models.gp.factor_kernel import FactorGeometry, FactorKernel, FactorLikelihood
from pairbandit.models.gp.noise import NOISE_PRIOR
from pairbandit.models.gp.plates import standards_loss

# The priors were chosen for hits on the five reaction screens of benchmarks/screens.py, with seeds other than the
# reported ones. Their medians: rewards have variance 1, and a group's mean squared distance is 1.
_EFFECT, _INTERACTION, _RESIDUAL = 0.3, 0.3, 0.05
_DECAY, _LEVEL_DECAY = 0.5, 0.15
_INDIVIDUALITY_ODDS = 0.22
#: Without a left side, the right one's effect is all there is. Its median is for settings of amounts alone, and for
#: others, of whose kernel more is constant. These were chosen with the factor kernel's priors.
_EFFECT_OF_AMOUNTS, _EFFECT_OF_SETTINGS, _ONLY_RESIDUAL = 2.0, 3.0, 0.012
#: The priors' standard deviations, in logarithms.
_SPREAD, _RESIDUAL_SPREAD = 1.0, 1.5
#: The median and the spread of the offsets' variance. Most plates drift little, and a plate that was merely better
#: chosen must not pass for one that drifted.
_PLATE_PRIOR = (0.01, 2.5)
#: Past `_LARGEST_TILE` pairs, the likelihood is a product over a few tiles of about `_TILE` pairs.
_TILE, _LARGEST_TILE, _MOST_TILES = 300, 600, 4
#: With censored results, their Gaussian approximations and the hyperparameters are fitted in turn this many times.
_TURNS = 4
#: The prior of a related screen's weight: 0 is no use and 1 is a copy, and both are within one sd. Chosen on the
#: nickel screens of benchmarks/plates.py, true and shuffled, with seeds other than the reported ones.
TREND_MEAN, _TREND_SPREAD = 0.4, 0.7


@dataclass(frozen=True)
class Hyperparameters:
    """Says which of the kernel's hyperparameters are fitted, and lays their logarithms out as one vector.

    The vector has a, b, g and the residual variance; each side's odds of individuality and its decays; and then the
    variances of the noise and of the offsets, where those are fitted. The residual is the pairs' own variance if the
    noise is fitted or known, and otherwise it stands for both, as noise.
    """

    geometries: list[Geometry | FactorGeometry]
    fits_noise: bool = False
    fits_plates: bool = False
    known_noise: float | None = None
    has_one_row: bool = False

    def prior(self) -> tuple[Array, Array]:
        """Return the prior means and sds of the logarithms."""
        priors = [(_EFFECT, _SPREAD), (_EFFECT, _SPREAD), (_INTERACTION, _SPREAD), (_RESIDUAL, _RESIDUAL_SPREAD)]
        if isinstance(self.geometries[1], FactorGeometry) and self.has_one_row:
            effect = _EFFECT_OF_AMOUNTS if self.geometries[1].has_only_amounts else _EFFECT_OF_SETTINGS
            priors[1:] = [(effect, _SPREAD), (effect / 1000, _SPREAD), (_ONLY_RESIDUAL, _RESIDUAL_SPREAD)]
        for side in self.geometries:
            if isinstance(side, FactorGeometry):
                priors += side.priors(self.has_one_row)
                continue
            decays = np.where(side.is_level_test(), _LEVEL_DECAY, _DECAY) / max(len(side.groups), 1)
            priors += [(median, _SPREAD) for median in (_INDIVIDUALITY_ODDS, *decays)]
        medians, spreads = np.transpose(priors + [NOISE_PRIOR] * self.fits_noise + [_PLATE_PRIOR] * self.fits_plates)
        return np.log(medians), spreads

    def kernel_at(self, logs: Array) -> PairKernel:
        values = np.exp(logs)
        *sides, rest = np.split(values[4:], np.cumsum([1 + len(side) for side in self.geometries]))
        left, right = (
            (FactorKernel if isinstance(side, FactorGeometry) else SideKernel)(
                side, part[1:], part[0] / (1 + part[0]) if len(side) else 1.0
            )
            for side, part in zip(self.geometries, sides)
        )
        a, b, g, residual = values[:4].tolist()
        kernel = PairKernel(left, right, a, b, g, residual, plate=float(rest[-1]) if self.fits_plates else 0.0)
        noise = float(rest[0]) if self.fits_noise else self.known_noise
        return kernel if noise is None else replace(kernel, own=kernel.noise, noise=noise)

    def usual_kernel(self) -> PairKernel:
        """Return the kernel at the priors' medians."""
        return self.kernel_at(self.prior()[0])


def fitted_kernel(observed: Observations, hyperparameters: Hyperparameters) -> PairKernel:
    """Return the kernel with the most probable hyperparameters.

    Those and the censored rows' Gaussian approximations depend on each other, so they are fitted in turns.
    """
    kernel, logs = hyperparameters.usual_kernel(), hyperparameters.prior()[0]
    parts = some_tiles(observed)
    for _ in range(_TURNS if observed.censoring.any() else 1):
        parts = [matched(part, kernel, part.trends.sum(axis=1) * TREND_MEAN) for part in parts]
        logs = _best_logs([Likelihood(part, hyperparameters) for part in parts], logs, hyperparameters)
        kernel = hyperparameters.kernel_at(logs)
    # A variance that is fitted to a few plates is too often too small, so it is widened as Student's t would be.
    return replace(kernel, plate=kernel.plate * (1 + 2 / max(len(np.unique(observed.plates)) - 1, 1)))


def tied(kernel: PairKernel) -> PairKernel:
    """Give both sides the geometric mean of their hyperparameters, for pairs from one list.

    A result that is learned both ways round counts twice as evidence of its plate's offset, so that variance is halved.
    """
    left, right = kernel.left, kernel.right
    side = replace(
        left,
        weights=np.sqrt(left.weights * right.weights),
        individuality=math.sqrt(left.individuality * right.individuality),
    )
    effect = math.sqrt(kernel.left_effect * kernel.right_effect)
    return replace(kernel, left=side, right=side, left_effect=effect, right_effect=effect, plate=kernel.plate / 2)


def trend_weights(observed: Observations, kernel: PairKernel) -> Array:
    """Return the posterior mean of each related screen's weight: how much of its pattern the results bear out."""
    prior = np.full(observed.trends.shape[1], TREND_MEAN)
    if observed.trends.size == 0:
        return prior
    precision, evidence = np.eye(len(prior)) / _TREND_SPREAD**2, np.zeros(len(prior))
    for part in some_tiles(observed):
        part = matched(part, kernel, part.trends @ prior)
        solved = np.linalg.solve(part.covariance(kernel), part.trends)
        precision += solved.T @ part.trends
        evidence += (part.means - part.offsets(kernel).means - part.trends @ prior) @ solved
    return prior + np.linalg.solve(precision, evidence)


def _best_logs(likelihoods: list["Likelihood"], start: Array, hyperparameters: Hyperparameters) -> Array:
    from scipy.optimize import minimize

    medians, spreads = hyperparameters.prior()

    def objective(logs: Array) -> tuple[float, Array]:
        kernel, excess = hyperparameters.kernel_at(logs), (logs - medians) / spreads
        losses, slopes = zip(*(tile.loss_and_slope(kernel) for tile in likelihoods))
        loss, slope = sum(losses) + excess @ excess / 2, sum(slopes) + excess / spreads
        if hyperparameters.fits_plates:
            own_loss, own_slope = standards_loss(kernel.plate, likelihoods[0].observed.contrasts)
            loss, slope[-1] = loss + own_loss, slope[-1] + own_slope
        return loss, slope

    bounds = np.column_stack([medians - 9, medians + 6])
    options = {"ftol": 1e-5 * len(likelihoods) ** 2, "maxfun": 60}  # with many results, a rough fit does as well
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return found.x


def some_tiles(observed: Observations) -> list[Observations]:
    """Return the few tiles that a fit uses. Those with repeats come first, as only they show the noise."""
    pairs = observed.cells.pair_numbers
    is_repeated = np.bincount(pairs, observed.counts)[pairs] > 1
    tiles = sorted(tile_rows(observed.cells), key=lambda rows: not is_repeated[rows].any())
    return [observed.part(rows) for rows in tiles[:_MOST_TILES]]


def tile_rows(cells: Cells) -> list[Array]:
    """Split the results into tiles: groups from a few rows and columns each, so that they still share items."""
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
    """The negative log marginal likelihood of some results, and its gradient in the log hyperparameters."""

    def __init__(self, observed: Observations, hyperparameters: Hyperparameters) -> None:
        cells, (left, right) = observed.cells, hyperparameters.geometries
        self.observed, self._hyperparameters = observed, hyperparameters
        self._same = np.nonzero(cells.same_pairs(cells))
        self.sides = [
            FactorLikelihood(points, rows) if isinstance(own, FactorGeometry) else _Side(own, points, rows)
            for own, points, rows in ((left, cells.left, cells.rows), (right, cells.right, cells.columns))
        ]

    def loss_and_slope(self, kernel: PairKernel) -> tuple[float, Array]:
        from scipy.linalg import blas, lapack

        observed, trends, counts = self.observed, self.observed.trends, self.observed.counts
        means, scatter = observed.means - TREND_MEAN * trends.sum(axis=1), observed.scatter.sum()
        left, right = self.sides[0].covariance(kernel.left), self.sides[1].covariance(kernel.right)
        by_right = kernel.right_effect + kernel.interaction * left  # the covariance's derivatives in the sides' kernels
        by_left = kernel.left_effect + kernel.interaction * right
        gram = by_right * right
        gram += 1 + kernel.left_effect * left
        gram.flat[:: len(gram) + 1] += observed.variances(kernel.noise)
        gram[self._same] += kernel.own
        if trends.size:
            gram += _TREND_SPREAD**2 * trends @ trends.T
        if offsets := observed.offsets(kernel) if self._hyperparameters.fits_plates else None:
            gram += offsets.covariance()
            means = means - offsets.means
        factor = lapack.dpotrf(gram.T, lower=True, overwrite_a=True)[0]
        weights = lapack.dpotrs(factor, means, lower=True)[0]
        each, spare = kernel.noise + observed.extra, counts - 1  # a row's repeats add to the evidence on the noise
        loss = np.log(factor.diagonal()).sum() + means @ weights / 2
        loss += (spare @ np.log(each) + scatter / kernel.noise) / 2

        slope = symmetric_inverse(factor)  # becomes the loss's derivative in each covariance
        blas.dger(-1.0, weights, weights, a=slope.T, overwrite_a=True)
        slope /= 2
        with_left = slope * left
        of_noise = kernel.noise * np.sum(slope.diagonal() / counts + spare / each / 2) - scatter / kernel.noise / 2
        return loss, np.array(
            [
                kernel.left_effect * with_left.sum(),
                kernel.right_effect * np.vdot(slope, right),
                kernel.interaction * np.vdot(with_left, right),
                kernel.own * slope[self._same].sum() if kernel.own else of_noise,
                *self.sides[0].slopes(kernel.left, slope * by_left),
                *self.sides[1].slopes(kernel.right, slope * by_right),
                *[of_noise] * self._hyperparameters.fits_noise,
                *([offsets.slope(slope, weights)] if offsets else []),
            ]
        )


class _Side:
    """One side's part of the likelihood. `slopes` uses what the last call of `covariance` worked out."""

    def __init__(self, geometry: Geometry, points: Points, rows: Array) -> None:
        shape = (len(geometry), len(points), len(points))
        self.distances = np.reshape(list(geometry.distances(points.blocks, points.blocks)), shape)
        self.same = points.identities[:, None] == points.identities
        self.rows, self.membership = rows, np.eye(len(points))[rows]

    def covariance(self, kernel: SideKernel) -> Array:
        self.decayed = np.exp(-np.tensordot(kernel.weights, self.distances, 1))
        items = (1 - kernel.individuality) * self.decayed + kernel.individuality * self.same
        return items.take(self.rows, axis=1)[self.rows]

    def slopes(self, kernel: SideKernel, slope: Array) -> list[float]:
        by_items, own = self.membership.T @ slope @ self.membership, kernel.individuality
        decays = -(1 - own) * kernel.weights * np.tensordot(self.distances, by_items * self.decayed)
        return [own * (1 - own) * float(np.vdot(by_items, self.same - self.decayed)), *decays]
