"""Picking the best score, with ties broken at random and never by index."""

import numpy as np

from pairbandit._types import Array

#: Scores within this fraction of the best are tied with it.
TIE_TOLERANCE = 1e-9


def tied_best(scores: Array) -> Array:
    """The flat positions of the best scores."""
    best = scores.max()
    return np.flatnonzero(scores >= best - TIE_TOLERANCE * abs(best))


def pick(cells: Array, rng: np.random.Generator) -> int:
    """One of the cells. The generator is used only if there is a choice to make."""
    return int(cells[0] if len(cells) == 1 else cells[rng.integers(len(cells))])


def best_cell(scores: Array, rng: np.random.Generator) -> int:
    return pick(tied_best(scores), rng)
