"""Right items laid out by feature, so that one user's scores for all of them take a single pass."""

from weakref import WeakKeyDictionary

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.models.embedding.descriptions import LARGEST, column_names, hashes
from pairbandit.models.embedding.posterior import RIGHT, Fading
from pairbandit.models.embedding.scanning import TILE, scan
from pairbandit.models.embedding.table import ID, UNKNOWN_ID, Table, key_of, row_or
from pairbandit.models.key_index import KeyIndex

#: A feature is common if at least this share of the items have it. It is then quicker to scan as a dense column.
_COMMON = 0.125
_SINGLE = np.float32


class _Layout:
    """Holds the items' features in the order in which a scan reads them. It does not depend on any model.

    `names` lists the common features, whose values are in `tiles`, and then the rare ones, whose values are in
    `sparse`.
    """

    def __init__(self, items: Items) -> None:
        names, counts, self.tiles, self.sparse = (_of_names if items.named_features else _of_vectors)(items)
        is_common = counts >= _COMMON * len(items)
        self.names, self.size = np.concatenate([names[is_common], names[~is_common]]), len(items)
        self.features_per_item = max(float(counts.sum() / len(items)), 1.0)
        self.keys = np.empty(0, np.int64) if items.ids is None else _id_keys(items.identities)
        self.by_key = KeyIndex(self.keys)


#: Shared features_per_item models, so that loading a new snapshot does not lay the items out again.
_LAYOUTS: WeakKeyDictionary[Items, _Layout] = WeakKeyDictionary()


class Catalogue:
    """Scores a list of right items for one user at a time, and tracks which rows of one table their ids have."""

    def __init__(self, items: Items) -> None:
        self._items = _LAYOUTS.get(items) or _LAYOUTS.setdefault(items, _Layout(items))
        # (row, item) for each id that has a row. They are sorted by row, since the table is quickest to read in order.
        self._known, self._known_count = np.empty((len(self._items.keys), 2), np.uint32), 0
        self._layout: int | None = None
        self._rows_seen = 0

    def scores(self, table: Table, user: Array, fading: Fading) -> Array:
        """Return two rows: each item's mean score without the user's effect, and the variance due to the item."""
        self._update_known(table)
        own, known = self._items, self._known[: self._known_count]
        scores = np.empty((2, own.size), _SINGLE)
        scan(
            table.arrays,
            user,
            fading,
            len(own.keys) > 0,
            known,
            own.names,
            own.features_per_item,
            own.tiles,
            own.sparse,
            scores,
        )
        return scores

    def _update_known(self, table: Table) -> None:
        """Bring `_known` up to date: from scratch if rows have moved or many are new, or else from the new rows."""
        if self._layout != table.layout or len(table) - self._rows_seen > len(self._items.keys):
            rows = _rows_of(table.records, table.index, self._items.keys)
            items = np.flatnonzero(rows != UNKNOWN_ID)
            items = items[np.argsort(rows[items])]
            self._known_count = 0
            self._add_known(rows[items], items)
        elif self._rows_seen < len(table):
            items = self._items.by_key.find(table.records["key"][self._rows_seen : len(table)])
            self._add_known(self._rows_seen + np.flatnonzero(items >= 0), items[items >= 0])
        self._layout, self._rows_seen = table.layout, len(table)

    def _add_known(self, rows: Array, items: Array) -> None:
        new = self._known[self._known_count : self._known_count + len(rows)]
        new[:, 0], new[:, 1] = rows, items
        self._known_count += len(rows)


#: The features' names; how many items have each; the common features' values, as [tile, feature, item]; and the rare
#: features as compressed sparse columns (starts, items, values).
LaidOut = tuple[Array, Array, Array, tuple[Array, Array, Array]]


def _of_vectors(items: Items) -> LaidOut:
    features = items.features
    counts = np.count_nonzero(features, axis=0)
    common, rare = np.flatnonzero(counts >= _COMMON * len(items)), np.flatnonzero(counts < _COMMON * len(items))
    tiles = _zero_tiles(len(items), len(common))
    for tile, start in zip(tiles, range(0, len(items), TILE)):
        tile[:, : len(items) - start] = _single(features[start : start + TILE, common].T)
    columns, rows = np.nonzero(features[:, rare].T)
    sparse = _by_column(counts[rare], rows, features[rows, rare[columns]])
    return column_names(items.dimension), counts, tiles, sparse


def _of_names(items: Items) -> LaidOut:
    named = items.named_features
    assert named is not None
    counts = np.bincount(named.columns, minlength=len(named.names))
    is_common, rows = counts >= _COMMON * len(items), np.repeat(np.arange(len(items)), np.diff(named.starts))
    tiles, common = _zero_tiles(len(items), int(is_common.sum())), is_common[named.columns]
    features = (np.cumsum(is_common) - 1)[named.columns[common]]
    tiles[rows[common] // TILE, features, rows[common] % TILE] = _single(named.values[common])
    rare = np.flatnonzero(~common)[np.argsort(named.columns[~common], kind="stable")]
    return hashes(named.names), counts, tiles, _by_column(counts[~is_common], rows[rare], named.values[rare])


def _zero_tiles(items: int, features: int) -> Array:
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
