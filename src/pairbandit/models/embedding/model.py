"""The model as a whole: it learns, predicts and scores, in any number of threads."""

import math
import threading
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pairbandit._stored import Evidence, Resume, Stored
from pairbandit._types import Array, ItemId
from pairbandit.arms.items import Items, identity
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.clock import Clock
from pairbandit.models.embedding.beliefs import LEFT, MEAN, RIGHT, VARIANCE, Fading, newcomers_variance
from pairbandit.models.embedding.catalogue import Catalogue
from pairbandit.models.embedding.descriptions import Described, described, described_one
from pairbandit.models.embedding.inputs import enrol, inputs_of, summed
from pairbandit.models.embedding.learning import score_of, study
from pairbandit.models.embedding.lessons import Lessons
from pairbandit.models.embedding.rewards import CENTRE, NOISE, UNIT, RewardScale
from pairbandit.models.embedding.table import BASE, ID, UNKNOWN_ID, Table, key_of, row_or
from pairbandit.models.normal import chance_below, density
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results

#: A log is learned in parts of about this many entries, whose messages take 150 MB.
_ENTRIES_AT_ONCE = 2_000_000
#: With less than this share of a catalogue on offer, its items are quicker to score one by one.
_FEW = 1 / 64
_ONE_PAIR, _NO_SCALE, _NO_FADING = np.zeros((1, 2), np.int64), np.empty(0), Fading(0.0, 0.0)


class Scores(NamedTuple):
    """Fresh tables, less what all their pairs share. `newcomer` is the variance that an id with no results brings."""

    means: Array
    variances: Array
    newcomer: float


