"""Reads a table of results, in any of its forms, into one row for each experiment."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pairbandit import _checks
from pairbandit._text import counted, first_few, nearest_hint
from pairbandit._types import EXACT, WORST, Array
from pairbandit._warnings import collected_warnings, warn
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.ingest import headers
from pairbandit.ingest.amounts import carried_over, with_amounts_in
from pairbandit.ingest.controls import Control
from pairbandit.ingest.exports import BlockChoice, Chosen, Earlier, choose_blocks, joined_blocks
from pairbandit.ingest.identity import (
    Columns,
    Identity,
    control_name,
    identity_columns,
    read_identity,
)
from pairbandit.ingest.not_detected import with_reply
from pairbandit.ingest.qualifiers import Qualifiers, check_one_kind, kind_column, qualifiers_of
from pairbandit.ingest.values import Values, has_nd, read_values, stated_units, unit_of
from pairbandit.models.surrogate import MAX_RESULTS
from pairbandit.searchspace.findings import Findings
from pairbandit.searchspace.readouts import ND_REPLIES
from pairbandit.searchspace.space import Space
from pairbandit.tables.cells import ID_HEADERS, Cell, as_text
from pairbandit.tables.exports.page import Expected
from pairbandit.tables.exports.search import Found, find_blocks, is_searchable
from pairbandit.tables.id_column import is_row_index, is_unnamed
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import is_summary, without_margins
from pairbandit.tables.numbers import FAILURES, is_number, is_result
from pairbandit.tables.outcomes import LONG_HEADERS, Matrix, as_matrix, ids_in, warn_of_other_factors
from pairbandit.tables.sheet import Pages, Sheet, check_length, read_pages, read_sheet
from pairbandit.tables.wells import row_label

#: Headers that are never taken for a readout unasked.
_NOT_RESULTS = re.compile(r"propensity|time|position|plate|row|col(umn)?|index|entry|rep(licate|eat)?|run")


class AsRead(NamedTuple):
    """How one readout's values were interpreted.

    Attributes:
        kept: The unit that the values are now in, or ''.
        stated: The units that the table gave for them, commonest first.
        nd: What n.d. was taken to mean, or None if the table had none.
    """

    kept: str
    stated: list[str]
    nd: str | None


@dataclass(frozen=True)
class Measurements:
    """The results in a table, with a row for each experiment.

    Attributes:
        name: The table's name, for messages.
        space: The search space that it was read for, with any other amounts at which its experiments were run.
        row_numbers: Each experiment's row, as a spreadsheet shows it.
        identity: Each experiment's trial, well and levels.
        values: The results, with a column for each readout.
        headers: The header under which each readout was found, by the readout's name.
        notes: The table's other columns, by header.
        controls: The rows that are controls or blanks, and so no experiments.
        named_by: The headers of the columns that identify the experiments.
        as_read: How each readout's values were interpreted, by the readout's index.
        chosen: The blocks that were read, if the table is an instrument's export.
    """

    name: str
    space: Space
    row_numbers: Array
    identity: Identity
    values: Values
    headers: dict[str, str]
    notes: dict[str, list[str]] = field(default_factory=dict)
    controls: Sequence[Control] = ()
    named_by: Sequence[str] = ()
    as_read: dict[int, AsRead] = field(default_factory=dict)
    chosen: Chosen | None = None

    @property
    def filled(self) -> Array:
        return ~np.isnan(self.values.rewards) | self.values.failed

    def as_history(self) -> "Measurements":
        """Return a copy whose trial ids are only a note, for results whose trials are not this campaign's."""
        trials = self.identity.trials
        notes = self.notes | {"trial": trials} if any(trials) else self.notes
        return replace(self, identity=self.identity._replace(trials=[""] * len(trials)), notes=notes)

    def findings(self, space: Space) -> tuple[Space, Findings]:
        """Convert the results to `Findings`, and return the space with their items. Each needs all its levels."""
        rows, readouts = np.nonzero(~np.isnan(self.values.rewards) | (self.values.censoring == WORST))
        for row, factor in np.argwhere(self.identity.levels[rows] < 0)[:1]:
            raise InvalidInputError(
                f"{self.name}, row {self.row_numbers[rows[row]]}: there is no {space.factors[factor].name}"
            )
        values, censoring = self.values.rewards[rows, readouts], self.values.censoring[rows, readouts]
        space, settings = carried_over(self.identity.levels[rows], self.space, space)
        (space, pairs), plates = space.with_settings(settings), np.zeros(len(rows), np.int64)
        return space, Findings(pairs, readouts, values, censoring, plates).with_values(space.readouts)


