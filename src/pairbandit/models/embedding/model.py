"""A Bayesian factorisation model of clicks or of real rewards, which any number of threads may use.

It follows Matchbox (Stern, Herbrich and Graepel, 2009). Each id and each feature j has a vector theta_j of an effect
and seven traits, with independent Gaussian posteriors. For a left item u and a right item v,

    u = sum of w_j * theta_j over the left item's id and features, and a base vector that all left items share
    v = sum of w_j * theta_j over the right item's id and features
    score = u[0] + v[0] + sum over k >= 1 of u[k] * v[k]
    P(click) = Phi(score),  or for real rewards  (reward - centre) / unit ~ Normal(score, noise)

where Phi is the normal distribution function. `inputs.py` gives the weights w_j, and `learning.py` the update.
"""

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
from pairbandit.models.embedding.catalogue import Catalogue
from pairbandit.models.embedding.descriptions import Described, Sides, described, sides_of_pair
from pairbandit.models.embedding.inputs import enrol, inputs_of, summed
from pairbandit.models.embedding.learning import learn_pass, score_of
from pairbandit.models.embedding.posterior import ID_PRIOR, LEFT, MEAN, RIGHT, VARIANCE, Fading, newcomers_variance
from pairbandit.models.embedding.rewards import CENTRE, NOISE, UNIT, RewardScale
from pairbandit.models.embedding.table import BASE, ID, UNKNOWN_ID, Table, key_of, row_or
from pairbandit.models.embedding.training_rows import TrainingRows
from pairbandit.models.normal import chance_below, density
from pairbandit.models.positions import A_LOG, PositionBias
from pairbandit.models.prediction import Prediction

#: How many earlier results are learned again ("rehearsed") after each new one, and how many passes are made over a
#: whole log. On MovieLens, rehearsals add about a twentieth to the click rate, and one pass alone loses up to a fifth
#: of it.
_REHEARSALS, _PASSES = 7, 8
#: With less than this share of a catalogue on offer, its items are quicker to score one by one.
_FEW = 1 / 64
_NO_SCALE, _NO_FADING = np.empty(0), Fading(0.0, 0.0)


class Scores(NamedTuple):
    """The posterior mean and variance of each pair's score, in new tables that the caller may overwrite.

    The variances leave out the uncertainty that all the pairs share. `newcomer` is the variance that an item id with no
    results adds to a score.
    """

    means: Array
    variances: Array
    newcomer: float


