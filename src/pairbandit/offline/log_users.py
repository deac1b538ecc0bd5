"""The users of a log, from a list, from the log's own columns, or from both."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from pairbandit._types import Array, ItemId
from pairbandit.arms.items import Items
from pairbandit.tables.encoding import encoded_columns
from pairbandit.tables.ids import IdIndex
from pairbandit.tables.layout import folded
from pairbandit.tables.outcomes import ids_in
from pairbandit.tables.sheet import Sheet


def index_of(side: str, items: Items) -> IdIndex:
    """Return an index of the items by id, or by row number if they have no ids."""
    return IdIndex(side, items.ids or range(len(items)))


def columns_like(sheet: Sheet, patterns: Sequence[str], taken: Sequence[int | None]) -> list[int]:
    """Find the columns with these names. A name with a * is a pattern, which skips the columns that are `taken`."""
    found: list[int] = []
    for pattern in patterns:
        titles = {} if "*" not in pattern or pattern in sheet.header else dict(enumerate(map(folded, sheet.header)))
        matches = [place for place, title in titles.items() if title and fnmatchcase(title, folded(pattern))]
        found += [place for place in matches if place not in taken] or [sheet.require(pattern)]
    return list(dict.fromkeys(found))


def users_of(
    sheet: Sheet, listed: Items | None, key: int | None, features: list[int], categories: Sequence[str]
) -> tuple[Items, Array]:
    """Return the log's distinct users, and the position among them of each row's user.

    `key` is the column of ids, and `features` are the columns that describe the user. A user who comes back with other
    features gets a second position, with the same id.
    """
    who: Sequence[object]
    if listed is not None and key is not None:
        rows = ids_in(sheet, key, index_of("left", listed))
        if not features:
            return listed, rows
        who = rows.tolist()
    else:
        who = [""] * len(sheet) if key is None else sheet.texts(key)
    numbers: dict[tuple[object, ...], int] = {}
    described = zip(who, *(sheet.texts(column) for column in features))
    users = np.array([numbers.setdefault(user, len(numbers)) for user in described])
    firsts = np.unique(users, return_index=True)[1]
    vectors = encoded_columns(sheet, features, categories)[firsts]
    ids: list[ItemId | None]
    if listed is None:
        ids = [str(who[first]) or None for first in firsts]
    else:
        own = listed.named_features.dense() if listed.named_features else listed.features
        vectors, ids = np.hstack([own[rows[firsts]], vectors]), list(map(listed.id_at, rows[firsts]))
    return Items.arrivals(vectors, ids), users
