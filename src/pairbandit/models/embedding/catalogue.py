"""Right items laid out by feature, so that one user's scores for all of them take a single pass."""

from typing import cast

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.models.embedding.beliefs import MEAN, RIGHT, VARIANCE, WIDTH, Fading, write_faded
from pairbandit.models.embedding.descriptions import LARGEST, column_names, hashes
from pairbandit.models.embedding.inputs import FARTHEST, feature_rows
from pairbandit.models.embedding.table import ID, UNKNOWN_ID, Arrays, Table, key_of, row_or
from pairbandit.models.key_index import KeyIndex

#: A feature that this share of the items have is quicker to scan as a full column.
_COMMON = 0.125
#: Items whose scores stay in the processor's cache while the columns pass.
_BLOCK = 2048
_SINGLE = np.float32
# In single precision, so that the loops over items stay in it.
_ZERO, _FARTHEST = cast(float, _SINGLE(0)), cast(float, _SINGLE(FARTHEST))


class Catalogue:
    """`names` lists the common features, which are the rows of `full`, and then the rare ones, whose items and values
    are in `sparse`. `own` has the table's row for each id."""

    def __init__(self, items: Items) -> None:
        names, counts, self.full, self.sparse = (_of_names if items._named else _of_vectors)(items)
        is_common = counts >= _COMMON * len(items)
        self.names = np.concatenate([names[is_common], names[~is_common]])
        self.among = max(float(counts.sum() / len(items)), 1.0)
        self.keys = np.empty(0, np.int64) if items.ids is None else _id_keys(items._identities)
        self.own, self._by_key = np.empty(0, np.uint32), KeyIndex(self.keys)
        self._layout: int | None = None
        self._rows_seen = 0

    def scores(self, table: Table, user: Array, fading: Fading) -> tuple[Array, Array]:
        """Each item's mean score, less the user's effect, and the variance that it owes to the item."""
        self._follow(table)
        means, variances = np.zeros(self.full.shape[1], _SINGLE), np.zeros(self.full.shape[1], _SINGLE)
        traits = user[MEAN].astype(_SINGLE)
        traits[0] = 1.0
        _add_ids(table.records, table.beliefs, self.own, traits, fading, means, variances)
        terms = _feature_terms(table.arrays, self.names, self.among, traits, fading)
        _add_common(self.full, terms, means, variances)
        _add_rare(*self.sparse, terms[len(self.full) :], means, variances)
        return means, variances

    def _follow(self, table: Table) -> None:
        if self._layout != table.layout or len(table) - self._rows_seen > len(self.keys):
            self.own = _rows_of(table.records, table.index, self.keys)
        elif self._rows_seen < len(table):
            places = self._by_key.find(table.records["key"][self._rows_seen : len(table)])
            self.own[places[places >= 0]] = self._rows_seen + np.flatnonzero(places >= 0)
        self._layout, self._rows_seen = table.layout, len(table)


Laid = tuple[Array, Array, Array, tuple[Array, Array, Array]]


def _of_vectors(items: Items) -> Laid:
    features = items.features
    counts = np.count_nonzero(features, axis=0)
    common, rare = np.flatnonzero(counts >= _COMMON * len(items)), np.flatnonzero(counts < _COMMON * len(items))
    full = np.empty((len(common), len(items)), _SINGLE)
    for start in range(0, len(items), _BLOCK):
        full[:, start : start + _BLOCK] = _single(features[start : start + _BLOCK, common].T)
    columns, rows = np.nonzero(features[:, rare].T)
    sparse = _by_column(counts[rare], rows, features[rows, rare[columns]])
    return column_names(items.dimension), counts, full, sparse


