"""The default for live use: the bilinear model over ids and features together."""

import time as wall_clock
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, OnProgress, Seed
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.acquisition.places import PlaceLottery
from pairbandit.acquisition.propensity import choose_by_place
from pairbandit.acquisition.softmax import Softmax, optimistic_softmax
from pairbandit.arms.matching import best_matching
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.offer import Trimmed
from pairbandit.arms.pair import Choice, Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.models.embedding.hurdle import HurdleModel
from pairbandit.models.feedback import UNKNOWN, feedback_of, final_feedback
from pairbandit.models.results import Results, checked_results
from pairbandit.policies.base import MAX_PREDICTIONS
from pairbandit.policies.clicks import check_click, check_clicks
from pairbandit.policies.composed import ModelPolicy
from pairbandit.policies.impressions import Change, Impressions, token_of


class Recommender(ModelPolicy[HurdleModel]):
    """Recommends right items to users (the left items), from their ids and their features, with no tuning.

    Every id and every feature, on both sides, has an effect and a vector of seven latent traits. A user's or an item's
    effect and traits are the sums of those of its id and its features, so a new one starts from its features, and one
    without an id has only those. Features may be in any units, and may be dictionaries: see `Items`. A pair has

        score = the user's effect + the item's effect + the user's traits . the item's traits.

    The weights have independent Gaussian posteriors, learned by expectation propagation as in Matchbox (Stern, Herbrich
    and Graepel 2009). For clicks, the score is the probit of a click. Real rewards have a hurdle model (Cragg 1971) of
    two scores: one for the chance of a reward that is not 0, and one for its size.

    Its way of choosing is this project's own. It draws an item with a probability in proportion to

        exp((mean + 1.3 sd) / temperature),

    where the temperature is 0.35 times the leading item's sd. Up to 3% of its choices go to items for being new. Each
    place of a list is drawn by itself, so propensities are exact and cheap.

    For lists, and for rewards that come late, choose with `show` and report only the rewards that come. Any number of
    threads may use it at once.

    Args:
        reward: "binary" for rewards that are 0 or 1, or "real".
        half_life: If given, a result's weight halves over that many results, or that much `time=`.
        max_ids: The most ids to keep. Past it, the tenth that has gone longest without a result is forgotten.
        seed: The seed or generator for its random choices.

    Attributes:
        position_bias: How often each place of a list is seen, relative to the place that is seen most.

    Example:
        >>> import pairbandit as pb
        >>> features = [{"genre": ["drama"], "year": 1994}, {"genre": ["comedy"], "year": 2004}]
        >>> request = pb.PairArms(pb.Items([{"age": 31}], ids=["u1"]), pb.Items(features, ids=["m1", "m2"]))
        >>> policy = pb.Recommender(seed=0)
        >>> for _ in range(100):
        ...     pair = policy.select(request)
        ...     policy.update(pair, pair.right_id == "m2")
        >>> policy.predict(request).mean.argmax().item()
        1
    """

    _names: ClassVar = {"recommender": {}}
    takes_named_features = _takes_feedback = True
    _model: Annotated[HurdleModel, Evidence("model")]
    _impressions: Annotated[Impressions, Evidence("impressions")]

    def __init__(
        self, reward: str = "binary", half_life: float | None = None, *, max_ids: int = 2_000_000, seed: Seed = None
    ) -> None:
        self.reward = _checks.one_of("reward", reward, ("real", "binary"))
        self.max_ids = _checks.whole_number("max_ids", max_ids)
        super().__init__(seed, half_life)
        self._model, self._impressions = HurdleModel(self._clock, self.max_ids), Impressions()

    def show(self, arms: PairArms, count: int = 1, *, floor: float = 0.0, now: float | None = None) -> list[Pair]:
        """Choose a list of items for one user, and record that it was shown.

        Until its reward comes, each item counts as a miss, weighted by the chance that its place was seen and that a
        reward would have come by now.

        Args:
            arms: One user on the left, and the items on offer on the right.
            count: The length of the list. It is shorter if there are too few items.
            floor: The probability of choosing uniformly at random instead.
            now: The time in any unit, and by default the computer's, in seconds. With a half-life, giving it makes the
                half-life count time and not results.

        Returns:
            The pairs in the list's order, with their propensities. Give one to `update` when its reward comes.
        """
        if isinstance(arms, PairArms) and len(arms.offer.rows) != 1:
            raise InvalidInputError(f"show makes a list for one user, not for {len(arms.offer.rows):,}")
        self._check_timing(now is not None and self._clock is not None)
        is_timed, now = now is not None, _given_or_current_time(now)
        pairs = self.select_batch(arms, count, propensity=True, floor=floor, allow_fewer=True)
        with self._model.learning:
            aged, shown = list(self._impressions.age(now)), self._impressions.add(pairs, now)
            self._learn_changes(aged + shown, is_timed)
        return [change.pair for change in shown]

    def update(
        self, pair: Any, reward: float, *, time: float | None = None, position: int | None = None,
        seen: bool | None = None, now: float | None = None,
    ) -> None:  # fmt: skip
        """Learn the reward of one pair.

        A pair from `show` carries its own position and time. If it is given several rewards, the highest counts.

        Args:
            pair: A pair from `show`, from `select` or from `arms.pair(left, right)`.
            reward: The reward that was seen.
            time: When the pair was chosen, in the units of the half-life.
            position: The pair's position in its list, from 1.
            seen: Whether the user saw the item, if that is known.
            now: When the reward came, on the same clock as in `show`.
        """
        token = token_of(pair) if isinstance(pair, Pair) else None
        if token is None and position is None and seen is None:
            return super().update(pair, reward, time=time)
        place = UNKNOWN if position is None else _checks.whole_number("position", position) - 1
        was_seen, now = UNKNOWN if seen is None else int(bool(seen)), _given_or_current_time(now)
        is_timed = bool(self._clock and self._clock.timed)
        reward, time = self._admit_result(pair, reward, token.time if token and is_timed else time)
        if token is None:
            return self._model.learn_feedback(pair, final_feedback(np.array([reward]), place, was_seen), time)
        with self._model.learning:
            self._learn_changes([self._impressions.reward(pair, token, reward, was_seen, now)], is_timed)

    def update_many(
        self, arms: PairArms, left_rows: Any, right_rows: Any, rewards: Any, *, time: Any = None, position: Any = None,
        progress: bool | OnProgress = False,
    ) -> None:  # fmt: skip
        """Learn many results at once, as `BasePolicy.update_many` does.

        The one further argument, `position`, has each result's position in its list, from 1.
        """
        results = checked_results(arms, left_rows, right_rows, rewards, time)
        if position is not None:
            places = _checks.frozen_array("position", position, 1) - 1
            if len(places) != len(results) or (places % 1).any() or ((places < 0) | (places >= 2**31)).any():
                raise InvalidInputError("position must have a whole number from 1 for each result")
            results = replace(results, feedback=final_feedback(results.rewards, places))
        self.learn_results(results, progress)

    @property
    def position_bias(self) -> Array:
        """How often each place of a list is seen, where the place that is seen most has 1."""
        return self._model.positions.seen.copy()

    def _learn_changes(self, changes: Iterable[Change], is_timed: bool) -> None:
        for pair, new, old in changes:
            if new != old:
                _, place, shown = pair.token
                self._model.learn_feedback(pair, feedback_of([(place, new, old)]), shown if is_timed else None)

    def _recommend(self, arms: PairArms | MatrixArms) -> Choice:
        if not isinstance(arms, PairArms) or arms.right.item_values is None:
            return super()._recommend(arms)
        table = Trimmed(arms.offer)
        best = np.array(table.masked(self._model.worth(arms).means).argmax())
        return arms.offer.pair(table.whole_cells(best).item())

    def _start(self, shape: tuple[int, ...]) -> None:
        """Do nothing. The model needs no dimensions, so `__init__` makes it, and threads cannot race to do so."""

    def holding_still(self) -> AbstractContextManager[object]:
        return self._model.learning

    def forget_users(self, identities: Iterable[int]) -> None:
        self._model.forget_users(identities)

    def _chunk_size(self) -> int:
        return 1_000_000  # the more it sees at once, the better it learns

    def _batch_cells(self, request: BatchRequest) -> Array:
        if not request.capped:
            return request.table.whole_cells(self._places(request).draw(self._rng))
        scores = self.drawn_scores(request)
        return request.table.whole_cells(best_matching(scores, request.count, request.caps(), self._rng))

    def drawn_scores(self, request: BatchRequest) -> Array:
        # The highest score plus Gumbel noise is a draw from the softmax.
        scores, temperature, _ = self._softmax(request)
        return (scores + temperature * self._rng.gumbel(size=len(scores))).reshape(request.table.shape)

    def expected_rewards(self, arms: PairArms) -> Array:
        return self._model.worth_and_rewards(arms)[1](np.arange(len(arms))).reshape(len(arms.offer.rows), -1)

    def scored_list(self, arms: PairArms, count: int, floor: float) -> tuple[list[Pair], list[float | None]]:
        """Do as the base class does, but with one pass over the model for both the list and its scores."""
        self.admit(arms)
        request, (worth, rewards) = BatchRequest(arms, min(count, len(arms))), self._model.worth_and_rewards(arms)
        lottery = PlaceLottery(optimistic_softmax(*worth, request.table), request.count, request.table.excluded, floor)
        pairs = choose_by_place(lottery, request, True, self._rng)
        return pairs, rewards(arms.offer.columns.searchsorted([pair.right or 0 for pair in pairs])).tolist()

    def place_lottery(self, request: BatchRequest, floor: float = 0.0) -> PlaceLottery | None:
        return None if request.capped else self._places(request, floor)

    def _places(self, request: BatchRequest, floor: float = 0.0) -> PlaceLottery:
        return PlaceLottery(self._softmax(request), request.count, request.table.excluded, floor)

    def _softmax(self, request: BatchRequest) -> Softmax:
        return optimistic_softmax(*self._model.worth(request.arms), request.table)

    def check_arms(self, arms: PairArms) -> None:
        rows = len(arms.offer.rows)
        if rows > 1 and rows * len(arms.offer.columns) > MAX_PREDICTIONS:
            raise TooLargeError(
                f"{rows:,} x {len(arms.offer.columns):,} pairs are past Recommender's limit of {MAX_PREDICTIONS:,}; "
                "ask for fewer users at once"
            )

    def _check_result(self, pair: Pair, reward: float) -> None:
        if self.reward == "binary":
            check_click(reward)

    def _check_results(self, results: Results) -> None:
        if self.reward == "binary":
            check_clicks(results.rewards)


def _given_or_current_time(now: float | None) -> float:
    return wall_clock.time() if now is None else _checks.finite_number("now", now)
