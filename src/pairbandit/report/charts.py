"""Charts, as the JSON that Plotly draws. `static/charts.js` adds the look that they share."""

import base64
import html
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.report.words import titled
from pairbandit.searchspace.readouts import Readout

Spec = Mapping[str, object]
ACCENT, SECOND, GREY = "#0f766e", "#c2570c", "#9aa7b1"


class Chart(NamedTuple):
    """A Plotly chart, with a `label` that describes it for screen readers."""

    label: str
    data: list[Spec]
    layout: Spec


def literal(text: object) -> str:
    """Escape a user's text, so that Plotly does not read it as tags."""
    return html.escape(str(text), quote=False)


def literals(texts: Iterable[object]) -> list[str]:
    return list(map(literal, texts))


def packed(values: Array) -> Spec:
    """Encode numbers as a Plotly typed array, which is much smaller than a JSON list and may hold NaN."""
    content = base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": content, "shape": ",".join(map(str, np.shape(values)))}


def axis(title: str, **more: object) -> Spec:
    return {"title": {"text": literal(title)}, **more}


def readout_axis(readout: Readout) -> Spec:
    return axis(titled(readout), type=readout.scale)


def dots(name: str, x: Array, y: Array, colour: str, **more: object) -> Spec:
    marker = {"color": colour, "size": 6, "opacity": 0.55}
    return {"type": "scatter", "mode": "markers", "name": name, "x": packed(x), "y": packed(y), "marker": marker} | more


def thinned(count: int, most: int = 1000) -> Array:
    """Return the indices of a fixed random sample of at most `most` points, so that a browser draws them quickly."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])
