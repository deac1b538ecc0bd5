"""A small picture of a block of readings, by which the user can tell it from an export's other blocks."""

import base64
import io
from typing import NamedTuple

import numpy as np

from pairbandit.errors import Read
from pairbandit.tables.numbers import value_of
from pairbandit.tables.wells import ROW_NAMES, SHAPES, well_name, well_parts


class HeatMap(NamedTuple):
    """A PNG `picture` as a data URL, with a pixel for each well, and the lowest and highest readings as text."""

    picture: str
    extremes: str


def heat_map(block: Read) -> HeatMap:
    from matplotlib.image import imsave

    values = {}
    for well, text in block.readings.items():
        if (parts := well_parts(well_name(well) or "")) and (value := value_of(text.replace(",", "."))) is not None:
            values[ROW_NAMES.index(parts[0]), parts[1] - 1] = value, text
    rows, columns = np.max([(0, 0), *values], axis=0)
    shape = next((own for own in SHAPES.values() if rows < own[0] and columns < own[1]), (rows + 1, columns + 1))
    wells, picture = np.full(shape, np.nan), io.BytesIO()
    for place, (value, _) in values.items():
        wells[place] = value
    (low, lowest), (high, highest) = (pick(values.values(), default=(0.0, "")) for pick in (min, max))
    imsave(picture, wells, vmin=low - (high - low or 1) / 10, vmax=high, cmap="YlGnBu", format="png")
    address = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return HeatMap(address, f"{lowest} to {highest}" if values else "no numbers")
