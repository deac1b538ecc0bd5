"""The standard normal distribution."""

import numpy as np

from pairbandit._types import Array

#: A 90% interval reaches this many sds to each side.
Z_90 = 1.6449


def density(z: Array) -> Array:
    return np.exp(-0.5 * np.minimum(np.abs(z), 40.0) ** 2) / np.sqrt(2 * np.pi)


def chance_below(z: Array) -> Array:
    """The standard normal distribution function, or CDF."""
    from scipy.special import ndtr

    return ndtr(z)


def expected_excess(z: Array) -> Array:
    """The mean of max(z + a standard normal, 0)."""
    return np.maximum(z * chance_below(z) + density(z), 0.0)


def mills_ratio(z: Array) -> Array:
    """density(z) / chance_below(z), also far out in the tail."""
    from scipy.special import erfcx

    return np.sqrt(2 / np.pi) / erfcx(-np.minimum(z, 30.0) / np.sqrt(2))


def skewness_evidence(values: Array) -> float:
    """Return the log odds that these values are too skewed to be normal noise, as a few hits among failures are.

    Under normality n skewness^2 / 6 is chi-squared with one degree of freedom. Up to 4 of it is put down to chance.
    """
    if len(values) < 3 or np.ptp(values) == 0:
        return 0.0
    skewness = np.mean((values - values.mean()) ** 3) / values.std() ** 3
    return max(len(values) * float(skewness) ** 2 / 6 - 4, 0.0) / 2
