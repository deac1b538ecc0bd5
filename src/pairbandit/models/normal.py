"""The standard normal distribution."""

import numpy as np

from pairbandit._types import Array

#: A 90% interval reaches this many sds to each side.
Z_90 = 1.6449


def density(z: Array) -> Array:
    return np.exp(-0.5 * np.minimum(np.abs(z), 40.0) ** 2) / np.sqrt(2 * np.pi)


def chance_below(z: Array) -> Array:
    from scipy.special import ndtr

    return ndtr(z)


def expected_excess(z: Array) -> Array:
    """The mean of max(z + a standard normal, 0)."""
    return np.maximum(z * chance_below(z) + density(z), 0.0)


def mills_ratio(z: Array) -> Array:
    """density(z) / chance_below(z), also far out in the tail."""
    from scipy.special import erfcx

    return np.sqrt(2 / np.pi) / erfcx(-np.minimum(z, 30.0) / np.sqrt(2))
