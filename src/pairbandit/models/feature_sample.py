"""A bounded sample of one side's items, from which the units of its features are judged."""

from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array


class FeatureSample(Stored):
    """Keeps the first `capacity` distinct feature vectors seen. Showing it the same items again changes nothing."""

    vectors: Annotated[Array, Evidence("vectors", grows="items")]
    _caches = ("_seen",)

    def __init__(self, dimension: int, capacity: int = 512) -> None:
        self.vectors = np.empty((0, dimension))
        self.capacity = capacity
        self._seen: set[bytes] | None = None

    def __len__(self) -> int:
        return len(self.vectors)

    def absorb(self, features: Array) -> None:
        room = self.capacity - len(self.vectors)
        if room == 0:
            return
        if self._seen is None:
            self._seen = {vector.tobytes() for vector in self.vectors}
        if len(features) > self.capacity:  # a fixed scatter over the list, which may be sorted or periodic
            features = features[np.sort(np.random.default_rng(0).permutation(len(features))[: self.capacity])]
        new = {key: vector for vector in features if (key := vector.tobytes()) not in self._seen}
        if new:
            self._seen.update(new)
            self.vectors = np.vstack([self.vectors, *list(new.values())[:room]])


def varying(vectors: Array) -> Array:
    """Mark the columns that differ between the rows by more than rounding."""
    return np.ptp(vectors, axis=0) > 1e-12 * np.abs(vectors).max(axis=0)
