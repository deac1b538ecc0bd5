"""The plots of a sweep's results."""

from pathlib import Path
from typing import Any

import numpy as np

from pairbandit.figures import plots
from pairbandit.figures.statistics import t_multiplier

_MOST_PANELS = 36


def draw_curve(panel: Any, index: int, label: str, curve: Any) -> None:
    mean = curve["mean"].to_numpy()
    plots.draw_band(panel, index, label, curve["round"].to_numpy(), mean, curve["high"].to_numpy() - mean)
    panel.set(xlabel="Round", ylabel="Regret (mean and 95% interval)")


def draw_points(panel: Any, rows: Any, x: str, y: str) -> None:
    """Plot the metric `y` against the grid value `x`, with 95% intervals.

    `rows` are rows of the summary, with an added column `line` that names the line on which each belongs.
    """
    mean, error = ("mean", "se") if y == "regret" else (y, f"{y}_se")
    is_number = not any(isinstance(value, str) for value in rows[x])
    for index, (label, line) in enumerate(rows[rows[mean].notna()].groupby("line", sort=False)):
        line = line.sort_values(x) if is_number else line
        places = line[x].to_numpy(float) if is_number else [plots.label_text(str(value)) for value in line[x]]
        margins = line[error].to_numpy() * np.array([t_multiplier(runs) for runs in line["runs"]])
        values, style = line[mean].to_numpy(), plots.style(index)
        panel.plot(places, values, marker="o", label=plots.label_text(label), **style)
        panel.vlines(places, values - margins, values + margins, color=style["color"], linewidth=1)
    panel.set(xlabel=plots.label_text(x), ylabel=f"{y.replace('_', ' ').capitalize()} (mean and 95% interval)")


def draw_all_curves(summary: Any, curves: Any, title: str, folder: Path) -> None:
    """Write regret.png and regret.pdf, with a panel for each problem and a curve for each policy."""
    problems, labels = list(summary["problem"].unique())[:_MOST_PANELS], list(summary["policy"].unique())
    figure, panels = plots.panels(len(problems), across=2 if len(problems) in (2, 4) else 3)
    for panel, problem in zip(panels, problems):
        for policy, curve in curves[curves["problem"] == problem].groupby("policy", sort=False):
            draw_curve(panel, labels.index(policy), policy, curve)
        panel.set(title=plots.label_text(problem), xlim=(0, None), ylim=(0, None))
    plots.shared_legend(figure)
    if tuned_on := max(summary["tuned_on"]):
        figure.supxlabel(f"Grids were tuned on {tuned_on}.", fontsize="small")
    figure.suptitle(plots.label_text(title))
    plots.save_figure(figure, folder / "regret.png", folder / "regret.pdf")
