"""The aim of finding the left item that does best on one right item, against its worst case on the others."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.aims.pairs import condition_on_plate, rivals
from pairbandit.acquisition.contest import MOST_PAIRS, Contest
from pairbandit.acquisition.filling import Filling
from pairbandit.acquisition.greedy import fill_from
from pairbandit.acquisition.score import Score
from pairbandit.acquisition.standing import Standing
from pairbandit.models.lazy_table import row_groups

_FEWEST_ROWS, _MOST_ROWS = 16, 320
#: Each row's best off-target score is estimated from about this many normal draws in all, and 8 to 256 a pair.
_ALL_DRAWS = 20_000_000
#: Uncertainty about the other columns lowers a row's expected margin. This share of the drop is added to the margin's
#: sd, in quadrature.
_SD_WIDENING = 0.4


@dataclass(frozen=True)
class Selective:
    """Seeks the row with the largest margin, by the variance reduction of `acquisition/contest.py`.

    margin(row) = score(row, target) - max over the other columns of score(row, column)
    """

    target: int

    def fill(self, score: Score, in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator) -> None:
        means, sds, weights = self._margins(score, rng)
        while filling.wants_more:
            rows = rivals(np.where(np.any(filling.open, axis=1), means, -np.inf), sds, _rows_at_once(score))
            columns = _columns_for(np.abs(weights[rows]) + filling.open[rows])
            contest = _contest(score, rows, columns, means, weights)
            fill_from(contest.acquisition(rng), rows, columns, filling, rng)

    def standing(
        self, score: Score, in_play: Array, tolerance: float, plate: Array, rng: np.random.Generator
    ) -> Standing:
        means, sds, weights = self._margins(score, rng)
        means = np.where(in_play[:, self.target], means, -np.inf)
        rows, contenders = rivals(means, sds, len(means)), rivals(means, sds, _rows_at_once(score))
        columns = _columns_for(np.abs(weights[contenders]))
        contest = _contest(score, contenders, columns, means, weights)
        field = contest.field()
        # The weighted sums leave out the uncertainty about which of the other columns is the strongest.
        unexplained = np.diag(np.maximum(sds[contenders] ** 2 - field.sds**2, 0.0))
        whole, (best, close) = field._replace(covariance=field.covariance + unexplained), np.zeros((2, len(means)))
        sds[contenders], (best[contenders], close[contenders]) = whole.sds, whole.chances(tolerance, rng, of_pairs=True)
        gain = field.gain(contest.shifts(condition_on_plate(score, plate)[np.ix_(contenders, columns)]), rng)
        # Uncertainty raises the expected maximum of the other columns. If it is overrated, the margin is larger.
        others = np.arange(score.shape[1]) != self.target
        at_face_value = score.means[:, self.target] - score.means.max(axis=1, where=others, initial=-np.inf)
        sds = np.hypot(sds, _SD_WIDENING * (at_face_value - means))
        means, sds, best, close = (values[rows] for values in (means, sds, best, close))
        return Standing(rows, np.full(len(rows), self.target), means, sds, best, close, float(close[0]), gain)

    def _margins(self, score: Score, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Estimate by sampling each row's margin, its sd, and its slope in each pair's score.

        The pairs are taken as independent.
        """
        count = min(max(_ALL_DRAWS // score.means.size, 8), 256) // 2 * 2
        margins, weights = np.empty((count, score.shape[0])), np.zeros(score.shape, np.float32)
        for rows in row_groups(score.shape):
            means, sds = score.means[rows], np.sqrt(score.variances_before_pending()[rows])
            each = np.arange(len(means))
            for pair in margins.reshape(count // 2, 2, -1):
                errors = sds * rng.standard_normal(sds.shape)
                for margin, draw in zip(pair, (means + errors, means - errors)):
                    on_target, draw[:, self.target] = draw[:, self.target].copy(), -np.inf
                    strongest = draw.argmax(axis=1)
                    weights[rows][each, strongest] -= 1 / count
                    margin[rows] = on_target - draw[each, strongest]
        weights[:, self.target] = 1.0
        return margins.mean(axis=0), margins.std(axis=0), weights


def _rows_at_once(score: Score) -> int:
    return min(max(MOST_PAIRS // score.means.shape[1], _FEWEST_ROWS), _MOST_ROWS)


def _columns_for(importance: Array) -> Array:
    return np.sort(np.argsort(-importance.sum(axis=0), kind="stable")[: MOST_PAIRS // _FEWEST_ROWS])


def _contest(score: Score, rows: Array, columns: Array, means: Array, weights: Array) -> Contest:
    own_rows = np.eye(len(rows))[:, :, None] * weights[np.ix_(rows, columns)]
    return Contest(score.part(rows, columns), own_rows, means[rows])
