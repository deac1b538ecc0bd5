"""Curves with confidence bands, drawn without touching Matplotlib's global state.

A panel is as wide as a journal's column, so its words are printed at the size at which they are drawn.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pairbandit._files import replacing
from pairbandit._types import Array, PathLike
from pairbandit.errors import InvalidInputError
from pairbandit.figures.labels import label_text
from pairbandit.figures.statistics import standard_error, t_multiplier
from pairbandit.figures.styles import Style, styles_of

#: In inches: a panel's width and height, and how far below its axes the legend starts.
COLUMN, _HEIGHT, _BELOW = 3.3, 2.4, 0.38
#: The size of the words in points, and the letters that fit across a panel.
_POINTS, LETTERS = 8, 42
_FORMATS = (".png", ".pdf", ".svg")


def panels(count: int, across: int = 2, width: float = COLUMN) -> tuple[Any, list[Any]]:
    """Return a new figure and its `count` axes, laid out in rows of `across`. Each is `width` inches wide."""
    from pairbandit.figures.publishable import PublishableFigure

    across = min(count, across)
    down = -(-count // across)
    size = (width * across, _HEIGHT * (width / COLUMN) ** 0.5 * down)
    figure = PublishableFigure(figsize=size, layout="constrained")
    axes = [figure.add_subplot(down, across, index + 1) for index in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
        panel.tick_params(which="both", labelsize=_POINTS)
        for text in (panel.xaxis.label, panel.yaxis.label, panel.xaxis.offsetText, panel.yaxis.offsetText):
            text.set_fontsize(_POINTS)
    return figure, axes


def set_title(panel: Any, title: str) -> None:
    panel.set_title(label_text(title, LETTERS), fontsize=_POINTS + 1 if _is_ours(panel.figure) else None)


def log_y(panel: Any) -> None:
    """Make the y axis logarithmic. The means set its lower limit, so a band that reaches zero runs off the bottom."""
    panel.set_yscale("log")
    means = [value for line in panel.lines for value in line.get_ydata() if value > 0]
    if means:
        panel.set_ylim(bottom=min(means) / 2)


def add_legend(panel: Any, title: str | None = None) -> None:
    """Put the legend below the axes, where it covers no curve. In a figure that the user made, it goes within them."""
    from matplotlib.transforms import ScaledTranslation

    figure = panel.figure
    if not panel.get_legend_handles_labels()[1]:
        return
    if not _is_ours(figure):
        panel.legend(fontsize="small", title=title)
        return
    below = panel.transAxes + ScaledTranslation(-0.2, -_BELOW, figure.dpi_scale_trans)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below, "title": title}
    room = figure.get_figwidth() / panel.get_gridspec().ncols - 0.2
    _fitted(figure, room, len(panel.lines), lambda **look: panel.legend(**place, **look), len(figure.axes))


def shared_legend(figure: Any, title: str | None = None) -> None:
    """Put one legend for all of a figure's panels below them."""

    def made(**look: Any) -> Any:
        figure.legends.clear()
        return figure.legend(lines.values(), lines, loc="outside lower center", title=title, **look)

    lines = {line.get_label(): line for panel in figure.axes for line in panel.get_legend_handles_labels()[0]}
    if lines:
        _fitted(figure, figure.get_figwidth() - 0.2, len(lines), made)


def _fitted(figure: Any, room: float, entries: int, made: Callable[..., Any], sharing: int = 1) -> None:
    """Make a legend with as many columns as fit in `room` inches, and make the figure taller by its height.

    `sharing` is the number of panels that have a legend each.
    """
    look = {"frameon": False, "fontsize": _POINTS, "title_fontsize": _POINTS, "handlelength": 3, "columnspacing": 1}
    for columns in range(min(entries, 6), 0, -1):
        box = made(ncols=-(-entries // -(-entries // columns)), borderaxespad=0, **look).get_window_extent()
        if box.width / figure.dpi <= room:
            break
    rows = figure.axes[0].get_gridspec().nrows if sharing > 1 else 1
    figure.set_figheight(figure.get_figheight() + box.height / figure.dpi * rows / sharing)


def _is_ours(figure: Any) -> bool:
    from pairbandit.figures.publishable import PublishableFigure

    return isinstance(figure, PublishableFigure)


def draw_line(panel: Any, style: Style, label: str, x: Any, y: Array, **more: Any) -> None:
    panel.plot(x, y, label=label_text(label, LETTERS - 6), linewidth=1.3, markersize=3.5, **style, **more)


def draw_band(panel: Any, style: Style, label: str, x: Array, mean: Array, margin: Array) -> None:
    """Draw a curve with its interval, which stops at 0 unless the mean itself is negative."""
    draw_line(panel, style, label, x, mean, markevery=(0.04 * (1 + len(panel.lines) % 5), 0.2))
    panel.fill_between(x, lower_ends(mean, margin), mean + margin, color=style["color"], alpha=0.15, linewidth=0)


def lower_ends(mean: Array, margin: Array) -> Array:
    return np.where(mean < 0, mean - margin, np.maximum(mean - margin, 0.0))


def start_at_zero(panel: Any) -> None:
    """Start the y axis at 0, unless a line goes below that."""
    if all(np.nanmin(line.get_ydata(), initial=0) >= 0 for line in panel.lines):
        panel.set_ylim(bottom=0)


def check_picture_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in _FORMATS:
        raise InvalidInputError(f"cannot tell the format of {path}: end its name with one of {', '.join(_FORMATS)}")


def save_figure(figure: Any, *paths: PathLike) -> None:
    for path in paths:
        check_picture_path(path)
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=200)


def draw_mean_curves(curves: Mapping[str, Array], path: PathLike, x_label: str, y_label: str) -> None:
    """Save a plot of each policy's mean curve, with a 95% interval of the mean. Each array has a row for each run."""
    (figure, (panel,)), styles = panels(1, width=1.5 * COLUMN), styles_of({label: label for label in curves})
    for label, runs in curves.items():
        margin = t_multiplier(len(runs)) * standard_error(runs)
        draw_band(panel, styles[label], label, np.arange(1, runs.shape[1] + 1), runs.mean(axis=0), margin)
    panel.set(xlabel=x_label, ylabel=y_label, xlim=(0, None), ylim=(0, None))
    add_legend(panel)
    save_figure(figure, path)
