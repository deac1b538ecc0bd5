"""Raw features, as vectors in the unit ball with an intercept."""

import numpy as np

from pairbandit._stored import Stored
from pairbandit._types import Array
from pairbandit.models.feature_sample import varying

_INTERCEPT = 0.5


class Projection(Stored):
    """Standardises the columns and keeps their leading principal components."""

    def __init__(self, vectors: Array, dimension: int) -> None:
        self.fitted_on = len(vectors)
        self.centre = vectors.mean(axis=0)
        used = varying(vectors)
        inverse_scale = np.divide(1, vectors.std(axis=0), out=np.zeros(len(used)), where=used)
        _, strengths, axes = np.linalg.svd((vectors - self.centre) * inverse_scale, full_matrices=False)
        axes = axes[: min(dimension - 1, np.count_nonzero(strengths > 1e-9 * strengths[0]))]
        self.matrix = np.zeros((len(used), min(dimension - 1, len(used))))
        self.matrix[:, : len(axes)] = (axes * inverse_scale).T
        longest = np.linalg.norm((vectors - self.centre) @ self.matrix, axis=1).max()
        self.matrix *= np.sqrt(1 - _INTERCEPT**2) / (longest or 1.0)

    def __call__(self, vectors: Array) -> Array:
        projected = (vectors - self.centre) @ self.matrix
        excess = np.linalg.norm(projected, axis=1, keepdims=True) / np.sqrt(1 - _INTERCEPT**2)
        return np.column_stack([np.full(len(vectors), _INTERCEPT), projected / np.maximum(excess, 1.0)])