@dataclass(frozen=True)
class Reading:
    """How to read a table of results.

    Attributes:
        column: The header of the first readout's column or, for a matrix or a grid, the readout that it holds.
        sheet: The workbook's sheet to read.
        nd: What n.d. means: "zero", "worst" or "failed".
        skips_unknown_levels: Whether rows with levels that the search space lacks are left out, and not refused.
        starts_campaign: Whether a campaign is being created from the table, which changes what messages advise.
        wells: The size of the plate. Without one, the table is not searched for blocks of readings.
        kept_wells: The wells for controls. A row there may name a level that the campaign does not have.
        trial_wells: The wells that hold trials.
        block: The block of an instrument's export that the user chose.
        earlier_blocks: The blocks that were chosen in earlier exports.
    """

    column: str | None = None
    sheet: str | None = None
    nd: str | None = None
    skips_unknown_levels: bool = False
    starts_campaign: bool = False
    wells: int | None = None
    kept_wells: Collection[str] = ()
    trial_wells: Collection[str] = ()
    block: BlockChoice = None
    earlier_blocks: Sequence[Earlier] = ()

    def __post_init__(self) -> None:
        if self.nd is not None:
            _checks.one_of("nd", self.nd, ND_REPLIES)


def read_measurements(source: Any, space: Space, reading: Reading) -> Measurements:
    """Read an instrument's export, a matrix, or rows that name their trials or their levels."""
    table = _read_any(source, space, reading)
    return _without_order(table) if space.symmetric else table


def _without_order(table: Measurements) -> Measurements:
    """Empty the rows that pair an item with itself, and those that only repeat another row the other way round."""
    firsts, is_dropped = dict[tuple[object, ...], int](), np.zeros(len(table.row_numbers), bool)
    (left, right), values = table.identity.levels.T, table.values
    for row in np.flatnonzero((left >= 0) & (right >= 0) & table.filled.any(axis=1)).tolist():
        result = table.identity.trials[row], table.identity.wells[row], values.rewards[row].tobytes()
        is_dropped[row] = left[row] == right[row] or (right[row], left[row], *result) in firsts
        firsts.setdefault((left[row], right[row], *result), row)
    if alone := int(np.sum(is_dropped & (left == right))):
        warn(f"{table.name}: left out {counted(alone, 'result')} of an item with itself, which is no pair")
    if mirrored := int(np.sum(is_dropped & (left != right))):
        warn(f"{table.name}: {counted(mirrored, 'pair')} had the same result both ways round, which counts once")
    values.rewards[is_dropped], values.failed[is_dropped], values.censoring[is_dropped] = np.nan, False, EXACT
    return table


def _read_any(source: Any, space: Space, reading: Reading) -> Measurements:
    check_length(source, MAX_RESULTS)
    pages = source if isinstance(source, Sheet) else read_pages(source, reading.sheet)
    if isinstance(pages, Pages) and (found := _blocks_in(pages, space, reading)):
        chosen = choose_blocks(found, space, reading.block, reading.column, reading.earlier_blocks)
        sheet, columns = joined_blocks(found, chosen, space)
        return replace(_from_rows(sheet, space, reading, columns), chosen=chosen)
    if reading.block is not None:
        raise InvalidInputError(f"{pages.name} has no block of a plate's wells to choose", argument="block")
    indexes, sheet = [side.lookup[0] for side in space.sides], _table_in(pages, space)
    sheet.check_has_rows(unless_frame=True)
    known = [*indexes, *(factor.index for factor in space.factors)]
    sheet = without_margins(
        sheet, sheet.find(space.factors[0].name) or 0,
        lambda text: headers.is_control(text) or any(index.find(text) is not None for index in known),
    )  # fmt: skip
    is_long = all(sheet.find(factor.name) is not None for factor in space.factors)
    if not is_long and sheet.find(reading.column or "trial") is None and (matrix := _matrix(sheet, space)):
        if reading.wells and all(map(row_label, sheet.texts(matrix.key))):
            warn(
                f"{sheet.name} was read as a table of combinations, not as a plate's wells; "
                "if it is of wells, give it as block 1",
                "block",
            )
        return _from_matrix(sheet, matrix, space, reading)
    sheet.check_distinct_headers()
    return _from_rows(sheet, space, reading)


