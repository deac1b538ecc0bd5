"""Wording a campaign's sides, readouts and numbers for the report and the app."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pairbandit._text import counted
from pairbandit._types import Array
from pairbandit.ingest.headers import split_header
from pairbandit.searchspace.factors import Factor
from pairbandit.searchspace.question import Question, seeks_trade_off
from pairbandit.searchspace.readouts import Readout
from pairbandit.searchspace.side import Side
from pairbandit.searchspace.space import SIDES, Space
from pairbandit.tables.cells import ID_HEADERS
from pairbandit.tables.id_column import is_unnamed
from pairbandit.tables.layout import folded

_NO_NAMES = ("left item", "right item")


def in_a_row(names: Sequence[str]) -> str:
    """Join names as in 'ligand, base and solvent'."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def noun(factor: Factor) -> str:
    """Return a factor's name for use in a sentence: 'base' for base_name. A plain list is named by its id column."""
    name, header = factor.name, factor.encoding.id_column
    if name in SIDES:
        name = f"{name} item" if folded(header) in ID_HEADERS or is_unnamed(header) else header
    return re.sub(r"(?i)(?<=\w)[ _](name|id|smiles)$", "", name).replace("_", " ")


def level_names(factor: Factor, levels: Iterable[object]) -> list[str]:
    """Return the levels as they were first typed, since a DataFrame may have turned 1 into 1.0."""
    return [factor.ids[factor.index.row(str(level))] for level in levels]


def holds_amounts(factor: Factor) -> bool:
    return factor.numbers and not any(isinstance(level, str) for level in factor.levels)


def named_level(factor: Factor, level: str) -> str:
    """Put a factor's name before a level, as in 'ligand XPhos', unless that would give 'compound compound 7'."""
    is_needless = noun(factor) in _NO_NAMES or folded(noun(factor)) in folded(level)
    return level if is_needless else f"{noun(factor)} {level}"


def side_noun(side: Side) -> str:
    return in_a_row([noun(factor) for factor in side.factors])


def question_in_words(space: Space, question: Question) -> str:
    left, right = map(side_noun, space.sides)
    if question.aim == "selective":
        return f"Which {left} is most selective for {question.target}?"
    best = "the best trade-off" if seeks_trade_off(space.readouts) else "best"
    if question.aim == "each":
        return f"Which {right} is {best} for each {left}?"
    if question.aim == "general":
        return f"Which {right} is {best} across every {left}?"
    if (left, right) == _NO_NAMES or space.symmetric:
        return f"Which pair is {best}?"
    return f"Which combination of {in_a_row([noun(factor) for factor in space.factors])} is {best}?"


def size_in_words(space: Space) -> str:
    """Say how many combinations a search space has, as in '240 combinations'."""
    if space.is_searched and (space.constraints or any(own.range and not own.range.step for own in space.factors)):
        return "too many combinations to list"
    left, right = (
        side.size if side.is_searched else int(space.on_offer(k).sum()) for k, side in enumerate(space.sides)
    )
    return counted(left * (left - 1) // 2 if space.symmetric else left * right, "combination")


def levels_in_words(factor: Factor) -> str:
    """Describe a range, or name a factor's first few levels."""
    if (own := factor.range) is None:
        offered = np.flatnonzero(factor.offered)
        return "; ".join([*(factor.ids[row] for row in offered[:6]), *["\u2026"] * (len(offered) > 6)])
    manner = [f"in steps of {own.step:g}"] if own.step else []
    return ", ".join([f"from {own.low:g} to {own.high:g}", *manner, *["on the log scale"] * factor.is_log])


def titled(readout: Readout) -> str:
    """Return a readout's name with its unit, as the title of an axis or a column."""
    return f"{readout.name} ({readout.unit})" if readout.unit and not split_header(readout.name)[1] else readout.name


def readout_in_words(readout: Readout) -> str:
    low, high = readout.bounds or (None, None)
    stated = {"from": low, "up to": high, "must be at least": readout.at_least, "must be at most": readout.at_most}
    parts = ["higher is better" if readout.goal == "maximise" else "lower is better"]
    parts += ["on the log scale"] * (readout.scale == "log")
    parts += [
        f"{words} {value:g}" for words, value in (stated | {"weight": readout.weight}).items() if value is not None
    ]
    return ", ".join(parts).replace(", up to", " to" if low is not None else ", up to")


def chance(share: float) -> str:
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else f"{share:.0%}"


def significant(value: float, digits: int = 3) -> str:
    rounded = float(f"{value:.{digits}g}") + 0.0
    return f"{rounded:,.10g}" if 1e-4 <= abs(rounded) < 1e7 else f"{rounded:g}"


@dataclass(frozen=True)
class Numerals:
    """A number format: a fixed number of `decimals` or, if that is None, of significant digits."""

    decimals: int | None = None
    unit: str = ""
    multiplier: float = 1.0

    @classmethod
    def suiting(cls, readout: Readout, values: Array) -> "Numerals":
        unit, largest = readout.unit or split_header(readout.name)[1], np.nanmax(np.abs(values), initial=0)
        if readout.scale == "log" or not 1e-4 < largest < 1e7:
            return cls(None, unit)
        # Dividing by 1.5 gives a yield of 100, or a little more, the same decimals as 99.9.
        return cls(max(2 - math.floor(math.log10(largest / 1.5)), 0), unit)

    def bare(self, value: float, *, is_brief: bool = False) -> str:
        if math.isnan(value):
            return ""
        if self.decimals is None:
            return significant(value, 3 - is_brief)
        decimals = max(self.decimals - is_brief, 0)
        return f"{round(value * self.multiplier, decimals) + 0.0:,.{decimals}f}"

    def full(self, value: float) -> str:
        return self.bare(value) + self.suffix

    @property
    def suffix(self) -> str:
        return self.unit if self.unit in ("", "%", "-fold") else f" {self.unit}"
