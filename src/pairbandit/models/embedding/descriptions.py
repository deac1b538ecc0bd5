"""Items in the one form that the model reads: an id's hash, and features as hashes with values."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array, ItemId
from pairbandit.arms.items import Items, identity
from pairbandit.arms.named_features import Flat, NamedFeatures
from pairbandit.arms.pair import Pair
from pairbandit.models.results import Results

ANONYMOUS = identity(None)
#: Features' values are clipped to this, so that their squares do not overflow in single precision.
LARGEST = 1e18
_name_hash = lru_cache(1 << 16)(identity)
_ONE_PAIR = np.zeros((1, 2), np.int64)


class Described(NamedTuple):
    """Item i has the features names[starts[i]:starts[i + 1]], with those values, none of which is 0."""

    ids: Array
    starts: Array
    names: Array
    values: Array


class Sides(NamedTuple):
    """The left and right items of some pairs.

    `pairs` has each pair's positions in `left` and in `right`. `names` is an upper bound on the number of different
    features, which is used to reserve rows.
    """

    left: Described
    right: Described
    names: int
    pairs: Array


def sides_of_pair(pair: Pair) -> Sides:
    left = _described_one(pair.left_id, pair.x, pair.left_features)
    right = _described_one(pair.right_id, pair.z, pair.right_features)
    return Sides(left, right, len(left.names) + len(right.names), _ONE_PAIR)


def sides_of_results(results: Results) -> Sides:
    lists = results.arms.left, results.arms.right
    (rows, lefts), (columns, rights) = (np.unique(own, return_inverse=True) for own in (results.rows, results.columns))
    left, right = described(lists[0], rows), described(lists[1], columns)
    names = sum(len(items.named_features.names) if items.named_features else items.dimension for items in lists)
    return Sides(left, right, min(names, len(left.names) + len(right.names)), np.column_stack([lefts, rights]))


def hashes(names: Sequence[ItemId]) -> Array:
    return np.array(list(map(_name_hash, names)), np.int64)


@lru_cache(64)
def column_names(dimension: int) -> Array:
    """Return the hashed names of a vector's entries. They are integers, so none equals a dictionary's text key."""
    return hashes(range(dimension))


def described(items: Items, rows: Array) -> Described:
    """Convert these rows of `items` to the form that the model reads."""
    if items.parts[0] is not items:
        items, rows = items.subset(rows.tolist()), np.arange(len(rows))
    ids = np.full(len(rows), ANONYMOUS) if items.ids is None else items.identities[rows]
    if named := items.named_features:
        return Described(ids, *_of_named(named, rows))
    return Described(ids, *_without_zeros(items.features, rows, column_names(items.dimension)))


def _described_one(item_id: ItemId | None, vector: Array, named: Flat | None) -> Described:
    ids = np.array([identity(item_id)])
    if named:
        values = np.fromiter(named.values(), float, len(named))
        return Described(ids, np.array([0, len(named)]), hashes(list(named)), values)
    return Described(ids, *_without_zeros(vector[None], np.zeros(1, np.int64), column_names(len(vector))))


def _of_named(named: NamedFeatures, rows: Array) -> tuple[Array, Array, Array]:
    starts, columns, values = _of_rows(named.starts, named.columns, named.values, rows)
    if len(columns) < len(named.names):
        return starts, hashes([named.names[column] for column in columns.tolist()]), values
    return starts, hashes(named.names)[columns], values


@compiled
def _of_rows(starts: Array, columns: Array, values: Array, rows: Array) -> tuple[Array, Array, Array]:
    """Select rows of a matrix that is stored as compressed sparse rows."""
    own_starts = np.zeros(len(rows) + 1, np.int64)
    for place, row in enumerate(rows):
        own_starts[place + 1] = own_starts[place] + starts[row + 1] - starts[row]
    own_columns, own_values = np.empty(own_starts[-1], np.int64), np.empty(own_starts[-1])
    for place, row in enumerate(rows):
        for step in range(starts[row + 1] - starts[row]):
            own_columns[own_starts[place] + step] = columns[starts[row] + step]
            own_values[own_starts[place] + step] = values[starts[row] + step]
    return own_starts, own_columns, own_values


@compiled
def _without_zeros(features: Array, rows: Array, columns: Array) -> tuple[Array, Array, Array]:
    """Convert rows of a dense matrix to (starts, names, values). `columns` has each column's name."""
    starts = np.zeros(len(rows) + 1, np.int64)
    for place, row in enumerate(rows):
        starts[place + 1] = starts[place]
        for value in features[row]:
            starts[place + 1] += value != 0
    names, values, count = np.empty(starts[-1], np.int64), np.empty(starts[-1]), 0
    for row in rows:
        for column, value in enumerate(features[row]):
            if value != 0:
                names[count], values[count] = columns[column], value
                count += 1
    return starts, names, values
