"""The base class and helpers of the three finite-armed linear bandits that `EpsilonFALB` can run."""

import math
from typing import Annotated, Any

import numpy as np

from pairbandit._stored import Evidence, Stored, side_widths
from pairbandit._types import Array
from pairbandit.models.ridge.regression import Ridge, check_pairs


class FiniteArmed(Stored):
    """A linear bandit on a finite arm set, which `EpsilonFALB` runs on its covering."""

    #: The features of the two sides as first offered, kept only by an algorithm that needs them to stay the same.
    items: Annotated[list[Array] | None, Evidence("items")] = None

    def __init__(self, noise: float, horizon: int, delta: float, exploration: float) -> None:
        self.noise, self.horizon, self.delta, self.exploration = noise, horizon, delta, exploration
        self.shape: tuple[int, ...] = (0, 0)

    def start(self, shape: tuple[int, ...]) -> None:
        self.shape = shape

    def check_pairs(self, pairs: int) -> None:
        """Refuse a table of this many pairs, if it is too large for the algorithm."""
        check_pairs("EpsilonFALB with this base", pairs)

    def choose(self, arms: Any, rng: np.random.Generator) -> tuple[int, int]:
        """Return the chosen cell and a note, such as the phase or level, which `learn` gets back with the reward."""
        raise NotImplementedError

    def learn(self, arm: Any, cell: int, note: int, reward: float) -> None:
        raise NotImplementedError

    def beta(self, events: float) -> float:
        """Return the confidence radius of the paper's Theorems 4.4 and 4.5, for a union bound over `events` events."""
        return self.exploration * (2 * self.noise * math.sqrt(14 * math.log(2 * events / self.delta)) + 1)

    def after_field(self, name: str) -> None:
        # Only the product is known, since matrix arms are one side of d1 d2 features.
        if name == "items" and self.items is not None and math.prod(side_widths(self.items)) != math.prod(self.shape):
            raise ValueError(f"the dimensions are {self.shape}")


def base_lin_ucb(shape: tuple[int, ...]) -> Ridge:
    """Make the ridge regression of the paper's Algorithms 3 and 4, whose Gram matrix starts at I / max(d1, d2)."""
    return Ridge(shape[0] * shape[1], 1 / max(shape))


def means_at(theta: Array, left: Array, right: Array, cells: Array) -> Array:
    """Return x^T Theta z for each of these cells."""
    return (left @ theta.reshape(left.shape[1], -1) @ right.T).ravel()[cells]


def widths_at(ridge: Ridge, left: Array, right: Array, cells: Array) -> Array:
    """Return ||vec(x z^T)||_{V^-1} for each of these cells."""
    return np.sqrt(ridge.variances(left, right).ravel()[cells])


def still_offered(cells: Array, arms: Any) -> Array:
    return cells[arms.offer.allowed.ravel()[cells]] if arms.offer.restricted else cells
