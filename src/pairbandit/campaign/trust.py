"""Whether to trust a campaign's model: its predictions for results that it was not shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pairbandit._types import Array
from pairbandit.campaign.snapshot import Snapshot

LEAST_PAIRS = 10
_FOLDS = 5
#: With more results than this, one fold says enough.
_MANY = 2500


@dataclass(frozen=True)
class CrossValidation:
    """On the log scale, all of these are logarithms."""

    results: Array
    predicted: Array
    low: Array
    high: Array
    by_means: Array

    def error(self, predictions: Array) -> float:
        return float(np.sqrt(np.mean((predictions - self.results) ** 2)))

    @property
    def coverage(self) -> float:
        """The share of results within the 90% intervals."""
        return float(np.mean((self.low <= self.results) & (self.results <= self.high)))


def cross_validate(state: Snapshot) -> CrossValidation | None:
    """A pair's replicates are held out together. None if there are too few pairs."""
    findings, shape = state.first, state.space.shape
    pairs, which = np.unique(findings.pairs @ [shape[1], 1], return_inverse=True)
    if len(pairs) < LEAST_PAIRS:
        return None
    charted: Callable[[Any], Array] = np.log10 if state.scale.is_log else np.asarray
    folds, parts = np.random.default_rng(0).permutation(len(pairs))[which] % _FOLDS, []
    for fold in range(1 if len(which) > _MANY else _FOLDS):
        shown, held = findings.part(folds != fold), findings.part(np.flatnonzero(folds == fold)[:_MANY])
        guess = state.next_results(held.pairs, shown)
        plain = row_and_column_means(shown.pairs, charted(shown.values), shape)[*held.pairs.T]
        parts.append([*charted([held.values, guess.mean, guess.low, guess.high]), plain])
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
