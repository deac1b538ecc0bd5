"""Main effects: a readout's mean over the pairs that have a given level, and its posterior sd."""

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.contest import MOST_PAIRS, Contest
from pairbandit.acquisition.score import Score

#: In a large table, a side with more items than this is judged from a sample of them.
_MOST_ITEMS = 256


def level_means(table: Array, axis: int, labels: Array) -> Array:
    """Average a table of pairs by level. `labels` has the level, from 0 up, of each row (axis 0) or column (1)."""
    return np.bincount(labels, table.mean(axis=1 - axis)) / np.maximum(np.bincount(labels), 1)


def level_sds(score: Score, axis: int, labels: Array, levels: Array, *, of_effects: bool) -> Array:
    """Return the posterior sd of each level's mean or, with `of_effects`, of that mean less the mean of all pairs."""
    chunks = np.array_split(levels, -(-len(levels) // (_MOST_ITEMS // 4)))
    return np.concatenate([_sds(score, axis, labels, chunk, of_effects) for chunk in chunks])


def _sds(score: Score, axis: int, labels: Array, levels: Array, of_effects: bool) -> Array:
    rng = np.random.default_rng(0)
    own = everyone = rng.permutation(len(labels))
    if len(own) > _MOST_ITEMS and score.means.size > MOST_PAIRS:
        samples = [own[labels[own] == level][: _MOST_ITEMS // 2 // len(levels)] for level in levels]
        everyone = own[: _MOST_ITEMS // 2 * of_effects]
        own = np.union1d(np.concatenate(samples), everyone)
    others = rng.permutation(score.means.shape[1 - axis])[: MOST_PAIRS // len(own)]
    shares = (labels[own] == levels[:, None]) * 1.0
    shares /= shares.sum(axis=1, keepdims=True)
    if of_effects:
        shares -= np.isin(own, everyone) / len(everyone)
    weights = np.repeat(np.expand_dims(shares, 2 - axis), len(others), axis=2 - axis) / len(others)
    part = score.part(others, own) if axis else score.part(own, others)
    return Contest(part, weights, np.zeros(len(levels))).field().sds
