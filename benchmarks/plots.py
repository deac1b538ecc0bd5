"""Draws the plots of docs/benchmarks.md from its own tables, so that each figure is written in one place."""

import re
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from pairbandit.figures.styles import numbered_style

DOCS = Path(__file__).parent.parent / "docs"


def table_above(picture: str) -> pd.DataFrame:
    """Return the table that stands just before this picture on the page."""
    page = (DOCS / "benchmarks.md").read_text("utf-8").replace("`", "")
    lines = re.search(rf"((?:^\|.*\n)+)\n!\[[^]]*\]\(images/{picture}\)", page, re.MULTILINE)[1].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return pd.DataFrame(rows, columns=header)


def draw(picture: str, names: str, columns: slice, axis: str, scale: str = "linear") -> None:
    """Draw a line for each row, with a mark for each of its `columns`. `names` is a format of the row's headers."""
    table = table_above(picture)
    figure = Figure(figsize=(7, 1.5 + 0.3 * len(table)), layout="constrained")
    axes, labels = figure.subplots(), [names.format_map(row) for row in table.to_dict("records")]
    for number, column in enumerate(table.columns[columns]):
        axes.plot(pd.to_numeric(table[column]), labels, label=column, **numbered_style(number) | {"linestyle": ""})
    axes.set(xlabel=axis, xscale=scale, xlim=(0, None) if scale == "linear" else None, axisbelow=True)
    axes.invert_yaxis()
    axes.grid(color="0.9")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(DOCS / "images" / picture, dpi=110)


if __name__ == "__main__":
    draw("benchmark-losses.png", "{Screen}", slice(1, 5), "Loss of the answer (lower is better)")
    draw("benchmark-clicks.png", "{Policy}", slice(1, 4), "Click rate (higher is better)")
    draw("benchmark-settings.png", "{Setting}, noise {Noise}", slice(3, 6), "Regret (lower is better)", "log")
