"""How far the answer that some experiments give falls short of the truth: 0 if it is the best, 1 if it is a guess."""

from collections.abc import Sequence

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.pareto import on_pareto_front, weightings
from pairbandit.acquisition.score import Score, Term
from pairbandit.ingest.known import KnownScreen
from pairbandit.models.forecast import Forecast
from pairbandit.planning.fits import Fits, Method
from pairbandit.searchspace.question import Question


def answer_loss(screen: KnownScreen, question: Question, cells: Array, method: Method) -> float:
    """The surrogate gives the answer, whoever chose the cells.

    For the best pairs on a trade-off, it is the share of the front's volume that the cells miss.
    """
    fits, arms = Fits(screen.space, question, screen.findings(cells), method), screen.space.arms
    planner, is_known = fits.planner(arms), np.array(~np.isnan(screen.values).any(axis=0))
    tables = [scale.to_model(table) for scale, table in zip(fits.scales, screen.values)]
    truths = [
        Term(Forecast.known(np.nan_to_num(table)), table[is_known].min(), table[is_known].max(), *source[1:])
        for table, source in zip(tables, fits.sources)
    ]
    if planner.seeks_front and question.aim == "pairs":
        return _volume_missed(truths, is_known, cells)
    guesses = [
        truth._replace(forecast=fits.forecast(index, arms)) for index, truth in enumerate(truths)
    ]  # fmt: skip
    target = screen.space.sides[1].index.row(question.target) if question.target else 0
    losses = []
    for terms in weightings(truths, np.random.default_rng(0)) if planner.seeks_front else [truths]:
        guess = Score([own._replace(weight=term.weight) for own, term in zip(guesses, terms)]).means
        losses.append(_loss(question.aim, np.where(is_known, Score(terms).means, np.nan), guess, target))
    return float(np.mean(losses))


def hypervolume(points: Array) -> float:
    """Of the boxes between the origin and the points, by slices along the last axis."""
    if len(points) == 0 or points.shape[1] == 1:
        return float(points.max(initial=0.0))
    points = points[on_pareto_front(points)]
    points = points[np.argsort(-points[:, -1])]
    depths = -np.diff(points[:, -1], append=0.0)
    return sum(depth * hypervolume(points[:count, :-1]) for count, depth in enumerate(depths, 1))


def _loss(aim: str, truth: Array, guess: Array, target: int) -> float:
    """Each row of the tables becomes a choice among its entries."""
    if aim == "general":
        used = ~np.isnan(truth).all(axis=0)
        truth, guess = np.nanmean(truth[:, used], axis=0)[None], guess[:, used].mean(axis=0)[None]
    elif aim == "selective":
        truth, guess = (_margins(table, target)[None] for table in (truth, guess))
    elif aim == "pairs":
        truth, guess = truth.reshape(1, -1), guess.reshape(1, -1)
    used = ~np.isnan(truth).all(axis=1)
    truth, guess = truth[used], np.where(np.isnan(truth), -np.inf, guess)[used]
    best, chosen = np.nanmax(truth, axis=1).sum(), truth[np.arange(len(truth)), guess.argmax(axis=1)].sum()
    return float((best - chosen) / (best - np.nanmean(truth, axis=1).sum() or 1.0))


def _margins(table: Array, target: int) -> Array:
    return table[:, target] - np.fmax.reduce(np.delete(table, target, axis=1), axis=1)


def _volume_missed(truths: Sequence[Term], is_known: Array, cells: Array) -> float:
    points = np.column_stack([(term.forecast.means - term.worst).ravel() for term in truths if term.weight])
    counts = is_known.ravel() & np.all([term.within_limits().mean.ravel() > 0.5 for term in truths], axis=0)
    return 1 - hypervolume(points[cells[counts[cells]]]) / (hypervolume(points[counts]) or 1.0)
