"""Arrays that start on a cache line, for sums that are rewritten with every result."""

import numpy as np

from pairbandit._types import Array

_LINE = 64


def aligned(values: Array) -> Array:
    """Return a copy that starts on a cache line.

    NumPy aligns only to 16 bytes, so wide loads and stores straddle two lines, and take a fifth longer.
    """
    memory = np.empty(values.nbytes + _LINE, np.uint8)
    start = -memory.ctypes.data % _LINE
    copy = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy
