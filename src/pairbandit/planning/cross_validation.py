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
NO_BETTER = 0.95
#: The baseline of row and column means is validated in this many folds, which is close to leaving one pair out.
_FOLDS = 20
#: That baseline cuts a continuous factor into this many stretches.
_STRETCHES = 5


@dataclass(frozen=True)
class CrossValidation:
    """Each result of a readout, beside its prediction and 90% interval from the other pairs' results.

    The plates' offsets are subtracted from all of these. On the log scale, they are logarithms. `labels` has
    what the baseline knows of each result: its row and its column or, without sides, its level of each factor.
    """

    readout: int
    pairs: Array
    labels: Array
    results: Array
    predicted: Array
    low: Array
    high: Array

    def error(self, predictions: Array) -> float:
        """Return the root mean squared error of these predictions."""
        return float(np.sqrt(np.mean((predictions - self.results) ** 2)))

    @property
    def has_failed(self) -> bool:
        return self.error(self.predicted) >= NO_BETTER * self.error(self.results.mean())

    @property
    def coverage(self) -> float:
        """The share of results within the 90% intervals."""
        return float(np.mean((self.low <= self.results) & (self.results <= self.high)))

    @cached_property
    def by_means(self) -> Array:
        """The cross-validated predictions of `additive_means`, as a baseline for the model."""
        which = np.unique(self.pairs, axis=0, return_inverse=True)[1].ravel()
        folds, guesses = np.random.default_rng(0).permutation(which.max() + 1)[which] % _FOLDS, np.empty(len(which))
        for is_held in (folds == fold for fold in np.unique(folds)):
            guesses[is_held] = additive_means(self.labels[~is_held], self.results[~is_held], self.labels[is_held])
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
    labels = findings.pairs
    if not fits.space.has_sides:
        by_factor = zip(fits.space.factors, fits.space.settings_of(findings.pairs).T)
        labels = np.column_stack([own.groups(_STRETCHES)[rows] for own, rows in by_factor])
    return CrossValidation(readout, findings.pairs, labels, *parts)


def additive_means(labels: Array, rewards: Array, wanted: Array) -> Array:
    """Predict the `wanted` rows of labels as the mean plus an effect for each label, such as a row's and a column's.

    The effects are fitted by backfitting. A label's effect is the sum of its n partial residuals over n + 1, which
    shrinks it as one more, average, result would.
    """
    effects = [np.zeros(size) for size in np.vstack([labels, wanted]).max(axis=0) + 1]
    rest = rewards - rewards.mean()
    for own, column in [*zip(effects, labels.T)] * 20:
        rest = rest + own[column]
        own[:] = np.bincount(column, rest, len(own)) / (np.bincount(column, minlength=len(own)) + 1)
        rest -= own[column]
    return sum((own[column] for own, column in zip(effects, wanted.T)), np.full(len(wanted), rewards.mean()))
