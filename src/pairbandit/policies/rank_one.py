"""The base of the policies for Bernoulli rank-one bandits, in which the pair (i, j) pays 1 with probability u_i v_j."""

from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.ridge.regression import check_pairs
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.clicks import check_click
from pairbandit.policies.protocol import CAPABILITIES


class RankOnePolicy(BasePolicy):
    """A policy that ignores features, and knows an item by its place in the first two lists that it chose from.

    It learns only from its own choices. Each has a whole number below `_tokens` as its token, for `_learn`.
    """

    reward = "binary"
    capabilities = frozenset(["finite_arms", "save"])
    _needs_features = False
    _raw_units = True
    #: The identities of the left and the right items. Both are empty until the first choice.
    _left: Annotated[Array, Evidence("left", grows="rows")]
    _right: Annotated[Array, Evidence("right", grows="columns")]

    def __init__(self, seed: Seed) -> None:
        super().__init__(seed)
        self._left, self._right = np.empty(0, np.int64), np.empty(0, np.int64)
        self._allocate(0, 0)

    def _allocate(self, rows: int, columns: int) -> None:
        """Make the arrays for lists of these lengths."""
        raise NotImplementedError

    def _choose(self, arms: PairArms) -> tuple[int, int]:
        """Return the chosen cell, and its token."""
        raise NotImplementedError

    def _learn(self, token: int, reward: float) -> None:
        raise NotImplementedError

    @property
    def _tokens(self) -> int:
        raise NotImplementedError

    def _select(self, arms: PairArms) -> Pair:
        if not len(self._left):
            self._left, self._right = arms.left.identities.copy(), arms.right.identities.copy()
            self._allocate(*arms.shape)
        cell, token = self._choose(arms)
        return arms.offer.pair(cell).with_fields(token=token)

    def _update(self, pair: Pair, reward: float, time: float | None) -> None:
        self._learn(pair.token, reward)

    def check_arms(self, arms: PairArms) -> None:
        check_pairs(type(self).__name__, arms.shape[0] * arms.shape[1])
        sides = zip((self._left, self._right), (arms.left, arms.right))
        if len(self._left) and not all(np.array_equal(known, items.identities) for known, items in sides):
            raise self._refusal(CAPABILITIES["changing_arms"], "Recommender")

    def _check_result(self, pair: Pair, reward: float) -> None:
        check_click(reward)
        if not (type(pair.token) is int and 0 <= pair.token < self._tokens):
            raise self._refusal(CAPABILITIES["any_pair"], "Recommender")
