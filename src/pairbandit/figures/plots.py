"""Curves with confidence bands, drawn without touching Matplotlib's global state."""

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


def panels(count: int, across: int = 2) -> tuple[Any, list[Any]]:
    from matplotlib.figure import Figure

    across = min(count, across)
    down = -(-count // across)
    figure = Figure(figsize=(5.6 * across, 4.0 * down), layout="constrained")
    axes = [figure.add_subplot(down, across, index + 1) for index in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, axes


def literal(text: str) -> str:
    """Users' text, kept from being read as mathematics or as a hidden label."""
    return text.replace("$", r"\$").replace("_", " _", text.startswith("_"))


def style(index: int) -> dict[str, str]:
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _LINES[index % len(_LINES)]}


def draw_band(panel: Any, index: int, label: str, x: Array, mean: Array, margin: Array) -> None:
    panel.plot(x, mean, label=literal(label), linewidth=1.8, **style(index))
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
    """Each entry has a row for each run. The bands are 95% intervals of the mean."""
    figure, (panel,) = panels(1)
    for index, (label, runs) in enumerate(curves.items()):
        margin = t_multiplier(len(runs)) * standard_error(runs)
        draw_band(panel, index, label, np.arange(1, runs.shape[1] + 1), runs.mean(axis=0), margin)
    panel.set(xlabel=x_label, ylabel=y_label, xlim=(0, None), ylim=(0, None))
    panel.legend(frameon=False)
    save_figure(figure, path)
