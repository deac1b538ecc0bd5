"""Optimism whose width closes once learning more about a pair could no longer pay.

    score = mean + sd * sqrt(2 log max(1, n sd^2 / (k sigma^2)))

n is the rounds left, and k the degrees of freedom of the model.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.table_search import sole_best_of_few
from pairbandit.models.interface import GaussianPosterior

#: While there are fewer results than about k, the model fits them all and so underrates the noise. Until `_EARLY` k
#: results, `_UNSEEN` sd^2 is added to sigma^2, and then ever less. Both were tuned with the prior, in tangent.py.
_UNSEEN, _EARLY = 3.0, 1.5
#: With no horizon, or past it, there are taken to be this many times the results so far still to come, and 100 more.
_FUTURE = 2
#: With no horizon, caution is at a half after this many results.
_LONG_RUN = 2000


class Width(NamedTuple):
    """A pair's width is that of the ratio `reach` * sd^2 / (`noise` + `unseen` * sd^2)."""

    reach: float
    noise: float
    unseen: float


def rounds_left(horizon: int | None, results: int) -> int:
    return horizon - results if horizon is not None and results < horizon else _FUTURE * results + 100


def caution(horizon: int | None, results: int) -> float:
    """From 0 to 1, how long the run must be, by its horizon or by having lasted. A missed term then costs more."""
    if horizon is None or results >= horizon:
        return results / (results + _LONG_RUN)
    return max(0.0, 1 - rounds_left(None, results) / rounds_left(horizon, results))


def closing_width(results: int, horizon: int | None, freedom: int, noise: float) -> Width:
    left = rounds_left(horizon, results)
    early = _EARLY * freedom
    return Width(left / freedom, noise, _UNSEEN if results <= early else _UNSEEN * (early / results) ** 2)


@compiled
def closing_scores(means: Array, variances: Array, reach: float, noise: float, unseen: float) -> Array:
    """Flat, for tables of means and variances."""
    scores, spreads = means.flatten(), variances.ravel()
    for cell in range(len(scores)):
        scores[cell] += _bonus(spreads[cell], reach, noise, unseen)
    return scores


@compiled
def best_closing_score(means: Array, variances: Array, reach: float, noise: float, unseen: float) -> int:
    """The best cell of `closing_scores`, or TIED. It skips the logarithms of the pairs that cannot win."""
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
    view: GaussianPosterior
    width: Width

    def scores(self) -> Array:
        return closing_scores(self.view.means, self.view.variances(), *self.width).reshape(self.view.means.shape)

    def condition_on(self, cell: int) -> None:
        self.view.condition_on(cell)
