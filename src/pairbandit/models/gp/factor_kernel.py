"""The kernel between settings: a product over their factors, with a lengthscale and a relevance for each.

    K = product over factors f of (1 - t_f + t_f M(r_f / lengthscale_f))

r_f is the distance between two levels of the factor, and M is the Matern 5/2 kernel. Multiplied out, this has a term
for each factor alone, for each two together, and so on, as an analysis of variance does (Duvenaud, Nickisch and
Rasmussen, "Additive Gaussian Processes", NeurIPS 2011). A factor with a relevance t near 0 changes little.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.models.gp.covariance import Points, SideKernel

# Each prior is log-normal, as a median and an sd of the logarithm. They were chosen on four of the pools of
# benchmarks/spaces.py, on three reaction screens taken as pools, and on test functions that it does not report.
#: The lengthscale and the odds t / (1 - t) of an amount, whose range is 1.
_AMOUNT = (0.5, 0.7), (12.0, 1.3)
#: The same beside factors that are no amounts.
_AMOUNT_BESIDE_LEVELS = (0.5, 0.7), (3.0, 1.4)
#: The same for any other factor, whose levels are about 1 apart. Low odds make its effect mostly add to the others'.
_LEVELS = (0.6, 0.7), (0.15, 1.4)
#: The same in a screen with two sides, where levels are as alike as the kernel of two plain lists expects them to be.
_LEVELS_OF_A_SIDE = (1.2, 0.7), (4.0, 1.4)
#: The odds of a setting's individuality, and of that of an item which is a single level.
_SETTING_ODDS, _ITEM_ODDS = (1e-5, 1.0), (0.22, 1.0)


class FactorGeometry:
    """Splits features that are already scaled into a block for each factor. `are_amounts` marks the plain amounts."""

    def __init__(self, widths: Sequence[int], are_amounts: Sequence[bool]) -> None:
        self._cuts, self._are_amounts = np.cumsum(widths)[:-1], are_amounts
        self.has_only_amounts = all(are_amounts)

    def __len__(self) -> int:
        """The number of weights: each factor's lengthscale, and then each factor's odds."""
        return 2 * len(self._are_amounts)

    def place(self, features: Array) -> list[Array]:
        return np.split(features, self._cuts, axis=1)

    def priors(self, is_the_only_side: bool) -> list[tuple[float, float]]:
        """Return the priors of the odds of individuality, and then of the weights."""
        levels = _LEVELS if is_the_only_side else _LEVELS_OF_A_SIDE
        amounts = _AMOUNT if self.has_only_amounts else _AMOUNT_BESIDE_LEVELS
        lengthscales, odds = zip(*(amounts if is_amount else levels for is_amount in self._are_amounts))
        return [_ITEM_ODDS if list(self._are_amounts) == [False] else _SETTING_ODDS, *lengthscales, *odds]


@dataclass(frozen=True)
class FactorKernel(SideKernel):
    """The module's kernel, mixed with the identity as every side's is."""

    @property
    def factors(self) -> list[tuple[float, float]]:
        """Each factor's lengthscale and relevance."""
        lengthscales, odds = np.split(self.weights, 2)
        return list(zip(lengthscales.tolist(), (odds / (1 + odds)).tolist()))

    def smooth(self, first: Points, second: Points) -> Array:
        product = np.full((len(first), len(second)), 1 - self.individuality)
        for (lengthscale, relevance), *blocks in zip(self.factors, first.blocks, second.blocks):
            (down, rows), (across, columns) = map(_levels, blocks)
            among_levels = 1 - relevance + relevance * _matern(_distances(down, across) / lengthscale)[0]
            product *= among_levels[rows][:, columns]
        return product


class FactorLikelihood:
    """One side's part of the likelihood. `slopes` uses what the last call of `covariance` worked out."""

    def __init__(self, points: Points, rows: Array) -> None:
        levels = [_levels(block, fewest=0) for block in points[rows].blocks]
        self._distances, self._rows = [_distances(own, own) for own, _ in levels], [rows for _, rows in levels]
        self._same = points.identities[rows, None] == points.identities[rows]

    def covariance(self, kernel: SideKernel) -> Array:
        assert isinstance(kernel, FactorKernel)
        self._product, self._parts = np.ones(self._same.shape), []
        for (lengthscale, relevance), distances, rows in zip(kernel.factors, self._distances, self._rows):
            alike, by_lengthscale = _matern(distances / lengthscale, with_slope=True)
            own = 1 - relevance + relevance * alike
            self._parts.append((relevance * by_lengthscale / own, relevance * (1 - relevance) * (alike - 1) / own))
            self._product *= own[rows][:, rows]
        return (1 - kernel.individuality) * self._product + kernel.individuality * self._same

    def slopes(self, kernel: SideKernel, slope: Array) -> list[float]:
        """Return the loss's derivatives in the logarithms of the hyperparameters, given those in the covariances."""
        own, weighted, by_factor = kernel.individuality, (1 - kernel.individuality) * slope * self._product, []
        for parts, rows in zip(self._parts, self._rows):
            count = len(parts[0])
            by_levels = np.bincount((rows[:, None] * count + rows).ravel(), weighted.ravel(), count**2)
            by_factor.append([float(by_levels @ part.ravel()) for part in parts])
        return [own * (1 - own) * float(np.vdot(slope, self._same - self._product)), *np.transpose(by_factor).ravel()]


def _levels(block: Array, fewest: int = 32) -> tuple[Array, Array]:
    """Return a block's distinct rows, and each row's place among them. Up to `fewest` rows are left as they are."""
    if len(block) <= fewest:
        return block, np.arange(len(block))
    keys = np.einsum("ij,j->i", block, np.sin(np.arange(1.0, block.shape[1] + 1) ** 2))  # differs if the rows do
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return block[firsts], places


def _distances(first: Array, second: Array) -> Array:
    if first.shape[1] == 1:
        return np.abs(first - second.T)
    squared = first @ (-2 * second.T)
    squared += np.einsum("ij,ij->i", first, first)[:, None]
    squared += np.einsum("ij,ij->i", second, second)
    return np.sqrt(np.maximum(squared, 0.0, out=squared), out=squared)


def _matern(distances: Array, with_slope: bool = False) -> tuple[Array, Array]:
    """Return the Matern 5/2 kernel of distances in lengthscales and, if asked, its slope in the log lengthscale."""
    scaled = np.sqrt(5) * distances
    decay = np.exp(-scaled)
    return (1 + scaled * (1 + scaled / 3)) * decay, scaled**2 * (1 + scaled) / 3 * decay if with_slope else decay[:0]
