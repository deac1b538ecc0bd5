"""What every aim does."""

from typing import Protocol

import numpy as np

from pairbandit._types import Array
from pairbandit.aims.score import Score
from pairbandit.aims.standing import Standing
from pairbandit.rules.filling import Filling


class Aim(Protocol):
    """`in_play` marks the pairs that may be part of an answer."""

    def fill(self, score: Score, in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator) -> None:
        """Choose the pairs that help the answer most. The `pending` cells have been promised already."""

    def standing(
        self, score: Score, in_play: Array, tolerance: float, plate: Array, rng: np.random.Generator
    ) -> Standing:
        """The answer, and what results for the cells of `plate` would gain. It promises those to the score's views."""
