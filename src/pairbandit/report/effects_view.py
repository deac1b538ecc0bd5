"""Each factor's effect on each readout, level by level."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pairbandit.planning.ranking import effects_table
from pairbandit.planning.snapshot import Snapshot
from pairbandit.report.intervals import Axis, Bar
from pairbandit.report.words import Numerals, holds_amounts, level_names, noun, significant
from pairbandit.searchspace.factors import Factor
from pairbandit.searchspace.readouts import Scale

#: For a factor with more than `_MOST_LEVELS` levels, only the best `_BEST_LEVELS` are listed.
_MOST_LEVELS, _BEST_LEVELS = 40, 15


class Effect(NamedTuple):
    """One level's effect. `tone` is "good" or "bad" if its interval excludes no effect, and otherwise "unclear"."""

    level: str
    value: str
    interval: str
    bar: Bar
    tone: str
    results: int


class FactorEffects(NamedTuple):
    """One factor's effects. `levels` counts its levels in play, and `spread` is the range of the computed effects."""

    name: str
    noun: str
    effects: list[Effect]
    levels: int
    spread: float
    is_continuous: bool

    @property
    def is_whole(self) -> bool:
        return len(self.effects) == self.levels


class ReadoutEffects(NamedTuple):
    """The effects on one readout, with the factors that matter most first.

    All factors share one axis, and `zero` is where no effect lies on it, in percent.
    """

    name: str
    unit: str
    is_log: bool
    zero: float
    factors: list[FactorEffects]


def effects_view(state: Snapshot) -> list[ReadoutEffects]:
    table = effects_table(state, _MOST_LEVELS)
    return [
        _of_readout(state, scale, own)
        for scale in state.fits.scales
        if len(own := table[table["readout"] == scale.readout.name])
    ]


def _of_readout(state: Snapshot, scale: Scale, table: pd.DataFrame) -> ReadoutEffects:
    nothing = 1.0 if scale.is_log else 0.0
    axis = Axis.spanning(np.append(table[["low", "high"]].to_numpy(), nothing), scale.is_log)
    numerals = Numerals.suiting(scale.readout, table["effect"].to_numpy())
    factors = []
    for factor, options in zip(state.space.factors, state.options):
        own = table[table["factor"] == factor.name]
        if (count := len(own) if factor.is_continuous else int(options.sum())) > 1 and len(own):
            spread = float(np.ptp(scale.to_model(own["effect"].to_numpy())))
            effects = _effects_of(factor, own[: _BEST_LEVELS if count > _MOST_LEVELS else None], scale, axis, numerals)
            factors.append(FactorEffects(factor.name, noun(factor), effects, count, spread, factor.is_continuous))
    factors.sort(key=lambda factor: -factor.spread)
    zero = round(100 * float(axis.shares(nothing)), 1)
    return ReadoutEffects(scale.readout.name, numerals.unit, scale.is_log, zero, factors)


def _effects_of(factor: Factor, table: pd.DataFrame, scale: Scale, axis: Axis, numerals: Numerals) -> list[Effect]:
    def signed(value: float) -> str:
        if scale.is_log:
            return f"\u00d7{significant(value, 2)}"
        text = numerals.bare(value)
        return text.replace("-", "\u2212") if text.startswith("-") else f"+{text}"

    effects = []
    table = table.sort_values("level") if holds_amounts(factor) else table
    for level, row in zip(level_names(factor, table["level"]), table.itertuples()):
        worst, best = np.sort(scale.to_model(np.array([row.low, row.high])))
        tone = "good" if worst > 0 else "bad" if best < 0 else "unclear"
        interval, bar = f"{signed(row.low)} to {signed(row.high)}", Bar.on(axis, row.low, row.effect, row.high)
        effects.append(Effect(level, signed(row.effect), interval, bar, tone, row.results))
    return effects
