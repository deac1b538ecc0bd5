"""The kernel model as rules see it: it takes results, and shows a Gaussian view."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import TooLargeError
from pairbandit.models.far_values import far_values, stand_in
from pairbandit.models.kernel.covariance import Cells, Points
from pairbandit.models.kernel.exact import ExactTable
from pairbandit.models.kernel.history import ResultLog
from pairbandit.models.kernel.iterative import SampledTable
from pairbandit.models.kernel.process import Process
from pairbandit.models.key_index import KeyIndex
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results

MAX_ITEMS, MAX_PAIRS, MAX_RESULTS = 50_000, 25_000_000, 2_000_000
_FIRST = np.zeros(1, np.int64)


class KernelModel(Stored):
    log: Annotated[ResultLog, Evidence("log")]
    _caches = ("_processes",)

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.log = ResultLog(shape)
        self._processes: dict[float, Process] | None = None

    def learn(self, pair: Pair, reward: float, time: float | None, rng: np.random.Generator) -> None:
        self.learn_many(single_result(pair, reward), rng)

    def learn_many(self, results: Results, rng: np.random.Generator) -> None:
        self.log.add(results.arms.left, results.arms.right, results.rows, results.columns, results.rewards)

    def check_room(self, results: Results) -> None:
        left = self.log.sides[0].count_with(results.arms.left, results.rows)
        right = self.log.sides[1].count_with(results.arms.right, results.columns)
        check_limits(left, right, len(self.log) + len(results))

    def view(self, arms: PairArms, pending: Sequence[Pair], warp: float = 1.0) -> "KernelView":
        """Of the standardised rewards. With a `warp`, they are first scaled to [0, 1] and raised to that power."""
        logs, offer = self.log.sides, arms.offer
        for log, items in zip(logs, (arms.left, arms.right)):
            log.reference.absorb(items.features)
        left, right = logs[0].points(arms.left)[offer.rows], logs[1].points(arms.right)[offer.columns]
        table = self.process(warp).posterior(len(left) * len(right)).table(left, right)
        for pair in pending:
            table.expect(*(log.points(items) for log, items in zip(logs, _single_items(pair))))
        return KernelView(table, left, right)

    def most_repeats(self, arms: PairArms) -> int:
        """The largest number of results of a pair on offer, and at least 1."""
        places, counts = np.unique(self.log.places, axis=0, return_counts=True)
        places, counts = places[counts > 1], counts[counts > 1]
        if len(counts) == 0:
            return 1
        rows, columns = (
            KeyIndex(items._identities).find(log.identities[tried])
            for log, items, tried in zip(self.log.sides, (arms.left, arms.right), places.T)
        )
        return int(counts[(rows >= 0) & (columns >= 0) & arms.offer.allowed[rows, columns]].max(initial=1))

    def process(self, warp: float = 1.0) -> Process:
        kept = self._processes = self._processes or {}
        if warp not in kept or not kept[warp].is_for(self.log):
            values = self._believed()
            if warp != 1 and len(values):
                values = ((values - values.min()) / (np.ptp(values) or 1.0)) ** warp
            kept[warp] = Process(self.log, values, kept.get(warp))
        return kept[warp]

    def predict_table(self, arms: PairArms) -> Prediction:
        check_limits(*arms.shape, 0)
        process, (left, right) = self.process(), self.log.sides
        table = process.posterior(arms.shape[0] * arms.shape[1]).table(left.points(arms.left), right.points(arms.right))
        return self._in_raw_units(table.means, table.variances, arms.left._identities[:, None], arms.right._identities)

    def predict_pairs(self, pairs: Sequence[Pair]) -> Prediction:
        cells = self._cells_of(pairs)
        identities = cells.left.identities[cells.rows], cells.right.identities[cells.columns]
        return self._in_raw_units(*self.process().posterior().at(cells), *identities)

    def _believed(self) -> Array:
        """The rewards, with a far one replaced: by its pair's other results if it has any, or else by a stand-in."""
        values, far = self.log.rewards.copy(), far_values(self.log.rewards)
        for index in np.flatnonzero(far):
            repeats = (self.log.places == self.log.places[index]).all(axis=1)
            if (repeats & ~far).any():
                values[index] = values[repeats & ~far].mean()
            else:
                values[index] = stand_in(values[index], values[~far].min(), values[~far].max())
        return values

    def _in_raw_units(self, means: Array, variances: Array, lefts: Array, rights: Array) -> Prediction:
        """A far result that nothing contradicts is predicted for its own pair, whose identities are given."""
        process, log = self.process(), self.log
        means, far = process.centre + process.unit * means, far_values(log.rewards)
        for row, column in log.places[far]:
            repeats = (log.places == (row, column)).all(axis=1)
            if far[repeats].all():
                is_own = (lefts == log.sides[0].identities[row]) & (rights == log.sides[1].identities[column])
                means[is_own] = log.rewards[repeats].mean()
        return Prediction(means, process.unit * np.sqrt(variances), process.unit * process.kernel.noise**0.5)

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


class KernelView:
    def __init__(self, table: ExactTable | SampledTable, left: Points, right: Points) -> None:
        self._table, self._left, self._right, self.means = table, left, right, table.means

    def variances(self) -> Array:
        return self._table.variances

    def expect(self, cell: int) -> None:
        row, column = divmod(cell, len(self._right))
        self._table.expect(self._left[row : row + 1], self._right[column : column + 1])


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
