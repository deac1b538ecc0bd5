"""Every result so far, with each item kept once."""

from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.models.feature_sample import FeatureSample
from pairbandit.models.kernel.covariance import Cells, Observations, Points
from pairbandit.models.kernel.distances import Geometry

_REFERENCE_ITEMS = 2048


class ItemLog(Stored):
    """One side's tried items. An id that returns with new features gets a new row and keeps its identity."""

    features: Annotated[Array, Evidence("features", grows="items")]
    identities: Annotated[Array, Evidence("identities", grows="items")]
    fingerprints: Annotated[Array, Evidence("fingerprints", grows="items")]
    reference: Annotated[FeatureSample, Evidence("reference")]
    _caches = ("_geometry",)

    def __init__(self, dimension: int) -> None:
        self.features = np.empty((0, dimension))
        self.identities, self.fingerprints = np.empty((2, 0), np.int64)
        self.rows: dict[int, int] = {}  # by fingerprint
        self.reference = FeatureSample(dimension, _REFERENCE_ITEMS)
        self._geometry: tuple[int, Geometry] | None = None

    @property
    def geometry(self) -> Geometry:
        if self._geometry is None or self._geometry[0] != len(self.reference):
            self._geometry = len(self.reference), Geometry(self.reference.vectors)
        return self._geometry[1]

    def points(self, items: Items) -> Points:
        return Points(self.geometry.place(items.features), items._identities)

    def count_with(self, items: Items, rows: Array) -> int:
        """How many tried items there would be with these."""
        return len(self.rows) + sum(key not in self.rows for key in set(items._fingerprints[rows].tolist()))

    def add(self, items: Items, rows: Array) -> Array:
        """The rows here of these rows of `items`."""
        self.reference.absorb(items.features)
        keys = items._fingerprints[rows].tolist()
        new = {key: row for key, row in zip(keys, rows.tolist()) if key not in self.rows}
        if new:
            self.rows |= {key: place for place, key in enumerate(new, len(self.rows))}
            self.fingerprints = np.append(self.fingerprints, list(new))
            self.features = np.vstack([self.features, items.features[list(new.values())]])
            self.identities = np.append(self.identities, items._identities[list(new.values())])
        return np.array([self.rows[key] for key in keys], np.int64)

    def _after_loading(self, resumed: bool) -> None:
        self.rows = {key: row for row, key in enumerate(self.fingerprints.tolist())}


class ResultLog(Stored):
    sides: Annotated[list[ItemLog], Evidence("sides")]
    places: Annotated[Array, Evidence("places", grows="results")]
    rewards: Annotated[Array, Evidence("rewards", grows="results")]

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.sides = [ItemLog(dimension) for dimension in shape]
        self.places = np.empty((0, 2), np.int64)
        self.rewards = np.empty(0)

    def __len__(self) -> int:
        return len(self.rewards)

    def add(self, left: Items, right: Items, rows: Array, columns: Array, rewards: Array) -> None:
        places = np.column_stack([self.sides[0].add(left, rows), self.sides[1].add(right, columns)])
        self.places, self.rewards = np.vstack([self.places, places]), np.append(self.rewards, rewards)

    def observed(self, values: Array) -> Observations:
        """The first results, with these values in place of their rewards."""
        left, right = (Points(side.geometry.place(side.features), side.identities) for side in self.sides)
        width = max(len(right), 1)
        cells, which, counts = np.unique(
            self.places[: len(values)] @ [width, 1], return_inverse=True, return_counts=True
        )
        means = np.bincount(which, values) / counts
        scatter = np.bincount(which, (values - means[which]) ** 2)
        return Observations(Cells(left, right, *np.divmod(cells, width)).part(slice(None)), means, counts, scatter)
