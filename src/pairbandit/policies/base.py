"""The base class of the built-in policies: their public methods, and the input checks that they share."""

import copy
import inspect
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence, Resume, Stored
from pairbandit._types import Array, OnProgress, Seed
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.acquisition.places import PlaceLottery
from pairbandit.acquisition.propensity import DRAWS, Lottery, check_floor, choose_by_place, choose_from, drawn_lottery
from pairbandit.arms.continuous import RoundArms, SymmetricSphereArms
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair import Choice, Pair
from pairbandit.arms.pair_arms import PairArms, Pairs, offered
from pairbandit.errors import InvalidInputError, TooLargeError, UnsupportedError, WrongTypeError
from pairbandit.models.clock import Clock
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results, checked_results
from pairbandit.policies.protocol import CAPABILITIES, best_predicted

Arms = PairArms | MatrixArms | RoundArms | SymmetricSphereArms
#: Every capability but "stop", which only the policies for best-arm identification have.
ALL_CAPABILITIES = frozenset(CAPABILITIES) - {"stop"}
MAX_PREDICTIONS = 50_000_000
_LARGEST = _checks.LARGEST_VALUE


class BasePolicy(Stored):
    """The base class of the built-in policies.

    Each public method checks its input, and then calls a private method that the subclass fills in. The dimensions
    (d1, d2) are fixed by the first arms or result that the policy sees, and `_start` then makes the model.

    Attributes:
        capabilities: What the policy can do, as keys of `protocol.CAPABILITIES`. Anything else is refused with
            `UnsupportedError`.
    """

    capabilities: frozenset[str] = frozenset()
    #: The policy's command-line names, each with the constructor arguments that the name implies.
    _names: ClassVar[dict[str, dict[str, Any]]] = {}
    #: Whether it takes features and rewards in any units. If not, it is wrapped in `Rescaled` for measured data.
    _raw_units: ClassVar[bool] = False
    #: Whether it refuses a side whose items have only ids.
    _needs_features: ClassVar[bool] = True
    #: Whether it takes items whose features are dictionaries.
    #: This is for the library's own packages, and is not part of the documented interface.
    takes_named_features: ClassVar[bool] = False
    #: Whether it reads `Results.feedback`, and so allows for position bias and for delayed rewards.
    _takes_feedback: ClassVar[bool] = False
    _caches: ClassVar[tuple[str, ...]] = ("_admitted",)

    _shape: Annotated[tuple[int, ...] | None, Evidence("dimensions")]
    _clock: Annotated[Clock | None, Evidence("clock")]
    _rng: Annotated[np.random.Generator, Resume("randomness")]

    def __init__(self, seed: Seed, half_life: float | None = None) -> None:
        self._clock = None if half_life is None else Clock(_checks.positive("half_life", half_life))
        self._rng = _checks.generator(seed)
        self._shape = None
        self._admitted: Any = None

    def select(self, arms: Any, *, propensity: bool = False, floor: float = 0.0) -> Any:
        """Choose one pair.

        Args:
            arms: The arm set to choose from, such as `PairArms`.
            propensity: Whether the pair should carry the probability of its choice, as `pair.propensity`.
            floor: The probability of choosing uniformly at random instead.

        Returns:
            A `Pair`, or a `MatrixArm` if the arms are `MatrixArms`. Give it to `update` with its reward.
        """
        if propensity or floor:
            self._require("propensity")
            return self.select_batch(arms, 1, propensity=propensity, floor=floor)[0]
        if arms is not self._admitted or arms is None:
            self.admit(arms)
        return self._select(arms)

    def update(self, pair: Any, reward: float, *, time: float | None = None) -> None:
        """Learn the reward of one pair.

        Args:
            pair: A pair from `select` or, if the policy has the capability "any_pair", from `arms.pair(left, right)`.
            reward: The reward that was seen.
            time: When the pair was chosen, in the units of the half-life. Only a policy with a half-life takes it.
        """
        self._update(pair, *self._admit_result(pair, reward, time))

    def _admit_result(self, pair: Any, reward: float, time: float | None) -> tuple[float, float | None]:
        """Check one result, start the model if need be, and return the reward and the time as floats."""
        if type(reward) is not float or not -_LARGEST <= reward <= _LARGEST:
            reward = _checks.finite_number("the reward", reward)
        if type(pair) is not Pair or pair._shape != self._shape or pair.left_features or pair.right_features:
            self._check_choice(pair)
        if time is not None or self._clock is not None:
            self._check_timing(time is not None)
            time = None if time is None else _checks.finite_number("time", time)
        self._check_result(pair, reward)
        if self._shape is None:
            self._begin(pair._shape)
        return reward, time

    def select_batch(
        self,
        arms: PairArms,
        count: int,
        *,
        pending: Pairs = (),
        max_per_left: int | None = None,
        max_per_right: int | None = None,
        propensity: bool = False,
        floor: float = 0.0,
        allow_fewer: bool = False,
    ) -> list[Pair]:
        """Choose several distinct pairs at once.

        Args:
            arms: The pairs on offer.
            count: How many pairs to choose.
            pending: Pairs whose rewards are still to come. The policy allows for them, and does not repeat them.
            max_per_left: The most times that one left item may appear within this batch.
            max_per_right: The same for a right item.
            propensity: Whether each pair should carry the probability of its being chosen for its place in the batch.
            floor: The probability of choosing uniformly at random instead. It cannot be used with the two caps.
            allow_fewer: Whether to return a shorter batch if fewer than `count` pairs are on offer or fit the caps.
                Otherwise that is an error.

        Returns:
            The pairs, best first.
        """
        self._require("select_batch")
        if propensity or floor:
            self._require("propensity")
        request = BatchRequest.checked(arms, count, pending, max_per_left, max_per_right, allow_fewer)
        check_floor(floor, request)
        self.admit(arms)
        if request.count == 0:
            return []
        if not (propensity or floor):
            return self._select_batch(request)
        if places := self.place_lottery(request, floor):
            return choose_by_place(places, request, propensity, self._rng)
        return choose_from(self.lottery(request, self._draws(request)), request, floor, propensity, self._rng)

    def update_many(
        self,
        arms: PairArms,
        left_rows: Any,
        right_rows: Any,
        rewards: Any,
        *,
        time: Any = None,
        progress: bool | OnProgress = False,
    ) -> None:
        """Learn many results at once. Result i is the pair (left_rows[i], right_rows[i]) with rewards[i].

        Args:
            arms: The arm set that holds the items.
            left_rows: Each result's left item, by its row or its id.
            right_rows: Each result's right item, likewise.
            rewards: Each result's reward.
            time: When the pairs were chosen: one time for all, or one for each.
            progress: True for a progress bar, or a function to call with (done, total).
        """
        self._require("update_many")
        self.learn_results(checked_results(arms, left_rows, right_rows, rewards, time), progress)

    def learn_results(self, results: Results, progress: bool | OnProgress = False) -> None:
        """Do the work of `update_many`, for results that are already gathered in a `Results`.

        This is for the library's own packages, and is not part of the documented interface.
        """
        from pairbandit._progress import reporting

        arms = results.arms
        self._check_timing(results.times is not None)
        self._check_names(_has_named_features(arms))
        self._check_shape(arms.dimensions)
        self._check_results(results)
        if len(results) == 0:
            return
        if self._shape is None:
            self._begin(arms.dimensions)
        with reporting(progress, "Learning") as report:
            for number, chunk in enumerate(results.chunks(self._chunk_size())):
                self._update_many(chunk)
                report(number * self._chunk_size() + len(chunk), len(results))

    def predict(self, arms: PairArms | MatrixArms | Sequence[Choice]) -> Prediction:
        """Predict expected rewards, without changing the policy.

        Args:
            arms: An arm set, or a list of pairs.

        Returns:
            The means and their standard deviations: an n_left x n_right table for `PairArms`, and otherwise one value
            for each pair or matrix.
        """
        self._require("predict")
        if isinstance(arms, MatrixArms):
            arms = [arms.offer.pair(index) for index in range(len(arms.offer))]
        if isinstance(arms, PairArms):
            self._check_names(_has_named_features(arms))
            self._check_shape(arms.dimensions)
            if arms.shape[0] * arms.shape[1] > MAX_PREDICTIONS:
                raise TooLargeError(
                    f"a table of {arms.shape[0] * arms.shape[1]:,} predictions is past the limit of "
                    f"{MAX_PREDICTIONS:,}; give a list of pairs, or fewer items"
                )
            return self._with_dimensions(arms.dimensions)._predict_table(arms)
        if not isinstance(arms, Iterable):
            raise WrongTypeError(f"predict takes PairArms or a list of pairs, not {type(arms).__name__}")
        pairs = list(arms)
        for pair in pairs:
            self._check_choice(pair)
        if len({(type(pair), pair._shape) for pair in pairs}) != 1:
            raise InvalidInputError("predict needs at least one pair, and all of the same dimensions")
        return self._with_dimensions(pairs[0]._shape)._predict_pairs(pairs)

    def recommend(self, arms: PairArms | MatrixArms) -> Any:
        """Return the pair on offer that now looks best, without exploring and without changing the policy."""
        return self._ready_for("recommend", arms)._recommend(arms)

    def is_done(self, arms: PairArms | MatrixArms) -> bool:
        """Return whether the policy is sure enough that `recommend` gives the best pair on offer. Changes nothing."""
        self._require("stop")
        return bool((self if arms is self._admitted else self._ready_for("is_done", arms))._is_done(arms))

    def __repr__(self) -> str:
        settings = (f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(settings)})"

    # What a subclass fills in.

    def _start(self, shape: tuple[int, ...]) -> None:
        """Allocate the model, now that the dimensions are known."""

    def _select(self, arms: Any) -> Any:
        raise NotImplementedError

    def _update(self, pair: Any, reward: float, time: float | None) -> None:
        raise NotImplementedError

    def _batch_cells(self, request: BatchRequest) -> Array:
        """Choose a batch, and return it as cells of the table of all pairs, best first."""
        raise NotImplementedError

    def _update_many(self, results: Results) -> None:
        raise NotImplementedError

    def _predict_table(self, arms: PairArms) -> Prediction:
        raise NotImplementedError

    def _predict_pairs(self, pairs: list[Any]) -> Prediction:
        raise NotImplementedError

    def _recommend(self, arms: PairArms | MatrixArms) -> Choice:
        return best_predicted(self, arms)

    def _is_done(self, arms: PairArms | MatrixArms) -> bool:
        raise NotImplementedError

    def _select_batch(self, request: BatchRequest) -> list[Pair]:
        return [request.arms.offer.pair(cell) for cell in self._batch_cells(request).tolist()]

    def lottery(self, request: BatchRequest, draws: int) -> Lottery:
        """Return the distribution of the policy's batches, from which propensities are worked out.

        It is an array of equally likely batches, one a row, or None for the uniform distribution. By default the
        policy is asked for `draws` batches, or for just one if it turns out to be deterministic.

        This is for the library's own packages, and is not part of the documented interface.
        """
        return drawn_lottery(lambda: self._batch_cells(request), self._rng, draws)

    def place_lottery(self, request: BatchRequest, floor: float = 0.0) -> PlaceLottery | None:
        """Return the exact probabilities for each place of a batch, or None if they must be sampled with `lottery`.

        This is for the library's own packages, and is not part of the documented interface.
        """
        return None

    def _draws(self, request: BatchRequest) -> int:
        """Return how many batches a random policy draws for its propensities."""
        return DRAWS

    def drawn_scores(self, request: BatchRequest) -> Array:
        """Return a new table of scores for the pairs on offer, whose best matching is the policy's choice under caps.

        The policies that the service runs have this. It is not part of the documented interface.
        """
        raise NotImplementedError

    def expected_rewards(self, arms: PairArms) -> Array | None:
        """Return a table of what the pairs on offer are expected to earn, allowing for the items' values, or None.

        This is for the library's own packages, and is not part of the documented interface.
        """
        return None

    def scored_list(self, arms: PairArms, count: int, floor: float) -> tuple[list[Pair], list[float | None]]:
        """Choose up to `count` items for one user, with their propensities. Returns the pairs and their scores.

        This is for the library's own packages, and is not part of the documented interface.
        """
        pairs = self.select_batch(arms, count, propensity=True, floor=floor, allow_fewer=True)
        return pairs, self.scores_of(arms, pairs)

    def scores_of(self, arms: PairArms, pairs: Sequence[Pair]) -> list[float | None]:
        """Return the `expected_rewards` of one or more of these arms' pairs.

        This is for the library's own packages, and is not part of the documented interface.
        """
        places = [(pair.left or 0, pair.right or 0) for pair in pairs]
        rows, columns = sorted({row for row, _ in places}), sorted({column for _, column in places})
        table = self.expected_rewards(offered(arms.left, arms.right, np.array(rows), np.array(columns)))
        if table is None:
            return [None] * len(pairs)
        return [table.item(bisect_left(rows, row), bisect_left(columns, column)) for row, column in places]

    def forget_users(self, identities: Iterable[int]) -> None:
        """Drop whatever is kept under the left ids that have these hashes. Most policies keep nothing.

        This is for the library's own packages, and is not part of the documented interface.
        """

    def _chunk_size(self) -> int:
        """Return how many results `_update_many` is given at a time."""
        return 50_000

    def _check_size(self, shape: tuple[int, ...]) -> None:
        """Refuse dimensions that are too large."""

    def check_arms(self, arms: Any) -> None:
        """Refuse an arm set that is too large, or wrong in a way that the capabilities do not cover.

        This is for the library's own packages, and is not part of the documented interface.
        """

    def _check_result(self, pair: Any, reward: float) -> None:
        """Refuse a result that the algorithm cannot use."""

    def _check_results(self, results: Results) -> None:
        """Refuse many results if the algorithm cannot use them all."""

    # Saving.

    def holding_still(self) -> AbstractContextManager[object]:
        """Return a context within which no other thread changes what the policy has learned, so that it can be saved.

        This is for the library's own packages, and is not part of the documented interface.
        """
        return nullcontext()

    def constructor_arguments(self, **others: Any) -> dict[str, Any]:
        """Return the arguments, other than the seed, that would make an untrained copy of this policy.

        Each is read from the attribute of the same name. A subclass passes any that it keeps elsewhere in `others`.

        This is for the library's own packages, and is not part of the documented interface.
        """
        others["half_life"] = self._clock and self._clock.half_life
        names = [name for name in inspect.signature(type(self)).parameters if name != "seed"]
        return {name: others[name] if name in others else getattr(self, name) for name in names}

    @classmethod
    def from_arguments(cls, arguments: dict[str, Any]) -> Self:
        """Make an untrained policy from the result of `constructor_arguments`.

        This is for the library's own packages, and is not part of the documented interface.
        """
        return cls(**arguments)

    def reseed(self, rng: np.random.Generator) -> None:
        """Give this policy, and any policy that it wraps, a new random state taken from `rng`.

        The generator is changed in place, since the policy's parts may share it.

        This is for the library's own packages, and is not part of the documented interface.
        """
        self._rng.bit_generator.state = _checks.generator(rng).bit_generator.state
        for part in vars(self).values():
            if isinstance(part, BasePolicy):
                part.reseed(rng)

    def after_field(self, name: str) -> None:
        if name == "dimensions" and self._shape is not None:
            self._check_size(self._shape)
            self._start(self._shape)

    # The shared checks.

    def _refusal(self, what: str, able: str = "OFUL") -> UnsupportedError:
        """Make the error which says that this policy cannot do `what`, and names a policy that is `able` to."""
        return UnsupportedError(f"{type(self).__name__} cannot {what}; {able} can")

    def _require(self, capability: str) -> None:
        if capability not in self.capabilities:
            raise self._refusal(CAPABILITIES[capability], "TopTwo" if capability == "stop" else "OFUL")

    def _known_shape(self) -> tuple[int, ...]:
        if self._shape is None:
            raise InvalidInputError("the policy has seen no arms yet, so it has no dimensions")
        return self._shape

    def _begin(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._start(shape)

    def _with_dimensions(self, shape: tuple[int, ...]) -> "BasePolicy":
        """Return this policy or, if it has no dimensions yet, a copy with these, so that asking changes nothing."""
        if self._shape is not None:
            return self
        stand_in = copy.deepcopy(self)
        stand_in._begin(shape)
        return stand_in

    def _ready_for(self, method: str, arms: PairArms | MatrixArms) -> "BasePolicy":
        """Check the arms given to the read-only `method`, and return the policy that should answer it."""
        if not isinstance(arms, PairArms | MatrixArms):
            raise WrongTypeError(f"{method} takes PairArms or MatrixArms, not {type(arms).__name__}")
        self._check_shape(arms.dimensions)
        self.check_arms(arms)
        return self._with_dimensions(arms.dimensions)

    def admit(self, arms: Any) -> None:
        """Check that the policy can choose from these arms, and start its model if they are the first.

        The arm set is remembered, so that `select` need not check the same object again.

        This is for the library's own packages, and is not part of the documented interface.
        """
        if not isinstance(arms, Arms):
            raise WrongTypeError(f"select takes an arm set such as pb.PairArms(X, Z), not {type(arms).__name__}")
        kind = "finite" if isinstance(arms, PairArms) else "matrix" if isinstance(arms, MatrixArms) else "continuous"
        self._require(f"{kind}_arms")
        self._check_names(isinstance(arms, PairArms) and _has_named_features(arms))
        self._check_shape(arms.dimensions)
        self.check_arms(arms)
        if self._shape is None:
            self._begin(arms.dimensions)
        self._admitted = arms

    def _check_choice(self, pair: Any) -> None:
        if not isinstance(pair, Choice):
            raise WrongTypeError(f"expected a Pair, from select or from arms.pair(left, right), not {pair!r}")
        if not isinstance(pair, Pair):
            self._require("matrix_arms")
        self._check_names(isinstance(pair, Pair) and bool(pair.left_features or pair.right_features))
        self._check_shape(pair._shape)

    def _check_names(self, has_names: bool) -> None:
        if has_names and not self.takes_named_features:
            raise self._refusal("take features as dictionaries", "Recommender")

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        if self._shape is None:
            if self._needs_features and 0 in shape:
                raise self._refusal("work without features on a side", "KernelUCB, or pb.Rescaled around it,")
            self._check_size(shape)
        elif shape != self._shape:
            raise InvalidInputError(f"the dimensions are {shape}, but this policy has learned on {self._shape}")

    def _check_unchanged(self, items: list[Array] | None, arms: Any) -> None:
        """Refuse arms whose features differ from `items`, the two sides that were first offered, if there are any."""
        if items is not None and not all(map(np.array_equal, items, arms.offer.features)):
            raise self._refusal(CAPABILITIES["changing_arms"], "OFUL or RankOracleUCB")

    def _check_timing(self, timed: bool) -> None:
        """Refuse a time if there is no half-life, and a mixture of results with times and without."""
        if self._clock is not None:
            self._clock.check(timed)
        elif timed:
            raise self._refusal("use time= without a half_life", "OFUL or LowRankThompson with half_life=")


def _has_named_features(arms: PairArms) -> bool:
    return arms.left.has_named_features or arms.right.has_named_features
