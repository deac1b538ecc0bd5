"""Several readouts with no weights: the trade-off front, on which none can improve without another getting worse."""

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

#: The readouts' space is cut into about this many boxes, and this many pairs are weighed against them at once.
_BOXES, _PAIRS = 4096, 4096
_WEIGHTINGS = 5


def weightings(terms: Sequence[Term], rng: np.random.Generator) -> Iterator[list[Term]]:
    """The terms under several weights, spread out so that each part of the front is the best under some."""
    from scipy.stats import qmc

    objectives = [index for index, term in enumerate(terms) if term.weight]
    for cuts in np.sort(qmc.LatinHypercube(len(objectives) - 1, seed=rng).random(_WEIGHTINGS)):
        weighted = list(terms)
        for index, share in zip(objectives, np.diff([0, *cuts, 1])):
            weighted[index] = terms[index]._replace(weight=share / (terms[index].best - terms[index].worst or 1.0))
        yield weighted


def hopes(terms: Sequence[Term], allowed: Array, rng: np.random.Generator) -> Array:
    """How near each pair could plausibly come to the best under any weights. It is cheap, and only for a shortlist."""
    nearest = np.full(allowed.shape, -np.inf)
    for weighted in weightings(terms, rng):
        score = Score(weighted)
        hope = np.sqrt(score.ceilings())
        hope += score.means
        hope -= hope.max(where=allowed, initial=-np.inf)
        np.maximum(nearest, hope, out=nearest, where=allowed)
        del score, hope  # before the next are made, as each may take hundreds of MB
    return nearest


def fill_front(
    terms: Sequence[Term], in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator
) -> None:
    """Choose the pairs that are expected to add most to the volume under the front of the measured pairs."""
    volume = _Volume(terms, in_play)
    for cell in pending.tolist():
        volume.claim(terms, cell)
    while filling.wants_more:
        rows, columns = leading(hopes(terms, filling.open, rng), _PAIRS)
        fill_from(_VolumeGain(volume, [term.part(rows, columns) for term in terms]), rows, columns, filling, rng)


def on_pareto_front(points: Array) -> Array:
    """The rows that no other row beats in one column and equals or beats in all. Of equal rows, the first."""
    left, found = np.lexsort(-points.T[::-1]), []
    while len(left):
        found.append(left[0])
        left = left[(points[left] > points[left[0]]).any(axis=1)]
    return np.array(found, np.int64)


class _Volume:
    """A grid of boxes above the objectives' worst results. `free` is the chance that each is still beyond the front."""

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
        """The volume that each pair is expected to add."""
        means, variances = zip(*((term.forecast.means, term.forecast.variances()) for term in terms if term.weight))
        lengths = [
            _shares(edges, mean.ravel(), variance.ravel()) * np.diff(edges) / np.ptp(edges)
            for edges, mean, variance in zip(self.edges, means, variances)
        ]
        gains = lengths[0] @ self.free.reshape(len(self.free), -1)
        for length in lengths[1:]:
            gains = np.einsum("ci,cij->cj", length, gains.reshape(len(gains), length.shape[1], -1))
        return gains.reshape(means[0].shape) * chances_allowed(terms).whole

    def claim(self, terms: Sequence[Term], cell: int) -> None:
        forecasts, cells = [term.forecast for term in terms if term.weight], np.array([cell])
        covered = [
            _shares(edges, forecast.mean_table.at(cells), forecast.variance_table.at(cells))[0]
            for edges, forecast in zip(self.edges, forecasts)
        ]
        self.free *= 1 - chances_allowed(terms).at(cells)[0] * reduce(np.multiply.outer, covered)


class _VolumeGain:
    def __init__(self, volume: _Volume, terms: Sequence[Term]) -> None:
        self._volume, self._terms = volume, terms

    def scores(self) -> Array:
        return self._volume.gains(self._terms)

    def condition_on(self, cell: int) -> None:
        self._volume.claim(self._terms, cell)
        for term in self._terms:
            if term.forecast.view:
                term.forecast.view.condition_on(cell)


def _edges(term: Term, on_the_front: Array, steps: int) -> Array:
    """Boxes end at the front's own values where they can, since the volume is then exact."""
    forecast = term.forecast
    rows, columns = map(np.arange, forecast.shape)
    parts = (forecast.part(rows[down], columns[across]) for down, across in blocks(forecast.shape))
    top = min(max(float(np.max(part.means + 2.5 * np.sqrt(part.ceilings()))) for part in parts), forecast.link.high)
    top = top if top > term.worst else term.worst + 1.0
    own = np.unique(np.clip(on_the_front, term.worst, top))
    own = own[np.linspace(0, len(own) - 1, min(len(own), steps // 2)).astype(int)]
    return np.union1d(own, np.linspace(term.worst, top, steps + 1 - len(own)))


def _shares(edges: Array, means: Array, variances: Array) -> Array:
    """For each Gaussian, the share of each step between the edges that is expected to lie below it."""
    sds = np.sqrt(variances)[:, None] + 1e-9 * np.ptp(edges)
    beyond = sds * expected_excess((means[:, None] - edges) / sds)
    return np.clip(-np.diff(beyond) / np.diff(edges), 0.0, 1.0)
