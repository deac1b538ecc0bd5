"""The map of all pairs as interactive charts, for a screen that is too large for a labelled table."""

import numpy as np

from pairbandit._types import Array
from pairbandit.planning.snapshot import Snapshot
from pairbandit.report.charts import SECOND, Chart, Spec, axis, literals, packed
from pairbandit.report.map_layers import Layer, colours
from pairbandit.report.words import side_noun

#: At most this many items of each side are shown.
MOST_ITEMS = 1000
#: A lone cell is too small to see, so up to this many results are drawn as squares.
_MOST_SQUARES = 5000
_COLOUR_STEPS = 41
_NAMES = "%{y}<br>%{x}"


class MapCharts:
    def __init__(self, state: Snapshot, orders: list[Array]) -> None:
        """`orders` has, for each side, the items to show in their order. The layers must cover just these."""
        self._state, self._shown = state, np.ix_(*orders)
        self._left, self._right = (literals(side.ids[order]) for side, order in zip(state.space.sides, orders))

    def of(self, layers: list[Layer]) -> list[Chart]:
        """Return a chart for each layer. The predictions come first, since few pairs of a large screen are measured."""
        measured, *modelled = layers
        in_play = self._state.in_play()[self._shown]
        traces = {layer.name: [self._heatmap(layer, np.where(in_play, layer.values, np.nan))] for layer in modelled}
        is_sparse = np.count_nonzero(~np.isnan(measured.values)) <= _MOST_SQUARES
        traces[measured.name] = [
            self._squares(measured) if is_sparse else self._heatmap(measured, measured.values),
            self._marks("pending", self._state.pending, "circle-open"),
            self._marks("failed", self._state.failed, "x"),
        ]
        return [Chart(name, data, self._layout()) for name, data in traces.items()]

    def _layout(self) -> Spec:
        left, right = map(side_noun, self._state.space.sides)
        ticks = {"type": "category", "showgrid": False, "tickfont": {"size": 10}}
        height, width = len(self._left), len(self._right)
        return {
            "height": 520 + _room_for(self._right),
            "margin": {"l": _room_for(self._left), "b": _room_for(self._right)},
            "plot_bgcolor": "#eef1f3",
            "yaxis": axis(left, categoryarray=self._left, range=[height - 0.5, -0.5], **ticks),
            "xaxis": axis(right, categoryarray=self._right, range=[-0.5, width - 0.5], tickangle=-90, **ticks),
        }

    def _heatmap(self, layer: Layer, table: Array) -> Spec:
        trace = {"type": "heatmap", "x": self._right, "y": self._left, "z": packed(table)}
        shades = {"zmin": layer.axis.least, "zmax": layer.axis.most, "colorscale": _colours(layer), "showscale": False}
        return trace | shades | _hovering(layer, "z") | {"hoverongaps": False}

    def _squares(self, layer: Layer) -> Spec:
        table = layer.values
        values = table[~np.isnan(table)]
        marker = {"symbol": "square", "size": 6, "color": values.tolist(), "colorscale": _colours(layer)}
        style = {"marker": marker | {"cmin": layer.axis.least, "cmax": layer.axis.most}, "showlegend": False}
        return self._points(~np.isnan(table)) | style | _hovering(layer, "marker.color")

    def _marks(self, name: str, pairs: Array, symbol: str) -> Spec:
        marked = np.zeros(self._state.space.shape, bool)
        marked[*pairs.T] = True
        style = {"marker": {"symbol": symbol, "color": SECOND, "size": 7}, "hovertemplate": _NAMES, "showlegend": True}
        return self._points(marked[self._shown]) | style | {"name": name}

    def _points(self, marked: Array) -> dict[str, object]:
        rows, columns = np.nonzero(marked)
        return {"mode": "markers", "x": [self._right[j] for j in columns], "y": [self._left[i] for i in rows]}


def _colours(layer: Layer) -> list[tuple[float, str]]:
    """Return a Plotly colour scale. Plotly has no logarithmic one, so for that the steps crowd at the low end."""
    shares, (least, most, is_log) = np.linspace(0, 1, _COLOUR_STEPS), layer.axis
    stops = (np.geomspace(least, most, len(shares)) - least) / (most - least) if is_log and most > least else shares
    return [(stop, colour) for stop, (colour, _) in zip(stops.tolist(), colours(shares, layer.ramp))]


def _room_for(names: list[str]) -> int:
    """Estimate the margin that these labels need, in pixels. Plotly can measure it, but only by drawing twice."""
    return min(7 * max(map(len, names)), 240) + 50


def _hovering(layer: Layer, key: str) -> dict[str, object]:
    return {"name": layer.name, "hovertemplate": f"{_NAMES}<br>%{{{key}:.3~g}}"}
