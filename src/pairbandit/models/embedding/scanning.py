"""The compiled loops that score a whole catalogue for one user. `catalogue.py` prepares their arrays."""

from typing import cast

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.models.embedding.inputs import FARTHEST, feature_rows
from pairbandit.models.embedding.posterior import MEAN, RIGHT, VARIANCE, WIDTH, Fading, write_faded
from pairbandit.models.embedding.table import UNKNOWN_ID, Arrays

#: Items are scanned in tiles of this many, so that their scores stay in the cache while each feature is added.
TILE = 1024
_SINGLE = np.float32
# These constants are in single precision, so that the loops over items are not promoted to double.
_ZERO, _FARTHEST = cast(float, _SINGLE(0)), cast(float, _SINGLE(FARTHEST))


@compiled
def scan(
    table: Arrays, user: Array, fading: Fading, has_ids: bool, known: Array, names: Array, features_per_item: float,
    tiles: Array, sparse: tuple[Array, Array, Array], scores: Array,
) -> None:  # fmt: skip
    """Write the items' mean scores to `scores[0]` and their variances to `scores[1]`, given the user's mean."""
    traits = user[MEAN].astype(_SINGLE)
    traits[0] = 1.0  # an effect is not multiplied by the user's
    if has_ids:
        _add_ids(table, known, traits, fading, scores[0], scores[1])
    else:
        scores[:] = 0.0
    terms = _feature_terms(table, names, features_per_item, traits, fading)
    _add_common(tiles, terms, scores[0], scores[1])
    _add_rare(sparse[0], sparse[1], sparse[2], terms[tiles.shape[1] :], scores[0], scores[1])


@compiled
def _contribution(posteriors: Array, row: int, traits: Array | tuple[float, ...]) -> tuple[float, float]:
    """Return what one row of the table adds to the mean and the variance of the score, given the user's traits."""
    mean, variance = _ZERO, _ZERO
    for place in range(WIDTH):
        mean += traits[place] * posteriors[row, MEAN, place]
        variance += traits[place] * traits[place] * posteriors[row, VARIANCE, place]
    return mean, variance


@compiled
def _faded_contribution(
    records: Array, posteriors: Array, row: int, traits: Array, fading: Fading, faded: Array
) -> tuple[float, float]:
    if not fading.rate:
        return _contribution(posteriors, row, traits)
    write_faded(posteriors[row], records[row], fading, faded[0])
    return _contribution(faded, 0, traits)


@compiled
def _add_ids(table: Arrays, known: Array, traits: Array, fading: Fading, means: Array, variances: Array) -> None:
    """Start each item's mean and variance from its id's row, or from UNKNOWN_ID if it has none."""
    records, posteriors = table[0], table[1]
    means[:], variances[:] = _contribution(posteriors, UNKNOWN_ID, traits)
    if fading.rate:
        faded = np.empty((1, 2, WIDTH), _SINGLE)
        for row, item in known:
            means[item], variances[item] = _faded_contribution(records, posteriors, row, traits, fading, faded)
    else:
        held = traits[0], traits[1], traits[2], traits[3], traits[4], traits[5], traits[6], traits[7]  # in registers
        for at in range(len(known)):
            means[known[at, 1]], variances[known[at, 1]] = _contribution(posteriors, known[at, 0], held)


@compiled
def _feature_terms(table: Arrays, names: Array, features_per_item: float, traits: Array, fading: Fading) -> Array:
    """Return six numbers for each feature, from which its contribution to any item's score follows.

    They are the mean and the variance that its presence adds, those that one sd of its amount adds, and the centre and
    the scale that standardise the amount.
    """
    terms, faded = np.empty((len(names), 6), _SINGLE), np.empty((1, 2, WIDTH), _SINGLE)
    for feature, name in enumerate(names):
        presence, weight, amount, centre, scale = feature_rows(table, name, RIGHT, features_per_item)
        mean, variance = _faded_contribution(table[0], table[1], presence, traits, fading, faded)
        terms[feature, 0], terms[feature, 1] = weight * mean, weight * weight * variance
        terms[feature, 2], terms[feature, 3] = _faded_contribution(table[0], table[1], amount, traits, fading, faded)
        terms[feature, 4], terms[feature, 5] = centre, scale
    return terms


@compiled
def _feature_contribution(value: float, term: tuple[float, float, float, float, float, float]) -> tuple[float, float]:
    mean, variance, slope, slope_variance, centre, scale = term
    amount = min(max((value - centre) * scale, -_FARTHEST), _FARTHEST)
    return mean + amount * slope, variance + amount * amount * slope_variance


@compiled
def _term(terms: Array, feature: int) -> tuple[float, float, float, float, float, float]:
    own = terms[feature]
    return own[0], own[1], own[2], own[3], own[4], own[5]


@compiled
def _add_common(tiles: Array, terms: Array, means: Array, variances: Array) -> None:
    for tile in range(len(tiles)):
        own = slice(tile * TILE, (tile + 1) * TILE)
        some_means, some_variances = means[own], variances[own]
        for feature in range(tiles.shape[1]):
            values, term = tiles[tile, feature, : len(some_means)], _term(terms, feature)
            for item in range(len(values)):
                mean, variance = _feature_contribution(values[item], term)
                some_means[item] += mean if values[item] else _ZERO
                some_variances[item] += variance if values[item] else _ZERO


@compiled
def _add_rare(starts: Array, items: Array, values: Array, terms: Array, means: Array, variances: Array) -> None:
    for feature in range(len(terms)):
        term = _term(terms, feature)
        for entry in range(starts[feature], starts[feature + 1]):
            mean, variance = _feature_contribution(values[entry], term)
            means[items[entry]] += mean
            variances[items[entry]] += variance
