"""A factor, such as the ligand: its levels, and what describes them."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pairbandit._text import first_few
from pairbandit._types import Array
from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.searchspace.coordinates import Coordinates
from pairbandit.searchspace.ranges import Range
from pairbandit.tables import rules
from pairbandit.tables.cells import Cell, as_text, cell_of
from pairbandit.tables.encoding import Encoding, encode_sheet, list_sheet
from pairbandit.tables.id_column import is_id_like
from pairbandit.tables.ids import IdIndex
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import count_numbers, value_of
from pairbandit.tables.sheet import Sheet

Level = str | int | float
#: The lowest and the highest of a stretch of amounts.
Span = tuple[float, float]
#: Listed amounts are placed on the log scale if the highest is this many times the lowest, and most are low.
_MANY_FOLD = 50
_FEW_AMOUNTS = 12
KNOWN = "it is a readout, known beforehand"
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
_NAME_OR_LEVEL = re.compile(r"((?:[^,]*?(?<![\w.])(?:(?:\d|[NOS])'?,)+(?:\d|[NOS])'?-[A-Za-z(])*[^,]*),")


@dataclass(frozen=True)
class Factor:
    """One thing that is varied, such as the ligand, with its levels.

    Attributes:
        name: The factor's name.
        ids: Each level's name, as text.
        features: A row of features for each level.
        encoding: How the table's columns became those features.
        cells: Each level's row of the user's table, by header.
        numbers: Whether the levels are given back to the user as numbers, and not as text.
        range: The range whose values are its levels, if it was given as one.
        unlisted: The levels that are never suggested, such as an amount at which a trial happened to be run.
    """

    name: str
    ids: list[str]
    features: Array
    encoding: Encoding
    cells: Sequence[dict[str, str]]
    numbers: bool = False
    range: Range | None = None
    unlisted: frozenset[int] = frozenset()

    @cached_property
    def index(self) -> IdIndex:
        is_quantity = any(rule["name"] == self.encoding.id_column for rule in self.encoding.rules)
        return IdIndex(self.name, self.ids, quantities=self.numbers or is_quantity)

    @cached_property
    def levels(self) -> Array:
        """The levels as the user typed them: numbers or text."""
        return np.array([as_number(text) if self.numbers else text for text in self.ids], object)

    @cached_property
    def offered(self) -> Array:
        """A mask of the levels that are not `unlisted`."""
        offered = np.ones(len(self.ids), bool)
        offered[list(self.unlisted)] = False
        return offered

    @property
    def has_amounts(self) -> bool:
        """Whether each level's name is a number that counts as one."""
        first = self.encoding.rules[0] if self.encoding.rules else {}
        return first.get("name") == self.encoding.id_column and first["kind"] == "number"

    @property
    def is_amount(self) -> bool:
        """Whether nothing but that number describes a level, so that any other number would be a level too."""
        return self.has_amounts and self.features.shape[1] == 1

    @property
    def amounts(self) -> Array:
        """Each level's number, if the factor `has_amounts`."""
        return self.features[:, 0]

    @cached_property
    def is_log(self) -> bool:
        """Whether ratios of its amounts count: as its range says, or because they go up as 0.01, 0.1 and 1 do."""
        if self.range:
            return self.range.scale == "log"
        low, middle, high = np.quantile(self.amounts[self.offered], (0, 0.5, 1))
        return bool(low > 0 and high >= _MANY_FOLD * low and middle < high / 5)

    @cached_property
    def positions(self) -> Array:
        """Where each amount lies between the lowest on offer, at 0, and the highest, at 1."""
        lowest = self.amounts[self.offered].min()
        values = np.log(np.maximum(self.amounts, lowest / 10)) if self.is_log else self.amounts
        return (values - values[self.offered].min()) / (np.ptp(values[self.offered]) or np.ptp(values) or 1.0)

    @property
    def is_continuous(self) -> bool:
        """Whether it is an amount with so many values that they are better seen as a scale than one by one."""
        return self.is_amount and (self.range is not None or self.offered.sum() > _FEW_AMOUNTS)

    def marking(self, level: int | Span) -> Array:
        """Return a mask of one level, given by its row, or of all the levels in a stretch of amounts."""
        if isinstance(level, tuple):
            return (self.amounts >= level[0]) & (self.amounts <= level[1])
        return np.arange(len(self.ids)) == level

    def groups(self, count: int) -> Array:
        """Give each level its own number or, among many amounts, that of its stretch, of `count` equal ones."""
        if not self.is_continuous or len(self.ids) <= count:
            return np.arange(len(self.ids))
        return np.clip(count * self.positions, 0, count - 1).astype(int)

    def coordinates(self, levels: Array) -> Array:
        """Return a row of coordinates for each of these levels: an amount's position, or else see `Coordinates`."""
        return self.positions[levels, None] if self.is_amount else self._coordinates.of(levels)

    @cached_property
    def _coordinates(self) -> Coordinates:
        return Coordinates(self.features, self.offered)

    def called(self, name: str) -> "Factor":
        return self if name == self.name else replace(self, name=name)

    def column(self, title: str) -> list[str]:
        """Return each level's cell in a column of the factor's table."""
        return [row.get(title, "") for row in self.cells]

    @cached_property
    def numbers_read(self) -> dict[str, Array]:
        """A cache for the columns of its table that have been read as numbers, by header."""
        return {}

    def with_amounts(self, amounts: Array) -> tuple["Factor", Array]:
        """Return the factor with a level for each of these amounts, and those levels. New ones are unlisted."""
        known = {f"{value:.14g}": row for row, value in enumerate(self.amounts.tolist())}
        rows, new = [], list[float]()
        for value in (amounts + 0.0).tolist():
            rows.append(known.setdefault(f"{value:.14g}", len(self.ids) + len(new)))
            new += [value] * (rows[-1] == len(self.ids) + len(new))
        unit = self.encoding.rules[0].get("unit")
        ids = [f"{value:.15g} {unit or ''}".strip() for value in new]
        cells = [{self.encoding.id_column: text} for text in ids]
        return self.with_levels(ids, np.array(new)[:, None], cells, offered=False), np.array(rows, np.int64)

    def with_levels(self, ids: list[str], features: Array, cells: list[dict[str, str]], offered: bool) -> "Factor":
        if not ids:
            return self
        unlisted = self.unlisted.union(() if offered else range(len(self.ids), len(self.ids) + len(ids)))
        features = np.vstack([self.features, features])
        return replace(self, ids=self.ids + ids, features=features, cells=[*self.cells, *cells], unlisted=unlisted)

    def keeping_to(self, levels: Array) -> "Factor":
        """Return a range that offers only these levels, as far as they lie between its ends."""
        assert self.range is not None
        inside = levels[(self.amounts[levels] >= self.range.low) & (self.amounts[levels] <= self.range.high)]
        if len(inside) == 0:
            raise InvalidInputError(f"no row of the table has a {self.name} within {self.range}")
        return replace(self, unlisted=frozenset(range(len(self.ids))).difference(inside.tolist()))

    def widened(self, more: Range) -> "Factor":
        """Return the factor with the values of another range on offer too."""
        if not self.is_amount:
            raise InvalidInputError(f"the levels of {self.name} are no plain amounts, so it cannot be given a range")
        if own := self.range:
            more = Range(min(own.low, more.low), max(own.high, more.high), step=more.step or own.step, scale=own.scale)
        factor, rows = self.with_amounts(np.array(more.values()))
        return replace(factor, range=more, unlisted=factor.unlisted.difference(rows.tolist()))

    def extended(self, source: Any, sheet_name: str | None = None) -> "Factor":
        """Return a copy with more levels: from a table like the first one, from their bare names, or from a range."""
        if isinstance(source, Range):
            return self.widened(source)
        if is_table(source):
            sheet, key = list_sheet(source, self.encoding, None, sheet_name)
        else:
            sheet, key = levels_sheet(self.encoding.id_column, source), 0
            is_amount = any(rule["name"] == sheet.header[0] for rule in self.encoding.rules_in_use)
            for text in sheet.texts(0) if is_amount else ():
                if not count_numbers([text]) and folded(text) != "none":
                    raise InvalidInputError(f"the levels of {self.name} are numbers, so write one for {text!r}")
            if lacking := [rule["name"] for rule in self.encoding.rules_in_use if rule["name"] != sheet.header[0]]:
                warn(
                    f"the new {self.name} has no {lacking[0]}, so it counts as an average one; a table can describe it"
                )
                sheet = replace(
                    sheet,
                    header=[*sheet.header, *lacking],
                    columns=[*sheet.columns, *[[""] * len(sheet)] * len(lacking)],
                )
        ids, features, _ = encode_sheet(sheet, key, self.encoding, (), ())
        rows, cells = list(map(self.index.find, ids)), cells_of(sheet)
        for row, number in zip(rows, sheet.row_numbers):
            if row is not None and row not in self.unlisted:
                raise InvalidInputError(f"{sheet.name}, row {number}: the campaign already has {self.ids[row]!r}")
        new = [place for place, row in enumerate(rows) if row is None]
        factor = self.with_levels([ids[place] for place in new], features[new], [cells[place] for place in new], True)
        return replace(factor, unlisted=factor.unlisted.difference(rows))

    def with_level_renamed(self, row: int, name: str) -> "Factor":
        """Return a copy with one level renamed.

        If the names are also a feature, as temperatures and SMILES are, the level's features follow its new name.
        """
        if self.index.find(name) not in (None, row):
            raise InvalidInputError(f"{self.name} already has the level {name!r}", argument="new")
        ids, cells, features, key = list(self.ids), list(self.cells), self.features.copy(), self.encoding.id_column
        ids[row], cells[row] = name, cells[row] | ({key: name} if key in cells[row] else {})
        for rule in self.encoding.rules_in_use[:1]:
            if rule["name"] == key:
                (values,) = rules.applied(rule, levels_sheet(key, [name]), 0)
                features[row, : len(values)] = values
        numbers = self.numbers and not isinstance(as_number(name), str)
        return replace(self, ids=ids, cells=cells, features=features, numbers=numbers)

    def without_level(self, row: int) -> "Factor":
        ids, cells = ([*own[:row], *own[row + 1 :]] for own in (self.ids, self.cells))
        unlisted = frozenset(own - (own > row) for own in self.unlisted if own != row)
        return replace(self, ids=ids, cells=cells, features=np.delete(self.features, row, axis=0), unlisted=unlisted)


