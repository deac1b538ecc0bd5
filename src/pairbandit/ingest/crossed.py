"""Builds a search space by crossing factors that come from separate tables or from typed levels."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pairbandit._text import nearest_hint
from pairbandit._types import Array
from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.ingest.headers import OWN_HEADERS, is_result_like, stem
from pairbandit.searchspace.constraints import Constraint, parsed_constraints
from pairbandit.searchspace.factors import (
    KNOWN,
    Factor,
    explain_ignored,
    factor_of,
    is_table,
    names_levels,
    range_factor,
    typed_factor,
)
from pairbandit.searchspace.listing import keeping_to, listed
from pairbandit.searchspace.ranges import Mixture, Range, amounts_in
from pairbandit.searchspace.readouts import Readout
from pairbandit.searchspace.sampling import check_satisfiable
from pairbandit.searchspace.side import Side
from pairbandit.searchspace.space import SIDES, Space
from pairbandit.tables.cells import ID_HEADERS
from pairbandit.tables.encoding import list_sheet
from pairbandit.tables.id_column import is_unnamed
from pairbandit.tables.layout import folded
from pairbandit.tables.sheet import Sheet, read_sheet


class Options(NamedTuple):
    """How to read the tables, and what limits their combinations. `id_columns` has one for each side."""

    id_columns: Sequence[str | None] = (None, None)
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()
    sheet: str | None = None
    constraints: Sequence[str] = ()
    only_seen: bool = False
    symmetric: bool = False


#: A factor's name, if it was given one, and its table, its levels or its range.
Entry = tuple[str | None, Any]
#: The mixtures among the factors, by name.
Mixtures = dict[str, Mixture]


def crossed_space(left: Any, right: Any, readouts: Sequence[Readout], named: bool, options: Options) -> Space:
    """Build the search space from what the user gave for each side.

    A side is a table, a mapping from factors' names to tables, levels, ranges or mixtures, or a list of tables and such
    mappings. Two plain tables give the factors left and right, unless they are to be `named` after their columns of
    ids. Without sides, `left` is None. With pairs from one list, `right` is.
    """
    named = named or not (is_table(left) and is_table(right))
    entries, mixtures = with_parts(
        [[] if own is None else _entries(side, own) for side, own in zip(SIDES, (left, right))]
    )
    _check_not_one_table(left, right, readouts, options)
    sheets = [
        [_sheet(name, source, id_column, options.sheet) if is_table(source) else None for name, source in side]
        for side, id_column in zip(entries, options.id_columns)
    ]
    tables = [table[0] for side in sheets for table in side if table]
    _check_columns([*options.ignore, *options.categories], tables, [name or "" for side in entries for name, _ in side])
    results = [title for table in tables for title in table.header if _is_result(title, readouts, options)]
    reasons = {title: "it is what is measured" if stem(title) == stem(readouts[0].name) else KNOWN for title in results}
    factors: list[list[Factor]] = [[], []]
    for side, own, its_entries, its_sheets in zip(SIDES, factors, entries, sheets):
        for (name, source), table in zip(its_entries, its_sheets):
            if isinstance(source, Range):
                own.append(range_factor(name or side, source))
            elif table is None:
                own.append(typed_factor(name or side, source, options.categories))
            else:
                name = name or (_name_of(source, *table, side, len(its_entries) + (left is None)) if named else side)
                own.append(factor_of(name, *table, [*options.ignore, *results], options.categories))
                explain_ignored(own[-1], reasons)
    if options.symmetric:
        if len(factors[0]) > 1:
            raise InvalidInputError("pairs from one list need a single table or list of items", argument="left")
        factors = [[factors[0][0].called(side)] for side in SIDES]
    return space_of(factors, readouts, options, mixtures)


def with_parts(sides: Sequence[Sequence[Entry]]) -> tuple[list[list[Entry]], Mixtures]:
    """Parse the ranges and mixtures that are given as text, and put a range for each part in place of a mixture."""
    entries, mixtures = [list[Entry](), list[Entry]()], Mixtures()
    for axis, side in enumerate(sides):
        for name, source in side:
            source = (amounts_in(source) if name and names_levels(source) else None) or source
            if isinstance(source, Range | Mixture) and axis == 0:
                raise InvalidInputError(
                    f"{name} is a range or a mixture, so it is chosen and not tested; put it on the right side, or "
                    "list its levels"
                )
            if isinstance(source, Mixture):
                mixtures[str(name)] = source
            entries[axis] += source.ranges().items() if isinstance(source, Mixture) else [(name, source)]
    return entries, mixtures


def space_of(
    factors: Sequence[Sequence[Factor]], readouts: Sequence[Readout], options: Options, mixtures: Mixtures,
    seen: Array | None = None,
) -> Space:  # fmt: skip
    """Build and check the search space. `seen` has the settings of a table's rows, if it is to keep to those."""
    check_names([[factor.name for factor in side] for side in factors], readouts)
    if options.symmetric and len(factors[0][0].ids) < 2:
        raise InvalidInputError("pairs from one list need at least two items", argument="left")
    left, right = (Side(name, own, np.empty((int(not own), len(own)), np.int64)) for name, own in zip(SIDES, factors))
    space = Space((left, right), readouts, symmetric=options.symmetric)
    constraints = [
        Constraint(tuple(map(space.names.index, own.bounds)), (1.0,) * len(own.bounds), "=", own.total, name)
        for name, own in mixtures.items()
    ]
    constraints += [own for text in options.constraints for own in parsed_constraints(text, space.factors)]
    space = replace(space, constraints=constraints)
    # A side of one factor has only what was seen anyway.
    axes = [axis for axis, own in enumerate(factors) if len(own) > 1 or any(factor.range for factor in own)]
    space = listed(space) if seen is None else keeping_to(space, seen, axes)
    check_satisfiable(space)
    check_known(space)
    return space


