"""The aim of finding the best right item for every left item."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.aims.pairs import condition_on_plate, fill_to_beat, rivals_among
from pairbandit.acquisition.filling import Filling
from pairbandit.acquisition.function import AcquisitionFunction, PosteriorAcquisition
from pairbandit.acquisition.score import Score, Shortlist
from pairbandit.acquisition.standing import DRAWS, Field, Standing, Untried, with_surprises

#: Each row's answer is chosen among a shortlist of its pairs. The lists are as long as keeps the work on all rows to a
#: few seconds, within these limits.
_FEWEST_RIVALS, _MOST_RIVALS, _RIVALS_IN_ALL = 8, 24, 30_000


@dataclass(frozen=True)
class Each:
    """Maximises `function`, by default expected improvement, with a value to beat for each row.

    That value is the highest posterior mean among the row's measured pairs or, if it has none, the row's average.
    """

    function: AcquisitionFunction

    def fill(self, score: Score, in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator) -> None:
        best = score.means.max(axis=1, where=in_play & score.measured, initial=-np.inf)
        best = np.where(np.isfinite(best), best, score.means.mean(axis=1))
        fill_to_beat(PosteriorAcquisition(score, self.function, best, np.arange(len(best))), pending, filling, rng)

    def standing(
        self, score: Score, in_play: Array, tolerance: float, plate: Array, rng: np.random.Generator
    ) -> Standing:
        rows, width = np.flatnonzero(np.any(in_play, axis=1)), in_play.shape[1]
        count = min(max(_RIVALS_IN_ALL // len(rows), _FEWEST_RIVALS), _MOST_RIVALS)
        draws = DRAWS if len(rows) <= 200 else DRAWS // 4
        sample = set(rng.permutation(rows)[:200].tolist())  # the rows over which the gain is averaged
        leaders, sampled = [], []
        rivals = [rivals_among(score, row, in_play, count) for row in rows.tolist()]
        shortlists = Shortlist.several(score, [row * width + columns for row, columns in zip(rows, rivals)])
        for row, columns, shortlist in zip(rows.tolist(), rivals, shortlists):
            field = Field(shortlist.means, shortlist.covariance, score.highest)
            surprises = Untried.of(score, row, in_play[row]).count_above(field.means[0] + tolerance)
            best, close = with_surprises(field.chances(tolerance, rng, draws, of_pairs=True), surprises)
            leaders.append((columns[0], field.means[0], field.sds[0], best[0], close[0]))
            if row in sample:
                sampled.append((row, shortlist, field))
        is_planned = condition_on_plate(score, plate)
        gains = [
            max(
                field.gain(shortlist.shifts(plate), rng, draws),
                Untried.of(score, row, is_planned[row]).gain_over(field.means[0]),
            )
            for row, shortlist, field in sampled
        ]
        columns, means, sds, best, close = map(np.array, zip(*leaders))
        return Standing(rows, columns, means, sds, best, close, float(close.mean()), float(np.mean(gains)))
