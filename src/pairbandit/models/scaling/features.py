"""Maps one side's raw features to vectors in the unit ball, whose first entry is an intercept."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array, ItemId
from pairbandit.arms.items import fingerprint
from pairbandit.models.feature_sample import FeatureSample, varying

#: The intercept takes a quarter of a vector's squared length. Not tuned.
_INTERCEPT = 0.5


class FeatureScale(Stored):
    """Standardises the columns, and keeps their leading principal components over a sample of the items.

    An item becomes [1/2, (x - centre) @ matrix]. The sample's longest item then has length 1, and the second part of
    any longer one is shortened to match.
    """

    sample: Annotated[FeatureSample, Evidence("sample")]
    fitted_on: Annotated[int, Evidence("fitted_on")]
    centre: Annotated[Array, Evidence("centre")]
    matrix: Annotated[Array, Evidence("matrix")]

    def __init__(self, features: int, dimension: int) -> None:
        features = features or dimension - 1
        self.sample, self.fitted_on = FeatureSample(features), 0
        self.centre, self.matrix = np.zeros(features), np.zeros((features, min(dimension - 1, features)))

    def raw(self, features: Array, ids: Sequence[ItemId | None] | None) -> Array:
        """Return the features or, for items without any, a fixed pseudo-random vector for each id."""
        if features.shape[1]:
            return features
        seeds = [fingerprint(item_id, features[0]) for item_id in ids or ()]
        return np.array([np.random.default_rng(seed).standard_normal(len(self.centre)) for seed in seeds])

    @property
    def is_outgrown(self) -> bool:
        return len(self.sample) >= 2 * self.fitted_on

    def refit(self) -> None:
        vectors = self.sample.vectors
        self.fitted_on, self.centre, used = len(vectors), vectors.mean(axis=0), varying(vectors)
        inverse_scale = np.divide(1, vectors.std(axis=0), out=np.zeros(len(used)), where=used)
        _, strengths, axes = np.linalg.svd((vectors - self.centre) * inverse_scale, full_matrices=False)
        axes = axes[: min(self.matrix.shape[1], np.count_nonzero(strengths > 1e-9 * strengths[0]))]
        self.matrix = np.zeros(self.matrix.shape)
        self.matrix[:, : len(axes)] = (axes * inverse_scale).T
        longest = np.linalg.norm((vectors - self.centre) @ self.matrix, axis=1).max()
        self.matrix *= np.sqrt(1 - _INTERCEPT**2) / (longest or 1.0)

    def __call__(self, vectors: Array) -> Array:
        projected = (vectors - self.centre) @ self.matrix
        excess = np.linalg.norm(projected, axis=1, keepdims=True) / np.sqrt(1 - _INTERCEPT**2)
        return np.column_stack([np.full(len(vectors), _INTERCEPT), projected / np.maximum(excess, 1.0)])
