"""Building an answer's table: predictions in the readouts' own units, beside what was measured."""

import numpy as np
import pandas as pd

from pairbandit._types import Array
from pairbandit.acquisition.aims.general import column_sds
from pairbandit.acquisition.limits import chances_allowed
from pairbandit.acquisition.standing import Standing
from pairbandit.models.forecast import Estimate
from pairbandit.planning.score_units import ScoreUnits
from pairbandit.planning.snapshot import Snapshot


def answer_table(state: Snapshot, standing: Standing, units: ScoreUnits) -> pd.DataFrame:
    offer, (left, right) = state.active_arms.offer, state.space.sides
    sides = [(right, offer.columns[standing.columns])]
    if standing.rows is not None:
        sides.insert(0, (left, offer.rows[standing.rows]))
    is_one_readout = not (units.is_share or units.is_sum or units.is_margin)
    estimate = units.estimate(standing.means, standing.sds)
    if standing.rows is not None and is_one_readout:
        estimate = _readout(state, standing, units.objectives[0])
    table = {side.name: side.ids[items] for side, items in sides if state.space.has_sides}
    table |= {"predicted": estimate.mean, "low": estimate.low, "high": estimate.high}
    table |= {"chance_best": standing.chance_best, "chance_close": standing.chance_close}
    if any(term.is_constraint for term in units.terms) and not units.is_share:
        chances = chances_allowed(units.terms)
        table["chance_within_limits"] = (
            chances.whole.mean(axis=0)[standing.columns]
            if standing.rows is None
            else chances.at(_cells(state, standing))
        )
    items = [items for _, items in sides]
    items = list(state.space.in_order(*items)) if len(items) == 2 else items
    table["results"] = _counts(state, items)
    lists_readouts = len(state.space.readouts) > 1 or units.is_share or units.is_margin
    if standing.rows is not None and not lists_readouts:
        table["measured"] = state.focus.means_at(*items)
    for side, own in sides:
        table |= side.named(own)
    for index in filter(state.fits.informs, range(len(state.space.readouts))) if lists_readouts else ():
        (mean, _, low, high), name = _readout(state, standing, index), state.space.readouts[index].name
        table[name] = mean
        if index in state.space.learned:
            table |= {f"low {name}": low, f"high {name}": high}
            if standing.rows is not None:
                table[f"measured {name}"] = state.findings.of(index).means_at(*items)
    return pd.DataFrame(table).infer_objects()


def _counts(state: Snapshot, items: list[Array]) -> Array:
    """Count the results of each pair, or of each right item if `items` has one side, for the readout that has most."""
    findings = [state.findings.of(index) for index in state.space.learned]
    if len(items) == 2:
        return np.max([own.counts_at(*items) for own in findings], axis=0)
    return np.max([state.space.uses(own.pairs, 1)[items[0]] for own in findings], axis=0)


def _readout(state: Snapshot, standing: Standing, index: int) -> Estimate:
    """Estimate one readout for each row of the answer: a pair's value, or a right item's mean over the left items."""
    arms, scale = state.active_arms, state.fits.scales[index]
    if standing.rows is not None:
        return scale.estimate(state.fits.forecast(index, arms).estimate(_cells(state, standing)))
    score = state.fits.score_of(index, arms)
    sds = column_sds(score, standing.columns, np.random.default_rng(0))
    around, model = scale.around(score.means.mean(axis=0)[standing.columns], sds), state.fits.models.get(index)
    if model is None or not model.link.is_yes_no:
        return around
    # A mean of yes/no results lies between the values for no and for yes, although the readout states no bounds.
    no, yes = np.sort(scale.from_model(np.array([model.link.low, model.link.high])))
    return around._replace(low=np.clip(around.low, no, yes), high=np.clip(around.high, no, yes))


def _cells(state: Snapshot, standing: Standing) -> Array:
    assert standing.rows is not None
    return standing.rows * len(state.active_arms.offer.columns) + standing.columns
