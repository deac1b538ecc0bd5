"""The wells of a plate that hold no trial: blanks, and standards, which are the same sample on every plate."""

import re
from typing import NamedTuple

from pairbandit.tables.layout import folded

_BLANK = re.compile(r"\b(?:blank|blk|empty|neg(?:ative)?|solvent|vehicle|dmso|water|buffer)(?![a-z]{2})")


class Control(NamedTuple):
    """A row of a table that is no trial. Its name, well and plate may each be ''. `values` is by readout."""

    row_number: int
    name: str
    well: str
    plate: str
    values: dict[int, float]


def is_blank(name: str) -> bool:
    """A blank has nothing to measure, so it does not show how far a plate's results are off."""
    return _BLANK.search(folded(name).replace("_", " ")) is not None
