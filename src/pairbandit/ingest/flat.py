"""Builds a search space from one table, with a column for each factor and a row for each experiment."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pairbandit._text import counted, first_few
from pairbandit._types import Array
from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.ingest.crossed import Options, check_names, space_of
from pairbandit.ingest.guesses import check_has_header
from pairbandit.ingest.headers import OWN_HEADERS, PLATE_HEADERS, column_named, is_control, is_result_like, stem
from pairbandit.ingest.qualifiers import kind_column, qualifiers_of
from pairbandit.ingest.spellings import levels_by_spelling
from pairbandit.models.surrogate import MAX_RESULTS
from pairbandit.searchspace.factors import KNOWN, Factor, explain_ignored, factor_of
from pairbandit.searchspace.readouts import Readout
from pairbandit.searchspace.space import Space, check_size
from pairbandit.tables.cells import Cell, as_text
from pairbandit.tables.id_column import is_id_like, is_unnamed
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import without_margins
from pairbandit.tables.molecules import holds_smiles
from pairbandit.tables.numbers import MISSING, count_numbers, value_of
from pairbandit.tables.sheet import Sheet, check_length, read_sheet

#: Words for a missing descriptor, which another row of the same level may supply. 'none' is a real value.
_GAPS = MISSING - {"none"}


def flat_space(
    table: Any, left: Sequence[str], right: Sequence[str], readouts: Sequence[Readout] | None, options: Options
) -> tuple[Space, Sheet]:
    """Return the search space, and the table of results to record.

    A column that a factor determines becomes a descriptor of that factor, and is dropped from the returned table. The
    table's levels are respelt as the search space has them.
    """
    names, wanted = [*left, *right], [readout.name for readout in readouts or ()]
    if not all(isinstance(name, str) for name in names):
        raise WrongTypeError("with table=, left and right are the names of its columns")
    check_length(table, MAX_RESULTS)
    sheet = read_sheet(
        table, names + wanted, options.sheet, fits=lambda found: all(column_named(found, n) is not None for n in names)
    )
    if not (left and right and readouts):
        raise InvalidInputError(f"name the columns of {sheet.name} with left, right and readouts. {_columns(sheet)}")
    keys = [sheet.require(name) if (key := column_named(sheet, name)) is None else key for name in names]
    for name in (*options.ignore, *options.categories):
        sheet.require(name)
    check_has_header(sheet, keys)
    check_names([left, right], readouts)
    sheet, controls = _apart_from_controls(without_margins(sheet, keys[0]), keys)
    results = [column_named(sheet, name) for name in wanted]
    levels = [_levels(sheet, key) for key in keys]
    sizes = [int(labels.max()) + 1 for labels, _ in levels]
    check_size(sizes[: len(left)], sizes[len(left) :])
    labels = [labels for labels, _ in levels]
    unowned = {*keys, results[0], *(sheet.find(name) for name in options.ignore)}
    unowned.update(other for column in results if column is not None for other in qualifiers_of(sheet, column).columns)
    unowned.update(kind_column(sheet, column) for column in results if column is not None)
    owners = {
        column: owner
        for column, title in enumerate(sheet.header)
        if column not in unowned and not is_unnamed(title) and folded(title) not in (*OWN_HEADERS, *PLATE_HEADERS)
        if column in results or not is_result_like(title)
        if (owner := _owner(sheet, column, keys, labels, column in results)) is not None
    }
    aliases = [sheet.header[column] for column in owners if is_id_like(sheet.header[column])]
    ignored = [*aliases, *(sheet.header[column] for column in results if column is not None)]
    factors = [
        _factor(sheet, key, *levels[place], [c for c in owners if owners[c] == place], ignored, options.categories)
        for place, key in enumerate(keys)
    ]
    columns = list(sheet.columns)
    for key, factor, (own, _) in zip(keys, factors, levels):
        columns[key] = [factor.ids[label] for label in own]
    kept = [column for column in range(len(columns)) if column not in owners]
    body = replace(
        sheet, header=[sheet.header[c] for c in kept], columns=[[*columns[c], *controls.columns[c]] for c in kept],
        row_numbers=sheet.row_numbers + controls.row_numbers,
    )  # fmt: skip
    return space_of([factors[: len(left)], factors[len(left) :]], readouts), body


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
