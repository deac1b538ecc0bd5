"""Estimates with their intervals, placed along a shared axis."""

from typing import NamedTuple

import numpy as np

from pairbandit._types import Array


class Axis(NamedTuple):
    least: float
    most: float
    is_log: bool

    @classmethod
    def spanning(cls, values: Array, is_log: bool) -> "Axis":
        return cls(float(np.nanmin(values)), float(np.nanmax(values)), is_log)

    def shares(self, values: Array | float) -> Array:
        """Return how far along the axis the values lie, from 0 to 1."""
        least, most, along = (np.log10(part) if self.is_log else np.asarray(part) for part in (*self[:2], values))
        return np.clip((along - least) / (most - least), 0, 1) if most > least else 0.5 + 0 * along


class Bar(NamedTuple):
    """An estimate and its interval, as positions in percent of an axis."""

    low: float
    middle: float
    high: float

    @classmethod
    def on(cls, axis: Axis, low: float, middle: float, high: float) -> "Bar":
        return cls(*(100 * axis.shares(np.array([low, middle, high]))).round(1).tolist())
