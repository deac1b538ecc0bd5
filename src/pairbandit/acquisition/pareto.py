"""Multi-objective search: for several readouts with no weights, choose pairs by expected hypervolume improvement.

The Pareto front holds the pairs on which no objective can improve without another getting worse. Its hypervolume HV is
the volume that it dominates, above the objectives' worst results. A pair x with the objectives f(x) scores

    EHVI(x) = E[HV(front + f(x)) - HV(front)] * P(x keeps the constraints).

Emmerich, Giannakoglou and Naujoks, IEEE Trans. Evolutionary Computation 10:421 (2006). Here the objectives are
independent, and the expectation is summed over a grid of boxes.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.filling import Filling
from pairbandit.acquisition.greedy import fill_from, leading
from pairbandit.acquisition.limits import chances_allowed
from pairbandit.acquisition.score import Score, Term
from pairbandit.models.lazy_table import blocks
from pairbandit.models.normal import expected_excess

#: The objectives' space is cut into about `_BOXES` boxes, and about `_PAIRS` pairs are scored against them at once.
_BOXES, _PAIRS = 4096, 4096
_WEIGHTINGS = 5


def weightings(terms: Sequence[Term], rng: np.random.Generator) -> Iterator[list[Term]]:
    """Yield the terms under several random linear scalarisations, spread out so as to cover the Pareto front."""
    from scipy.stats import qmc

    objectives = [index for index, term in enumerate(terms) if term.weight]
    for cuts in np.sort(qmc.LatinHypercube(len(objectives) - 1, seed=rng).random(_WEIGHTINGS)):
        weighted = list(terms)
        for index, share in zip(objectives, np.diff([0, *cuts, 1])):
            weighted[index] = terms[index]._replace(weight=share / (terms[index].best - terms[index].worst or 1.0))
        yield weighted


def optimistic_scores(terms: Sequence[Term], allowed: Array, rng: np.random.Generator) -> Array:
    """Return how near each pair's mean + sd comes to the highest one, under the weighting that suits it most.

    This is cheap, and serves only to make a shortlist.
    """
    nearest = np.full(allowed.shape, -np.inf)
    for weighted in weightings(terms, rng):
        score = Score(weighted)
        bound = np.sqrt(score.variances_before_pending())
        bound += score.means
        bound -= bound.max(where=allowed, initial=-np.inf)
        np.maximum(nearest, bound, out=nearest, where=allowed)
        del score, bound  # before the next are made, as each may take hundreds of MB
    return nearest


def fill_pareto_front(
    terms: Sequence[Term], in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator
) -> None:
    """Fill the batch greedily, by expected hypervolume improvement over the Pareto front of the measured pairs."""
    hypervolume = _Hypervolume(terms, in_play)
    for cell in pending.tolist():
        hypervolume.add_pending(terms, cell)
    while filling.wants_more:
        rows, columns = leading(optimistic_scores(terms, filling.open, rng), _PAIRS)
        acquisition = _ExpectedHypervolumeImprovement(hypervolume, [term.part(rows, columns) for term in terms])
        fill_from(acquisition, rows, columns, filling, rng)


def on_pareto_front(points: Array) -> Array:
    """Return the indices of the non-dominated rows. Of equal rows, only the first is kept.

    A row is dominated if another beats it in one column, and equals or beats it in all.
    """
    left, found = np.lexsort(-points.T[::-1]), []
    while len(left):
        found.append(left[0])
        left = left[(points[left] > points[left[0]]).any(axis=1)]
    return np.array(found, np.int64)


class _Hypervolume:
    """A grid of boxes above the objectives' worst results. `free` is the chance that each is not yet dominated."""

    def __init__(self, terms: Sequence[Term], in_play: Array) -> None:
        objectives = [term for term in terms if term.weight]
        known = np.flatnonzero(in_play & np.all([term.forecast.measured for term in objectives], axis=0))
        known = known[chances_allowed(terms).at(known) > 0.5]
        points = np.column_stack([term.forecast.estimate(known).mean for term in objectives])
        points = points[on_pareto_front(points)] if len(points) else points
        steps = max(round(_BOXES ** (1 / len(objectives))), 2)
        self.edges = [_edges(term, values, steps) for term, values in zip(objectives, points.T)]
        self.free = np.ones([len(edges) - 1 for edges in self.edges])
        for point in points:
            covered = [_shares(edges, value[None], np.zeros(1))[0] for edges, value in zip(self.edges, point)]
            self.free = np.minimum(self.free, 1 - reduce(np.multiply.outer, covered))

    def gains(self, terms: Sequence[Term]) -> Array:
        """Return each pair's expected hypervolume improvement, as a share of the whole grid."""
        means, variances = zip(*((term.forecast.means, term.forecast.variances()) for term in terms if term.weight))
        lengths = [
            _shares(edges, mean.ravel(), variance.ravel()) * np.diff(edges) / np.ptp(edges)
            for edges, mean, variance in zip(self.edges, means, variances)
        ]
        gains = lengths[0] @ self.free.reshape(len(self.free), -1)
        for length in lengths[1:]:
            gains = np.einsum("ci,cij->cj", length, gains.reshape(len(gains), length.shape[1], -1))
        return gains.reshape(means[0].shape) * chances_allowed(terms).whole

    def add_pending(self, terms: Sequence[Term], cell: int) -> None:
        """Lower `free` by the chance that this pending pair will dominate each box."""
        forecasts, cells = [term.forecast for term in terms if term.weight], np.array([cell])
        covered = [
            _shares(edges, forecast.mean_table.at(cells), forecast.variance_table.at(cells))[0]
            for edges, forecast in zip(self.edges, forecasts)
        ]
        self.free *= 1 - chances_allowed(terms).at(cells)[0] * reduce(np.multiply.outer, covered)


class _ExpectedHypervolumeImprovement:
    def __init__(self, hypervolume: _Hypervolume, terms: Sequence[Term]) -> None:
        self._hypervolume, self._terms = hypervolume, terms

    def scores(self) -> Array:
        return self._hypervolume.gains(self._terms)

    def condition_on(self, cell: int) -> None:
        self._hypervolume.add_pending(self._terms, cell)
        for term in self._terms:
            if term.forecast.posterior:
                term.forecast.posterior.condition_on(cell)


def _edges(term: Term, on_the_front: Array, steps: int) -> Array:
    """Return the grid's edges along one objective.

    Boxes end at the Pareto front's own values where they can, since the hypervolume is then exact.
    """
    forecast = term.forecast
    rows, columns = map(np.arange, forecast.shape)
    parts = (forecast.part(rows[down], columns[across]) for down, across in blocks(forecast.shape))
    plausible = max(float(np.max(part.means + 2.5 * np.sqrt(part.variances_before_pending()))) for part in parts)
    top = min(plausible, forecast.link.high)
    top = top if top > term.worst else term.worst + 1.0
    own = np.unique(np.clip(on_the_front, term.worst, top))
    own = own[np.linspace(0, len(own) - 1, min(len(own), steps // 2)).astype(int)]
    return np.union1d(own, np.linspace(term.worst, top, steps + 1 - len(own)))


def _shares(edges: Array, means: Array, variances: Array) -> Array:
    """Return, for each Gaussian, the share of each interval between the edges that is expected to lie below it."""
    sds = np.sqrt(variances)[:, None] + 1e-9 * np.ptp(edges)
    beyond = sds * expected_excess((means[:, None] - edges) / sds)
    return np.clip(-np.diff(beyond) / np.diff(edges), 0.0, 1.0)
