"""Distances between one side's items, whatever the units of their features.

Lists of conditions are often every combination of a few factors, such as ligand x base x solvent. The columns
that describe one factor are given, or else found from the features alone, so that each factor's relevance can be
learned.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pairbandit._types import Array
from pairbandit.models.feature_sample import varying

_MOST_FACTORS = 6
#: A factor's commonest level is at most this many times as common as its rarest.
_BALANCE = 2.0


class Geometry:
    """Splits a side's standardised features into groups of columns, which each get a lengthscale.

    Each group is scaled so that its mean squared distance between items is 1.
    """

    def __init__(self, reference: Array, factor_widths: Sequence[int] = ()) -> None:
        used = np.flatnonzero(varying(reference)) if len(reference) else np.empty(0, int)
        self._used = used
        self.groups: list[Array] = []
        self.factors = 0
        if len(used) == 0:
            return
        values = reference[:, used]
        lower, self._middle, upper = np.quantile(values, (0.25, 0.5, 0.75), axis=0)
        self._reach = 2 * np.where(upper > lower, upper - lower, np.ptp(values, axis=0))
        self._scale = 1 / self._tamed(values).std(axis=0)
        if factor_widths:
            factors = np.repeat(np.arange(len(factor_widths)), factor_widths)[used]
            self.groups = [np.flatnonzero(factors == factor) for factor in np.unique(factors)]
        else:
            self.groups = _factor_groups(values)
        self.factors = len(self.groups)
        rest = np.setdiff1d(np.arange(len(used)), np.concatenate([[], *self.groups]))
        self.groups += [rest] if len(rest) else []

    def __len__(self) -> int:
        """The number of distances: one for each group, and a same-or-different one for each factor."""
        return len(self.groups) + self.factors

    def place(self, features: Array) -> list[Array]:
        """Return the items' scaled coordinates, as one block of columns for each group."""
        if not self.groups:
            return []
        standard = self._tamed(features[:, self._used]) * self._scale
        return [standard[:, group] / np.sqrt(2 * len(group)) for group in self.groups]

    def distances(self, first: list[Array], second: list[Array]) -> Iterator[Array]:
        """Yield each group's table of squared distances. After a factor's comes a 0/1 table of differing levels."""
        for index, (a, b) in enumerate(zip(first, second)):
            squared = a @ (-2 * b.T)
            squared += np.einsum("ij,ij->i", a, a)[:, None]
            squared += np.einsum("ij,ij->i", b, b)
            yield np.maximum(squared, 0.0, out=squared)
            if index < self.factors:
                yield (squared > 1e-9).astype(float)

    def levels(self, blocks: list[Array]) -> list[Array]:
        """Return, for each factor, a number for each item's level."""
        return [np.unique(block, axis=0, return_inverse=True)[1].ravel() for block in blocks[: self.factors]]

    def is_level_test(self) -> Array:
        """Mark the distances that only tell whether two levels differ."""
        return np.array([False, True] * self.factors + [False] * (len(self.groups) - self.factors), bool)

    def _tamed(self, values: Array) -> Array:
        """Rescale values linearly in the bulk and logarithmically in the tails, so no outlier squashes the rest."""
        return np.arcsinh((values - self._middle) / self._reach)


def _factor_groups(values: Array) -> list[Array]:
    """Find the factors, finest first, and return for each the columns that its level determines."""
    candidates = [*_one_hot_labels(values), *(np.unique(column, return_inverse=True)[1] for column in values.T)]
    free = np.ones(values.shape[1], bool)
    groups: list[Array] = []
    for labels in sorted(filter(_is_factor, candidates), key=lambda labels: -labels.max()):
        if len(groups) == _MOST_FACTORS or not free.any():
            break
        examples = np.unique(labels, return_index=True)[1][labels]
        columns = np.flatnonzero(free)
        columns = columns[(values[:32, columns] == values[np.ix_(examples[:32], columns)]).all(axis=0)]
        columns = columns[(values[:, columns] == values[np.ix_(examples, columns)]).all(axis=0)]
        if len(columns):
            groups.append(columns)
            free[columns] = False
    # Factors are crossed. If the other columns tell most items apart, a match with one was an accident.
    return [] if free.any() and len(np.unique(values[:, free], axis=0)) > len(values) / 2 else groups


def _is_factor(labels: Array) -> bool:
    counts = np.bincount(labels)
    return 3 <= len(counts) <= len(labels) / 2 and counts.min() >= 2 and counts.max() <= _BALANCE * counts.min()


def _one_hot_labels(values: Array) -> Iterator[Array]:
    """Yield the items' levels for each run of 0/1 columns that has a single 1 in every row."""
    binary = ((values == 0) | (values == 1)).all(axis=0)
    start = 0
    while start < len(binary):
        stop, total = start, np.zeros(len(values))
        while stop < len(binary) and binary[stop] and total.min() == 0 and total.max() <= 1:
            total += values[:, stop]
            stop += 1
        if (total == 1).all():
            yield values[:, start:stop].argmax(axis=1)
            start = stop
        else:
            start += 1
