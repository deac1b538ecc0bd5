"""A problem with yes/no rewards."""

import math
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit.arms.continuous import unit_vectors
from pairbandit.arms.items import Items
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.problems._parts import random_side, random_theta


class Clicks:
    """A new user each round, one fixed catalogue, and a click with probability sigmoid(bias + x^T Theta z).

    Users and items are random unit vectors, and Theta has equal singular values.

    Args:
        d: The dimension of the users and of the items.
        rank: The rank of Theta.
        items: The number of items in the catalogue.
        rate: Roughly the click rate of uniform play. The bias is solved for to give it.
        strength: The standard deviation of x^T Theta z. Theta is scaled to give it.
        seed: The seed for Theta, the catalogue and the users.

    Attributes:
        theta, bias: The true parameters.
        catalogue: The right side's `Items`.
        known: The noise and the rank, for the policies that take them.

    >>> import pairbandit as pb
    >>> problem = pb.problems.Clicks(d=4, items=50, seed=0)
    >>> problem.arms(0)
    PairArms(1 x 50 items, 50 pairs on offer)
    >>> 0 < problem.best_reward() < 1
    True
    """

    binary = True
    noise = 0.5

    def __init__(
        self,
        d: int = 16,
        rank: int = 2,
        items: int = 200,
        rate: float = 0.05,
        strength: float = 1.0,
        *,
        seed: Any = None,
    ) -> None:
        from scipy.optimize import brentq

        rng = _checks.generator(seed)
        unscaled = random_theta(d, d, rank, "equal", rng)
        self.theta = unscaled * _checks.positive("strength", strength) * d / math.sqrt(rank)
        self.catalogue = Items(random_side(items, d, rng))
        self.known = {"noise": self.noise, "rank": rank}
        self._by_item = self.catalogue.features @ self.theta.T
        logits = self._by_item[:1000] @ unit_vectors(1000, d, rng).T
        rate = _checks.probability("rate", rate)
        self.bias = brentq(lambda bias: _sigmoid(bias + logits).mean() - rate, -500, 500)
        self._user_seed = int(rng.integers(2**63))
        self.arms(0)

    def arms(self, round: int) -> PairArms:
        if round == 0:  # so that every run on this problem meets the same users
            self._rng = np.random.default_rng(self._user_seed)
        user = unit_vectors(1, len(self.theta), self._rng)
        self._logits = self.bias + self._by_item @ user[0]
        return PairArms(user, self.catalogue)

    def mean_reward(self, pair: Pair) -> float:
        return float(_sigmoid(self._logits[pair.right]))

    def best_reward(self) -> float:
        return float(_sigmoid(self._logits.max()))


def _sigmoid(logits: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(logits / 2)
