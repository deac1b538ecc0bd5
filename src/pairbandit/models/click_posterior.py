"""Yes/no rewards through a logistic link, each pair's likelihood replaced by a Gaussian in its logit."""

from typing import Any

import numpy as np

from pairbandit._types import Array
from pairbandit.models.low_rank_posterior import LowRankPosterior
from pairbandit.models.pair_table import CAPACITY

#: The logits' counterpart of the rewards' range, and the offset's prior standard deviation in that unit.
_UNIT, _REACH = 3.0, 1.0
_SAMPLES_KEPT = 16
#: A few clicks hardly move the posterior, so single requests in a row share a sample.
_REQUESTS_A_SAMPLE = 4
#: No observation lies further than this from the logit that it was fitted at, which keeps Newton's steps safe.
_LONGEST_STEP = 8.0
_KNOWN_NOISE = -1.0


def sigmoid(logits: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(logits / 2)


class ClickPosterior(LowRankPosterior):
    """The Gaussian has the likelihood's slope and curvature, averaged over the latest samples."""

    unit = _UNIT
    _sweeps, _review_growth = 5.0, 1.5  # a click says little

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape)
        self.recent = np.zeros((_SAMPLES_KEPT, *self.moments.response.shape))
        self.samples = self.requests = 0

    def draw_for_request(self, rng: np.random.Generator) -> None:
        if self.requests % _REQUESTS_A_SAMPLE == 0 or self.unswept > _REQUESTS_A_SAMPLE:
            self.draw(rng)
        self.requests += 1

    def sweep(self, steps: int, rng: np.random.Generator) -> None:
        for some in np.diff(np.linspace(0, steps, min(steps, _SAMPLES_KEPT) + 1, dtype=int)) if steps > 1 else [1]:
            self.chain.advance(self.moments, 0.0, _KNOWN_NOISE, _UNIT, _REACH, int(some), rng)
            self.recent[self.samples % _SAMPLES_KEPT] = self.chain.matrix(_UNIT)
            self.samples += 1

    def room(self) -> int:
        """How many more results may be added before the samples that they are fitted at are out of date."""
        return 8 + (self.results - self.unswept) // 8 - self.unswept

    def _change_coordinates(self, side: int, change: Array) -> None:
        super()._change_coordinates(side, change)
        back = np.linalg.inv(change)
        self.recent = self.recent @ back if side else back.T @ self.recent

    def _weigh(self, counts: Any, totals: Any, xs: Array, zs: Array) -> tuple[Any, Any]:
        if xs.ndim == 1:
            logits = self.frames[0].place_one(xs) @ self.recent @ self.frames[1].place_one(zs)
        else:
            logits = np.array([np.einsum("ij,ij->i", xs @ sample, zs) for sample in self.recent])
        rates = sigmoid(logits)
        each = np.full(_SAMPLES_KEPT, 1 / _SAMPLES_KEPT)
        surprises = totals - counts * (each @ rates)
        weights = np.maximum(counts * (each @ (rates - rates**2)), abs(surprises) / _LONGEST_STEP)
        return weights, weights * (each @ logits) + surprises

    def _review(self, rng: np.random.Generator) -> None:
        if self.results < 16 * CAPACITY:  # later, the table is too small a part of the results to matter
            self._revise_table()
            self.sweep(2, rng)
