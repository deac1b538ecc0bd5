"""The aim of finding the best single pairs."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.aims.score import Score, Shortlist
from pairbandit.aims.standing import Field, Standing, Untried, with_surprises
from pairbandit.models.lazy_table import row_groups
from pairbandit.rules.filling import Filling
from pairbandit.rules.greedy import fill_lazily
from pairbandit.rules.optimism import DivisibleOptimism

#: The pairs that could most plausibly be the best; their covariance takes a fraction of a second.
_RIVALS = 256


@dataclass(frozen=True)
class Pairs:
    exploration: float = 1.0

    def fill(self, score: Score, in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator) -> None:
        fill_lazily(DivisibleOptimism(score, self.exploration), filling, rng)

    def standing(
        self, score: Score, in_play: Array, tolerance: float, plate: Array, rng: np.random.Generator
    ) -> Standing:
        groups, width = row_groups(score.shape), score.shape[1]
        cells = np.concatenate([group.start * width + rivals_among(score, group, in_play, _RIVALS) for group in groups])
        cells = cells[rivals(score.means.flat[cells], np.sqrt(score.ceilings().flat[cells]), _RIVALS)]
        shortlist = Shortlist(score, cells)
        field, lead = Field(shortlist.means, shortlist.covariance, score.highest), shortlist.means[0]
        surprises = sum(Untried.of(score, group, in_play[group]).count_above(lead + tolerance) for group in groups)
        best, close = with_surprises(field.chances(tolerance, rng, of_pairs=True), surprises)
        is_planned = promise(score, plate)
        gain = max(field.gain(shortlist.shifts(plate), rng), Untried.of(score, slice(None), is_planned).gain_over(lead))
        rows, columns = np.divmod(cells, width)
        return Standing(rows, columns, field.means, field.sds, best, close, float(close[0]), gain)


def promise(score: Score, plate: Array) -> Array:
    """Count on results for these cells. Returns the table that marks them."""
    is_planned = np.zeros(score.shape, bool)
    is_planned.flat[plate] = True
    for cell in plate.tolist():
        score.expect(cell)
    return is_planned


def rivals_among(score: Score, rows: slice | int, in_play: Array, count: int) -> Array:
    """The rivals in these rows, as flat positions within them."""
    means = np.where(in_play[rows], score.means[rows], -np.inf).ravel()
    return rivals(means, np.sqrt(score.ceilings()[rows]).ravel(), count)


def rivals(means: Array, sds: Array, count: int) -> Array:
    """The places that could most plausibly be the best, highest mean first. A mean of -inf is out of play."""
    places = np.flatnonzero(means > -np.inf)
    if len(places) > count:
        hopes = means[places] + 2 * sds[places]
        hopes[np.argpartition(-means[places], count // 8)[: count // 8]] = np.inf
        places = places[np.argpartition(-hopes, count)[:count]]
    return places[np.argsort(-means[places], kind="stable")]
