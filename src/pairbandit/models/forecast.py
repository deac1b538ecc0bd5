"""What is believed of one kind of result over a table of pairs, in the results' own units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.models.interface import TablePosterior
from pairbandit.models.lazy_table import LazyTable
from pairbandit.models.links import Link, Moments
from pairbandit.models.normal import Z_90
from pairbandit.models.tail import Tail


class Estimate(NamedTuple):
    """`low` and `high` bound a 90% interval."""

    mean: Array
    sd: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Forecast:
    """A pair's hidden value is Gaussian, and `link` turns that into what is reported.

    It is its mean, plus `unit` times the view's error, plus an error that no other pair shares, whose variance is in
    `doubt_table`. `noise` is the variance of a result about it. With no view, the values are known.
    `tail()` says how often results have been far above their forecasts.
    """

    view: TablePosterior | None
    mean_table: LazyTable
    doubt_table: LazyTable
    measured_table: LazyTable
    link: Link
    noise: float = 0.0
    unit: float = 1.0
    tail: Callable[[], Tail | None] = lambda: None
    #: Gives some cells' mean results less their plates' offsets, or NaN, and the sd that the noise is sure to have.
    results_at: Callable[[Array], tuple[Array, float]] | None = None

    @classmethod
    def known(
        cls, values: Array, variances: Array | float = 0.0, link: Link | None = None, noise: float = 0.0
    ) -> "Forecast":
        """With `variances`, the values are known only so well, each independently of the others."""
        doubts, measured = (LazyTable.of(np.broadcast_to(table, values.shape)) for table in (variances, True))
        return cls(None, LazyTable.of(values), doubts, measured, link or Link(), noise)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mean_table.shape

    @property
    def means(self) -> Array:
        return self.mean_table.whole

    @property
    def doubts(self) -> Array:
        return self.doubt_table.whole

    @property
    def measured(self) -> Array:
        """The pairs that have results."""
        return self.measured_table.whole

    def part(self, rows: Array, columns: Array) -> "Forecast":
        tables = {
            name: getattr(self, name).part(rows, columns) for name in ("mean_table", "doubt_table", "measured_table")
        }
        return replace(self, view=self.view and self.view.part(rows, columns), results_at=None, **tables)

    def variances(self) -> Array:
        """Allowing for the promises."""
        return self.doubts if self.view is None else self.unit**2 * self.view.variances() + self.doubts

    def ceilings(self) -> Array:
        """The variances before any promise."""
        return self.variance_table.whole

    def moments(self) -> Moments:
        """Of the reported values. For yes or no that is the chance of a yes, which the noise is part of."""
        if not self.link.is_yes_no:
            return self.link.moments(self.means, self.ceilings())
        moments = self.link.moments(self.means, self.ceilings() + self.noise)
        return moments._replace(variance=moments.variance * self.ceilings() / (self.ceilings() + self.noise))

    def estimate(self, cells: Array) -> Estimate:
        """Of these pairs' values."""
        return estimate_of(self.link, self.mean_table.at(cells), self.variance_table.at(cells), self.noise, False)

    @cached_property
    def variance_table(self) -> LazyTable:
        if (view := self.view) is None:
            return self.doubt_table
        shared, own, unit = view.variance_table, self.doubt_table, self.unit
        return LazyTable(self.shape, lambda *sides: unit**2 * shared.block(*sides) + own.block(*sides))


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
