"""Reduces a side with very many features to its leading principal components."""

from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.models.feature_sample import FeatureSample, varying

#: The moments have about (d1 d2)^2 / 4 entries. Past these sizes, a side with more than _REDUCED features is reduced.
_MOST_ENTRIES, _MOST_FEATURES, _REDUCED = 4096, 128, 32


def reductions_for(shape: tuple[int, ...]) -> list["Reduction"]:
    fits = shape[0] * shape[1] <= _MOST_ENTRIES and max(shape) <= _MOST_FEATURES
    return [Reduction(size, size if fits else min(size, _REDUCED)) for size in shape]


class Reduction(Stored):
    """Projects one side's features, or leaves them as they are if `projection` is None.

    The projection is refitted to a growing sample of the items, for as long as the model can learn its results again.
    """

    projection: Annotated[Array | None, Evidence("projection")]
    fitted_to: Annotated[int, Evidence("fitted_to")]
    sample: Annotated[FeatureSample, Evidence("sample")]

    def __init__(self, features: int, dimension: int) -> None:
        self.dimension = dimension
        self.projection = np.eye(features, dimension) if features > dimension else None
        self.fitted_to, self.sample = 0, FeatureSample(features)

    @property
    def is_provisional(self) -> bool:
        return self.projection is not None and self.fitted_to < self.sample.capacity

    def __call__(self, vectors: Array) -> Array:
        return vectors if self.projection is None else vectors @ self.projection

    def see(self, vectors: Array) -> bool:
        """Add items to the sample, and refit if it has doubled or is full. Returns whether it refitted."""
        if not self.is_provisional:
            return False
        self.sample.absorb(vectors)
        if len(self.sample) < min(2 * self.fitted_to, self.sample.capacity):
            return False
        self.projection, self.fitted_to = _leading_directions(self.sample.vectors, self.dimension), len(self.sample)
        return True


def _leading_directions(vectors: Array, count: int) -> Array:
    """Return the standardised columns' principal components, padded with random directions if items are too few."""
    rng = np.random.default_rng(0)
    used = varying(vectors)
    scale = 1 / np.where(used, vectors.std(axis=0), np.abs(vectors).max() or 1.0)
    _, singular, directions = np.linalg.svd((vectors - vectors.mean(axis=0)) * scale * used, full_matrices=False)
    found = directions[singular > 1e-9 * singular[0]][:count]
    basis = np.linalg.qr(np.vstack([found, rng.standard_normal((count - len(found), len(scale)))]).T)[0]
    # A random rotation mixes them, so that a `Frame` does not blow the minor components up to the size of the major
    # ones.
    return scale[:, None] * basis @ np.linalg.qr(rng.standard_normal((count, count)))[0]
