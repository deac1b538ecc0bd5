"""The posterior of one readout over a table of pairs, in the results' own units."""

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
    """Predictions with their uncertainty. `low` and `high` bound a 90% interval."""

    mean: Array
    sd: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Forecast:
    """One readout's predictions for a table of pairs. Each pair has a latent value, which is Gaussian:

        latent value = mean + unit * (the posterior's error) + (an error that no other pair shares)

    Attributes:
        posterior: Gives the errors that are correlated between pairs. It is None if the values are known.
        mean_table: The means of the latent values.
        own_variance_table: The variance of each pair's own error.
        measured_table: Marks the pairs that have results.
        link: Turns a latent value into the reported one.
        noise: The variance of a result about its pair's latent value.
        unit: Converts the posterior's errors to the results' units.
        tail: Returns how often results have been far above their forecasts, or None.
        results_at: Returns some cells' mean results less their plates' offsets (NaN where there is none), and a lower
            bound on the noise's sd.
    """

    posterior: TablePosterior | None
    mean_table: LazyTable
    own_variance_table: LazyTable
    measured_table: LazyTable
    link: Link
    noise: float = 0.0
    unit: float = 1.0
    tail: Callable[[], Tail | None] = lambda: None
    results_at: Callable[[Array], tuple[Array, float]] | None = None

    @classmethod
    def known(
        cls, values: Array, variances: Array | float = 0.0, link: Link | None = None, noise: float = 0.0
    ) -> "Forecast":
        """Make the forecast of values that are known: exactly, or up to independent errors with these `variances`."""
        own, measured = (LazyTable.of(np.broadcast_to(table, values.shape)) for table in (variances, True))
        return cls(None, LazyTable.of(values), own, measured, link or Link(), noise)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mean_table.shape

    @property
    def means(self) -> Array:
        return self.mean_table.whole

    @property
    def own_variances(self) -> Array:
        return self.own_variance_table.whole

    @property
    def measured(self) -> Array:
        """A table that marks the pairs that have results."""
        return self.measured_table.whole

    def part(self, rows: Array, columns: Array) -> "Forecast":
        return replace(
            self,
            posterior=self.posterior and self.posterior.part(rows, columns),
            mean_table=self.mean_table.part(rows, columns),
            own_variance_table=self.own_variance_table.part(rows, columns),
            measured_table=self.measured_table.part(rows, columns),
            results_at=None,
        )

    def variances(self) -> Array:
        """Return the latent values' variances, conditioned on the pending points."""
        if self.posterior is None:
            return self.own_variances
        return self.unit**2 * self.posterior.variances() + self.own_variances

    def variances_before_pending(self) -> Array:
        """Return the latent values' variances given the results alone."""
        return self.variance_table.whole

    def moments(self) -> Moments:
        """Return the moments of the reported values. For yes or no, the value is the chance of a yes, noise and all."""
        variances = self.variances_before_pending()
        if not self.link.is_yes_no:
            return self.link.moments(self.means, variances)
        moments = self.link.moments(self.means, variances + self.noise)
        return moments._replace(variance=moments.variance * variances / (variances + self.noise))

    def estimate(self, cells: Array) -> Estimate:
        """Return the reported values of these cells, with their uncertainty."""
        return estimate_of(self.link, self.mean_table.at(cells), self.variance_table.at(cells), self.noise, False)

    @cached_property
    def variance_table(self) -> LazyTable:
        if (posterior := self.posterior) is None:
            return self.own_variance_table
        shared, own, unit = posterior.variance_table, self.own_variance_table, self.unit
        return LazyTable(self.shape, lambda *sides: unit**2 * shared.block(*sides) + own.block(*sides))


def estimate_of(link: Link, mean: Array, variance: Array, noise: float, of_next_result: bool) -> Estimate:
    """Pass a latent Gaussian through the link, to estimate a pair's value or, noise included, its next result."""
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
