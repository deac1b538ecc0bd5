"""All the pairs of a screen: on each side, every combination of its factors' levels."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from pairbandit._text import first_few, nearest_hint
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, TooLargeError, WrongTypeError
from pairbandit.models.surrogate import MAX_ITEMS, MAX_PAIRS
from pairbandit.searchspace.factors import Factor, Level
from pairbandit.searchspace.readouts import Readout
from pairbandit.tables.cells import MAX_CELLS
from pairbandit.tables.encoding import Encoding
from pairbandit.tables.ids import IdIndex
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import read_numbers
from pairbandit.tables.sheet import Sheet

SIDES = ("left", "right")
#: Levels that their features do not tell apart get one-hot columns or, past this many, a random code of this length.
_MOST_MARKS = 64
#: For each factor, or column of a factor's table, one level or several.
Where = Mapping[str, Level | Iterable[Level]]


@dataclass(frozen=True)
class Side:
    """The left or the right list of items. Each item is a combination of one level of each of the side's factors.

    Attributes:
        name: "left" or "right".
        factors: The side's factors.
        levels: A row for each item, with the number of its level of each factor.
        ready_made: The user's own `Items`, if the side was made from them.
    """

    name: str
    factors: Sequence[Factor]
    levels: Array
    ready_made: Items | None = None

    @classmethod
    def of_items(cls, name: str, items: Items) -> "Side":
        """Make a side of one factor whose levels are these items. Items without ids are named by their rows."""
        ids = [str(item_id) for item_id in items.ids or range(len(items))]
        factor = Factor(name, ids, items.features, Encoding("id", []), [{}] * len(ids))
        return cls(name, [factor], np.arange(len(ids))[:, None], items)

    @classmethod
    def crossing(cls, name: str, factors: Sequence[Factor], earlier: Array | None = None) -> "Side":
        """Make a side of every combination of the factors' levels. The `earlier` combinations keep their rows."""
        rows = [] if earlier is None else list(map(tuple, earlier.tolist()))
        rows = list(dict.fromkeys([*rows, *product(*(range(len(factor.ids)) for factor in factors))]))
        return cls(name, factors, np.array(rows, np.int64))

    def __len__(self) -> int:
        return len(self.levels)

    @cached_property
    def ids(self) -> Array:
        names = (np.array(factor.ids, object)[levels] for factor, levels in zip(self.factors, self.levels.T))
        return np.array([" | ".join(parts) for parts in zip(*names)], object)

    @cached_property
    def index(self) -> IdIndex:
        return self.factors[0].index if len(self.factors) == 1 else IdIndex(self.name, self.ids)

    @cached_property
    def items(self) -> Items:
        if len(self.factors) == 1:
            return Items(self.factors[0].features, self.ids) if self.ready_made is None else self.ready_made
        blocks = [_told_apart(factor.features) for factor in self.factors]
        widths = tuple(block.shape[1] for block in blocks)
        if len(self) * sum(widths) > MAX_CELLS:
            raise TooLargeError(
                f"{len(self):,} {self.name} items with {sum(widths):,} features are past the limit of "
                f"{MAX_CELLS:,} values; ignore some columns"
            )
        items = Items(np.hstack([block[levels] for block, levels in zip(blocks, self.levels.T)]), self.ids)
        items.factor_widths = widths
        return items

    def rows_of(self, levels: Array) -> Array:
        """Return the item that has each row of `levels`, which has a column for each factor."""
        sizes = [len(factor.ids) for factor in self.factors]
        row_of_combination = np.argsort(np.ravel_multi_index(tuple(self.levels.T), sizes))
        return row_of_combination[np.ravel_multi_index(tuple(levels.T), sizes)]

    def named(self, rows: Array) -> dict[str, Array]:
        """Return these items' levels as the user typed them, in a column for each factor."""
        return {factor.name: factor.levels[levels] for factor, levels in zip(self.factors, self.levels[rows].T)}


class Attribute(NamedTuple):
    """Something to select items by: a factor, or a column of a factor's table.

    Attributes:
        axis: 0 if the factor is on the left side, and 1 if on the right.
        factor: The factor's index in `Space.factors`, which counts over both sides.
        by_level: For each of the factor's levels, the number of its value.
        by_item: For each of the side's items, the number of its value.
        values: The distinct values, which those numbers index.
    """

    axis: int
    factor: int
    by_level: Array
    by_item: Array
    values: IdIndex

    def rows_for(self, levels: Level | Iterable[Level]) -> Array:
        """Return the numbers of these values. One text may list several, with commas between them."""
        given = list(levels) if isinstance(levels, Iterable) and not isinstance(levels, str) else [levels]
        if len(given) == 1 and isinstance(given[0], str) and self.values.find(given[0]) is None:
            given = list(split_levels(given[0], self.values))
        return np.array([self.values.row(str(level)) for level in given], np.int64)


