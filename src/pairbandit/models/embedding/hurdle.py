"""The recommender's model. It learns separately whether a reward comes, and how large it is if it does.

Revenue is mostly 0, and one Gaussian fits that badly. A hurdle model (Cragg, Econometrica 1971) has

    the expected reward = P(the reward is not 0) * E[the reward, given that it is not 0].

Each factor is an `EmbeddingModel`. Clicks need only the first, and ratings only the second.
"""

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import UnsupportedError
from pairbandit.models.clock import Clock
from pairbandit.models.embedding.descriptions import Sides, sides_of_pair, sides_of_results
from pairbandit.models.embedding.model import EmbeddingModel, Scores
from pairbandit.models.embedding.posterior import ID_PRIOR, PRICE_PRIOR
from pairbandit.models.embedding.products import Worth, chance_times_size, log_of_chance_times_size
from pairbandit.models.embedding.rewards import CENTRE, UNIT
from pairbandit.models.feedback import UNKNOWN, final_feedback
from pairbandit.models.normal import chance_below
from pairbandit.models.positions import PositionBias
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results

#: A log is learned in parts of about this many entries (see `TrainingRows`), whose messages take 150 MB.
_ENTRIES_AT_ONCE = 2_000_000
#: When sizes first differ, at most this many of the earlier, equal ones are used to estimate their scale.
_MOST_ALIKE = 1000


