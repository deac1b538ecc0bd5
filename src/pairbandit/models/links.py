"""Link functions, from a latent ("hidden") Gaussian result to the reported one: as it is, clipped, or yes or no."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairbandit._types import ABOVE, BELOW, EXACT, Array
from pairbandit.models.normal import chance_below, density, expected_excess


class Moments(NamedTuple):
    """The mean and variance of a function of a Gaussian. `slope` is that mean's derivative in the Gaussian's mean."""

    mean: Array
    variance: Array
    slope: Array


@dataclass(frozen=True)
class Link:
    """Clips a latent result to the bounds `low` and `high`.

    With `is_yes_no`, the result is `high` if the latent one is above the middle of the bounds, and otherwise `low`.
    That is a probit link.
    """

    low: float = -np.inf
    high: float = np.inf
    is_yes_no: bool = False

    def suiting(self, rewards: Array, censoring: Array) -> "Link":
        """Return a yes/no link if the rewards call for one, and otherwise this link.

        They do if they take both of two values and no other: 0 and 1, or 0 and -1 for something to avoid.
        """
        if len(rewards) and not censoring.any():
            low, high = float(rewards.min()), float(rewards.max())
            if (low, high) in ((0, 1), (-1, 0)) and ((rewards == low) | (rewards == high)).all():
                return Link(low, high, is_yes_no=True)
        return self

    def hidden(self, rewards: Array, censoring: Array) -> tuple[Array, Array]:
        """Return the latent results and their censoring. A reward at a bound is censored there."""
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
        """Return the moments of the reported result, given the latent one's mean and variance."""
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
    """Return the moments of the 0/1 indicator that a Gaussian is at least `level`.

    A Gaussian with no variance reaches a level that it equals.
    """
    sd = np.sqrt(variance)
    margin = np.divide(mean - level, sd, out=np.where(mean >= level, 40.0, -40.0), where=sd > 0)
    chance = chance_below(margin)
    return Moments(chance, chance * (1 - chance), np.divide(density(margin), sd, out=np.zeros(sd.shape), where=sd > 0))
