"""The first few thousand distinct pairs, kept one by one so that their results can be weighed again."""

from typing import Any

import numpy as np

from pairbandit._stored import Stored
from pairbandit._types import Array

CAPACITY = 4096
#: The columns of `sums`. The last two are what the pair now adds to the moments.
COUNT, TOTAL, WEIGHT, WEIGHTED_REWARD = range(4)


def pair_key(left_fingerprint: Any, right_fingerprint: Any) -> Any:
    return (left_fingerprint >> 1) ^ right_fingerprint


class PairTable(Stored):
    _caches = ("_sorted",)

    def __init__(self, d1: int, d2: int) -> None:
        self.slots: dict[int, int] = {}
        self.left, self.right, self.sums = np.zeros((16, d1)), np.zeros((16, d2)), np.zeros((16, 4))
        self._sorted: tuple[Array, Array] | None = None

    def __len__(self) -> int:
        return len(self.slots)

    def admit(self, key: int, x: Array, z: Array) -> int | None:
        """A slot for a new pair, if there is room."""
        slot = len(self.slots)
        if slot == CAPACITY:
            return None
        if slot == len(self.sums):
            self.left, self.right, self.sums = (np.vstack([a, 0 * a]) for a in (self.left, self.right, self.sums))
        self.slots[key], self.left[slot], self.right[slot] = slot, x, z
        self._sorted = None
        return slot

    def find(self, keys: Array) -> Array:
        """The slots of these pairs; -1 for those that have none."""
        if not self.slots:
            return np.full(len(keys), -1)
        if self._sorted is None:
            known = np.fromiter(self.slots, np.int64)
            self._sorted = np.sort(known), np.argsort(known)
        known, slots = self._sorted
        places = np.searchsorted(known, keys) % len(known)
        return np.where(known[places] == keys, slots[places], -1)