class EmbeddingModel(Stored):
    """Learns and predicts the scores of pairs: for clicks if `binary`, and otherwise for real rewards.

    Only one thread at a time may learn. `_table_lock` is held to read the table, or to add or move its rows. Posteriors
    are updated in place without the lock, so a reader may see a result that is only partly learned.
    """

    table: Annotated[Table, Evidence("table")]
    scale: Annotated[RewardScale, Evidence("reward_scale")]
    training_rows: Annotated[TrainingRows, Resume("lessons")]
    _caches = ("_table_lock", "_catalogues")

    def __init__(
        self, binary: bool, clock: Clock | None, most_ids: int, item_prior: tuple[float, float] = ID_PRIOR
    ) -> None:
        self.table, self.scale, self.training_rows = Table(item_prior), RewardScale(), TrainingRows()
        self._binary, self._clock, self._most_ids = binary, clock, most_ids
        self.__setstate__({})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._table_lock = threading.Lock()
        self._catalogues: WeakKeyDictionary[Items, Catalogue] = WeakKeyDictionary()

    def after_loading(self, resumed: bool) -> None:
        self.training_rows.check_fit(len(self.table))

    # Learning.

    def learn(self, sides: Sides, feedback: Array, times: Array, positions: PositionBias) -> None:
        """Update the posterior with one row of `feedback` for each pair. Clicks also update `positions`."""
        table, training = self.table, self.training_rows
        left, right, names, pairs = sides
        if not self._binary:
            self.scale.see(feedback["reward"])
        with self._table_lock:
            table.reserve(len(left.ids) + len(right.ids) + 2 * names)
            enrol(table.arrays, left, LEFT)
            enrol(table.arrays, right, RIGHT)
        inputs = inputs_of(table.arrays, left, LEFT), inputs_of(table.arrays, right, RIGHT)
        first = training.count
        training.add(table.arrays, *inputs, pairs, feedback, times)
        scale, tallies = _NO_SCALE if self._binary else self.scale.values, positions.tallies
        if self._binary and len(pairs) >= A_LOG:
            positions.learn_from_log(feedback, pairs[:, 1])
        rehearsals_by_pass = [0] * _PASSES if len(pairs) >= A_LOG else [_REHEARSALS]
        for rehearsals in rehearsals_by_pass:
            expected = learn_pass(
                table.arrays, training.arrays, training.feedback, first, training.count, rehearsals, scale,
                positions.seen, self._fading,
            )  # fmt: skip
            if self._binary:
                positions.learn(feedback, expected, tallies)
        training.trim()
        with self._table_lock:
            layout = table.layout
            table.forget_stalest(self._most_ids)
        if table.layout != layout:  # rows have moved, so the training rows point to the wrong ones
            self.training_rows = TrainingRows()

    def forget_users(self, identities: Iterable[int]) -> None:
        """Drop the posteriors of the left ids with these hashes. What their results taught about others stays."""
        with self._table_lock:
            records, index = self.table.records, self.table.index
            rows = {row_or(records, index, key_of(user, LEFT, ID), UNKNOWN_ID) for user in identities} - {UNKNOWN_ID}
            if rows:
                self.table.forget(np.array(list(rows)))
                self.training_rows = TrainingRows()

    @property
    def _fading(self) -> Fading:
        clock = self._clock
        return _NO_FADING if clock is None or clock.now is None else Fading(clock.now, math.log(2) / clock.half_life)

    # Scoring and predicting.

    def scores(self, arms: PairArms) -> Scores:
        """Score the rows and columns that are on offer."""
        offer, users = arms.offer, described(arms.left, arms.offer.rows)
        if len(offer.rows) == 1 and len(offer.columns) >= _FEW * arms.shape[1]:
            catalogues = [self._catalogue(part) for part in arms.right.parts]
            with self._table_lock:
                left = summed(self.table.arrays, users, LEFT, self._fading)
                parts = [catalogue.scores(self.table, left[0], self._fading) for catalogue in catalogues]
            scores = parts[0] if len(parts) == 1 else np.hstack(parts)
            means, variances = scores if len(offer.columns) == arms.shape[1] else scores.take(offer.columns, axis=1)
            means += left[0, MEAN, 0].item()
            return Scores(means[None], variances[None], newcomers_variance(left))
        left, right = self._posteriors(users, described(arms.right, offer.columns))
        if len(left) == 1:
            left[:, VARIANCE] = 0.0
        left[:, VARIANCE, 0] = np.maximum(left[:, VARIANCE, 0] - self.table.posteriors[BASE, VARIANCE, 0], 0.0)
        return Scores(*_score_tables(left, right), newcomers_variance(left))

    def _catalogue(self, items: Items) -> Catalogue:
        return self._catalogues.get(items) or self._catalogues.setdefault(items, Catalogue(items))

    def predict_table(self, arms: PairArms) -> Prediction:
        sides = (described(items, np.arange(len(items))) for items in (arms.left, arms.right))
        return self._prediction(*_score_tables(*self._posteriors(*sides)))

    def predict_pairs(self, pairs: Sequence[Pair]) -> Prediction:
        posteriors = (self._posteriors(*sides_of_pair(pair)[:2]) for pair in pairs)
        return self._prediction(*np.transpose([score_of(left[0], right[0]) for left, right in posteriors]))

    def _posteriors(self, left: Described, right: Described) -> tuple[Array, Array]:
        with self._table_lock:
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
    """Return tables of the score's mean and variance. It is `score_of`, vectorised over all pairs."""
    (u, u_variance), (v, v_variance) = (side[:, :, 1:].transpose(1, 0, 2) for side in (left, right))
    means = u @ v.T + left[:, MEAN, :1] + right[:, MEAN, 0]
    variances = (u**2 + u_variance) @ v_variance.T + u_variance @ (v**2).T
    return means, variances + left[:, VARIANCE, :1] + right[:, VARIANCE, 0]
