"""The low-rank posterior for real rewards, in which each pair may have a variance of its own.

    reward = the matrix's value + the pair's departure + noise
    noise ~ N(0, sigma^2),   a pair's departure ~ N(0, `departure` sigma^2)

With its departure integrated out, a pair with n results is one observation of their mean, with the weight n / (1 + n
`departure`).
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Evidence
from pairbandit._types import Array
from pairbandit.models.low_rank.chain import Likelihood
from pairbandit.models.low_rank.coordinates import Frame
from pairbandit.models.low_rank.pair_table import COUNT, TOTAL, WEIGHT, WEIGHTED_REWARD
from pairbandit.models.low_rank.posterior import LowRankPosterior, Rows
from pairbandit.models.low_rank.sample import Departures
from pairbandit.models.triangular import factorise

#: The values that `departure` may take, at half-decades, and the prior probability that it is not 0. That is low so
#: that the paper's tasks, which have no departures, seldom pay for exploring them.
_DEPARTURES, _CHANCE = np.append(0.0, np.logspace(-0.5, 6, 14)), 0.1
#: With fewer repeats than this, the noise is not known to within a factor of two.
_LEAST_REPEATS = 10


class RealPosterior(LowRankPosterior):
    """The posterior for real rewards. `departure` is the ratio of a pair's own variance to the noise's.

    While it is above 0, repeats of one pair say ever less about the others. That keeps a policy from settling on a
    wrong pair when the features explain only part of the reward.
    """

    departure: Annotated[float, Evidence("departure")]
    #: The number of results that were a pair's first, as far as the table knew. The others are repeats.
    first_results: Annotated[int, Evidence("first_results")]
    # Sums of squares: of the rewards, of the pairs' means weighted by their counts, and of those means weighted as they
    # are in the moments.
    energy: Annotated[float, Evidence("energy")]
    energy_of_means: Annotated[float, Evidence("energy_of_means")]
    energy_of_weighted_means: Annotated[float, Evidence("energy_of_weighted_means")]

    def __init__(self, frames: list[Frame], forgets: bool) -> None:
        super().__init__(frames)
        self.forgets, self.first_results = forgets, 0
        self.departure = self.energy = self.energy_of_means = self.energy_of_weighted_means = 0.0

    @property
    def unit(self) -> float:
        return self.highest - self.lowest or abs(self.highest) or 1.0

    @property
    def noise_sd(self) -> float:
        return self.chain.noise * self.unit

    @property
    def repeats(self) -> float:
        return self.count - self.first_results

    def _likelihood(self) -> Likelihood:
        unit = self.unit
        offset_scale = max(self.highest / unit, -self.lowest / unit, 1.0)
        energy = self.energy - self.energy_of_means + self.energy_of_weighted_means
        return Likelihood(unit, offset_scale, energy, self.count)

    def departures(self, rng: np.random.Generator) -> Departures | None:
        if not self.departure:
            return None
        counts, totals = self.table.sums[:, [COUNT, TOTAL]].T
        return Departures(self.table.index, counts, totals, self.departure, self.noise_sd, int(rng.integers(2**63)))

    def fade(self, factor: float) -> None:
        super().fade(factor)
        self.energy *= factor
        self.energy_of_means *= factor
        self.energy_of_weighted_means *= factor

    def add(self, key: int, x: Array, z: Array, reward: float, weight: float) -> None:
        self.energy += weight * reward * reward
        super().add(key, x, z, reward, weight)

    def add_many(self, rows: Rows) -> None:
        self.energy += float(rows.weights @ rows.rewards**2)
        super().add_many(rows)

    def _weigh_one(self, count: float, total: float, x: Array, z: Array) -> tuple[float, float]:
        share = 1 / (1 + count * self.departure)
        return count * share, total * share

    def _weigh(self, counts: Array, totals: Array, xs: Array, zs: Array) -> tuple[Array, Array]:
        shares = 1 / (1 + counts * self.departure)
        return counts * shares, totals * shares

    def _make_room_in_table(self) -> None:
        """Drop the pairs with the fewest results, since only a pair in the table can be seen to repeat."""
        self.table.thin_out()

    def _account_one(self, before: Sequence[float], after: Sequence[float]) -> None:
        old, new = before[TOTAL] / (before[COUNT] + 1e-300), after[TOTAL] / (after[COUNT] + 1e-300)
        self.first_results += before[COUNT] == 0
        self.energy_of_means += after[TOTAL] * new - before[TOTAL] * old
        self.energy_of_weighted_means += after[WEIGHTED_REWARD] * new - before[WEIGHTED_REWARD] * old

    def _account(self, before: Array, after: Array) -> None:
        old, new = before[TOTAL] / (before[COUNT] + 1e-300), after[TOTAL] / (after[COUNT] + 1e-300)
        self.first_results += int(np.count_nonzero(before[COUNT] == 0))
        self.energy_of_means += float(after[TOTAL] @ new - before[TOTAL] @ old)
        self.energy_of_weighted_means += float(after[WEIGHTED_REWARD] @ new - before[WEIGHTED_REWARD] @ old)

    def _review(self, rng: np.random.Generator) -> None:
        """Draw `departure` from its posterior."""
        self.pairs_at_review = np.inf
        if self.forgets or self.repeats < _LEAST_REPEATS:
            return
        self.sweep(self._extra_steps() + 1, rng)
        logs = self._departure_log_posterior(_CHANCE, rng)
        self._adopt(float(_DEPARTURES[np.argmax(logs + rng.gumbel(size=len(logs)))]), rng)
        if self.departure:  # the pairs that it makes the policy try will soon show whether it is real
            self.pairs_at_review = self.table.size * self._review_growth + 2

    def estimate_departure(self, chance: float, rng: np.random.Generator) -> None:
        """Set `departure` to its posterior mode. `chance` is the prior probability that it is not 0."""
        if self.repeats >= _LEAST_REPEATS:
            self._adopt(float(_DEPARTURES[np.argmax(self._departure_log_posterior(chance, rng))]), rng)

    def _departure_log_posterior(self, chance: float, rng: np.random.Generator) -> Array:
        """Return the log posterior of each value in `_DEPARTURES`. Only repeats can tell departures from noise."""
        size = self.table.size
        counts, totals = self.table.sums[:size, COUNT], self.table.sums[:size, TOTAL]
        noise = max((self.energy - self.energy_of_means) / self.unit**2 / rng.chisquare(self.repeats), 1e-8)
        xs, zs = self.frames[0].place(self.table.left[:size]), self.frames[1].place(self.table.right[:size])
        slopes, excess = self.chain.terms.tangent(xs, zs)
        means, variances = totals / counts / self.unit + excess, noise * (1 / counts + _DEPARTURES[:, None])
        logs = _log_marginal_likelihoods(slopes, means, variances)
        logs[0] += np.log((1 - chance) / chance * (len(logs) - 1))
        return logs

    def _adopt(self, departure: float, rng: np.random.Generator) -> None:
        if departure != self.departure:
            self._reweigh(departure)
            self.sweep(4, rng)

    def _reweigh(self, departure: float) -> None:
        """Change `departure`, and with it every pair's weight in the moments.

        The pairs outside the table are taken to have one result each, so their weights all change by the same factor.
        """
        change = (1 + self.departure) / (1 + departure)
        self.moments.fade(change)
        self.table.sums[:, WEIGHT:] *= change
        self.energy_of_weighted_means *= change
        self.departure = departure
        self._revise_table()


@compiled
def _log_marginal_likelihoods(slopes: Array, means: Array, variances: Array) -> Array:
    """Return the log density of means = slopes @ standard normals + errors, for each row of the errors' `variances`.

    The matrix is integrated out, because a sample of it that was fitted without departures leaves no room for any.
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
