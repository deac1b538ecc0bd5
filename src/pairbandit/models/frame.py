"""One side's features on a standard scale, so that a prior means the same in any units."""

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Stored
from pairbandit._types import Array
from pairbandit.models.feature_sample import FeatureSample, varying

#: Columns within this factor of the typical size are taken to share a unit.
_SAME_UNIT = 3.0


class Frame(Stored):
    """The coordinates [1, (reduce(x) - centre) * scale], in which items have a length of about 1 after the 1.

    A side with more features than `dimension` is reduced once and for all, from the first items seen.
    """

    def __init__(self, features: int, dimension: int) -> None:
        self.features, self.dimension = features, dimension
        self.projection: Array | None = None
        self.sample = FeatureSample(dimension)
        self.centre, self.scale = np.zeros(dimension), np.full(dimension, np.sqrt(dimension) or 1.0)
        self.fitted_to = 0
        self.settled = False

    def reduce(self, vectors: Array) -> Array:
        return vectors if self.projection is None else vectors @ self.projection

    def place(self, reduced: Array) -> Array:
        return np.column_stack([np.ones(len(reduced)), (reduced - self.centre) * self.scale])

    def place_one(self, vector: Array) -> Array:
        return placed(self.reduce(vector), self.centre, self.scale)

    def in_raw_features(self, factors: Array) -> Array:
        """Linear functions of the coordinates, one a row, as functions of [1, x]."""
        slopes = factors[:, 1:] * self.scale
        constants = factors[:, 0] - slopes @ self.centre
        return np.column_stack([constants, slopes if self.projection is None else slopes @ self.projection.T])

    def see(self, vectors: Array) -> None:
        if self.features > self.dimension and self.projection is None:
            self.projection = _leading_directions(vectors, self.dimension)
        if not self.settled:
            self.sample.absorb(self.reduce(vectors[:: len(vectors) // 4099 | 1]))
            self.settled = len(self.sample) == self.sample.capacity

    def see_sphere(self) -> None:
        if not self.settled:
            self.see(np.vstack([np.eye(self.features), -np.eye(self.features)]))
            self.settled = True

    def is_stale(self, growth: float) -> bool:
        return self.dimension > 0 and len(self.sample) > (1 if self.settled else growth) * self.fitted_to

    def refit(self) -> Array:
        """Follow the sample. Returns the matrix that takes old coordinates to new ones."""
        vectors = self.sample.vectors
        mean, spread = vectors.mean(axis=0), vectors.std(axis=0) * varying(vectors)
        # Centring turns a plain bilinear reward into one with side effects, so it waits for a clear need.
        centre = mean * (np.abs(mean) > spread * (1 + 4 / np.sqrt(len(vectors))) if len(vectors) > 3 else 0.0)
        sizes = np.hypot(spread, mean - centre)
        typical = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
        alike = (sizes == 0) | (np.abs(np.log(np.where(sizes > 0, sizes, 1.0) / typical)) < np.log(_SAME_UNIT))
        alike |= len(vectors) <= 3
        sizes[alike] = (np.sqrt(np.mean(sizes[alike] ** 2)) if alike.any() else 0.0) or typical
        scale = 1 / (sizes * np.sqrt(self.dimension))
        change = np.diag(np.append(1.0, scale / self.scale))
        change[1:, 0] = (self.centre - centre) * scale
        self.centre, self.scale, self.fitted_to = centre, scale, len(vectors)
        return change


@compiled
def placed(vector: Array, centre: Array, scale: Array) -> Array:
    coordinates = np.empty(len(vector) + 1)
    coordinates[0] = 1.0
    for i in range(len(vector)):
        coordinates[i + 1] = (vector[i] - centre[i]) * scale[i]
    return coordinates


def _leading_directions(vectors: Array, count: int) -> Array:
    """Principal components of the standardised columns, with random directions if there are too few items."""
    rng = np.random.default_rng(0)
    vectors = vectors[rng.permutation(len(vectors))[:2048]]
    used = varying(vectors)
    scale = 1 / np.where(used, vectors.std(axis=0), np.abs(vectors).max() or 1.0)
    _, singular, directions = np.linalg.svd((vectors - vectors.mean(axis=0)) * scale * used, full_matrices=False)
    found = directions[singular > 1e-9 * singular[0]][:count]
    basis = np.linalg.qr(np.vstack([found, rng.standard_normal((count - len(found), len(scale)))]).T)[0]
    # Mixed, so that `refit` does not blow the minor components up to the size of the major ones.
    return scale[:, None] * basis @ np.linalg.qr(rng.standard_normal((count, count)))[0]
