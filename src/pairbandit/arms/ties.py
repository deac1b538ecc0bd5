"""Picking the best score, with ties broken at random and never by index."""

import numpy as np

from pairbandit._types import Array

#: Scores within this fraction of the best are tied with it.
TIE_TOLERANCE = 1e-9


def tied_best(scores: Array) -> Array:
    """Return the flat positions of all scores that tie for the best."""
    best = scores.max()
    return np.flatnonzero(scores >= best - TIE_TOLERANCE * abs(best))


def pick(cells: Array, rng: np.random.Generator) -> int:
    """Draw one of the cells uniformly. The generator is used only if there is more than one."""
    return int(cells[0] if len(cells) == 1 else cells[rng.integers(len(cells))])


def best_cell(scores: Array, rng: np.random.Generator) -> int:
    return pick(tied_best(scores), rng)
