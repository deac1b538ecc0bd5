"""The base class of the baselines that keep a separate model for each right item."""

from typing import Annotated, ClassVar

import numpy as np

from pairbandit._stored import Evidence
from pairbandit._types import Array, ItemId, Seed
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.arms.items import Items, fingerprint, identity
from pairbandit.arms.matching import best_matching
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError
from pairbandit.models.key_index import KeyIndex
from pairbandit.models.results import Results
from pairbandit.policies.base import ALL_CAPABILITIES, BasePolicy

#: The slot that holds the prior. All items that have had no result share it.
UNTRIED = 0


class PerItemPolicy(BasePolicy):
    """A policy that scores each right item by that item's own results. Left items are called users.

    An item gets a slot, which is a row in the subclass's arrays, with its first result. A subclass fills in `_scores`,
    `_learn` and `_grow`.
    """

    capabilities = ALL_CAPABILITIES - {"continuous_arms", "matrix_arms", "predict"}
    _needs_features = False
    _raw_units = True
    _caches: ClassVar = (*BasePolicy._caches, "_looked_up")
    #: The items' identities, in the order of their slots from 1.
    _known: Annotated[list[int], Evidence("items")]

    def __init__(self, seed: Seed) -> None:
        super().__init__(seed)
        self._known = []
        self._slots: dict[int, int] = {}
        # The last items that were looked up, the number of known items then, and those items' slots.
        self._looked_up: tuple[Items, int, Array] | None = None

    def _scores(self, users: Array, slots: Array) -> Array:
        """Return a new table of scores, with a row for each user's feature vector and a column for each slot."""
        raise NotImplementedError

    def _learn(self, user: Array, slot: int, reward: float) -> None:
        raise NotImplementedError

    def _grow(self, slots: int) -> None:
        """Grow the subclass's arrays to hold at least this many slots."""
        raise NotImplementedError

    def after_loading(self, resumed: bool) -> None:
        self._slots = {key: slot for slot, key in enumerate(self._known, 1)}

    def _select(self, arms: PairArms) -> Pair:
        return self._select_batch(BatchRequest(arms, 1))[0]

    def _scores_on_offer(self, users: Array, request: BatchRequest) -> Array:
        """Return the scores of the right items on offer, with a row for each user."""
        return self._scores(users, self._slots_on_offer(request.arms))

    def drawn_scores(self, request: BatchRequest) -> Array:
        return request.table.masked(self._scores_on_offer(request.arms.left.features[request.table.rows], request))

    def _batch_cells(self, request: BatchRequest) -> Array:
        table, scores = request.table, self.drawn_scores(request)
        if request.capped:
            return table.whole_cells(best_matching(scores, request.count, request.caps(), self._rng))
        scores = scores.ravel()
        leaders = np.flatnonzero(scores >= np.partition(scores, -request.count)[-request.count])
        if len(np.unique(scores[leaders])) < len(leaders):
            self._break_ties(leaders)
        return table.whole_cells(leaders[np.argsort(-scores[leaders], kind="stable")[: request.count]])

    def _break_ties(self, leaders: Array) -> None:
        self._rng.shuffle(leaders)

    def _slots_on_offer(self, arms: PairArms) -> Array:
        items, last = arms.right, self._looked_up
        if last is None or last[0] is not items or last[1] != len(self._known):
            places = KeyIndex(np.array(self._known, np.int64)).find(items.identities)
            last = self._looked_up = items, len(self._known), np.where(places < 0, UNTRIED, places + 1)
        return last[2][arms.offer.columns]

    def _update(self, pair: Pair, reward: float, time: float | None) -> None:
        self._learn(pair.x, self._slot(_identity(pair.right_id, pair.z)), reward)

    def _update_many(self, results: Results) -> None:
        for row, slot, reward in zip(results.rows.tolist(), self._slots_of(results).tolist(), results.rewards.tolist()):
            self._learn(results.arms.left.features[row], slot, reward)

    def _slots_of(self, results: Results) -> Array:
        return np.array([self._slot(key) for key in results.arms.right.identities[results.columns].tolist()])

    def check_arms(self, arms: PairArms) -> None:
        if arms.right.named_features and arms.right.ids is None:
            raise InvalidInputError(f"{type(self).__name__} needs ids for items whose features are dictionaries")

    def _slot(self, key: int) -> int:
        """Return the slot of the item with this identity, and give it one if it has none."""
        if key not in self._slots:
            self._known.append(key)
            self._slots[key] = len(self._known)
            self._grow(len(self._known) + 1)
        return self._slots[key]


def _identity(item_id: ItemId | None, vector: Array) -> int:
    return fingerprint(None, vector) if item_id is None else identity(item_id)


def grown(array: Array, slots: int) -> Array:
    """Return the array with at least `slots` rows. New rows are copies of the prior, in row `UNTRIED`."""
    return array if len(array) >= slots else np.concatenate([array, np.repeat(array[:1], slots, axis=0)])
