"""The loss of the answer that some experiments lead to: 0 for the best answer, and 1 on average for a random one."""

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
    """Fit the surrogate to the outcomes of `cells`, whichever policy chose them, and return its answer's loss.

    The loss is (best - chosen) / (best - mean), in true scores. When the aim is a Pareto front of pairs, it is the
    share of the true front's hypervolume that the cells miss.
    """
    fits, arms = Fits(screen.space, question, screen.findings(cells), method), screen.space.arms
    planner, is_known = fits.planner(arms), np.array(~np.isnan(screen.values).any(axis=0))
    tables = [scale.to_model(table) for scale, table in zip(fits.scales, screen.values)]
    truths = [
        Term(Forecast.known(np.nan_to_num(table)), table[is_known].min(), table[is_known].max(), *source[1:])
        for table, source in zip(tables, fits.sources)
    ]
    if planner.seeks_front and question.aim == "pairs":
        return _hypervolume_missed(truths, is_known, cells)
    guesses = [truth._replace(forecast=fits.forecast(index, arms)) for index, truth in enumerate(truths)]
    target = screen.space.sides[1].index.row(question.target) if question.target else 0
    losses = []
    for terms in weightings(truths, np.random.default_rng(0)) if planner.seeks_front else [truths]:
        guess = Score([own._replace(weight=term.weight) for own, term in zip(guesses, terms)]).means
        losses.append(_loss(question.aim, np.where(is_known, Score(terms).means, np.nan), guess, target))
    return float(np.mean(losses))


def hypervolume(points: Array) -> float:
    """Return the volume of the union of the boxes between the origin and each point, by slicing the last axis."""
    if len(points) == 0 or points.shape[1] == 1:
        return float(points.max(initial=0.0))
    points = points[on_pareto_front(points)]
    points = points[np.argsort(-points[:, -1])]
    depths = -np.diff(points[:, -1], append=0.0)
    return sum(depth * hypervolume(points[:count, :-1]) for count, depth in enumerate(depths, 1))


def _loss(aim: str, truth: Array, guess: Array, target: int) -> float:
    """Return (best - chosen) / (best - mean), where `guess` makes the choice and `truth` scores it.

    The tables are first reshaped for the aim, so that each row is one choice among its entries. The three terms are
    summed over those rows.
    """
    if aim == "general":
        used = ~np.isnan(truth).all(axis=0)
        truth, guess = np.nanmean(truth[:, used], axis=0)[None], guess[:, used].mean(axis=0)[None]
    elif aim == "selective":
        truth, guess = (_margins(table, target)[None] for table in (truth, guess))
    elif aim == "pairs":
        truth, guess = truth.reshape(1, -1), guess.reshape(1, -1)
    used = ~np.isnan(truth).all(axis=1)
    truth, guess = truth[used], np.where(np.isnan(truth), -np.inf, guess)[used]
    best = np.nanmax(truth, axis=1).sum()
    chosen = truth[np.arange(len(truth)), guess.argmax(axis=1)].sum()
    return float((best - chosen) / (best - np.nanmean(truth, axis=1).sum() or 1.0))


def _margins(table: Array, target: int) -> Array:
    """Return each row's lead in the target column over the best of its other columns."""
    return table[:, target] - np.fmax.reduce(np.delete(table, target, axis=1), axis=1)


def _hypervolume_missed(truths: Sequence[Term], is_known: Array, cells: Array) -> float:
    points = np.column_stack([(term.forecast.means - term.worst).ravel() for term in truths if term.weight])
    is_feasible = is_known.ravel() & np.all([term.within_limits().mean.ravel() > 0.5 for term in truths], axis=0)
    return 1 - hypervolume(points[cells[is_feasible[cells]]]) / (hypervolume(points[is_feasible]) or 1.0)
