"""The low-rank model as rules see it: it takes raw results, and hands out samples."""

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
from pairbandit.models.low_rank.opening import Opening
from pairbandit.models.low_rank.outliers import Doubt, Doubts
from pairbandit.models.low_rank.pair_table import pair_key
from pairbandit.models.low_rank.posterior import LowRankPosterior, Rows
from pairbandit.models.low_rank.predictor import Predictor
from pairbandit.models.low_rank.real_rewards import RealPosterior
from pairbandit.models.low_rank.reduction import Reduction, reductions_for
from pairbandit.models.low_rank.sample import LowRankSample, Side
from pairbandit.models.low_rank.tangent import Shape
from pairbandit.models.outliers import find_outliers, is_outlier
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results

#: The rewards' origin and usual range are judged afresh with each of so many first results.
_FIRST_RESULTS = 32
#: While a reduction is provisional, results are kept up to this many numbers: 32 MB.
_MOST_KEPT = 4_000_000
#: Rewards that are this many ranges from 0 are measured from the first, or their squares would lose the noise.
_REMOTE = 100.0


class LowRankModel(Stored):
    """The posterior sees reduced features, and rewards less `_origin` with the far ones held back."""

    _reductions: Annotated[list[Reduction], Evidence("reductions")]
    _opening: Annotated[Opening, Evidence("opening")]
    _origin: Annotated[float, Evidence("origin")]
    _doubts: Annotated[Doubts, Evidence("doubts")]
    _posterior: Annotated[LowRankPosterior, Evidence("posterior")]
    _caches: ClassVar[tuple[str, ...]] = ("_shown", "_sides", "_predictor")

    def __init__(self, shape: tuple[int, ...], clicks: bool, clock: Clock | None) -> None:
        self._clicks, self._clock = clicks, clock
        self._reductions, self._opening, self._origin = reductions_for(shape), Opening(*shape), 0.0
        self._shown: dict[int, tuple[Items, Array]] | None = None
        self._sides: tuple[PairArms, Side, Side] | None = None
        self._predictor: Predictor | None = None
        self._forget([Frame(reduction.dimension) for reduction in self._reductions])

    @property
    def results(self) -> int:
        return self._posterior.results

    def learn(self, pair: Pair, reward: float, time: float | None, rng: np.random.Generator) -> None:
        weight = 1.0 if self._clock is None else float(self._faded(None if time is None else np.array([time]), 1)[0])
        posterior, self._predictor = self._posterior, None
        if self._opening.is_open:
            rows = Rows(np.array([pair.fingerprints]), pair.x[None], pair.z[None], *np.array([[reward], [weight]]))
            if self._learned_again_with(rows, rng):
                return
        (left, right), reward = self._reductions, reward - self._origin
        x, z = (pair.x, pair.z) if left.projection is right.projection is None else (left(pair.x), right(pair.z))
        if not posterior.lowest < reward < posterior.highest:
            if self._knows_usual_range() and is_outlier(reward, posterior.lowest, posterior.highest):
                return self._doubts.hold(Doubt(pair.fingerprints, x, z, reward, weight), posterior)
            posterior.widen(reward, reward)
        posterior.room(rng)
        key = pair_key(*pair.fingerprints)
        posterior.add(key, x, z, reward, weight)
        if self._doubts.held:
            self._doubts.contradict(np.array([key]), posterior)
            self._doubts.review(posterior)

    def learn_many(self, results: Results, rng: np.random.Generator) -> None:
        arms, self._predictor = results.arms, None
        self._show(arms, rng)
        weights = np.ones(len(results)) if self._clock is None else self._faded(results.times, len(results))
        fingerprints = [arms.left.fingerprints[results.rows], arms.right.fingerprints[results.columns]]
        rows = Rows(np.column_stack(fingerprints), *results.vectors(), results.rewards, weights)
        if not (self._opening.is_open and self._learned_again_with(rows, rng)):
            self._add_many(rows, self._far_among(results.rewards - self._origin), rng)

    def sample(self, arms: PairArms, rng: np.random.Generator, *, may_repeat: bool = False) -> LowRankSample:
        """With `may_repeat`, the last sample's terms will do if next to nothing has been learned since."""
        _, left, right = self._sides_of(arms, rng)
        posterior = self._posterior
        if may_repeat:
            posterior.draw_for_request(rng)
        else:
            posterior.draw(rng)
        departures, claims = posterior.departures(rng), self._claims(arms) if self._doubts.held else {}
        return LowRankSample(arms, posterior.chain.terms, left, right, self._origin, posterior.unit, departures, claims)

    def sample_on_spheres(self, dimensions: tuple[int, int], rng: np.random.Generator) -> Array:
        """A sample's matrix over [1, x] and [1, z], up to its scale and its offset."""
        if not all(frame.settled for frame in self._posterior.frames):
            poles = [np.vstack([np.eye(size), -np.eye(size)]) for size in dimensions]
            self._show(PairArms(*poles), rng)
            for frame in self._posterior.frames:
                frame.settled = True
        self._posterior.follow_frames(1.0)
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
        return Shape.of(self._current_predictor().draws).rank

    def predict_table(self, arms: PairArms) -> Prediction:
        def keys() -> Array:
            return pair_key(arms.left.fingerprints[:, None], arms.right.fingerprints)

        return self._predicted(*arms.offer.features, keys, as_table=True)

    def predict_pairs(self, pairs: Sequence[Pair]) -> Prediction:
        xs, zs = np.array([pair.x for pair in pairs]), np.array([pair.z for pair in pairs])
        return self._predicted(xs, zs, lambda: np.array([pair_key(*p.fingerprints) for p in pairs]), as_table=False)

    def _predicted(self, xs: Array, zs: Array, keys: Callable[[], Array], as_table: bool) -> Prediction:
        model = self
        if self._posterior.results == 0:  # the items asked about are all that there is to judge the scales by
            model = copy.deepcopy(self)
            for side, vectors in enumerate((xs, zs)):
                model._see(side, vectors, np.random.default_rng(0))
        guess = model._current_predictor().predict(model._reductions[0](xs), model._reductions[1](zs), keys, as_table)
        for claim in self._doubts.claims():
            guess.mean[keys() == claim.key] = claim.reward
        return Prediction(self._origin + guess.mean, guess.sd, guess.noise_sd)

    def _current_predictor(self) -> Predictor:
        self._predictor = self._predictor or Predictor(self._posterior)
        return self._predictor

    # Items.

    def _sides_of(self, arms: PairArms, rng: np.random.Generator) -> tuple[PairArms, Side, Side]:
        """The last ones serve until the arms change, or a frame is fitted again and so has a new scale."""
        (first, second), last = self._posterior.frames, self._sides
        if last and last[0] is arms and last[1].scale is first.scale and last[2].scale is second.scale:
            return last
        left, right = self._show(arms, rng)
        first, second = self._posterior.frames
        self._sides = arms, Side(left, first.centre, first.scale), Side(right, second.centre, second.scale)
        return self._sides

    def _show(self, arms: PairArms, rng: np.random.Generator) -> tuple[Array, Array]:
        """The two sides' reduced features. Each `Items` is looked at once."""
        shown = self._shown = self._shown or {}
        for side, items in ((0, arms.left), (1, arms.right)):
            if side not in shown or shown[side][0] is not items:
                shown[side], self._predictor = (items, self._see(side, items.features, rng)), None
        return shown[0][1], shown[1][1]

    def _see(self, side: int, vectors: Array, rng: np.random.Generator) -> Array:
        if self._opening.is_open and self._reduction_moved(side, vectors):
            self._learn_again(rng)
        reduced = self._reductions[side](vectors)
        reduced.flags.writeable = False  # as features are, so that one compiled version serves
        self._posterior.see(side, reduced)
        return reduced

    def _reduction_moved(self, side: int, vectors: Array) -> bool:
        """If it did, the side has a new frame, and the results must be learned again."""
        reduction = self._reductions[side]
        if not reduction.see(vectors):
            return False
        frame = self._posterior.frames[side] = Frame(reduction.dimension)
        frame.see(reduction(reduction.sample.vectors))
        if self._shown:
            self._shown.pop(side, None)
        return True

    def _claims(self, arms: PairArms) -> dict[int, float]:
        claims, offer = {}, arms.offer
        for claim in self._doubts.believed(self._posterior):
            rows = offer.rows[arms.left.fingerprints[offer.rows] == claim.fingerprints[0]]
            columns = offer.columns[arms.right.fingerprints[offer.columns] == claim.fingerprints[1]]
            if len(rows) and len(columns):
                claims[int(rows[0] * offer.shape[1] + columns[0])] = claim.reward
        return claims

    # Results.

    def _faded(self, times: Array | None, count: int) -> Array:
        """Let time pass. Returns the weights of the new results."""
        assert self._clock is not None
        factor, weights = self._clock.advance(times, count)
        self._posterior.fade(factor)
        self._doubts.fade(factor)
        self._opening.weights *= factor
        return weights

    def _learned_again_with(self, rows: Rows, rng: np.random.Generator) -> bool:
        """Keep new results in the opening. If they change a scale, learn it all again, and return True."""
        opening, is_early = self._opening, self._opening.size < _FIRST_RESULTS
        opening.add(rows)
        changed = any([self._reduction_moved(0, rows.xs), self._reduction_moved(1, rows.zs)])
        if is_early and not changed:
            origin, far = _origin_and_far(opening.rewards[: opening.size])
            changed = origin != self._origin or bool(far.any() or self._doubts.held)
        if changed:
            self._learn_again(rng)
        is_needed = any(reduction.is_provisional for reduction in self._reductions)
        is_full = opening.size * (rows.xs.shape[1] + rows.zs.shape[1]) > _MOST_KEPT
        if opening.size >= _FIRST_RESULTS and (is_full or not is_needed):
            opening.close()
        return changed

    def _learn_again(self, rng: np.random.Generator) -> None:
        rows = self._opening.rows
        self._forget(self._posterior.frames)
        if len(rows.rewards):
            self._origin, far = _origin_and_far(rows.rewards)
            for side, vectors in enumerate((rows.xs, rows.zs)):
                self._posterior.see(side, self._reductions[side](vectors))
            self._add_many(rows, far, rng)

    def _forget(self, frames: list[Frame]) -> None:
        self._posterior = ClickPosterior(frames) if self._clicks else RealPosterior(frames, self._clock is not None)
        self._doubts = Doubts(frames[0].dimension, frames[1].dimension)
        self._predictor = None

    def _knows_usual_range(self) -> bool:
        """Held results count too, since the opening has counted them and judges no more."""
        return self._posterior.results + len(self._doubts.held) >= _FIRST_RESULTS

    def _far_among(self, rewards: Array) -> Array:
        posterior = self._posterior
        if not self._knows_usual_range():
            return np.zeros(len(rewards), bool)
        earlier = np.linspace(posterior.lowest, posterior.highest, _FIRST_RESULTS)  # they stand for the usual range
        far = find_outliers(np.append(rewards, earlier))[: len(rewards)]
        return far & is_outlier(rewards, posterior.lowest, posterior.highest)

    def _add_many(self, rows: Rows, far: Array, rng: np.random.Generator) -> None:
        left, right, posterior = *self._reductions, self._posterior
        rows = rows._replace(xs=left(rows.xs), zs=right(rows.zs), rewards=rows.rewards - self._origin)
        usual, start = rows.part(~far) if far.any() else rows, 0
        if len(usual.rewards):
            posterior.widen(float(usual.rewards.min()), float(usual.rewards.max()))
        while start < len(usual.rewards):
            stop = start + (posterior.room(rng) or len(usual.rewards))
            posterior.add_many(usual.part(slice(start, stop)))
            start = stop
        for fingerprints, x, z, reward, weight in zip(*rows.part(far)):
            self._doubts.hold(Doubt(tuple(fingerprints.tolist()), x, z, float(reward), float(weight)), posterior)
        self._doubts.contradict(usual.keys, posterior)
        self._doubts.review(posterior)


def _origin_and_far(rewards: Array) -> tuple[float, Array]:
    far = find_outliers(rewards)
    usual = rewards[~far]
    lowest, highest = usual.min(), usual.max()
    is_remote = 0 < _REMOTE * (highest - lowest) < min(abs(lowest), abs(highest))
    return float(usual[0]) if is_remote else 0.0, far


def _in_raw_features(directions: Array, frame: Frame, reduction: Reduction) -> Array:
    """Linear functions of a frame's coordinates, one a row, as functions of [1, x]."""
    slopes = directions[:, 1:] * frame.scale
    constants = directions[:, 0] - slopes @ frame.centre
    return np.column_stack([constants, slopes if reduction.projection is None else slopes @ reduction.projection.T])
