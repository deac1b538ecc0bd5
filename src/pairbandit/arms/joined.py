"""Several lists of items as one, so that a few items can be added to a long list without laying it out again."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from pairbandit._types import Array, ItemId
from pairbandit.arms.items import Items
from pairbandit.arms.named_features import Flat, NamedFeatures


class JoinedItems(Items):
    """For choosing from lists that have ids, and features by name. An id may be in several, if one alone is offered."""

    def __init__(self, parts: Sequence[Items]) -> None:
        self._lists, self.starts = tuple(parts), list(accumulate(map(len, parts), initial=0))
        self._features, self._named = np.empty((self.starts[-1], 0)), None
        if any(part._values is not None for part in parts):
            values = [np.full(len(part), np.nan) if part._values is None else part._values for part in parts]
            self._values = np.concatenate(values)

    @property
    def _parts(self) -> Sequence[Items]:
        return self._lists

    @cached_property
    def ids(self) -> tuple[ItemId, ...]:
        return sum((part.ids or () for part in self._lists), ())

    @cached_property
    def _identities(self) -> Array:
        return np.concatenate([part._identities for part in self._lists])

    def _some(self, rows: Sequence[int]) -> Items:
        features = NamedFeatures([self._names_at(row) or {} for row in rows])
        return Items._arrivals(features, [self._id_at(row) for row in rows])

    def _names_at(self, row: int) -> Flat | None:
        part = bisect_right(self.starts, row) - 1
        return self._lists[part]._names_at(row - self.starts[part])

    def _id_at(self, row: int) -> ItemId | None:
        part = bisect_right(self.starts, row) - 1
        return self._lists[part]._id_at(row - self.starts[part])