class HurdleModel(Stored):
    """Models the chance of a reward in `chances`, and its size in `sizes`.

    `sizes` is None while all rewards other than 0 have been equal. Until then, `usual` is their value and `alike`
    counts them. `has_losses` says whether any reward was negative.

    `chances` is None in a policy with real rewards that was saved in format 2, since its `sizes` learned the zeros too.
    The lock `learning` is held by the one thread that learns.
    """

    separates_zeros: Annotated[bool, Evidence("separates_zeros")]
    sizes_vary: Annotated[bool, Evidence("sizes_vary")]
    usual: Annotated[float, Evidence("usual_size")]
    alike: Annotated[int, Evidence("alike")]
    has_zeros: Annotated[bool, Evidence("has_zeros")]
    has_losses: Annotated[bool, Evidence("has_losses")]
    chances: Annotated[EmbeddingModel | None, Evidence("chances")]
    sizes: Annotated[EmbeddingModel | None, Evidence("sizes")]
    positions: Annotated[PositionBias, Evidence("positions")]
    _caches = ("learning",)

    def __init__(self, clock: Clock | None, most_ids: int) -> None:
        self._clock, self._most_ids = clock, most_ids
        self.separates_zeros, self.sizes_vary, self.has_zeros, self.has_losses = True, False, False, False
        self.usual, self.alike = 1.0, 0
        self.chances, self.sizes, self.positions = EmbeddingModel(True, clock, most_ids), None, PositionBias()
        self.__setstate__({})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.learning = threading.RLock()

    def after_field(self, name: str) -> None:
        if name == "sizes_vary" and self.sizes_vary:
            self.sizes = EmbeddingModel(False, self._clock, self._most_ids)
            self.chances = self.chances if self.separates_zeros else None

    # Learning.

    def learn(self, pair: Pair, reward: float, time: float | None, rng: np.random.Generator) -> None:
        self.learn_feedback(pair, final_feedback(np.array([reward])), time)

    def learn_feedback(self, pair: Pair, feedback: Array, time: float | None) -> None:
        sides = sides_of_pair(pair)
        self._learn(lambda _: sides, feedback, None if time is None else np.array([time]))

    def learn_many(self, results: Results, rng: np.random.Generator) -> None:
        entries = 3 + _features_per_item(results.arms.left) + _features_per_item(results.arms.right)
        for part in results.chunks(max(int(_ENTRIES_AT_ONCE / entries), 1)):
            self._learn(partial(_sides_of_some, part), part.as_feedback(), part.times)

    def forget_users(self, identities: Iterable[int]) -> None:
        with self.learning:
            users = list(identities)
            for model in filter(None, (self.chances, self.sizes)):
                model.forget_users(users)

    def _learn(self, sides_of: Callable[[Array | slice], Sides], feedback: Array, times: Array | None) -> None:
        with self.learning:
            times = self._times(times, feedback["old_maturity"] == 0)
            sizes = _size_feedback(feedback) if self.separates_zeros else feedback
            sized = np.flatnonzero(sizes["maturity"] + sizes["old_maturity"])
            self._note_sizes(sizes["reward"][sizes["maturity"] > 0], len(feedback))
            if self.chances:
                self.chances.learn(sides_of(slice(None)), _chance_feedback(feedback), times, self.positions)
            if self.sizes and len(sized):
                self.sizes.learn(sides_of(sized), sizes[sized], times[sized], self.positions)

    def _note_sizes(self, sizes: Array, results: int) -> None:
        """Note the sizes that came among this many `results`, and start the model of sizes once two of them differ."""
        self.has_zeros |= len(sizes) < results
        if len(sizes) == 0:
            return
        self.has_losses |= bool(sizes.min() < 0)
        if self.sizes is None:
            self.usual = self.usual if self.alike else float(sizes[0])
            if (sizes == self.usual).all():
                self.alike += len(sizes)
                return
            model = EmbeddingModel(False, self._clock, self._most_ids, PRICE_PRIOR if self.has_zeros else ID_PRIOR)
            if self.alike:
                model.scale.see(np.full(min(self.alike, _MOST_ALIKE), self.usual))
            self.sizes, self.sizes_vary = model, True

    def _times(self, given: Array | None, is_new: Array) -> Array:
        """Advance the clock, and return the time of each row of feedback.

        Without `given` times, the clock ticks once for each impression, however often that is corrected.
        """
        clock = self._clock
        if clock is None:
            return np.zeros(len(is_new))
        if given is not None:
            clock.advance(given, len(given))
            return given.copy()
        times = (clock.now or 0.0) + np.cumsum(is_new)
        if is_new.any():
            clock.advance(None, int(is_new.sum()))
        return times

    # Scoring and predicting.

    def worth(self, arms: PairArms) -> Worth:
        """Return what each pair on offer is worth, on a scale that keeps the order of the expected rewards.

        Where an item has a value, that is used in place of its learned size.
        """
        return self._worth(*self._factors(arms))

    def worth_and_rewards(self, arms: PairArms) -> tuple[Worth, Callable[[Array], Array]]:
        """Return `worth`, and a function from cells of its table to the rewards that are expected of them."""
        scores, sizes = self._factors(arms)
        means, variances = scores.means.flatten(), scores.variances.flatten()  # copies, since the worth is overwritten

        def rewards(cells: Array) -> Array:
            own = means[cells].astype(float)
            if sizes is None and self.sizes:
                return self.sizes.scale.values[CENTRE] + self.sizes.scale.values[UNIT] * own
            size = self.usual if sizes is None else sizes[0].ravel()[cells]
            return size * chance_below(own / np.sqrt(1 + variances[cells]))

        return self._worth(scores, sizes), rewards

    def _factors(self, arms: PairArms) -> tuple[Scores, tuple[Array, Array] | None]:
        """Return the scores of the chances, and the sizes. If only one of them varies, return its scores and None."""
        values = arms.right.item_values
        if values is None and self.sizes and not (self.chances and self.has_zeros):
            return self.sizes.scores(arms), None
        if self.chances is None:
            raise UnsupportedError("this policy was saved before chances were learned apart, so it cannot use values")
        is_size_fixed = values is None and self.sizes is None and self.usual > 0
        return self.chances.scores(arms), None if is_size_fixed else self._sizes_on_offer(arms)

    def _worth(self, scores: Scores, sizes: tuple[Array, Array] | None) -> Worth:
        if sizes is None:
            return Worth.of(scores)
        return (chance_times_size if self.has_losses else log_of_chance_times_size)(scores, *sizes)

    def _sizes_on_offer(self, arms: PairArms) -> tuple[Array, Array]:
        """Return tables of the means and the sds of the rewards' sizes, for the pairs on offer."""
        items, columns = arms.right, arms.offer.columns
        shape, values = (len(arms.offer.rows), len(columns)), items.item_values
        if self.sizes is None:
            means = np.full(shape, self.usual if values is None else items.filled_values[columns])
            return means, np.zeros(shape)
        (centre, unit), learned = self.sizes.scale.values[[CENTRE, UNIT]], self.sizes.scores(arms)
        means, sds = centre + unit * learned.means.astype(float), unit * np.sqrt(learned.variances, dtype=float)
        if values is None:
            return means, sds
        is_learned = np.isnan(values[columns])
        return np.where(is_learned, means, values[columns]), sds * is_learned

    def predict_table(self, arms: PairArms) -> Prediction:
        return self._predicted(lambda model: model.predict_table(arms))

    def predict_pairs(self, pairs: Sequence[Pair]) -> Prediction:
        return self._predicted(lambda model: model.predict_pairs(pairs))

    def _predicted(self, predict: Callable[[EmbeddingModel], Prediction]) -> Prediction:
        size = predict(self.sizes) if self.sizes else Prediction(np.array(self.usual), np.array(0.0), 0.0)
        if self.chances is None or (self.sizes and not self.has_zeros):
            return size
        chance = predict(self.chances)
        noise = np.mean(chance.mean) * size.noise_sd**2 + np.mean(size.mean**2) * chance.noise_sd**2
        sds = np.hypot(chance.sd * size.mean, chance.mean * size.sd)
        return Prediction(chance.mean * size.mean, sds, math.sqrt(noise))


def _chance_feedback(feedback: Array) -> Array:
    """Return the feedback for the model of chances, in which each reward other than 0 becomes 1."""
    own = feedback.copy()
    own["reward"], own["old_reward"] = feedback["reward"] != 0, feedback["old_reward"] != 0
    return own


def _size_feedback(feedback: Array) -> Array:
    """Return the feedback for the model of sizes, in which rewards of 0 have no weight and places are ignored."""
    own = feedback.copy()
    own["place"] = UNKNOWN
    own["maturity"] *= feedback["reward"] != 0
    own["old_maturity"] *= feedback["old_reward"] != 0
    return own


def _sides_of_some(results: Results, which: Array | slice) -> Sides:
    return sides_of_results(results.part(which))


def _features_per_item(items: Items) -> float:
    return (len(items.named_features.values) if items.named_features else np.count_nonzero(items.features)) / len(items)
