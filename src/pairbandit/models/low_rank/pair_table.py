"""The sums of up to a few thousand distinct pairs, kept pair by pair so that their weights can be revised."""

from typing import Annotated, TypeVar

import numpy as np

from pairbandit._stored import Evidence, Stored, check_rows_in_use
from pairbandit._types import Array
from pairbandit.models.key_index import KeyIndex

#: Reviewing a full table takes a few milliseconds at d = 8.
CAPACITY = 4096
#: The columns of `sums`: a pair's number of results, its sum of rewards, and the weight and the weighted reward with
#: which it now enters the moments.
COUNT, TOTAL, WEIGHT, WEIGHTED_REWARD = range(4)
Keys = TypeVar("Keys", int, Array)


def pair_key(left_fingerprint: Keys, right_fingerprint: Keys) -> Keys:
    return (left_fingerprint >> 1) ^ right_fingerprint


class PairTable(Stored):
    """A row, or slot, for each pair: its key, its two vectors and its sums. The first `size` rows are in use."""

    keys: Annotated[Array, Evidence("keys", grows="slots")]
    left: Annotated[Array, Evidence("left", grows="slots")]
    right: Annotated[Array, Evidence("right", grows="slots")]
    sums: Annotated[Array, Evidence("sums", grows="slots")]
    size: Annotated[int, Evidence("size")]
    _caches = ("_index",)

    def __init__(self, d1: int, d2: int) -> None:
        self.size, self.keys = 0, np.zeros(16, np.int64)
        self.left, self.right, self.sums = np.zeros((16, d1)), np.zeros((16, d2)), np.zeros((16, 4))
        self.slots: dict[int, int] = {}
        self._index: KeyIndex | None = None

    @property
    def index(self) -> KeyIndex:
        self._index = self._index or KeyIndex(self.keys[: self.size])
        return self._index

    def admit(self, key: int, x: Array, z: Array) -> int | None:
        """Give a new pair a slot, and return it. Returns None if the table is full."""
        slot = self.size
        if slot == CAPACITY:
            return None
        if slot == len(self.sums):
            self.keys, self.left, self.right, self.sums = (np.concatenate([a, 0 * a]) for a in self._arrays())
        self.slots[key], self.keys[slot], self.left[slot], self.right[slot] = slot, key, x, z
        self.size, self._index = slot + 1, None
        return slot

    def thin_out(self) -> None:
        """Drop the quarter of the pairs with the fewest results, the oldest first."""
        kept = np.sort(np.argsort(self.sums[: self.size, COUNT], kind="stable")[self.size // 4 :])
        self.size, self._index = len(kept), None
        for array in self._arrays():
            array[: self.size], array[self.size :] = array[kept], 0
        self._number_slots()

    def _arrays(self) -> tuple[Array, ...]:
        return self.keys, self.left, self.right, self.sums

    def _number_slots(self) -> None:
        self.slots = {key: slot for slot, key in enumerate(self.keys[: self.size].tolist())}

    def after_field(self, name: str) -> None:
        if name == "keys" and not len(self.keys):
            raise ValueError("it has no rows")
        if name == "size":
            check_rows_in_use(self.size, min(len(self.keys), CAPACITY))

    def after_loading(self, resumed: bool) -> None:
        self._number_slots()
