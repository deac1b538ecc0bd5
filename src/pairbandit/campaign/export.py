"""A campaign's results, controls and recordings as DataFrames."""

import numpy as np
import pandas as pd

from pairbandit.campaign.spaces import load_space
from pairbandit.campaign.store import ResultRow, Store
from pairbandit.campaign.trial_names import run_name, trial_name
from pairbandit.planning.snapshot import Snapshot
from pairbandit.searchspace.factors import as_number


class RunNames(tuple[str, ...]):
    """A tuple that is never copied. pandas deep-copies a table's `attrs` at every step, which is needless for it."""

    def __deepcopy__(self, memo: object) -> "RunNames":
        return self


def results_table(store: Store) -> pd.DataFrame:
    space, times, notes = load_space(store), store.recordings(), store.notes()
    trials = {trial.id: trial for trial in store.trials()}
    runs: dict[int, dict[int, ResultRow]] = {}
    for result in store.results():
        runs.setdefault(result.run, {})[result.readout] = result
    lasts = [list(run.values())[-1] for run in runs.values()]
    rows, columns = np.array([(last.left_row, last.right_row) for last in lasts], np.int64).reshape(-1, 2).T
    table: dict[str, object] = {"trial": [last.trial and trial_name(last.trial) for last in lasts]}
    wells = [(trials[last.trial].well if last.trial else None) or notes.get((last.run, "well")) for last in lasts]
    if any(wells):
        table["well"] = wells
    table |= {name: levels.tolist() for name, levels in space.named_pairs(rows, columns).items()}
    for index, readout in enumerate(space.readouts):
        if index in space.learned:
            cells = [_cell(run, index) for run in runs.values()]
            table[readout.name] = np.array(cells, object if any(isinstance(cell, str) for cell in cells) else float)
        else:
            table[readout.name] = space.known(readout)[rows, columns]
    table["status"] = ["failed" if _has_failed(run) else "measured" for run in runs.values()]
    table["batch"] = pd.array([trials[last.trial].batch if last.trial else None for last in lasts], "Int64")
    table["recording"] = [last.recording for last in lasts]
    table["recorded_at"] = [times[last.recording or 0] for last in lasts]
    for name in dict.fromkeys(name for _, name in notes if name != "well"):
        texts = [notes.get((run, name)) for run in runs]
        numbers = [text and as_number(text) for text in texts]
        is_text = any(isinstance(number, str) for number in numbers)
        column = np.array(texts if is_text else numbers, object)
        has_gaps_among_counts = {type(note) for note in column} == {int, type(None)}
        table[f"{name} (note)" if name in table else name] = (
            pd.array(column, "Int64") if has_gaps_among_counts else column
        )
    frame = pd.DataFrame(table).infer_objects()
    frame.attrs["runs"] = RunNames(map(run_name, runs))
    return frame


def _has_failed(run: dict[int, ResultRow]) -> bool:
    return all(result.has_failed for result in run.values())


def _cell(run: dict[int, ResultRow], readout: int) -> float | str:
    """Return a run's result for one readout, or NaN if there is none or the whole run failed.

    A censored value is text, such as <5. So is a failure of only this readout, which the run's status does not show.
    """
    result = run.get(readout)
    if result is None or _has_failed(run):
        return np.nan
    return result.text if result.censoring or result.value is None else result.value


def controls_table(state: Snapshot) -> pd.DataFrame:
    rows = [
        (state.plates.name(own.plate), own.well, own.name, "blank" if own.is_blank else "standard",
         state.space.readouts[own.readout].name, own.value)
        for own in state.plates.readings
    ]  # fmt: skip
    return pd.DataFrame(rows, columns=["plate", "well", "name", "kind", "readout", "value"])


def recordings_table(store: Store) -> pd.DataFrame:
    sources = store.recording_sources()
    rows = [
        (number, time, sources[number], sum(store.run_counts(number))) for number, time in store.recordings().items()
    ]
    return pd.DataFrame(rows, columns=["recording", "recorded_at", "source", "runs"])