def check_names(factors: Sequence[Sequence[str]], readouts: Sequence[Readout]) -> None:
    """Refuse names of factors and readouts that clash with each other or with a plate's own columns."""
    names = [name for side, own in zip(SIDES, factors) for name in own if list(own) != [side]]
    names += [readout.name for readout in readouts]
    for name in names:
        if folded(name) in (*OWN_HEADERS, *SIDES):
            raise InvalidInputError(
                f"a plate has a column {name!r} of its own, so give that factor or readout another name"
            )
        if sum(folded(name) == folded(other) for other in names) > 1:
            raise InvalidInputError(f"{name!r} is named twice; each factor and each readout needs its own name")


def check_known(space: Space) -> None:
    """Refuse a readout that is known beforehand and on the log scale, unless it is positive for every pair."""
    for index, readout in enumerate(space.readouts):
        if index not in space.learned and space.lowest_known(readout) <= 0 and readout.scale == "log":
            raise InvalidInputError(f"{readout.name} is on the log scale, but is not above 0 for every pair")


def _entries(side: str, given: Any) -> list[Entry]:
    """Flatten what was given for a side into each factor's name, if it has one, and its table or levels."""
    if is_table(given):
        return [(None, given)]
    if isinstance(given, Mapping) and given and all(isinstance(name, str) and name.strip() for name in given):
        return [(name.strip(), source) for name, source in given.items()]
    if isinstance(given, list | tuple) and given:
        return [entry for part in given for entry in _entries(side, part)]
    raise WrongTypeError(
        f"{side} is a table, as a path or a pandas DataFrame, or factors as in {{'solvent': ['THF', 'DMF']}}, "
        f"not {type(given).__name__}"
    )


def _sheet(name: str | None, source: Any, id_column: str | None, sheet: str | None) -> tuple[Sheet, int]:
    is_workbook = isinstance(source, str | os.PathLike) and Path(source).suffix.lower().startswith((".xls", ".ods"))
    table = read_sheet(source, [*ID_HEADERS, *filter(None, [name, id_column])], sheet if is_workbook else None)
    has_own_column = name is not None and table.find(name) is not None
    return list_sheet(table, None, name if has_own_column and not id_column else id_column, None)


def _name_of(source: Any, table: Sheet, key: int, side: str, factors: int) -> str:
    """Name a factor after its column of ids. If that header is generic, use the side or, among several, the file."""
    if folded(table.header[key]) not in ID_HEADERS and not is_unnamed(table.header[key]):
        return table.header[key]
    if factors > 1 and not isinstance(source, str | os.PathLike):
        raise InvalidInputError("name each factor, as in {'ligand': table}")
    return Path(source).stem if factors > 1 else side


def _is_result(title: str, readouts: Sequence[Readout], options: Options) -> bool:
    """Whether a column is a readout's, and so must not become a feature.

    Also warns of columns that look like results.
    """
    if stem(title) == stem(readouts[0].name) and title not in options.ignore:
        warn(
            f"the column {title!r} is no feature, as it is what is measured; "
            "to bring in its results, start from it as one table",
            "table",
        )
    elif is_result_like(title) and title not in options.ignore:
        warn(
            f"the column {title!r} was taken to describe the items; "
            "if it holds results, leave it out, or start from it as one table",
            "ignore",
            "table",
        )
    return any(stem(title) == stem(readout.name) for readout in readouts)


def _check_not_one_table(left: Any, right: Any, readouts: Sequence[Readout], options: Options) -> None:
    paths = all(isinstance(side, str | os.PathLike) for side in (left, right))
    if (left is right and is_table(left)) or (paths and os.path.abspath(left) == os.path.abspath(right)):
        for title in read_sheet(left, sheet=options.sheet).header:
            if (is_result_like(title) or stem(title) == stem(readouts[0].name)) and title not in options.ignore:
                raise InvalidInputError(
                    f"one table with the results {title!r} was given as both sides; "
                    "start from it as one table, and name its factors' columns",
                    "table",
                    "left",
                    "right",
                )


def _check_columns(names: Sequence[str], tables: Sequence[Sheet], factors: Sequence[str]) -> None:
    for name in names:
        if all(table.find(name) is None for table in tables) and folded(name) not in map(folded, factors):
            hint = nearest_hint(name, [title for table in tables for title in table.header])
            raise InvalidInputError(f"{'neither' if len(tables) == 2 else 'no'} table has a column {name!r}{hint}")
