"""Several lists of items seen as one, so that a few items can be added to a long list without rebuilding it."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from pairbandit._types import Array, ItemId
from pairbandit.arms.items import Items
from pairbandit.arms.named_features import Flat, NamedFeatures


class JoinedItems(Items):
    """The concatenation of lists whose items have ids and named features, for a policy to choose from.

    An id may be in several of the lists, provided that only one of its rows is on offer. `starts` has the row at which
    each list begins, and then the total length.
    """

    def __init__(self, parts: Sequence[Items]) -> None:
        self._lists, self.starts = tuple(parts), list(accumulate(map(len, parts), initial=0))
        self._features, self.named_features = np.empty((self.starts[-1], 0)), None
        if any(part.item_values is not None for part in parts):
            values = [np.full(len(part), np.nan) if part.item_values is None else part.item_values for part in parts]
            self.item_values = np.concatenate(values)

    @property
    def parts(self) -> Sequence[Items]:
        return self._lists

    @cached_property
    def ids(self) -> tuple[ItemId, ...]:
        return sum((part.ids or () for part in self._lists), ())

    @cached_property
    def identities(self) -> Array:
        return np.concatenate([part.identities for part in self._lists])

    def subset(self, rows: Sequence[int]) -> Items:
        features = NamedFeatures([self._names_at(row) or {} for row in rows])
        return Items.arrivals(features, [self.id_at(row) for row in rows])

    def _names_at(self, row: int) -> Flat | None:
        part = bisect_right(self.starts, row) - 1
        return self._lists[part]._names_at(row - self.starts[part])

    def id_at(self, row: int) -> ItemId | None:
        part = bisect_right(self.starts, row) - 1
        return self._lists[part].id_at(row - self.starts[part])