def _of_names(items: Items) -> Laid:
    named = items._named
    assert named is not None
    counts = np.bincount(named.columns, minlength=len(named.names))
    is_common, rows = counts >= _COMMON * len(items), np.repeat(np.arange(len(items)), np.diff(named.starts))
    full, in_full = np.zeros((np.count_nonzero(is_common), len(items)), _SINGLE), is_common[named.columns]
    full[(np.cumsum(is_common) - 1)[named.columns[in_full]], rows[in_full]] = _single(named.values[in_full])
    rare = np.flatnonzero(~in_full)[np.argsort(named.columns[~in_full], kind="stable")]
    return hashes(named.names), counts, full, _by_column(counts[~is_common], rows[rare], named.values[rare])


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


@compiled
def _seen_by(beliefs: Array, row: int, traits: Array) -> tuple[float, float]:
    """What a row adds to the mean and the variance of this user's score."""
    mean, variance = _ZERO, _ZERO
    for place in range(WIDTH):
        mean += traits[place] * beliefs[row, MEAN, place]
        variance += traits[place] * traits[place] * beliefs[row, VARIANCE, place]
    return mean, variance


@compiled
def _seen_now(
    records: Array, beliefs: Array, row: int, traits: Array, fading: Fading, faded: Array
) -> tuple[float, float]:
    if not fading.rate:
        return _seen_by(beliefs, row, traits)
    write_faded(beliefs[row], records[row], fading, faded[0])
    return _seen_by(faded, 0, traits)


@compiled
def _add_ids(
    records: Array, beliefs: Array, own: Array, traits: Array, fading: Fading, means: Array, variances: Array
) -> None:
    if fading.rate:
        faded = np.empty((1, 2, WIDTH), _SINGLE)
        for item, row in enumerate(own):
            means[item], variances[item] = _seen_now(records, beliefs, row, traits, fading, faded)
    else:
        for item in range(len(own)):
            means[item], variances[item] = _seen_by(beliefs, own[item], traits)


@compiled
def _feature_terms(table: Arrays, names: Array, among: float, traits: Array, fading: Fading) -> Array:
    """For each feature: the mean and variance for being there, those for one sd of it, its centre and its scale."""
    terms, faded = np.empty((len(names), 6), _SINGLE), np.empty((1, 2, WIDTH), _SINGLE)
    for feature, name in enumerate(names):
        presence, weight, amount, centre, scale = feature_rows(table, name, RIGHT, among)
        mean, variance = _seen_now(table[0], table[1], presence, traits, fading, faded)
        terms[feature, 0], terms[feature, 1] = weight * mean, weight * weight * variance
        terms[feature, 2], terms[feature, 3] = _seen_now(table[0], table[1], amount, traits, fading, faded)
        terms[feature, 4], terms[feature, 5] = centre, scale
    return terms


@compiled
def _added(value: float, term: tuple[float, float, float, float, float, float]) -> tuple[float, float]:
    mean, variance, slope, slope_variance, centre, scale = term
    amount = min(max((value - centre) * scale, -_FARTHEST), _FARTHEST)
    return mean + amount * slope, variance + amount * amount * slope_variance


@compiled
def _term(terms: Array, feature: int) -> tuple[float, float, float, float, float, float]:
    own = terms[feature]
    return own[0], own[1], own[2], own[3], own[4], own[5]


@compiled
def _add_common(full: Array, terms: Array, means: Array, variances: Array) -> None:
    for start in range(0, len(means), _BLOCK):
        some_means, some_variances = means[start : start + _BLOCK], variances[start : start + _BLOCK]
        for feature in range(len(full)):
            values, term = full[feature, start : start + _BLOCK], _term(terms, feature)
            for item in range(len(values)):
                mean, variance = _added(values[item], term)
                some_means[item] += mean if values[item] else _ZERO
                some_variances[item] += variance if values[item] else _ZERO


@compiled
def _add_rare(starts: Array, items: Array, values: Array, terms: Array, means: Array, variances: Array) -> None:
    for feature in range(len(terms)):
        term = _term(terms, feature)
        for entry in range(starts[feature], starts[feature + 1]):
            mean, variance = _added(values[entry], term)
            means[items[entry]] += mean
            variances[items[entry]] += variance
