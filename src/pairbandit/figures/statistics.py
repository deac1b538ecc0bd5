"""Means, with how sure they are."""

from typing import Any

import numpy as np

from pairbandit._types import Array


def standard_error(values: Array) -> Any:
    """Of the mean over the first axis; NaN for a single value."""
    if len(values) < 2:
        return np.full(np.shape(values)[1:], np.nan)[()]
    return np.std(values, axis=0, ddof=1) / np.sqrt(len(values))


def t_multiplier(count: int) -> float:
    """Standard errors to each side of a 95% interval for a mean of `count` values."""
    from scipy.special import stdtrit

    return float(stdtrit(max(count - 1, 1), 0.975))


def mean_with_interval(values: Array) -> list[float]:
    """The mean, its standard error, and the two ends of its 95% interval."""
    mean, error = values.mean(), standard_error(values)
    margin = t_multiplier(len(values)) * error
    return [mean, error, mean - margin, mean + margin]


def for_json(value: Any) -> Any:
    """JSON has no NaN, so an unknown figure becomes null."""
    return None if isinstance(value, float) and not np.isfinite(value) else value
