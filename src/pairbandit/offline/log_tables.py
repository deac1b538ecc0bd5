"""Reading a log from a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pairbandit._text import first_few
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError
from pairbandit.offline.log import Log
from pairbandit.offline.log_offers import listed_ids, read_offers
from pairbandit.offline.log_users import columns_like, index_of, users_of
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import has_units_row, without_margins
from pairbandit.tables.numbers import is_number, number_column, read_numbers
from pairbandit.tables.outcomes import ids_in
from pairbandit.tables.sheet import Sheet, read_sheet

_ROLES = ("left", "right", "reward", "propensity", "position", "time", "offered")
_ADVICE = ". Write a number, or remove the row"


@dataclass(frozen=True)
class LogColumns:
    """Says which columns of a log hold what.

    `named` maps a role, such as "reward", to the header that the user gave. Any other role's header is its own name.
    """

    named: dict[str, str | None] = field(default_factory=dict)
    left_features: Sequence[str] = ()
    categories: Sequence[str] = ()

    def titles(self) -> list[str]:
        return [self.named.get(role) or role for role in _ROLES]

    def find(self, sheet: Sheet, role: str) -> int | None:
        return sheet.find(role) if self.named.get(role) is None else self.require(sheet, role)

    def require(self, sheet: Sheet, role: str) -> int:
        try:
            return sheet.require(self.named.get(role) or role, self.titles())
        except InvalidInputError as error:
            raise InvalidInputError(f"{error}. Name the right one with --{role}-column") from None


def read_log(source: Any, left: Items | None, right: Items | None, columns: LogColumns) -> Log:
    """Read a table as a `Log`. If `left` or `right` is None, that side's items are those that the log names."""
    title = folded(columns.named.get("propensity") or "propensity")
    whole = read_sheet(source, columns.titles(), fits=lambda table: title in map(folded, table.header))
    user = columns.require(whole, "left") if left else columns.find(whole, "left")
    item, reward, propensity = (columns.require(whole, role) for role in ("right", "reward", "propensity"))
    position, time, offered = (columns.find(whole, role) for role in ("position", "time", "offered"))
    if offered is not None and (rules := whole.find("restrictions")) is not None:
        for row, (listed, rule) in enumerate(zip(whole.texts(offered), whole.texts(rules))):
            if rule and not listed:
                raise InvalidInputError(
                    f"{whole.name}, row {whole.row_numbers[row]}: the items on offer were restricted, and too many to "
                    "list; judge from the service's store itself, or from a backup of it"
                )
    indexes = [index_of(side, items) for side, items in (("left", left), ("right", right)) if items]
    sheet = without_margins(whole, user or 0, lambda text: any(index.find(text) is not None for index in indexes))
    if len(sheet) < 2:
        raise InvalidInputError(f"{sheet.name} has too few rows to judge a policy by")
    chances = _propensities(sheet, propensity, has_units_row(whole) and "%" in str(whole.columns[propensity][0]))
    right = right or _items_named(sheet, item, offered)
    index = index_of("right", right)
    places = np.zeros(len(sheet), np.int64) if position is None else places_in(sheet, position, len(right))
    rewards = read_numbers(sheet, [reward], (), _ADVICE, truths=True).values[:, 0]
    features = columns_like(sheet, columns.left_features, [user, item, reward, propensity, position, time, offered])
    if {item, reward, propensity} & set(features):
        raise InvalidInputError("the item shown, its reward and its propensity cannot be features of the user")
    users, rows = users_of(sheet, left, user, features, columns.categories)
    shown = ids_in(sheet, item, index)
    offers: list[Array | None]
    if offered is None:
        which, offers = np.zeros_like(rows), [None]
    else:
        which, offers = read_offers(sheet, offered, index, shown, places)
    log = Log(
        PairArms(users, right), rows, shown, rewards, chances, places, which, offers.__getitem__, bool(places.any())
    )
    return log if time is None else log.part(np.argsort(times_in(sheet, time), kind="stable"))


def _items_named(sheet: Sheet, item: int, offered: int | None) -> Items:
    """Return the items that the log shows or offers, with ids and no features."""
    lists = () if offered is None else dict.fromkeys(sheet.texts(offered))
    shown = Items(None, [text for text in dict.fromkeys(sheet.texts(item)) if text])
    known = index_of("right", shown)
    others = (name for text in lists for name in listed_ids(text, known) if known.find(name) is None)
    return Items(None, dict.fromkeys([*known.ids, *others]))


def _propensities(sheet: Sheet, column: int, in_percent: bool) -> Array:
    numbers = read_numbers(sheet, [column], (), _ADVICE)
    chances = numbers.values[:, 0] / (100 if in_percent or numbers.unit == "%" else 1)
    outside = [sheet.cell_at(row, column) for row in np.flatnonzero((chances <= 0) | (chances > 1))]
    if outside:
        raise InvalidInputError(f"{sheet.name}: a propensity must be in (0, 1], unlike {first_few(outside)}")
    return chances


def places_in(sheet: Sheet, column: int, items: int) -> Array:
    """Read a column of positions as places from 0. The positions count from 1, unless the column has a 0."""
    positions = number_column(sheet, column, ())
    places = positions - (0 not in positions)
    for row in np.flatnonzero((places < 0) | (places >= items) | (places % 1 != 0))[:1]:
        raise InvalidInputError(f"{sheet.name}: {sheet.cell_at(row, column)} is not a place in a list of {items} items")
    return places.astype(np.int64)


def times_in(sheet: Sheet, column: int) -> Array:
    import pandas as pd

    if is_number(sheet.columns[column][0]):
        return number_column(sheet, column, ())
    times = pd.to_datetime(sheet.texts(column), format="ISO8601", utc=True, errors="coerce")
    for row in np.flatnonzero(times.isna())[:1]:
        raise InvalidInputError(
            f"{sheet.name}: {sheet.cell_at(row, column)} is neither a number nor a time like 2026-05-31 14:00; "
            "other spellings are ambiguous, so convert the column, or sort the rows and remove it"
        )
    return times.asi8
