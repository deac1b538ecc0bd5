"""Reading the levels that a user adds to a search space, and the pairs or levels that a user forbids."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from pairbandit._text import nearest_hint
from pairbandit._types import Array
from pairbandit.campaign.store import Combination, Store
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.ingest import headers
from pairbandit.ingest.crossed import check_known
from pairbandit.ingest.identity import NOT_GIVEN, identity_columns, read_identity
from pairbandit.ingest.settings import read_combinations
from pairbandit.searchspace.factors import Span, is_table, names_levels
from pairbandit.searchspace.listing import listed
from pairbandit.searchspace.ranges import Range, amounts_in
from pairbandit.searchspace.selection import Chosen, apart_from_spans, by_factor_rows, levels_chosen
from pairbandit.searchspace.side import Side
from pairbandit.searchspace.space import Space, Where
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import without_margins
from pairbandit.tables.outcomes import LONG_HEADERS, ids_in
from pairbandit.tables.sheet import read_sheet

MAX_COMBINATIONS = 10_000


def extended(space: Space, axis: int, source: Any, sheet: str | None) -> Space:
    """Return the space with more levels on one side, from a table or by factor. Existing items keep their rows."""
    side = space.sides[axis]
    if side.only_seen:
        return _with_combinations(space, axis, source, sheet)
    factors, names = list(side.factors), [folded(factor.name) for factor in side.factors]
    if not (is_named := isinstance(source, Mapping)):
        source = {_factor_for(side, source, sheet): source}
    for name, levels in source.items():
        if folded(str(name)) not in names:
            own = [factor.name for factor in factors]
            whose = f"the {side.name} side" if space.has_sides else "the campaign"
            raise InvalidInputError(
                f"{whose} has no factor {name!r}{nearest_hint(str(name), own)}; it has {', '.join(own)}"
            )
        place = names.index(folded(str(name)))
        if is_named and names_levels(levels):
            levels = amounts if isinstance(amounts := amounts_in(levels), Range) else [levels]
        if any(own.mixture and space.places(axis).start + place in own.places for own in space.constraints):
            raise InvalidInputError(f"{name} is a part of a mixture, whose amounts cannot be added to")
        factors[place] = factors[place].extended(levels, sheet)
    space = listed(space.with_side(axis, replace(side, factors=factors)))
    check_known(space)
    return space


def _with_combinations(space: Space, axis: int, source: Any, sheet: str | None) -> Space:
    if not is_table(source):
        names = ", ".join(factor.name for factor in space.sides[axis].factors)
        raise InvalidInputError(f"this campaign keeps to the combinations of a table, so add a table of {names}")
    space, combinations = read_combinations(source, space, axis, sheet)
    side, rows = space.sides[axis].with_items(combinations)
    space = listed(space.with_side(axis, replace(side, unlisted=side.unlisted.difference(rows.tolist()))))
    check_known(space)
    return space


def count_on_offer(space: Space) -> int:
    """Count the levels on offer or, on a side that keeps to a table, its combinations."""
    sides = space.sides[: 1 if space.symmetric else 2]
    return sum(side.size if side.only_seen else sum(int(own.offered.sum()) for own in side.factors) for side in sides)


def set_retired(store: Store, space: Space, by_side: dict[int, Chosen], where: Where | None, retired: bool) -> int:
    """Retire levels or bring them back, and return how many.

    A stretch of amounts is stored as a rule, so that it also holds for amounts that are added later.
    """
    spans, rest = apart_from_spans(space, where) if isinstance(where, Mapping) else ({}, where)
    chosen = levels_chosen(space, None, rest) if rest else set()
    for axis, names in by_side.items():
        chosen |= levels_chosen(space, axis, names)
    chosen = {(0 if space.symmetric else place, row) for place, row in chosen if space.factors[place].offered[row]}
    store.set_retired(chosen | {(1, row) for _, row in chosen if space.symmetric}, retired)
    rules = [(place, span) for place, own in spans.items() for span in own]
    if store.set_forbidden_levels([(rule,) for rule in rules], retired) < len(rules) and not retired:
        raise InvalidInputError("that stretch was not retired; give it as it was given then", argument="where")
    return len(chosen) + sum(
        int(np.sum(space.factors[p].marking(span) & space.factors[p].offered)) for p, span in rules
    )


def forbidden_by(space: Space, source: Any, sheet_name: str | None) -> tuple[Array, list[Combination]]:
    """Read what a table, or a mapping of levels by factor, forbids.

    Returns:
        Whole settings, if a table names them in full, and otherwise combinations of levels. One of the two is empty.
    """
    nothing = np.empty((0, len(space.factors)), np.int64)
    if isinstance(source, Mapping):
        spans, rest = apart_from_spans(space, source)
        by_factor: dict[int, Sequence[int | Span]] = {
            **(by_factor_rows(space, rest) if rest or not spans else {}),
            **spans,
        }
        _check_combinations(math.prod(map(len, by_factor.values())))
        return nothing, list(product(*([(factor, row) for row in rows] for factor, rows in by_factor.items())))
    sheet = read_sheet(source, [*LONG_HEADERS, *(factor.name for factor in space.factors)], sheet_name)
    sheet.check_has_rows(unless_frame=True)
    known = [*(side.lookup[0] for side in space.sides), *(factor.index for factor in space.factors)]
    sheet = without_margins(
        sheet, sheet.find(space.factors[0].name) or 0, lambda text: any(ids.find(text) is not None for ids in known)
    )
    columns = {number: headers.column_named(sheet, factor.name) for number, factor in enumerate(space.factors)}
    given = {number: column for number, column in columns.items() if column is not None}
    if 0 < len(given) == len(sheet.header) < len(columns):
        rows = zip(*(ids_in(sheet, column, space.factors[number].index).tolist() for number, column in given.items()))
        combinations = list(dict.fromkeys(tuple(zip(given, row)) for row in rows))
        _check_combinations(len(combinations))
        return nothing, combinations
    sheet, identity, _ = read_identity(sheet, space, identity_columns(sheet, space), skips_unknown_levels=False)
    for row, factor in np.argwhere(identity.levels == NOT_GIVEN)[:1]:
        raise InvalidInputError(f"{sheet.name}, row {sheet.row_numbers[row]}: there is no {space.factors[factor].name}")
    return identity.levels, []


def _factor_for(side: Side, source: Any, sheet: str | None) -> str:
    """Name the factor that gets new levels: the side's only one, or the one whose id column the table has."""
    fitting = list(side.factors)
    if len(fitting) > 1 and is_table(source):
        table = read_sheet(source, [factor.encoding.id_column for factor in fitting], sheet)
        fitting = [factor for factor in fitting if table.find(factor.encoding.id_column, factor.name) is not None]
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
