"""The problems of the published baselines for yes/no rewards."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array
from pairbandit.arms.continuous import unit_vectors
from pairbandit.arms.items import Items
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.problems._parts import Bilinear

_MOST_ITEMS = 4096


class BernoulliRankOne(Bilinear):
    """The pair (i, j) pays 1 with the probability u_i v_j (Katariya et al. 2017).

    An item's vector is a unit vector of its own, so it says only which item that is. The items are in random order.

    Args:
        n_left, n_right: The numbers of items. By default there are as many on the right as on the left.
        u, v: Each side's rates, in place of its number of items. Or "needle", where all are 0.25 but for one of 0.75,
            or "even", where they are evenly spaced from 0.1 to 0.9. By default `v` is like `u`.
        seed: The seed for the order of the items.

    Attributes:
        theta: The table of probabilities.
        known: The noise, the rank and a bound on ||Theta||_F, for the policies that take them.

    >>> import pairbandit as pb
    >>> problem = pb.problems.BernoulliRankOne(16, seed=0)
    >>> problem.arms(0).shape, problem.best_reward()
    ((16, 16), 0.5625)
    """

    binary = True

    def __init__(
        self, n_left: int = 4, n_right: int | None = None, *, u: str | Sequence[float] = "needle",
        v: str | Sequence[float] | None = None, seed: Any = None,
    ) -> None:  # fmt: skip
        rng = _checks.generator(seed)
        left = rng.permutation(_rates("u", u, n_left))
        right = rng.permutation(_rates("v", u if v is None else v, len(left) if n_right is None else n_right))
        theta = np.outer(left, right)
        super().__init__(PairArms(np.eye(len(left)), np.eye(len(right))), theta, 0.5, theta.max())

    def mean_reward(self, pair: Pair) -> float:
        if pair.left is None or pair.right is None:
            return super().mean_reward(pair)
        return self.theta.item(pair.left, pair.right)


def _rates(name: str, given: str | Sequence[float], count: int) -> Array:
    count = _checks.whole_number("the number of items", count if isinstance(given, str) else len(given))
    if count > _MOST_ITEMS:
        raise TooLargeError(f"a side of this problem has at most {_MOST_ITEMS:,} items, not {count:,}")
    if isinstance(given, str):
        is_even = _checks.one_of(name, given, ("needle", "even")) == "even"
        return np.linspace(0.1, 0.9, count) if is_even else np.append(0.75, np.full(count - 1, 0.25))
    rates = _checks.frozen_array(name, given, 1)
    if not 0 <= rates.min() <= rates.max() <= 1:
        raise InvalidInputError(f"{name} must hold probabilities, from 0 to 1")
    return rates


class Logistic:
    """The logistic bandit of Lee, Yun and Jun (2024), with fresh arms each round that are uniform in the unit ball.

    An arm z pays 1 with the probability sigmoid(theta . z), where theta = (S - 1) (1, ..., 1) / sqrt(d). The arms are
    the right items, and the left side is the single number 1.

    Args:
        norm_bound: S, which the policies are told. It must be at least 1.
        d: The dimension of the arms.
        items: The number of arms in each round.
        seed: The seed for the arms.

    Attributes:
        theta: The true parameter, as a 1 x d matrix.
        known: The noise, the rank and S, for the policies that take them.

    >>> import pairbandit as pb
    >>> pb.problems.Logistic(seed=0).arms(0)
    PairArms(1 x 20 items, 20 pairs on offer)
    """

    binary = True
    noise = 0.5

    def __init__(self, norm_bound: float = 4.0, d: int = 2, items: int = 20, *, seed: Any = None) -> None:
        if _checks.finite_number("norm_bound", norm_bound) < 1:
            raise InvalidInputError(f"norm_bound must be at least 1, not {norm_bound}")
        self.theta = np.full((1, _checks.whole_number("d", d)), (norm_bound - 1) / math.sqrt(d))
        self.known = {"noise": self.noise, "rank": 1, "norm_bound": float(norm_bound)}
        self._one, self._items = Items([[1.0]]), _checks.whole_number("items", items)
        self._arm_seed = int(_checks.generator(seed).integers(2**63))
        self.arms(0)

    def arms(self, round: int) -> PairArms:
        if round == 0:  # so that every run on this problem meets the same arms
            self._rng = np.random.default_rng(self._arm_seed)
        d = self.theta.size
        points = unit_vectors(self._items, d, self._rng) * self._rng.random((self._items, 1)) ** (1 / d)
        self._chances = 0.5 + 0.5 * np.tanh(points @ self.theta[0] / 2)
        return PairArms(self._one, points)

    def mean_reward(self, pair: Pair) -> float:
        return float(self._chances[pair.right])

    def best_reward(self) -> float:
        return float(self._chances.max())
