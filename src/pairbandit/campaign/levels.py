"""Adding, retiring and forbidding, by items or by a factor's levels."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from pairbandit._text import first_few, nearest_hint
from pairbandit._types import Array
from pairbandit.campaign.store import Combination
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.screens import headers
from pairbandit.screens.crossed import check_known
from pairbandit.screens.factors import Level, is_table, names_levels
from pairbandit.screens.identity import NOT_GIVEN, identity_columns, read_identity
from pairbandit.screens.space import Side, Space, Where, check_size
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import without_margins
from pairbandit.tables.outcomes import LONG_HEADERS, ids_in
from pairbandit.tables.sheet import read_sheet

#: Some of a side's items: by their ids, or by their levels. None is all of them.
Chosen = Level | Iterable[Level] | Where | None
MAX_COMBINATIONS = 10_000


def listed(values: Any) -> list[Any]:
    """One name, or several."""
    return (
        []
        if values is None
        else list(values)
        if isinstance(values, Iterable) and not isinstance(values, str)
        else [values]
    )


def items_chosen(space: Space, axis: int, chosen: Chosen) -> Array:
    side = space.sides[axis]
    if chosen is None:
        return np.ones(len(side), bool)
    if isinstance(chosen, Mapping):
        _check_side(space, axis, chosen)
        return space.matching(chosen)[axis]
    kept = np.zeros(len(side), bool)
    for name in map(str, listed(chosen)):
        if (row := side.index.find(name)) is not None:
            kept[row] = True
        else:
            factor, level = _level_named(space, axis, name)
            kept |= space.labels[factor][1] == level
    return kept


def levels_chosen(space: Space, axis: int | None, chosen: Chosen) -> set[tuple[int, int]]:
    """Each as (factor, row). With no axis, they are given by factor and may be of either side."""
    if axis is not None and not isinstance(chosen, Mapping):
        return {_level_named(space, axis, str(name)) for name in listed(chosen)}
    _check_side(space, axis, chosen)
    return {(factor, row) for factor, rows in _by_factor(space, chosen).items() for row in rows}


def extended(space: Space, axis: int, source: Any, sheet: str | None) -> Space:
    """With more levels, from a table or by factor. The items that it had keep their rows."""
    side = space.sides[axis]
    factors, names = list(side.factors), [folded(factor.name) for factor in side.factors]
    if not (is_named := isinstance(source, Mapping)):
        source = {_factor_for(side, source, sheet): source}
    for name, levels in source.items():
        if folded(str(name)) not in names:
            own = [factor.name for factor in factors]
            raise InvalidInputError(
                f"the {side.name} side has no factor {name!r}{nearest_hint(str(name), own)}; it has {', '.join(own)}"
            )
        place = names.index(folded(str(name)))
        factors[place] = factors[place].extended([levels] if is_named and names_levels(levels) else levels, sheet)
    by_side = [factors if own is side else own.factors for own in space.sides]
    check_size(*([len(factor.ids) for factor in own] for own in by_side))
    grown = Side.crossing(side.name, factors, side.levels)
    space = replace(space, sides=(space.sides[0], grown) if axis else (grown, space.sides[1]))
    check_known(space)
    return space


def forbidden_by(space: Space, source: Any, sheet_name: str | None) -> tuple[Array, list[Combination]]:
    """Single pairs, from a table that names them in full, or else combinations of levels."""
    nothing = np.empty((0, 2), np.int64)
    if isinstance(source, Mapping):
        by_factor = _by_factor(space, source)
        _check_combinations(math.prod(map(len, by_factor.values())))
        return nothing, list(product(*([(factor, row) for row in rows] for factor, rows in by_factor.items())))
    sheet = read_sheet(source, [*LONG_HEADERS, *(factor.name for factor in space.factors)], sheet_name)
    sheet.check_has_rows()
    known = [*(side.index for side in space.sides), *(factor.index for factor in space.factors)]
    sheet = without_margins(
        sheet, sheet.find(space.factors[0].name) or 0, lambda text: any(ids.find(text) is not None for ids in known)
    )
    columns = {number: headers.column_named(sheet, factor.name) for number, factor in enumerate(space.factors)}
    given = {number: column for number, column in columns.items() if column is not None}
    if space.named and 0 < len(given) == len(sheet.header) < len(columns):
        rows = zip(*(ids_in(sheet, column, space.factors[number].index).tolist() for number, column in given.items()))
        combinations = list(dict.fromkeys(tuple(zip(given, row)) for row in rows))
        _check_combinations(len(combinations))
        return nothing, combinations
    sheet, identity, _ = read_identity(sheet, space, identity_columns(sheet, space), skips_unknown_levels=False)
    for row, factor in np.argwhere(identity.levels == NOT_GIVEN)[:1]:
        raise InvalidInputError(f"{sheet.name}, row {sheet.row_numbers[row]}: there is no {space.factors[factor].name}")
    return identity.pairs(space), []


def _by_factor(space: Space, where: Any) -> dict[int, list[int]]:
    if not isinstance(where, Mapping) or not where:
        raise InvalidInputError(f"give levels by factor, as in {{'solvent': ['THF']}}, not {where!r}")
    kept: dict[int, Array] = {}
    for name, levels in where.items():
        attribute = space.attribute(name)
        kept[attribute.factor] = kept.get(attribute.factor, True) & np.isin(
            attribute.by_level, attribute.rows_for(levels)
        )
    return {factor: np.flatnonzero(rows).tolist() for factor, rows in kept.items()}


def _level_named(space: Space, axis: int, name: str) -> tuple[int, int]:
    own = [number for number, (its_axis, _) in enumerate(space.labels) if its_axis == axis]
    title, _, level = name.partition("=")  # as --where and add take it
    for number in own:
        factor = space.factors[number]
        if level and folded(title) == folded(factor.name) and factor.index.find(name) is None:
            return number, factor.index.row(level.strip())
    if len(own) == 1:
        return own[0], space.factors[own[0]].index.row(name)
    found = [(number, row) for number in own if (row := space.factors[number].index.find(name)) is not None]
    if len(found) != 1:
        levels = [text for number in own for text in space.factors[number].ids]
        cause = "is a level of several factors" if found else f"is no level{nearest_hint(name, levels)}"
        names = first_few([space.factors[number].name for number in own], 12, ", ")
        raise InvalidInputError(f"{name!r} {cause}; write it as FACTOR=LEVEL, with one of {names}")
    return found[0]


def _check_side(space: Space, axis: int | None, where: Any) -> None:
    for name in where if axis is not None else ():
        if (own := space.attribute(name).axis) != axis:
            raise InvalidInputError(f"{name} is on the {space.sides[own].name} side")


def _factor_for(side: Side, source: Any, sheet: str | None) -> str:
    """The side's only factor, or the one whose ids a table has a column of."""
    fitting = list(side.factors)
    if len(fitting) > 1 and is_table(source):
        table = read_sheet(source, [factor.encoding._id_column for factor in fitting], sheet)
        fitting = [factor for factor in fitting if table.find(factor.encoding._id_column, factor.name) is not None]
    if len(fitting) != 1:
        names = ", ".join(factor.name for factor in side.factors)
        raise InvalidInputError(
            f"say which factor gets the new levels, as in {side.factors[0].name}=...; one of {names}"
        )
    return fitting[0].name


def _check_combinations(count: int) -> None:
    if count > MAX_COMBINATIONS:
        raise TooLargeError(
            f"{count:,} combinations are past the limit of {MAX_COMBINATIONS:,}; list the pairs in a table"
        )
