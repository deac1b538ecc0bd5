"""Turns the fitted process into a forecast, adding the uncertainty that a single fit leaves out.

That is uncertainty about the size of the noise, about whether an outlier is a slip, and about whether the results are
anything but noise.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.models.forecast import Forecast
from pairbandit.models.gp.process import Process
from pairbandit.models.interface import TablePosterior
from pairbandit.models.key_index import KeyIndex
from pairbandit.models.lazy_table import LazyTable
from pairbandit.models.links import Link
from pairbandit.models.tail import Tail


class PlacedResults(NamedTuple):
    """The results' rewards, with each one's row and column in a table, or -1 if it is outside.

    For an outlier that no repeat has checked, `outliers` has its distance from the value that the fit used in its
    place. It is 0 for all other results.
    """

    rows: Array
    columns: Array
    rewards: Array
    outliers: Array
    are_exact: bool


def forecast_of(
    process: Process, posterior: TablePosterior, results: PlacedResults, link: Link, widening: float,
    tail: Callable[[], Tail | None],
) -> Forecast:  # fmt: skip
    """Build the forecast, with the process's variances and its noise multiplied by `widening`.

    With w the chance of pure noise, a pair keeps the share 1 - w of its lead d over the usual result, and its variance
    gains w (1 - w) d^2. The process's own variances are multiplied by 1 - w^2, which does the same for sums of pairs.
    """
    shape, chance = posterior.mean_table.shape, process.pure_noise
    inside = np.flatnonzero((results.rows >= 0) & (results.columns >= 0))
    cells, firsts, which = np.unique((results.rows * shape[1] + results.columns)[inside], True, True)
    usual = float(np.mean(process.observed.means - process.offsets)) if chance else 0.0

    def table_of(values: Array) -> LazyTable:
        return LazyTable.sparse(shape, *np.divmod(cells, shape[1]), values[inside[firsts]])

    # An outlier is predicted as it was reported, with extra variance for the chance that it is a slip.
    is_outlier, stated = table_of(results.outliers != 0), table_of(results.rewards)
    of_noise = (1 - chance) * process.unit**2 * process.variances_from_unknown_noise[process.rows]
    of_results = table_of(of_noise + (results.outliers / 2) ** 2 * (not results.are_exact))

    def leads(rows: Array, columns: Array) -> Array:
        return process.unit * (posterior.mean_table.block(rows, columns) - usual)

    def means(rows: Array, columns: Array) -> Array:
        table = process.centre + process.unit * usual + (1 - chance) * leads(rows, columns)
        if results.outliers.any():
            return np.where(is_outlier.block(rows, columns), stated.block(rows, columns), table)
        return table

    def own_variances(rows: Array, columns: Array) -> Array:
        table = of_results.block(rows, columns)
        return table + chance * (1 - chance) * leads(rows, columns) ** 2 if chance > 1e-6 else table

    def results_at(wanted: Array) -> tuple[Array, float]:
        values = (results.rewards - process.unit * process.offsets[process.rows])[inside]
        found = np.append(np.bincount(which, values) / np.bincount(which), np.nan)[KeyIndex(cells).find(wanted)]
        return found, process.unit * process.noise.least**0.5

    measured = table_of(np.ones(len(results.rows), bool))
    tables = LazyTable(shape, means), LazyTable(shape, own_variances), measured
    noise = widening * process.unit**2 * process.kernel.noise
    unit = process.unit * (widening * (1 - chance**2)) ** 0.5
    return Forecast(posterior, *tables, link, noise, unit, tail, results_at)
