"""Reads a table of settings without results, whose levels may be new: for predicting them, or for adding them."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from pairbandit._text import first_few, nearest_hint
from pairbandit._types import Array
from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.ingest.amounts import with_amounts_in
from pairbandit.ingest.headers import column_named
from pairbandit.ingest.identity import twin_columns
from pairbandit.searchspace.factors import Factor, cells_of
from pairbandit.searchspace.space import Space
from pairbandit.tables.cells import ID_HEADERS
from pairbandit.tables.encoding import encode_sheet
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import without_margins
from pairbandit.tables.numbers import value_of
from pairbandit.tables.sheet import Sheet, check_length, read_sheet

MAX_SETTINGS = 1_000_000


def read_settings(source: Any, space: Space, sheet_name: str | None) -> tuple[Space, Array]:
    """Return the space with any new levels as unlisted ones, and the setting of each row.

    If the table has none of a listed side's factors, each row stands for its pairs with all of that side's items.
    """
    sheet, space, levels = _read(source, space, sheet_name, range(len(space.factors)), needs_descriptors=True)
    settings: list[Array | None] = []
    for axis, side in enumerate(space.sides):
        places = range(len(space.factors))[space.places(axis)]
        if levels and side.factors and not side.is_searched and levels.keys().isdisjoint(places):
            settings.append(None)
        else:
            settings.append(_columns(sheet, space, levels, places))
    if settings[0] is not None and settings[1] is not None:
        whole = np.hstack([settings[0], settings[1]])
        _check_possible(sheet, space, whole)
        return space, whole
    axis = int(settings[1] is None)
    given, others = settings[1 - axis], space.sides[axis].levels[space.on_offer(axis)]
    assert given is not None
    if len(given) * len(others) > MAX_SETTINGS:
        raise TooLargeError(
            f"{len(given):,} rows with each of {len(others):,} {space.sides[axis].name} items are past the limit of "
            f"{MAX_SETTINGS:,} predictions; give the table a column for every factor"
        )
    both = [np.repeat(given, len(others), axis=0), np.tile(others, (len(given), 1))]
    crossed = np.hstack(both[:: 1 if axis else -1])
    return space, crossed[crossed[:, 0] != crossed[:, 1]] if space.symmetric else crossed


def read_combinations(source: Any, space: Space, axis: int, sheet_name: str | None) -> tuple[Space, Array]:
    """Return the space with any new levels on offer, and each row's combination of one side's factors."""
    places = range(len(space.factors))[space.places(axis)]
    sheet, space, levels = _read(source, space, sheet_name, places, needs_descriptors=False)
    combinations = _columns(sheet, space, levels, places)
    for place, rows in zip(places, combinations.T):
        factor = space.factors[place]
        space = space.with_factor(place, replace(factor, unlisted=factor.unlisted.difference(rows.tolist())))
    return space, combinations


def _read(
    source: Any, space: Space, sheet_name: str | None, places: range, needs_descriptors: bool
) -> tuple[Sheet, Space, dict[int, Array]]:
    """Return the table, the space with its new levels, and each row's level of each factor that it has a column for."""
    check_length(source, MAX_SETTINGS)
    sheet = read_sheet(source, [*space.names, *ID_HEADERS], sheet_name)
    sheet.check_has_rows()
    found = _level_columns(sheet, space, places)
    sheet, space = with_amounts_in(without_margins(sheet, next(iter(found.values()), 0)), space)
    levels, taken = {}, dict[tuple[int, int], str]()
    for place, key in found.items():
        sheet.check_saved(key)
        factor, texts = space.factors[place], sheet.texts(key)
        firsts = {
            text: row for row, text in reversed(list(enumerate(texts))) if text and factor.index.find(text) is None
        }
        if firsts and not factor.is_amount and (factor.encoding.rules_in_use or not needs_descriptors):
            _check_described_once(sheet, factor, key, taken)
            factor = _with_new(factor, sheet.with_rows(sorted(firsts.values())), key)
            space = space.with_factor(place, factor)
        try:
            levels[place] = factor.index.rows(texts, sheet, sheet.row_numbers)
        except InvalidInputError as error:
            cause = ". Its levels have no descriptors, so nothing can be said of a new one" * (
                bool(firsts) and not factor.is_amount
            )
            raise InvalidInputError(error.cause + cause) from None
    _check_described_as_known(sheet, space, levels)
    return sheet, space, levels


def _check_possible(sheet: Sheet, space: Space, settings: Array) -> None:
    """Refuse an item with itself, and warn of settings that the search space does not allow."""
    for row in np.flatnonzero(settings[:, 0] == settings[:, -1])[:1] if space.symmetric else ():
        raise InvalidInputError(f"{sheet.name}, row {sheet.row_numbers[row]}: an item with itself is no pair")
    faults = [(f"breaks {text}", rows) for text, rows in space.broken_by(settings)]
    for factor, levels in zip(space.factors, settings.T):
        if factor.is_amount and len(rows := np.flatnonzero(np.abs(factor.positions[levels] - 0.5) > 0.5 + 1e-9)):
            faults.append((f"has a {factor.name} beyond the campaign's", rows))
    for fault, rows in faults:
        numbers = first_few([str(sheet.row_numbers[row]) for row in rows], 5, ", ")
        warn(f"{sheet.name}: row {numbers} {fault}, so its prediction may be far off")


