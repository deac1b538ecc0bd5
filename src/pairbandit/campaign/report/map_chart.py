"""The map as charts to point at and zoom into, for a screen with too many pairs to label."""

import numpy as np

from pairbandit._types import Array
from pairbandit.campaign.report.charts import SECOND, Chart, Spec, axis, literals, packed
from pairbandit.campaign.report.map_layers import Layer, item_orders
from pairbandit.campaign.report.words import side_noun
from pairbandit.campaign.snapshot import Snapshot

#: The first so many items of a side are shown.
MOST_ITEMS = 1000
#: A lone cell is too small to see, so up to this many results are drawn as squares.
_MOST_SQUARES = 5000
_NAMES = "%{y}<br>%{x}"


class MapCharts:
    def __init__(self, state: Snapshot) -> None:
        orders = [order[:MOST_ITEMS] for order in item_orders(state)]
        self._state, self._shown = state, np.ix_(*orders)
        self._left, self._right = (literals(side.ids[order]) for side, order in zip(state.space.sides, orders))

    def of(self, layers: list[Layer]) -> list[Chart]:
        """The predictions come first, as few of so many pairs are ever measured."""
        measured, *modelled = layers
        in_play = self._state.in_play()
        traces = {layer.name: [self._heatmap(layer, np.where(in_play, layer.values, np.nan))] for layer in modelled}
        is_sparse = np.count_nonzero(self._state.counts) <= _MOST_SQUARES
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
            "height": 600,
            "plot_bgcolor": "#eef1f3",
            "yaxis": axis(left, categoryarray=self._left, range=[height - 0.5, -0.5], **ticks),
            "xaxis": axis(right, categoryarray=self._right, range=[-0.5, width - 0.5], tickangle=-90, **ticks),
        }

    def _heatmap(self, layer: Layer, table: Array) -> Spec:
        values = table[self._shown]
        trace = {"type": "heatmap", "x": self._right, "y": self._left, "hoverongaps": False, "showscale": False}
        least, most = _coloured(layer, np.array(layer.axis[:2])).tolist()
        trace |= {"z": packed(_coloured(layer, values)), "zmin": least, "zmax": most, "colorscale": _colours(layer)}
        if layer.axis.is_log:
            return trace | _hovering(layer, "customdata") | {"customdata": packed(values)}
        return trace | _hovering(layer, "z")

    def _squares(self, layer: Layer) -> Spec:
        table = layer.values[self._shown]
        values = table[~np.isnan(table)]
        marker = {"symbol": "square", "size": 6, "cmin": 0, "cmax": 1, "colorscale": _colours(layer)}
        marker["color"] = layer.axis.shares(values).round(2).tolist()
        style = {"marker": marker, "customdata": values.tolist(), "showlegend": False}
        return self._points(~np.isnan(table)) | style | _hovering(layer, "customdata")

    def _marks(self, name: str, pairs: Array, symbol: str) -> Spec:
        marked = np.zeros(self._state.space.shape, bool)
        marked[*pairs.T] = True
        style = {"marker": {"symbol": symbol, "color": SECOND, "size": 7}, "hovertemplate": _NAMES, "showlegend": True}
        return self._points(marked[self._shown]) | style | {"name": name}

    def _points(self, marked: Array) -> dict[str, object]:
        rows, columns = np.nonzero(marked)
        return {"mode": "markers", "x": [self._right[j] for j in columns], "y": [self._left[i] for i in rows]}


def _coloured(layer: Layer, values: Array) -> Array:
    """Plotly has no logarithmic colours, so it is given the logarithms."""
    return np.log10(values) if layer.axis.is_log else values


def _colours(layer: Layer) -> list[tuple[float, str]]:
    return list(zip(np.linspace(0, 1, len(layer.ramp)).tolist(), layer.ramp))


def _hovering(layer: Layer, key: str) -> dict[str, object]:
    return {"name": layer.name, "hovertemplate": f"{_NAMES}<br>%{{{key}:.3~g}}"}
