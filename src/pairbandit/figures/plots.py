"""Curves with confidence bands, drawn without touching Matplotlib's global state."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pairbandit._files import replacing
from pairbandit._types import Array, PathLike
from pairbandit.errors import InvalidInputError
from pairbandit.figures.statistics import standard_error, t_multiplier

# Okabe and Ito's colours, with line styles so that the curves also differ in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_LINES = ("-", "--", "-.", ":")
_FORMATS = (".png", ".pdf", ".svg")
#: Matches $mathematics$ in a label. As in Pandoc, no space may be just inside the dollars, nor a digit just after
#: them. So "$5 to $10" is text.
_MATHEMATICS = re.compile(r"(\$[^\s$](?:[^$]*[^\s$])?\$(?!\d))")
#: The most entries in one column of a legend.
_LEGEND_ROWS = 18
#: The greatest width, in inches, to which a figure grows to fit its legends.
_WIDEST = 200


def panels(count: int, across: int = 2) -> tuple[Any, list[Any]]:
    """Return a new figure and its `count` axes, laid out in rows of `across`."""
    from pairbandit.figures.publishable import PublishableFigure

    across = min(count, across)
    down = -(-count // across)
    figure = PublishableFigure(figsize=(5.6 * across, 4.0 * down), layout="constrained")
    axes = [figure.add_subplot(down, across, index + 1) for index in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, axes


def label_text(text: str) -> str:
    """Escape a user's text for Matplotlib, so that only well-formed $mathematics$ is typeset as mathematics.

    A leading underscore gets a space before it, since Matplotlib leaves such labels out of a legend.
    """
    parts = _MATHEMATICS.split(text)
    parts = [part if place % 2 and _parses(part) else part.replace("$", r"\$") for place, part in enumerate(parts)]
    return (" " if text.startswith("_") else "") + "".join(parts)


def _parses(mathematics: str) -> bool:
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(mathematics)
    except (ValueError, RecursionError):
        return False
    return True


def log_y(panel: Any) -> None:
    """Make the y axis logarithmic. The means set its lower limit, so a band that reaches zero runs off the bottom."""
    panel.set_yscale("log")
    means = [value for line in panel.lines for value in line.get_ydata() if value > 0]
    if means:
        panel.set_ylim(bottom=min(means) / 2)


def legend_beside(panel: Any, title: str | None = None) -> None:
    """Put the legend outside the axes, so that it covers no curve."""
    if labels := panel.get_legend_handles_labels()[1]:
        _make_room(panel.figure, panel.legend(loc="upper left", bbox_to_anchor=(1, 1), title=title, **_look(labels)))


def shared_legend(figure: Any) -> None:
    """Put one legend for all of a figure's panels beside them."""
    lines = {line.get_label(): line for panel in figure.axes for line in panel.get_legend_handles_labels()[0]}
    if lines:
        _make_room(figure, figure.legend(lines.values(), lines, loc="outside right center", **_look(list(lines))))


def _look(labels: list[str]) -> dict[str, Any]:
    return {"frameon": False, "fontsize": "small", "ncols": -(-len(labels) // _LEGEND_ROWS)}


def _make_room(figure: Any, legend: Any) -> None:
    """Widen the figure by the legend's width. A figure that the user made keeps its size."""
    from pairbandit.figures.publishable import PublishableFigure

    if isinstance(figure, PublishableFigure):
        figure.set_figwidth(min(figure.get_figwidth() + legend.get_window_extent().width / figure.dpi, _WIDEST))


def style(index: int) -> dict[str, str]:
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _LINES[index % len(_LINES)]}


def draw_band(panel: Any, index: int, label: str, x: Array, mean: Array, margin: Array) -> None:
    panel.plot(x, mean, label=label_text(label), linewidth=1.8, **style(index))
    panel.fill_between(x, mean - margin, mean + margin, color=style(index)["color"], alpha=0.15, linewidth=0)


def check_picture_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in _FORMATS:
        raise InvalidInputError(f"cannot tell the format of {path}: end its name with one of {', '.join(_FORMATS)}")


def save_figure(figure: Any, *paths: PathLike) -> None:
    for path in paths:
        check_picture_path(path)
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=150)


def draw_mean_curves(curves: Mapping[str, Array], path: PathLike, x_label: str, y_label: str) -> None:
    """Save a plot of each label's mean curve, with a 95% interval of the mean. Each array has a row for each run."""
    figure, (panel,) = panels(1)
    for index, (label, runs) in enumerate(curves.items()):
        margin = t_multiplier(len(runs)) * standard_error(runs)
        draw_band(panel, index, label, np.arange(1, runs.shape[1] + 1), runs.mean(axis=0), margin)
    panel.set(xlabel=x_label, ylabel=y_label, xlim=(0, None), ylim=(0, None))
    legend_beside(panel)
    save_figure(figure, path)
