"""Real rewards: the matrix's prediction, plus each pair's own departure from it, plus Gaussian noise."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.models.low_rank_posterior import LowRankPosterior
from pairbandit.models.pair_table import COUNT, TOTAL, WEIGHTED_REWARD
from pairbandit.models.triangular import factorise

#: The values that `departure` may take, and the prior probability that it is not 0.
_DEPARTURES, _CHANCE = np.append(0.0, np.logspace(-0.5, 6, 14)), 0.1
_LEAST_REPEATS = 10


class RealPosterior(LowRankPosterior):
    """`departure` is the variance of a pair's departure over that of the noise.

    While it is above 0, repeats of one pair say ever less about the others. That keeps a policy from settling
    on a wrong pair when the features explain only part of the reward.
    """

    def __init__(self, shape: tuple[int, ...], forgets: bool) -> None:
        super().__init__(shape)
        self.forgets = forgets
        # Sums of squares: of the rewards, of the pairs' means, and of those means as weighted.
        self.energy = self.between = self.kept = 0.0
        self.lowest, self.highest = 0.0, 0.0

    @property
    def unit(self) -> float:
        return self.highest - self.lowest or abs(self.highest) or 1.0

    @property
    def noise(self) -> float:
        return self.chain.noise * self.unit

    def sweep(self, steps: int, rng: np.random.Generator) -> None:
        unit = self.unit
        reach = max(self.highest / unit, -self.lowest / unit, 1.0)
        self.chain.advance(self.moments, self.energy - self.between + self.kept, self.count, unit, reach, steps, rng)

    def fade(self, factor: float) -> None:
        super().fade(factor)
        self.energy, self.between, self.kept = self.energy * factor, self.between * factor, self.kept * factor

    def add(self, key: int, x: Array, z: Array, reward: float, count: float) -> None:
        if not self.lowest < reward < self.highest:
            self._widen(reward, reward)
        self.energy += count * reward * reward
        super().add(key, x, z, reward, count)

    def add_many(self, keys: Array, xs: Array, zs: Array, rewards: Array, counts: Array) -> None:
        self._widen(float(rewards.min()), float(rewards.max()))
        self.energy += float(counts @ rewards**2)
        super().add_many(keys, xs, zs, rewards, counts)

    def departures(self, keys: Array, fitted: Array) -> tuple[Array, Array]:
        """The mean of these pairs' departures, given the matrix's values, and the share of their variance left."""
        slots = self.table.find(keys)
        counts, totals = self.table.sums[slots, :2].T * (slots >= 0)
        share = 1 / (1 + counts * self.departure)
        return share * self.departure * (totals - counts * fitted), share

    def _widen(self, lowest: float, highest: float) -> None:
        self.lowest = min(self.lowest, lowest) if self.results else lowest
        self.highest = max(self.highest, highest) if self.results else highest

    def _weigh(self, counts: Any, totals: Any, xs: Array, zs: Array) -> tuple[Any, Any]:
        share = 1 / (1 + counts * self.departure)
        return counts * share, totals * share

    def _account(self, before: Any, after: Any, total: Callable[[Any], Any]) -> None:
        old, new = before[TOTAL] / (before[COUNT] + 1e-300), after[TOTAL] / (after[COUNT] + 1e-300)
        self.between += float(total(after[TOTAL] * new - before[TOTAL] * old))
        self.kept += float(total(after[WEIGHTED_REWARD] * new - before[WEIGHTED_REWARD] * old))

    def _review(self, rng: np.random.Generator) -> None:
        """Draw `departure`. Only repeats can tell it from the noise."""
        size = len(self.table)
        counts, totals = self.table.sums[:size, COUNT], self.table.sums[:size, TOTAL]
        repeats = counts.sum() - size
        self.pairs_at_review = np.inf
        if self.forgets or repeats < _LEAST_REPEATS:
            return
        self.sweep(self._extra_steps() + 1, rng)
        noise = max((self.energy - self.between) / self.unit**2 / rng.chisquare(repeats), 1e-8)
        xs, zs = self.frames[0].place(self.table.left[:size]), self.frames[1].place(self.table.right[:size])
        slopes, excess = self.chain.tangent(xs, zs)
        logs = _evidence(slopes, totals / counts / self.unit + excess, noise * (1 / counts + _DEPARTURES[:, None]))
        logs[0] += np.log((1 - _CHANCE) / _CHANCE * (len(logs) - 1))
        drawn = float(_DEPARTURES[np.argmax(logs + rng.gumbel(size=len(logs)))])
        if drawn != self.departure:
            self.departure = drawn
            self._revise_table()
            self.sweep(4, rng)
        if drawn:  # the pairs that it makes the policy try will soon show whether it is real
            self.pairs_at_review = size * self._review_growth + 2


@compiled
def _evidence(slopes: Array, means: Array, variances: Array) -> Array:
    """The log density of means = slopes @ standard normals + errors, for each row of the errors' variances.

    The matrix is integrated out because a sample of it that was fitted without departures leaves no room for any.
    """
    size = slopes.shape[1] + 1
    weighted, logs = np.empty((len(means), size)), np.zeros(len(variances))
    for k in range(len(variances)):
        for pair in range(len(means)):
            weight = 1 / np.sqrt(variances[k, pair])
            logs[k] += np.log(weight)
            for i in range(size):
                weighted[pair, i] = weight * (slopes[pair, i] if i < size - 1 else means[pair])
        system = np.dot(weighted.T, weighted)
        for i in range(size):
            system[i, i] += 1 + 1e-12 * system[i, i]
        factorise(system, size)
        for i in range(size):
            logs[k] -= np.log(system[i, i]) if i < size - 1 else system[i, i] ** 2 / 2
    return logs
