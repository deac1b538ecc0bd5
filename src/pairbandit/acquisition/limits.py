"""Feasibility: the chance that pairs keep the constraints, and the nearest misses if none does."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.aims.aim import Aim
from pairbandit.acquisition.aims.each import Each
from pairbandit.acquisition.aims.general import General, column_sds
from pairbandit.acquisition.aims.selective import Selective
from pairbandit.acquisition.score import Score, Term
from pairbandit.acquisition.standing import Standing
from pairbandit.models.forecast import Forecast
from pairbandit.models.lazy_table import LazyTable, blocks

#: A pair counts as feasible if it keeps the limits with at least this chance.
LIKELY = 0.5
#: Before it is said that no pair is feasible, the sds are multiplied by this.
_CAUTION = 1.5
_MOST_PAIRS = 100


def chances_allowed(terms: Sequence[Term]) -> LazyTable:
    """Return each pair's probability of feasibility: the product of its chances of keeping each constraint."""

    def block(rows: Array, columns: Array) -> Array:
        chances = (term.part(rows, columns).within_limits().mean for term in terms if term.is_constraint)
        return reduce(np.multiply, chances, np.ones((len(rows), len(columns))))

    return LazyTable(terms[0].forecast.shape, block)


def chance_of_any(terms: Sequence[Term], in_play: Array) -> float:
    """Return the chance that some pair in play is feasible. It takes pairs as independent, so it errs high."""
    expected = 0.0
    for down, across in blocks(in_play.shape):
        parts = [term.part(np.arange(len(in_play))[down], np.arange(in_play.shape[1])[across]) for term in terms]
        widened = [part._replace(forecast=_widened(part.forecast)) for part in parts if part.is_constraint]
        expected += chances_allowed(widened).whole[in_play[down, across]].sum()
    return float(-np.expm1(-expected))


def nearest(aim: Aim, terms: Sequence[Term], in_play: Array, gain: float) -> Standing:
    """Give the answer for when nothing is feasible: the choices, ordered by how little they miss the limits.

    Their values come from the objectives alone, and their chances are those of keeping the limits after all.
    """
    misses, chances = _shortfalls(terms).whole, chances_allowed(terms).whole
    objectives = [term._replace(least=-np.inf, most=np.inf) for term in terms if term.weight]
    score, rows = Score(objectives or terms), None
    if isinstance(aim, General):
        columns = np.flatnonzero(in_play.any(axis=0))
        columns = columns[np.argsort(misses.mean(axis=0)[columns], kind="stable")][:_MOST_PAIRS]
        means, sds = score.means.mean(axis=0)[columns], column_sds(score, columns, np.random.default_rng(0))
        own = chances.max(axis=0)[columns]
        return Standing(None, columns, means, sds, own, own, float(own[0]), gain)
    misses[~in_play] = np.inf
    if isinstance(aim, Selective):
        misses[:, np.arange(misses.shape[1]) != aim.target] = np.inf
    if isinstance(aim, Each):
        rows = np.flatnonzero(in_play.any(axis=1))
        columns = misses.argmin(axis=1)[rows]
    else:
        cells = np.argsort(misses, axis=None, kind="stable")[:_MOST_PAIRS]
        rows, columns = np.divmod(cells[np.isfinite(misses.flat[cells])], misses.shape[1])
    means, sds = score.means[rows, columns], np.sqrt(score.variances_before_pending()[rows, columns])
    own = chances[rows, columns]
    return Standing(rows, columns, means, sds, own, own, float(own.mean() if isinstance(aim, Each) else own[0]), gain)


def _shortfalls(terms: Sequence[Term]) -> LazyTable:
    """Return by how much each pair is predicted to miss the limits, in shares of the readouts' ranges."""

    def block(rows: Array, columns: Array) -> Array:
        total = np.zeros((len(rows), len(columns)))
        for term in filter(lambda term: term.is_constraint, terms):
            means = term.forecast.part(rows, columns).moments().mean
            missed_by = np.maximum(np.maximum(term.least - means, means - term.most), 0.0)
            total += missed_by / (term.best - term.worst or 1.0)
        return total

    return LazyTable(terms[0].forecast.shape, block)


def _widened(forecast: Forecast) -> Forecast:
    variances = _CAUTION**2 * forecast.variances_before_pending()
    return Forecast.known(forecast.means, variances, forecast.link, forecast.noise)
