"""Cross-validation of a campaign's model, which shows whether to trust it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pairbandit._types import Array
from pairbandit.planning.fits import Fits

LEAST_PAIRS = 10
#: The model fails if its error is at least this share of the error of always predicting the mean result.
_NO_BETTER = 0.95
#: The baseline of row and column means is validated in this many folds, which is close to leaving one pair out.
_FOLDS = 20


@dataclass(frozen=True)
class CrossValidation:
    """Each result of a readout, beside its prediction and 90% interval from the other pairs' results.

    The plates' offsets are subtracted from all of these. On the log scale, they are logarithms.
    """

    readout: int
    pairs: Array
    results: Array
    predicted: Array
    low: Array
    high: Array

    def error(self, predictions: Array) -> float:
        """Return the root mean squared error of these predictions."""
        return float(np.sqrt(np.mean((predictions - self.results) ** 2)))

    @property
    def has_failed(self) -> bool:
        return self.error(self.predicted) >= _NO_BETTER * self.error(self.results.mean())

    @property
    def coverage(self) -> float:
        """The share of results within the 90% intervals."""
        return float(np.mean((self.low <= self.results) & (self.results <= self.high)))

    @cached_property
    def by_means(self) -> Array:
        """The cross-validated predictions of `row_and_column_means`, as a baseline for the model."""
        which = np.unique(self.pairs, axis=0, return_inverse=True)[1].ravel()
        folds, guesses = np.random.default_rng(0).permutation(which.max() + 1)[which] % _FOLDS, np.empty(len(which))
        for is_held in (folds == fold for fold in np.unique(folds)):
            guesses[is_held] = row_and_column_means(self.pairs[~is_held], self.results[~is_held], self.pairs[is_held])
        return guesses


def cross_validate(fits: Fits, readout: int | None = None) -> CrossValidation | None:
    """Predict each pair's results from the other pairs'. Return None if there are fewer than `LEAST_PAIRS` pairs.

    A pair's repeats are left out together. The default `readout` is the first measured objective or constraint.
    """
    if readout is None:
        readout = next((index for index in fits.counting if index in fits.models), 0)
    findings, scale = fits.findings.of(readout), fits.scales[readout]
    if findings.pair_numbers.max(initial=-1) + 1 < LEAST_PAIRS:
        return None
    charted: Callable[[Any], Array] = np.log10 if scale.is_log else np.asarray
    offsets, expected = fits.models[readout].residuals()
    guess = scale.estimate(expected)
    parts = charted([findings.values, guess.mean, guess.low, guess.high]) - scale.sign * offsets
    return CrossValidation(readout, findings.pairs, *parts)


def row_and_column_means(pairs: Array, rewards: Array, wanted: Array) -> Array:
    """Predict the `wanted` pairs with the additive model: mean + row effect + column effect.

    The effects are fitted by backfitting. An item's effect is the sum of its n partial residuals over n + 1, which
    shrinks it as one more, average, result would.
    """
    effects = [np.zeros(size) for size in np.vstack([pairs, wanted]).max(axis=0) + 1]
    counts = [np.bincount(items, minlength=len(own)) + 1 for items, own in zip(pairs.T, effects)]
    for side in (0, 1) * 20:
        rest = rewards - rewards.mean() - effects[1 - side][pairs[:, 1 - side]]
        effects[side] = np.bincount(pairs[:, side], rest, len(counts[side])) / counts[side]
    return rewards.mean() + effects[0][wanted[:, 0]] + effects[1][wanted[:, 1]]
