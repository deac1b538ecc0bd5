"""The checks that every built-in policy makes before its algorithm sees anything."""

import copy
import inspect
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
from pairbandit.arms.pair_arms import PairArms, Pairs
from pairbandit.errors import InvalidInputError, TooLargeError, UnsupportedError, WrongTypeError
from pairbandit.models.clock import Clock
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results, checked_results
from pairbandit.policies.protocol import CAPABILITIES, best_predicted

Arms = PairArms | MatrixArms | RoundArms | SymmetricSphereArms
#: All that a policy which plays for ever can do.
ALL_CAPABILITIES = frozenset(CAPABILITIES) - {"stop"}
MAX_PREDICTIONS = 50_000_000
_LARGEST = _checks.LARGEST_VALUE


class BasePolicy(Stored):
    """Public methods check their input, and then call the private method that a subclass fills in."""

    capabilities: frozenset[str] = frozenset()
    #: Its command-line names, each with the arguments that it settles.
    _names: ClassVar[dict[str, dict[str, str]]] = {}
    #: Whether it takes features and rewards in any units. If not, it is wrapped in `Rescaled` for measured data.
    _raw_units: ClassVar[bool] = False
    _needs_features: ClassVar[bool] = True
    #: Whether it takes items whose features are dictionaries.
    takes_named_features: ClassVar[bool] = False
    #: Whether it reads `Results.feedback`, and so allows for places and for rewards that may still come.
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

        With `propensity=True` the pair carries the probability of its choice.
        `floor` is the probability of choosing uniformly at random instead.
        """
        if propensity or floor:
            self._require("propensity")
            return self.select_batch(arms, 1, propensity=propensity, floor=floor)[0]
        if arms is not self._admitted or arms is None:
            self.admit(arms)
        return self._select(arms)

    def update(self, pair: Any, reward: float, *, time: float | None = None) -> None:
        """Learn a reward. `time` is when the pair was chosen, in the units of the half-life."""
        self._update(pair, *self._admit_result(pair, reward, time))

    def _admit_result(self, pair: Any, reward: float, time: float | None) -> tuple[float, float | None]:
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
        """Choose `count` distinct pairs, best first, allowing for `pending` pairs and not repeating them.

        The caps limit an item's uses within this batch. A propensity is that of the pair in its place.
        If fewer than `count` pairs are on offer or fit the caps, that is an error, unless you `allow_fewer`.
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
        return choose_from(self.lottery(request, DRAWS), request, floor, propensity, self._rng)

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
        """Learn the rewards of the pairs (left_rows[i], right_rows[i]), which are rows or ids.

        `time` is one time for all or one for each. `progress` is True for a bar, or a function of
        (done, total).
        """
        self._require("update_many")
        self.learn_results(checked_results(arms, left_rows, right_rows, rewards, time), progress)

    def learn_results(self, results: Results, progress: bool | OnProgress = False) -> None:
        from pairbandit._progress import reporting

        arms = results.arms
        self._check_timing(results.times is not None)
        self._check_names(arms.left.has_named_features or arms.right.has_named_features)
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
        """The expected reward of every pair of an arm set, or of each pair in a list. Changes nothing."""
        self._require("predict")
        if isinstance(arms, MatrixArms):
            arms = [arms.offer.pair(index) for index in range(len(arms.offer))]
        if isinstance(arms, PairArms):
            self._check_names(arms.left.has_named_features or arms.right.has_named_features)
            self._check_shape(arms.dimensions)
            if arms.shape[0] * arms.shape[1] > MAX_PREDICTIONS:
                raise TooLargeError(
                    f"a table of {arms.shape[0] * arms.shape[1]:,} predictions is past the limit of "
                    f"{MAX_PREDICTIONS:,}; give a list of pairs, or fewer items"
                )
            return self._begun(arms.dimensions)._predict_table(arms)
        if not isinstance(arms, Iterable):
            raise WrongTypeError(f"predict takes PairArms or a list of pairs, not {type(arms).__name__}")
        pairs = list(arms)
        for pair in pairs:
            self._check_choice(pair)
        if len({(type(pair), pair._shape) for pair in pairs}) != 1:
            raise InvalidInputError("predict needs at least one pair, and all of the same dimensions")
        return self._begun(pairs[0]._shape)._predict_pairs(pairs)

    def recommend(self, arms: PairArms | MatrixArms) -> Any:
        """The pair on offer that it now believes to be best, with no thought of exploring. Changes nothing."""
        return self._ready_for("recommend", arms)._recommend(arms)

    def is_done(self, arms: PairArms | MatrixArms) -> bool:
        """Whether it is sure enough that what it would recommend is the best on offer. Changes nothing."""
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
        return drawn_lottery(lambda: self._batch_cells(request), self._rng, draws)

    def place_lottery(self, request: BatchRequest, floor: float = 0.0) -> PlaceLottery | None:
        """For a policy that knows its probabilities without drawing lists."""
        return None

    def forget_users(self, identities: Iterable[int]) -> None:
        """For a policy that keeps anything under a left id: drop it, for the ids with these hashes."""

    def _chunk_size(self) -> int:
        """The results that `_update_many` gets at a time."""
        return 50_000

    def _check_size(self, shape: tuple[int, ...]) -> None:
        """Refuse dimensions that are too large."""

    def check_arms(self, arms: Any) -> None:
        """Refuse an arm set that is too large, or wrong in a way that the capabilities do not cover."""

    def _check_result(self, pair: Any, reward: float) -> None:
        """Refuse a result that the algorithm cannot use."""

    def _check_results(self, results: Results) -> None:
        """Refuse many results if the algorithm cannot use them all."""

    # Saving.

    def holding_still(self) -> AbstractContextManager[object]:
        """Within it, no other thread changes the evidence."""
        return nullcontext()

    def constructor_arguments(self, **others: Any) -> dict[str, Any]:
        """What the constructor would take to make this policy anew: `others`, and the attributes of those names."""
        others["half_life"] = self._clock and self._clock.half_life
        names = [name for name in inspect.signature(type(self)).parameters if name != "seed"]
        return {name: others[name] if name in others else getattr(self, name) for name in names}

    @classmethod
    def from_arguments(cls, arguments: dict[str, Any]) -> Self:
        return cls(**arguments)

    def reseed(self, rng: np.random.Generator) -> None:
        """In place, since its parts may share the generator. Policies within it are reseeded too."""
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

    def _begun(self, shape: tuple[int, ...]) -> "BasePolicy":
        """This policy or, if it has no dimensions yet, a copy that has been given these."""
        if self._shape is not None:
            return self
        stand_in = copy.deepcopy(self)
        stand_in._begin(shape)
        return stand_in

    def _ready_for(self, method: str, arms: PairArms | MatrixArms) -> "BasePolicy":
        if not isinstance(arms, PairArms | MatrixArms):
            raise WrongTypeError(f"{method} takes PairArms or MatrixArms, not {type(arms).__name__}")
        self._check_shape(arms.dimensions)
        self.check_arms(arms)
        return self._begun(arms.dimensions)

    def admit(self, arms: Any) -> None:
        if not isinstance(arms, Arms):
            raise WrongTypeError(f"select takes an arm set such as pb.PairArms(X, Z), not {type(arms).__name__}")
        kind = "finite" if isinstance(arms, PairArms) else "matrix" if isinstance(arms, MatrixArms) else "continuous"
        self._require(f"{kind}_arms")
        self._check_names(
            isinstance(arms, PairArms) and (arms.left.has_named_features or arms.right.has_named_features)
        )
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
        if items is not None and not all(map(np.array_equal, items, arms.offer.features)):
            raise self._refusal(CAPABILITIES["changing_arms"], "OFUL or RankOracleUCB")

    def _check_timing(self, timed: bool) -> None:
        if self._clock is not None:
            self._clock.check(timed)
        elif timed:
            raise self._refusal("use time= without a half_life", "OFUL or LowRankThompson with half_life=")
