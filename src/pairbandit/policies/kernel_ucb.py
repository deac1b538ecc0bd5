"""The default for expensive experiments: the bilinear model in kernel features."""

from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.arms.ties import tied_best
from pairbandit.errors import TooLargeError
from pairbandit.models.kernel_model import KernelModel
from pairbandit.models.pair_kernel import Cells, Evidence, Points
from pairbandit.models.prediction import Prediction
from pairbandit.models.result_log import ResultLog
from pairbandit.models.results import Results
from pairbandit.policies.base import ALL_CAPABILITIES, BasePolicy
from pairbandit.policies.batch import BatchRequest, fill_batch
from pairbandit.policies.propensity import Lottery

MAX_ITEMS, MAX_PAIRS, MAX_RESULTS = 50_000, 25_000_000, 2_000_000
_FIRST = np.zeros(1, np.int64)
_WARP = 1.5
_TAIL = 0.16  # of a normal distribution, beyond one sd


class KernelUCB(BasePolicy):
    """Optimism under a Gaussian process with the covariance c + a K_L + b K_R + g K_L K_R.

    Each side's K mixes an RBF kernel on standardised features with the identity, so an item can differ from
    its neighbours, and a side needs no features. All weights are fitted to the results so far. Features and
    rewards may be in any units.

    It plays the highest mean + `exploration` * sd of the reward to the power 1.5, with the rewards so far
    scaled to [0, 1]: differences among good results matter more than those among poor ones. Where a pair
    that already has several results is on offer again, the bound widens with their number, so that a long run
    does not stick on it. `predict` comes from a second fit, to the rewards as they are. Inference is exact
    up to 2,500 distinct pairs, and by conjugate gradients and sampling beyond. No regret bound is claimed.

    >>> import pairbandit as pb
    >>> arms = pb.PairArms(pb.Items(None, ids=["a", "b", "c"]), pb.Items(None, ids=["x", "y", "z"]))
    >>> sorted(pair.left_id for pair in pb.KernelUCB(seed=0).select_batch(arms, 3))
    ['a', 'b', 'c']
    """

    capabilities = ALL_CAPABILITIES - {"continuous_arms", "matrix_arms"}
    _caches = (*BasePolicy._caches, "_chooser", "_predictor")
    _needs_features = False

    def __init__(self, *, exploration: float = 1.0, seed: Any = None) -> None:
        self.exploration = _checks.non_negative("exploration", exploration)
        self._chooser: KernelModel | None = None
        self._predictor: KernelModel | None = None
        super().__init__(seed)

    def _start(self, shape: tuple[int, ...]) -> None:
        self._log = ResultLog(shape)

    def _check_arms(self, arms: PairArms) -> None:
        _check_limits(len(arms._rows), len(arms._columns), 0)

    def _check_result(self, pair: Pair, reward: float) -> None:
        self._check_results(Results(PairArms(*_single_items(pair)), _FIRST, _FIRST, np.array([reward])))

    def _check_results(self, results: Results) -> None:
        log = ResultLog(results.arms._shape) if self._shape is None else self._log
        left = log.sides[0].count_with(results.arms.left, results.rows)
        _check_limits(left, log.sides[1].count_with(results.arms.right, results.columns), len(log) + len(results))

    def _update(self, pair: Pair, reward: float, time: float | None) -> None:
        self._log.add(*_single_items(pair), _FIRST, _FIRST, np.array([reward]))

    def _update_many(self, results: Results) -> None:
        self._log.add(results.arms.left, results.arms.right, results.rows, results.columns, results.rewards)

    def _select(self, arms: PairArms) -> Pair:
        return self._select_batch(BatchRequest(arms, 1))[0]

    def _batch_cells(self, request: BatchRequest) -> Array:
        return fill_batch(_KernelOutlook(self, request), request, self._rng)

    def _lottery(self, request: BatchRequest, draws: int) -> Lottery:
        if request.count > 1:
            return super()._lottery(request, draws)
        return request.arms._from_within(tied_best(request.offered(_KernelOutlook(self, request).scores())))[:, None]

    def _choosing_model(self) -> KernelModel:
        if self._chooser is None or not self._chooser.is_for(self._log):
            rewards = self._log.rewards
            scaled = (rewards - rewards.min()) / (np.ptp(rewards) or 1.0) if len(rewards) else rewards
            self._chooser = KernelModel(self._log, scaled**_WARP, self._chooser)
        return self._chooser

    def _predicting_model(self) -> KernelModel:
        if self._predictor is None or not self._predictor.is_for(self._log):
            self._predictor = KernelModel(self._log, self._log.rewards, self._predictor)
        return self._predictor

    def _predict_table(self, arms: PairArms) -> Prediction:
        _check_limits(*arms.shape, 0)
        model, (left, right) = self._predicting_model(), self._log.sides
        table = model.posterior(arms.shape[0] * arms.shape[1]).table(left.points(arms.left), right.points(arms.right))
        return _in_raw_units(model, table.means, table.variances)

    def _predict_pairs(self, pairs: list[Pair]) -> Prediction:
        model = self._predicting_model()
        return _in_raw_units(model, *model.posterior().at(self._cells_of(pairs)))

    def _cells_of(self, pairs: list[Pair]) -> Cells:
        sides, places = [], []
        for side, log in enumerate(self._log.sides):
            keys = [pair._fingerprints[side] for pair in pairs]
            _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
            items = [_single_items(pairs[first])[side] for first in firsts]
            features, identities = np.vstack([i.features for i in items]), np.hstack([i._identities for i in items])
            sides.append(Points(log.geometry.place(features), identities))
            places.append(rows)
        return Cells(sides[0], sides[1], places[0], places[1])


