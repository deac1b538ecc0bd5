"""The wells of a plate that hold no trial: blanks, and standards, which are the same sample on every plate."""

import re
from typing import NamedTuple

from pairbandit.tables.layout import folded

_BLANK = re.compile(r"\b(?:blank|blk|empty|neg(?:ative)?|solvent|vehicle|dmso|water|buffer)(?![a-z]{2})")


class Control(NamedTuple):
    """A table's row for a control. Its name, well and plate may each be ''. `values` is keyed by readout index."""

    row_number: int
    name: str
    well: str
    plate: str
    values: dict[int, float]


def is_blank(name: str) -> bool:
    """Whether a control's name marks a blank, which has nothing to measure and so cannot show a plate's drift."""
    return _BLANK.search(folded(name).replace("_", " ")) is not None
