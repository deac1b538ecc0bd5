"""Builds a search space from one table, with a column for each factor and a row for each experiment."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pairbandit._text import counted, first_few
from pairbandit._types import Array
from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.ingest.amounts import amounts_of
from pairbandit.ingest.crossed import Entry, Options, check_names, space_of, with_parts
from pairbandit.ingest.guesses import check_has_header
from pairbandit.ingest.headers import OWN_HEADERS, PLATE_HEADERS, column_named, is_control, is_result_like, stem
from pairbandit.ingest.qualifiers import kind_column, qualifiers_of
from pairbandit.ingest.spellings import levels_by_spelling
from pairbandit.models.surrogate import MAX_RESULTS
from pairbandit.searchspace.factors import KNOWN, Factor, explain_ignored, factor_of, range_factor
from pairbandit.searchspace.ranges import Range
from pairbandit.searchspace.readouts import Readout
from pairbandit.searchspace.space import Space
from pairbandit.tables.cells import Cell, as_text
from pairbandit.tables.id_column import is_id_like, is_unnamed
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import without_margins
from pairbandit.tables.molecules import holds_smiles
from pairbandit.tables.numbers import MISSING, count_numbers, value_of
from pairbandit.tables.sheet import Sheet, check_length, read_sheet

#: Words for a missing descriptor, which another row of the same level may supply. 'none' is a real value.
_GAPS = MISSING - {"none"}
#: A table is far from a full crossing if it has less than this share of a side's combinations.
_NEARLY_ALL = 0.8


class Coverage(NamedTuple):
    """How many of the combinations of these `factors` a table has `seen`, among all the `possible` ones."""

    factors: list[str]
    seen: int
    possible: int

    def __str__(self) -> str:
        names = f"{', '.join(self.factors[:-1])} and {self.factors[-1]}"
        return f"the table has only {self.seen:,} of the {self.possible:,} combinations of {names}"


class FlatTable(NamedTuple):
    """A table's `rows` of results, and the `gaps` of each side that is crossed although the table is far from that."""

    rows: Sheet
    gaps: list[Coverage]


def flat_space(
    table: Any, left: Sequence[Entry], right: Sequence[Entry], readouts: Sequence[Readout] | None, options: Options
) -> tuple[Space, FlatTable]:
    """Return the search space, and the table of results to record.

    Each side lists its columns, with a range or a mixture for those whose amounts may be others than the table's.
    A column that a factor determines becomes a descriptor of that factor, and is dropped from the returned table. The
    table's levels are respelt as the search space has them.
    """
    (left, right), mixtures = with_parts([left, right])
    names, wanted = [str(name) for name, _ in (*left, *right)], [readout.name for readout in readouts or ()]
    if not all(isinstance(name, str) and isinstance(own, Range | None) for name, own in (*left, *right)):
        raise WrongTypeError(
            "with table=, factors are the names of its columns, each with at most a range or a mixture"
        )
    if options.symmetric and not (len(left) == len(right) == 1 and right[0][1] is None):
        raise InvalidInputError("for pairs from one list, name the two columns that hold its items", "left", "right")
    check_length(table, MAX_RESULTS)
    sheet = read_sheet(
        table, names + wanted, options.sheet, fits=lambda found: all(column_named(found, n) is not None for n in names)
    )
    if not (right and readouts):
        raise InvalidInputError(
            f"name the columns of {sheet.name} with left, right and readouts, or with factors and readouts. "
            + _columns(sheet)
        )
    keys = [sheet.require(name) if (key := column_named(sheet, name)) is None else key for name in names]
    for name in (*options.ignore, *options.categories):
        sheet.require(name)
    check_has_header(sheet, keys)
    check_names([names[: len(left)], names[len(left) :]], readouts)
    sheet, controls = _apart_from_controls(without_margins(sheet, keys[0]), keys)
    results = [column_named(sheet, name) for name in wanted]
    levels = [_levels(sheet, key) for key in keys]
    labels, ranges = [labels for labels, _ in levels], [own for _, own in (*left, *right)]
    unowned = {*keys, results[0], *(sheet.find(name) for name in options.ignore)}
    unowned.update(other for column in results if column is not None for other in qualifiers_of(sheet, column).columns)
    unowned.update(kind_column(sheet, column) for column in results if column is not None)
    owners = {
        column: owner
        for column, title in enumerate(sheet.header)
        if column not in unowned and not is_unnamed(title) and folded(title) not in (*OWN_HEADERS, *PLATE_HEADERS)
        if column in results or not is_result_like(title)
        if (owner := _owner(sheet, column, keys, labels, column in results)) is not None
        if not (ranges[owner] or options.symmetric)
    }
    aliases = [sheet.header[column] for column in owners if is_id_like(sheet.header[column])]
    ignored = [*aliases, *(sheet.header[column] for column in results if column is not None)]
    factors = []
    for place, (key, amounts) in enumerate(zip(keys, ranges)):
        if amounts:
            factor = range_factor(sheet.header[key], amounts)
            factor, labels[place] = factor.with_amounts(amounts_of(sheet, key, factor))
        else:
            described = [column for column in owners if owners[column] == place]
            factor = _factor(sheet, key, *levels[place], described, ignored, options.categories)
        factors.append(factor)
    if options.symmetric:
        factors, labels = _of_one_list(sheet, keys)
    columns = list(sheet.columns)
    for key, factor, own in zip(keys, factors, labels):
        columns[key] = [factor.ids[label] for label in own]
    kept = [column for column in range(len(columns)) if column not in owners]
    body = replace(
        sheet, header=[sheet.header[c] for c in kept], columns=[[*columns[c], *controls.columns[c]] for c in kept],
        row_numbers=sheet.row_numbers + controls.row_numbers,
    )  # fmt: skip
    settings, sides = np.column_stack(labels), [factors[: len(left)], factors[len(left) :]]
    space = space_of(sides, readouts, options, mixtures, settings if options.only_seen else None)
    return space, FlatTable(body, [] if options.only_seen else _gaps(space, settings))


