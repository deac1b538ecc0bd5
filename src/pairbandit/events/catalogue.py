"""The items on offer, as a history of changes."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, insert, select, update

from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.named_features import Flat
from pairbandit.events.schema import items, state


class Restrictions(NamedTuple):
    """What a request says may be shown. Ids that are not in the catalogue make no difference."""

    only: Sequence[str] | None = None
    exclude: Sequence[str] = ()

    def written(self) -> str | None:
        return None if self.only is None and not self.exclude else json.dumps(self._asdict())

    @classmethod
    def read(cls, text: str | None) -> "Restrictions":
        return cls(**json.loads(text or "{}"))


def change_items(connection: Connection, changes: Mapping[str, Flat | None]) -> None:
    """None withdraws an item. The lock on the state makes versions commit in their order."""
    version = connection.execute(update(state).values(catalogue=state.c.catalogue + 1).returning(state.c.catalogue))
    row = {"catalogue": version.scalar_one()}
    connection.execute(
        insert(items),
        [
            row | {"item_id": name, "features": None if own is None else json.dumps(own)}
            for name, own in changes.items()
        ],
    )


def features_of(connection: Connection, item_id: str) -> Flat | None:
    """None for an item that is not on offer."""
    latest = select(items.c.features).where(items.c.item_id == item_id).order_by(items.c.catalogue.desc()).limit(1)
    return json.loads(connection.execute(latest).scalar() or "null")


class Catalogue:
    """The items as they were at one version."""

    def __init__(self, version: int = 0, features: dict[str, Flat] | None = None) -> None:
        self.version, self.features = version, features or {}

    def at(self, connection: Connection, version: int) -> "Catalogue":
        if version == self.version:
            return self
        known = self if version > self.version else Catalogue()
        changes = select(items.c.item_id, items.c.features).order_by(items.c.catalogue, items.c.item_id)
        features = dict(known.features)
        for name, own in connection.execute(changes.where(items.c.catalogue.between(known.version + 1, version))):
            if own is None:
                features.pop(name, None)
            else:
                features[name] = json.loads(own)
        return Catalogue(version, features)

    @cached_property
    def items(self) -> Items:
        """There must be at least one."""
        return Items(list(self.features.values()), self.features)

    def columns(self, restrictions: Restrictions) -> Array | None:
        """The sorted rows of `items` that a request allows, or None for all."""
        if not self.features:
            return np.empty(0, np.int64)
        if restrictions.only is None and not restrictions.exclude:
            return None
        rows = self.items._rows_by_id
        only, barred = (np.array([rows[name] for name in own or () if name in rows], np.int64) for own in restrictions)
        return np.delete(np.arange(len(rows)), barred) if restrictions.only is None else np.setdiff1d(only, barred)
