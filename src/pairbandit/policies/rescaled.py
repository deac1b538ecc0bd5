"""A wrapper that puts raw features and raw rewards on the paper's unit scale."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array, ItemId
from pairbandit.arms.items import Items, fingerprint
from pairbandit.arms.pair import Pair, trusted_pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.models.feature_sample import FeatureSample
from pairbandit.models.prediction import Prediction
from pairbandit.models.projection import Projection
from pairbandit.models.results import Results
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.batch import BatchRequest, random_batch
from pairbandit.policies.propensity import Lottery, drawn_lottery
from pairbandit.policies.protocol import Policy, capabilities_of

#: Up to this many results, the scales are revised and the results replayed. Then they are fixed.
_REPLAY_LIMIT = 1024
#: Uniform pulls that set the scale for a policy whose results cannot be replayed.
_WARM_UP = 16
#: Standard deviations of the reward in one unit of the paper's scale.
_SPREADS_A_UNIT = 4.0


class Rescaled(BasePolicy):
    """Lets one of the paper's policies work on features and rewards in any units.

    Each side is standardised, cut to its leading principal components, given an intercept and fitted into
    the unit ball, with at most `dimension` entries in all. Items without features get a fixed pseudo-random
    vector from their id. Rewards are centred and divided by 4 standard deviations of the results so far, so
    the wrapped policy's `noise` is on that scale, where 0.05 to 0.1 suits most screens.
    Until there is a result, choices are uniform.
    Pairs and predictions are in the caller's own units. The wrapper works on a copy of `policy`.
    """

    _caches = (*BasePolicy._caches, "_projected")
    _needs_features = False

    def __init__(self, policy: Policy, dimension: int = 12, *, seed: Any = None) -> None:
        if not isinstance(policy, Policy) or isinstance(policy, type):
            raise WrongTypeError(f"Rescaled wraps a policy, such as pb.OFUL(noise=0.1), not {policy!r}")
        if getattr(policy, "_shape", None) is not None:
            raise InvalidInputError("Rescaled needs a policy that has seen no arms yet")
        if "finite_arms" not in capabilities_of(policy) or getattr(policy, "reward", None) == "binary":
            raise InvalidInputError("Rescaled wraps policies for PairArms and real rewards")
        self.policy: Any = copy.deepcopy(policy)
        self.dimension = _checks.whole_number("dimension", dimension, least=2)
        self._untrained = copy.deepcopy(policy)
        built_in = isinstance(policy, BasePolicy)
        super().__init__(copy.deepcopy(vars(policy)["_rng"]) if built_in and seed is None else seed)
        self.capabilities = capabilities_of(policy) - {"continuous_arms", "matrix_arms"}
        if not built_in:
            self.capabilities -= {"propensity", "save"}
        self._centre, self._unit = 0.0, 0.0
        self._scaled_at = 0
        self._projected: list[tuple[Items, Items]] | None = None

    def _start(self, shape: tuple[int, ...]) -> None:
        sizes = [size or self.dimension - 1 for size in shape]
        self._samples = [FeatureSample(size) for size in sizes]
        self._projections: list[Projection] = []
        self._history: list[Array] | None = [
            np.empty((0, sizes[0])),
            np.empty((0, sizes[1])),
            np.empty((0, 2)),
        ]

    # Features.

    def _raw(self, features: Array, ids: Any) -> Array:
        if features.shape[1]:
            return features
        seeds = [fingerprint(item_id, features[0]) for item_id in ids]
        return np.array([np.random.default_rng(seed).standard_normal(self.dimension - 1) for seed in seeds])

    def _raw_pair(self, pair: Pair) -> list[Array]:
        sides: list[tuple[Array, ItemId | None]] = [(pair.x, pair.left_id), (pair.z, pair.right_id)]
        return [self._raw(vector[None], [item_id]) for vector, item_id in sides]

    def _look_at(self, sides: list[Array]) -> None:
        """Revise the projections while that is still possible, if there are now far more items to go by."""
        if self._history is None or (self._projections and not self._replayable):
            return
        for sample, vectors in zip(self._samples, sides):
            sample.absorb(vectors)
        grown = [len(sample) >= 2 * old.fitted_on for sample, old in zip(self._samples, self._projections)]
        if not self._projections or any(grown):
            self._projections = [Projection(sample.vectors, self.dimension) for sample in self._samples]
            self._projected = None
            self._replay()

    def _inner_arms(self, arms: PairArms, look: bool = True) -> PairArms:
        sides = (arms.left, arms.right)
        if look and (self._projected is None or any(k[0] is not s for k, s in zip(self._projected, sides))):
            self._look_at([self._raw(items.features, items.ids) for items in sides])
        projected = [
            self._projected[side]
            if self._projected and self._projected[side][0] is items
            else (items, Items(self._projections[side](self._raw(items.features, items.ids)), items.ids))
            for side, items in enumerate(sides)
        ]
        if look:
            self._projected = projected
        inner = PairArms(projected[0][1], projected[1][1])
        vars(inner).update(arms.__getstate__())
        return inner

    def _inner_pair(self, pair: Pair) -> Pair:
        x, z = (project(raw)[0] for project, raw in zip(self._projections, self._raw_pair(pair)))
        return trusted_pair(x, z, pair.left, pair.right, pair.left_id, pair.right_id)._with(token=pair.token)

    # Choosing.

    @property
    def _replayable(self) -> bool:
        return {"any_pair", "changing_arms"} <= self.capabilities

    @property
    def _warming_up(self) -> bool:
        return not self._replayable and self._history is not None

    def _check_arms(self, arms: Any) -> None:
        if self._shape is not None and self._projections and isinstance(self.policy, BasePolicy):
            if "changing_arms" not in self.capabilities:
                self.policy._check_arms(self._inner_arms(arms, look=False))
        elif isinstance(self.policy, BasePolicy):
            widths = [min(self.dimension, (size or self.dimension) + 1) for size in arms._shape]
            self.policy._check_arms(PairArms(*(np.zeros(shape) for shape in zip(arms.shape, widths))))

    def _select(self, arms: PairArms) -> Pair:
        inner = self._inner_arms(arms)
        if self._warming_up or self._scaled_at == 0:
            pair = arms._random(self._rng)
            return pair._with(token="warm-up") if self._warming_up else pair
        choice = self.policy.select(inner)
        return arms.pair(choice.left, choice.right)._with(token=choice.token)

    def _inner_request(self, request: BatchRequest) -> BatchRequest:
        arms = self._inner_arms(request.arms)
        if isinstance(self.policy, BasePolicy):
            self.policy._admit(arms)
        return replace(request, arms=arms, pending=tuple(map(self._inner_pair, request.pending)))

    def _select_batch(self, request: BatchRequest) -> list[Pair]:
        inner = self._inner_request(request)
        if self._scaled_at == 0:
            return [request.arms._at(cell) for cell in random_batch(request, self._rng).tolist()]
        if isinstance(self.policy, BasePolicy):
            choices: list[Any] = self.policy._select_batch(inner)
        else:
            caps = {"max_per_left": inner.max_per_left, "max_per_right": inner.max_per_right}
            choices = self.policy.select_batch(inner.arms, inner.count, pending=inner.pending, **caps)
        return [request.arms.pair(choice.left, choice.right)._with(token=choice.token) for choice in choices]

    def _lottery(self, request: BatchRequest, draws: int) -> Lottery:
        inner = self._inner_request(request)
        if self._scaled_at == 0:
            return drawn_lottery(lambda: random_batch(request, self._rng), self._rng, draws) if request.capped else None
        return self.policy._lottery(inner, draws)

    # Learning.

    def _check_timing(self, timed: bool) -> None:
        BasePolicy._check_timing(self.policy if isinstance(self.policy, BasePolicy) else self, timed)

    def _check_result(self, pair: Pair, reward: float) -> None:
        if "any_pair" not in self.capabilities and pair.token != "warm-up":
            if self._shape is None or self._warming_up:
                raise self._refusal("learn from a pair that it did not choose", "a wrapped OFUL")
            if isinstance(self.policy, BasePolicy):
                self.policy._check_result(self._inner_pair(pair), reward)

    def _update(self, pair: Pair, reward: float, time: float | None) -> None:
        sides = self._raw_pair(pair)
        self._look_at(sides)
        times = None if time is None else np.array([time])
        if not self._remember(sides, np.array([reward]), times) and pair.token != "warm-up":
            timing = {} if time is None else {"time": time}
            self.policy.update(self._inner_pair(pair), float(self._scaled(reward)), **timing)

    def _update_many(self, results: Results) -> None:
        arms = results.arms
        inner = self._inner_arms(arms)
        picks = ((arms.left, results.rows), (arms.right, results.columns))
        sides = [self._raw(items.features, items.ids)[rows] for items, rows in picks]
        if not self._remember(sides, results.rewards, results.times):
            timing = {} if results.times is None else {"time": results.times}
            self.policy.update_many(inner, results.rows, results.columns, self._scaled(results.rewards), **timing)

    def _scaled(self, rewards: Any) -> Any:
        return (rewards - self._centre) / (self._unit or 1.0)

    def _remember(self, sides: list[Array], rewards: Array, times: Array | None) -> bool:
        """Revise the reward's scale if it is due. True means that the policy needs no further update."""
        if self._history is None:
            if self._unit == 0:  # every reward so far has equalled the centre, so nothing needs a replay
                self._unit = float(np.abs(rewards - self._centre).max())
            return False
        new = [*sides, np.column_stack([rewards, np.full(len(rewards), np.nan) if times is None else times])]
        self._history = [np.vstack(parts) for parts in zip(self._history, new)]
        seen = self._history[2][:, 0]
        unit = _SPREADS_A_UNIT * float(seen.std()) if np.ptp(seen) else 0.0
        due = len(seen) >= 2 * self._scaled_at or unit > 1.5 * self._unit or self._warming_up
        if due:
            self._centre, self._unit = float(seen.mean() if unit else seen[0]), unit
            self._scaled_at = len(seen)
            self._replay()
        if len(seen) >= (_REPLAY_LIMIT if self._replayable else _WARM_UP):
            self._history = None
        return due

    def _replay(self) -> None:
        """Teach a fresh copy of the policy every result, on the present scales."""
        if self._history is None or not self._replayable:
            return
        fresh: Any = copy.deepcopy(self._untrained)
        if isinstance(fresh, BasePolicy):
            fresh._rng = self.policy._rng
        self.policy = fresh
        rewards, times = self._history[2].T
        if len(rewards) == 0:
            return
        arms = PairArms(*(project(raw) for project, raw in zip(self._projections, self._history)))
        rows, timed = np.arange(len(rewards)), not np.isnan(times[0])
        if "update_many" in self.capabilities:
            fresh.update_many(arms, rows, rows, self._scaled(rewards), **({"time": times} if timed else {}))
        else:
            for row, reward in enumerate(self._scaled(rewards).tolist()):
                fresh.update(arms.pair(row, row), reward)

    # Predicting.

    def _in_raw_units(self, scaled: Prediction) -> Prediction:
        unit = self._unit or 1.0
        return Prediction(self._centre + unit * scaled.mean, unit * scaled.sd, unit * scaled.noise_sd)

    def _predict_table(self, arms: PairArms) -> Prediction:
        return self._in_raw_units(self.policy.predict(self._inner_arms(arms, look=not self._projections)))

    def _predict_pairs(self, pairs: list[Pair]) -> Prediction:
        if not self._projections:
            self._look_at([np.vstack(side) for side in zip(*map(self._raw_pair, pairs))])
        return self._in_raw_units(self.policy.predict([self._inner_pair(pair) for pair in pairs]))
