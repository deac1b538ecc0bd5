"""The Gaussian process of a log of results: fitted, and solved by whichever method is quick."""

import numpy as np

from pairbandit._types import Array
from pairbandit.models.kernel.covariance import PairKernel
from pairbandit.models.kernel.exact import ExactPosterior
from pairbandit.models.kernel.fitting import fitted_kernel, prior_kernel
from pairbandit.models.kernel.history import ResultLog
from pairbandit.models.kernel.iterative import SampledPosterior

MOST_EXACT_PAIRS = 2500
#: Multiplications that an exact table of variances may take: a few seconds' worth.
_MOST_EXACT_WORK = 1e11


class Process:
    """It depends on the log alone, and `earlier` only saves work, so asking for a model changes nothing."""

    def __init__(self, log: ResultLog, values: Array, earlier: "Process | None" = None) -> None:
        self.centre, self.unit = _centre_and_unit(log, values)
        self.observed = log.observed((values - self.centre) / self.unit)
        self._posteriors: dict[bool, ExactPosterior | SampledPosterior] = {}
        # The weights are fitted to all but the last few percent of the results, so most rounds need no new fit.
        dropped = max(len(values).bit_length() - 5, 0)
        self._fitted_to = values[: len(values) >> dropped << dropped]
        self._geometries = [side.geometry for side in log.sides]
        self.kernel: PairKernel
        if earlier and earlier._geometries == self._geometries and np.array_equal(earlier._fitted_to, self._fitted_to):
            self.kernel = earlier.kernel
        elif len(values) and np.ptp(self._fitted_to):
            centre, unit = _centre_and_unit(log, self._fitted_to)
            self.kernel = fitted_kernel(log.observed((self._fitted_to - centre) / unit), self._geometries)
        else:
            self.kernel = prior_kernel(self._geometries)

    def is_for(self, log: ResultLog) -> bool:
        return self.observed.counts.sum() == len(log) and self._geometries == [side.geometry for side in log.sides]

    def posterior(self, pairs: int = 0) -> ExactPosterior | SampledPosterior:
        """The posterior to use for a table of so many pairs."""
        cells = self.observed.cells
        work = pairs * min(len(cells.left), len(cells.right)) ** 2
        exact = len(cells) <= MOST_EXACT_PAIRS and work <= _MOST_EXACT_WORK
        if exact not in self._posteriors:
            self._posteriors[exact] = (ExactPosterior if exact else SampledPosterior)(self.kernel, self.observed)
        return self._posteriors[exact]


def _centre_and_unit(log: ResultLog, values: Array) -> tuple[float, float]:
    """Each pair counts once, or playing the best one again and again would shrink the scale to its noise."""
    if len(values) == 0:
        return 0.0, 1.0
    if np.ptp(values) == 0:
        return float(values[0]), abs(float(values[0])) or 1.0
    pairs = log.observed((values - values[0]) / np.ptp(values))
    variance = pairs.means.var() + np.mean(pairs.scatter / pairs.counts)
    return float(values[0] + np.ptp(values) * pairs.means.mean()), float(np.ptp(values) * variance**0.5)
