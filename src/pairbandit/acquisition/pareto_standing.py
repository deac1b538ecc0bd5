"""The answer when several readouts have no weights: the choices on the Pareto front."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.aims.aim import Aim
from pairbandit.acquisition.aims.each import Each
from pairbandit.acquisition.aims.general import General, column_sds
from pairbandit.acquisition.aims.pairs import rivals
from pairbandit.acquisition.limits import LIKELY, chances_allowed
from pairbandit.acquisition.pareto import on_pareto_front, optimistic_scores, weightings
from pairbandit.acquisition.score import Score, Term
from pairbandit.acquisition.standing import Standing

_RIVALS, _DRAWS = 2000, 200


class _Choices(NamedTuple):
    """Candidates for the Pareto front. `places` has their cells, or for the aim "general" their columns.

    The other fields have a row for each candidate and a column for each objective. `results` is NaN where nothing was
    measured.
    """

    places: Array
    means: Array
    sds: Array
    results: Array

    def part(self, which: Array) -> "_Choices":
        return _Choices(*(table[which] for table in self))


def pareto_standing(
    aim: Aim, fresh_terms: Callable[[], Sequence[Term]], in_play: Array, tolerance: float, plate: Array,
    rng: np.random.Generator,
) -> Standing:  # fmt: skip
    """Return the choices on the Pareto front, each with its chance of truly being on it.

    `tolerance` and the gain are shares of each readout's range. The means and sds are those of the first objective. The
    confidence and the gain are averaged over several scalarisations. Each of those conditions its terms on `plate`, so
    `fresh_terms` must make new ones on every call.
    """
    terms, width = fresh_terms(), in_play.shape[1]
    objectives = [term for term in terms if term.weight]
    if isinstance(aim, General):
        groups, noises = [_columns(terms, in_play, rng)], np.zeros(len(objectives))
    else:
        groups, noises = _pairs(terms, in_play, isinstance(aim, Each), rng)
    margins = tolerance * np.array([term.best - term.worst for term in objectives])
    fronts = [_front(choices, noises, margins, max(_DRAWS // len(groups), 40), rng) for choices in groups]
    places, means, sds, best, close = map(np.concatenate, zip(*fronts))
    weighted = []
    for weights in [[term.weight for term in weighting] for weighting in weightings(terms, rng)]:
        score = Score([term._replace(weight=weight) for term, weight in zip(fresh_terms(), weights)])
        weighted.append(aim.standing(score, in_play, tolerance, plate, rng))
    confidence, gain = np.mean([(standing.confidence, standing.gain) for standing in weighted], axis=0).tolist()
    rows, columns = (None, places) if isinstance(aim, General) else np.divmod(places, width)
    return Standing(rows, columns, means, sds, best, close, confidence, gain)


def _columns(terms: Sequence[Term], in_play: Array, rng: np.random.Generator) -> _Choices:
    columns = np.flatnonzero(np.any(in_play, axis=0))
    columns = columns[_likeliest(chances_allowed(terms).whole.mean(axis=0)[columns])]
    scores = (Score([Term(term.forecast, term.worst, term.best)]) for term in terms if term.weight)
    means, sds = np.transpose(
        [(score.means.mean(axis=0)[columns], column_sds(score, columns, rng)) for score in scores], (1, 2, 0)
    )
    return _Choices(columns, means, sds, np.full(means.shape, np.nan))


def _pairs(
    terms: Sequence[Term], in_play: Array, by_row: bool, rng: np.random.Generator
) -> tuple[list[_Choices], Array]:
    """Return the candidates in groups, and each objective's noise sd.

    The candidates are the measured pairs and the most promising others. They form one group or, `by_row`, one for each
    row.
    """
    nearness, is_kept = optimistic_scores(terms, in_play, rng), in_play & Score(terms).measured
    if by_row:
        for row, own in enumerate(nearness):
            is_kept[row, rivals(own, np.zeros(len(own)), max(100 * _RIVALS // len(nearness), 32))] = True
    else:
        is_kept.flat[rivals(nearness.ravel(), np.broadcast_to(0.0, nearness.size), _RIVALS)] = True
    cells, forecasts = np.flatnonzero(is_kept), [term.forecast for term in terms if term.weight]
    means, sds = np.transpose([forecast.estimate(cells)[:2] for forecast in forecasts], (1, 2, 0))
    results, noises = zip(
        *(own.results_at(cells) if own.results_at else (known, 0.0) for own, known in zip(forecasts, means.T))
    )
    choices, chances = _Choices(cells, means, sds, np.column_stack(results)), chances_allowed(terms).at(cells)
    groups = np.split(np.arange(len(cells)), np.flatnonzero(np.diff(cells // in_play.shape[1] * by_row)) + 1)
    return [choices.part(group[_likeliest(chances[group])]) for group in groups], np.array(noises)


def _likeliest(chances: Array) -> Array:
    """Mark the candidates that are more likely feasible than not or, if there are none, the likeliest."""
    return chances >= min(LIKELY, chances.max())


def _front(
    choices: _Choices, noises: Array, margins: Array, draws: int, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array, Array]:
    """Find the Pareto front, and estimate by sampling how sure it is. Errors are taken as independent.

    Returns:
        The front's places, their means and sds in the first objective, their chances of truly being on the front,
        and their chances of being within the `margins` of it.
    """
    front = _unbeaten(on_pareto_front(choices.means), choices.results, noises)
    front, chances = front[np.argsort(-choices.means[front, 0], kind="stable")], np.zeros((2, len(front)))
    for _ in range(draws):
        points = choices.means + choices.sds * rng.standard_normal(choices.sds.shape)
        leads = points[on_pareto_front(points)][:, None] - points[front]
        chances += [
            ~((leads >= 0).all(axis=2) & (leads > 0).any(axis=2)).any(axis=0),
            ~(leads > margins).all(axis=2).any(axis=0),
        ]
    on_it, near_it = chances / draws
    return choices.places[front], choices.means[front, 0], choices.sds[front, 0], on_it, near_it


def _unbeaten(front: Array, results: Array, noises: Array) -> Array:
    """Correct the predicted Pareto front by the measured results.

    A choice gives way to another whose results dominate its own by more than the noise.
    """
    measured = np.flatnonzero(~np.isnan(results).any(axis=1))
    if len(measured) == 0:
        return front
    leaders = measured[on_pareto_front(results[measured])]
    leads = results[leaders, None] - results[front]
    beats: Array = np.logical_and((leads >= 0).all(axis=2), (leads > noises).any(axis=2))
    return np.union1d(front[~beats.any(axis=0)], leaders[beats.any(axis=1)])
