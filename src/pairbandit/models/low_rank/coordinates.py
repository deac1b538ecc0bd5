"""One side's features on a standard scale, so that a prior means the same in any units."""

from typing import Annotated

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.models.feature_sample import FeatureSample, varying

#: Columns within this factor of the typical size are taken to share a unit. Not tuned: real units differ by more.
_SAME_UNIT = 3.0


class Frame(Stored):
    """The coordinates [1, (x - centre) * scale], in which items have a length of about 1 after the 1."""

    centre: Annotated[Array, Evidence("centre")]
    scale: Annotated[Array, Evidence("scale")]
    sample: Annotated[FeatureSample, Evidence("sample")]
    fitted_to: Annotated[int, Evidence("fitted_to")]
    settled: Annotated[bool, Evidence("settled")]

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self.sample = FeatureSample(dimension)
        self.centre, self.scale = np.zeros(dimension), np.full(dimension, np.sqrt(dimension) or 1.0)
        self.fitted_to, self.settled = 0, False

    def place(self, vectors: Array) -> Array:
        return np.column_stack([np.ones(len(vectors)), (vectors - self.centre) * self.scale])

    def see(self, vectors: Array) -> None:
        if not self.settled:
            self.sample.absorb(vectors[:: len(vectors) // 4099 | 1])  # an odd stride, so as not to follow a period
            self.settled = len(self.sample) == self.sample.capacity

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
