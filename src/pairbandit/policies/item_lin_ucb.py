"""A baseline: LinUCB with a model for each item (Li, Chu, Langford and Schapire, 2010, Algorithm 1)."""

from typing import Annotated, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.acquisition.propensity import Lottery
from pairbandit.arms.ties import tied_best
from pairbandit.errors import TooLargeError
from pairbandit.policies.per_item import PerItemPolicy, grown

#: The most features that a user may have. Each item keeps a square matrix whose side is the features plus one.
MAX_FEATURES = 256


class ItemLinUCB(PerItemPolicy):
    """Keeps a ridge regression on the user's features for each right item. It ignores the items' features.

    With u = (1, x) for the user x, an item has A = ridge * I + sum u u^T and w = A^-1 sum y u over its own results.
    The policy plays the item with the highest

        u . w + exploration * sqrt(u^T A^-1 u).

    It takes features and rewards as they are, so it does best where both are near 1 in size.

    Args:
        exploration: The width of the upper confidence bound, which Li et al. call alpha.
        ridge: The penalty of each regression.
        seed: The seed or generator for its random choices.

    Attributes:
        capabilities: The names of what it can do, such as "select_batch".

    Example:
        >>> import pairbandit as pb
        >>> policy, arms = pb.ItemLinUCB(seed=0), pb.PairArms([[0.5]], pb.Items(None, ids=["a", "b"]))
        >>> policy.update_many(arms, [0, 0], ["a", "b"], [0.0, 1.0])
        >>> policy.select(arms).right_id
        'b'
    """

    _names: ClassVar = {"item-linucb": {}}
    _inverses: Annotated[Array, Evidence("inverse_grams", grows="slots")]
    _weights: Annotated[Array, Evidence("weights", grows="slots")]

    def __init__(self, exploration: float = 0.3, ridge: float = 1.0, *, seed: Seed = None) -> None:
        self.exploration = _checks.non_negative("exploration", exploration)
        self.ridge = _checks.positive("ridge", ridge)
        super().__init__(seed)

    def _check_size(self, shape: tuple[int, ...]) -> None:
        if shape[0] > MAX_FEATURES:
            raise TooLargeError(f"{shape[0]:,} features of a user are past ItemLinUCB's limit of {MAX_FEATURES}")

    def _start(self, shape: tuple[int, ...]) -> None:
        self._inverses, self._weights = np.eye(shape[0] + 1)[None] / self.ridge, np.zeros((1, shape[0] + 1))

    def _scores(self, users: Array, slots: Array) -> Array:
        vectors, used = np.column_stack([np.ones(len(users)), users]), len(self._known) + 1
        stacked_inverses = self._inverses[:used].reshape(-1, vectors.shape[1])
        variances = np.array([(stacked_inverses @ x).reshape(used, -1) @ x for x in vectors])
        means = vectors @ self._weights[:used].T
        return (means + self.exploration * np.sqrt(np.maximum(variances, 0.0)))[:, slots]

    def lottery(self, request: BatchRequest, draws: int) -> Lottery:
        if request.count > 1:
            return super().lottery(request, draws)
        table = request.table
        scores = self._scores(request.arms.left.features[table.rows], self._slots_on_offer(request.arms))
        return table.whole_cells(tied_best(table.masked(scores)))[:, None]

    def _learn(self, user: Array, slot: int, reward: float) -> None:
        vector = np.append(1.0, user)
        direction = self._inverses[slot] @ vector
        gain = direction / (1 + max(direction @ vector, 0.0))
        self._weights[slot] += gain * (reward - self._weights[slot] @ vector)
        self._inverses[slot] -= np.outer(gain, direction)

    def _grow(self, slots: int) -> None:
        self._inverses, self._weights = grown(self._inverses, slots), grown(self._weights, slots)
