"""An answer in words."""

import numpy as np
import pandas as pd

from pairbandit._text import counted, first_few
from pairbandit.acquisition.limits import LIKELY
from pairbandit.planning.score_units import ScoreUnits
from pairbandit.planning.snapshot import Snapshot
from pairbandit.searchspace.readouts import Readout


def summary_of(table: pd.DataFrame, tolerance: float, units: ScoreUnits) -> str:
    """Sum up an answer in a few sentences. `table.attrs` has the verdict, and `tolerance` is in the score's units."""
    verdict = table.attrs
    if verdict["verdict"] == "none_qualifies":
        advice = f"{none_qualifies(units)}. {nearest_in_words(table, units)}"
    else:
        advice = _advice(table, amount_in_words(tolerance, units), units)
    lead, reason = "You can stop" if verdict["stop"] else "Go on", verdict["reason"]
    return " ".join([advice, *verdict["caveats"], f"{lead}: {reason[0].lower()}{reason[1:]}"])


def caveats(state: Snapshot, table: pd.DataFrame) -> list[str]:
    """Return a sentence for each thing that the reader of this answer must be warned of."""
    found = []
    if state.check is not None and state.check.has_failed:
        name = state.space.readouts[state.check.readout].name
        found.append(
            f"Nothing is known to matter: in cross-validation the model predicts {name} no better than its average."
        )
    if state.question.aim == "each":
        listed, left = set(table["left"]), state.space.sides[0].ids[state.in_play().any(axis=1)].tolist()
        if failing := [item for item in left if item not in listed]:
            found.append(f"Nothing is listed for {first_few(failing, 5, ', ')}, whose trials keep failing.")
        if "chance_within_limits" in table:
            chances = table.groupby("left", sort=False)["chance_within_limits"].max()
            if 0 < len(breaking := chances.index[chances < LIKELY].tolist()) < len(chances):
                found.append(f"For {first_few(breaking, 5, ', ')}, nothing is likely to keep the limits.")
    return found


def none_qualifies(units: ScoreUnits) -> str:
    """Say which limits no pair keeps, in a sentence without its full stop."""
    fits, limits = units.fits, []
    for index in fits.counting:
        readout, scale, source = fits.space.readouts[index], fits.scales[index], fits.sources[index]
        ends = [
            float(scale.from_model(np.array(end))) if np.isfinite(end) else None for end in (source.least, source.most)
        ]
        ends = ends if scale.sign > 0 else ends[::-1]
        stated = [
            f"{word} {_with_unit(end, 6, readout)}"
            for word, end in zip(("at least", "at most"), ends)
            if end is not None
        ]
        limits += [f"{readout.name} of {' and '.join(stated)}"] * bool(stated)
    return f"None qualifies: no {fits.space.noun} has {' with '.join(limits)}"


def nearest_in_words(table: pd.DataFrame, units: ScoreUnits) -> str:
    fits, first = units.fits, table.iloc[0]
    if fits.question.aim == "each":
        return "The nearest is listed for each left item."
    limited = [own for own in fits.counting if np.isfinite([fits.sources[own].least, fits.sources[own].most]).any()]
    values = [
        f"{'mean ' * (fits.question.aim == 'general')}{readout.name} of "
        + _with_unit(first.get(readout.name, first["predicted"]), 4, readout)
        for readout in (fits.space.readouts[index] for index in limited)
    ]
    return f"The nearest is {_choice(first, units)}, with a predicted {' and '.join(values)}."


def _choice(row: pd.Series, units: ScoreUnits) -> str:
    space, aim = units.fits.space, units.fits.question.aim
    if not space.has_sides:  # a row of numbers alone has turned 60 into 60.0
        return ", ".join(f"{own.name} {own.ids[own.index.row(str(row[own.name]))]}" for own in space.factors)
    sides = {"general": ["right"], "selective": ["left"]}.get(aim, ["left", "right"])
    return " with ".join(str(row[side]) for side in sides)


def _advice(table: pd.DataFrame, within: str, units: ScoreUnits) -> str:
    aim, first = units.fits.question.aim, table.iloc[0]
    sure = chance_in_words(table.attrs["confidence"])
    if units.seeks_front:
        names = " and ".join(units.fits.space.readouts[index].name for index in units.objectives)
        choices = counted(len(table), "right item" if aim == "general" else units.fits.space.noun)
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
            f"within {within} of the best is {sure} on average, and {chance_in_words(worst['chance_close'])} for "
            f"{worst['left']}."
        )
    interval = f"{_value(first['low'], units)} to {_value(first['high'], units)}"
    limits = first.get("chance_within_limits")
    keeping = (
        ""
        if limits is None
        else (
            f" It keeps the limits {'for' if aim == 'general' else 'with a chance of'} {chance_in_words(limits)}"
            + (" of the left items." if aim == "general" else ".")
        )
    )
    return (
        f"Use {_choice(first, units)}: its {_measure(units)} is predicted to be {_value(first['predicted'], units)} "
        f"(90% interval {interval}). The chance that it is the best is {chance_in_words(first['chance_best'])}, and "
        f"that it is within {within} of the best, {sure}.{keeping}"
    )


def _measure(units: ScoreUnits) -> str:
    question, readouts = units.fits.question, units.fits.space.readouts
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


def amount_in_words(amount: float, units: ScoreUnits) -> str:
    """Put a difference in the score into words, in the user's units."""
    amount, readout = units.difference(amount), units.scale.readout
    if units.is_share or units.seeks_front:
        return f"{round(100 * amount, 1):g}% of {'the left items' if units.is_share else 'the range'}"
    if units.is_ratio:
        return f"a factor of {amount:.3g}"
    return _with_unit(amount, 2, readout).replace("%", " percentage points")


def _with_unit(value: float, digits: int, readout: Readout) -> str:
    number = f"{float(f'{value:.{digits}g}'):g}"
    return number if not readout.unit else f"{number}%" if readout.unit == "%" else f"{number} {readout.unit}"


def chance_in_words(chance: float) -> str:
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"
