"""The map as a table, with every name and every number, for a screen that is small enough."""

import math
from itertools import groupby, pairwise, product
from typing import NamedTuple

import numpy as np

from pairbandit._text import LIMIT_SIGNS
from pairbandit._types import Array
from pairbandit.planning.snapshot import Snapshot
from pairbandit.report.map_layers import Layer, colours, item_orders
from pairbandit.searchspace.side import Side

_MOST_PAIRS, _MOST_COLUMNS = 6000, 40
#: Widths in pixels: of a printed page, of a digit, of a letter, and of the longest name before it wraps.
_PAGE, _DIGIT, _LETTER, _WIDEST_NAME = 810, 7, 6.2, 150
_NARROWEST_CELL, _WIDEST_CELL, _GAP, _FEWEST_COLUMNS = 20, 44, 10, 4


class Cell(NamedTuple):
    text: str
    colour: str | None
    classes: str


class Label(NamedTuple):
    text: str
    span: int


class MapRow(NamedTuple):
    """One row of the map: the `labels` that start in it, and a list of `cells` for each layer."""

    labels: list[Label]
    cells: list[list[Cell]]


class Fit(NamedTuple):
    """How the map fits a page: the `layers` side by side, the `columns` in each, and a `cell`'s width in pixels."""

    layers: int
    columns: int
    cell: int


class MapTable(NamedTuple):
    """One part of the map that fits the width of a page.

    Attributes:
        down: The names of the factors that run down.
        heads: A row of labels for each factor that runs across.
        groups: The rows, grouped by the first factor that runs down.
    """

    layers: list[Layer]
    down: list[str]
    heads: dict[str, list[Label]]
    groups: list[list[MapRow]]
    width: int
    fit: Fit


def fits_table(state: Snapshot) -> bool:
    return (
        not state.space.is_searched and len(state.space.arms) <= _MOST_PAIRS and min(state.space.shape) <= _MOST_COLUMNS
    )


def map_tables(state: Snapshot, layers: list[Layer]) -> list[MapTable]:
    """Lay the map out as tables, with the longer side running down.

    The layers go side by side if they fit a page. Otherwise they follow each other, each in as many parts as it needs.
    """
    orders, step = item_orders(state), 1 if state.space.shape[0] >= state.space.shape[1] else -1
    (down, across), (rows, columns) = state.space.sides[::step], orders[::step]
    cells = [_cells(state, layer)[np.ix_(*orders)].transpose((0, 1)[::step]).tolist() for layer in layers]
    labels = _labels(down, rows)
    starts = [*labels[0], len(rows)] if len(down.factors) > 1 else [0, len(rows)]
    fit = _fit(down, len(columns), len(layers), max(len(cell.text) for table in cells for row in table for cell in row))
    tables = []
    for first, left in product(range(0, len(layers), fit.layers), range(0, len(columns), fit.columns)):
        shown, part = slice(first, first + fit.layers), slice(left, left + fit.columns)
        heads = {f.name: list(own.values()) for f, own in zip(across.factors, _labels(across, columns[part]))}
        lines = [
            MapRow([own[row] for own in labels if row in own], [table[row][part] for table in cells[shown]])
            for row in range(len(rows))
        ]
        groups = [lines[start:end] for start, end in pairwise(starts)]
        tables.append(MapTable(layers[shown], [f.name for f in down.factors], heads, groups, len(columns[part]), fit))
    return tables


def _fit(down: Side, columns: int, layers: int, digits: int) -> Fit:
    names = sum(min(_LETTER * max(map(len, [f.name, *f.ids])) + 10, _WIDEST_NAME) for f in down.factors)
    cell = max(_DIGIT * digits + 4, _NARROWEST_CELL)
    together = layers if names + layers * (columns * cell + _GAP) <= _PAGE else 1
    room = (_PAGE - names) / together - _GAP
    parts = math.ceil(columns / max(room // cell, _FEWEST_COLUMNS))
    each = math.ceil(columns / parts)
    return Fit(together, each, int(max(cell, min(room / each, _WIDEST_CELL))))


def _labels(side: Side, items: Array) -> list[dict[int, Label]]:
    """Return each factor's labels, by the position at which they start.

    A label spans the consecutive items that agree on this factor and on all the factors before it.
    """
    levels, labels = side.levels[items].tolist(), []
    for depth, factor in enumerate(side.factors, 1):
        own, start = {}, 0
        for shared, run in groupby(item[:depth] for item in levels):
            own[start] = Label(factor.ids[shared[-1]], len(list(run)))
            start += own[start].span
        labels.append(own)
    return labels


def _cells(state: Snapshot, layer: Layer) -> Array:
    is_measured, has_value = layer.name == "Measured", ~np.isnan(layer.values)
    marks, signs = np.full((2, *state.space.shape), "", object)
    if is_measured:
        marks[*state.failed.T], marks[*state.pending.T] = "failed", "pending"
        marks = np.where(marks == "", marks.T, marks) if state.space.symmetric else marks
        signs[*state.focus.pairs.T] = np.array(LIMIT_SIGNS, object)[state.focus.censoring]
        signs[state.focus.counts_at(*np.indices(signs.shape)) > 1] = ""
    marks[~state.in_play() & (marks == "") & ~(has_value & is_measured)] = "out"
    cells = np.empty(state.space.shape, object)
    painted = iter(colours(layer.axis.shares(layer.values[has_value]), layer.ramp))
    for place, value in np.ndenumerate(layer.values):
        colour, is_dark = next(painted) if has_value[place] else (None, False)
        text = signs[place] + layer.numerals.bare(value, is_brief=True)
        if marks[place] == "out":
            colour, is_dark, text = None, False, ""
        cells[place] = Cell(text, colour, " ".join(filter(None, [marks[place], "dark" * is_dark])))
    return cells
