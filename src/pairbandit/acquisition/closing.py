"""An upper confidence bound whose width closes once learning more about a pair could no longer pay.

    score = mean + sd * sqrt(2 log max(1, n sd^2 / (k sigma^2)))

n is the number of rounds left, k the model's degrees of freedom, and sigma the sd of the noise. This acquisition
function is the project's own.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.table_search import sole_best_of_few
from pairbandit.models.interface import GaussianPosterior

#: While there are fewer results than about k, the model fits them all and so underrates the noise. Until `_EARLY` k
#: results, `_UNSEEN` sd^2 is added to sigma^2, and then ever less. Both were tuned together with the prior in
#: models/low_rank/tangent.py.
_UNSEEN, _EARLY = 3.0, 1.5
#: With no horizon, or past it, the rounds left are taken to be this many times the results so far, plus 100.
_FUTURE = 2
#: With no horizon, `caution` reaches one half after this many results.
_LONG_RUN = 2000


class Width(NamedTuple):
    """The coefficients of the ratio inside the logarithm, `reach` * sd^2 / (`noise` + `unseen` * sd^2).

    `reach` is n / k, and `noise` is sigma^2.
    """

    reach: float
    noise: float
    unseen: float


def rounds_left(horizon: int | None, results: int) -> int:
    return horizon - results if horizon is not None and results < horizon else _FUTURE * results + 100


def caution(horizon: int | None, results: int) -> float:
    """Rate from 0 to 1 how long the run is known to be, from its horizon or from how long it has lasted.

    The longer the run, the more it costs if the model misses a term.
    """
    if horizon is None or results >= horizon:
        return results / (results + _LONG_RUN)
    return max(0.0, 1 - rounds_left(None, results) / rounds_left(horizon, results))


def closing_width(results: int, horizon: int | None, freedom: int, noise: float) -> Width:
    left = rounds_left(horizon, results)
    early = _EARLY * freedom
    return Width(left / freedom, noise, _UNSEEN if results <= early else _UNSEEN * (early / results) ** 2)


@compiled
def closing_scores(means: Array, variances: Array, reach: float, noise: float, unseen: float) -> Array:
    """Return the bound of every pair as a flat array, from tables of means and variances."""
    scores, spreads = means.flatten(), variances.ravel()
    for cell in range(len(scores)):
        scores[cell] += _bonus(spreads[cell], reach, noise, unseen)
    return scores


@compiled
def best_closing_score(means: Array, variances: Array, reach: float, noise: float, unseen: float) -> int:
    """Return the best cell of `closing_scores`, or TIED. It skips the logarithms of the pairs that cannot win."""
    scores, spreads = means.flatten(), variances.ravel()
    level, widest = -np.inf, 1e-300
    for cell in range(len(scores)):
        level, widest = max(level, scores[cell]), max(widest, spreads[cell])
    squared_width = 1.001 * _bonus(widest, reach, noise, unseen) ** 2 / widest
    for cell in range(len(scores)):
        if squared_width * spreads[cell] >= (level - scores[cell]) ** 2:
            scores[cell] += _bonus(spreads[cell], reach, noise, unseen)
            level = max(level, scores[cell])
    return sole_best_of_few(scores)


@compiled
def _bonus(variance: float, reach: float, noise: float, unseen: float) -> float:
    ratio = reach * variance / (noise + unseen * variance)
    return np.sqrt(2 * variance * np.log(ratio)) if ratio > 1 else 0.0


@dataclass(frozen=True)
class ClosingUpperBound:
    """The closing bound over a posterior's table, as an `Acquisition` that fills batches."""

    posterior: GaussianPosterior
    width: Width

    def scores(self) -> Array:
        means = self.posterior.means
        return closing_scores(means, self.posterior.variances(), *self.width).reshape(means.shape)

    def condition_on(self, cell: int) -> None:
        self.posterior.condition_on(cell)
