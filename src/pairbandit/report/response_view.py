"""The response along each range: how a readout is predicted to change as one amount does, with the others held."""

import numpy as np
import pandas as pd

from pairbandit._types import Array
from pairbandit.planning.probes import response
from pairbandit.planning.snapshot import Snapshot
from pairbandit.report.charts import ACCENT, GREY, SECOND, Chart, Spec, axis, dots, packed, readout_axis, thinned


def response_charts(state: Snapshot, answer: pd.DataFrame) -> list[Chart]:
    """Chart the readout in focus along each continuous factor of the right side, through the answer's first row."""
    space = state.space
    right, first = space.sides[1], space.places(1).start
    places = [place for place, own in enumerate(right.factors, first) if own.is_continuous]
    if not places:
        return []
    leader = np.array([own.index.row(str(answer[own.name].iloc[0])) for own in right.factors])
    rows = None
    if state.question.aim != "general":
        rows = np.array([space.sides[0].index.row(answer["left"].iloc[0]) if space.has_sides else 0])
    return [_chart(state, place, leader, rows) for place in places if state.options[place].any()]


def _chart(state: Snapshot, place: int, leader: Array, rows: Array | None) -> Chart:
    factor, shown = state.space.factors[place], thinned(len(state.focus.values))
    amounts, (mean, _, low, high) = response(state, state.readout, place, leader, rows)
    is_allowed, chosen = ~np.isnan(mean), factor.amounts[leader[place - state.space.places(1).start]]
    tried = factor.amounts[state.space.settings_of(state.focus.pairs[shown])[:, place]]
    line: Spec = {"type": "scatter", "mode": "lines", "x": packed(amounts[is_allowed])}
    edge: Spec = {"line": {"width": 0}, "hoverinfo": "skip", "showlegend": False}
    at = amounts == chosen
    data: list[Spec] = [
        dots("every result", tried, state.focus.values[shown], GREY, hoverinfo="x+y"),
        {**line, **edge, "y": packed(low[is_allowed])},
        {**line, **edge, "y": packed(high[is_allowed]), "fill": "tonexty", "fillcolor": f"{ACCENT}30"},
        {**line, "name": "predicted", "y": packed(mean[is_allowed]), "line": {"color": ACCENT}, "hoverinfo": "x+y"},
        {**dots("the answer", amounts[at], mean[at], SECOND, hoverinfo="x+y"), "marker": {"color": SECOND, "size": 10}},
    ]
    across = axis(factor.name, type="log" if factor.is_log else "linear")
    return Chart(factor.name, data, {"xaxis": across, "yaxis": readout_axis(state.scale.readout), "height": 320})