@dataclass(frozen=True)
class Space:
    """The search space: every left item with every right item, and what is measured of each such pair."""

    sides: tuple[Side, Side]
    readouts: Sequence[Readout]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.sides[0]), len(self.sides[1])

    @property
    def factors(self) -> list[Factor]:
        return [*self.sides[0].factors, *self.sides[1].factors]

    @property
    def names(self) -> list[str]:
        """The names of the factors and the readouts."""
        return [*(factor.name for factor in self.factors), *(readout.name for readout in self.readouts)]

    @cached_property
    def labels(self) -> list[tuple[int, Array]]:
        """For each factor, the axis of its side, and the factor's level in each item of that side."""
        return [(axis, labels) for axis, side in enumerate(self.sides) for labels in side.levels.T]

    @cached_property
    def arms(self) -> PairArms:
        return PairArms(self.sides[0].items, self.sides[1].items)

    @cached_property
    def learned(self) -> list[int]:
        """The indices of the measured readouts: the first, and any other that is no column of a factor's table."""
        known = [index > 0 and bool(self._columns_named(readout.name)) for index, readout in enumerate(self.readouts)]
        return [index for index, is_known in enumerate(known) if not is_known]

    def known(self, readout: Readout) -> Array:
        """Return the table of pairs of a readout that is known beforehand, such as a cost, summed over the factors."""
        totals = [np.zeros(size) for size in self.shape]
        for axis, place, title in self._columns_named(readout.name):
            factor = self.sides[axis].factors[place]
            cells = [row.get(title, "") for row in factor.cells]
            sheet = Sheet(f"the table of {factor.name}", [title], [cells], list(range(2, len(cells) + 2)), ",")
            advice = f". {readout.name} is known beforehand, so each {factor.name} needs one"
            values = read_numbers(sheet, [0], (), advice, unit=None, zeros=["none"], truths=True).values[:, 0]
            totals[axis] += values[self.sides[axis].levels[:, place]]
        return totals[0][:, None] + totals[1]

    def named_pairs(self, rows: Array, columns: Array) -> dict[str, Array]:
        return self.sides[0].named(rows) | self.sides[1].named(columns)

    def attribute(self, name: str) -> Attribute:
        for number, (factor, (axis, labels)) in enumerate(zip(self.factors, self.labels)):
            if folded(factor.name) == folded(str(name)):
                return Attribute(axis, number, np.arange(len(factor.ids)), labels, factor.index)
        found = self._columns_named(str(name))
        if len(found) != 1:
            names = [factor.name for factor in self.factors]
            columns = [title for factor in self.factors for title in factor.cells[0]]
            cause = "several tables have a column" if found else "there is no factor or column"
            hint = "" if found else nearest_hint(str(name), names + columns)
            raise InvalidInputError(f"{cause} {name!r}{hint}; the factors are {first_few(names, 12, ', ')}")
        ((axis, place, title),) = found
        texts = [row.get(title, "") for row in self.sides[axis].factors[place].cells]
        spellings = {folded(text): text for text in reversed(texts)}
        values = IdIndex(title, spellings.values(), quantities=True)
        by_level = np.array([values.row(spellings[folded(text)]) for text in texts])
        number = place + axis * len(self.sides[0].factors)
        return Attribute(axis, number, by_level, by_level[self.labels[number][1]], values)

    def matching(self, where: Where) -> list[Array]:
        """Return a mask for each side, of the items that have these levels."""
        if not isinstance(where, Mapping):
            raise WrongTypeError(f"give levels by factor, as in {{'solvent': ['THF']}}, not {where!r}")
        kept = [np.ones(size, bool) for size in self.shape]
        for name, levels in where.items():
            attribute = self.attribute(name)
            kept[attribute.axis] &= np.isin(attribute.by_item, attribute.rows_for(levels))
        return kept

    def _columns_named(self, name: str) -> list[tuple[int, int, str]]:
        """Find this column in the factors' tables, each time as (axis, factor's place in its side, header)."""
        return [
            (axis, place, title)
            for axis, side in enumerate(self.sides)
            for place, factor in enumerate(side.factors)
            for title in factor.cells[0]
            if folded(title) == folded(name)
        ]


def check_size(left: Sequence[int], right: Sequence[int]) -> None:
    """Refuse too many items or pairs, given the number of levels of each factor on each side."""
    height, width = math.prod(left), math.prod(right)
    if max(height, width) > MAX_ITEMS or height * width > MAX_PAIRS:
        raise TooLargeError(
            f"{height:,} x {width:,} items are past a campaign's limit of {MAX_ITEMS:,} a side and {MAX_PAIRS:,} pairs"
        )


def split_levels(text: str, known: IdIndex) -> list[str]:
    """Split text into levels at its commas, but keep a known level such as 1,4-dioxane whole."""
    parts, levels = text.split(","), []
    while parts:
        count = next((n for n in range(len(parts), 1, -1) if known.find(",".join(parts[:n]).strip()) is not None), 1)
        levels.append(",".join(parts[:count]).strip())
        del parts[:count]
    return levels


def _told_apart(features: Array) -> Array:
    """Return the features, with columns that identify each level added if two levels would be alike."""
    count = len(features)
    if features.shape[1] and len(np.unique(features, axis=0)) == count:
        return features
    marks = np.eye(count) if count <= _MOST_MARKS else np.random.default_rng(0).integers(2, size=(count, _MOST_MARKS))
    return np.hstack([features, marks])
