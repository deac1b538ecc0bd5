"""The search space: the factors of each side, the rules that limit their combinations, and what is measured."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairbandit._text import first_few, nearest_hint
from pairbandit._types import Array
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.searchspace.constraints import Constraint
from pairbandit.searchspace.factors import Factor, Level
from pairbandit.searchspace.ranges import Range, span_in
from pairbandit.searchspace.readouts import Readout
from pairbandit.searchspace.side import Side
from pairbandit.tables.ids import IdIndex
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import read_numbers, value_of
from pairbandit.tables.sheet import Sheet

SIDES = ("left", "right")
#: For each factor, or column of a factor's table, one level, several, or a range of amounts.
Where = Mapping[str, Level | Iterable[Level] | Range]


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

    def rows_for(self, levels: Level | Iterable[Level] | Range) -> Array:
        """Return the numbers of these values. One text may list several with commas between them, or be a range."""
        given: list[Level | Range]
        given = [*levels] if isinstance(levels, Iterable) and not isinstance(levels, str) else [levels]
        if len(given) == 1 and isinstance(given[0], str) and self.values.find(given[0]) is None:
            given = [*split_levels(given[0], self.values)]
        return np.array([row for level in given for row in rows_named(level, self.values)], np.int64)


@dataclass(frozen=True)
class Space:
    """The search space: left items with right items, and what is measured of each such pair.

    A *setting* is a row with a level of every factor, the left side's first.

    Attributes:
        constraints: The linear constraints, and the totals of the mixtures.
        symmetric: Whether both sides are one list, whose pairs have no order. A pair's lower row is then its left one.
    """

    sides: tuple[Side, Side]
    readouts: Sequence[Readout]
    constraints: Sequence[Constraint] = ()
    symmetric: bool = False

    @property
    def has_sides(self) -> bool:
        return bool(self.sides[0].factors)

    @property
    def has_ranges(self) -> bool:
        return any(factor.range for factor in self.factors)

    @property
    def is_searched(self) -> bool:
        return any(side.is_searched for side in self.sides)

    @property
    def is_crossing(self) -> bool:
        """Whether its items are just every combination of each side's levels."""
        return not (self.is_searched or self.constraints or any(side.only_seen for side in self.sides))

    @property
    def noun(self) -> str:
        """What a candidate is called."""
        return "pair" if self.has_sides else "setting"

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

    def places(self, axis: int) -> slice:
        """Return where one side's factors are among all of them."""
        split = len(self.sides[0].factors)
        return slice(split, len(self.factors)) if axis else slice(0, split)

    def constraints_within(self, axis: int) -> list[Constraint]:
        """List the constraints that concern only this side."""
        own = range(len(self.factors))[self.places(axis)]
        return [constraint for constraint in self.constraints if all(place in own for place in constraint.places)]

    def allows(self, axis: int, levels: Array) -> Array:
        """Mark those of one side's combinations that have only levels on offer, and keep that side's constraints."""
        allowed, factors = np.ones(len(levels), bool), self.factors
        for factor, own in zip(self.sides[axis].factors, levels.T):
            allowed &= factor.offered[own]
        for constraint in self.constraints_within(axis):
            allowed &= constraint.holds(factors, constraint.totals(factors, levels, self.places(axis).start))
        return allowed

    def on_offer(self, axis: int) -> Array:
        """Mark the items of one side that may be suggested."""
        allowed = self.allows(axis, self.sides[axis].levels)
        allowed[list(self.sides[axis].unlisted)] = False
        return allowed

    def allowed_pairs(self) -> Array:
        """Return the mask of the pairs that keep the constraints across sides, and are no item with itself."""
        table = ~np.eye(*self.shape, dtype=bool) if self.symmetric else np.ones(self.shape, bool)
        within = [*self.constraints_within(0), *self.constraints_within(1)]
        for constraint in (own for own in self.constraints if own not in within):
            left, right = (constraint.totals(self.factors, self.sides[a].levels, self.places(a).start) for a in (0, 1))
            table &= constraint.holds(self.factors, left[:, None] + right)
        return table

    def once(self, table: Array) -> Array:
        """Return a mask of pairs in which each counts once, even if it has no order."""
        return np.triu(table | table.T) if self.symmetric else table

    def in_order(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """Return these pairs as their results are stored. The rows and columns broadcast."""
        return (np.minimum(rows, columns), np.maximum(rows, columns)) if self.symmetric else (rows, columns)

    def uses(self, pairs: Array, axis: int) -> Array:
        """Count how many of these pairs have each item of one side."""
        return np.bincount(pairs.ravel() if self.symmetric else pairs[:, axis], minlength=self.shape[axis])

    def with_side(self, axis: int, side: Side) -> "Space":
        """Return a copy with another side. If both sides are one list, the other side follows."""
        sides = list(self.sides)
        sides[axis] = side
        if self.symmetric:
            other = sides[1 - axis]
            sides[1 - axis] = replace(side, name=other.name, factors=[side.factors[0].called(other.factors[0].name)])
        return replace(self, sides=(sides[0], sides[1]))

    def with_factor(self, place: int, factor: Factor) -> "Space":
        axis, old = self.labels[place][0], self.factors[place]
        if factor is old:
            return self
        side = self.sides[axis]
        return self.with_side(axis, replace(side, factors=[factor if own is old else own for own in side.factors]))

    def with_settings(self, settings: Array) -> tuple["Space", Array]:
        """Return the space with the items of these settings, and each setting as (left row, right row)."""
        space, rows = self, []
        for axis in (0, 1):
            side, own = space.sides[axis].with_items(settings[:, space.places(axis)])
            space = space if side is space.sides[axis] else space.with_side(axis, side)
            rows.append(own)
        return space, np.column_stack(space.in_order(rows[0], rows[1]))

    def settings_of(self, pairs: Array) -> Array:
        return np.hstack([side.levels[rows] for side, rows in zip(self.sides, pairs.T)])

    def crossing(self, left: Array, right: Array) -> "Space":
        """Return a space of just these combinations on each side, so that a model can be asked about them."""
        return replace(self, sides=(self.sides[0].only(left), self.sides[1].only(right)), symmetric=False)

    def pair_name(self, row: int, column: int) -> str:
        return " x ".join(side.ids[item] for side, item in zip(self.sides, (row, column)) if side.factors)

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
        left, right = self.known_by_side(readout)
        return left[:, None] + right

    def known_by_side(self, readout: Readout) -> list[Array]:
        """Return what each item of each side adds to a readout that is known beforehand."""
        totals = [np.zeros(size) for size in self.shape]
        for axis, place, title in self._columns_named(readout.name):
            totals[axis] += _numbers(self.sides[axis].factors[place], title)[self.sides[axis].levels[:, place]]
        return totals

    def lowest_known(self, readout: Readout) -> float:
        """Return the lowest value that a readout which is known beforehand can have."""
        columns = self._columns_named(readout.name)
        return sum(float(_numbers(self.sides[axis].factors[place], title).min()) for axis, place, title in columns)

    def named_pairs(self, rows: Array, columns: Array) -> dict[str, Array]:
        return self.sides[0].named(rows) | self.sides[1].named(columns)

    def with_parts(self, names: Sequence[str]) -> list[str]:
        """Return the names, with a mixture's parts in place of its own name."""
        parts = {folded(own.mixture): [self.names[p] for p in own.places] for own in self.constraints if own.mixture}
        parts = {name: own for name, own in parts.items() if name not in map(folded, self.names)}
        return [part for name in names for part in parts.get(folded(str(name)), [name])]

    def broken_by(self, settings: Array) -> list[tuple[str, Array]]:
        """List each constraint that any of these settings breaks, as its text and those settings' rows."""
        kept = ((own, own.holds(self.factors, own.totals(self.factors, settings))) for own in self.constraints)
        return [(own.text(self.factors), np.flatnonzero(~holds)) for own, holds in kept if not holds.all()]

    def attribute(self, name: str) -> Attribute:
        if (parts := self.with_parts([name])) != [name]:
            raise InvalidInputError(f"{name} is a mixture, so name one of its parts: {', '.join(parts)}")
        for number, (factor, (axis, labels)) in enumerate(zip(self.factors, self.labels)):
            if folded(factor.name) == folded(str(name)):
                return Attribute(axis, number, np.arange(len(factor.ids)), labels, factor.index)
        found = self._columns_named(str(name))[: 1 if self.symmetric else None]
        if len(found) != 1:
            names = [factor.name for factor in self.factors]
            columns = [title for factor in self.factors for title in factor.cells[0]]
            cause = "several tables have a column" if found else "there is no factor or column"
            hint = "" if found else nearest_hint(str(name), names + columns)
            raise InvalidInputError(f"{cause} {name!r}{hint}; the factors are {first_few(names, 12, ', ')}")
        ((axis, place, title),) = found
        texts = self.sides[axis].factors[place].column(title)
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
            # A column of the one list describes both items of a pair.
            is_shared = self.symmetric and folded(str(name)) not in map(folded, self.names)
            for axis in (0, 1) if is_shared else (attribute.axis,):
                kept[axis] &= np.isin(attribute.by_item, attribute.rows_for(levels))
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


def _numbers(factor: Factor, title: str) -> Array:
    """Read a column of a factor's table as numbers. An amount that the table lacks gets one by interpolation."""
    if title not in factor.numbers_read:
        rows = np.flatnonzero(factor.offered) if factor.is_amount else np.arange(len(factor.ids))
        cells = np.array(factor.column(title), object)[rows].tolist()
        sheet = Sheet(f"the table of {factor.name}", [title], [cells], (rows + 2).tolist(), ",")
        advice = f". {title} is known beforehand, so each {factor.name} needs one"
        values = read_numbers(sheet, [0], (), advice, unit=None, zeros=["none"], truths=True).values[:, 0]
        if len(rows) < len(factor.ids):
            order = np.argsort(factor.amounts[rows])
            values = np.interp(factor.amounts, factor.amounts[rows][order], values[order])
        factor.numbers_read[title] = values
    return factor.numbers_read[title]


def rows_named(given: Level | Range, known: IdIndex) -> list[int]:
    """Return the row of one level, or the rows of all the amounts within a range such as 60..80."""
    if known.find(str(given)) is not None or (span := span_in(given)) is None:
        return [known.row(str(given))]
    amounts = np.array(list(map(value_of, known.ids)), float)
    if not (rows := np.flatnonzero((amounts >= span[0]) & (amounts <= span[1])).tolist()):
        raise InvalidInputError(f"{known.side} has no level from {span[0]:g} to {span[1]:g}")
    return rows


def split_levels(text: str, known: IdIndex) -> list[str]:
    """Split text into levels at its commas, but keep a known level such as 1,4-dioxane whole."""
    parts, levels = text.split(","), []
    while parts:
        count = next((n for n in range(len(parts), 1, -1) if known.find(",".join(parts[:n]).strip()) is not None), 1)
        levels.append(",".join(parts[:count]).strip())
        del parts[:count]
    return levels
