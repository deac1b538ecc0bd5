"""Scalarisation: combines several readouts, with their weights and constraints, into one Gaussian score a pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.models.forecast import Forecast
from pairbandit.models.interface import JointPosterior, TablePosterior
from pairbandit.models.lazy_table import by_blocks, is_large
from pairbandit.models.links import Moments, reaching
from pairbandit.models.tail import Tail

#: A feasible pair scores at least this share of the score's range more than one that breaks a constraint.
_EDGE = 1e-3


class Term(NamedTuple):
    """One readout's part in the score: its forecast, its weight and its limits. Higher is better.

    `worst` and `best` are its extreme results so far. `least` and `most` are the limits that it must keep. With a
    weight of 0 it is no objective, but it is still a constraint if it has limits.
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
        """Return the moments of the 0/1 indicator that the limits are kept. Its mean is the chance of feasibility."""
        forecast = self.forecast
        if forecast.link.is_yes_no:
            yes, no = (float(self.least <= value <= self.most) for value in (forecast.link.high, forecast.link.low))
            moments = forecast.moments()
            chance = no + (yes - no) * (moments.mean - forecast.link.low)
            return Moments(chance, chance * (1 - chance), (yes - no) * moments.slope)
        least = -np.inf if self.least <= forecast.link.low else self.least
        most = np.inf if self.most >= forecast.link.high else self.most
        variances = forecast.variances_before_pending()
        above, below = reaching(least, forecast.means, variances), reaching(-most, -forecast.means, variances)
        chance = np.clip(above.mean + below.mean - 1, 0.0, 1.0)
        return Moments(chance, chance * (1 - chance), above.slope - below.slope)


class _Linear(NamedTuple):
    """The score, linearised in the errors of the readouts' posteriors. The means and variances are not linearised.

    `slopes` has a table of derivatives for each term, and `own` is the variance that the linear part leaves
    unexplained.
    """

    means: Array
    variances: Array
    slopes: list[Array]
    own: Array


@dataclass(frozen=True)
class Score:
    """The posterior of each pair's score: the weighted sum of its readouts f, provided that it keeps the constraints.

        score = worst + (sum_k weight_k f_k - worst) * [all constraints are kept]

    `worst` is the weighted sum of the readouts' worst results so far, lowered a little if there are constraints. With
    constraints alone, the score is 1 if a pair keeps them all and otherwise 0. The score is approximated by a Gaussian
    with the same mean and variance. This construction is the project's own.
    """

    terms: Sequence[Term]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.terms[0].forecast.shape

    @property
    def means(self) -> Array:
        return self._tables[0]

    def variances_before_pending(self) -> Array:
        """Return the variances given the results alone, without conditioning on any pending point."""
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
        """A table that marks the pairs with a result for any modelled readout."""
        return np.any([term.forecast.measured for term in self.terms if term.forecast.posterior], axis=0)

    @cached_property
    def tail(self) -> Tail | None:
        """The heaviest of the objectives' error tails, or None if none has one."""
        tails = filter(None, (term.forecast.tail() for term in self.terms if term.weight))
        return max(tails, key=lambda tail: tail.start + tail.total / tail.size, default=None)

    @cached_property
    def joint_posteriors(self) -> list[JointPosterior | None]:
        return [posterior.joint() if posterior else None for posterior in self._posteriors]

    def learned(self) -> list[tuple[Array, Forecast, JointPosterior]]:
        """List each modelled readout as: the score's slope in its errors, its forecast, and its joint posterior."""
        parts = zip(self._linear.slopes, self.terms, self.joint_posteriors)
        return [(slope, term.forecast, posterior) for slope, term, posterior in parts if posterior]

    def variances(self) -> Array:
        parts = zip(self._linear.slopes, self._posteriors)
        return sum((slope**2 * posterior.variances() for slope, posterior in parts if posterior), self.own)

    def condition_on(self, cell: int) -> None:
        for posterior in filter(None, self._posteriors):
            posterior.condition_on(cell)

    def part(self, rows: Array, columns: Array) -> "Score":
        return Score([term.part(rows, columns) for term in self.terms])

    @property
    def _posteriors(self) -> list[TablePosterior | None]:
        return [term.forecast.posterior for term in self.terms]

    @cached_property
    def _tables(self) -> Sequence[Array] | Array:
        """The means and the variances before any pending point. A large table is worked out in blocks."""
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
        learned = [(slope, posterior) for slope, posterior in zip(slopes, self._posteriors) if posterior]
        shared = sum(slope**2 * posterior.variances_before_pending() for slope, posterior in learned)
        own = np.maximum(variance - shared, 0.0)
        return _Linear(worst + excess, own + shared, slopes, own)


def _marginals_at(score: Score, cells: Array) -> Array:
    """Return each readout's means and own variances at these cells, in an array of readouts by 2 by cells."""
    forecasts = [term.forecast for term in score.terms]
    return np.array([(own.mean_table.at(cells), own.own_variance_table.at(cells)) for own in forecasts])


class Shortlist:
    """The joint posterior of the score at a few cells: their `means` and their `covariance`.

    Make it before conditioning on the pending points whose effect `shifts` is to show.
    """

    def __init__(self, score: Score, cells: Array, marginals: Array | None = None) -> None:
        marginals = _marginals_at(score, cells) if marginals is None else marginals
        self._cells, self.means = cells, score.means.flat[cells]
        variances, joints = score.variances_before_pending().flat[cells], score.joint_posteriors
        shared = [joint.covariances(cells) if joint else np.zeros((len(cells),) * 2) for joint in joints]
        terms = []
        for term, covariance, (means, own_variances) in zip(score.terms, shared, marginals):
            whole = term.forecast
            own = whole.unit**2 * np.maximum(covariance.diagonal(), 0.0) + own_variances
            independent = Forecast.known(means, own, whole.link, whole.noise)
            terms.append(term._replace(forecast=independent))
        alone = Score(terms)._linear
        # A joint posterior may leave distant results out, so its variances are capped by the score's own.
        shrinking = np.sqrt(np.minimum(variances / (alone.variances + 1e-300), 1.0))
        slopes = [slope * term.forecast.unit * shrinking for slope, term in zip(alone.slopes, score.terms)]
        self.covariance = np.sum([slope[:, None] * part * slope for slope, part in zip(slopes, shared)], axis=0)
        self._own = np.maximum(variances - self.covariance.diagonal(), 0.0)
        self.covariance += np.diag(self._own)
        self._learned = [(slope, joint) for slope, joint in zip(slopes, joints) if joint]

    @classmethod
    def several(cls, score: Score, lists: Sequence[Array]) -> Iterator["Shortlist"]:
        """Yield a shortlist for each list of cells. Looking all the cells up at once is quicker in a large table."""
        ends = np.cumsum([len(cells) for cells in lists])
        for cells, marginals in zip(lists, np.split(_marginals_at(score, np.concatenate(lists)), ends[:-1], axis=2)):
            yield cls(score, cells, marginals)

    def shifts(self, plate: Array) -> Array:
        """Return S such that results for the pending `plate` will move the means by S times standard normals."""
        own = np.diag(np.sqrt(self._own))[:, np.isin(self._cells, plate)]
        return np.hstack([own, *(slope[:, None] * joint.shifts(self._cells) for slope, joint in self._learned)])
