"""A request's `where`: conditions on the items' features, all of which an item must meet.

    {"genre": ["drama", "comedy"], "in_stock": true, "price": {"at_most": 30}, "brand": {"not": "acme"}}

A value or a list of values asks for any one of them. An item that lacks a feature meets only `false` and `not`.
"""

import json
import operator
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from pairbandit._checks import LARGEST_VALUE
from pairbandit._types import Array
from pairbandit.arms.named_features import Flat, NamedFeatures
from pairbandit.errors import InvalidInputError

Where = Mapping[str, Any]
#: The most values and bounds in one filter.
MOST_TERMS = 1000
_BOUNDS = {"at_least": operator.ge, "at_most": operator.le, "above": operator.gt, "below": operator.lt}
_NOT = "not"


class FeatureIndex:
    """Finds the items of one list that meet a filter.

    `features` is what the model sees of the items. That leaves out zeros, but a price of 0 is not a missing price. So
    `flat` has the same features with their zeros.
    """

    def __init__(self, features: NamedFeatures, flat: Sequence[Flat]) -> None:
        self._features, self._columns = features, {name: column for column, name in enumerate(features.names)}
        self._order = np.argsort(features.columns, kind="stable").astype(np.uint32)
        self._starts = np.append(0, np.cumsum(np.bincount(features.columns, minlength=len(features.names))))
        self._zeros: dict[str, list[int]] = defaultdict(list)
        for row, own in enumerate(flat):
            for name in [name for name, value in own.items() if not value] if 0 in own.values() else ():
                self._zeros[name].append(row)
        self._numbers, self._rows_with = lru_cache(256)(self._read_numbers), lru_cache(256)(self._find_rows_with)

    def meeting(self, where: Where) -> Array:
        """Return a mask that is True for each item that meets all the conditions."""
        mask = np.ones(len(self._features), bool)
        for name, condition in where.items():
            for test, operand in condition.items() if isinstance(condition, Mapping) else [(None, condition)]:
                if test in _BOUNDS:
                    rows, values = self._numbers(name)
                    mask &= self._mask(rows.compress(_BOUNDS[test](values, operand)))
                else:
                    mask &= self._any_of(name, _listed(operand)) != (test == _NOT)
        return mask

    def has(self, name: str, as_text: bool, live: Array) -> bool:
        """Return whether any item in the mask `live` has this feature, as a text or else as a number."""
        rows = self._rows_with(name) if as_text else self._numbers(name)[0]
        return len(rows) > 0 and bool(live[rows[0]] or live[rows].any())

    def _any_of(self, name: str, wanted: Sequence[Any]) -> Array:
        mask = np.zeros(len(self._features), bool)
        # An item may have been sent with "42" or "true" for 42 or true.
        for text in {own if isinstance(own, str) else json.dumps(own) for own in wanted}:
            mask[self._numbers(f"{name}={text}")[0]] = True
        if numbers := [own for own in wanted if not isinstance(own, str)]:
            rows, values = self._numbers(name)
            mask[rows.compress(np.isin(values, np.array(numbers, float)))] = True
            if any(own is False for own in numbers):
                mask |= ~self._mask(np.append(rows, self._rows_with(name)))
        return mask

    def _mask(self, rows: Array) -> Array:
        mask = np.zeros(len(self._features), bool)
        mask[rows] = True
        return mask

    def _read_numbers(self, name: str) -> tuple[Array, Array]:
        """Return the rows of the items that have this flattened feature, and their values."""
        column, zeros = self._columns.get(name), np.array(self._zeros.get(name, ()), np.int64)
        entries = self._order[slice(0) if column is None else slice(*self._starts[column : column + 2])]
        rows = np.searchsorted(self._features.starts, entries, side="right") - 1
        return np.append(rows, zeros), np.append(self._features.values[entries], np.zeros(len(zeros)))

    def _find_rows_with(self, name: str) -> Array:
        """Return the rows of the items that have any text for this feature. A row may be listed more than once."""
        is_text = np.array([own.startswith(f"{name}=") for own in self._features.names], bool)
        entries = np.flatnonzero(is_text[self._features.columns])
        return np.searchsorted(self._features.starts, entries, side="right") - 1


def checked_where(where: object) -> Where | None:
    """Check the form of a filter. An empty one gives None."""
    if where is not None and not isinstance(where, Mapping):
        raise InvalidInputError(
            'give a condition for each feature, as in {"genre": ["drama"], "price": {"at_most": 30}}'
        )
    for name, condition in (where or {}).items():
        if condition == {}:
            raise InvalidInputError(f"the condition on {name!r} is empty")
        for test, operand in condition.items() if isinstance(condition, Mapping) else [(None, condition)]:
            if test not in (None, _NOT, *_BOUNDS):
                raise InvalidInputError(f"{name!r} has the test {test!r}; choose from {', '.join([*_BOUNDS, _NOT])}")
            if test in _BOUNDS and (isinstance(operand, bool) or not _is_number(operand)):
                raise InvalidInputError(f"{test} needs a number, for {name!r}")
            if not all(isinstance(own, str) or _is_number(own) for own in _listed(operand)):
                raise InvalidInputError(f"the values for {name!r} must be texts, numbers, true or false")
    if sum(1 for _ in features_used(where or {})) > MOST_TERMS or len(where or {}) > MOST_TERMS:
        raise InvalidInputError(f"a filter has at most {MOST_TERMS:,} values")
    return where or None


def features_used(where: Where) -> Iterator[tuple[str, bool]]:
    """Yield the feature's name for each value or bound in a filter, and whether that is a text."""
    for name, condition in where.items():
        for operand in condition.values() if isinstance(condition, Mapping) else [condition]:
            yield from ((name, isinstance(own, str)) for own in _listed(operand))


def _listed(operand: Any) -> list[Any]:
    return operand if isinstance(operand, list) else [operand]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) <= LARGEST_VALUE
