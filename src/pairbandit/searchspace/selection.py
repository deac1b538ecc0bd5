"""Picking out some of a search space's items or levels, by the names that a user gives."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pairbandit._text import first_few, nearest_hint
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError
from pairbandit.searchspace.factors import Level, Span
from pairbandit.searchspace.ranges import span_in
from pairbandit.searchspace.space import Space, Where, split_levels
from pairbandit.tables.layout import folded

#: Some of a side's items: by their ids, or by their levels. None is all of them.
Chosen = Level | Iterable[Level] | Where | None


def listed(values: Any) -> list[Any]:
    """Wrap one value in a list, list several, or return an empty list for None."""
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def items_chosen(space: Space, axis: int, chosen: Chosen) -> Array:
    """Return a mask of the chosen items of one side. `axis` is 0 for the left side and 1 for the right."""
    side = space.sides[axis]
    if chosen is None:
        return np.ones(len(side), bool)
    _check_has_sides(space)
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
    """Return the chosen levels, each as its factor's number and its row in that factor.

    With no `axis`, they must be given as a mapping by factor, and may be of either side.
    """
    if axis is not None:
        _check_has_sides(space)
    if axis is not None and not isinstance(chosen, Mapping):
        return {_level_named(space, axis, str(name)) for name in listed(chosen)}
    _check_side(space, axis, chosen)
    return {(factor, row) for factor, rows in by_factor_rows(space, chosen).items() for row in rows}


def by_factor_rows(space: Space, where: Any) -> dict[int, list[int]]:
    """Return the rows of the levels that match `where`, by the number of each factor that it restricts."""
    if not isinstance(where, Mapping) or not where:
        raise InvalidInputError(f"give levels by factor, as in {{'solvent': ['THF']}}, not {where!r}")
    kept: dict[int, Array] = {}
    for name, levels in where.items():
        attribute = space.attribute(name)
        kept[attribute.factor] = kept.get(attribute.factor, True) & np.isin(
            attribute.by_level, attribute.rows_for(levels)
        )
    return {factor: np.flatnonzero(rows).tolist() for factor, rows in kept.items()}


def apart_from_spans(space: Space, where: Where) -> tuple[dict[int, list[Span]], Where]:
    """Split `where` into the numeric factors that it gives stretches of, such as 60..80, and all the rest."""
    spans, rest = {}, {}
    for name, levels in where.items():
        attribute = space.attribute(name)
        factor = space.factors[attribute.factor]
        given = split_levels(levels, factor.index) if isinstance(levels, str) else listed(levels)
        if factor.has_amounts and attribute.values is factor.index and any(map(span_in, given)):
            attribute.rows_for(given)
            spans[attribute.factor] = [
                span_in(own) or (float(factor.amounts[factor.index.row(str(own))]),) * 2 for own in given
            ]
        else:
            rest[name] = levels
    return spans, rest


def _level_named(space: Space, axis: int, name: str) -> tuple[int, int]:
    """Find the factor and the row of a level of one side, given as LEVEL or as FACTOR=LEVEL."""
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
        if (own := space.attribute(name).axis) != axis and not space.symmetric:
            raise InvalidInputError(f"{name} is on the {space.sides[own].name} side")


def _check_has_sides(space: Space) -> None:
    if not space.has_sides:
        raise InvalidInputError("this campaign has no left or right side, so give levels by factor", "where")
