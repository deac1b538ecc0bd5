"""Looking up many whole numbers at once."""

import numpy as np

from pairbandit._types import Array


class KeyIndex:
    def __init__(self, keys: Array) -> None:
        self._slots = np.argsort(keys)
        self._sorted = keys[self._slots]

    def find(self, keys: Array) -> Array:
        """Return each key's position among the indexed keys, or -1 if it is not one of them."""
        if len(self._sorted) == 0:
            return np.full(len(keys), -1)
        places = np.searchsorted(self._sorted, keys) % len(self._sorted)
        return np.where(self._sorted[places] == keys, self._slots[places], -1)
