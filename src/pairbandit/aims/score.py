"""Several readouts, with their weights and constraints, as one Gaussian score for each pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.models.forecast import Forecast
from pairbandit.models.interface import JointView
from pairbandit.models.links import Moments, reaching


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


@dataclass(frozen=True)
class Score:
    """The weighted sum of the readouts, or the worst that it has been for a pair that breaks a constraint.

    With constraints alone it is whether a pair keeps them all. It is Gaussian in the readouts' hidden values, with
    the exact mean and variance: `slopes` has a table for each forecast, and `own` is the variance that they leave.
    """

    means: Array
    forecasts: Sequence[Forecast]
    slopes: Sequence[Array]
    own: Array
    highest: float = np.inf

    @classmethod
    def of(cls, terms: Sequence[Term]) -> "Score":
        parts = [term.forecast.moments() for term in terms]
        worst = sum(term.weight * term.worst for term in terms)
        is_weighted = any(term.weight for term in terms)
        excess = sum((term.weight * part.mean for term, part in zip(terms, parts)), np.array(1.0 - is_weighted - worst))
        variance = sum((term.weight**2 * part.variance for term, part in zip(terms, parts)), np.zeros(()))
        slopes = [term.weight * part.slope for term, part in zip(terms, parts)]
        for index, term in enumerate(terms):
            if term.is_constraint:
                kept, excess = term.within_limits(), np.maximum(excess, 0.0)
                slopes = [slope * kept.mean for slope in slopes]
                slopes[index] = slopes[index] + excess * kept.slope
                excess, variance = excess * kept.mean, variance * kept.mean + excess**2 * kept.variance
        forecasts = [term.forecast for term in terms]
        carried = sum(slope**2 * forecast.ceilings() for slope, forecast in zip(slopes, forecasts))
        highest = sum(term.weight * term.forecast.link.high for term in terms if term.weight) if is_weighted else 1.0
        return cls(worst + excess, forecasts, slopes, np.maximum(variance - carried, 0.0), highest)

    @cached_property
    def measured(self) -> Array:
        """The pairs that have a result of a learned readout."""
        return np.any([forecast.measured for forecast in self.forecasts if forecast.view], axis=0)

    @cached_property
    def joint_views(self) -> list[JointView | None]:
        return [forecast.view.joint() if forecast.view else None for forecast in self.forecasts]

    def variances(self) -> Array:
        return sum((slope**2 * part.variances() for slope, part in zip(self.slopes, self.forecasts)), self.own)

    def ceilings(self) -> Array:
        return sum((slope**2 * part.ceilings() for slope, part in zip(self.slopes, self.forecasts)), self.own)

    def covariances(self, cells: Array) -> Array:
        """Among these cells, allowing for the promises."""
        total = np.diag(self.own.flat[cells])
        for slope, forecast, view in zip(self.slopes, self.forecasts, self.joint_views):
            if view and forecast.view:
                shared = view.covariances(cells)
                # A joint view may leave distant results out, so its variances are capped by the forecast's own.
                variances = np.minimum(shared.diagonal(), forecast.view.ceilings().flat[cells])
                sizes = slope.flat[cells] * forecast.slopes.flat[cells]
                sizes = sizes * np.sqrt(np.maximum(variances, 0.0) / np.maximum(shared.diagonal(), 1e-12))
                total += sizes[:, None] * shared * sizes + np.diag(slope.flat[cells] ** 2 * forecast.own.flat[cells])
        return total

    def expect(self, cell: int) -> None:
        for forecast in self.forecasts:
            if forecast.view:
                forecast.view.expect(cell)

    def part(self, rows: Array, columns: Array) -> "Score":
        table = np.ix_(rows, columns)
        forecasts = [forecast.part(rows, columns) for forecast in self.forecasts]
        return Score(self.means[table], forecasts, [slope[table] for slope in self.slopes], self.own[table])

    def once_measured(self, cells: Array) -> "Score":
        """Promise results for these cells, and also count on what they will show of the pairs' own quirks."""
        for cell in cells.tolist():
            self.expect(cell)
        forecasts, own = [], self.own.copy()
        for forecast in self.forecasts:
            left = np.ones(own.shape)
            left.flat[cells] = (forecast.noise + 1e-300) / (forecast.own.flat[cells] + forecast.noise + 1e-300)
            forecasts.append(replace(forecast, slopes=forecast.slopes * left, own=forecast.own * left))
        own.flat[cells] = 0.0
        return Score(self.means, forecasts, self.slopes, own)