def _matrix(sheet: Sheet, space: Space) -> Matrix | None:
    left, right = (side.lookup[0] for side in space.sides)
    return as_matrix(sheet, left, right) if space.has_sides else None


def _table_in(pages: Pages | Sheet, space: Space) -> Sheet:
    return read_sheet(
        pages, (*LONG_HEADERS, *ID_HEADERS, *headers.WELL_HEADERS, *space.names),
        fits=lambda table: _names_experiments(table, space), distinct_headers=False,
        beside=(headers.MAP_SHEET, headers.REAGENTS_SHEET),
    )  # fmt: skip


def _names_experiments(sheet: Sheet, space: Space) -> bool:
    """Whether the table says by itself, without a plate's wells, what each result is of."""
    with suppress(InvalidInputError):
        return bool(_matrix(sheet, space)) or identity_columns(sheet, space).is_whole
    return False


def _blocks_in(pages: Pages, space: Space, reading: Reading) -> Found | None:
    """Find a file's blocks of readings, or return None if it is to be read as an ordinary table."""
    if reading.wells is None or not is_searchable(pages):
        return None
    with suppress(InvalidInputError), collected_warnings([]):
        table = _table_in(pages, space)
        has_split_wells = table.find("trial") is None and table.find("column", "col") is not None
        if reading.block is None and _names_experiments(table, space) and not has_split_wells:
            return None
    readouts = {headers.stem(own) for own in (reading.column, *(space.readouts[i].name for i in space.learned)) if own}
    others = {headers.stem(own) for own in (*space.names, *headers.OWN_HEADERS, "left", "right")}
    expected = Expected(
        reading.wells,
        is_readout=lambda title: headers.stem(title) in readouts,
        is_factor=lambda title: headers.stem(title) in others,
        is_control=headers.is_control,
    )
    found = find_blocks(pages, expected)
    if found.has_map and not found.blocks:
        raise InvalidInputError(f"{pages.name} has a grid of wells, but it holds no reading; export the results too")
    return found if found.blocks else None


def _from_rows(sheet: Sheet, space: Space, reading: Reading, columns: dict[int, int] | None = None) -> Measurements:
    """Read a table with a row for each experiment. `columns` maps each readout's index to its column, if known."""
    sheet, space = with_amounts_in(sheet, space)
    named = identity_columns(sheet, space, (columns or {}).values())
    sheet, identity, controls = read_identity(
        sheet, space, named, reading.skips_unknown_levels, reading.kept_wells, reading.trial_wells
    )
    columns = columns or _readout_columns(sheet, space, named.used, reading)
    parts, units, used = {}, {}, [*named.used, *columns.values(), *_own_columns(sheet, space)]
    _check_count(sheet, list(columns.values()))
    whole, control_rows = _joined(sheet, controls, columns.values()), range(len(sheet), len(sheet) + len(controls))
    for index, column in columns.items():
        qualifiers = qualifiers_of(sheet, column)
        parts[index], units[index] = _read(whole, [column], qualifiers, space, index, reading, control_rows)
        used += qualifiers.columns
        if (kinds := kind_column(sheet, column)) not in (None, *named.used):
            check_one_kind(sheet, kinds or 0, ~np.isnan(parts[index].rewards[:, 0]))
    values = _side_by_side(parts, len(whole), len(space.readouts))
    readings = _controls(controls, named, values.rewards[len(sheet) :])
    values = Values(*(table[: len(sheet)] for table in values))
    if (status := sheet.find("status")) is not None:  # as in a campaign's export
        has_failed = np.array([folded(text) in FAILURES for text in sheet.texts(status)], bool)
        is_empty = np.isnan(values.rewards).all(axis=1) & ~values.failed.any(axis=1)
        values.failed[has_failed & is_empty, 0] = True
    has_result = (~np.isnan(values.rewards) | values.failed).any(axis=1)
    done = np.flatnonzero(has_result & (identity.levels >= 0).all(axis=1))
    if len(done):
        warn_of_other_factors(
            sheet, used, done, np.unique(identity.levels[done], axis=0, return_inverse=True)[1].ravel()
        )
    notes = {
        title: sheet.texts(c) for c, title in enumerate(sheet.header) if c not in used and not is_row_index(sheet, c)
    }
    found = {space.readouts[index].name: sheet.header[column] for index, column in columns.items()}
    named_by = [sheet.header[column] for column in named.used]
    return Measurements(
        sheet.name, space, np.array(sheet.row_numbers, int), identity, values, found, notes, readings, named_by, units
    )


