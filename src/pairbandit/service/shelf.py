"""A worker's catalogue, as the lists that a policy scores.

A policy lays out each list once, which takes long for a long one. So changed items go into a short list of their own,
and their old rows are no longer offered. Lists are merged as they near each other in length, as in a log-structured
merge tree, so there are only ever a few.
"""

import json

import numpy as np
from sqlalchemy import Connection

from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.joined import JoinedItems
from pairbandit.events.catalogue import Catalogue, Restrictions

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
            last = self._lists.pop()
            names = [str(last.id_at(row)) for row in np.flatnonzero(self._live.pop()).tolist()] + names
        if names:
            features = [json.loads(listings[name].features) for name in names]
            self._lists.append(Items(features, names, values=[listings[name].value for name in names]))
            self._live.append(np.ones(len(names), bool))
        self.items = JoinedItems(self._lists) if self._lists else None
        self._columns = None if all(live.all() for live in self._live) else np.flatnonzero(np.concatenate(self._live))

    def columns(self, restrictions: Restrictions) -> Array | None:
        """Return the sorted positions in `items` that a request allows, or None if it allows all."""
        if self.items is None:
            return np.empty(0, np.int64)
        if restrictions.only is None and not restrictions.exclude:
            return self._columns
        starts = self.items.starts
        only, barred = (
            np.array([starts[part] + row for part, row in filter(None, map(self._place_of, names or ()))], np.int64)
            for names in restrictions
        )
        if restrictions.only is not None:
            return np.setdiff1d(only, barred)
        live = np.concatenate(self._live)
        live[barred] = False
        return np.flatnonzero(live)

    def _place_of(self, item_id: str) -> tuple[int, int] | None:
        """Return the list and the row in which an item is on offer, if it is."""
        for part, items in enumerate(self._lists):
            row = items.rows_by_id.get(item_id)
            if row is not None and self._live[part][row]:
                return part, row
        return None
