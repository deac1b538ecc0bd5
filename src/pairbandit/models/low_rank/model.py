"""The low-rank model as a policy uses it: it takes raw results, and gives samples and predictions.

The formula is in this package's docstring.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Annotated, ClassVar

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.clock import Clock
from pairbandit.models.low_rank.clicks import ClickPosterior
from pairbandit.models.low_rank.coordinates import Frame
from pairbandit.models.low_rank.early_results import EarlyResults
from pairbandit.models.low_rank.outliers import HeldOutliers, Outlier
from pairbandit.models.low_rank.pair_table import pair_key
from pairbandit.models.low_rank.posterior import LowRankPosterior, Rows
from pairbandit.models.low_rank.predictor import Predictor
from pairbandit.models.low_rank.real_rewards import RealPosterior
from pairbandit.models.low_rank.reduction import Reduction, reductions_for
from pairbandit.models.low_rank.sample import LowRankSample, Side
from pairbandit.models.low_rank.tangent import SingularBasis
from pairbandit.models.outliers import find_outliers, is_outlier
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results

#: The rewards' origin and usual range are estimated afresh after each result, until there are this many.
_FIRST_RESULTS = 32
#: While a reduction may still change, the raw results are kept, up to this many numbers (32 MB).
_MOST_KEPT = 4_000_000
#: Rewards that lie this many times their range from 0 are measured from the first of them. Otherwise the noise would be
#: lost to rounding in their sum of squares.
_REMOTE = 100.0


class LowRankModel(Stored):
    """Prepares raw results for the posterior: it reduces the features, subtracts `_origin` and holds back outliers.

    The early results are also kept raw, so that they can be learned again when a reduction or the origin changes.
    """

    _reductions: Annotated[list[Reduction], Evidence("reductions")]
    _early: Annotated[EarlyResults, Evidence("opening")]
    _origin: Annotated[float, Evidence("origin")]
    _outliers: Annotated[HeldOutliers, Evidence("doubts")]
    _posterior: Annotated[LowRankPosterior, Evidence("posterior")]
    _caches: ClassVar[tuple[str, ...]] = ("_seen", "_sides", "_predictor")

    def __init__(self, shape: tuple[int, ...], clicks: bool, clock: Clock | None) -> None:
        self._clicks, self._clock = clicks, clock
        self._reductions, self._early, self._origin = reductions_for(shape), EarlyResults(*shape), 0.0
        self._seen: dict[int, tuple[Items, Array]] | None = None
        self._sides: tuple[PairArms, Side, Side] | None = None
        self._predictor: Predictor | None = None
        self._reset([Frame(reduction.dimension) for reduction in self._reductions])

    @property
    def results(self) -> int:
        return self._posterior.results

    def learn(self, pair: Pair, reward: float, time: float | None, rng: np.random.Generator) -> None:
        weight = 1.0
        if self._clock is not None:
            weight = float(self._faded(None if time is None else np.array([time]), 1)[0])
        posterior, self._predictor = self._posterior, None
        if self._early.is_open:
            rows = Rows(np.array([pair.fingerprints]), pair.x[None], pair.z[None], *np.array([[reward], [weight]]))
            if self._learned_again_with(rows, rng):
                return
        (left, right), reward = self._reductions, reward - self._origin
        x, z = (pair.x, pair.z) if left.projection is right.projection is None else (left(pair.x), right(pair.z))
        if not posterior.lowest < reward < posterior.highest:
            if self._knows_usual_range() and is_outlier(reward, posterior.lowest, posterior.highest):
                return self._outliers.hold(Outlier(pair.fingerprints, x, z, reward, weight), posterior)
            posterior.widen(reward, reward)
        posterior.prepare_to_add(rng)
        key = pair_key(*pair.fingerprints)
        posterior.add(key, x, z, reward, weight)
        if self._outliers.held:
            self._outliers.refute(np.array([key]), posterior)
            self._outliers.review(posterior)

    def learn_many(self, results: Results, rng: np.random.Generator) -> None:
        arms, self._predictor = results.arms, None
        self._see_arms(arms, rng)
        weights = np.ones(len(results)) if self._clock is None else self._faded(results.times, len(results))
        fingerprints = [arms.left.fingerprints[results.rows], arms.right.fingerprints[results.columns]]
        rows = Rows(np.column_stack(fingerprints), *results.vectors(), results.rewards, weights)
        if not (self._early.is_open and self._learned_again_with(rows, rng)):
            self._add_many(rows, self._outliers_among(results.rewards - self._origin), rng)

    def sample(self, arms: PairArms, rng: np.random.Generator, *, may_repeat: bool = False) -> LowRankSample:
        """Draw from the posterior. With `may_repeat`, the last terms are reused if little has been learned since."""
        _, left, right = self._sides_of(arms, rng)
        posterior = self._posterior
        if may_repeat:
            posterior.draw_for_request(rng)
        else:
            posterior.draw(rng)
        terms, departures = posterior.chain.terms, posterior.departures(rng)
        outliers = self._outlier_rewards(arms) if self._outliers.held else {}
        return LowRankSample(arms, terms, left, right, self._origin, posterior.unit, departures, outliers)

    def sample_on_spheres(self, dimensions: tuple[int, int], rng: np.random.Generator) -> Array:
        """Draw the matrix for arms on spheres. It acts on [1, x] and [1, z], and is right up to scale and offset."""
        if not all(frame.settled for frame in self._posterior.frames):
            poles = [np.vstack([np.eye(size), -np.eye(size)]) for size in dimensions]
            self._see_arms(PairArms(*poles), rng)
            for frame in self._posterior.frames:
                frame.settled = True
        self._posterior.refit_frames(1.0)
        self._posterior.draw(rng)
        left, right = (
            _in_raw_features(vectors, frame, reduction)
            for vectors, frame, reduction in zip(self._posterior.chain.terms, self._posterior.frames, self._reductions)
        )
        return (left.T * self._posterior.chain.scales) @ right

    def theta(self) -> Array:
        predictor = self._current_predictor()
        left, right = (
            _in_raw_features(np.eye(frame.dimension + 1), frame, reduction)[:, 1:]
            for frame, reduction in zip(predictor.frames, self._reductions)
        )
        return left.T @ predictor.draws.matrices.mean(axis=0) @ right

    def rank(self) -> int:
        return SingularBasis.of(self._current_predictor().draws).rank

    def predict_table(self, arms: PairArms) -> Prediction:
        def keys() -> Array:
            return pair_key(arms.left.fingerprints[:, None], arms.right.fingerprints)

        return self._predicted(*arms.offer.features, keys, as_table=True)

    def predict_pairs(self, pairs: Sequence[Pair]) -> Prediction:
        xs, zs = np.array([pair.x for pair in pairs]), np.array([pair.z for pair in pairs])
        return self._predicted(xs, zs, lambda: np.array([pair_key(*p.fingerprints) for p in pairs]), as_table=False)

    def _predicted(self, xs: Array, zs: Array, keys: Callable[[], Array], as_table: bool) -> Prediction:
        model = self
        if self._posterior.results == 0:  # only the items asked about can set the features' scales
            model = copy.deepcopy(self)
            for side, vectors in enumerate((xs, zs)):
                model._see(side, vectors, np.random.default_rng(0))
        left, right = model._reductions
        prediction = model._current_predictor().predict(left(xs), right(zs), keys, as_table)
        for outlier in self._outliers.unrefuted():
            prediction.mean[keys() == outlier.key] = outlier.reward
        return Prediction(self._origin + prediction.mean, prediction.sd, prediction.noise_sd)

    def _current_predictor(self) -> Predictor:
        self._predictor = self._predictor or Predictor(self._posterior)
        return self._predictor

    # Items.

    def _sides_of(self, arms: PairArms, rng: np.random.Generator) -> tuple[PairArms, Side, Side]:
        """Return the arms and their two `Side`s, which are cached until the arms change or a frame is refitted."""
        (first, second), last = self._posterior.frames, self._sides
        if last and last[0] is arms and last[1].scale is first.scale and last[2].scale is second.scale:
            return last
        left, right = self._see_arms(arms, rng)
        first, second = self._posterior.frames
        self._sides = arms, Side(left, first.centre, first.scale), Side(right, second.centre, second.scale)
        return self._sides

    def _see_arms(self, arms: PairArms, rng: np.random.Generator) -> tuple[Array, Array]:
        """Let the reductions and frames see any `Items` that are new. Returns the two sides' reduced features."""
        seen = self._seen = self._seen or {}
        for side, items in ((0, arms.left), (1, arms.right)):
            if side not in seen or seen[side][0] is not items:
                seen[side], self._predictor = (items, self._see(side, items.features, rng)), None
        return seen[0][1], seen[1][1]

    def _see(self, side: int, vectors: Array, rng: np.random.Generator) -> Array:
        if self._early.is_open and self._reduction_moved(side, vectors):
            self._learn_again(rng)
        reduced = self._reductions[side](vectors)
        reduced.flags.writeable = False  # like raw features, so that Numba compiles one version for both
        self._posterior.see(side, reduced)
        return reduced

    def _reduction_moved(self, side: int, vectors: Array) -> bool:
        """Show items to a side's reduction, and return whether it was refitted.

        If it was, the side has a new frame, and the caller must learn the results again.
        """
        reduction = self._reductions[side]
        if not reduction.see(vectors):
            return False
        frame = self._posterior.frames[side] = Frame(reduction.dimension)
        frame.see(reduction(reduction.sample.vectors))
        if self._seen:
            self._seen.pop(side, None)
        return True

    def _outlier_rewards(self, arms: PairArms) -> dict[int, float]:
        """Map the cell of each believed outlier that is on offer to its reward. Cells are of the whole table."""
        rewards, offer = {}, arms.offer
        for outlier in self._outliers.believed(self._posterior):
            rows = offer.rows[arms.left.fingerprints[offer.rows] == outlier.fingerprints[0]]
            columns = offer.columns[arms.right.fingerprints[offer.columns] == outlier.fingerprints[1]]
            if len(rows) and len(columns):
                rewards[int(rows[0] * offer.shape[1] + columns[0])] = outlier.reward
        return rewards

    # Results.

    def _faded(self, times: Array | None, count: int) -> Array:
        """Advance the clock, and discount the earlier results. Returns the weights of the new ones."""
        assert self._clock is not None
        factor, weights = self._clock.advance(times, count)
        self._posterior.fade(factor)
        self._outliers.fade(factor)
        self._early.weights *= factor
        return weights

    def _learned_again_with(self, rows: Rows, rng: np.random.Generator) -> bool:
        """Add `rows` to the early results, and return whether all of those were then learned again.

        They are if a reduction or the origin has changed, or if there are outliers among the first results.
        """
        early, is_among_first = self._early, self._early.size < _FIRST_RESULTS
        early.add(rows)
        changed = any([self._reduction_moved(0, rows.xs), self._reduction_moved(1, rows.zs)])
        if is_among_first and not changed:
            origin, is_outlying = _origin_and_outliers(early.rewards[: early.size])
            changed = origin != self._origin or bool(is_outlying.any() or self._outliers.held)
        if changed:
            self._learn_again(rng)
        is_needed = any(reduction.is_provisional for reduction in self._reductions)
        is_full = early.size * (rows.xs.shape[1] + rows.zs.shape[1]) > _MOST_KEPT
        if early.size >= _FIRST_RESULTS and (is_full or not is_needed):
            early.close()
        return changed

    def _learn_again(self, rng: np.random.Generator) -> None:
        rows = self._early.rows
        self._reset(self._posterior.frames)
        if len(rows.rewards):
            self._origin, is_outlying = _origin_and_outliers(rows.rewards)
            for side, vectors in enumerate((rows.xs, rows.zs)):
                self._posterior.see(side, self._reductions[side](vectors))
            self._add_many(rows, is_outlying, rng)

    def _reset(self, frames: list[Frame]) -> None:
        self._posterior = ClickPosterior(frames) if self._clicks else RealPosterior(frames, self._clock is not None)
        self._outliers = HeldOutliers(frames[0].dimension, frames[1].dimension)
        self._predictor = None

    def _knows_usual_range(self) -> bool:
        """Whether there are enough results to test a new one against the usual range.

        Held outliers count too. Otherwise a result could come too late for the test of the first results, and too early
        for this one.
        """
        return self._posterior.results + len(self._outliers.held) >= _FIRST_RESULTS

    def _outliers_among(self, rewards: Array) -> Array:
        posterior = self._posterior
        if not self._knows_usual_range():
            return np.zeros(len(rewards), bool)
        earlier = np.linspace(posterior.lowest, posterior.highest, _FIRST_RESULTS)  # stand-ins for earlier rewards
        is_outlying = find_outliers(np.append(rewards, earlier))[: len(rewards)]
        return is_outlying & is_outlier(rewards, posterior.lowest, posterior.highest)

    def _add_many(self, rows: Rows, is_outlying: Array, rng: np.random.Generator) -> None:
        left, right, posterior = *self._reductions, self._posterior
        rows = rows._replace(xs=left(rows.xs), zs=right(rows.zs), rewards=rows.rewards - self._origin)
        usual, start = rows.part(~is_outlying) if is_outlying.any() else rows, 0
        if len(usual.rewards):
            posterior.widen(float(usual.rewards.min()), float(usual.rewards.max()))
        while start < len(usual.rewards):
            stop = start + (posterior.prepare_to_add(rng) or len(usual.rewards))
            posterior.add_many(usual.part(slice(start, stop)))
            start = stop
        for fingerprints, x, z, reward, weight in zip(*rows.part(is_outlying)):
            self._outliers.hold(Outlier(tuple(fingerprints.tolist()), x, z, float(reward), float(weight)), posterior)
        self._outliers.refute(usual.keys, posterior)
        self._outliers.review(posterior)


def _origin_and_outliers(rewards: Array) -> tuple[float, Array]:
    """Return the origin to measure these rewards from, and a mask of the outliers among them."""
    is_outlying = find_outliers(rewards)
    usual = rewards[~is_outlying]
    lowest, highest = usual.min(), usual.max()
    is_remote = 0 < _REMOTE * (highest - lowest) < min(abs(lowest), abs(highest))
    return float(usual[0]) if is_remote else 0.0, is_outlying


def _in_raw_features(directions: Array, frame: Frame, reduction: Reduction) -> Array:
    """Rewrite linear functions of a frame's coordinates, one a row, as linear functions of [1, x]."""
    slopes = directions[:, 1:] * frame.scale
    constants = directions[:, 0] - slopes @ frame.centre
    return np.column_stack([constants, slopes if reduction.projection is None else slopes @ reduction.projection.T])
