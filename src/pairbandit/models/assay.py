"""How results were measured: on which plates, beside which standards, and with how much noise."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array


class Standards(NamedTuple):
    """Readings of standards (control samples). Readings of the same sample have the same number in `samples`."""

    plates: Array
    samples: Array
    values: Array


NO_STANDARDS = Standards(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


@dataclass(frozen=True)
class Assay:
    """What is known of how the results were measured, in their own unit.

    `plates` has a number for each result's plate, and `noise` is the sd of a measurement, if it is known. Results that
    are known to be exact have no plate offsets.
    """

    plates: Array | None = None
    standards: Standards = NO_STANDARDS
    noise: float | None = None
