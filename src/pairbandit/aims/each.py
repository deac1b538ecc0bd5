"""The aim of finding the best right item for every left item."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.aims.pairs import rivals
from pairbandit.aims.score import Score
from pairbandit.aims.standing import DRAWS, Field, Standing
from pairbandit.rules.filling import Filling
from pairbandit.rules.greedy import fill_lazily
from pairbandit.rules.improvement import RowImprovement

#: A row's rivals: as many as keep the work on all rows to a few seconds, within these limits.
_FEWEST_RIVALS, _MOST_RIVALS, _RIVALS_IN_ALL = 8, 128, 30_000


@dataclass(frozen=True)
class Each:
    def fill(self, score: Score, in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator) -> None:
        means = np.where(in_play, score.means, -np.inf)
        best = np.where(score.measured, means, -np.inf).max(axis=1)
        best = np.where(np.isfinite(best), best, score.means.mean(axis=1))
        outlook = RowImprovement(score, best, np.arange(len(best)))
        for cell, sd in zip(pending.tolist(), np.sqrt(score.ceilings().flat[pending])):
            outlook.raise_best(cell, sd)
        fill_lazily(outlook, filling, rng)

    def standing(
        self, score: Score, in_play: Array, tolerance: float, plate: Array, rng: np.random.Generator
    ) -> Standing:
        rows, width = np.flatnonzero(np.any(in_play, axis=1)), in_play.shape[1]
        means, sds = np.where(in_play, score.means, -np.inf), np.sqrt(score.ceilings())
        count = min(max(_RIVALS_IN_ALL // len(rows), _FEWEST_RIVALS), _MOST_RIVALS)
        draws = DRAWS if len(rows) <= 200 else DRAWS // 4
        cells = [row * width + rivals(means[row], sds[row], count) for row in rows]
        fields = [Field(means.flat[own], score.covariances(own), score.highest) for own in cells]
        chances = (field.chances(tolerance, rng, draws, of_pairs=True) for field in fields)
        best, close = np.transpose([(best[0], close[0]) for best, close in chances])
        later, some = score.once_measured(plate), rng.permutation(len(rows))[:200]
        gains = [fields[i].gain(Field(fields[i].means, later.covariances(cells[i])), rng, draws) for i in some]
        leaders = np.array([own[0] for own in cells])
        values = means.flat[leaders], sds.flat[leaders]
        return Standing(rows, leaders % width, *values, best, close, float(close.mean()), float(np.mean(gains)))