def _check_count(sheet: Sheet, columns: Sequence[int]) -> None:
    if (count := sum(len(sheet) - sheet.columns[column].count("") for column in columns)) > MAX_RESULTS:
        raise TooLargeError(f"{sheet.name} has {count:,} results, past the limit of {MAX_RESULTS:,}")


def _joined(trials: Sheet, controls: Sheet, results: Collection[int]) -> Sheet:
    """Append the controls to the trials, so that their numbers are read alike.

    A control's result that is no plain number is emptied.
    """
    if len(controls) == 0:
        return trials
    columns: list[Sequence[Cell]] = [
        [*own, *(cell if column not in results or is_number(cell) else "" for cell in more)]
        for column, (own, more) in enumerate(zip(trials.columns, controls.columns))
    ]
    return replace(trials, columns=columns, row_numbers=trials.row_numbers + controls.row_numbers)


def _controls(sheet: Sheet, named: Columns, values: Array) -> list[Control]:
    naming, found = [sheet.header[column] for column in named.used if column != named.well], []
    for row, (number, own) in enumerate(zip(sheet.row_numbers, values.tolist())):
        cells = dict(zip(sheet.header, map(as_text, sheet.row(row))))
        well = "" if named.well is None else cells[sheet.header[named.well]]
        numbers = {index: value for index, value in enumerate(own) if not np.isnan(value)}
        found.append(Control(number, control_name(cells, naming), well, headers.plate_named(cells), numbers))
    return found


def _read(
    sheet: Sheet, columns: Sequence[int], qualifiers: Qualifiers, space: Space, index: int, reading: Reading,
    controls: Sequence[int] = (),
) -> tuple[Values, AsRead]:  # fmt: skip
    """Read the values of the readout `index`. If it has no unit yet, it takes the table's."""
    readout, needs_reply = space.readouts[index], has_nd(sheet, columns)
    stated = stated_units(sheet, columns, qualifiers)
    if stated and not unit_of(readout):
        readout = replace(readout, unit=stated[0])
    if needs_reply:
        readout = with_reply(readout, reading.nd, len(space.learned) == 1)
    as_read = AsRead(unit_of(readout), stated, readout.nd if needs_reply else None)
    return read_values(sheet, columns, readout, qualifiers, controls), as_read


def _own_columns(sheet: Sheet, space: Space) -> list[int]:
    """List the columns that pairbandit itself wrote: known readouts, a plate's predictions and an export's records.

    In any other table, a column such as `batch` is the user's.
    """
    own = [folded(readout.name) for index, readout in enumerate(space.readouts) if index not in space.learned]
    if sheet.find("trial") is not None:
        own += [
            folded(f"{kind} {name}")
            for kind in headers.FORECAST_HEADERS
            for name in ("", *(r.name for r in space.readouts))
        ]
    own += headers.EXPORT_HEADERS if sheet.find("recorded_at") is not None else ()
    return [column for column, title in enumerate(sheet.header) if folded(title) in own]


