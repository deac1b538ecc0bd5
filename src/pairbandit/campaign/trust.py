"""Whether to trust a campaign's model: its predictions for results that it was not shown."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.campaign.snapshot import Snapshot

LEAST_PAIRS = 10
_FOLDS = 5
#: With more results than this, one fold says enough.
_MANY = 2500
_Z_90 = 1.6449


@dataclass(frozen=True)
class CrossValidation:
    results: Array
    predicted: Array
    spread: Array
    by_means: Array

    def error(self, predictions: Array) -> float:
        return float(np.sqrt(np.mean((predictions - self.results) ** 2)))

    @property
    def coverage(self) -> float:
        """The share of results within the 90% intervals."""
        return float(np.mean(np.abs(self.predicted - self.results) <= _Z_90 * self.spread))


def cross_validate(state: Snapshot) -> CrossValidation | None:
    """A pair's replicates are held out together. None if there are too few pairs."""
    pairs, which = np.unique(state.tried @ [state.arms.shape[1], 1], return_inverse=True)
    if len(pairs) < LEAST_PAIRS:
        return None
    folds, parts = np.random.default_rng(0).permutation(len(pairs))[which] % _FOLDS, []
    for fold in range(1 if len(which) > _MANY else _FOLDS):
        shown, held = folds != fold, np.flatnonzero(folds == fold)[:_MANY]
        guess = state.predicted(state.trained(shown, to_predict=True), state.tried[held])
        plain = row_and_column_means(state.tried[shown], state.rewards[shown], state.arms.shape)[*state.tried[held].T]
        parts.append([state.rewards[held], guess.mean, np.hypot(guess.sd, guess.noise_sd), plain])
    return CrossValidation(*np.hstack(parts))


def row_and_column_means(pairs: Array, rewards: Array, shape: tuple[int, int]) -> Array:
    """The table of mean + row effect + column effect, each effect shrunk by one imagined average result."""
    effects = [np.zeros(size) for size in shape]
    for side in (0, 1) * 20:
        rest = rewards - rewards.mean() - effects[1 - side][pairs[:, 1 - side]]
        effects[side] = np.bincount(pairs[:, side], rest, shape[side]) / (
            np.bincount(pairs[:, side], None, shape[side]) + 1
        )
    return rewards.mean() + effects[0][:, None] + effects[1]
