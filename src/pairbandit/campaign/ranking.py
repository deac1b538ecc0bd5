"""The best pairs and items so far."""

from typing import Any

import numpy as np
import pandas as pd

from pairbandit._types import Array
from pairbandit.campaign.snapshot import Snapshot
from pairbandit.campaign.store import SIDES

TITLES = {
    "measured": "Best measured pairs",
    "untried": "Best predicted pairs that are still untried",
    "left_partners": "Best predicted partner of each left item",
    "right_partners": "Best predicted partner of each right item",
    "left_overall": "Left items that do well across the right list",
    "right_overall": "Right items that do well across the left list",
}


def best_tables(state: Snapshot, count: int) -> dict[str, Any]:
    """The partners' tables have every item in play; the others have `count` rows."""
    scores = np.where(state.in_play(), state.sign * state.prediction.mean, np.nan)
    untried = np.where(state.counts == 0, scores, np.nan)
    untried[*state.failed.T] = np.nan
    tables = {
        "measured": _pairs(state, *np.unravel_index(_top(state.sign * state.measured, count), scores.shape)),
        "untried": _pairs(state, *np.unravel_index(_top(untried, count), scores.shape)),
    }
    for axis, side in enumerate(SIDES):
        view = scores.T if axis else scores
        items = np.flatnonzero(~np.isnan(view).all(axis=1))
        partners = np.nan_to_num(view[items], nan=-np.inf).argmax(axis=1)
        order = _top(view[items, partners], len(items))
        tables[f"{side}_partners"] = _pairs(state, *(items[order], partners[order])[:: -1 if axis else 1])
        means = np.nanmean(view[items], axis=1)
        order = _top(means, count)
        tables[f"{side}_overall"] = pd.DataFrame(
            {
                side: state.ids[axis][items[order]],
                "predicted_mean": state.sign * means[order],
                "results": state.counts.sum(axis=1 - axis)[items[order]],
            }
        )
    tables["untried"] = tables["untried"].drop(columns=["reward", "results"])
    return {name: tables[name] for name in TITLES}


def _top(scores: Array, count: int) -> Array:
    cells = np.flatnonzero(~np.isnan(scores))
    if len(cells) > count:
        cells = np.sort(cells[np.argpartition(-scores.flat[cells], count)[:count]])
    return cells[np.argsort(-scores.flat[cells], kind="stable")]


def _pairs(state: Snapshot, rows: Array, columns: Array) -> Any:
    values = {"reward": state.measured, "results": state.counts}
    values |= {"predicted": state.prediction.mean, "sd": state.prediction.sd}
    names = {"left": state.ids[0][rows], "right": state.ids[1][columns]}
    return pd.DataFrame(names | {name: table[rows, columns] for name, table in values.items()})
