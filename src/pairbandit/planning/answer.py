"""A campaign's answer to its question, how sure that is, and what another plate would gain."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pairbandit import _checks
from pairbandit._types import Array
from pairbandit.acquisition.limits import LIKELY, chance_of_any, chances_allowed, nearest
from pairbandit.acquisition.standing import SURE_ENOUGH, Standing, with_surprises
from pairbandit.errors import InvalidInputError
from pairbandit.planning.answer_table import answer_table
from pairbandit.planning.plates import USUAL_PLATE, PlateRequest, planned_pairs
from pairbandit.planning.score_units import ScoreUnits
from pairbandit.planning.search import searched
from pairbandit.planning.sentences import caveats, summary_of
from pairbandit.planning.snapshot import Snapshot
from pairbandit.planning.verdict import TELLING_PLATE, Situation, odds_of_a_better_hit

#: The gain is estimated for a plate of at most `_LARGEST_PLATE` pairs. The aim "pairs" lists at most `_MOST_PAIRS`.
_LARGEST_PLATE, _MOST_PAIRS = 384, 100


class Answer(NamedTuple):
    """The table that `Campaign.answer` returns, with the units of its column `predicted`."""

    table: pd.DataFrame
    units: ScoreUnits


def check_has_results(state: Snapshot, consequence: str) -> None:
    if len(state.findings.values):
        return
    if len(state.run_pairs) == 0:
        raise InvalidInputError(f"the campaign has no results yet, so {consequence}")
    outcome = "failed" if state.failures == len(state.run_pairs) else "failed or gave n.d."
    trials = "the only trial" if state.runs == 1 else f"all {state.runs:,} trials"
    raise InvalidInputError(f"{trials} so far {outcome}, so {consequence}")


def answered(state: Snapshot, plate_size: int | None = None) -> Answer:
    """Rank the candidates for the question, estimate the gain from `plate_size` more trials, and add a verdict."""
    check_has_results(state, "there is no answer")
    state = searched(state)
    fits, arms = state.fits, state.active_arms
    planner = fits.planner(arms)
    if not planner.informed:
        names = " or ".join(state.space.readouts[index].name for index in fits.counting if index in fits.models)
        raise InvalidInputError(f"the campaign has no results yet for {names}, so there is no answer")
    eligible = state.space.once(state.eligible()) if state.question.aim == "pairs" else state.eligible()
    eligible = eligible[np.ix_(arms.offer.rows, arms.offer.columns)]
    if not eligible.any():
        raise InvalidInputError(f"every {state.space.noun} is forbidden or has failed, so there is no answer")
    units = ScoreUnits(fits, planner.terms(arms), planner.seeks_front)
    tolerance = units.tolerance(state.question.tolerance)

    def standing_after(plate: Array) -> Standing:
        cells = np.searchsorted(arms.offer.rows, plate[:, 0]) * eligible.shape[1]
        return planner.standing(arms, eligible, tolerance, cells + np.searchsorted(arms.offer.columns, plate[:, 1]))

    def telling_gain() -> float:
        return standing_after(np.vstack([pending, _next_plate(state, max(TELLING_PLATE - len(pending), 1))])).gain

    pending = state.pending[state.in_play()[*state.pending.T]][:_LARGEST_PLATE]
    are_pending = plate_size is None and len(pending) > 0
    plate = pending if are_pending else _next_plate(state, plate_size)
    standing, hope = standing_after(plate), None
    if len(standing.columns) == 0:
        raise InvalidInputError(f"every pair with the target {state.question.target!r} is forbidden or has failed")
    if state.question.aim == "pairs" and not units.seeks_front:
        odds = odds_of_a_better_hit(state, units, tolerance)
        best, close = with_surprises((standing.chance_best, standing.chance_close), odds)
        standing = replace(standing, chance_best=best, chance_close=close, confidence=float(close[0]))
    is_limited = any(term.is_constraint for term in units.terms)
    if is_limited and chances_allowed(units.terms).whole.max(where=eligible, initial=0.0) < LIKELY:
        hope = chance_of_any(units.terms, eligible)
        standing = nearest(planner.aim, units.terms, eligible, standing.gain)
    table = answer_table(state, standing, units)
    table = table[:_MOST_PAIRS] if state.question.aim == "pairs" and not units.seeks_front else table

    is_one_pair = state.question.aim in ("pairs", "selective") and not units.seeks_front
    keeps_limits = not is_one_pair or table.iloc[0].get("chance_within_limits", 1.0) >= SURE_ENOUGH
    verdict = Situation(
        state, units, standing, tolerance, trials=len(plate) or len(pending), are_pending=are_pending or not len(plate),
        telling_gain=telling_gain, keeps_limits=keeps_limits, hope=hope,
    ).verdict()  # fmt: skip
    table.attrs = {
        "verdict": verdict.name, "reason": verdict.reason, "stop": verdict.stop, "caveats": caveats(state, table),
        "aim": state.question.aim, "trade_off": units.seeks_front, "confidence": standing.confidence,
        "tolerance": units.difference(tolerance), "gain": units.difference(standing.gain), "plate_size": len(plate),
        "pending": are_pending,
    }  # fmt: skip
    table.attrs = {"summary": summary_of(table, tolerance, units)} | table.attrs
    return Answer(table, units)


def _next_plate(state: Snapshot, size: int | None) -> Array:
    size = (state.history.last_plate_size or USUAL_PLATE) if size is None else _checks.whole_number("plate_size", size)
    size = min(size, _LARGEST_PLATE, int(np.count_nonzero(state.free())))
    return planned_pairs(state, PlateRequest(size)) if size else np.empty((0, 2), np.int64)
