"""An answer in words."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pairbandit._text import counted
from pairbandit.screens.readouts import Readout
from pairbandit.screens.score_units import ScoreUnits


class Verdict(NamedTuple):
    """`gain` is expected of `plate_size` more trials, which may be the `pending` ones."""

    confidence: float
    tolerance: float
    gain: float
    plate_size: int
    pending: bool
    stop: bool


def summary_of(table: pd.DataFrame, verdict: Verdict, units: ScoreUnits) -> str:
    return f"{_advice(table, verdict, units)} {_outlook(verdict, units)}"


def _advice(table: pd.DataFrame, verdict: Verdict, units: ScoreUnits) -> str:
    aim, first = units.beliefs.question.aim, table.iloc[0]
    within, sure = _amount(verdict.tolerance, units), _chance(verdict.confidence)
    if units.seeks_front:
        names = " and ".join(units.beliefs.space.readouts[index].name for index in units.objectives)
        choices = counted(len(table), "right item" if aim == "general" else "pair")
        if aim == "each":
            return (
                f"Each left item has its own trade-off between {names}, with {choices} on the fronts in all. For a "
                f"typical weighting, the chance that an item's best is within {within} of its true best is {sure} on "
                "average."
            )
        return (
            f"The trade-off between {names} has {choices} on its front. For a typical weighting, the chance that the "
            f"best of them is within {within} of the true best is {sure}."
        )
    if aim == "each":
        worst = table.iloc[int(np.argmin(table["chance_close"]))]
        return (
            f"Use the partner listed for each of the {counted(len(table), 'left item')}: the {_measure(units)} is "
            f"predicted to be {_value(table['predicted'].median(), units)} for the median one. The chance of being "
            f"within {within} of the best is {sure} on average, and {_chance(worst['chance_close'])} for "
            f"{worst['left']}."
        )
    choice = {"general": first["right"], "selective": first.get("left")}.get(
        aim
    ) or f"{first['left']} with {first['right']}"
    interval = f"{_value(first['low'], units)} to {_value(first['high'], units)}"
    limits = first.get("chance_within_limits")
    keeping = (
        ""
        if limits is None
        else (
            f" It keeps the limits {'for' if aim == 'general' else 'with a chance of'} {_chance(limits)}"
            + (" of the left items." if aim == "general" else ".")
        )
    )
    return (
        f"Use {choice}: its {_measure(units)} is predicted to be {_value(first['predicted'], units)} (90% interval "
        f"{interval}). The chance that it is the best is {_chance(first['chance_best'])}, and that it is within "
        f"{within} of the best, {sure}.{keeping}"
    )


def _outlook(verdict: Verdict, units: ScoreUnits) -> str:
    if verdict.plate_size == 0:
        return "Stop: no pair is left to try." if verdict.stop else "Wait for the pending trials."
    trials = counted(verdict.plate_size, "pending trial" if verdict.pending else "more trial")
    gain = f"{trials} can be expected to improve the answer by {_amount(verdict.gain, units)}."
    return f"You can stop: {gain}" if verdict.stop else f"Go on: {gain}"


def _measure(units: ScoreUnits) -> str:
    question, readouts = units.beliefs.question, units.beliefs.space.readouts
    if units.is_share:
        goal = "keep the limits" if question.threshold is None else f"reach {question.threshold:g}"
        return f"share of left items that {goal}"
    name = "score" if units.is_sum else readouts[units.objectives[0]].name
    if units.is_margin:
        return f"lead in {name} on {question.target} over the strongest other"
    return f"{'geometric ' * units.is_ratio}mean {name}" if question.aim == "general" else name


def _value(value: float, units: ScoreUnits) -> str:
    if units.is_share:
        return f"{value:.0%}"
    return f"{value:.3g}-fold" if units.is_margin and units.is_ratio else _with_unit(value, 4, units.scale.readout)


def _amount(amount: float, units: ScoreUnits) -> str:
    if units.is_share or units.seeks_front:
        return f"{round(100 * amount, 1):g}% of {'the left items' if units.is_share else 'the range'}"
    return f"a factor of {amount:.3g}" if units.is_ratio else _with_unit(amount, 2, units.scale.readout)


def _with_unit(value: float, digits: int, readout: Readout) -> str:
    number = f"{float(f'{value:.{digits}g}'):g}"
    return number if not readout.unit else f"{number}%" if readout.unit == "%" else f"{number} {readout.unit}"


def _chance(chance: float) -> str:
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"
