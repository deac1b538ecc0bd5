"""The kernel model as rules see it: it takes results, and shows a Gaussian view."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.offer import Trimmed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import TooLargeError
from pairbandit.models.far_values import far_values, stand_in
from pairbandit.models.forecast import Estimate, Forecast, estimate_of
from pairbandit.models.interface import ProcessView
from pairbandit.models.kernel.covariance import Cells, Points
from pairbandit.models.kernel.history import ResultLog
from pairbandit.models.kernel.process import Process
from pairbandit.models.kernel.promises import Promises
from pairbandit.models.key_index import KeyIndex
from pairbandit.models.links import Link
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results

MAX_ITEMS, MAX_PAIRS, MAX_RESULTS = 50_000, 25_000_000, 2_000_000
#: The share of the fitted noise that is taken for a pair's own quirk, and the replicates that halve that share.
#: Measured screens ask for a high share; the rest keeps a lone result from being certain.
_QUIRK, _TELLING_REPEATS = 0.9, 4
#: Weights fitted to n pairs make variances look too small by a factor of about 1 + this / n. Chosen for the coverage
#: of plates' intervals on the five reaction screens, with seeds other than the reported ones.
_OVERFIT = 12
#: A measured yes is all on one side of the limit, which a Gaussian only shows once this share of its sd is gone.
_ONE_SIDED = 0.75
_FIRST = np.zeros(1, np.int64)


class KernelModel(Stored):
    """`link` holds the rewards' bounds. `related` models are of earlier screens, and are not saved."""

    log: Annotated[ResultLog, Evidence("log")]
    #: Off in policies from format 1, so that they predict as they did.
    detects_yes_no: Annotated[bool, Evidence("detects_yes_no")]
    _caches = ("_processes",)

    def __init__(self, shape: tuple[int, ...], link: Link | None = None, related: Sequence["KernelModel"] = ()) -> None:
        self.log, self._link, self._related = ResultLog(shape), link or Link(), related
        self.detects_yes_no = True
        self._processes: dict[float, Process] | None = None

    @property
    def link(self) -> Link:
        return self._link.suiting(self.log.rewards, self.log.censoring) if self.detects_yes_no else self._link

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

    def view(self, arms: PairArms, pending: Sequence[Pair], warp: float = 1.0) -> ProcessView:
        """Of the standardised hidden results. With a `warp`, they are first put in [0, 1] and raised to that power."""
        self.see(arms)
        return self._view(arms, pending, warp)

    def forecast(self, arms: PairArms, pending: Sequence[Pair] = ()) -> Forecast:
        """Over the rows and columns on offer. It changes nothing.

        Without replicates, noise cannot be told from a quirk of the pair, so a result is mostly taken at its word.
        """
        view, process = self._view(arms, pending, 1.0), self.process()
        observed, noise, unit = process.observed, process.kernel.noise, process.unit
        quirk = noise * _QUIRK / (1 + np.sum(observed.counts - 1) / _TELLING_REPEATS)
        sides = zip(
            (arms.left, arms.right), (arms.offer.rows, arms.offer.columns), (observed.cells.left, observed.cells.right)
        )
        rows, columns = (KeyIndex(items._identities[kept]).find(tried.identities) for items, kept, tried in sides)
        rows, columns = rows[observed.cells.rows], columns[observed.cells.columns]
        here = (rows >= 0) & (columns >= 0)
        cells, which = np.unique(rows[here] * view.means.shape[1] + columns[here], return_inverse=True)
        precisions = 1 / observed.variances(noise - quirk)[here]
        total = np.bincount(which, precisions, len(cells))
        share = quirk * total / (1 + quirk * total)
        means, slopes, own = view.means.copy(), np.ones(view.means.shape), np.full(view.means.shape, quirk)
        means.flat[cells] += share * (
            np.bincount(which, precisions * observed.means[here], len(cells)) / total - means.flat[cells]
        )
        narrowing = 1 - _ONE_SIDED * quirk / noise if self.link.is_yes_no else 1.0
        slopes.flat[cells], own.flat[cells] = narrowing * (1 - share), narrowing**2 * quirk * (1 - share)
        measured = np.zeros(means.shape, bool)
        measured.flat[cells] = True
        means = process.centre + unit * means
        self._restore_far(
            means, arms.left._identities[arms.offer.rows, None], arms.right._identities[arms.offer.columns]
        )
        unit *= self._widening**0.5
        return Forecast(view, means, unit * slopes, unit**2 * own, unit**2 * (noise - quirk), self.link, measured, unit)

    def next_results(self, pairs: Sequence[Pair]) -> Estimate:
        """Of the results that these pairs would give."""
        means, variances = self._hidden_at(pairs)
        return estimate_of(
            self.link, means, self._widening * variances, self._widening * self._noise, of_next_result=True
        )

    def levels(self, arms: PairArms) -> list[list[Array]]:
        """For each side's factors, given or found, a number for the level of each item on offer."""
        self.see(arms)
        return [log.geometry.levels(points.blocks) for log, points in zip(self.log.sides, self._points(arms))]

    def most_repeats(self, arms: PairArms) -> int:
        """The largest number of results of a pair on offer, and at least 1."""
        places, counts = np.unique(self.log.places, axis=0, return_counts=True)
        places, counts = places[counts > 1], counts[counts > 1]
        if len(counts) == 0:
            return 1
        sides = zip(self.log.sides, (arms.left, arms.right), (arms.offer.rows, arms.offer.columns), places.T)
        rows, columns = (
            KeyIndex(items._identities[kept]).find(log.identities[tried]) for log, items, kept, tried in sides
        )
        return int(counts[(rows >= 0) & (columns >= 0) & Trimmed(arms.offer).allowed()[rows, columns]].max(initial=1))

    def process(self, warp: float = 1.0) -> Process:
        kept, link = self._processes or {}, self.link
        self._processes, warp = kept, 1.0 if link.is_yes_no else warp
        if warp not in kept or not kept[warp].is_for(self.log):
            values, censoring = link.hidden(self._believed(), self.log.censoring)
            if warp != 1 and len(values):
                values = ((values - values.min()) / (np.ptp(values) or 1.0)) ** warp
            related = [other.process(warp) for other in self._related]
            kept[warp] = Process(self.log, values, censoring, related, kept.get(warp))
        return kept[warp]

    def predict_table(self, arms: PairArms) -> Prediction:
        check_limits(*arms.shape, 0)
        view, process = self._view(PairArms(arms.left, arms.right), (), 1.0), self.process()
        means = process.centre + process.unit * view.means
        self._restore_far(means, arms.left._identities[:, None], arms.right._identities)
        return self._reported(means, process.unit**2 * view.variances())

    def predict_pairs(self, pairs: Sequence[Pair]) -> Prediction:
        return self._reported(*self._hidden_at(pairs))

    @property
    def _widening(self) -> float:
        return 1 + _OVERFIT / max(len(self.process().observed.cells), 1)

    @property
    def _noise(self) -> float:
        return self.process().unit ** 2 * self.process().kernel.noise

    def _points(self, arms: PairArms) -> tuple[Points, Points]:
        left, right = self.log.sides
        return left.points(arms.left)[arms.offer.rows], right.points(arms.right)[arms.offer.columns]

    def _view(self, arms: PairArms, pending: Sequence[Pair], warp: float) -> ProcessView:
        promises = Promises()
        if pending:
            cells = self._cells_of(pending)
            for row, column in zip(cells.rows, cells.columns):
                promises.add(cells.left[row : row + 1], cells.right[column : column + 1])
        return self.process(warp).view(*self._points(arms), promises)

    def _hidden_at(self, pairs: Sequence[Pair]) -> tuple[Array, Array]:
        cells, process = self._cells_of(pairs), self.process()
        means, variances = process.at(cells)
        means = process.centre + process.unit * means
        self._restore_far(means, cells.left.identities[cells.rows], cells.right.identities[cells.columns])
        return means, process.unit**2 * variances

    def _reported(self, means: Array, variances: Array) -> Prediction:
        link = self.link
        if link == Link():
            return Prediction(means, np.sqrt(variances), self._noise**0.5)
        value, result = (
            estimate_of(link, means, variances, self._noise, False),
            link.moments(means, variances + self._noise),
        )
        return Prediction(result.mean, value.sd, float(np.sqrt(max(np.mean(result.variance - value.sd**2), 0.0))))

    def _believed(self) -> Array:
        """The rewards, with a far one replaced: by its pair's other results if it has any, or else by a stand-in."""
        values, far = self.log.rewards.copy(), self._far()
        for index in np.flatnonzero(far):
            repeats = (self.log.places == self.log.places[index]).all(axis=1)
            if (repeats & ~far).any():
                values[index] = values[repeats & ~far].mean()
            else:
                values[index] = stand_in(values[index], values[~far].min(), values[~far].max())
        return values

    def _far(self) -> Array:
        """A far reward that a second one of its pair confirms is no longer in doubt, and nor then are the others."""
        far = far_values(self.log.rewards)
        return far & (len(np.unique(self.log.places[far], axis=0)) == np.count_nonzero(far)) if far.any() else far

    def _restore_far(self, means: Array, lefts: Array, rights: Array) -> None:
        """A far result that nothing contradicts is predicted for its own pair. The pairs' identities are given."""
        log = self.log
        for index in np.flatnonzero(self._far()):
            row, column = log.places[index]
            if np.count_nonzero((log.places == (row, column)).all(axis=1)) == 1:
                is_own = (lefts == log.sides[0].identities[row]) & (rights == log.sides[1].identities[column])
                means[is_own] = log.rewards[index]

    def _cells_of(self, pairs: Sequence[Pair]) -> Cells:
        sides, places = [], []
        for side, log in enumerate(self.log.sides):
            keys = [pair._fingerprints[side] for pair in pairs]
            _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
            items = [_single_items(pairs[first])[side] for first in firsts]
            features, identities = np.vstack([i.features for i in items]), np.hstack([i._identities for i in items])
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
