"""What is believed of one kind of result over a table of pairs, in the results' own units."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.models.interface import ProcessView
from pairbandit.models.links import Link, Moments
from pairbandit.models.normal import Z_90


class Estimate(NamedTuple):
    """`low` and `high` bound a 90% interval."""

    mean: Array
    sd: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Forecast:
    """A pair's hidden value is Gaussian, and `link` turns that into what is reported.

    It is `means`, plus `slopes` times the view's error, plus a part with variance `own` that no other pair shares.
    `noise` is the variance of a result about it. With no view, the values are known.
    `measured` marks the pairs that have results, and `unit` is the size of the view's unit.
    """

    view: ProcessView | None
    means: Array
    slopes: Array
    own: Array
    noise: float
    link: Link
    measured: Array
    unit: float = 1.0

    @classmethod
    def known(cls, values: Array) -> "Forecast":
        nothing = np.broadcast_to(0.0, values.shape)
        return cls(None, values, nothing, nothing, 0.0, Link(), np.broadcast_to(True, values.shape))

    def part(self, rows: Array, columns: Array) -> "Forecast":
        tables = {name: getattr(self, name)[np.ix_(rows, columns)] for name in ("means", "slopes", "own", "measured")}
        return replace(self, view=self.view and self.view.part(rows, columns), **tables)

    def variances(self) -> Array:
        return self.own if self.view is None else self.slopes**2 * self.view.variances() + self.own

    def ceilings(self) -> Array:
        return self.own if self.view is None else self.slopes**2 * self.view.ceilings() + self.own

    def moments(self) -> Moments:
        """Of the reported values. For yes or no that is the chance of a yes, which the noise is part of."""
        if not self.link.is_yes_no:
            return self.link.moments(self.means, self.ceilings())
        moments = self.link.moments(self.means, self.ceilings() + self.noise)
        return moments._replace(variance=moments.variance * self.ceilings() / (self.ceilings() + self.noise))

    def estimate(self, cells: Array, *, of_next_result: bool = False) -> Estimate:
        """Of these pairs' values, or of the results that they would give."""
        mean, variance = self.means.flat[cells], self.ceilings().flat[cells]
        return estimate_of(self.link, mean, variance, self.noise, of_next_result)


def estimate_of(link: Link, mean: Array, variance: Array, noise: float, of_next_result: bool) -> Estimate:
    if of_next_result:
        variance, noise = variance + noise, 0.0
    ends = [mean + sign * Z_90 * np.sqrt(variance) for sign in (-1, 1)]
    if link.is_yes_no and noise:
        low, high = (link.moments(end, np.full(end.shape, noise)).mean for end in ends)
        return Estimate(link.moments(mean, variance + noise).mean, (high - low) / (2 * Z_90), low, high)
    moments = link.moments(mean, variance)
    low, high = map(link.reported, ends)
    return Estimate(
        moments.mean, np.sqrt(moments.variance), np.minimum(low, moments.mean), np.maximum(high, moments.mean)
    )
