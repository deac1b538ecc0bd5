"""Rivals that are each a weighted sum over a small table of pairs, and the pairs that would best tell them apart."""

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
    """Rival r is worth means[r], give or take the sum of weights[r] times the errors of the score."""

    score: Score
    weights: Array
    means: Array

    def field(self) -> Field:
        flat = self.weights.reshape(len(self.weights), -1)
        covariance = (flat * self.score.own.ravel()) @ flat.T
        for slope, _, view in self.score.learned():
            covariance += view.covariances_of_sums(self.weights * slope)
        return Field(self.means, covariance)

    def shifts(self, is_planned: Array) -> Array:
        """As for a `Shortlist`. `is_planned` marks the promised pairs of this table."""
        own = self.weights[:, is_planned] * np.sqrt(self.score.own[is_planned])
        return np.hstack([own, *(view.shifts_of_sums(self.weights * slope) for slope, _, view in self.score.learned())])

    def acquisition(self, rng: np.random.Generator) -> "Contrasts":
        weights = np.tensordot(_contrasts(self.field(), rng), self.weights, 1)
        return Contrasts([_Readout(weights * slope, forecast, view) for slope, forecast, view in self.score.learned()])


def _contrasts(field: Field, rng: np.random.Generator) -> Array:
    """Differences between rivals, one a row, each as large as it is likely to decide the contest.

    To second order, learning gains in proportion to the variance that it takes from the difference of two rivals,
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


class Contrasts:
    """The acquisition that wants the pair whose results would take most from the variance of some weighted sums."""

    def __init__(self, readouts: list["_Readout"]) -> None:
        self._readouts = readouts

    def scores(self) -> Array:
        return np.sum([readout.reductions() for readout in self._readouts], axis=0)

    def condition_on(self, cell: int) -> None:
        for readout in self._readouts:
            readout.condition_on(cell)


class _Readout:
    """Keeps each sum's covariance with the result of each pair, in the view's units."""

    def __init__(self, weights: Array, forecast: Forecast, view: JointPosterior) -> None:
        self._view, self._shape = view, forecast.means.shape
        self._covariances = view.covariances_with(weights)
        hidden = view.variances() + view.noise + 1e-7
        # A result that is sure to be a no, or to be at a bound, says nothing of the hidden one.
        reported = forecast.link.moments(forecast.means, forecast.unit**2 * hidden)
        telling = reported.slope**2 * forecast.unit**2 * hidden / (reported.variance + 1e-300)
        self._variances = (hidden / np.clip(telling, 1e-6, 1.0)).ravel()

    def reductions(self) -> Array:
        return (np.einsum("ij,ij->j", self._covariances, self._covariances) / self._variances).reshape(self._shape)

    def condition_on(self, cell: int) -> None:
        from scipy.linalg import blas

        alone = np.zeros((1, *self._shape))
        alone.flat[cell] = 1.0
        shared = self._view.covariances_with(alone)[0]
        # For a large table the variances are estimates. One that is too small would make the covariances grow.
        variance = max(self._variances[cell], shared[cell] + self._view.noise)
        # In place, as the table may have millions of entries.
        blas.dger(-1 / variance, shared, self._covariances[:, cell].copy(), a=self._covariances.T, overwrite_a=True)
        self._variances = np.maximum(self._variances - shared**2 / variance, self._view.noise + 1e-7)
        self._view.condition_on(cell)
