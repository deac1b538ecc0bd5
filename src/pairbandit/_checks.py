"""Validation of arguments, done before any state changes."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from pairbandit._text import nearest_hint
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError, WrongTypeError

#: Fourth powers of features are summed, so larger values would overflow.
LARGEST_VALUE = 1e50


def finite_number(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real | np.bool_):
        raise WrongTypeError(f"{name} must be a number, not {value!r}", argument=name)
    if not -LARGEST_VALUE <= float(value) <= LARGEST_VALUE:
        raise InvalidInputError(
            f"{name} must be finite and at most {LARGEST_VALUE:g} in size, not {value}", argument=name
        )
    return float(value)


def non_negative(name: str, value: Any) -> float:
    if finite_number(name, value) < 0:
        raise InvalidInputError(f"{name} must be at least 0, not {value}", argument=name)
    return float(value)


def positive(name: str, value: Any) -> float:
    if finite_number(name, value) <= 0:
        raise InvalidInputError(f"{name} must be above 0, not {value}", argument=name)
    return float(value)


def probability(name: str, value: Any) -> float:
    if not 0 < finite_number(name, value) < 1:
        raise InvalidInputError(f"{name} must be between 0 and 1, not {value}", argument=name)
    return float(value)


def bounds(value: Any) -> tuple[float, float]:
    """Check a (lowest, highest) pair. None, for either end or for both, means no bound and becomes infinite."""
    if value is None:
        return -math.inf, math.inf
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise WrongTypeError(f"bounds are a lowest and a highest value, as in (0, 100), not {value!r}")
    low, high = (
        endless if given in (None, endless) else finite_number("a bound", given)
        for given, endless in zip(value, (-math.inf, math.inf))
    )
    if low >= high:
        raise InvalidInputError(
            f"the lowest bound must be below the highest, not {low:g} and {high:g}", argument="bounds"
        )
    return low, high


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if type(value) is int and value >= least:
        return value
    is_whole = isinstance(value, numbers.Real) and math.isfinite(value) and value == math.floor(value)
    if not is_whole or isinstance(value, bool):
        raise WrongTypeError(f"{name} must be a whole number, not {value!r}", argument=name)
    if value < least:
        raise InvalidInputError(f"{name} must be at least {least}, not {value}", argument=name)
    return int(value)


def yes_or_no(name: str, value: object) -> bool:
    if value not in (True, False):
        raise WrongTypeError(f"{name} must be True or False, not {value!r}", argument=name)
    return bool(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InvalidInputError(
            f"{name} must be one of {', '.join(choices)}, not {value!r}{nearest_hint(str(value), choices)}",
            argument=name,
        )
    return value


def frozen_array(name: str, values: Any, dimensions: int) -> Array:
    """Return a read-only float64 copy of an array, which must be finite and have this many dimensions."""
    try:
        given = np.asarray(values)
        if given.dtype.kind not in "biufO" or np.ma.is_masked(values):
            raise TypeError
        array = np.array(given, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise WrongTypeError(f"{name} must be a rectangular array of real numbers") from None
    if array.ndim != dimensions:
        hint = "; give a single item as one row, x[None, :]" if (array.ndim, dimensions) == (1, 2) else ""
        raise InvalidInputError(f"{name} must have {dimensions} dimensions, not shape {array.shape}{hint}")
    if array.size and not -LARGEST_VALUE <= array.min() <= array.max() <= LARGEST_VALUE:
        place = np.argwhere(~(np.abs(array) <= LARGEST_VALUE))[0].tolist()
        raise InvalidInputError(
            f"{name} must be finite and at most {LARGEST_VALUE:g} in size, but {place} is {array[*place]}"
        )
    array.flags.writeable = False
    return array


def row_numbers(name: str, values: Any, count: int) -> Array:
    """Return the values as a flat array. Each must be a whole number in range(count)."""
    rows = np.asarray(list(values) if isinstance(values, set | frozenset) else values)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise WrongTypeError(f"{name} must be a list of whole row numbers")
    outside = rows[(rows < 0) | (rows >= count)] if rows.size else rows
    if outside.size:
        raise InvalidInputError(f"{name} has row {outside[0]}, but the rows are 0 to {count - 1}")
    return rows.astype(np.int64)


def generator(seed: Any) -> np.random.Generator:
    """Return a new random generator that shares its state with no other, even if the seed is itself a generator."""
    if isinstance(seed, np.random.Generator):
        seed = seed.integers(2**63)
    elif seed is not None and not isinstance(seed, np.random.SeedSequence):
        seed = whole_number("seed", seed, least=0)
    return np.random.default_rng(seed)


def goal_sign(goal: Any) -> float:
    """Return 1 for "maximise" and -1 for "minimise". The spellings "-ize", "max" and "min" work too."""
    spelt = goal.lower().replace("ize", "ise") if isinstance(goal, str) else goal
    spelt = {"max": "maximise", "min": "minimise"}.get(spelt, spelt)
    return 1.0 if one_of("goal", spelt, ("maximise", "minimise")) == "maximise" else -1.0
