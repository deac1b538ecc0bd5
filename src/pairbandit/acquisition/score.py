"""Several readouts, with their weights and constraints, as one Gaussian score for each pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.models.forecast import Forecast
from pairbandit.models.interface import JointPosterior
from pairbandit.models.lazy_table import by_blocks, is_large
from pairbandit.models.links import Moments, reaching
from pairbandit.models.tail import Tail

#: A pair that keeps the limits is worth at least this share of the score's range more than one that breaks them.
_EDGE = 1e-3


class Term(NamedTuple):
    """A readout for which higher is better. With a weight of 0 it is only a constraint, if it has limits.

    `worst` and `best` are its extreme results so far.
    """

    forecast: Forecast
    worst: float
    best: float
    weight: float = 1.0
    least: float = -np.inf
    most: float = np.inf

    @property
    def is_constraint(self) -> bool:
        return bool(np.isfinite([self.least, self.most]).any())

    def part(self, rows: Array, columns: Array) -> "Term":
        return self._replace(forecast=self.forecast.part(rows, columns))

    def within_limits(self) -> Moments:
        """Of whether the readout keeps to its limits, as 1 or 0."""
        forecast = self.forecast
        if forecast.link.is_yes_no:
            yes, no = (float(self.least <= value <= self.most) for value in (forecast.link.high, forecast.link.low))
            moments = forecast.moments()
            chance = no + (yes - no) * (moments.mean - forecast.link.low)
            return Moments(chance, chance * (1 - chance), (yes - no) * moments.slope)
        least = -np.inf if self.least <= forecast.link.low else self.least
        most = np.inf if self.most >= forecast.link.high else self.most
        above, below = (
            reaching(*side, forecast.ceilings()) for side in ((least, forecast.means), (-most, -forecast.means))
        )
        chance = np.clip(above.mean + below.mean - 1, 0.0, 1.0)
        return Moments(chance, chance * (1 - chance), above.slope - below.slope)


class _Linear(NamedTuple):
    """The score as a linear function of the views' errors, with the exact means and variances.

    `slopes` has a table for each term, and `own` is the variance that they leave.
    """

    means: Array
    ceilings: Array
    slopes: list[Array]
    own: Array


@dataclass(frozen=True)
class Score:
    """The weighted sum of the readouts, or the worst that it has been for a pair that breaks a constraint.

    With constraints alone it is whether a pair keeps them all. It is taken to be Gaussian.
    """

    terms: Sequence[Term]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.terms[0].forecast.shape

    @property
    def means(self) -> Array:
        return self._tables[0]

    def ceilings(self) -> Array:
        """The variances before any promise."""
        return self._tables[1]

    @property
    def own(self) -> Array:
        """The part of each pair's variance that no other pair shares."""
        return self._linear.own

    @property
    def highest(self) -> float:
        """The best score that the readouts' bounds allow."""
        bounds = [term.weight * term.forecast.link.high for term in self.terms if term.weight]
        return sum(bounds) if bounds else 1.0

    @cached_property
    def measured(self) -> Array:
        """The pairs that have a result of a learned readout."""
        return np.any([term.forecast.measured for term in self.terms if term.forecast.view], axis=0)

    @cached_property
    def tail(self) -> Tail | None:
        """The heaviest of the objectives' tails."""
        tails = filter(None, (term.forecast.tail() for term in self.terms if term.weight))
        return max(tails, key=lambda tail: tail.start + tail.total / tail.size, default=None)

    @cached_property
    def joint_views(self) -> list[JointPosterior | None]:
        return [view.joint() if (view := term.forecast.view) else None for term in self.terms]

    def learned(self) -> list[tuple[Array, Forecast, JointPosterior]]:
        """For each learned readout: the score's slope in its view's errors, its forecast, and that view."""
        parts = zip(self._linear.slopes, self.terms, self.joint_views)
        return [(slope, term.forecast, view) for slope, term, view in parts if view]

    def variances(self) -> Array:
        views = zip(self._linear.slopes, (term.forecast.view for term in self.terms))
        return sum((slope**2 * view.variances() for slope, view in views if view), self.own)

    def condition_on(self, cell: int) -> None:
        for term in self.terms:
            if term.forecast.view:
                term.forecast.view.condition_on(cell)

    def part(self, rows: Array, columns: Array) -> "Score":
        return Score([term.part(rows, columns) for term in self.terms])

    @cached_property
    def _tables(self) -> Sequence[Array] | Array:
        if not is_large(self.shape):
            return self._linear[:2]
        return by_blocks(self.shape, lambda rows, columns: np.stack(self.part(rows, columns)._linear[:2]))

    @cached_property
    def _linear(self) -> _Linear:
        terms = self.terms
        parts = [term.forecast.moments() for term in terms]
        worst = sum(term.weight * term.worst for term in terms)
        span = sum(term.weight * term.best for term in terms) - worst
        is_weighted = any(term.weight for term in terms)
        worst -= _EDGE * span * any(term.is_constraint for term in terms)
        excess = sum((term.weight * part.mean for term, part in zip(terms, parts)), np.array(1.0 - is_weighted - worst))
        variance = sum((term.weight**2 * part.variance for term, part in zip(terms, parts)), np.zeros(()))
        slopes = [term.weight * part.slope for term, part in zip(terms, parts)]
        for index, term in enumerate(terms):
            if term.is_constraint:
                kept, excess = term.within_limits(), np.maximum(excess, _EDGE * span)
                slopes = [slope * kept.mean for slope in slopes]
                slopes[index] = slopes[index] + excess * kept.slope
                excess, variance = excess * kept.mean, variance * kept.mean + excess**2 * kept.variance
        slopes = [slope * term.forecast.unit for slope, term in zip(slopes, terms)]
        shared = sum(slope**2 * view.ceilings() for slope, term in zip(slopes, terms) if (view := term.forecast.view))
        own = np.maximum(variance - shared, 0.0)
        return _Linear(worst + excess, own + shared, slopes, own)


class Shortlist:
    """Some cells of a score, with their covariance. It must be made before any promise that `shifts` is to show."""

    def __init__(self, score: Score, cells: Array) -> None:
        self._cells, self.means, variances = cells, score.means.flat[cells], score.ceilings().flat[cells]
        shared = [view.covariances(cells) if view else np.zeros((len(cells),) * 2) for view in score.joint_views]
        terms = []
        for term, covariance in zip(score.terms, shared):
            whole = term.forecast
            own = whole.unit**2 * np.maximum(covariance.diagonal(), 0.0) + whole.doubt_table.at(cells)
            terms.append(
                term._replace(forecast=Forecast.known(whole.mean_table.at(cells), own, whole.link, whole.noise))
            )
        alone = Score(terms)._linear
        # A joint view may leave distant results out, so its variances are capped by the score's own.
        shrinking = np.sqrt(np.minimum(variances / (alone.ceilings + 1e-300), 1.0))
        slopes = [slope * term.forecast.unit * shrinking for slope, term in zip(alone.slopes, score.terms)]
        self.covariance = np.sum([slope[:, None] * part * slope for slope, part in zip(slopes, shared)], axis=0)
        self._own = np.maximum(variances - self.covariance.diagonal(), 0.0)
        self.covariance += np.diag(self._own)
        self._views = [(slope, view) for slope, view in zip(slopes, score.joint_views) if view]

    def shifts(self, plate: Array) -> Array:
        """S, such that the results for the promised `plate` will move the means by S times standard normals."""
        own = np.diag(np.sqrt(self._own))[:, np.isin(self._cells, plate)]
        return np.hstack([own, *(slope[:, None] * view.shifts(self._cells) for slope, view in self._views)])
