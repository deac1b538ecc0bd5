"""The answer when several readouts have no weights: the choices on the front."""

from collections.abc import Callable, Sequence

import numpy as np

from pairbandit._types import Array
from pairbandit.aims.aim import Aim
from pairbandit.aims.each import Each
from pairbandit.aims.front import chance_allowed, hopes, on_front, weightings
from pairbandit.aims.general import General, column_sds
from pairbandit.aims.pairs import rivals
from pairbandit.aims.score import Score, Term
from pairbandit.aims.standing import Standing

_RIVALS, _DRAWS = 2000, 200


def front_standing(
    aim: Aim, fresh_terms: Callable[[], Sequence[Term]], in_play: Array, tolerance: float, plate: Array,
    rng: np.random.Generator,
) -> Standing:  # fmt: skip
    """`tolerance` and the gain are shares of each readout's range. The means and sds are the first readout's.

    A choice's chance is that of being on the front. The confidence and the gain are means over several weights.
    """
    terms, width = fresh_terms(), in_play.shape[1]
    objectives = [term for term in terms if term.weight]
    scores = [Score([term._replace(weight=1.0, least=-np.inf, most=np.inf)]) for term in objectives]
    chances = chance_allowed(terms)
    if isinstance(aim, General):
        groups = [_likeliest(np.flatnonzero(np.any(in_play, axis=0)), chances.mean(axis=0))]
        means = np.column_stack([score.means.mean(axis=0) for score in scores])
        sds = np.column_stack([column_sds(score, np.arange(width), rng) for score in scores])
    else:
        means = np.column_stack([score.means.ravel() for score in scores])
        sds = np.column_stack([np.sqrt(score.ceilings()).ravel() for score in scores])
        if isinstance(aim, Each):
            groups = [row * width + np.flatnonzero(in_play[row]) for row in np.flatnonzero(np.any(in_play, axis=1))]
        else:
            nearness = hopes(terms, in_play, rng).ravel()
            measured = np.flatnonzero(in_play & Score(terms).measured)
            groups = [np.union1d(rivals(nearness, np.zeros(len(nearness)), _RIVALS), measured)]
        groups = [_likeliest(cells, chances.ravel()) for cells in groups]
    margins = tolerance * np.array([term.best - term.worst for term in objectives])
    fronts = [_front(places, means, sds, margins, max(_DRAWS // len(groups), 40), rng) for places in groups]
    places, best, close = map(np.concatenate, zip(*fronts))
    weighted = []
    for weights in [[term.weight for term in weighting] for weighting in weightings(terms, rng)]:
        score = Score([term._replace(weight=weight) for term, weight in zip(fresh_terms(), weights)])
        weighted.append(aim.standing(score, in_play, tolerance, plate, rng))
    confidence, gain = np.mean([(standing.confidence, standing.gain) for standing in weighted], axis=0).tolist()
    rows, columns = (None, places) if isinstance(aim, General) else np.divmod(places, width)
    return Standing(rows, columns, means[places, 0], sds[places, 0], best, close, confidence, gain)


def _likeliest(places: Array, chances: Array) -> Array:
    """Those that more likely than not keep the constraints or, if none does, the likeliest."""
    return places[chances[places] >= min(0.5, chances[places].max())]


def _front(
    places: Array, means: Array, sds: Array, margins: Array, draws: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The places on the front, and their chances of truly being on it, and near it. Errors are taken as independent."""
    front = on_front(means[places])
    front, chances = front[np.argsort(-means[places[front], 0], kind="stable")], np.zeros((2, len(front)))
    for _ in range(draws):
        points = means[places] + sds[places] * rng.standard_normal(sds[places].shape)
        leads = points[on_front(points)][:, None] - points[front]
        chances += [
            ~((leads >= 0).all(axis=2) & (leads > 0).any(axis=2)).any(axis=0),
            ~(leads > margins).all(axis=2).any(axis=0),
        ]
    return places[front], chances[0] / draws, chances[1] / draws
