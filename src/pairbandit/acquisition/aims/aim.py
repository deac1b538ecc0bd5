"""The protocol that every aim implements."""

from typing import Protocol

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.filling import Filling
from pairbandit.acquisition.score import Score
from pairbandit.acquisition.standing import Standing


class Aim(Protocol):
    """A question that a screen asks: it chooses the pairs to try, and gives the answer.

    In both methods, `in_play` marks the pairs that may be part of an answer.
    """

    def fill(self, score: Score, in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator) -> None:
        """Add to `filling` the pairs that help the answer most. `score` is already conditioned on `pending`."""

    def standing(
        self, score: Score, in_play: Array, tolerance: float, plate: Array, rng: np.random.Generator
    ) -> Standing:
        """Return the answer, and what results for the cells of `plate` would gain.

        As a side effect, this conditions the score's posteriors on those cells.
        """
