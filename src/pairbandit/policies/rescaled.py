"""A wrapper that puts raw features and raw rewards on the paper's unit scale."""

import copy
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.acquisition.batches import BatchRequest, random_batch
from pairbandit.acquisition.propensity import Lottery, drawn_lottery
from pairbandit.arms.items import Items
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results
from pairbandit.models.scaling.scales import Scales
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.protocol import Policy, capabilities_of, teach

#: Up to this many results, the scales are revised and the results replayed. By then an sd is known to 2%.
_REPLAY_LIMIT = 1024
#: Uniform pulls that set the scale for a policy whose results cannot be replayed: enough for an sd to 20%.
_WARM_UP = 16


class Rescaled(BasePolicy):
    """Lets one of the paper's policies work on features and rewards in any units. It is this project's own.

    Each side is standardised, cut to its leading principal components, given an intercept and fitted into the unit
    ball. Items without features get a fixed pseudo-random vector from their id. The wrapped policy sees the reward

        (y - mean) / (4 sd),

    by the mean and the sd of the results so far. Its `noise` is on that scale, where 0.05 to 0.1 suits most screens.
    Pairs and predictions are in the caller's own units.

    Until there is a result, choices are uniform. During the first 1,024 results the scales are revised, and each time
    the results are replayed to an untrained copy of the policy. A policy that needs fixed arms, or learns only from its
    own choices, allows no replay. Its scales are set by 16 uniform choices instead.

    Args:
        policy: A policy for `PairArms` and real rewards that has seen no arms yet. The wrapper works on a copy.
        dimension: The most entries in an item's rescaled vector, counting the intercept.
        seed: The seed or generator for the wrapper's own random choices. By default it copies a built-in policy's.

    Attributes:
        policy: The wrapped copy, which works on the unit scale.

    Example:
        >>> import pairbandit as pb
        >>> arms = pb.PairArms([[20.0], [80.0]], [[100.0], [500.0]])
        >>> policy = pb.Rescaled(pb.OFUL(noise=0.1, seed=0))
        >>> policy.update_many(arms, [0, 0, 1, 1], [0, 1, 0, 1], [12.0, 35.0, 40.0, 91.0])
        >>> best = policy.recommend(arms)
        >>> best.left, best.right
        (1, 1)
    """

    _needs_features = False
    _raw_units = True
    _caches = (*BasePolicy._caches, "_looked_at")
    policy: Annotated[Any, Evidence("policy")]
    _scales: Annotated[Scales, Evidence("scales")]

    def __init__(self, policy: Policy, dimension: int = 12, *, seed: Seed = None) -> None:
        if not isinstance(policy, Policy) or isinstance(policy, type):
            raise WrongTypeError(f"Rescaled wraps a policy, such as pb.OFUL(noise=0.1), not {policy!r}")
        if getattr(policy, "_shape", None) is not None:
            raise InvalidInputError("Rescaled needs a policy that has seen no arms yet")
        if "finite_arms" not in capabilities_of(policy) or getattr(policy, "reward", None) == "binary":
            raise InvalidInputError("Rescaled wraps policies for PairArms and real rewards")
        self.policy = copy.deepcopy(policy)
        self.dimension = _checks.whole_number("dimension", dimension, least=2)
        self._untrained = copy.deepcopy(policy)
        built_in = isinstance(policy, BasePolicy)
        super().__init__(copy.deepcopy(vars(policy)["_rng"]) if built_in and seed is None else seed)
        self.capabilities = capabilities_of(policy) - {"continuous_arms", "matrix_arms", "stop"}
        if not built_in:
            self.capabilities -= {"propensity", "save"}
        self._looked_at: tuple[Items, Items] | None = None
        self._replayable = {"any_pair", "changing_arms"} <= self.capabilities

    def constructor_arguments(self, **others: Any) -> dict[str, Any]:
        return super().constructor_arguments(policy=self._untrained)

    def _start(self, shape: tuple[int, ...]) -> None:
        self._scales = Scales(shape, self.dimension)

    @property
    def _warming_up(self) -> bool:
        return not self._replayable and not self._scales.fixed

    def _revise_feature_scales(self, raw: list[Array]) -> None:
        """Show the scales these raw features if they may still change, and replay the results if they do."""
        may_change = not self._scales.has_seen_items or (self._replayable and not self._scales.fixed)
        if may_change and self._scales.see(raw):
            self._replay()

    def _inner_arms(self, arms: PairArms) -> PairArms:
        """Return the arms as the wrapped policy sees them, on the unit scale."""
        if not self._scales.fixed and self._looked_at != (arms.left, arms.right):
            self._revise_feature_scales(self._scales.raw_items(arms))
            self._looked_at = arms.left, arms.right
        return self._scales.arms(arms)

    def _replay(self) -> None:
        """Replace the wrapped policy by an untrained copy, and teach it the kept results on the present scales."""
        if not self._replayable:
            return
        fresh = copy.deepcopy(self._untrained)
        if isinstance(fresh, BasePolicy):
            fresh._rng = self.policy._rng
        self.policy = fresh
        if len(self._scales.rewards):
            teach(fresh, self._scales.kept_results())

    # Choosing.

    def check_arms(self, arms: PairArms) -> None:
        if not isinstance(self.policy, BasePolicy):
            return
        if self._shape is None or not self._scales.has_seen_items:
            widths = [min(self.dimension, (size or self.dimension) + 1) for size in arms.dimensions]
            self.policy.check_arms(PairArms(*(np.zeros(shape) for shape in zip(arms.shape, widths))))
        elif "changing_arms" not in self.capabilities:
            self.policy.check_arms(self._scales.arms(arms))

    def _select(self, arms: PairArms) -> Pair:
        inner = self._inner_arms(arms)
        if self._warming_up or self._scales.reward.fitted_on == 0:
            pair = arms.random(self._rng)
            return pair.with_fields(token="warm-up") if self._warming_up else pair
        choice = self.policy.select(inner)
        return arms.pair(choice.left, choice.right).with_fields(token=choice.token)

    def _inner_request(self, request: BatchRequest) -> BatchRequest:
        arms = self._inner_arms(request.arms)
        if isinstance(self.policy, BasePolicy):
            self.policy.admit(arms)
        return replace(request, arms=arms, pending=tuple(map(self._scales.pair, request.pending)))

    def _select_batch(self, request: BatchRequest) -> list[Pair]:
        inner = self._inner_request(request)
        if self._scales.reward.fitted_on == 0:
            return [request.arms.offer.pair(cell) for cell in random_batch(request, self._rng).tolist()]
        if isinstance(self.policy, BasePolicy):
            choices: list[Any] = self.policy._select_batch(inner)
        else:
            caps = {"max_per_left": inner.max_per_left, "max_per_right": inner.max_per_right}
            choices = self.policy.select_batch(inner.arms, inner.count, pending=inner.pending, **caps)
        return [request.arms.pair(choice.left, choice.right).with_fields(token=choice.token) for choice in choices]

    def lottery(self, request: BatchRequest, draws: int) -> Lottery:
        inner = self._inner_request(request)
        if self._scales.reward.fitted_on == 0:
            return drawn_lottery(lambda: random_batch(request, self._rng), self._rng, draws) if request.capped else None
        return self.policy.lottery(inner, draws)

    # Learning.

    def _check_timing(self, timed: bool) -> None:
        BasePolicy._check_timing(self.policy if isinstance(self.policy, BasePolicy) else self, timed)

    def _check_result(self, pair: Pair, reward: float) -> None:
        if "any_pair" not in self.capabilities and pair.token != "warm-up":
            if self._shape is None or self._warming_up:
                raise self._refusal("learn from a pair that it did not choose", "a wrapped OFUL")
            if isinstance(self.policy, BasePolicy):
                self.policy._check_result(self._scales.pair(pair), reward)

    def _update(self, pair: Pair, reward: float, time: float | None) -> None:
        raw, rewards = self._scales.raw_pair(pair), np.array([reward])
        self._revise_feature_scales(raw)
        handled = self._revise_reward_scale(raw, rewards, None if time is None else np.array([time]))
        if not handled and pair.token != "warm-up":
            timing = {} if time is None else {"time": time}
            self.policy.update(self._scales.pair(pair), float(self._scales.reward(rewards)[0]), **timing)

    def _update_many(self, results: Results) -> None:
        inner, (left, right) = self._inner_arms(results.arms), self._scales.raw_items(results.arms)
        raw = [left[results.rows], right[results.columns]]
        if not self._revise_reward_scale(raw, results.rewards, results.times):
            teach(self.policy, replace(results, arms=inner, rewards=self._scales.reward(results.rewards)))

    def _revise_reward_scale(self, raw: list[Array], rewards: Array, times: Array | None) -> bool:
        """Keep these results, and refit the reward's scale if that is due.

        Return True if it was refitted. The caller must then not pass the results on: either the replay has taught
        them, or they belong to the warm-up.
        """
        scales = self._scales
        if scales.fixed:
            return False
        scales.keep(raw, rewards, times)
        is_due = scales.reward.is_outgrown(scales.rewards) or self._warming_up
        if is_due:
            scales.reward.refit(scales.rewards)
            self._replay()
        if len(scales.rewards) >= (_REPLAY_LIMIT if self._replayable else _WARM_UP):
            scales.fix()
        return is_due

    # Predicting.

    def _predict_table(self, arms: PairArms) -> Prediction:
        if not self._scales.has_seen_items:
            self._revise_feature_scales(self._scales.raw_items(arms))
        return self._scales.reward.in_raw_units(self.policy.predict(self._scales.arms(arms)))

    def _predict_pairs(self, pairs: list[Pair]) -> Prediction:
        if not self._scales.has_seen_items:
            self._revise_feature_scales([np.vstack(side) for side in zip(*map(self._scales.raw_pair, pairs))])
        return self._scales.reward.in_raw_units(self.policy.predict([self._scales.pair(pair) for pair in pairs]))
