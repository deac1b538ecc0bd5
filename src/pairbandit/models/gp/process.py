"""The Gaussian process of a log of results: its hyperparameters, and its posterior by exact or iterative inference."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairbandit._types import ABOVE, Array
from pairbandit.models.assay import NO_STANDARDS, Assay
from pairbandit.models.gp.censoring import censored_normal, matched
from pairbandit.models.gp.covariance import Cells, Observations, PairKernel, Points
from pairbandit.models.gp.exact import Conditioning, ExactPosterior
from pairbandit.models.gp.fitting import Hyperparameters, fitted_kernel, some_tiles, tied, tile_rows, trend_weights
from pairbandit.models.gp.history import ResultLog
from pairbandit.models.gp.iterative import SampledPosterior
from pairbandit.models.gp.left_out import left_out
from pairbandit.models.gp.noise import NoisePosterior, noise_posterior, with_noise
from pairbandit.models.gp.pending import PendingPoints
from pairbandit.models.gp.plates import Contrasts
from pairbandit.models.gp.posteriors import ExactTablePosterior, Marginals, SampledTablePosterior
from pairbandit.models.gp.pure_noise import chance_of_pure_noise
from pairbandit.models.lazy_table import LazyTable

#: Exact inference on this many results takes about a second.
_MOST_EXACT = 3500
#: Multiplications that an exact table of variances may take: a few seconds' worth.
_MOST_EXACT_WORK = 1e11
#: With more than `_MOST_EXACT` results, covariances are conditioned on only this many of the nearest.
_NEAREST = 2000
#: Even exact results get this variance, which keeps their covariance invertible.
_LEAST_NOISE = 1e-7


class LeftOut(NamedTuple):
    """Leave-one-out predictions: each result's mean and variance, given only the results of other pairs."""

    means: Array
    variances: Array


class Layout(NamedTuple):
    """What is special about the table of pairs.

    Attributes:
        has_one_row: Whether there is a single left item.
        is_mirrored: Whether both sides are one list. The second half of the log then has the first half's results
            the other way round, so that what is learned of an item counts in either place. Whatever weighs the
            evidence, such as the fit, uses only the first half.
        has_ranges: Whether pairs can be all but the same, which leaves little room for a variance of their own.
    """

    has_one_row: bool = False
    is_mirrored: bool = False
    has_ranges: bool = False


