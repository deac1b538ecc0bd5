"""The Gaussian process of a log of results: fitted, and solved by whichever method is quick."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pairbandit._types import ABOVE, Array
from pairbandit.models.kernel.censoring import censored_normal, matched
from pairbandit.models.kernel.covariance import Cells, Observations, PairKernel, Points
from pairbandit.models.kernel.exact import ExactPosterior, ExactView
from pairbandit.models.kernel.fitting import fitted_kernel, prior_kernel, tile_rows, trend_weights
from pairbandit.models.kernel.history import ResultLog
from pairbandit.models.kernel.iterative import SampledPosterior
from pairbandit.models.kernel.promises import Promises
from pairbandit.models.kernel.sampled_view import SampledView

#: Exact inference on this many pairs takes about a second.
_MOST_EXACT_PAIRS = 2500
#: Multiplications that an exact table of variances may take: a few seconds' worth.
_MOST_EXACT_WORK = 1e11


class Process:
    """Of (value - centre) / unit. It depends on its arguments alone, and `earlier` only saves work.

    Its prior mean is a weighted sum of the `related` processes' means, which must be over the same items.
    """

    def __init__(
        self, log: ResultLog, values: Array, censoring: Array, related: Sequence["Process"], earlier: "Process | None"
    ) -> None:
        self._related, self._results, self._geometries = related, len(values), [side.geometry for side in log.sides]
        self._posteriors: dict[bool, ExactPosterior | SampledPosterior] = {}
        self.centre, self.unit, observed = self._standardised(log, values, censoring)
        # The weights are fitted to all but the last few percent of the results, so most rounds need no new fit.
        dropped = max(len(values).bit_length() - 5, 0)
        kept = slice(len(values) >> dropped << dropped)
        self._fitted_to = np.append(values[kept], censoring[kept])
        self.kernel: PairKernel
        if earlier and earlier._geometries == self._geometries and np.array_equal(earlier._fitted_to, self._fitted_to):
            self.kernel = earlier.kernel
        elif len(values) and (np.ptp(values[kept]) or np.ptp(censoring[kept])):
            self.kernel = fitted_kernel(self._standardised(log, values[kept], censoring[kept])[2], self._geometries)
        else:
            self.kernel = prior_kernel(self._geometries)
        self.trend_weights = trend_weights(observed, self.kernel)
        self.observed = self._with_gaussians(observed)

    def is_for(self, log: ResultLog) -> bool:
        return self._results == len(log) and self._geometries == [side.geometry for side in log.sides]

    def at(self, cells: Cells) -> tuple[Array, Array]:
        """The means and variances of a list of pairs."""
        means, variances = self._posterior().at(cells)
        return means + self._trends(cells) @ self.trend_weights, variances

    def view(self, left: Points, right: Points, promises: Promises) -> ExactView | SampledView:
        view = self._posterior(len(left) * len(right)).view(left, right, promises)
        for weight, other in zip(self.trend_weights, self._related):
            view.means += weight * other._posterior().means(left, right)
        return view

    def _posterior(self, pairs: int = 0) -> ExactPosterior | SampledPosterior:
        """Of what the trends leave, by the method that suits a table of so many pairs."""
        observed = replace(self.observed, means=self.observed.means - self.observed.trends @ self.trend_weights)
        work = pairs * min(len(observed.cells.left), len(observed.cells.right)) ** 2
        exact = len(observed.cells) <= _MOST_EXACT_PAIRS and work <= _MOST_EXACT_WORK
        if exact not in self._posteriors:
            self._posteriors[exact] = (ExactPosterior if exact else SampledPosterior)(self.kernel, observed)
        return self._posteriors[exact]

    def _trends(self, cells: Cells) -> Array:
        means = [other.at(cells)[0] for other in self._related]
        return np.reshape(means, (len(means), len(cells))).T

    def _standardised(self, log: ResultLog, values: Array, censoring: Array) -> tuple[float, float, Observations]:
        centre, unit = _centre_and_unit(log, values, censoring)
        observed = log.observed((values - centre) / unit, censoring)
        return centre, unit, replace(observed, trends=self._trends(observed.cells))

    def _with_gaussians(self, observed: Observations) -> Observations:
        if not observed.censoring.any():
            return observed
        means, extra = observed.means.copy(), observed.extra.copy()
        for rows in tile_rows(observed.cells):
            part = matched(observed.part(rows), self.kernel, observed.trends[rows] @ self.trend_weights)
            means[rows], extra[rows] = part.means, part.extra
        return replace(observed, means=means, extra=extra)


def _centre_and_unit(log: ResultLog, values: Array, censoring: Array) -> tuple[float, float]:
    """Each pair counts once, or playing the best one again and again would shrink the scale to its noise."""
    from scipy.special import ndtri

    if len(values) == 0:
        return 0.0, 1.0
    if np.ptp(values) == 0:
        unit = abs(float(values[0])) or 1.0
        share_above = (np.sum(censoring == ABOVE) + 0.5) / (np.count_nonzero(censoring) + 1)
        return float(values[0] + unit * ndtri(share_above)), unit
    pairs = log.observed((values - values[0]) / np.ptp(values), censoring)
    mean, sd = (
        censored_normal(pairs.means, pairs.censoring) if censoring.any() else (pairs.means.mean(), pairs.means.std())
    )
    variance = sd**2 + np.mean(pairs.scatter / pairs.counts)
    return float(values[0] + np.ptp(values) * mean), float(np.ptp(values) * variance**0.5)
