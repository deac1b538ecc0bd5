"""A campaign's answer to its question, how sure that is, and what another plate would gain."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pairbandit import _checks
from pairbandit._types import Array
from pairbandit.aims.front import chance_allowed
from pairbandit.aims.general import column_sds
from pairbandit.aims.standing import SURE_ENOUGH, Standing
from pairbandit.campaign.planning import Wishes, planned_pairs
from pairbandit.campaign.plates import USUAL_PLATE
from pairbandit.campaign.sentences import Verdict, summary_of
from pairbandit.campaign.snapshot import Snapshot
from pairbandit.errors import InvalidInputError
from pairbandit.models.forecast import Estimate
from pairbandit.screens.score_units import ScoreUnits

#: The gain is worked out for a plate of at most this many pairs. The best pairs are listed up to this many.
_LARGEST_PLATE, _MOST_PAIRS = 384, 100
#: With fewer results, the model's own uncertainty is too uncertain to stop on.
_FEWEST_TO_STOP = 12


class Answer(NamedTuple):
    """`units` say what the table's `predicted` is a value of."""

    table: pd.DataFrame
    units: ScoreUnits


def answered(state: Snapshot, tolerance: float | None, plate_size: int | None) -> Answer:
    beliefs, arms = state.beliefs, state.active_arms
    screener = beliefs.screener(arms)
    if len(state.findings.values) == 0 or not screener.informed:
        raise InvalidInputError("the campaign has no results yet, so there is no answer")
    rows, columns = arms.offer.rows, arms.offer.columns
    in_play = state.in_play()[np.ix_(rows, columns)]
    if not in_play.any():
        raise InvalidInputError("every pair is forbidden, so there is no answer")
    units = ScoreUnits(beliefs, screener.terms(arms), screener.seeks_front)
    margin, is_pending = units.tolerance(tolerance), plate_size is None and len(state.pending) > 0
    plate = state.pending[:_LARGEST_PLATE] if is_pending else _next_plate(state, plate_size)
    plate = plate[state.active[0][plate[:, 0]] & state.active[1][plate[:, 1]]]
    cells = np.searchsorted(rows, plate[:, 0]) * len(columns) + np.searchsorted(columns, plate[:, 1])
    standing = screener.standing(arms, in_play, margin, cells)
    if len(standing.columns) == 0:
        raise InvalidInputError(f"every pair with the target {state.question.target!r} is forbidden")
    table = _table(state, standing, units)
    table = table[:_MOST_PAIRS] if state.question.aim == "pairs" and not units.seeks_front else table
    is_sure = standing.confidence >= SURE_ENOUGH and len(state.findings.values) >= _FEWEST_TO_STOP
    verdict = Verdict(
        standing.confidence, units.difference(margin), units.difference(standing.gain), len(plate), is_pending,
        stop=is_sure or not (len(plate) or is_pending),
    )  # fmt: skip
    table.attrs = {
        "summary": summary_of(table, verdict, units),
        "aim": state.question.aim,
        "trade_off": units.seeks_front,
    }
    table.attrs |= verdict._asdict()
    return Answer(table, units)


def _next_plate(state: Snapshot, size: int | None) -> Array:
    size = (state.last_plate_size or USUAL_PLATE) if size is None else _checks.whole_number("plate_size", size)
    size = min(size, _LARGEST_PLATE, int(state.free().sum()))
    return planned_pairs(state, Wishes(size)) if size else np.empty((0, 2), np.int64)


def _table(state: Snapshot, standing: Standing, units: ScoreUnits) -> pd.DataFrame:
    offer, (left, right) = state.active_arms.offer, state.space.sides
    sides = [(right, offer.columns[standing.columns])]
    if standing.rows is not None:
        sides.insert(0, (left, offer.rows[standing.rows]))
    is_constrained = any(term.is_constraint for term in units.terms) and not units.is_share
    estimate = units.estimate(standing.means, standing.sds)
    if standing.rows is not None and not (units.is_share or units.is_sum or units.is_margin):
        estimate = _readout(state, standing, units.objectives[0])
    table = {side.name: side.ids[items] for side, items in sides}
    table |= {"predicted": estimate.mean, "low": estimate.low, "high": estimate.high}
    table |= {"chance_best": standing.chance_best, "chance_close": standing.chance_close}
    if is_constrained:
        chances = chance_allowed(units.terms)
        table["chance_within_limits"] = _at(chances, standing)
    for side, items in sides:
        table |= side.named(items)
    if len(state.space.readouts) > 1 or units.is_share or units.is_margin:
        for index in filter(state.beliefs.informs, range(len(state.space.readouts))):
            mean, _, low, high = _readout(state, standing, index)
            name = state.space.readouts[index].name
            table |= (
                {name: mean, f"low {name}": low, f"high {name}": high} if index in state.space.learned else {name: mean}
            )
    return pd.DataFrame(table).infer_objects()


def _readout(state: Snapshot, standing: Standing, index: int) -> Estimate:
    """For the answer's pairs, or for its columns' means."""
    arms, scale = state.active_arms, state.beliefs.scales[index]
    if standing.rows is not None:
        cells = standing.rows * len(arms.offer.columns) + standing.columns
        return scale.estimate(state.beliefs.forecast(index, arms).estimate(cells))
    score = state.beliefs.score_of(index, arms)
    around = scale.around(_at(score.means, standing), column_sds(score, standing.columns, np.random.default_rng(0)))
    model = state.beliefs.models.get(index)
    if model is None or not model.link.is_yes_no:
        return around
    # A mean of yes/no results lies between the two, though the readout states no bounds.
    no, yes = np.sort(scale.from_model(np.array([model.link.low, model.link.high])))
    return around._replace(low=np.clip(around.low, no, yes), high=np.clip(around.high, no, yes))


def _at(table: Array, standing: Standing) -> Array:
    return table.mean(axis=0)[standing.columns] if standing.rows is None else table[standing.rows, standing.columns]
