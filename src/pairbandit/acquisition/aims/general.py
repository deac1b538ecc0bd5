"""The aim of finding the one right item that does best over all left items."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.aims.pairs import condition_on_plate, rivals
from pairbandit.acquisition.contest import MOST_PAIRS, Contest
from pairbandit.acquisition.filling import Filling
from pairbandit.acquisition.greedy import fill_from
from pairbandit.acquisition.score import Score
from pairbandit.acquisition.standing import Standing

#: A column's uncertainty is judged from this many rows at most, and this many columns contend at once.
_MOST_ROWS, _MOST_COLUMNS = 256, 320
#: Columns' sds are computed jointly for at most this many tables of columns. The rest are scaled from those.
_MOST_TABLES = 12
#: A kernel that is fitted to few results overrates how much the columns differ. So their reported differences are
#: shrunk, as if this share of the leader's own uncertainty were noise.
_OVERRATED = 0.25


@dataclass(frozen=True)
class General:
    """Seeks the column with the highest mean score, by the variance reduction of `acquisition/contest.py`.

    The mean is over all rows, forbidden pairs included, so that columns can be compared.
    """

    def fill(self, score: Score, in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator) -> None:
        while filling.wants_more:
            rows = _some_rows(np.any(filling.open, axis=1), rng)
            count = _columns_at_once(rows)
            open_columns = _contenders(score, np.any(filling.open[rows], axis=0), count * 3 // 4)
            columns = np.union1d(open_columns, _contenders(score, np.any(in_play, axis=0), count // 4))
            fill_from(column_contest(score, rows, columns).acquisition(rng), rows, columns, filling, rng)

    def standing(
        self, score: Score, in_play: Array, tolerance: float, plate: Array, rng: np.random.Generator
    ) -> Standing:
        rows, means = _some_rows(np.ones(len(in_play), bool), rng), score.means.mean(axis=0)
        columns = np.flatnonzero(np.any(in_play, axis=0))
        columns = columns[np.argsort(-means[columns], kind="stable")]
        contenders = _contenders(score, np.any(in_play, axis=0), _columns_at_once(rows))
        contest = column_contest(score, rows, contenders)
        field = contest.field()
        sds, best, close = np.zeros((3, len(means)))
        sds[contenders], (best[contenders], close[contenders]) = field.sds, field.chances(tolerance, rng)
        others = np.setdiff1d(columns, contenders)
        sds[others] = column_sds(score, others, rng)
        is_planned = condition_on_plate(score, plate)[np.ix_(rows, contenders)]
        gain = field._replace(highest=score.highest).gain(contest.shifts(is_planned), rng)
        means, sds, best, close = (values[columns] for values in (means, sds, best, close))
        noise = _OVERRATED * max(field.covariance[0, 0] - field.covariance[0].mean(), 0.0)
        means = means - (means - means.mean()) * noise / (noise + means.var() + 1e-300)
        return Standing(None, columns, means, sds, best, close, float(close[0]), gain)


def column_sds(score: Score, columns: Array, rng: np.random.Generator) -> Array:
    """Return the posterior sd of each of these columns' mean score."""
    rows = _some_rows(np.ones(score.shape[0], bool), rng)
    step = _columns_at_once(rows)
    starts = range(0, min(len(columns), _MOST_TABLES * step), step)
    exact = np.concatenate([[], *(column_contest(score, rows, columns[at : at + step]).field().sds for at in starts)])
    if len(exact) == len(columns):
        return exact
    of_pairs = np.sqrt(score.variances_before_pending().mean(axis=0))[columns]
    return np.append(exact, of_pairs[len(exact) :] * exact.sum() / (of_pairs[: len(exact)].sum() + 1e-300))


def column_contest(score: Score, rows: Array, columns: Array) -> Contest:
    """Set up a contest between these columns' means, with their uncertainty judged from these rows."""
    weights = np.repeat(np.eye(len(columns))[:, None, :], len(rows), axis=1) / len(rows)
    return Contest(score.part(rows, columns), weights, score.means[:, columns].mean(axis=0))


def _some_rows(preferred: Array, rng: np.random.Generator) -> Array:
    """Pick up to `_MOST_ROWS` rows at random, taking those that `preferred` marks first."""
    return np.sort(np.argsort(rng.random(len(preferred)) - preferred)[:_MOST_ROWS])


def _columns_at_once(rows: Array) -> int:
    return min(MOST_PAIRS // len(rows), _MOST_COLUMNS)


def _contenders(score: Score, among: Array, count: int) -> Array:
    """Return the `count` columns, of those that `among` marks, that could most plausibly have the best mean."""
    means = np.where(among, score.means.mean(axis=0), -np.inf)
    return rivals(means, np.sqrt(score.variances_before_pending().mean(axis=0)) / 2, count)
