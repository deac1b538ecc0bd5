"""The base of the baselines that learn each right item by itself."""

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

#: The slot of every item that has had no result.
UNTRIED = 0


class PerItemPolicy(BasePolicy):
    """Each item with a result has a slot. A subclass fills in `_scores`, `_learn` and `_grow`."""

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
        self._looked_up: tuple[Items, int, Array] | None = None

    def _scores(self, users: Array, slots: Array) -> Array:
        """A fresh table with a row for each of these vectors, and a column for each slot."""
        raise NotImplementedError

    def _learn(self, user: Array, slot: int, reward: float) -> None:
        raise NotImplementedError

    def _grow(self, slots: int) -> None:
        """Make room for at least this many."""
        raise NotImplementedError

    def after_loading(self, resumed: bool) -> None:
        self._slots = {key: slot for slot, key in enumerate(self._known, 1)}

    def _select(self, arms: PairArms) -> Pair:
        return self._select_batch(BatchRequest(arms, 1))[0]

    def _worth(self, users: Array, request: BatchRequest) -> Array:
        """The scores of the items on offer."""
        return self._scores(users, self._slots_on_offer(request))

    def _batch_cells(self, request: BatchRequest) -> Array:
        table = request.table
        scores = table.masked(self._worth(request.arms.left.features[table.rows], request))
        if request.capped:
            return table.whole_cells(best_matching(scores, request.count, request.caps(), self._rng))
        scores = scores.ravel()
        leaders = np.flatnonzero(scores >= np.partition(scores, -request.count)[-request.count])
        if len(np.unique(scores[leaders])) < len(leaders):
            self._rng.shuffle(leaders)
        return table.whole_cells(leaders[np.argsort(-scores[leaders], kind="stable")[: request.count]])

    def _slots_on_offer(self, request: BatchRequest) -> Array:
        items, last = request.arms.right, self._looked_up
        if last is None or last[0] is not items or last[1] != len(self._known):
            places = KeyIndex(np.array(self._known, np.int64)).find(items.identities)
            last = self._looked_up = items, len(self._known), np.where(places < 0, UNTRIED, places + 1)
        return last[2][request.table.columns]

    def _update(self, pair: Pair, reward: float, time: float | None) -> None:
        self._learn(pair.x, self._slot(_identity(pair.right_id, pair.z)), reward)

    def _update_many(self, results: Results) -> None:
        keys = results.arms.right.identities[results.columns].tolist()
        for row, key, reward in zip(results.rows.tolist(), keys, results.rewards.tolist()):
            self._learn(results.arms.left.features[row], self._slot(key), reward)

    def check_arms(self, arms: PairArms) -> None:
        if arms.right.named_features and arms.right.ids is None:
            raise InvalidInputError(f"{type(self).__name__} needs ids for items whose features are dictionaries")

    def _slot(self, key: int) -> int:
        if key not in self._slots:
            self._known.append(key)
            self._slots[key] = len(self._known)
            self._grow(len(self._known) + 1)
        return self._slots[key]


def _identity(item_id: ItemId | None, vector: Array) -> int:
    return fingerprint(None, vector) if item_id is None else identity(item_id)


def grown(array: Array, slots: int) -> Array:
    """With at least this many slots. New ones are copies of the untried one."""
    return array if len(array) >= slots else np.concatenate([array, np.repeat(array[:1], slots, axis=0)])
