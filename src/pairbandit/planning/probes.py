"""Varying one factor while the others stay: its effect where the sides are no full crossing, and its response curve.

Both are partial dependences (Friedman, Annals of Statistics 29:1189, 2001). When a part of a mixture is varied, the
other parts keep their proportions.
"""

from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.aims.general import column_sds
from pairbandit.models.forecast import Estimate
from pairbandit.planning.snapshot import Snapshot
from pairbandit.searchspace.factors import Factor
from pairbandit.searchspace.sampling import Sampler
from pairbandit.searchspace.space import Space

#: A factor's effect is averaged over this many random items of each side.
_BACKGROUND = 24
#: A continuous factor is drawn as a curve of `_CURVE` points, and has `_EFFECTS` effects.
_CURVE, _EFFECTS = 41, 5


class Response(NamedTuple):
    """A readout's `estimate` at some `amounts` of one factor. The estimate is NaN where a constraint is broken."""

    amounts: Array
    estimate: Estimate


def background(state: Snapshot) -> list[Array]:
    """Return a fixed random sample of the combinations in play on each side."""
    samples, rng = [], np.random.default_rng(0)
    for axis, side in enumerate(state.space.sides):
        if side.is_searched:
            options = [np.flatnonzero(own) for own in state.options[state.space.places(axis)]]
            samples.append(Sampler(state.space, axis, options, rng).random(_BACKGROUND))
        else:
            samples.append(side.levels[rng.permutation(np.flatnonzero(state.active[axis]))[:_BACKGROUND]])
    return samples


def effect_levels(state: Snapshot, place: int, most: int) -> Array:
    """Choose the levels whose effects are worked out: all, a few amounts, or some of a long list's shortlist."""
    factor, (axis, labels) = state.space.factors[place], state.space.labels[place]
    if factor.is_continuous:
        return _spread_levels(factor, state.options[place], _EFFECTS)
    if state.options[place].sum() <= most:
        return np.flatnonzero(state.options[place])
    return np.array(list(dict.fromkeys(labels[state.ranked(axis)].tolist()))[:most])


def varied(space: Space, place: int, items: list[Array], levels: Array) -> Space:
    """Return a space of these `items` of each side, in which those that have the factor come once at each level."""
    axis = space.labels[place][0]
    first, own = space.places(axis).start, np.tile(items[axis], (len(levels), 1))
    own[:, place - first] = np.repeat(levels, len(items[axis]))
    for mixture in (own for own in space.constraints if own.mixture and place in own.places):
        others = [other for other in mixture.places if other != place]
        amounts = np.column_stack([space.factors[other].amounts[own[:, other - first]] for other in others]) + 1e-12
        rest = mixture.bound - space.factors[place].amounts[own[:, place - first]]
        for other, wanted in zip(others, (amounts / amounts.sum(axis=1, keepdims=True) * rest[:, None]).T):
            factor, own[:, other - first] = space.factors[other].with_amounts(wanted.round(12))
            space = space.with_factor(other, factor)
    return space.crossing(*(own, items[1 - axis])[:: -1 if axis else 1])


def response(state: Snapshot, readout: int, place: int, leader: Array, rows: Array | None) -> Response:
    """Predict a readout along a factor of the right side, with the others as in the combination `leader`.

    It is the mean over these left `rows`, or else over a random sample.
    """
    space, factor = state.space, state.space.factors[place]
    left = background(state)[0] if rows is None else space.sides[0].levels[rows]
    levels = _spread_levels(factor, state.options[place], _CURVE)
    probe = varied(space, place, [left, leader[None]], np.union1d(levels, leader[place - space.places(1).start]))
    fits, items = state.fits.over(probe), probe.sides[1].levels
    if len(left) == 1:
        estimate = fits.scales[readout].estimate(fits.forecast(readout, probe.arms).estimate(np.arange(len(items))))
    else:
        score = fits.score_of(readout, probe.arms)
        sds = column_sds(score, np.arange(len(items)), np.random.default_rng(0))
        estimate = fits.scales[readout].around(score.means.mean(axis=0), sds)
    is_allowed = probe.allowed_pairs().any(axis=0)
    for constraint in probe.constraints_within(1):
        is_allowed &= constraint.holds(probe.factors, constraint.totals(probe.factors, items, space.places(1).start))
    amounts = factor.amounts[items[:, place - space.places(1).start]]
    order = np.argsort(amounts)
    return Response(amounts[order], Estimate(*(np.where(is_allowed, part, np.nan)[order] for part in estimate)))


def _spread_levels(factor: Factor, options: Array, count: int) -> Array:
    rows = np.flatnonzero(options)
    wanted = np.linspace(factor.positions[rows].min(), factor.positions[rows].max(), count)
    return np.array(list(dict.fromkeys(rows[np.abs(factor.positions[rows] - wanted[:, None]).argmin(axis=1)].tolist())))
