"""Coordinates for the levels of a factor that is no plain amount, in which alike levels are near each other.

Two different levels are at a squared distance of about 1. A part of it is the same for any two, as descriptors never
say everything, and the rest follows their standardised descriptors.
"""

import numpy as np

from pairbandit._types import Array
from pairbandit.models.feature_sample import varying

#: The share of the squared distance that only says that two levels differ.
_UNDESCRIBED = 0.5
#: Levels are told apart by a column each or, past this many, by a random code of this length.
_MOST_MARKS = 64
#: The descriptors' scales are judged from this many levels. In a longer list, descriptors alone place the levels.
_SAMPLE = 2048


class Coordinates:
    """Places the levels that have these `features`. Only the `offered` ones set the scales."""

    def __init__(self, features: Array, offered: Array) -> None:
        self._features, rows = features, np.flatnonzero(offered)
        sample = features[rows if len(rows) <= _SAMPLE else np.random.default_rng(0).choice(rows, _SAMPLE, False)]
        self._used = np.flatnonzero(varying(sample))
        self._mark_of = np.where(offered, np.cumsum(offered) - 1, len(rows))
        self._count, self._share = len(rows), 1.0 if len(self._used) == 0 else _UNDESCRIBED * (len(rows) <= _SAMPLE)
        sample = sample[:, self._used]
        lower, self._middle, upper = np.quantile(sample, (0.25, 0.5, 0.75), axis=0)
        self._reach = 2 * np.where(upper > lower, upper - lower, np.ptp(sample, axis=0))
        tamed = self._tamed(sample)
        self._centre, self._unit = tamed.mean(axis=0), tamed.std(axis=0) * np.sqrt(2 * len(self._used))
        # A few levels with many descriptors span only a few directions, which are quicker to work with.
        is_narrow = len(sample) < len(self._used) / 2
        self._basis = np.linalg.svd((tamed - self._centre) / self._unit, full_matrices=False)[2] if is_narrow else None

    def of(self, levels: Array) -> Array:
        """Return a row of coordinates for each of these levels."""
        described = (self._tamed(self._features[levels][:, self._used]) - self._centre) / self._unit
        if self._basis is not None:
            inside = described @ self._basis.T
            described = np.column_stack([inside, np.linalg.norm(described - inside @ self._basis, axis=1).round(9)])
        if not self._share:
            return described
        return np.hstack([described * np.sqrt(1 - self._share), self._marks(levels) * np.sqrt(self._share / 2)])

    def _marks(self, levels: Array) -> Array:
        """Return a unit vector for each level, at a right angle, or nearly, to every other level's."""
        if self._count < _MOST_MARKS:
            return np.eye(self._count + 1)[self._mark_of[levels]]
        codes = np.random.default_rng(0).integers(2**64, size=len(self._features), dtype=np.uint64)[levels]
        return (np.unpackbits(codes.view(np.uint8)).reshape(-1, _MOST_MARKS) * 2.0 - 1) / np.sqrt(_MOST_MARKS)

    def _tamed(self, values: Array) -> Array:
        """Rescale values linearly in the bulk and logarithmically in the tails, so no outlier squashes the rest."""
        return np.arcsinh((values - self._middle) / self._reach)