def _gaps(space: Space, settings: Array) -> list[Coverage]:
    gaps = []
    for axis, side in enumerate(space.sides):
        places = [place for place, factor in enumerate(side.factors) if not factor.range and len(factor.ids) > 1]
        if len(places) > 1:
            seen = len(np.unique(settings[:, space.places(axis)][:, places], axis=0))
            factors = [side.factors[place] for place in places]
            gaps.append(Coverage([own.name for own in factors], seen, math.prod(len(own.ids) for own in factors)))
    return [gap for gap in gaps if gap.seen < _NEARLY_ALL * gap.possible]


def _of_one_list(sheet: Sheet, keys: Sequence[int]) -> tuple[list[Factor], list[Array]]:
    """Make one list of the items in two columns. Return it under each column's name, and each row's item in each."""
    both = replace(
        sheet, header=["id"], columns=[[cell for key in keys for cell in sheet.columns[key]]],
        row_numbers=sheet.row_numbers * 2,
    )  # fmt: skip
    labels, firsts = _levels(both, 0)
    items = factor_of("left", both.with_rows(firsts.tolist()), 0, (), ())
    return [items.called(sheet.header[key]) for key in keys], np.split(labels, 2)


def _columns(sheet: Sheet) -> str:
    return f"Its columns are {first_few([title for title in sheet.header if not is_unnamed(title)], 30, ', ')}"


def _apart_from_controls(sheet: Sheet, keys: Sequence[int]) -> tuple[Sheet, Sheet]:
    """Split the table into its experiments and its controls.

    A control has a word such as "blank" for a level or, if it lacks a level, anywhere in its row.
    """
    controls: dict[int, str] = {}
    for key in keys:
        sheet.check_saved(key)
        texts = sheet.texts(key)
        words = {text for text in set(texts) if is_control(text)}
        for row, text in enumerate(texts):
            if text in words or (text == "" and any(is_control(as_text(cell)) for cell in sheet.row(row))):
                controls[row] = text or controls.get(row, "")
    set_aside = sheet.with_rows(sorted(controls))
    if controls:
        places = [
            f"{text!r} in " * bool(text) + f"row {sheet.row_numbers[row]}" for row, text in sorted(controls.items())
        ]
        warn(
            f"{sheet.name}: {counted(len(controls), 'row')} taken for controls or blanks: "
            f"{first_few(places, 5, ', ')}. If one is a level, rename it"
        )
        sheet = sheet.with_rows([row for row in range(len(sheet)) if row not in controls])
    if len(sheet) == 0:
        raise InvalidInputError(f"{sheet.name} has a header but no experiments")
    return sheet, set_aside


