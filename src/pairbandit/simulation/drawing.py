"""The plots of a sweep's results."""

from pathlib import Path
from typing import Any

import numpy as np

from pairbandit.figures import plots
from pairbandit.figures.labels import label_text
from pairbandit.figures.statistics import t_multiplier
from pairbandit.figures.styles import MARKERS, Style, styles_of
from pairbandit.simulation.metrics import BUILT_IN
from pairbandit.simulation.spec import Spec

_MOST_PANELS = 36


def policy_styles(spec: Spec) -> dict[str, Style]:
    """Return the style of each reported policy, by its label."""
    return styles_of({label: spec.policies[places[0]].name.lower() for label, places in spec.contests().items()})


def styles_of_lines(styles: dict[str, Style], policies: list[str]) -> list[Style]:
    """Return a style for each line, given its policy. If a policy has several lines, their markers tell them apart."""
    if len(set(policies)) == len(policies):
        return [styles[policy] for policy in policies]
    turns = (policies[:place].count(policy) for place, policy in enumerate(policies))
    return [{**styles[policy], "marker": MARKERS[turn % len(MARKERS)]} for policy, turn in zip(policies, turns)]


def draw_curve(panel: Any, style: Style, label: str, curve: Any) -> None:
    mean = curve["mean"].to_numpy()
    plots.draw_band(panel, style, label, curve["round"].to_numpy(), mean, curve["high"].to_numpy() - mean)
    panel.set(xlabel="Round", ylabel="Regret (95% interval)")


def draw_points(panel: Any, styles: dict[str, Style], rows: Any, x: str, y: str) -> None:
    """Plot the metric `y` against the grid value `x`, with 95% intervals.

    `rows` are rows of the summary, with an added column `line` that names the line on which each belongs.
    """
    mean, error = ("mean", "se") if y == "regret" else (y, f"{y}_se")
    is_number = not any(isinstance(value, str) for value in rows[x])
    lines = list(rows[rows[mean].notna()].groupby("line", sort=False))
    for (label, line), style in zip(lines, styles_of_lines(styles, [line["policy"].iloc[0] for _, line in lines])):
        line = line.sort_values(x) if is_number else line
        places = line[x].to_numpy(float) if is_number else [label_text(str(value)) for value in line[x]]
        margins = line[error].to_numpy() * np.array([t_multiplier(runs) for runs in line["runs"]])
        values = line[mean].to_numpy()
        lows = plots.lower_ends(values, margins) if is_never_negative(y) else values - margins
        plots.draw_line(panel, style, label, places, values)
        panel.vlines(places, lows, values + margins, color=style["color"], linewidth=1)
    panel.set(xlabel=label_text(x), ylabel=f"{y.replace('_', ' ').capitalize()} (95% interval)")


def is_never_negative(metric: str) -> bool:
    return metric in ("regret", *BUILT_IN)


def draw_all_curves(spec: Spec, summary: Any, curves: Any, folder: Path) -> None:
    """Write regret.png and regret.pdf, with a panel for each problem and a curve for each policy."""
    problems, styles = list(summary["problem"].unique())[:_MOST_PANELS], policy_styles(spec)
    figure, panels = plots.panels(len(problems), across=2 if len(problems) in (2, 4) else 3)
    for panel, problem in zip(panels, problems):
        for policy, curve in curves[curves["problem"] == problem].groupby("policy", sort=False):
            draw_curve(panel, styles[policy], policy, curve)
        panel.set_xlim(left=0)
        plots.set_title(panel, problem)
        plots.start_at_zero(panel)
    tuned_on = max(summary["tuned_on"])
    plots.shared_legend(figure, f"Grids were tuned on {tuned_on}." if tuned_on else None)
    if spec.title:
        figure.suptitle(label_text(spec.title, plots.LETTERS * min(len(problems), 2) - 4), fontsize="medium")
    plots.save_figure(figure, folder / "regret.png", folder / "regret.pdf")