def range_factor(name: str, amounts: Range) -> Factor:
    """Build a factor whose levels are the values of a range."""
    values: Sequence[Cell] = amounts.values()
    sheet = Sheet(f"the range of {name}", [name], [values], list(range(1, len(values) + 1)), None)
    rule, features = rules.fitted_measures(sheet, 0, "number")
    return Factor(name, sheet.texts(0), features, Encoding(name, [rule]), cells_of(sheet), True, amounts)


def factor_of(name: str, sheet: Sheet, key: int, ignore: Iterable[str], categories: Iterable[str]) -> Factor:
    """Build a factor from a table whose column `key` names its levels.

    Names in `ignore` and `categories` that the table lacks are skipped. If the ids are numbers and their header is the
    factor's own name, as a temperature's is, they are also a feature.
    """
    ignore, categories = ([title for title in names if sheet.find(title) is not None] for names in (ignore, categories))
    ids, features, encoding = encode_sheet(sheet, key, None, ignore, categories)
    is_own = folded(sheet.header[key]) == folded(name) and name not in ("left", "right")
    is_label = is_id_like(name) or key in [sheet.find(title) for title in (*ignore, *categories)]
    amounts = [cell for cell in sheet.columns[key] if folded(as_text(cell)) != "none"] if is_own else []
    if is_own and not is_label and amounts and count_numbers(amounts) == len(amounts) and not any(map(_is_padded, ids)):
        rule, values = rules.fitted_measures(sheet, key, "number")
        encoding, features = Encoding(encoding.id_column, [rule, *encoding.rules]), np.hstack([values, features])
    elif is_own and not is_label and len(amounts) > count_numbers(amounts) > len(amounts) / 2:
        words = first_few([repr(as_text(cell)) for cell in amounts if not count_numbers([cell])], 3, ", ")
        warn(
            f"in {name}, {words} is no number, so the model does not know the levels' order; "
            "write a number for it, or name the factor as a category"
        )
    numbers = is_own and all(not isinstance(as_number(text), str) for text in ids)
    return Factor(name, ids, features, encoding, cells_of(sheet), numbers)


