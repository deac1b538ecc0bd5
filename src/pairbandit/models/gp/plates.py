"""Each plate's offset: an amount that is added to all of its results.

Offsets are independent and normal, with a variance that is fitted. A standard is the same sample on every plate, so
its readings, level + offset + noise, measure the differences between offsets before any result is looked at.
"""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.models.assay import Standards

#: The standards of this many of the latest plates are used, since the work grows with the cube of their number.
_MOST_PLATES = 1000
#: The prior variance of the standards' noise, where the results have variance 1.
_USUAL_NOISE = 0.03


@dataclass(frozen=True)
class Contrasts:
    """What standards say of the offsets of `plates`, as independent measurements of orthonormal contrasts.

    The offsets times column j of `directions` were measured as estimates[j], with the variance variances[j].
    """

    plates: Array
    directions: Array
    estimates: Array
    variances: Array

    @classmethod
    def of(cls, standards: Standards, unit: float) -> "Contrasts":
        """Estimate the contrasts by least squares.

        Standards have a noise of their own, as they may skip steps that trials go through.
        """
        kept = np.isin(standards.plates, np.unique(standards.plates)[-_MOST_PLATES:])
        (plates, on_plate), (_, samples) = (np.unique(part[kept], return_inverse=True) for part in standards[:2])
        if len(plates) < 2:
            return cls(np.empty(0, np.int64), np.empty((0, 0)), np.empty(0), np.empty(0))
        counts, values = np.zeros((len(plates), samples.max() + 1)), standards.values[kept] / unit
        np.add.at(counts, (on_plate, samples), 1)
        values = values - (np.bincount(samples, values) / counts.sum(axis=0))[samples]
        strengths, directions = np.linalg.eigh(np.diag(counts.sum(axis=1)) - counts / counts.sum(axis=0) @ counts.T)
        strengths, directions = strengths[strengths > 1e-6], directions[:, strengths > 1e-6]
        estimates = np.bincount(on_plate, values) @ directions / strengths
        unexplained = max(values @ values - strengths @ estimates**2, 0.0)
        noise = (unexplained + _USUAL_NOISE) / (len(values) - counts.shape[1] - len(strengths) + 1)
        return cls(plates, directions, estimates, noise / strengths)

    def loadings(self, plates: Array) -> Array:
        """The rows of `directions` for these plates; zeros for one that has no standard."""
        loadings, has_standards = np.zeros((len(plates), len(self.estimates))), np.isin(plates, self.plates)
        loadings[has_standards] = self.directions[np.searchsorted(self.plates, plates[has_standards])]
        return loadings


class Offsets:
    """The normal distribution of some results' offsets, given the standards. `plates` has each result's plate.

    With B the loadings and k = variance / (variance + the contrasts' variances), the mean is B (k estimates), and the
    covariance is variance ([same plate] - B diag(k) B^T).
    """

    def __init__(self, variance: float, plates: Array, contrasts: Contrasts) -> None:
        self._variance, self._contrasts = variance, contrasts
        self._plates, self._rows = np.unique(plates, return_inverse=True)
        self._loadings, self._gains = contrasts.loadings(self._plates), variance / (variance + contrasts.variances)
        self.means = (self._loadings @ (self._gains * contrasts.estimates))[self._rows]

    def covariance(self) -> Array:
        among_plates = np.eye(len(self._plates)) - self._loadings * self._gains @ self._loadings.T
        return (self._variance * among_plates).take(self._rows, axis=1)[self._rows]

    def times(self, weights: Array) -> Array:
        """The covariance times a vector, without forming it."""
        totals = np.bincount(self._rows, weights)
        return self._variance * (totals - self._loadings @ (self._gains * (totals @ self._loadings)))[self._rows]

    def sampled_errors(self, rng: np.random.Generator) -> Array:
        """Draw the results' offsets, and return them less their means."""
        plates = np.union1d(self._plates, self._contrasts.plates)
        draws, loadings = rng.standard_normal(len(plates)), self._contrasts.loadings(plates)
        draws -= loadings @ ((1 - np.sqrt(1 - self._gains)) * (draws @ loadings))
        return self._variance**0.5 * draws[np.searchsorted(plates, self._plates)][self._rows]

    def slope(self, by_covariance: Array, weights: Array) -> float:
        """The derivative of a Gaussian loss in the logarithm of the variance.

        `by_covariance` is its derivative in each covariance, and `weights` is minus its derivative in each mean.
        """
        membership, gains = np.eye(len(self._plates))[self._rows], self._gains
        by_plates = membership.T @ by_covariance @ membership
        along = np.sum(by_plates @ self._loadings * self._loadings, axis=0)
        of_means = weights @ membership @ self._loadings @ (gains * (1 - gains) * self._contrasts.estimates)
        return float(self._variance * (np.trace(by_plates) - along @ (gains * (2 - gains))) - of_means)


def standards_loss(variance: float, contrasts: Contrasts) -> tuple[float, float]:
    """Minus the log likelihood of the standards alone, and its derivative in the logarithm of the offsets' variance."""
    totals = variance + contrasts.variances
    squares = contrasts.estimates**2 / totals
    return float(np.sum(np.log(totals) + squares) / 2), float(np.sum(variance / totals * (1 - squares)) / 2)
