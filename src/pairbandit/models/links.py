"""From a hidden Gaussian result to the one that is reported: as it is, held within bounds, or a yes or a no."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairbandit._types import ABOVE, BELOW, EXACT, Array
from pairbandit.models.normal import chance_below, density, expected_excess


class Moments(NamedTuple):
    """Of a function of a Gaussian. `slope` is its mean's derivative in the Gaussian's mean."""

    mean: Array
    variance: Array
    slope: Array


@dataclass(frozen=True)
class Link:
    """A yes/no result is `high` if the hidden one is above the middle of the bounds, and otherwise `low`."""

    low: float = -np.inf
    high: float = np.inf
    is_yes_no: bool = False

    def suiting(self, rewards: Array, censoring: Array) -> "Link":
        """Rewards are yes/no if there are both and nothing else: 0 and 1, or 0 and -1 for something to avoid."""
        if len(rewards) and not censoring.any():
            low, high = float(rewards.min()), float(rewards.max())
            if (low, high) in ((0, 1), (-1, 0)) and ((rewards == low) | (rewards == high)).all():
                return Link(low, high, is_yes_no=True)
        return self

    def hidden(self, rewards: Array, censoring: Array) -> tuple[Array, Array]:
        """What rewards say of the hidden results: one at a bound is censored there."""
        is_exact = censoring == EXACT
        censoring = np.select(
            [is_exact & (rewards <= self.low), is_exact & (rewards >= self.high)], [BELOW, ABOVE], censoring
        )
        return np.full(len(rewards), self._middle) if self.is_yes_no else self.reported(rewards), censoring

    def reported(self, hidden: Array) -> Array:
        if self.is_yes_no:
            return np.where(hidden > self._middle, self.high, self.low)
        return np.clip(hidden, self.low, self.high)

    def moments(self, mean: Array, variance: Array) -> Moments:
        """Of the reported result."""
        if self.is_yes_no:
            chance = reaching(self._middle, mean, variance)
            return chance._replace(mean=self.low + chance.mean)
        if self == Link():
            return Moments(mean, variance, np.ones(np.shape(mean)))
        sd = np.sqrt(variance) + 1e-150
        a, b = (np.clip((bound - mean) / sd, -40.0, 40.0) for bound in (self.low, self.high))
        inside, shift = chance_below(b) - chance_below(a), expected_excess(a) - expected_excess(-b)
        square = a**2 * chance_below(a) + b**2 * chance_below(-b) + inside + a * density(a) - b * density(b)
        return Moments(self.reported(mean + sd * shift), variance * np.maximum(square - shift**2, 0.0), inside)

    @property
    def _middle(self) -> float:
        return (self.low + self.high) / 2


def reaching(level: float, mean: Array, variance: Array) -> Moments:
    """Of whether a Gaussian is at least `level`, as 1 or 0. One with no variance reaches a level that it equals."""
    sd = np.sqrt(variance)
    margin = np.divide(mean - level, sd, out=np.where(mean >= level, 40.0, -40.0), where=sd > 0)
    chance = chance_below(margin)
    return Moments(chance, chance * (1 - chance), np.divide(density(margin), sd, out=np.zeros(sd.shape), where=sd > 0))