def explain_ignored(factor: Factor, reasons: Mapping[str, str]) -> None:
    """Record why columns were left out of a factor's features, where the user did not ask for that."""
    for rule in factor.encoding.rules:
        if rule["name"] in reasons:
            rule["reason"] = reasons[rule["name"]]


def typed_factor(name: str, levels: Iterable[Level], categories: Iterable[str]) -> Factor:
    """Build a factor from a list of levels, with no table to describe them."""
    levels = list(levels) if isinstance(levels, Iterable) else [levels]
    factor = factor_of(name, levels_sheet(name, levels), 0, (), categories)
    return replace(factor, numbers=False) if all(isinstance(level, str) for level in levels) else factor


def levels_sheet(name: str, levels: Iterable[Level] | Level) -> Sheet:
    """Make a table of one column from a list of levels."""
    listed = list(levels) if isinstance(levels, Iterable) and not isinstance(levels, str) else [levels]
    if not listed or not all(isinstance(level, str | int | float | np.number | np.bool_) for level in listed):
        raise WrongTypeError(f"give {name} as a table, or as a list of levels that are text or numbers")
    cells: Sequence[Cell] = [cell_of(str(level)) for level in listed]
    values = [value for cell in cells if (value := value_of(str(cell))) is not None]
    if len(set(values)) < len(values) and len(values) == len(cells):
        raise InvalidInputError(f"the levels of {name} repeat a value")
    return Sheet(f"the list of levels of {name}", [name], [cells], list(range(1, len(cells) + 1)), ",")


