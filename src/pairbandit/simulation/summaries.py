"""What a sweep leaves behind: tables and a figure."""

import csv
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairbandit._files import replacing
from pairbandit._text import counted
from pairbandit.figures import plots
from pairbandit.figures.statistics import standard_error, t_multiplier
from pairbandit.simulation.job import REPORT, checkpoint_rounds
from pairbandit.simulation.ledger import Ledger
from pairbandit.simulation.spec import Spec
from pairbandit.tables.safe_text import guarded
from pairbandit.tables.writing import write_table

_TUNED_ON = {"held-out": "other instances", "same-instances": "the same instances", "none": ""}
_CURVE_COLUMNS = ["problem", "policy", "round", "mean", "low", "high"]
_MOST_PANELS = 36


@dataclass(frozen=True, eq=False)
class Simulation:
    """`summary` and `curves` are the DataFrames in summary.csv and curves.csv. `failures` has a line for each cause."""

    folder: Path
    summary: Any
    curves: Any
    failures: list[str]

    def runs(self) -> Any:
        """runs.csv, as a DataFrame."""
        texts = dict.fromkeys(["problem", "policy", "setting", "error"], str)
        return pd.read_csv(self.folder / "runs.csv", converters=texts)


def write_outputs(folder: Path, spec: Spec, ledger: Ledger, best: dict[tuple[int, str], int]) -> Simulation:
    failures, contests, rows, curves = _write_runs(folder / "runs.csv", spec, ledger), spec.contests(), [], []
    for (place, label), policy in best.items():
        problem = spec.problems[place]
        names, horizon = {"problem": problem.full_label, "policy": label}, problem.arguments["horizon"]
        regrets, seconds = ledger.regrets_and_seconds(place, policy, REPORT)
        row = names | {
            "setting": spec.policies[policy].point,
            "tuned_on": _TUNED_ON[spec.tuning] if len(contests[label]) > 1 else "",
            "horizon": horizon,
            "runs": len(regrets),
            "failed": spec.repeats - len(regrets),
        }
        figures = [np.nan] * 7
        if len(regrets):
            mean, error = regrets.mean(), standard_error(regrets)
            margin = t_multiplier(len(regrets)) * error
            figures = [mean, error, mean - margin, mean + margin, np.median(regrets), regrets.max()]
            figures.append(np.median(seconds) / horizon * 1e6)  # the median leaves out compilation
            rounds = checkpoint_rounds(horizon, spec.checkpoints)
            curves.append(pd.DataFrame(names | {"round": rounds} | _band(ledger, place, policy)))
        rows.append(row | dict(zip(["mean", "se", "low", "high", "median", "worst", "us_a_round"], figures)))
    table = pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=_CURVE_COLUMNS)
    result = Simulation(folder, pd.DataFrame(rows), table, failures)
    write_table(result.summary, folder / "summary.csv")
    write_table(result.curves, folder / "curves.csv")
    _draw(result, spec)
    return result


def _write_runs(path: Path, spec: Spec, ledger: Ledger) -> list[str]:
    failures = Counter[str]()
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["problem", "policy", "setting", "phase", "repeat", "regret", "seconds", "error"])
        for place, index, *rest, error in ledger.runs():
            problem, policy = spec.problems[place].full_label, spec.policies[index]
            writer.writerow([*map(guarded, (problem, policy.label, policy.point)), *rest, guarded(error or "")])
            if error:
                failures[f"{policy.full_label} on {problem}: {error}"] += 1
    return [f"{counted(count, 'failed run')} of {cause}" for cause, count in failures.items()]


def _band(ledger: Ledger, problem: int, policy: int) -> dict[str, Any]:
    """By Welford's recurrence, so that only one run's curve is in memory."""
    count, mean, squares = 0, np.zeros(()), np.zeros(())
    for count, curve in enumerate(ledger.curves(problem, policy, REPORT), 1):
        step = curve - mean
        mean = mean + step / count
        squares = squares + step * (curve - mean)
    margin = t_multiplier(count) * np.sqrt(np.maximum(squares, 0) / (count * (count - 1))) if count > 1 else np.nan
    return {"mean": mean, "low": mean - margin, "high": mean + margin}


def draw_curve(panel: Any, index: int, label: str, curve: Any) -> None:
    mean = curve["mean"].to_numpy()
    plots.draw_band(panel, index, label, curve["round"].to_numpy(), mean, curve["high"].to_numpy() - mean)
    panel.set(xlabel="Round", ylabel="Regret (mean and 95% interval)")


def _draw(result: Simulation, spec: Spec) -> None:
    problems, labels = list(result.summary["problem"].unique())[:_MOST_PANELS], list(spec.contests())
    figure, panels = plots.panels(len(problems), across=2 if len(problems) in (2, 4) else 3)
    for panel, problem in zip(panels, problems):
        curves = result.curves[result.curves["problem"] == problem]
        for policy, curve in curves.groupby("policy", sort=False):
            draw_curve(panel, labels.index(policy), policy, curve)
        panel.set(title=plots.literal(problem), xlim=(0, None), ylim=(0, None))
        if len(curves):
            panel.legend(frameon=False, fontsize="small")
    if result.summary["tuned_on"].any():
        figure.supxlabel(f"Grids were tuned on {_TUNED_ON[spec.tuning]}.", fontsize="small")
    figure.suptitle(plots.literal(spec.title))
    plots.save_figure(figure, result.folder / "regret.png", result.folder / "regret.pdf")