class _KernelOutlook:
    def __init__(self, policy: KernelUCB, request: BatchRequest) -> None:
        arms, logs = request.arms, policy._log.sides
        for log, items in zip(logs, (arms.left, arms.right)):
            log.reference.absorb(items.features)
        self.left, self.right = logs[0].points(arms.left)[arms._rows], logs[1].points(arms.right)[arms._columns]
        model = policy._choosing_model()
        self.table = model.posterior(len(self.left) * len(self.right)).table(self.left, self.right)
        self.exploration = policy.exploration * _widening(
            self._most_repeats(model.evidence, request), len(model.evidence.cells)
        )
        # With nothing known, a first batch uses every item once before it uses any twice.
        self.uses = np.zeros(self.table.means.shape) if len(policy._log) == 0 else None
        for pair in request.pending:
            left, right = _single_items(pair)
            self._expect(logs[0].points(left), logs[1].points(right))

    def _most_repeats(self, evidence: Evidence, request: BatchRequest) -> int:
        """The largest number of results of a pair on offer, and at least 1."""
        cells, most = evidence.cells, 1
        if len(cells) and evidence.counts.max() > 1:
            rows = _places(cells.left, self.left)[cells.rows]
            columns = _places(cells.right, self.right)[cells.columns]
            offered = np.isfinite(request.offered(np.zeros(self.table.means.shape))).reshape(self.table.means.shape)
            most = evidence.counts[(rows >= 0) & (columns >= 0) & offered[rows, columns]].max(initial=1)
        return most

    def scores(self) -> Array:
        spread = np.sqrt(self.table.variances)
        return self.table.means + self.exploration * spread if self.uses is None else spread - 2 * self.uses

    def expect(self, cell: int) -> None:
        row, column = divmod(cell, len(self.right))
        self._expect(self.left[row : row + 1], self.right[column : column + 1])

    def _expect(self, left: Points, right: Points) -> None:
        self.table.expect(left, right)
        if self.uses is not None:
            self.uses[self.left.identities == left.identities] += 1
            self.uses[:, self.right.identities == right.identities] += 1


def _widening(repeats: int, tried_pairs: int) -> float:
    """From one sd to a tail 1 / repeats as large. The tail is Student's, as the scale comes from the tried pairs."""
    from scipy.special import stdtrit

    freedom = max(tried_pairs // 2, 1)  # half, since similar pairs are tried
    return float(stdtrit(freedom, _TAIL / repeats) / stdtrit(freedom, _TAIL))


def _places(tried: Points, offered: Points) -> Array:
    """Where each tried item is among those on offer, or -1."""
    rows = {identity: row for row, identity in enumerate(offered.identities.tolist())}
    return np.array([rows.get(identity, -1) for identity in tried.identities.tolist()])


def _single_items(pair: Pair) -> tuple[Items, Items]:
    return (
        Items(pair.x[None], None if pair.left_id is None else [pair.left_id]),
        Items(pair.z[None], None if pair.right_id is None else [pair.right_id]),
    )


def _in_raw_units(model: KernelModel, means: Array, variances: Array) -> Prediction:
    unit = model.unit
    return Prediction(model.centre + unit * means, unit * np.sqrt(variances), unit * model.kernel.noise**0.5)


def _check_limits(left: int, right: int, results: int) -> None:
    if max(left, right) > MAX_ITEMS or left * right > MAX_PAIRS or results > MAX_RESULTS:
        size = f"{results:,} results" if results > MAX_RESULTS else f"{left:,} x {right:,} items"
        raise TooLargeError(
            f"{size} are past KernelUCB's limits of {MAX_ITEMS:,} items a side, {MAX_PAIRS:,} pairs and "
            f"{MAX_RESULTS:,} results; use LowRankThompson, which has none"
        )
