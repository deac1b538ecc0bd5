"""Means, with their standard errors and 95% confidence intervals."""

from typing import Any

import numpy as np

from pairbandit._types import Array


def standard_error(values: Array) -> Any:
    """Return the standard error of the mean over the first axis, or NaN if there is only one value."""
    if len(values) < 2:
        return np.full(np.shape(values)[1:], np.nan)[()]
    return np.std(values, axis=0, ddof=1) / np.sqrt(len(values))


def t_multiplier(count: int) -> float:
    """Return the half-width, in standard errors, of Student's 95% interval for the mean of `count` values."""
    from scipy.special import stdtrit

    return float(stdtrit(max(count - 1, 1), 0.975))


def mean_with_interval(values: Array) -> list[float]:
    """Return the mean, its standard error, and the two ends of its 95% interval."""
    mean, error = values.mean(), standard_error(values)
    margin = t_multiplier(len(values)) * error
    return [mean, error, mean - margin, mean + margin]


def for_json(value: Any) -> Any:
    """Replace NaN and infinity, which JSON lacks, with None."""
    return None if isinstance(value, float) and not np.isfinite(value) else value
