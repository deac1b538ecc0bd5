"""One table of beliefs, for clicks or for amounts: it learns, predicts and scores, in any number of threads."""

import math
import threading
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pairbandit._stored import Evidence, Resume, Stored
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.clock import Clock
from pairbandit.models.embedding.beliefs import ID_PRIOR, LEFT, MEAN, RIGHT, VARIANCE, Fading, newcomers_variance
from pairbandit.models.embedding.catalogue import Catalogue
from pairbandit.models.embedding.descriptions import Described, Sides, described, sides_of_pair
from pairbandit.models.embedding.inputs import enrol, inputs_of, summed
from pairbandit.models.embedding.learning import score_of, study
from pairbandit.models.embedding.rewards import CENTRE, NOISE, UNIT, RewardScale
from pairbandit.models.embedding.table import BASE, ID, UNKNOWN_ID, Table, key_of, row_or
from pairbandit.models.embedding.training_rows import TrainingRows
from pairbandit.models.normal import chance_below, density
from pairbandit.models.positions import A_LOG, PositionBias
from pairbandit.models.prediction import Prediction

#: Earlier results that are learned again with each new one, and the passes over a whole log. On MovieLens, the
#: rehearsals add about a twentieth to the click rate, and one pass alone loses up to a fifth of it.
_REHEARSALS, _PASSES = 7, 8
#: With less than this share of a catalogue on offer, its items are quicker to score one by one.
_FEW = 1 / 64
_NO_SCALE, _NO_FADING = np.empty(0), Fading(0.0, 0.0)


class Scores(NamedTuple):
    """Fresh tables, with the variances less what all their pairs share.

    `newcomer` is the variance that an id with no results brings.
    """

    means: Array
    variances: Array
    newcomer: float


class EmbeddingModel(Stored):
    """Each side is the sum of its id's and its features' beliefs. A score is the two effects plus the traits' product.

    One thread at a time may learn. `_arranging` is held to read the table, or to add or move its rows. Beliefs change
    in place without it, so a reader may see a result that is partly learned.
    """

    table: Annotated[Table, Evidence("table")]
    scale: Annotated[RewardScale, Evidence("reward_scale")]
    lessons: Annotated[TrainingRows, Resume("lessons")]
    _caches = ("_arranging", "_catalogues")

    def __init__(
        self, binary: bool, clock: Clock | None, most_ids: int, item_prior: tuple[float, float] = ID_PRIOR
    ) -> None:
        self.table, self.scale, self.lessons = Table(item_prior), RewardScale(), TrainingRows()
        self._binary, self._clock, self._most_ids = binary, clock, most_ids
        self.__setstate__({})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._arranging = threading.Lock()
        self._catalogues: WeakKeyDictionary[Items, Catalogue] = WeakKeyDictionary()

    def after_loading(self, resumed: bool) -> None:
        self.lessons.check_fit(len(self.table))

    # Learning.

    def learn(self, sides: Sides, feedback: Array, times: Array, positions: PositionBias) -> None:
        """For clicks, it teaches `positions` too."""
        table, lessons, (left, right, names, pairs) = self.table, self.lessons, sides
        if not self._binary:
            self.scale.see(feedback["reward"])
        with self._arranging:
            table.reserve(len(left.ids) + len(right.ids) + 2 * names)
            enrol(table.arrays, left, LEFT)
            enrol(table.arrays, right, RIGHT)
        inputs, first = (inputs_of(table.arrays, left, LEFT), inputs_of(table.arrays, right, RIGHT)), lessons.count
        lessons.add(table.arrays, *inputs, pairs, feedback, times)
        scale, tallies = _NO_SCALE if self._binary else self.scale.values, positions.tallies
        if self._binary and len(pairs) >= A_LOG:
            positions.learn_from_log(feedback, pairs[:, 1])
        for rehearsals in [0] * _PASSES if len(pairs) >= A_LOG else [_REHEARSALS]:
            expected = study(
                table.arrays, lessons.arrays, lessons.feedback, first, lessons.count, rehearsals, scale, positions.seen,
                self._fading,
            )  # fmt: skip
            if self._binary:
                positions.learn(feedback, expected, tallies)
        lessons.trim()
        with self._arranging:
            layout = table.layout
            table.forget_stalest(self._most_ids)
        if table.layout != layout:
            self.lessons = TrainingRows()

    def forget_users(self, identities: Iterable[int]) -> None:
        """Drop the beliefs of the left ids with these hashes. What their results taught about others stays."""
        with self._arranging:
            records, index = self.table.records, self.table.index
            rows = {row_or(records, index, key_of(user, LEFT, ID), UNKNOWN_ID) for user in identities} - {UNKNOWN_ID}
            if rows:
                self.table.forget(np.array(list(rows)))
                self.lessons = TrainingRows()

    @property
    def _fading(self) -> Fading:
        clock = self._clock
        return _NO_FADING if clock is None or clock.now is None else Fading(clock.now, math.log(2) / clock.half_life)

    # Scoring and predicting.

    def scores(self, arms: PairArms) -> Scores:
        """Of the rows and columns on offer."""
        offer, users = arms.offer, described(arms.left, arms.offer.rows)
        if len(offer.rows) == 1 and len(offer.columns) >= _FEW * arms.shape[1]:
            catalogues = [self._catalogue(part) for part in arms.right.parts]
            with self._arranging:
                left = summed(self.table.arrays, users, LEFT, self._fading)
                parts = [catalogue.scores(self.table, left[0], self._fading) for catalogue in catalogues]
            scores = parts[0] if len(parts) == 1 else np.hstack(parts)
            means, variances = scores if len(offer.columns) == arms.shape[1] else scores.take(offer.columns, axis=1)
            means += left[0, MEAN, 0].item()
            return Scores(means[None], variances[None], newcomers_variance(left))
        left, right = self._beliefs(users, described(arms.right, offer.columns))
        if len(left) == 1:
            left[:, VARIANCE] = 0.0
        left[:, VARIANCE, 0] = np.maximum(left[:, VARIANCE, 0] - self.table.beliefs[BASE, VARIANCE, 0], 0.0)
        return Scores(*_score_tables(left, right), newcomers_variance(left))

    def _catalogue(self, items: Items) -> Catalogue:
        return self._catalogues.get(items) or self._catalogues.setdefault(items, Catalogue(items))

    def predict_table(self, arms: PairArms) -> Prediction:
        sides = (described(items, np.arange(len(items))) for items in (arms.left, arms.right))
        return self._prediction(*_score_tables(*self._beliefs(*sides)))

    def predict_pairs(self, pairs: Sequence[Pair]) -> Prediction:
        beliefs = (self._beliefs(*sides_of_pair(pair)[:2]) for pair in pairs)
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


def _score_tables(left: Array, right: Array) -> tuple[Array, Array]:
    """`score_of` for every pair."""
    (u, u_variance), (v, v_variance) = (side[:, :, 1:].transpose(1, 0, 2) for side in (left, right))
    means = u @ v.T + left[:, MEAN, :1] + right[:, MEAN, 0]
    variances = (u**2 + u_variance) @ v_variance.T + u_variance @ (v**2).T
    return means, variances + left[:, VARIANCE, :1] + right[:, VARIANCE, 0]