def _levels(sheet: Sheet, key: int) -> tuple[Array, Array]:
    """Number a factor's levels. Return each row's level, and each level's first row."""
    texts = sheet.texts(key)
    if "" in texts:
        raise InvalidInputError(
            f"{sheet.name}, row {sheet.row_numbers[texts.index('')]}: there is no {sheet.header[key]}; "
            "write 'none' if there was none, or 'control' if the row is one"
        )
    levels = levels_by_spelling(sheet.name, sheet.header[key], texts)
    numbers = {level: number for number, level in enumerate(dict.fromkeys(levels.values()))}
    labels = np.array([numbers[levels[text]] for text in texts])
    return labels, np.unique(labels, return_index=True)[1]


def _owner(sheet: Sheet, column: int, keys: Sequence[int], labels: Sequence[Array], is_readout: bool) -> int | None:
    """Return the factor that a column describes, or None.

    If no factor determines the column as it is, words such as n.d. are skipped as gaps, unless it is a readout's.
    """
    owner = _determined_by(sheet, column, keys, labels, is_readout, gaps={""})
    return _determined_by(sheet, column, keys, labels, False, _GAPS) if owner is None and not is_readout else owner


def _determined_by(
    sheet: Sheet, column: int, keys: Sequence[int], labels: Sequence[Array], is_readout: bool, gaps: Collection[str]
) -> int | None:
    """Return the factor for each of whose levels the column has a single value, or None.

    Where levels seldom repeat, any column would pass that test. It must then also be named after the factor, or hold
    SMILES.
    """
    texts, title = sheet.texts(column), sheet.header[column]
    values = {text for text in set(texts) if folded(text) not in gaps}
    filled = [row for row, text in enumerate(texts) if text in values]
    meant = {text: text if (value := value_of(text)) is None else value for text in values}
    if len(set(meant.values())) < 2:
        return None
    is_structure, candidates = holds_smiles(title, list(values)), []
    for place, (key, own) in enumerate(zip(keys, labels)):
        seen = set(zip(own[filled].tolist(), (meant[texts[row]] for row in filled)))
        if len(seen) == len({label for label, _ in seen}):
            is_named = not is_readout and folded(title).startswith(
                re.sub(r"[ _](name|id)$", "", stem(sheet.header[key]))
            )
            is_repeated = len(filled) - len(seen) >= max(2, len(seen) / 2)
            if is_repeated or is_named or (is_structure and not count_numbers(list(values))):
                candidates.append((not is_named, len(seen), place))
    return min(candidates)[2] if candidates else None


def _factor(
    sheet: Sheet, key: int, labels: Array, firsts: Array, columns: Sequence[int], ignore: Sequence[str],
    categories: Sequence[str],
) -> Factor:  # fmt: skip
    """Build a factor from its column `key` and the descriptor `columns`, with one row for each level."""
    table: list[Sequence[Cell]] = [[sheet.columns[key][row] for row in firsts]]
    for column in columns:
        gaps = {cell for cell in set(sheet.columns[column]) if folded(as_text(cell)) in _GAPS}
        cells = list(zip(labels.tolist(), sheet.columns[column]))
        given = dict(cells) | {label: cell for label, cell in cells if cell not in gaps}
        table.append([given[label] for label in range(len(firsts))])
    header, numbers = [sheet.header[column] for column in (key, *columns)], [sheet.row_numbers[row] for row in firsts]
    ignore = [title for title in ignore if title not in categories]
    factor = factor_of(
        header[0], replace(sheet, header=header, columns=table, row_numbers=numbers), 0, ignore, categories
    )
    explain_ignored(factor, {title: "it is another id" if is_id_like(title) else KNOWN for title in ignore})
    return factor
