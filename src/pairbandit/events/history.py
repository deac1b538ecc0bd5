"""Reading the whole log, with what was on offer."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Row, select

from pairbandit.events.catalogue import Catalogue, Restrictions
from pairbandit.events.schema import events

_PAGE = 5000


def history(connection: Connection) -> Iterator[tuple[Row[Any], Catalogue]]:
    """Each row that has an item, in the order in which they were stored, with the catalogue of its time."""
    catalogue, last = Catalogue(), 0
    shown = select(events).where(events.c.item_id.is_not(None)).order_by(events.c.number).limit(_PAGE)
    while rows := connection.execute(shown.where(events.c.number > last)).all():
        for row in rows:
            catalogue = catalogue.at(connection, row.catalogue)
            yield row, catalogue
        last = rows[-1].number


def offered_ids(row: Row[Any], catalogue: Catalogue) -> list[str]:
    only, exclude = Restrictions.read(row.restrictions)
    barred = set(exclude)
    allowed = catalogue.features if only is None else dict.fromkeys(only)
    return [name for name in allowed if name in catalogue.features and name not in barred]