def listed_levels(text: str, quoted: str | None = None) -> list[Level]:
    """Split typed text into levels, at semicolons if it has any and otherwise at commas.

    A comma inside a name such as 1,4-dioxane does not split it. An error shows `quoted`, by default the text itself.
    """
    parts = [part.strip() for part in (text.split(";") if ";" in text else _NAME_OR_LEVEL.findall(f"{text},"))]
    if not all(parts):
        raise InvalidInputError(f"{quoted or text!r} has an empty level")
    return typed_levels(parts)


def typed_levels(texts: Sequence[str]) -> list[Level]:
    """Convert the texts to numbers if all of them are numbers, and otherwise keep them as text."""
    levels = [as_number(text) for text in texts]
    return list(texts) if any(isinstance(level, str) for level in levels) else levels


def names_levels(source: object) -> bool:
    """Whether what was given for a factor is typed levels: text that is no file and has no table's suffix."""
    return isinstance(source, str) and not os.path.isfile(source) and not source.lower().endswith(TABLE_SUFFIXES)


def is_table(source: object) -> bool:
    return isinstance(source, str | os.PathLike | Sheet) or hasattr(source, "columns")


def cells_of(sheet: Sheet) -> list[dict[str, str]]:
    return [dict(zip(sheet.header, map(as_text, row))) for row in zip(*sheet.columns)]


def _is_padded(text: str) -> bool:
    return len(text) > 1 and text[0] == "0" and text.isdigit()


def as_number(text: str) -> Level:
    """Return the text as a number if Python would write that number the same way, and otherwise unchanged."""
    value = value_of(text)
    if value is None or not abs(value) < 1e15:
        return text
    return next((number for number in (int(value), value) if str(number) == text), text)
