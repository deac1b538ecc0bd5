"""Right items laid out by feature, so that one user's scores for all of them take a single pass."""

from weakref import WeakKeyDictionary

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.models.embedding.beliefs import RIGHT, Fading
from pairbandit.models.embedding.descriptions import LARGEST, column_names, hashes
from pairbandit.models.embedding.scanning import TILE, scan
from pairbandit.models.embedding.table import ID, UNKNOWN_ID, Table, key_of, row_or
from pairbandit.models.key_index import KeyIndex

#: A feature that this share of the items have is quicker to scan as a full column.
_COMMON = 0.125
_SINGLE = np.float32


class _Layout:
    """`names` lists the common features, which are in `tiles`, and then the rare ones, which are in `sparse`."""

    def __init__(self, items: Items) -> None:
        names, counts, self.tiles, self.sparse = (_of_names if items.named_features else _of_vectors)(items)
        is_common = counts >= _COMMON * len(items)
        self.names, self.size = np.concatenate([names[is_common], names[~is_common]]), len(items)
        self.among = max(float(counts.sum() / len(items)), 1.0)
        self.keys = np.empty(0, np.int64) if items.ids is None else _id_keys(items.identities)
        self.by_key = KeyIndex(self.keys)


#: Shared among models, so that loading a new snapshot does not lay the items out again.
_LAYOUTS: WeakKeyDictionary[Items, _Layout] = WeakKeyDictionary()


class Catalogue:
    """Some items, as one table sees them."""

    def __init__(self, items: Items) -> None:
        self._items = _LAYOUTS.get(items) or _LAYOUTS.setdefault(items, _Layout(items))
        # The ids that have rows, as (row, item), in the table's order, in which it is quickest to read.
        self._known, self._known_count = np.empty((len(self._items.keys), 2), np.uint32), 0
        self._layout: int | None = None
        self._rows_seen = 0

    def scores(self, table: Table, user: Array, fading: Fading) -> Array:
        """Two rows: each item's mean score, less the user's effect, and the variance that it owes to the item."""
        self._follow(table)
        own, known = self._items, self._known[: self._known_count]
        scores = np.empty((2, own.size), _SINGLE)
        scan(table.arrays, user, fading, len(own.keys) > 0, known, own.names, own.among, own.tiles, own.sparse, scores)
        return scores

    def _follow(self, table: Table) -> None:
        if self._layout != table.layout or len(table) - self._rows_seen > len(self._items.keys):
            rows = _rows_of(table.records, table.index, self._items.keys)
            items = np.flatnonzero(rows != UNKNOWN_ID)
            items = items[np.argsort(rows[items])]
            self._known_count = 0
            self._note(rows[items], items)
        elif self._rows_seen < len(table):
            items = self._items.by_key.find(table.records["key"][self._rows_seen : len(table)])
            self._note(self._rows_seen + np.flatnonzero(items >= 0), items[items >= 0])
        self._layout, self._rows_seen = table.layout, len(table)

    def _note(self, rows: Array, items: Array) -> None:
        new = self._known[self._known_count : self._known_count + len(rows)]
        new[:, 0], new[:, 1] = rows, items
        self._known_count += len(rows)


#: The features' names and counts; the common ones by tile, feature and item; the rare ones' starts, items and values.
Laid = tuple[Array, Array, Array, tuple[Array, Array, Array]]


def _of_vectors(items: Items) -> Laid:
    features = items.features
    counts = np.count_nonzero(features, axis=0)
    common, rare = np.flatnonzero(counts >= _COMMON * len(items)), np.flatnonzero(counts < _COMMON * len(items))
    tiles = _no_tiles(len(items), len(common))
    for tile, start in zip(tiles, range(0, len(items), TILE)):
        tile[:, : len(items) - start] = _single(features[start : start + TILE, common].T)
    columns, rows = np.nonzero(features[:, rare].T)
    sparse = _by_column(counts[rare], rows, features[rows, rare[columns]])
    return column_names(items.dimension), counts, tiles, sparse


def _of_names(items: Items) -> Laid:
    named = items.named_features
    assert named is not None
    counts = np.bincount(named.columns, minlength=len(named.names))
    is_common, rows = counts >= _COMMON * len(items), np.repeat(np.arange(len(items)), np.diff(named.starts))
    tiles, common = _no_tiles(len(items), int(is_common.sum())), is_common[named.columns]
    features = (np.cumsum(is_common) - 1)[named.columns[common]]
    tiles[rows[common] // TILE, features, rows[common] % TILE] = _single(named.values[common])
    rare = np.flatnonzero(~common)[np.argsort(named.columns[~common], kind="stable")]
    return hashes(named.names), counts, tiles, _by_column(counts[~is_common], rows[rare], named.values[rare])


def _no_tiles(items: int, features: int) -> Array:
    return np.zeros((-(-items // TILE), features, min(items, TILE)), _SINGLE)


def _by_column(counts: Array, rows: Array, values: Array) -> tuple[Array, Array, Array]:
    return np.append(0, np.cumsum(counts)), rows.astype(np.uint32), _single(values)


def _single(values: Array) -> Array:
    return np.clip(values, -LARGEST, LARGEST).astype(_SINGLE)


@compiled
def _id_keys(identities: Array) -> Array:
    return np.array([key_of(identity, RIGHT, ID) for identity in identities])


@compiled
def _rows_of(records: Array, index: Array, keys: Array) -> Array:
    rows = np.empty(len(keys), np.uint32)
    for item, key in enumerate(keys):
        rows[item] = row_or(records, index, key, UNKNOWN_ID)
    return rows