def _check_described_once(sheet: Sheet, factor: Factor, key: int, taken: dict[tuple[int, int], str]) -> None:
    """Refuse a new level that two rows describe differently, or whose descriptors are another new level's.

    `taken` has the level that each (row, column) of a descriptor has been used for.
    """
    texts = sheet.texts(key)
    rows = [row for row, text in enumerate(texts) if factor.index.find(text) is None]
    for column in (own for title in _titles(factor) if (own := _descriptor(sheet, factor, title)) is not None):
        cells, firsts = sheet.texts(column), dict[str, object]()
        for row in rows:
            meant = cells[row] if (value := value_of(cells[row])) is None else value
            if cells[row] and firsts.setdefault(texts[row], meant) != meant:
                raise InvalidInputError(
                    f"{sheet.name}, row {sheet.row_numbers[row]}: {texts[row]!r} has another {sheet.header[column]} "
                    "in an earlier row"
                )
            if taken.setdefault((row, column), texts[row]) != texts[row]:
                raise InvalidInputError(
                    f"{sheet.name}, row {sheet.row_numbers[row]}: both {taken[row, column]!r} and {texts[row]!r} are "
                    f"new, so each needs its own column, as in {factor.name}_{sheet.header[column]}"
                )


def _check_described_as_known(sheet: Sheet, space: Space, levels: dict[int, Array]) -> None:
    """Refuse a descriptor that fits none of its row's levels, since a level that the campaign has keeps its own."""
    described = defaultdict(list)
    for place, rows in levels.items():
        factor = space.factors[place]
        for title in () if factor.is_amount else _titles(factor):
            if (column := _descriptor(sheet, factor, title)) is not None:
                described[column].append((factor, title, rows.tolist()))
    for column, users in described.items():
        for row, text in enumerate(sheet.texts(column)):
            known = [(factor.ids[rows[row]], factor.cells[rows[row]].get(title, "")) for factor, title, rows in users]
            if text and not any(_is_same(text, str(own)) for _, own in known):
                raise InvalidInputError(
                    f"{sheet.name}, row {sheet.row_numbers[row]}: the campaign has {known[0][0]!r} with the "
                    f"{sheet.header[column]} {known[0][1]!r}, and not {text!r}; give a new item a new name, or leave "
                    "the cell empty"
                )


def _is_same(text: str, known: str) -> bool:
    """Return whether two cells say the same, allowing for letter case and for a spreadsheet's rounding."""
    first, second = value_of(text), value_of(known)
    if first is None or second is None:
        return not known or folded(text) == folded(known)
    return math.isclose(first, second, rel_tol=0.01)


def _level_columns(sheet: Sheet, space: Space, places: range) -> dict[int, int]:
    """Find the column of each of these factors that has one: by its name, or by the header of its own table's ids.

    A header such as "id" may fit several factors. It is then taken for the one whose descriptors the table has.
    """
    named = twin_columns(sheet, space, []) or [column_named(sheet, space.factors[place].name) for place in places]
    found = {place: key for place, key in zip(places, named) if key is not None}
    by_ids = {place: sheet.find(space.factors[place].encoding.id_column) for place in places if place not in found}
    for key in set(by_ids.values()) - set(found.values()):
        fitting = [place for place, own in by_ids.items() if own == key][: 1 if space.symmetric else None]
        if len(fitting) > 1:
            fitting = [place for place in fitting if _is_described(sheet, space.factors[place])]
        if key is not None and len(fitting) == 1:
            found[fitting[0]] = key
    return found


def _is_described(sheet: Sheet, factor: Factor) -> bool:
    titles = _titles(factor)
    return bool(titles) and all(_descriptor(sheet, factor, title) is not None for title in titles)


def _columns(sheet: Sheet, space: Space, levels: dict[int, Array], places: range) -> Array:
    for place in places:
        if place not in levels and len(space.factors[place].ids) > 1:
            raise InvalidInputError(
                f"{sheet.name} has no column {space.factors[place].name!r}; "
                f"its columns are {first_few(sheet.header, 8, ', ')}"
            )
    columns = [levels.get(place, np.zeros(len(sheet), np.int64)) for place in places]
    return np.array(columns, np.int64).reshape(len(places), len(sheet)).T


def _with_new(factor: Factor, rows: Sheet, key: int) -> Factor:
    """Add the levels in the column `key` as unlisted ones, each described by its row."""
    columns = {factor.encoding.id_column: key}
    for title in _titles(factor):
        if (column := _descriptor(rows, factor, title)) is None:
            raise InvalidInputError(
                f"{rows.name}, row {rows.row_numbers[0]}: {factor.name} has no level {rows.texts(key)[0]!r}"
                f"{nearest_hint(rows.texts(key)[0], factor.ids)}; to describe a new one, add the column {title!r}"
            )
        columns[title] = column
    for title in factor.cells[0].keys() - columns.keys():  # such as a cost, which is no descriptor
        if (column := _descriptor(rows, factor, title)) is not None:
            columns[title] = column
    table = replace(rows, header=list(columns), columns=[rows.columns[column] for column in columns.values()])
    ids, features, _ = encode_sheet(table, 0, factor.encoding, (), ())
    return factor.with_levels(ids, features, cells_of(table), offered=False)


def _titles(factor: Factor) -> list[str]:
    return [rule["name"] for rule in factor.encoding.rules_in_use if rule["name"] != factor.encoding.id_column]


def _descriptor(sheet: Sheet, factor: Factor, title: str) -> int | None:
    """Find a descriptor's column. Where two factors have one of the same name, it can be headed as in ligand_smiles."""
    return sheet.find(f"{factor.name} {title}", f"{factor.name}_{title}", title)
