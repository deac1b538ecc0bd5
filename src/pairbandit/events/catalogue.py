"""The items on offer, as a history of changes."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, exists, insert, select, update

from pairbandit.events.database import now
from pairbandit.events.filters import Where
from pairbandit.events.schema import items, state

_AT_ONCE = 500


class Listing(NamedTuple):
    """An item's features as JSON, its value, and the version of the catalogue that gave it those."""

    features: str
    value: float | None = None
    version: int = 0


class Restrictions(NamedTuple):
    """What a request says may be shown. Ids that are not in the catalogue make no difference."""

    only: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    where: Where | None = None
    no_repeat: bool = False

    def without(self, shown: Collection[str]) -> "Restrictions":
        """Return the restrictions with `no_repeat` spelt out, given the items that the user has been `shown`."""
        return self._replace(exclude=[*self.exclude, *sorted(shown)], no_repeat=False)

    def written(self) -> str | None:
        """Return the JSON that is stored, or None if nothing is restricted."""
        given = {name: own for name, own in self._asdict().items() if own or (name == "only" and own is not None)}
        return json.dumps(given, sort_keys=True) if given else None

    @classmethod
    def read(cls, text: str | None) -> "Restrictions":
        return cls(**json.loads(text or "{}"))


def change_items(connection: Connection, changes: Mapping[str, Listing | None]) -> None:
    """Store changes to items as a new version of the catalogue. None withdraws an item.

    Raising the version locks the state's row, so versions commit in their order.
    """
    if not changes:
        return
    increment = update(state).values(catalogue=state.c.catalogue + 1).returning(state.c.catalogue)
    version = connection.execute(increment).scalar_one()
    rows = [
        {"catalogue": version, "item_id": name, "features": own and own.features, "value": own and own.value}
        for name, own in changes.items()
    ]
    connection.execute(insert(items), rows)
    earlier = items.alias()
    is_known = exists().where(earlier.c.item_id == items.c.item_id, earlier.c.catalogue < version)
    connection.execute(update(items).where(items.c.catalogue == version, ~is_known).values(added=now()))


def listing_of(connection: Connection, item_id: str) -> Listing | None:
    """Return an item's current listing, or None if it is not on offer."""
    latest = select(*items.c["features", "value", "catalogue"]).where(items.c.item_id == item_id)
    row = connection.execute(latest.order_by(items.c.catalogue.desc()).limit(1)).first()
    return Listing(*row) if row and row.features is not None else None


def last_listings(connection: Connection) -> dict[str, Listing]:
    """Return the last listing of every item that the store knows, including withdrawn ones."""
    rows = select(*items.c["item_id", "features", "value", "catalogue"]).where(items.c.features.is_not(None))
    return {name: Listing(*own) for name, *own in connection.execute(rows.order_by(*items.c["catalogue", "item_id"]))}


def features_then(connection: Connection, wanted: Collection[tuple[int, str]]) -> dict[tuple[int, str], str]:
    """Look up past features as JSON, by (listing's version, item's id). An item that was never listed has none."""
    found, keys = dict.fromkeys(wanted, "{}"), sorted(wanted)
    for start in range(0, len(keys), _AT_ONCE):
        versions, names = map(set, zip(*keys[start : start + _AT_ONCE]))
        query = select(*items.c["catalogue", "item_id", "features"]).where(items.c.catalogue.in_(versions))
        for version, name, features in connection.execute(query.where(items.c.item_id.in_(names))):
            if (version, name) in found:
                found[version, name] = features
    return found


class Catalogue:
    """The items as they were at one version."""

    def __init__(self) -> None:
        self.version = 0
        self.listings: dict[str, Listing] = {}

    def move_to(self, connection: Connection, version: int) -> list[str]:
        """Change to another version, and return the ids of the items that may have changed.

        Going forward reads only the changes in between. Going back reads the history again from its start.
        """
        if version == self.version:
            return []
        since = self.version if version > self.version else 0
        query = select(*items.c["item_id", "features", "value", "catalogue"]).order_by(*items.c["catalogue", "item_id"])
        changes = connection.execute(query.where(items.c.catalogue.between(since + 1, version))).all()
        dropped = [] if since else list(self.listings)
        self.version, self.listings = version, self.listings if since else {}
        for name, *own in changes:
            if own[0] is None:
                self.listings.pop(name, None)
            else:
                self.listings[name] = Listing(*own)
        return list(dict.fromkeys([*dropped, *(change.item_id for change in changes)]))
