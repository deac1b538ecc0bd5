"""The tables of a plate that the experimenter takes to the bench."""

import json
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pairbandit.campaign.plates import forecast_headers
from pairbandit.campaign.store import Layout, ResultRow, TrialRow
from pairbandit.campaign.trial_names import trial_name
from pairbandit.ingest.headers import MAP_SHEET, REAGENTS_SHEET
from pairbandit.searchspace.space import Space
from pairbandit.tables.wells import ROW_NAMES, SHAPES


def plate_table(space: Space, trials: Sequence[TrialRow], results: Sequence[ResultRow] = ()) -> pd.DataFrame:
    """Return a row for each trial, with its forecasts and with any of the `results` that belong to it."""
    rows, columns = np.array([(trial.left_row, trial.right_row) for trial in trials], np.int64).reshape(-1, 2).T
    table: dict[str, object] = {"trial": [trial_name(trial.id) for trial in trials]}
    if any(trial.well for trial in trials):
        table["well"] = [trial.well for trial in trials]
    table |= {name: levels.tolist() for name, levels in space.named_pairs(rows, columns).items()}
    forecasts = [json.loads(trial.forecasts) | {"predicted": trial.predicted, "sd": trial.sd} for trial in trials]
    for index in space.learned:
        headers = forecast_headers(index, space.readouts[index].name)
        # A campaign of two plain lists shows only predicted and sd, unless its interval may be asymmetric.
        is_plain = (
            space.names == ["left", "right", "reward"]
            and space.readouts[0].scale == "linear"
            and space.readouts[0].bounds is None
        )
        for header in headers[: 2 if is_plain else None]:
            table[header] = [_rounded(own.get(header), own.get(headers[1])) for own in forecasts]
    cells = {(own.trial, own.readout): own.text if own.censoring or own.value is None else own.value for own in results}
    for index, readout in enumerate(space.readouts):
        recorded = [cells.get((trial.id, index), np.nan) for trial in trials]
        table[readout.name] = recorded if index in space.learned else space.known(readout)[rows, columns]
    return pd.DataFrame(table)


def bench_sheets(space: Space, trials: Sequence[TrialRow], layouts: dict[int, Layout]) -> dict[str, pd.DataFrame]:
    """Return a workbook's extra sheets: how many wells need each level and, for a single plate, the map of wells."""
    if not trials:
        return {}
    rows, columns = np.array([(trial.left_row, trial.right_row) for trial in trials]).T
    levels = space.named_pairs(rows, columns)
    reagents = {"left or right": np.concatenate([*levels.values()])} if space.symmetric else levels
    counts = [(name, *entry) for name, own in reagents.items() for entry in Counter(own.tolist()).most_common()]
    sheets = {REAGENTS_SHEET: pd.DataFrame(counts, columns=["factor", "level", "wells"])}
    if len({trial.batch for trial in trials}) > 1 or trials[0].batch not in layouts:
        return sheets
    layout = layouts[trials[0].batch]
    contents = dict.fromkeys(layout.controls, "control")
    for trial, *own in zip(trials, *levels.values()):
        contents[trial.well or ""] = "\n".join([trial_name(trial.id), *map(str, own)])
    letters, numbers = ROW_NAMES[: SHAPES[layout.wells][0]], range(1, SHAPES[layout.wells][1] + 1)
    grid = {"row": letters} | {str(n): [contents.get(f"{letter}{n}") for letter in letters] for n in numbers}
    return {MAP_SHEET: pd.DataFrame(grid)} | sheets


def _rounded(value: float | None, sd: float | None) -> float:
    """Round a value to the fourth significant digit of its sd, or of itself if that is smaller."""
    if not value or not sd:
        return np.nan if value is None else value
    return round(value, 3 - int(np.floor(np.log10(min(sd, abs(value))))))
