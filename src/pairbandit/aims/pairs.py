"""The aim of finding the best single pairs."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.aims.score import Score
from pairbandit.aims.standing import Field, Standing
from pairbandit.rules.filling import Filling
from pairbandit.rules.greedy import fill_lazily
from pairbandit.rules.optimism import DivisibleOptimism

#: The pairs that could most plausibly be the best; their covariance takes a fraction of a second.
_RIVALS = 1000


@dataclass(frozen=True)
class Pairs:
    exploration: float = 1.0

    def fill(self, score: Score, in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator) -> None:
        fill_lazily(DivisibleOptimism(score, self.exploration), filling, rng)

    def standing(
        self, score: Score, in_play: Array, tolerance: float, plate: Array, rng: np.random.Generator
    ) -> Standing:
        means = np.where(in_play, score.means, -np.inf).ravel()
        cells = rivals(means, np.sqrt(score.ceilings()).ravel(), _RIVALS)
        field = Field(means[cells], score.covariances(cells), score.highest)
        best, close = field.chances(tolerance, rng, of_pairs=True)
        gain = field.gain(Field(field.means, score.once_measured(plate).covariances(cells)), rng) if len(plate) else 0.0
        rows, columns = np.divmod(cells, in_play.shape[1])
        return Standing(rows, columns, field.means, field.sds, best, close, float(close[0]), gain)


def rivals(means: Array, sds: Array, count: int) -> Array:
    """The places that could most plausibly be the best, highest mean first. A mean of -inf is out of play."""
    places = np.flatnonzero(means > -np.inf)
    if len(places) > count:
        hopes = means[places] + 2 * sds[places]
        hopes[np.argpartition(-means[places], count // 8)[: count // 8]] = np.inf
        places = places[np.argpartition(-hopes, count)[:count]]
    return places[np.argsort(-means[places], kind="stable")]