class Process:
    """A Gaussian process fitted to the standardised results, (value - centre) / unit.

    It depends on its arguments alone: `earlier` only saves refitting the hyperparameters. Its prior mean is a weighted
    sum of the `related` processes' means (the trends), which must be over the same items. Unless it `separates_noise`,
    pairs have no variance of their own.
    """

    def __init__(
        self, log: ResultLog, values: Array, censoring: Array, assay: Assay, related: Sequence["Process"],
        earlier: "Process | None", separates_noise: bool = True, layout: Layout | None = None,
    ) -> None:  # fmt: skip
        self._related, self._results, self._geometries = related, len(values), [side.geometry for side in log.sides]
        self._layout = layout = layout or Layout()
        self._assay, self._posteriors = assay, dict[bool, ExactPosterior | SampledPosterior]()
        #: The last table that was asked for, and its warp. One command looks at the same table many times.
        self._last_table: tuple[float, Marginals | None] = 1.0, None
        self._plates = np.zeros(len(values), int) if assay.plates is None or assay.noise == 0 else assay.plates
        self.centre, self.unit, observed = self._standardised(log, values, censoring)
        #: Each result's row of `observed`.
        self.rows = log.rows_of(values, censoring, self._plates)[0]

        # For results that come one at a time, the hyperparameters are fitted to all but the last few percent, so that
        # most rounds need no new fit.
        dropped = max(len(values).bit_length() - 5, 0) if assay.plates is None else 0
        kept = slice(len(values) // 2 if layout.is_mirrored else len(values) >> dropped << dropped)
        #: The rows that hold each result once.
        self._once = np.unique(self.rows[kept]) if layout.is_mirrored else None
        self._fitted_to = np.append(values[kept], censoring[kept])
        self._fitted: PairKernel
        if earlier and earlier._geometries == self._geometries and np.array_equal(earlier._fitted_to, self._fitted_to):
            self._fitted = earlier._fitted
        elif len(values) and (np.ptp(values[kept]) or np.ptp(censoring[kept])):
            _, unit, shown = self._standardised(log, values[kept], censoring[kept])
            self._fitted = fitted_kernel(shown, self._hyperparameters(shown, unit, separates_noise))
            self._fitted = tied(self._fitted) if layout.is_mirrored else self._fitted
        else:
            known = self._known_noise(self.unit)
            self._fitted = Hyperparameters(self._geometries, False, False, known, layout.has_one_row).usual_kernel()
        self.trend_weights = trend_weights(observed, self._fitted)

        self.kernel, self.noise = self._fitted, NoisePosterior(self._fitted.noise, 0.0, self._fitted.noise)
        if separates_noise and assay.noise is None:
            tiles = self._tiles(observed) if observed.has_repeats else []
            tiles = [self._detrended(self._with_gaussians(tile)) for tile in tiles]
            self.noise = noise_posterior(self.kernel, tiles, observed.means, layout.has_ranges)
            self.kernel = with_noise(self.kernel, max(self.noise.mean, _LEAST_NOISE))
        self.observed = self._with_gaussians(observed)

    def is_for(self, log: ResultLog) -> bool:
        return self._results == len(log) and self._geometries == [side.geometry for side in log.sides]

    def at(self, cells: Cells) -> tuple[Array, Array]:
        """The means and variances of a list of pairs."""
        means, variances = self._posterior().at(cells)
        return means + self._trends(cells) @ self.trend_weights, variances

    def posterior_over(
        self, left: Points, right: Points, pending: PendingPoints, warp: float = 1.0
    ) -> ExactTablePosterior | SampledTablePosterior:
        """Return the posterior over the table of `left` by `right`, conditioned on the `pending` points.

        With a `warp`, the means are those of the results scaled to [0, 1], raised to that power, and standardised
        again.
        """
        posterior, (last_warp, marginals) = self._posterior(len(left) * len(right)), self._last_table
        if not (marginals and marginals.left.equals(left) and marginals.right.equals(right)):
            shape = len(left), len(right)
            variances = LazyTable(shape, lambda rows, columns: posterior.variances(left[rows], right[columns]))
            marginals = Marginals(left, right, self._means(posterior, left, right, warp), variances)
        elif warp != last_warp:
            marginals = marginals._replace(means=self._means(posterior, left, right, warp))
        self._last_table = warp, marginals
        if isinstance(posterior, ExactPosterior):
            return ExactTablePosterior(Conditioning(posterior, pending), marginals)
        return SampledTablePosterior(self.kernel, pending, marginals, self._nearest)

    @cached_property
    def offsets(self) -> Array:
        """The posterior mean of each row's plate offset."""
        prior = self.observed.offsets(self.kernel)
        return prior.means + prior.times(self._posterior().weights)

    @cached_property
    def variances_from_unknown_noise(self) -> Array:
        """For each row, the variance that its pair's value has because the size of the noise is not known.

        A larger noise, with the same nugget, pulls a measured pair's value from its results towards what the other
        pairs predict. The derivative of that pull is the pair's total weight over its number of results.
        """
        pairs = self.observed.cells.pair_numbers
        pulls = np.bincount(pairs, self._posterior().weights) / np.bincount(pairs, self.observed.counts)
        return self.noise.variance * pulls[pairs] ** 2

    @cached_property
    def pure_noise(self) -> float:
        """The chance that no pair differs from any other."""
        if self._assay.noise == 0:
            return 0.0
        return chance_of_pure_noise(self._fitted, self._tiles(self.observed), self._known_noise(self.unit))

    @cached_property
    def left_out(self) -> LeftOut:
        """The leave-one-out predictions. With many results, each is predicted only from those of its tile."""
        observed, posterior = self._detrended(self.observed), self._posterior()
        errors, variances = np.empty((2, len(observed.means)))
        if isinstance(posterior, ExactPosterior):
            pairs = observed.cells.pair_numbers.copy()
            if self._layout.is_mirrored:  # a pair is left out with its mirror image
                rows, mirrors = np.split(self.rows, 2)
                pairs[mirrors] = pairs[rows]
            errors, variances = left_out(posterior, pairs)
        else:
            once = np.arange(len(errors)) if self._once is None else self._once
            errors[:], variances[:] = 0.0, 1.0
            for rows in (once[tile] for tile in tile_rows(observed.cells.part(once))):
                part = observed.part(rows)
                errors[rows], variances[rows] = left_out(ExactPosterior(self.kernel, part), part.cells.pair_numbers)
        variances = np.maximum(variances - observed.variances(self.kernel.noise), 0.0) + self.kernel.noise
        return LeftOut((self.observed.means - errors)[self.rows], variances[self.rows])

    def _tiles(self, observed: Observations) -> list[Observations]:
        return some_tiles(observed if self._once is None else observed.part(self._once))

    def _hyperparameters(self, observed: Observations, unit: float, separates_noise: bool) -> Hyperparameters:
        known = self._known_noise(unit)
        fits_noise = separates_noise and known is None and observed.has_repeats
        return Hyperparameters(
            self._geometries, fits_noise, bool(np.ptp(observed.plates)), known, self._layout.has_one_row
        )

    def _known_noise(self, unit: float) -> float | None:
        return None if self._assay.noise is None else max((self._assay.noise / unit) ** 2, _LEAST_NOISE)

    def _posterior(self, pairs: int = 0) -> ExactPosterior | SampledPosterior:
        """Return the posterior of the detrended results: exact if that is quick for a table of so many `pairs`."""
        cells = self.observed.cells
        exact = len(cells) <= _MOST_EXACT and pairs * min(len(cells.left), len(cells.right)) ** 2 <= _MOST_EXACT_WORK
        if exact not in self._posteriors:
            method = ExactPosterior if exact else SampledPosterior
            self._posteriors[exact] = method(self.kernel, self._detrended(self.observed))
        return self._posteriors[exact]

    def _nearest(self, left: Points, right: Points) -> ExactPosterior:
        """Return an exact posterior, given all results or, if too many, those sharing most items with these lists."""
        if isinstance(posterior := self._posterior(), ExactPosterior):
            return posterior
        tried = self.observed.cells
        shared = np.isin(tried.left.identities, left.identities)[tried.rows] * 1.0
        shared += np.isin(tried.right.identities, right.identities)[tried.columns]
        nearest = np.argsort(-shared - np.random.default_rng(0).random(len(shared)) / 2)[:_NEAREST]
        return ExactPosterior(self.kernel, self.observed.part(nearest))

    def _means(
        self, posterior: ExactPosterior | SampledPosterior, left: Points, right: Points, warp: float
    ) -> LazyTable:
        weights = posterior.weights if warp == 1 or len(self.rows) == 0 else posterior.solved(self._warped(warp))
        related = [(share, other._posterior()) for share, other in zip(self.trend_weights, self._related)]

        def block(rows: Array, columns: Array) -> Array:
            table = posterior.means(left[rows], right[columns], weights)
            for share, other in related:
                table += share * other.means(left[rows], right[columns], other.weights)
            return table

        return LazyTable((len(left), len(right)), block)

    def _warped(self, warp: float) -> Array:
        """Return the rows' means with their plates' offsets removed, then warped, and then detrended."""
        stated = self.observed.limits - self.offsets
        shares = (self.observed.means - self.offsets - stated.min()) / (np.ptp(stated) or 1.0)
        warped, usual = np.sign(shares) * np.abs(shares) ** warp, np.clip(shares, 0, 1) ** warp
        return (warped - usual.mean()) / (usual.std() or 1.0) - self.observed.trends @ self.trend_weights

    def _trends(self, cells: Cells) -> Array:
        means = [other.at(cells)[0] for other in self._related]
        return np.reshape(means, (len(means), len(cells))).T

    def _detrended(self, observed: Observations) -> Observations:
        return replace(observed, means=observed.means - observed.trends @ self.trend_weights)

    def _standardised(self, log: ResultLog, values: Array, censoring: Array) -> tuple[float, float, Observations]:
        centre, unit = _centre_and_unit(log, values, censoring)
        contrasts = Contrasts.of(self._assay.standards, unit)
        observed = log.observed((values - centre) / unit, censoring, self._plates[: len(values)], contrasts)
        return centre, unit, replace(observed, trends=self._trends(observed.cells))

    def _with_gaussians(self, observed: Observations) -> Observations:
        """Replace each censored row by its Gaussian approximation, tile by tile."""
        if not observed.censoring.any():
            return observed
        means, extra = observed.means.copy(), observed.extra.copy()
        for rows in tile_rows(observed.cells):
            part = matched(observed.part(rows), self.kernel, observed.trends[rows] @ self.trend_weights)
            means[rows], extra[rows] = part.means, part.extra
        return replace(observed, means=means, extra=extra)


def _centre_and_unit(log: ResultLog, values: Array, censoring: Array) -> tuple[float, float]:
    """Return the mean and the sd by which the results are standardised.

    Each pair counts once, or playing the best one again and again would shrink the scale to its noise.
    """
    from scipy.special import ndtri

    if len(values) == 0:
        return 0.0, 1.0
    if np.ptp(values) == 0:
        unit = abs(float(values[0])) or 1.0
        share_above = (np.sum(censoring == ABOVE) + 0.5) / (np.count_nonzero(censoring) + 1)
        return float(values[0] + unit * ndtri(share_above)), unit
    one_plate = np.zeros(len(values), int), Contrasts.of(NO_STANDARDS, 1.0)
    pairs = log.observed((values - values[0]) / np.ptp(values), censoring, *one_plate)
    if censoring.any():
        mean, sd = censored_normal(pairs.means, pairs.censoring)
    else:
        mean, sd = pairs.means.mean(), pairs.means.std()
    variance = sd**2 + np.mean(pairs.scatter / pairs.counts)
    return float(values[0] + np.ptp(values) * mean), float(np.ptp(values) * variance**0.5)
