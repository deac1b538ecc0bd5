"""Every result so far, with each item kept once."""

from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import EXACT, Array
from pairbandit.arms.items import Items
from pairbandit.models.feature_sample import FeatureSample
from pairbandit.models.gp.covariance import Cells, Observations, Points
from pairbandit.models.gp.distances import Geometry
from pairbandit.models.gp.factor_kernel import FactorGeometry
from pairbandit.models.gp.plates import Contrasts
from pairbandit.models.results import Results

_REFERENCE_ITEMS = 2048


class ItemLog(Stored):
    """One side's tried items. An id that returns with new features gets a new row and keeps its identity."""

    features: Annotated[Array, Evidence("features", grows="items")]
    identities: Annotated[Array, Evidence("identities", grows="items")]
    fingerprints: Annotated[Array, Evidence("fingerprints", grows="items")]
    reference: Annotated[FeatureSample, Evidence("reference")]
    factor_widths: Annotated[list[int], Evidence("factor_widths")]
    _caches = ("_geometry",)

    def __init__(self, dimension: int) -> None:
        self.features = np.empty((0, dimension))
        self.identities, self.fingerprints = np.empty((2, 0), np.int64)
        self.rows: dict[int, int] = {}  # by fingerprint
        self.reference = FeatureSample(dimension, _REFERENCE_ITEMS)
        self.factor_widths = []
        self._geometry: tuple[int, Geometry] | None = None
        #: Set for items whose features are already scaled, which only a search space makes.
        self._factor_geometry: FactorGeometry | None = None

    @property
    def geometry(self) -> Geometry | FactorGeometry:
        if self._factor_geometry:
            return self._factor_geometry
        if self._geometry is None or self._geometry[0] != len(self.reference):
            self._geometry = len(self.reference), Geometry(self.reference.vectors, self.factor_widths)
        return self._geometry[1]

    @property
    def tried(self) -> Points:
        return Points(self.geometry.place(self.features), self.identities)

    def see(self, items: Items) -> None:
        if items.factor_amounts:
            self._factor_geometry = self._factor_geometry or FactorGeometry(items.factor_widths, items.factor_amounts)
            return
        self.reference.absorb(items.features)
        if items.factor_widths and not self.factor_widths:
            self.factor_widths, self._geometry = list(items.factor_widths), None

    def points(self, items: Items) -> Points:
        return Points(self.geometry.place(items.features), items.identities)

    def count_with(self, items: Items, rows: Array) -> int:
        """Return how many tried items there would be after adding these rows of `items`."""
        return len(self.rows) + sum(key not in self.rows for key in set(items.fingerprints[rows].tolist()))

    def add(self, items: Items, rows: Array) -> Array:
        """Add these rows of `items` where they are new, and return their rows in this log."""
        self.see(items)
        keys = items.fingerprints[rows].tolist()
        new = {key: row for key, row in zip(keys, rows.tolist()) if key not in self.rows}
        if new:
            self.rows |= {key: place for place, key in enumerate(new, len(self.rows))}
            self.fingerprints = np.append(self.fingerprints, list(new))
            self.features = np.vstack([self.features, items.features[list(new.values())]])
            self.identities = np.append(self.identities, items.identities[list(new.values())])
        return np.array([self.rows[key] for key in keys], np.int64)

    def after_loading(self, resumed: bool) -> None:
        self.rows = {key: row for row, key in enumerate(self.fingerprints.tolist())}


class ResultLog(Stored):
    """All results in order. `places` has each result's row in the left and in the right `ItemLog`."""

    sides: Annotated[list[ItemLog], Evidence("sides")]
    places: Annotated[Array, Evidence("places", grows="results")]
    rewards: Annotated[Array, Evidence("rewards", grows="results")]
    censoring: Annotated[Array, Evidence("censoring", grows="results")]

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.sides = [ItemLog(dimension) for dimension in shape]
        self.places, self.rewards, self.censoring = np.empty((0, 2), np.int64), np.empty(0), np.empty(0, np.int8)

    def __len__(self) -> int:
        return len(self.rewards)

    def add(self, results: Results) -> None:
        rows = self.sides[0].add(results.arms.left, results.rows)
        columns = self.sides[1].add(results.arms.right, results.columns)
        self.places = np.vstack([self.places, np.column_stack([rows, columns])])
        self.rewards = np.append(self.rewards, results.rewards)
        censoring = np.full(len(results), EXACT) if results.censoring is None else results.censoring
        self.censoring = np.append(self.censoring, censoring.astype(np.int8))

    def rows_of(self, values: Array, censoring: Array, plates: Array) -> tuple[Array, Array]:
        """Group the first len(values) results into training rows, by pair, plate, censoring and limit.

        Returns each result's row, and each row's first result.
        """
        groups = self.places[: len(values)] @ [max(len(self.sides[1].identities), 1), 1]
        limits = np.where(censoring == EXACT, 0.0, values)
        for labels in filter(np.any, (censoring, limits, plates)):
            groups = np.unique(groups, return_inverse=True)[1] * len(values) + np.unique(labels, return_inverse=True)[1]
        _, firsts, rows = np.unique(groups, return_index=True, return_inverse=True)
        return rows, firsts

    def observed(self, values: Array, censoring: Array, plates: Array, contrasts: Contrasts) -> Observations:
        """Build the training rows of the first len(values) results, with `values` in place of their rewards.

        Censored rows start out at their limits.
        """
        rows, firsts = self.rows_of(values, censoring, plates)
        counts = np.bincount(rows)
        means = np.bincount(rows, values) / counts
        scatter = np.bincount(rows, (values - means[rows]) ** 2)
        left, right = (side.tried for side in self.sides)
        cells, censoring = Cells(left, right, *self.places[firsts].T).part(slice(None)), censoring[firsts]
        extra, trends = np.where(censoring == EXACT, 0.0, 1.0), np.empty((len(means), 0))
        return Observations(cells, means, counts, scatter, censoring, means, extra, trends, plates[firsts], contrasts)
