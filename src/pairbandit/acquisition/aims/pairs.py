"""The aim of finding the best single pairs."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.filling import Filling
from pairbandit.acquisition.function import AcquisitionFunction, PosteriorAcquisition
from pairbandit.acquisition.greedy import fill_lazily
from pairbandit.acquisition.score import Score, Shortlist
from pairbandit.acquisition.standing import Field, Standing, Untried, with_surprises
from pairbandit.acquisition.ucb import LazyUpperConfidenceBound
from pairbandit.models.lazy_table import row_groups

#: The answer is chosen among this many of the most plausible pairs. Their covariance takes a fraction of a second.
_RIVALS = 256
#: Near a peak, ever smaller improvements stay likely, and would take every well. So after each of a batch's first
#: settings, the next must beat the best by at least this much more, in shares of the results' range.
_LEAST_RISES = (0.01, 0.02, 0.03, 0.04)


@dataclass(frozen=True)
class Pairs:
    """Maximises the acquisition `function` or, without one, the upper confidence bound mean + `exploration` * sd.

    If it `looks_afar`, only the first few pairs of a batch may seek a small improvement.
    """

    exploration: float = 1.0
    function: AcquisitionFunction | None = None
    looks_afar: bool = False

    def fill(self, score: Score, in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator) -> None:
        if self.function is None:
            return fill_lazily(LazyUpperConfidenceBound(score, self.exploration), filling, rng)
        best = score.means.max(where=in_play & score.measured, initial=score.means.mean())
        span = sum(term.weight * (term.best - term.worst) for term in score.terms)
        rises = [share * span for share in _LEAST_RISES if self.looks_afar]
        acquisition = PosteriorAcquisition(score, self.function, np.array([best]), np.zeros(len(in_play), int), rises)
        fill_to_beat(acquisition, pending, filling, rng)

    def standing(
        self, score: Score, in_play: Array, tolerance: float, plate: Array, rng: np.random.Generator
    ) -> Standing:
        groups, width = row_groups(score.shape), score.shape[1]
        cells = np.concatenate([group.start * width + rivals_among(score, group, in_play, _RIVALS) for group in groups])
        cells = cells[rivals(score.means.flat[cells], np.sqrt(score.variances_before_pending().flat[cells]), _RIVALS)]
        shortlist = Shortlist(score, cells)
        field, lead = Field(shortlist.means, shortlist.covariance, score.highest), shortlist.means[0]
        surprises = sum(Untried.of(score, group, in_play[group]).count_above(lead + tolerance) for group in groups)
        best, close = with_surprises(field.chances(tolerance, rng, of_pairs=True), surprises)
        is_planned = condition_on_plate(score, plate)
        gain = max(field.gain(shortlist.shifts(plate), rng), Untried.of(score, slice(None), is_planned).gain_over(lead))
        rows, columns = np.divmod(cells, width)
        return Standing(rows, columns, field.means, field.sds, best, close, float(close[0]), gain)


def fill_to_beat(acquisition: PosteriorAcquisition, pending: Array, filling: Filling, rng: np.random.Generator) -> None:
    """Raise the values to beat by the expected improvements of the `pending` cells, and then fill the batch."""
    sds = np.sqrt(acquisition.posterior.variances_before_pending().flat[pending])
    for cell, sd in zip(pending.tolist(), sds):
        acquisition.raise_best(cell, sd)
    fill_lazily(acquisition, filling, rng)


def condition_on_plate(score: Score, plate: Array) -> Array:
    """Condition the score on the plate's cells as pending points, and return a table that marks them."""
    is_planned = np.zeros(score.shape, bool)
    is_planned.flat[plate] = True
    for cell in plate.tolist():
        score.condition_on(cell)
    return is_planned


def rivals_among(score: Score, rows: slice | int, in_play: Array, count: int) -> Array:
    """Return the `rivals` among the pairs in play in these rows, as flat positions within those rows."""
    means = np.where(in_play[rows], score.means[rows], -np.inf).ravel()
    return rivals(means, np.sqrt(score.variances_before_pending()[rows]).ravel(), count)


def rivals(means: Array, sds: Array, count: int) -> Array:
    """Return the indices of up to `count` candidates that could most plausibly be the best, highest mean first.

    An eighth are chosen by their means, and the rest by mean + 2 sd. A candidate with a mean of -inf is out of play.
    """
    places = np.flatnonzero(means > -np.inf)
    if len(places) > count:
        upper_bounds = means[places] + 2 * sds[places]
        upper_bounds[np.argpartition(-means[places], count // 8)[: count // 8]] = np.inf
        places = places[np.argpartition(-upper_bounds, count)[:count]]
    return places[np.argsort(-means[places], kind="stable")]
