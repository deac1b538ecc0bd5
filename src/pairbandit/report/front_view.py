"""Charts of the Pareto front: the first objective against each of the others."""

import numpy as np
import pandas as pd

from pairbandit._types import Array
from pairbandit.planning.snapshot import Snapshot
from pairbandit.report.charts import ACCENT, GREY, Chart, Spec, dots, literals, packed, readout_axis, thinned

#: More points than this are not numbered, as the numbers would cover each other.
_MOST_NUMBERED = 25
_MOST_DOTS = 2000


def front_charts(state: Snapshot, answer: pd.DataFrame, objectives: list[int]) -> list[Chart]:
    factors = [factor.name for factor in state.space.factors if factor.name in answer]
    names = [", ".join(map(str, levels)) for levels in zip(*(answer[name] for name in factors))]
    charts = []
    for other in objectives[1:]:
        up, across = state.space.readouts[objectives[0]], state.space.readouts[other]
        is_line = len(objectives) == 2 and state.question.aim != "each"
        front = {
            "type": "scatter",
            "name": "the front, as predicted, with 90% intervals",
            "mode": "markers" + "+lines" * is_line + "+text" * (len(answer) <= _MOST_NUMBERED),
            "x": packed(answer[across.name]),
            "y": packed(answer[up.name]),
            "error_x": _error_bars(answer, across.name),
            "error_y": _error_bars(answer, up.name),
            "text": list(range(1, len(answer) + 1)),
            "textposition": "top left",
            "hovertext": literals(names),
            "hoverinfo": "text+x+y",
            "marker": {"color": ACCENT, "size": 9},
            "line": {"color": ACCENT, "width": 1.5},
        }
        # With the aim general the front is of means, which single results would only hide.
        behind = [] if state.question.aim == "general" else [_results(state, other, objectives[0])]
        layout = {"xaxis": readout_axis(across), "yaxis": readout_axis(up), "height": 440, "showlegend": True}
        charts.append(Chart(f"{up.name} against {across.name}", [*behind, front], layout))
    return charts


def _error_bars(answer: pd.DataFrame, name: str) -> Spec:
    if f"low {name}" not in answer:
        return {"visible": False}
    above, below = answer[f"high {name}"] - answer[name], answer[name] - answer[f"low {name}"]
    return {"array": above.tolist(), "arrayminus": below.tolist(), "color": f"{ACCENT}55", "thickness": 1, "width": 0}


def _results(state: Snapshot, across: int, up: int) -> Spec:
    tried = np.unique(state.findings.pairs, axis=0)
    pairs = tried[thinned(len(tried), _MOST_DOTS)]
    names = [", ".join(map(str, levels)) for levels in zip(*state.space.named_pairs(*pairs.T).values())]
    x, y = (_means(state, readout, pairs) for readout in (across, up))
    name = "measured" if len(pairs) == len(tried) else "a sample of what was measured"
    return dots(name, x, y, GREY, hovertext=literals(names), hoverinfo="text+x+y")


def _means(state: Snapshot, readout: int, pairs: Array) -> Array:
    if readout not in state.space.learned:
        return state.space.known(state.space.readouts[readout])[*pairs.T]
    return state.findings.of(readout).means_at(*pairs.T)
