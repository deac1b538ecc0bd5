"""The answer: what to use, how sure that is, and whether another plate is worth running."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pairbandit._text import counted
from pairbandit.acquisition.standing import SURE_ENOUGH
from pairbandit.planning.score_units import ScoreUnits
from pairbandit.planning.sentences import nearest_in_words, none_qualifies
from pairbandit.planning.verdict import LITTLE_TO_GAIN, NONE_QUALIFIES, SETTLED
from pairbandit.report.intervals import Axis, Bar
from pairbandit.report.structures import Structure, smiles_column, structure_of
from pairbandit.report.words import (
    Numerals,
    chance,
    in_a_row,
    level_names,
    named_level,
    noun,
    side_noun,
    significant,
    titled,
)
from pairbandit.searchspace.factors import Factor

#: The most rows shown: of the rivals under a single answer, and of an answer that is itself a list.
_MOST_RIVALS, _MOST_ROWS = 8, 400


class Ingredient(NamedTuple):
    factor: str
    level: str
    structure: Structure | None


class Row(NamedTuple):
    levels: list[str]
    predicted: str
    interval: str
    bar: Bar
    others: list[str]


class AnswerView:
    """The texts and rows that the answer's template shows, made from the table that `Campaign.answer` returns."""

    def __init__(self, table: pd.DataFrame, units: ScoreUnits) -> None:
        self._table, self._units, self._verdict = table, units, table.attrs
        self._space, self._question = units.fits.space, units.fits.question
        self._left, self._right = map(side_noun, self._space.sides)
        self.factors = [factor for factor in self._space.factors if factor.name in table]
        self.is_front, self.is_list = units.seeks_front, units.seeks_front or self._question.aim == "each"
        self.confidence, self.is_sure = self._verdict["confidence"], self._verdict["confidence"] >= SURE_ENOUGH
        self.stop, self.count, self.reason = self._verdict["stop"], len(table), self._verdict["reason"]
        self.verdict, self.caveats = self._verdict["verdict"], self._verdict["caveats"]
        self.has_none = self.verdict == NONE_QUALIFIES
        if self.has_none:
            self.caveats = [nearest_in_words(table, units), *self.caveats]
        self._shown = table[: _MOST_ROWS if self.is_list else _MOST_RIVALS]
        self._numerals = self._score_numerals()

    @property
    def eyebrow(self) -> str:
        if self.has_none:
            return "No answer" if self.stop else "No answer yet"
        return {SETTLED: "The answer is settled", LITTLE_TO_GAIN: "The answer, with little left to gain"}.get(
            self.verdict, "The best answer so far"
        )

    @property
    def headline(self) -> str:
        if self.has_none:
            return none_qualifies(self._units)
        if self.is_front:
            names = in_a_row([self._space.readouts[index].name for index in self._units.objectives])
            return f"The trade-off between {names} leaves {counted(self.count, 'choice')}"
        if self.is_list:
            return f"Use the {self._right} listed for each {self._left}"
        return "Use " + in_a_row([named_level(factor, self._leading(factor)) for factor in self._chosen])

    @property
    def recipe(self) -> list[Ingredient]:
        ingredients = []
        for factor in () if self.is_list or self.has_none else self._chosen:
            level = self._leading(factor)
            structure = structure_of(factor, smiles_column(factor), factor.index.row(level))
            ingredients.append(Ingredient(noun(factor), level, structure))
        return ingredients

    @property
    def measure(self) -> str:
        """The name of the quantity that the column `predicted` holds, such as "mean yield"."""
        units, question, readouts = self._units, self._question, self._space.readouts
        if units.is_share:
            goal = "all limits are kept" if question.threshold is None else f"{question.threshold:g} is reached"
            return f"share of cases in which {goal}"
        name = "score" if units.is_sum else readouts[units.objectives[0]].name
        if units.is_margin:
            return f"lead in {name} over the strongest other {self._right}"
        return f"{'geometric ' * units.is_ratio}mean {name}" if question.aim == "general" else name

    @property
    def value(self) -> str:
        predicted = self._table["predicted"]
        if self.is_front:
            return f"{self._numerals.bare(predicted.min())} to {self._numerals.full(predicted.max())}"
        return self._numerals.full(predicted.median() if self.is_list else predicted.iloc[0])

    @property
    def value_note(self) -> str:
        if self.is_list:
            return "From one end of the front to the other." if self.is_front else f"For the median {self._left}."
        first = self._table.iloc[0]
        return f"90% interval: {self._numerals.bare(first['low'])} to {self._numerals.full(first['high'])}."

    @property
    def within(self) -> str:
        return self._amount(self._verdict["tolerance"])

    @property
    def sureness(self) -> str:
        """The sentence, shown after the confidence, that says what it is the chance of."""
        within = self.within
        if self.has_none:
            return "The chance that the nearest keeps the limits after all."
        if self.is_front:
            return f"The chance that, for a typical weighting, these miss the true best by at most {within}."
        if self.is_list:
            worst = self._table.iloc[int(np.argmin(self._table["chance_close"]))]
            return (
                f"The mean chance that a choice misses the best by at most {within}. It is lowest for {worst['left']}, "
                f"at {chance(worst['chance_close'])}."
            )
        best = chance(self._table["chance_best"].iloc[0])
        return f"The chance that it misses the best by at most {within}. That it is the very best: {best}."

    @property
    def advice(self) -> str:
        if self.stop:
            return "You can stop"
        return "Finish the plate" if self._verdict["pending"] else "Run another plate"

    @property
    def unit(self) -> str:
        return self._numerals.unit.lstrip("-")

    @property
    def rows(self) -> list[Row]:
        table, bare = self._shown, self._numerals.bare
        axis = Axis.spanning(table[["low", "high"]].to_numpy(), self._units.scale.is_log)
        levels = zip(*(level_names(factor, table[factor.name]) for factor in self.factors))
        return [
            Row(list(own), bare(mean), f"{bare(low)} to {bare(high)}", Bar.on(axis, low, mean, high), list(others))
            for own, low, mean, high, others in zip(
                levels, table["low"], table["predicted"], table["high"], zip(*self.other_columns.values())
            )
        ]

    @property
    def other_columns(self) -> dict[str, list[str]]:
        table, units, columns = self._shown, self._units, {}
        predicted = None if units.is_share or units.is_sum or units.is_margin else units.objectives[0]
        for index, readout in enumerate(self._space.readouts):
            if readout.name in table and index != predicted:
                numerals = Numerals.suiting(readout, table[readout.name].to_numpy(float))
                columns[titled(readout)] = list(map(numerals.bare, table[readout.name]))
        chances = {
            "chance_within_limits": "Keeps the limits",
            "chance_best": "Chance on the front" if self.is_front else "Chance best",
            "chance_close": "Chance close",
        }
        columns |= {
            title: list(map(chance, table[key])) for key, title in chances.items() if key in table and not self.has_none
        }
        for readout in self._space.readouts:
            is_lone = "measured" in table and readout is self._space.readouts[0]
            key, title = (
                ("measured", "Measured") if is_lone else (f"measured {readout.name}", f"Measured {readout.name}")
            )
            if key in table:
                values = table[key].to_numpy(float)
                columns[title] = list(map(Numerals.suiting(readout, values).bare, values))
        return columns | {"Results": [f"{count:,}" if count else "untried" for count in table["results"]]}

    @property
    def _chosen(self) -> list[Factor]:
        return list(self._space.sides[0].factors) if self._units.is_margin else self.factors

    def _leading(self, factor: Factor) -> str:
        return level_names(factor, self._table[factor.name][:1])[0]

    def _score_numerals(self) -> Numerals:
        if self._units.is_share:
            return Numerals(0, "%", multiplier=100)
        if self._units.is_margin and self._units.is_ratio:
            return Numerals(None, "-fold")
        return Numerals.suiting(self._units.scale.readout, self._shown["predicted"].to_numpy(float))

    def _amount(self, amount: float) -> str:
        if self._units.is_share or self.is_front:
            return f"{round(100 * amount, 1):g}% of {'the cases' if self._units.is_share else 'the range'}"
        if self._units.is_ratio:
            return f"a factor of {significant(amount)}"
        return significant(amount, 2) + (" percentage points" if self._numerals.unit == "%" else self._numerals.suffix)