def _readout_columns(sheet: Sheet, space: Space, used: Sequence[int], reading: Reading) -> dict[int, int]:
    """Find each measured readout's column by its name. A lone readout may take the only likely column."""
    asked = reading.column
    names = {index: space.readouts[index].name for index in space.learned} | ({0: asked} if asked else {})
    found = {index: c for index, name in names.items() if (c := headers.column_named(sheet, name)) is not None}
    for column in set(found.values()).intersection(used):
        raise InvalidInputError(f"{sheet.name}: the column {sheet.header[column]!r} holds ids; name the rewards'")
    if len(set(found.values())) < len(found):
        raise InvalidInputError(
            f"{sheet.name}: {asked!r} is another readout's column, so it cannot be {space.readouts[0].name}'s"
        )
    own = [*used, *_own_columns(sheet, space)]
    others = [
        column
        for column, title in enumerate(sheet.header)
        if column not in own and not is_unnamed(title)
        if folded(title) not in headers.OWN_HEADERS and not _NOT_RESULTS.fullmatch(folded(title))
    ]  # fmt: skip
    titles = [sheet.header[column] for column in others if column not in found.values()]
    if 0 in found or (found and not asked):
        for name in (name for index, name in names.items() if index not in found and reading.starts_campaign):
            warn(f"{sheet.name} has no column {name!r}{nearest_hint(name, titles)}, so that readout has no results yet")
        return found
    numeric = [column for column in others if any(map(is_result, sheet.columns[column]))]
    if len(numeric or others) == 1 and len(names) == 1 and not asked:
        warn(f"{sheet.name} has no column {names[0]!r}, so {sheet.header[(numeric or others)[0]]!r} was taken for it")
        return {0: (numeric or others)[0]}
    way_out = f"say which holds the results: {first_few(titles, 8, ', ')}" if others else "add it, with the results"
    remedies = ["readouts", "levels_only"] if reading.starts_campaign else ["reward_column"] * bool(others)
    raise InvalidInputError(
        f"{sheet.name} has no column {names[0]!r}{nearest_hint(names[0], titles)}; {way_out}"
        + "; or take only its levels" * reading.starts_campaign,
        *remedies,
    )


def _only_readout(sheet: Sheet, space: Space, reading: Reading) -> int:
    """Return the index of the readout that a matrix holds."""
    names = {folded(space.readouts[index].name): index for index in space.learned}
    if len(names) == 1 and reading.column is None:
        return 0
    if folded(reading.column or "") not in names:
        raise InvalidInputError(f"{sheet.name} holds one readout; say which: {', '.join(names)}", "reward_column")
    return names[folded(reading.column or "")]


def _from_matrix(sheet: Sheet, matrix: Matrix, space: Space, reading: Reading) -> Measurements:
    index = _only_readout(sheet, space, reading)
    down = ids_in(sheet, matrix.key, matrix.down)
    across = matrix.across.rows([sheet.header[column] for column in matrix.body], sheet, None)
    _check_count(sheet, matrix.body)
    table, units = _read(sheet, matrix.body, Qualifiers(), space, index, reading)
    i, j = np.nonzero(~np.isnan(table.rewards) | table.failed)
    used = [matrix.key, *matrix.body]
    for column, title in enumerate(sheet.header):
        if column not in used and is_summary(title):
            warn(f"{sheet.name}: the column {title!r} was left out, as it is a total and names no item")
            used.append(column)
    if len(used) < len(sheet.header):
        warn_of_other_factors(sheet, used, i, down[i] * len(matrix.across.ids) + across[j])
    (_, left), (right_ids, right) = (side.lookup for side in space.sides)
    rows, columns = (across[j], down[i]) if matrix.down is right_ids else (down[i], across[j])
    identity = Identity([""] * len(i), [""] * len(i), np.hstack([left[rows], right[columns]]))
    values = _side_by_side({index: Values(*(part[i, j, None] for part in table))}, len(i), len(space.readouts))
    others = [column for column in range(len(sheet.header)) if column not in used and not is_row_index(sheet, column)]
    notes = {sheet.header[column]: [as_text(sheet.columns[column][row]) for row in i.tolist()] for column in others}
    return Measurements(
        sheet.name, space, np.array(sheet.row_numbers)[i], identity, values, {}, notes, as_read={index: units}
    )


def _side_by_side(parts: dict[int, Values], rows: int, readouts: int) -> Values:
    """Join single readouts' values into tables with a column for every readout, empty where none was read."""
    shape = rows, readouts
    values = Values(
        np.full(shape, np.nan), np.full(shape, EXACT, np.int8), np.zeros(shape, bool), np.zeros(shape, bool)
    )
    for index, part in parts.items():
        for table, column in zip(values, part):
            table[:, index] = column[:, 0]
    return values
