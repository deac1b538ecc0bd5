"""Standardises one side's features, so that the prior means the same in any units."""

from typing import Annotated

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.models.feature_sample import FeatureSample, varying

#: Columns within this factor of the typical size are taken to share a unit. Not tuned: real units differ by more.
_SAME_UNIT = 3.0


class Frame(Stored):
    """One side's coordinates, [1, (x - centre) * scale], in which the part after the 1 has a length of about 1.

    `centre` and `scale` are fitted to a `sample` of the items. `fitted_to` is its size at the last fit, and the frame
    is `settled` once the sample takes no more items.
    """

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
        """Whether the sample has grown by the factor `growth` since the last fit or, once settled, at all."""
        return self.dimension > 0 and len(self.sample) > (1 if self.settled else growth) * self.fitted_to

    def refit(self) -> Array:
        """Fit the centre and scale to the sample. Returns the matrix that takes old coordinates to new ones."""
        vectors = self.sample.vectors
        mean, spread = vectors.mean(axis=0), vectors.std(axis=0) * varying(vectors)
        # Centring turns a plain bilinear reward into one with side effects, so it waits for a clear need.
        is_off_centre = np.abs(mean) > spread * (1 + 4 / np.sqrt(len(vectors))) if len(vectors) > 3 else False
        centre = mean * is_off_centre
        sizes = np.hypot(spread, mean - centre)
        typical = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
        log_ratios = np.log(np.where(sizes > 0, sizes, 1.0) / typical)
        alike = (sizes == 0) | (np.abs(log_ratios) < np.log(_SAME_UNIT))  # these columns get one common scale
        alike |= len(vectors) <= 3
        sizes[alike] = (np.sqrt(np.mean(sizes[alike] ** 2)) if alike.any() else 0.0) or typical
        scale = 1 / (sizes * np.sqrt(self.dimension))
        change = np.diag(np.append(1.0, scale / self.scale))
        change[1:, 0] = (self.centre - centre) * scale
        self.centre, self.scale, self.fitted_to = centre, scale, len(vectors)
        return change


@compiled
def placed(vector: Array, centre: Array, scale: Array) -> Array:
    """Do what `Frame.place` does, for one vector and in compiled code."""
    coordinates = np.empty(len(vector) + 1)
    coordinates[0] = 1.0
    for i in range(len(vector)):
        coordinates[i + 1] = (vector[i] - centre[i]) * scale[i]
    return coordinates
