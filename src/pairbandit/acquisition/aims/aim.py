"""What every aim does."""

from typing import Protocol

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.filling import Filling
from pairbandit.acquisition.score import Score
from pairbandit.acquisition.standing import Standing


class Aim(Protocol):
    """`in_play` marks the pairs that may be part of an answer."""

    def fill(self, score: Score, in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator) -> None:
        """Choose the pairs that help the answer most. The `pending` cells have been promised already."""

    def standing(
        self, score: Score, in_play: Array, tolerance: float, plate: Array, rng: np.random.Generator
    ) -> Standing:
        """The answer, and what results for the cells of `plate` would gain. It promises those to the score's views."""
