"""The catalogue, as the lists that a policy scores and a request restricts.

A policy lays out each list once, which takes long for a long one. So changed items go into a short list of their own,
and their old rows are no longer offered. Lists are merged as they near each other in length, as in a log-structured
merge tree, so there are only ever a few.
"""

import json
from collections.abc import Iterable

import numpy as np
from sqlalchemy import Connection

from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.joined import JoinedItems
from pairbandit.arms.named_features import flattened
from pairbandit.errors import InvalidInputError
from pairbandit.events.catalogue import Catalogue, Restrictions
from pairbandit.events.filters import FeatureIndex, Where, features_used

#: Each list is over this many times as long as the next.
_RATIO = 8


class Shelf:
    """Keeps the catalogue's items as a few lists, which are joined in `items`. That is None if none is on offer.

    `_live` has a mask for each list, which is False for the rows of items that have since changed or been withdrawn.
    """

    def __init__(self) -> None:
        self.catalogue = Catalogue()
        self.items: JoinedItems | None = None
        self._lists: list[Items] = []
        self._live: list[Array] = []
        self._indexes: list[FeatureIndex] = []
        self._columns: Array | None = None

    def move_to(self, connection: Connection, version: int) -> None:
        if not (changed := self.catalogue.move_to(connection, version)):
            return
        for part, row in filter(None, map(self._place_of, changed)):
            self._live[part][row] = False
        listings = self.catalogue.listings
        names = [name for name in changed if name in listings]
        is_mostly_gone = sum(map(len, self._lists)) > 2 * len(listings)
        while self._lists and (is_mostly_gone or self._live[-1].sum() <= _RATIO * len(names)):
            last, _ = self._lists.pop(), self._indexes.pop()
            names = [str(last.id_at(row)) for row in np.flatnonzero(self._live.pop()).tolist()] + names
        if names:
            features = [flattened(json.loads(listings[name].features), keep_zeros=True) for name in names]
            items = Items(features, names, values=[listings[name].value for name in names])
            assert items.named_features is not None
            self._lists.append(items)
            self._indexes.append(FeatureIndex(items.named_features, features))
            self._live.append(np.ones(len(names), bool))
        self.items = JoinedItems(self._lists) if self._lists else None
        self._columns = None if all(live.all() for live in self._live) else np.flatnonzero(np.concatenate(self._live))

    def columns(self, restrictions: Restrictions) -> Array | None:
        """Return the sorted positions in `items` that a request allows, or None if it allows all."""
        only, exclude, where, _ = restrictions
        if self.items is None:
            return np.empty(0, np.int64)
        if only is None and not exclude and not where:
            return self._columns
        if only is not None and not where:
            return np.setdiff1d(self.columns_of(only), self.columns_of(exclude))
        allowed = np.concatenate(self._live)
        if where:
            allowed &= np.concatenate([index.meeting(where) for index in self._indexes])
        allowed[self.columns_of(exclude)] = False
        if only is None:
            return np.flatnonzero(allowed)
        listed = np.unique(self.columns_of(only))
        return listed[allowed[listed]]

    def columns_of(self, item_ids: Iterable[str]) -> Array:
        """Return the positions in `items` of those of these ids that are on offer, in the order given."""
        starts = self.items.starts if self.items else []
        return np.array([starts[part] + row for part, row in filter(None, map(self._place_of, item_ids))], np.int64)

    def offered(self, restrictions: Restrictions, most: int | None = None) -> list[str]:
        """Return the ids of the items that a request allows, or of the first `most` of them."""
        if self.items is None:
            return []
        columns = self.columns(restrictions)
        allowed = range(len(self.items))[:most] if columns is None else columns[:most].tolist()
        return [str(self.items.id_at(column)) for column in allowed]

    def check_filter(self, where: Where) -> None:
        """Refuse a filter on a feature that no item on offer has, since it is most likely a slip."""
        for name, is_text in dict.fromkeys(features_used(where)):
            if not self._has(name, is_text):
                has, asked = ("a number", "a text") if is_text else ("a text", "a number")
                raise InvalidInputError(
                    f"the items have {name!r} as {has}, and the filter as {asked}"
                    if self._has(name, not is_text)
                    else f"no item on offer has the feature {name!r}",
                    argument=f"where.{name}",
                )

    def _has(self, name: str, as_text: bool) -> bool:
        return any(index.has(name, as_text, live) for index, live in zip(self._indexes, self._live))

    def _place_of(self, item_id: str) -> tuple[int, int] | None:
        """Return the list and the row in which an item is on offer, if it is."""
        for part, items in enumerate(self._lists):
            row = items.rows_by_id.get(item_id)
            if row is not None and self._live[part][row]:
                return part, row
        return None
