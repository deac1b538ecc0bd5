"""How the results have gone from plate to plate, and the best combinations, tried and untried."""

from typing import NamedTuple

import numpy as np

from pairbandit._text import LIMIT_SIGNS
from pairbandit._types import Array
from pairbandit.planning.ranking import best_untried
from pairbandit.planning.snapshot import Snapshot
from pairbandit.report.charts import ACCENT, GREY, SECOND, Chart, axis, dots, readout_axis, thinned
from pairbandit.report.words import Numerals, titled

_LISTED = 5


class Leaders(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def progress_chart(state: Snapshot) -> Chart | None:
    """Chart the results plate by plate. Return None until there are two sets of results to compare."""
    batches, values, sign = np.unique(state.batches), state.focus.values, state.scale.sign
    if len(batches) < 2:
        return None
    groups = [values[state.batches == batch] for batch in batches]
    lines = {
        "the plate's mean": ([float(group.mean()) for group in groups], SECOND),
        "best so far": ((sign * np.maximum.accumulate([(sign * group).max() for group in groups])).tolist(), ACCENT),
    }
    shown = thinned(len(values))
    scattered = state.batches[shown] + np.random.default_rng(0).uniform(-0.2, 0.2, len(shown))
    label = "a result" if len(shown) == len(values) else "a sample of the results"
    data = [dots(label, scattered, values[shown], GREY, hoverinfo="y")]
    data += [
        {"name": name, "mode": "lines+markers", "x": batches.tolist(), "y": y, "line": {"color": colour}}
        for name, (y, colour) in lines.items()
    ]
    ticks = {"tickvals": batches.tolist(), "ticktext": [str(batch or "no plate") for batch in batches]}
    layout = {"xaxis": axis("Plate", showgrid=False, **ticks), "yaxis": readout_axis(state.scale.readout)}
    return Chart("Results by plate", data, layout)


def leaders(state: Snapshot) -> list[Leaders]:
    numerals, best = Numerals.suiting(state.scale.readout, state.focus.values), state.best_results(_LISTED)
    results = [LIMIT_SIGNS[limit] + numerals.bare(value) for value, limit in zip(best.values, best.censoring)]
    untried = np.column_stack(best_untried(state, _LISTED))
    predictions = list(map(numerals.bare, state.prediction(*untried.T).mean))
    lists = [
        _listed("The best results", state, best.pairs, results),
        _listed("Predicted to be the best of those not yet tried", state, untried, predictions),
    ]
    return [own for own in lists if own.rows]


def _listed(title: str, state: Snapshot, pairs: Array, values: list[str]) -> Leaders:
    levels = state.space.named_pairs(*pairs.T)
    rows = [list(map(str, row)) for row in zip(*levels.values(), values)]
    return Leaders(title, [*levels, titled(state.scale.readout)], rows)