class EmbeddingModel(Stored):
    """Each side is the sum of its id's and its features' beliefs. A score is the two effects plus the traits' product.

    `learning` is held by the one thread that learns. `_arranging` is held to read the table, or to add or move its
    rows. Beliefs change in place without it, so a reader may see a result that is partly learned.
    """

    table: Annotated[Table, Evidence("table")]
    scale: Annotated[RewardScale, Evidence("reward_scale")]
    lessons: Annotated[Lessons, Resume("lessons")]
    _caches = ("learning", "_arranging", "_catalogues")

    def __init__(self, binary: bool, clock: Clock | None, most_ids: int) -> None:
        self.table, self.scale, self.lessons = Table(), RewardScale(), Lessons()
        self._binary, self._clock, self._most_ids = binary, clock, most_ids
        self.__setstate__({})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.learning, self._arranging = threading.RLock(), threading.Lock()
        self._catalogues: WeakKeyDictionary[Items, Catalogue] = WeakKeyDictionary()

    def _after_loading(self, resumed: bool) -> None:
        self.lessons.check_fit(len(self.table))

    # Learning.

    def learn(self, pair: Pair, reward: float, time: float | None, rng: np.random.Generator) -> None:
        left, right = _sides_of(pair)
        names = len(left.names) + len(right.names)
        self._learn(left, right, names, _ONE_PAIR, np.array([reward]), None if time is None else np.array([time]))

    def learn_many(self, results: Results, rng: np.random.Generator) -> None:
        sides = results.arms.left, results.arms.right
        names = sum(len(items._named.names) if items._named else items.dimension for items in sides)
        for part in results.chunks(max(int(_ENTRIES_AT_ONCE / (3 + sum(map(_features_each, sides)))), 1)):
            (rows, lefts), (columns, rights) = (
                np.unique(own, return_inverse=True) for own in (part.rows, part.columns)
            )
            left, right = described(sides[0], rows), described(sides[1], columns)
            most_names = min(names, len(left.names) + len(right.names))
            self._learn(left, right, most_names, np.column_stack([lefts, rights]), part.rewards.copy(), part.times)

    def forget_left(self, item_id: ItemId) -> None:
        """Drop what is known of one id. What its results taught about others stays."""
        with self.learning, self._arranging:
            row = row_or(self.table.records, self.table.index, key_of(identity(item_id), LEFT, ID), UNKNOWN_ID)
            if row != UNKNOWN_ID:
                self.table.forget(np.array([row]))
                self.lessons = Lessons()

    def _learn(
        self, left: Described, right: Described, names: int, pairs: Array, rewards: Array, times: Array | None
    ) -> None:
        """The two sides have at most `names` different features."""
        with self.learning:
            table, first = self.table, self.lessons.count
            if not self._binary:
                self.scale.see(rewards)
            with self._arranging:
                table.reserve(len(left.ids) + len(right.ids) + 2 * names)
                enrol(table.arrays, left, LEFT)
                enrol(table.arrays, right, RIGHT)
            inputs = inputs_of(table.arrays, left, LEFT), inputs_of(table.arrays, right, RIGHT)
            self.lessons.add(table.arrays, *inputs, pairs, rewards, self._times(times, len(rewards)))
            scale = _NO_SCALE if self._binary else self.scale.values
            study(table.arrays, self.lessons.arrays, first, self.lessons.count, scale, self._fading)
            self.lessons.trim()
            with self._arranging:
                layout = table.layout
                table.forget_stalest(self._most_ids)
            if table.layout != layout:
                self.lessons = Lessons()

    def _times(self, given: Array | None, count: int) -> Array:
        if self._clock is None:
            return np.zeros(count)
        self._clock.advance(given, count)
        return self._fading.now + np.arange(1.0 - count, 1.0) if given is None else given.copy()

    @property
    def _fading(self) -> Fading:
        clock = self._clock
        return _NO_FADING if clock is None or clock.now is None else Fading(clock.now, math.log(2) / clock.half_life)

    # Scoring and predicting.

    def scores(self, arms: PairArms) -> Scores:
        """Of the rows and columns on offer."""
        offer, users = arms.offer, described(arms.left, arms.offer.rows)
        if len(offer.rows) == 1 and len(offer.columns) >= _FEW * arms.shape[1]:
            catalogue = self._catalogues.get(arms.right) or self._catalogues.setdefault(
                arms.right, Catalogue(arms.right)
            )
            with self._arranging:
                left = summed(self.table.arrays, users, LEFT, self._fading)
                means, variances = catalogue.scores(self.table, left[0], self._fading)
            kept = slice(None) if len(offer.columns) == len(means) else offer.columns
            return Scores(means[None, kept], variances[None, kept], newcomers_variance(left))
        left, right = self._beliefs(users, described(arms.right, offer.columns))
        if len(left) == 1:
            left[:, VARIANCE] = 0.0
        left[:, VARIANCE, 0] = np.maximum(left[:, VARIANCE, 0] - self.table.beliefs[BASE, VARIANCE, 0], 0.0)
        return Scores(*_score_tables(left, right), newcomers_variance(left))

    def predict_table(self, arms: PairArms) -> Prediction:
        sides = (described(items, np.arange(len(items))) for items in (arms.left, arms.right))
        return self._prediction(*_score_tables(*self._beliefs(*sides)))

    def predict_pairs(self, pairs: Sequence[Pair]) -> Prediction:
        beliefs = (self._beliefs(*_sides_of(pair)) for pair in pairs)
        return self._prediction(*np.transpose([score_of(left[0], right[0]) for left, right in beliefs]))

    def _beliefs(self, left: Described, right: Described) -> tuple[Array, Array]:
        with self._arranging:
            arrays, fading = self.table.arrays, self._fading
            return summed(arrays, left, LEFT, fading), summed(arrays, right, RIGHT, fading)

    def _prediction(self, means: Array, variances: Array) -> Prediction:
        if not self._binary:
            centre, unit, noise = self.scale.values[[CENTRE, UNIT, NOISE]].tolist()
            return Prediction(centre + unit * means, unit * np.sqrt(variances), unit * math.sqrt(noise))
        z = means / np.sqrt(1 + variances)
        chances = chance_below(z)
        sds = density(z) * np.sqrt(variances / (1 + variances))  # the part of the spread that is linear in the score
        return Prediction(chances, sds, math.sqrt(max(np.mean(chances * (1 - chances) - sds**2), 0.0)))


def _sides_of(pair: Pair) -> tuple[Described, Described]:
    return (
        described_one(pair.left_id, pair.x, pair.left_features),
        described_one(pair.right_id, pair.z, pair.right_features),
    )


def _features_each(items: Items) -> float:
    return (len(items._named.values) if items._named else np.count_nonzero(items.features)) / len(items)


def _score_tables(left: Array, right: Array) -> tuple[Array, Array]:
    """`score_of` for every pair."""
    (u, u_variance), (v, v_variance) = (side[:, :, 1:].transpose(1, 0, 2) for side in (left, right))
    means = u @ v.T + left[:, MEAN, :1] + right[:, MEAN, 0]
    variances = (u**2 + u_variance) @ v_variance.T + u_variance @ (v**2).T
    return means, variances + left[:, VARIANCE, :1] + right[:, VARIANCE, 0]
