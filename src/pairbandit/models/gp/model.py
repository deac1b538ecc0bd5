"""The Gaussian process as policies and the planner use it: it takes results, and gives posteriors and forecasts.

`surrogate.GaussianProcess` has the formula and the source. This module adds the link and the handling of outliers.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import EXACT, Array
from pairbandit.arms.items import Items
from pairbandit.arms.offer import Trimmed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import TooLargeError
from pairbandit.models.assay import Assay
from pairbandit.models.forecast import Estimate, Forecast, estimate_of
from pairbandit.models.gp.covariance import Cells, Points
from pairbandit.models.gp.distances import Geometry
from pairbandit.models.gp.forecasting import PlacedResults, forecast_of
from pairbandit.models.gp.history import ResultLog
from pairbandit.models.gp.pending import PendingPoints
from pairbandit.models.gp.process import Layout, Process
from pairbandit.models.interface import TablePosterior
from pairbandit.models.key_index import KeyIndex
from pairbandit.models.links import Link
from pairbandit.models.outliers import find_outliers, stand_in
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results
from pairbandit.models.surrogate import MAX_ITEMS, MAX_PAIRS, MAX_RESULTS, Residuals
from pairbandit.models.tail import Tail

#: An upper confidence bound is taken of the results to this power, as differences among good ones matter most. Chosen
#: for hits on the five reaction screens of benchmarks/screens.py, with seeds other than the reported ones.
_WARP = 1.5
#: The share of a normal distribution that is more than one sd above its mean.
_BEYOND_ONE_SD = 0.16
#: Hyperparameters fitted to n pairs make variances look too small by a factor of about 1 + this / n. Chosen for the
#: coverage of plates' intervals on the five reaction screens, with seeds other than the reported ones.
_OVERFIT = 12
_FIRST = np.zeros(1, np.int64)


class GaussianProcessModel(Stored):
    """Keeps a log of results, and fits a Gaussian process to it when a prediction is needed.

    `link` holds the rewards' bounds, and `related` the models of earlier screens. Neither those, `assay` nor
    `layout` is saved.
    """

    log: Annotated[ResultLog, Evidence("log")]
    #: These are off in policies that were saved before the model had them, so that those predict as they did.
    detects_yes_no: Annotated[bool, Evidence("detects_yes_no")]
    separates_noise: Annotated[bool, Evidence("separates_noise")]
    _caches = ("_process",)

    def __init__(
        self, shape: tuple[int, ...], link: Link | None = None, related: Sequence["GaussianProcessModel"] = (),
        assay: Assay | None = None, layout: Layout | None = None,
    ) -> None:  # fmt: skip
        self.log, self._link, self._related, self._assay = ResultLog(shape), link or Link(), related, assay or Assay()
        self.detects_yes_no = self.separates_noise = True
        self._layout = layout or Layout()
        self._process: Process | None = None

    @property
    def link(self) -> Link:
        return self._link.suiting(self.log.rewards, self.log.censoring) if self.detects_yes_no else self._link

    @property
    def values(self) -> Array:
        return self.log.rewards

    @property
    def knows_nothing(self) -> bool:
        return len(self.log) == 0 and not self._related

    def learn(self, pair: Pair, reward: float, time: float | None, rng: np.random.Generator) -> None:
        self.learn_many(single_result(pair, reward), rng)

    def learn_many(self, results: Results, rng: np.random.Generator) -> None:
        self.log.add(results)

    def check_room(self, results: Results) -> None:
        left = self.log.sides[0].count_with(results.arms.left, results.rows)
        right = self.log.sides[1].count_with(results.arms.right, results.columns)
        check_limits(left, right, len(self.log) + len(results))

    def see(self, arms: PairArms) -> None:
        """Let these items help to set the features' scales."""
        self.log.sides[0].see(arms.left)
        self.log.sides[1].see(arms.right)

    def posterior_over(self, arms: PairArms, pending: Sequence[Pair], warp: float = 1.0) -> TablePosterior:
        """Return the posterior of the standardised latent results, conditioned on the `pending` points.

        With a `warp`, the results are first scaled to [0, 1] and raised to that power.
        """
        self.see(arms)
        return self._table_posterior(arms, pending, warp)

    def for_ucb(self, arms: PairArms, pending: Sequence[Pair]) -> tuple[TablePosterior, float]:
        """Return the warped posterior, and the factor by which to widen its upper confidence bound.

        If a pair with n results is on offer again, the bound widens from one sd to where the tail is 1 / n as large.
        The tail is Student's t, as the scale is estimated from the tried pairs. Only half of those count as degrees of
        freedom, since they are alike.
        """
        from scipy.special import stdtrit

        posterior = self.posterior_over(arms, pending, _WARP)
        freedom = max(len(self.process().observed.cells) // 2, 1)
        tails = stdtrit(freedom, _BEYOND_ONE_SD / self._most_repeats(arms)), stdtrit(freedom, _BEYOND_ONE_SD)
        return posterior, float(tails[0] / tails[1])

    def forecast(self, arms: PairArms, pending: Sequence[Pair] = ()) -> Forecast:
        """Return the forecast over the rows and columns on offer. The model is not changed."""
        outliers = np.where(self._unconfirmed_outliers(), self.log.rewards - self._training_values(), 0.0)
        rows, columns = self._places_in(arms)
        results = PlacedResults(rows, columns, self.log.rewards, outliers, self._assay.noise == 0)
        process, posterior = self.process(), self._table_posterior(arms, pending, 1.0)
        return forecast_of(process, posterior, results, self.link, self._widening, self._tail)

    def residuals(self) -> Residuals:
        process = self.process()
        means, variances = process.centre + process.unit * process.left_out.means, process.left_out.variances
        expected = estimate_of(self.link, means, self._widening * process.unit**2 * variances, 0.0, True)
        once = slice(len(self.log) // (1 + self._layout.is_mirrored))
        return Residuals(process.unit * process.offsets[process.rows][once], Estimate(*(own[once] for own in expected)))

    def error_sds(self) -> tuple[float, float]:
        """Return the estimated sds of the measurement noise and of the plates' offsets."""
        process = self.process()
        return process.unit * process.kernel.noise**0.5, self._drift**0.5

    def next_results(self, arms: PairArms, pairs: Array) -> Estimate:
        """Predict the results that these pairs would give on a new plate, noise included."""
        left, right = (log.points(items) for log, items in zip(self.log.sides, (arms.left, arms.right)))
        means, variances = self._hidden_at(Cells(left, right, *pairs.T).part(slice(None)))
        noise = self._noise + self._drift  # they will be on a new plate
        return estimate_of(self.link, means, self._widening * variances, self._widening * noise, of_next_result=True)

    def levels(self, arms: PairArms) -> list[list[Array]]:
        """Return, for each side's factors, given or found, a number for the level of each item on offer."""
        self.see(arms)
        sides = zip((log.geometry for log in self.log.sides), self._points(arms))
        return [own.levels(points.blocks) if isinstance(own, Geometry) else [] for own, points in sides]

    def _most_repeats(self, arms: PairArms) -> int:
        """The largest number of results of a pair on offer, and at least 1."""
        _, firsts, counts = np.unique(self.log.places, axis=0, return_index=True, return_counts=True)
        firsts, counts = firsts[counts > 1], counts[counts > 1]
        if len(counts) == 0:
            return 1
        rows, columns = (places[firsts] for places in self._places_in(arms))
        return int(counts[(rows >= 0) & (columns >= 0) & Trimmed(arms.offer).allowed()[rows, columns]].max(initial=1))

    def process(self) -> Process:
        """Return the fitted process, refitting it if the log has changed."""
        if self._process is None or not self._process.is_for(self.log):
            link, related = self.link, [other.process() for other in self._related]
            values, censoring = link.hidden(self._training_values(), self.log.censoring)
            assay = self._assay
            if link.is_yes_no:  # no plate offsets, and the noise counts as known only if it is 0
                assay = replace(assay, plates=None, noise=assay.noise and None)
            self._process = Process(
                self.log, values, censoring, assay, related, self._process, self.separates_noise, self._layout
            )
        return self._process

    def predict_table(self, arms: PairArms) -> Prediction:
        check_limits(*arms.shape, 0)
        posterior, process = self._table_posterior(PairArms(arms.left, arms.right), (), 1.0), self.process()
        means = process.centre + process.unit * posterior.means
        self._restore_outliers(means, arms.left.identities[:, None], arms.right.identities)
        return self._reported(means, process.unit**2 * posterior.variances())

    def predict_pairs(self, pairs: Sequence[Pair]) -> Prediction:
        return self._reported(*self._hidden_at(self._cells_of(pairs)))

    @property
    def _widening(self) -> float:
        return 1 + _OVERFIT / max(len(self.process().observed.cells), 1)

    @property
    def _noise(self) -> float:
        return self.process().unit ** 2 * self.process().kernel.noise

    @property
    def _drift(self) -> float:
        """The variance of the plates' offsets, of which a mirrored kernel has only half."""
        return self.process().unit ** 2 * self.process().kernel.plate * (1 + self._layout.is_mirrored)

    def _points(self, arms: PairArms) -> tuple[Points, Points]:
        left, right = self.log.sides
        return left.points(arms.left)[arms.offer.rows], right.points(arms.right)[arms.offer.columns]

    def _table_posterior(self, arms: PairArms, pending: Sequence[Pair], warp: float) -> TablePosterior:
        points = PendingPoints(self._layout.is_mirrored)
        if pending:
            cells = self._cells_of(pending)
            for row, column in zip(cells.rows, cells.columns):
                points.add(cells.left[row : row + 1], cells.right[column : column + 1])
        return self.process().posterior_over(*self._points(arms), points, 1.0 if self.link.is_yes_no else warp)

    def _places_in(self, arms: PairArms) -> list[Array]:
        """Each result's row and column among those on offer; -1 for an item that is not."""
        sides = zip(self.log.sides, (arms.left, arms.right), (arms.offer.rows, arms.offer.columns), self.log.places.T)
        return [KeyIndex(items.identities[kept]).find(log.identities)[tried] for log, items, kept, tried in sides]

    def _tail(self) -> Tail | None:
        process, is_exact = self.process(), self.log.censoring == EXACT
        if self.link.is_yes_no or not is_exact.any():
            return None
        errors = (self.log.rewards - process.centre) / process.unit - process.left_out.means
        is_exact &= self.log.rewards > self.link.low
        firsts = np.unique(self.log.places[is_exact], axis=0, return_index=True)[1]
        pairs = len(np.unique(self.log.places, axis=0))
        return Tail.of((errors / np.sqrt(self._widening * process.left_out.variances))[is_exact][firsts], pairs)

    def _hidden_at(self, cells: Cells) -> tuple[Array, Array]:
        """Return the means and variances of these pairs' latent values, in the results' units."""
        process = self.process()
        means, variances = process.at(cells)
        means = process.centre + process.unit * means
        self._restore_outliers(means, cells.left.identities[cells.rows], cells.right.identities[cells.columns])
        return means, process.unit**2 * variances

    def _reported(self, means: Array, variances: Array) -> Prediction:
        link = self.link
        if link == Link():
            return Prediction(means, np.sqrt(variances), self._noise**0.5)
        value = estimate_of(link, means, variances, self._noise, of_next_result=False)
        result = link.moments(means, variances + self._noise)
        return Prediction(result.mean, value.sd, float(np.sqrt(max(np.mean(result.variance - value.sd**2), 0.0))))

    def _training_values(self) -> Array:
        """Return the rewards, with each outlier replaced: by the mean of its pair's other results, or a stand-in."""
        values, is_outlier = self.log.rewards.copy(), self._outliers()
        for index in np.flatnonzero(is_outlier):
            repeats = (self.log.places == self.log.places[index]).all(axis=1)
            if (repeats & ~is_outlier).any():
                values[index] = values[repeats & ~is_outlier].mean()
            else:
                values[index] = stand_in(values[index], values[~is_outlier].min(), values[~is_outlier].max())
        return values

    def _outliers(self) -> Array:
        """Mark the outliers. If two are of the same pair, they confirm each other, and then none is marked at all."""
        is_outlier = find_outliers(self.log.rewards)
        if is_outlier.any() and len(np.unique(self.log.places[is_outlier], axis=0)) < np.count_nonzero(is_outlier):
            return np.zeros_like(is_outlier)
        return is_outlier

    def _unconfirmed_outliers(self) -> Array:
        """Mark the outliers that are their pair's only result."""
        is_outlier, places = self._outliers(), self.log.places
        for index in np.flatnonzero(is_outlier):
            is_outlier[index] = np.count_nonzero((places == places[index]).all(axis=1)) == 1
        return is_outlier

    def _restore_outliers(self, means: Array, lefts: Array, rights: Array) -> None:
        """Overwrite `means` with each outlier that no repeat contradicts, at that outlier's own pair.

        `lefts` and `rights` are the identities of the items that `means` is for.
        """
        (left, right), unconfirmed = self.log.sides, self._unconfirmed_outliers()
        for (row, column), reward in zip(self.log.places[unconfirmed], self.log.rewards[unconfirmed]):
            means[(lefts == left.identities[row]) & (rights == right.identities[column])] = reward

    def _cells_of(self, pairs: Sequence[Pair]) -> Cells:
        sides, places = [], []
        for side, log in enumerate(self.log.sides):
            keys = [pair.fingerprints[side] for pair in pairs]
            _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
            items = [_single_items(pairs[first])[side] for first in firsts]
            features, identities = np.vstack([i.features for i in items]), np.hstack([i.identities for i in items])
            sides.append(Points(log.geometry.place(features), identities))
            places.append(rows)
        return Cells(sides[0], sides[1], places[0], places[1])


def single_result(pair: Pair, reward: float) -> Results:
    return Results(PairArms(*_single_items(pair)), _FIRST, _FIRST, np.array([reward]))


def check_limits(left: int, right: int, results: int) -> None:
    if max(left, right) > MAX_ITEMS or left * right > MAX_PAIRS or results > MAX_RESULTS:
        size = f"{results:,} results" if results > MAX_RESULTS else f"{left:,} x {right:,} items"
        raise TooLargeError(
            f"{size} are past KernelUCB's limits of {MAX_ITEMS:,} items a side, {MAX_PAIRS:,} pairs and "
            f"{MAX_RESULTS:,} results; use LowRankThompson, which has none"
        )


def _single_items(pair: Pair) -> tuple[Items, Items]:
    return (
        Items(pair.x[None], None if pair.left_id is None else [pair.left_id]),
        Items(pair.z[None], None if pair.right_id is None else [pair.right_id]),
    )
