"""The first results, kept as they came, so that they can be learned again once more is known of their scale."""

from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored, check_rows_in_use
from pairbandit._types import Array
from pairbandit.models.low_rank.posterior import Rows


class EarlyResults(Stored):
    """A growing buffer whose first `size` rows are in use. Closing it empties it, and fixes the scales for good."""

    is_open: Annotated[bool, Evidence("is_open")]
    fingerprints: Annotated[Array, Evidence("fingerprints", grows="results")]
    xs: Annotated[Array, Evidence("left", grows="results")]
    zs: Annotated[Array, Evidence("right", grows="results")]
    rewards: Annotated[Array, Evidence("rewards", grows="results")]
    weights: Annotated[Array, Evidence("weights", grows="results")]
    size: Annotated[int, Evidence("size")]

    def __init__(self, d1: int, d2: int) -> None:
        self.is_open, self.size = True, 0
        self.fingerprints, self.xs, self.zs = np.zeros((0, 2), np.int64), np.zeros((0, d1)), np.zeros((0, d2))
        self.rewards, self.weights = np.zeros(0), np.zeros(0)

    @property
    def rows(self) -> Rows:
        return self._all().part(slice(self.size))

    def add(self, rows: Rows) -> None:
        start, self.size = self.size, self.size + len(rows.rewards)
        if self.size > len(self.rewards):
            self._resize(self.size + max(start, 32))
        for column, new in zip(self._all(), rows):
            column[start : self.size] = new

    def close(self) -> None:
        self.is_open, self.size = False, 0
        self._resize(0)

    def after_field(self, name: str) -> None:
        if name == "size":
            check_rows_in_use(self.size, len(self.rewards))

    def _all(self) -> Rows:
        return Rows(self.fingerprints, self.xs, self.zs, self.rewards, self.weights)

    def _resize(self, length: int) -> None:
        self.fingerprints, self.xs, self.zs, self.rewards, self.weights = (
            np.concatenate([old[:length], np.zeros((max(length - len(old), 0), *old.shape[1:]), old.dtype)])
            for old in self._all()
        )
