"""How the results have gone from plate to plate, and the best combinations, tried and untried."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pairbandit.campaign.ranking import _pairs, _top
from pairbandit.campaign.report.charts import ACCENT, GREY, SECOND, Chart, axis, dots, readout_axis, thinned
from pairbandit.campaign.report.words import Numerals, titled
from pairbandit.campaign.snapshot import Snapshot
from pairbandit.campaign.status import LIMIT_SIGNS

_LISTED = 5


class Leaders(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def progress_chart(state: Snapshot) -> Chart | None:
    """None until there are two sets of results to compare."""
    batches, values, sign = np.unique(state.batches), state.first.values, state.scale.sign
    if len(batches) < 2:
        return None
    groups = [values[state.batches == batch] for batch in batches]
    lines = {
        "the plate's mean": ([float(group.mean()) for group in groups], SECOND),
        "best so far": ((sign * np.maximum.accumulate([(sign * group).max() for group in groups])).tolist(), ACCENT),
    }
    shown = thinned(len(values))
    scattered = state.batches[shown] + np.random.default_rng(0).uniform(-0.2, 0.2, len(shown))
    data = [dots("result", scattered, values[shown], GREY, hoverinfo="y")]
    data += [
        {"name": name, "mode": "lines+markers", "x": batches.tolist(), "y": y, "line": {"color": colour}}
        for name, (y, colour) in lines.items()
    ]
    ticks = {"tickvals": batches.tolist(), "ticktext": [str(batch or "no plate") for batch in batches]}
    layout = {"xaxis": axis("Plate", showgrid=False, **ticks), "yaxis": readout_axis(state.scale.readout)}
    return Chart("Results by plate", data, layout)


def leaders(state: Snapshot) -> list[Leaders]:
    readout = state.scale.readout
    numerals = Numerals.suiting(readout, state.first.values)
    scores = np.where(state.in_play() & (state.counts == 0), state.scale.to_model(state.prediction.mean), np.nan)
    scores[*state.failed.T] = np.nan
    untried = _pairs(state, *np.unravel_index(_top(scores, _LISTED), scores.shape))
    best = state.first.part(np.argsort(-state.scale.sign * state.first.values, kind="stable")[:_LISTED])
    measured = pd.DataFrame(state.space.named_pairs(*best.pairs.T))
    results = [LIMIT_SIGNS[limit] + numerals.bare(value) for value, limit in zip(best.values, best.censoring)]
    names = [factor.name for factor in state.space.factors]
    lists = {
        "The best results": (measured, results),
        "Predicted to be the best of those not yet tried": (untried, list(map(numerals.bare, untried["predicted"]))),
    }
    return [
        Leaders(title, [*names, titled(readout)], [[*map(str, row), text] for row, text in zip(t[names].values, texts)])
        for title, (t, texts) in lists.items()
        if texts
    ]
