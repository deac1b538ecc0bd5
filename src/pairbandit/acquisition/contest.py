"""The acquisition function for candidates that are each a weighted sum over pairs, such as a column's mean.

It scores a pair x by how much variance its result y(x) would take from the differences c_j between candidates:

    score(x) = sum over readouts and j of Cov(c_j, y(x))^2 / Var(y(x))

This is the variance reduction of Cohn, Ghahramani and Jordan, JAIR 4:129 (1996). Weighting the differences by how
likely they are to decide the winner is the project's own.
"""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.score import Score
from pairbandit.acquisition.standing import Field
from pairbandit.models.forecast import Forecast
from pairbandit.models.interface import JointPosterior

#: A contest's table has at most about this many pairs, so that its covariances take well under a second.
MOST_PAIRS = 16_384


@dataclass(frozen=True)
class Contest:
    """Candidates that compete to be the answer, each a weighted sum over a small table of pairs.

    Candidate r has the value means[r] + sum(weights[r] * errors), where the errors are the score's about its means.
    """

    score: Score
    weights: Array
    means: Array

    def field(self) -> Field:
        """Return the candidates' joint posterior."""
        flat = self.weights.reshape(len(self.weights), -1)
        covariance = (flat * self.score.own.ravel()) @ flat.T
        for slope, _, posterior in self.score.learned():
            covariance += posterior.covariances_of_sums(self.weights * slope)
        return Field(self.means, covariance)

    def shifts(self, is_planned: Array) -> Array:
        """Return S such that the pending results will move the candidates' means by S times standard normals.

        `is_planned` marks the pending pairs of this table.
        """
        own = self.weights[:, is_planned] * np.sqrt(self.score.own[is_planned])
        shared = [posterior.shifts_of_sums(self.weights * slope) for slope, _, posterior in self.score.learned()]
        return np.hstack([own, *shared])

    def acquisition(self, rng: np.random.Generator) -> "VarianceReduction":
        weights = np.tensordot(_contrasts(self.field(), rng), self.weights, 1)
        learned = self.score.learned()
        return VarianceReduction([_Readout(weights * slope, forecast, joint) for slope, forecast, joint in learned])


def _contrasts(field: Field, rng: np.random.Generator) -> Array:
    """Return differences between candidates, one a row, each scaled by how likely it is to decide the contest.

    To second order, learning gains in proportion to the variance that it takes from the difference of two candidates,
    times the density with which they tie for first place. Draws show how often each two come first and second.
    """
    if len(field.means) == 1:
        return np.ones((1, 1))
    second, first = np.argpartition(field.draws(rng), -2, axis=1)[:, -2:].T
    covariance, ties = field.covariance, np.zeros(field.covariance.shape)
    spreads = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
    np.add.at(ties, (first, second), 1 / np.sqrt(np.maximum(spreads, 1e-12 * covariance.max() + 1e-300)))
    ties += ties.T
    values, vectors = np.linalg.eigh(np.diag(ties.sum(axis=1)) - ties)
    kept = values > 1e-3 * values[-1]
    return (vectors[:, kept] * np.sqrt(values[kept] / values[-1])).T


class VarianceReduction:
    """An `Acquisition` that scores a pair by how much its results would lower the variance of some weighted sums."""

    def __init__(self, readouts: list["_Readout"]) -> None:
        self._readouts = readouts

    def scores(self) -> Array:
        return np.sum([readout.reductions() for readout in self._readouts], axis=0)

    def condition_on(self, cell: int) -> None:
        for readout in self._readouts:
            readout.condition_on(cell)


class _Readout:
    """Tracks, for one readout, each sum's covariance with each pair's result, in the posterior's units."""

    def __init__(self, weights: Array, forecast: Forecast, posterior: JointPosterior) -> None:
        self._posterior, self._shape = posterior, forecast.means.shape
        self._covariances = posterior.covariances_with(weights)
        hidden = posterior.variances() + posterior.noise + 1e-7
        # A result that is sure to be a no, or to be at a bound, says nothing of the latent value.
        reported = forecast.link.moments(forecast.means, forecast.unit**2 * hidden)
        informative_share = reported.slope**2 * forecast.unit**2 * hidden / (reported.variance + 1e-300)
        self._variances = (hidden / np.clip(informative_share, 1e-6, 1.0)).ravel()

    def reductions(self) -> Array:
        return (np.einsum("ij,ij->j", self._covariances, self._covariances) / self._variances).reshape(self._shape)

    def condition_on(self, cell: int) -> None:
        from scipy.linalg import blas

        alone = np.zeros((1, *self._shape))
        alone.flat[cell] = 1.0
        shared = self._posterior.covariances_with(alone)[0]
        # For a large table the variances are estimates. One that is too small would make the covariances grow.
        variance = max(self._variances[cell], shared[cell] + self._posterior.noise)
        # In place, as the table may have millions of entries.
        blas.dger(-1 / variance, shared, self._covariances[:, cell].copy(), a=self._covariances.T, overwrite_a=True)
        self._variances = np.maximum(self._variances - shared**2 / variance, self._posterior.noise + 1e-7)
        self._posterior.condition_on(cell)
