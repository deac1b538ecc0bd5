"""Acquisition functions: what a pair is worth trying, given the posterior of its value."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.expected_improvement import ExpectedImprovement
from pairbandit.errors import InvalidInputError
from pairbandit.models.interface import DivisiblePosterior
from pairbandit.models.lazy_table import row_groups


class AcquisitionFunction(Protocol):
    """Scores how much each pair is worth trying. Give one to `Campaign.create`, `Campaign.open` or `backtest`.

    A plate takes the pair with the highest value, conditions the posterior on that pending trial, which lowers the sds
    of similar pairs, and goes on. It serves the aims "pairs" and "each". Any function with the arguments of `__call__`
    will do.

    >>> def upper_decile(means, sds, best):
    ...     return means + 1.28 * sds
    >>> upper_decile(np.array([1.0]), np.array([2.0]), 0.0)
    array([3.56])
    """

    def __call__(self, means: Array, sds: Array, best: Array) -> Array:
        """Score each pair from its own entries of the arguments alone.

        A pair's score must move in one direction as its sd falls, and must not rise with `best`. The planner relies
        on that to pass over most of a large table.

        Args:
            means: The posterior means, on a scale where higher is better.
            sds: The posterior standard deviations, which may be 0.
            best: The value to beat, which broadcasts with them: the highest mean among the measured pairs or, for
                the aim "each", among those of the same left item. Where that is lower than the mean of all pairs, or
                there is none, it may be that mean. Each pending trial raises it by its expected improvement.

        Returns:
            A finite value for each pair, in the shape of `means`. Higher is more worth trying.
        """


@dataclass(frozen=True)
class PosteriorAcquisition:
    """Applies an `AcquisitionFunction` to a posterior's table, as a `BoundedAcquisition` that fills batches.

    `best` holds the values to beat (the incumbents), and row i of the table has to beat best[incumbent_of_row[i]].
    A pending trial raises its row's incumbent by its own expected improvement. The first few raise it by at least the
    amounts in `least_rises`, which they use up.
    """

    posterior: DivisiblePosterior
    function: AcquisitionFunction
    best: Array
    incumbent_of_row: Array
    least_rises: list[float] = field(default_factory=list)

    def scores(self) -> Array:
        return self._values(self.posterior.variances(), slice(None))

    def upper_bounds(self) -> Array:
        """The larger of the scores at the present sds and at none. Expected improvement is never larger at none."""
        variances, table = self.posterior.variances_before_pending(), np.empty(self.posterior.means.shape)
        for rows in row_groups(table.shape):
            table[rows] = self._values(variances, rows)
            if not isinstance(self.function, ExpectedImprovement):
                table[rows] = np.maximum(table[rows], self._values(np.broadcast_to(0.0, table.shape), rows))
        return table

    def part(self, rows: Array, columns: Array) -> "PosteriorAcquisition":
        return replace(self, posterior=self.posterior.part(rows, columns), incumbent_of_row=self.incumbent_of_row[rows])

    def condition_on(self, cell: int) -> None:
        self.raise_best(cell, np.sqrt(self.posterior.variances().flat[cell]))
        self.posterior.condition_on(cell)

    def raise_best(self, cell: int, sd: Array) -> None:
        """Add this cell's expected improvement to the value that its row has to beat."""
        own = self.incumbent_of_row[cell // self.posterior.means.shape[1]]
        expected = float(ExpectedImprovement()(self.posterior.means.flat[cell], sd, self.best[own]))
        self.best[own] += max(expected, self.least_rises.pop(0) if self.least_rises else 0.0)

    def _values(self, variances: Array, rows: slice) -> Array:
        means = self.posterior.means[rows]
        values = np.asarray(
            self.function(means, np.sqrt(variances[rows]), self.best[self.incumbent_of_row[rows], None]), float
        )
        if values.shape != means.shape or not np.isfinite(values).all():
            raise InvalidInputError(
                "an acquisition function must give a finite value for each pair, even at an sd of 0"
            )
        return values
