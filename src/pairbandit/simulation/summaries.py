"""Writing a sweep's tables: runs.csv, the summary, curves.csv and differences.csv."""

import csv
import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairbandit._files import replacing
from pairbandit._text import counted
from pairbandit.figures.statistics import mean_with_interval, standard_error, t_multiplier
from pairbandit.simulation.drawing import draw_all_curves
from pairbandit.simulation.job import Cell, checkpoint_rounds
from pairbandit.simulation.ledger import Ledger, Record
from pairbandit.simulation.metrics import BUILT_IN, FIXED_COLUMNS, column_of
from pairbandit.simulation.results import Simulation
from pairbandit.simulation.spec import REPORT, Setting, Spec
from pairbandit.tables.safe_text import guarded
from pairbandit.tables.writing import write_table

_TUNED_ON = {"held-out": "other instances", "same-instances": "the same instances", "none": ""}
_CURVE_COLUMNS = ["problem", "policy", "round", "mean", "low", "high"]


class _Columns:
    """The columns that depend on the spec: one for each key of a grid, and one for each metric.

    A grid's key whose name is already taken gets the prefix `problem_` or `policy_`.
    """

    def __init__(self, spec: Spec) -> None:
        self._spec, self.metrics = spec, {column_of(metric): metric for metric in (*BUILT_IN, *spec.metrics)}
        taken = {*FIXED_COLUMNS, *self.metrics, *(f"{name}_se" for name in self.metrics)} - {"horizon"}
        self._grids: list[dict[str, str]] = []
        for kind, settings in (("problem", spec.problems), ("policy", spec.policies)):
            keys = dict.fromkeys(key for setting in settings for key in setting.varied)
            self._grids.append({f"{kind}_{key}" if key in taken else key: key for key in keys})
            taken |= {*self._grids[-1], "horizon"}
        self.grid = [*self._grids[0], *self._grids[1]]

    def point(self, cell: Cell) -> dict[str, Any]:
        """Return the value of each grid column for this problem and policy."""
        settings = self._spec.problems[cell[0]], self._spec.policies[cell[1]]
        sides = zip(self._grids, settings)
        return {name: _plain(setting, key) for grid, setting in sides for name, key in grid.items()}


def _plain(setting: Setting, key: str) -> Any:
    """Return a setting's argument in a form that fits one CSV field. A list or a table becomes JSON."""
    value = (setting.arguments | setting.varied).get(key)
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return json.dumps(value, default=str) if isinstance(value, list | tuple | dict) else value


def write_outputs(
    folder: Path, spec: Spec, ledger: Ledger, best: dict[tuple[int, str], int], listed: list[tuple[Cell, str]]
) -> Simulation:
    """Write a sweep's tables and plot, and return them as a `Simulation`.

    `best` maps each (problem's position, policy's label) to the position of the policy setting to report. `listed` has
    each cell and phase that was run.
    """
    columns, contests, instances = _Columns(spec), spec.contests(), spec.instances(REPORT)
    rows, curves = [], []
    failures = _write_runs(folder / "runs.csv", spec, ledger, listed, columns)
    for (place, label), policy in best.items():
        problem, cell = spec.problems[place], (place, policy)
        names, horizon = {"problem": problem.full_label, "policy": label}, problem.arguments["horizon"]
        records = list(ledger.successes(cell, instances))
        row = names | {
            "setting": spec.policies[policy].point,
            "tuned_on": _TUNED_ON[spec.tuning] if len(contests[label]) > 1 else "",
            "horizon": horizon,
            "runs": len(records),
            "failed": spec.repeats - len(records),
        }
        rows.append(row | _figures(records, horizon, columns.metrics) | columns.point(cell))
        if records:
            rounds = {"round": checkpoint_rounds(horizon, spec.checkpoints)}
            curves.append(pd.DataFrame(names | rounds | _band(ledger, cell, instances) | columns.point(cell)))
    table = pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=_CURVE_COLUMNS + columns.grid)
    result = Simulation(folder, pd.DataFrame(rows), table, failures, spec)
    write_table(result.summary, folder / "summary.csv")
    write_table(result.curves, folder / "curves.csv")
    write_table(result.differences(), folder / "differences.csv")
    for form, name in (("markdown", "summary.md"), ("latex", "summary.tex")):
        with replacing(folder / name) as scratch:
            scratch.write_text(result.table(form), "utf-8")
    draw_all_curves(spec, result.summary, result.curves, folder)
    return result


def _figures(records: list[Record], horizon: int, metrics: dict[str, str]) -> dict[str, float]:
    """Compute the statistics in one row of the summary. A metric's mean is NaN unless every run has that metric."""
    figures = dict.fromkeys(["mean", "se", "low", "high", "median", "worst", "us_a_round"], np.nan)
    if records:
        regrets = np.array([record.regret for record in records])
        paces = [record.seconds / np.fmin(record.metrics.get("samples", horizon), horizon) for record in records]
        pace = np.median(paces) * 1e6  # the median leaves out compilation
        figures = dict(zip(figures, [*mean_with_interval(regrets), np.median(regrets), regrets.max(), pace]))
    for name, metric in metrics.items():
        values = np.array([record.metrics.get(metric, np.nan) for record in records] or [np.nan])
        figures |= {name: values.mean(), f"{name}_se": standard_error(values)}
    return figures


def _write_runs(path: Path, spec: Spec, ledger: Ledger, listed: list[tuple[Cell, str]], columns: _Columns) -> list[str]:
    """Write runs.csv, and return a line of text for each cause of failed runs."""
    failures = Counter[str]()
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        header = ["problem", "policy", "setting", "phase", "repeat", "regret", "seconds", "error"]
        writer.writerow(map(guarded, [*header, *columns.metrics, *columns.grid]))
        for cell, phase in listed:
            problem, policy = spec.problems[cell[0]].full_label, spec.policies[cell[1]]
            instances, point = spec.instances(phase), columns.point(cell).values()
            for record in ledger.records(cell, instances):
                values = [record.metrics.get(metric, np.nan) for metric in columns.metrics.values()]
                row = [problem, policy.label, policy.point, phase, record.instance - instances.start]
                row += [record.regret, record.seconds, record.error, *(None if np.isnan(v) else v for v in values)]
                writer.writerow([guarded(value) if isinstance(value, str) else value for value in (*row, *point)])
                if record.error:
                    failures[f"{policy.full_label} on {problem}: {record.error}"] += 1
    return [f"{counted(count, 'failed run')} of {cause}" for cause, count in failures.items()]


def _band(ledger: Ledger, cell: Cell, instances: range) -> dict[str, Any]:
    """Compute the mean regret curve and its 95% interval. Welford's recurrence keeps only one run's curve in memory."""
    count, mean, squares = 0, np.zeros(()), np.zeros(())
    for count, curve in enumerate(ledger.curves(cell, instances), 1):
        step = curve - mean
        mean = mean + step / count
        squares = squares + step * (curve - mean)
    margin = t_multiplier(count) * np.sqrt(np.maximum(squares, 0) / (count * (count - 1))) if count > 1 else np.nan
    return {"mean": mean, "low": mean - margin, "high": mean + margin}
