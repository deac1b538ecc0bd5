"""The layers of the map of all pairs (measured, predicted and uncertainty), and the order of its rows and columns."""

from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.planning.effects import level_means
from pairbandit.planning.snapshot import Snapshot
from pairbandit.report.intervals import Axis
from pairbandit.report.words import Numerals, holds_amounts

#: Colours from poor to good, and from sure to unsure. Each ramp darkens steadily, so it also reads in grey.
_VALUES = ("#fdfbe9", "#d5eebb", "#86cfb7", "#35a3b0", "#1f6aa0", "#1b3470")
_UNCERTAINTIES = ("#fbf9fd", "#e6dcf1", "#c3addf", "#9774c2", "#64409a")


class Layer(NamedTuple):
    """A value for each pair, or NaN where there is none. `ramp` has the colours from one end of `axis` to the other."""

    name: str
    values: Array
    axis: Axis
    ramp: tuple[str, ...]
    numerals: Numerals


def layers_of(state: Snapshot, rows: Array, columns: Array) -> list[Layer]:
    """Return the layers for these rows and columns. Before there are results, there is only an empty measured one."""
    scale, measured = state.scale, state.focus.means_at(*state.space.in_order(rows[:, None], columns))
    if len(state.focus.values) == 0:
        return [Layer("Measured", measured, Axis(0, 1, False), _VALUES, Numerals())]
    guess, ramp = state.prediction(rows[:, None], columns), _VALUES if scale.sign > 0 else _VALUES[::-1]
    ends = np.array([guess.mean.min(), guess.mean.max(), state.focus.values.min(), state.focus.values.max()])
    axis, numerals = Axis.spanning(ends, scale.is_log), Numerals.suiting(scale.readout, ends)
    half_width = np.sqrt(guess.high / guess.low) if scale.is_log else (guess.high - guess.low) / 2
    width_axis = Axis(float(scale.is_log), float(half_width.max()), scale.is_log)
    return [
        Layer("Measured", measured, axis, ramp, numerals),
        Layer("Predicted", guess.mean, axis, ramp, numerals),
        Layer(
            "Uncertainty", half_width, width_axis, _UNCERTAINTIES, Numerals(None, "-fold") if scale.is_log else numerals
        ),
    ]


def level_orders(state: Snapshot) -> list[list[int]]:
    """Order each factor's levels: numeric ones from low to high, and others best first."""
    scores = state.scores if len(state.focus.values) else np.broadcast_to(0.0, state.space.shape)
    orders = []
    for factor, (axis, labels) in zip(state.space.factors, state.space.labels):
        keys, levels = np.full(len(factor.ids), np.inf), np.unique(labels)
        keys[levels] = -level_means(scores, axis, labels)[levels]
        keys = factor.levels.astype(float) if holds_amounts(factor) else keys
        orders.append(np.argsort(keys, kind="stable").tolist())
    return orders


def item_orders(state: Snapshot) -> list[Array]:
    """Order each side's items by its first factor, then by its second, and so on. A searched side has its shortlist."""
    ranks: list[list[Array]] = [[], []]
    for order, (axis, labels) in zip(level_orders(state), state.space.labels):
        ranks[axis].append(np.argsort(order)[labels])
    orders = [np.lexsort(keys[::-1]) for keys in ranks]
    return [own[active[own]] for own, active in zip(orders, state.active)] if state.space.is_searched else orders


def colours(shares: Array, ramp: tuple[str, ...]) -> list[tuple[str, bool]]:
    """Return the colour at each position along the ramp, from 0 to 1, and whether that colour is dark."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp])
    mixed = np.column_stack([np.interp(shares, np.linspace(0, 1, len(ramp)), channel) for channel in stops.T])
    is_dark = mixed @ [0.3, 0.59, 0.11] < 125
    return [(f"#{bytes(row).hex()}", dark) for row, dark in zip(mixed.astype(int).tolist(), is_dark.tolist())]
