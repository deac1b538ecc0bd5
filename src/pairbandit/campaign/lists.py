"""A campaign's two lists of items."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pairbandit._text import nearest_hint
from pairbandit.arms.items import Items
from pairbandit.campaign.store import SIDES, Store
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.models.kernel.model import MAX_ITEMS, MAX_PAIRS
from pairbandit.tables.cells import ID_HEADERS
from pairbandit.tables.encoding import Encoding
from pairbandit.tables.ids import IdIndex
from pairbandit.tables.sheet import read_sheet


def listed(values: Any) -> list[Any]:
    """One name, or several."""
    return [] if values is None else [values] if isinstance(values, str | int | np.integer) else list(values)


def read_lists(
    tables: Sequence[Any], id_columns: Sequence[str | None], ignore: list[str], categories: list[str]
) -> list[Items]:
    """A name in `ignore` or `categories` applies to whichever table has that column."""
    sheets = [read_sheet(table, [*ID_HEADERS, *listed(name)]) for table, name in zip(tables, id_columns)]
    check_size(*map(len, sheets))
    for name in (*ignore, *categories):
        if all(sheet.find(name) is None for sheet in sheets):
            hint = nearest_hint(name, [*sheets[0].header, *sheets[1].header])
            raise InvalidInputError(f"neither table has a column {name!r}{hint}")
    return [
        Items.from_table(
            sheet,
            id_column=id_column,
            ignore=[name for name in ignore if sheet.find(name) is not None],
            categories=[name for name in categories if sheet.find(name) is not None],
        )
        for sheet, id_column in zip(sheets, id_columns)
    ]


def check_size(left: int, right: int) -> None:
    if max(left, right) > MAX_ITEMS or left * right > MAX_PAIRS:
        raise TooLargeError(
            f"{left:,} x {right:,} items are past a campaign's limit of {MAX_ITEMS:,} a side and {MAX_PAIRS:,} pairs"
        )


def index_of(store: Store, side: str) -> IdIndex:
    return IdIndex(side, (row[0] for row in store.rows("SELECT id FROM items WHERE side = ? ORDER BY row", side)))


def indexes(store: Store) -> tuple[IdIndex, IdIndex]:
    return index_of(store, "left"), index_of(store, "right")


def items_of(store: Store, side: str) -> Items:
    ids, blobs = zip(*store.rows("SELECT id, features FROM items WHERE side = ? ORDER BY row", side))
    return Items(np.frombuffer(b"".join(blobs), "<f8").reshape(len(ids), len(blobs[0]) // 8), ids)


def encoding_of(store: Store, side: str) -> Encoding:
    return Encoding(*store.setting(f"{side}_encoding"))


def insert(store: Store, side: str, items: Items) -> None:
    if store.value("SELECT count(*) FROM items WHERE side = ?", side) == 0 and items.encoding:
        store.configure(**{f"{side}_encoding": [items.encoding._id_column, items.encoding._rules]})
    first = len(index_of(store, side).ids)
    rows = enumerate(zip(items.ids or (), items.features.astype("<f8")), first)
    store.each("INSERT INTO items VALUES (?, ?, ?, 0, ?)", ((side, row, name, x.tobytes()) for row, (name, x) in rows))


def add(store: Store, side: str, table: Any) -> int:
    encoding, index = encoding_of(store, side), index_of(store, side)
    sheet = read_sheet(table, [*ID_HEADERS, encoding._id_column])
    check_size(*(len(index_of(store, name).ids) + len(sheet) * (name == side) for name in SIDES))
    items = Items.from_table(sheet, like=encoding)
    for item_id, number in zip(items.ids or (), sheet.row_numbers):
        if (row := index.find(str(item_id))) is not None:
            raise InvalidInputError(f"{sheet.name}, row {number}: the campaign already has {index.ids[row]!r}")
    insert(store, side, items)
    return len(items)
