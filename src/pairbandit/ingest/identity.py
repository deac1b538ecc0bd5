"""Identifies the experiment in each row of a table: by its trial, its well, its items' ids or its factors' levels."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pairbandit._text import counted, first_few
from pairbandit._types import Array
from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError
from pairbandit.ingest import headers
from pairbandit.searchspace.space import Space
from pairbandit.tables.cells import as_text
from pairbandit.tables.id_column import is_unnamed
from pairbandit.tables.ids import IdIndex
from pairbandit.tables.layout import folded
from pairbandit.tables.outcomes import holds_ids
from pairbandit.tables.sheet import Sheet
from pairbandit.tables.wells import tray_of, well_name

NOT_GIVEN = -1
_TRIAL = re.compile(r"[Tt]\d{1,15}")
_TYPES = re.compile(r"(?:(?:sample|well)[ _]?)?(?:type|role|content)")
_ROLES = re.compile(rf"{_TYPES.pattern}|(?:(?:sample|well)[ _]?)?(?:name|id)|sample")


class Identity(NamedTuple):
    """What identifies each row of a table.

    Attributes:
        trials: Each row's trial id, or ''.
        wells: Each row's well, or ''.
        levels: Each row's level of each factor, or NOT_GIVEN where the table does not say.
    """

    trials: list[str]
    wells: list[str]
    levels: Array


class LevelColumn(NamedTuple):
    """A column of ids that gives the levels of one factor, or of all the factors of a side.

    Attributes:
        column: Its place in the table.
        ids: The ids that it may hold.
        factors: The factors whose levels it gives.
        levels: A row for each id, with its level of each of those factors.
    """

    column: int
    ids: IdIndex
    factors: slice
    levels: Array


class Columns(NamedTuple):
    """The columns that identify a table's rows. `is_whole` says whether they do so without relying on the wells."""

    trial: int | None
    well: int | None
    levels: list[LevelColumn]
    is_whole: bool

    @property
    def used(self) -> list[int]:
        return [column for column in (self.trial, self.well, *(c.column for c in self.levels)) if column is not None]


def identity_columns(sheet: Sheet, space: Space, results: Collection[int] = ()) -> Columns:
    """Find the columns that identify the rows.

    Each is found by its header or, failing that, as the only column besides the `results` that holds such names.
    """
    # A thermal cycler numbers its wells in one column, and names them in another.
    wells = [column for title in headers.WELL_HEADERS if (column := sheet.find(title)) is not None]
    well = max(wells, key=lambda column: _mostly(sheet, column, well_name), default=None)
    trial = sheet.find(*headers.TRIAL_HEADERS)
    taken = [trial, well, *(headers.column_named(sheet, name) for name in space.names)]
    taken += [sheet.find("left"), sheet.find("right"), *results]

    def only(holds: Callable[[int], bool]) -> int | None:
        free = [c for c, title in enumerate(sheet.header) if c not in taken and not is_unnamed(title)]
        found = [
            c for c in free if folded(sheet.header[c]) not in (*headers.OWN_HEADERS, "propensity", "time") and holds(c)
        ]
        taken.extend(found if len(found) == 1 else ())
        return found[0] if len(found) == 1 else None

    def holding(ids: IdIndex) -> int | None:
        """Find the only free column of these ids. Beside a trial or a well, numbers are skipped as likely results."""
        is_needless = (trial is not None or well is not None) and all(text[:1].isdigit() for text in ids.ids)
        return None if is_needless else only(lambda column: holds_ids(sheet, column, ids))

    levels, missing, start = [], [], 0
    twins = twin_columns(sheet, space, taken)
    for side in filter(lambda side: side.factors, space.sides):
        own = [twins.pop(0)] if twins else [headers.column_named(sheet, factor.name) for factor in side.factors]
        for factor, column in zip(side.factors, own):
            _check_unit(sheet, column, factor.name)
        whole = None if None not in own else sheet.find(side.name)
        ids, by_id = side.lookup
        whole = holding(ids) if whole is None and set(own) == {None} else whole
        if whole is not None:
            levels.append(LevelColumn(whole, ids, slice(start, start + len(own)), by_id))
        for place, (factor, column) in enumerate(zip(side.factors, own) if whole is None else (), start):
            if (column := holding(factor.index) if column is None else column) is not None:
                levels.append(
                    LevelColumn(column, factor.index, slice(place, place + 1), np.arange(len(factor.ids))[:, None])
                )
            elif len(factor.ids) > 1:
                missing.append(factor.name)
        start += len(own)
    if missing and trial is None and well is None:
        trial = only(lambda column: _mostly(sheet, column, _TRIAL.fullmatch))
        well = None if trial is not None else only(lambda column: _mostly(sheet, column, well_name))
        if trial is None and well is None:
            raise InvalidInputError(
                f"{sheet.name} has no column {missing[0]!r}, nor one of trials or wells, and is not a matrix with ids "
                "down the side and across the top, nor a grid with a plate's letters and numbers; "
                f"its columns are {first_few(sheet.header, 8, ', ')}"
            )
    return Columns(trial, well, levels, trial is not None or not missing)


def twin_columns(sheet: Sheet, space: Space, taken: list[int | None]) -> list[int | None]:
    """Find the two columns that hold the items of one list under other headers, such as drug_a and drug_b."""
    if not space.symmetric or any(headers.column_named(sheet, factor.name) is not None for factor in space.factors):
        return []
    found = [c for c in range(len(sheet.header)) if c not in taken and holds_ids(sheet, c, space.factors[0].index)]
    taken += found if len(found) == 2 else ()
    return [*found] if len(found) == 2 else []


def read_identity(
    sheet: Sheet,
    space: Space,
    columns: Columns,
    skips_unknown_levels: bool,
    control_wells: Collection[str] = (),
    trial_wells: Collection[str] = (),
) -> tuple[Sheet, Identity, Sheet]:
    """Identify each row. Return the experiments' rows, their identities, and the rows of controls and blanks."""
    for column in columns.used:
        sheet.check_saved(column)
    _check_has_header(sheet, columns)
    controls = _controls(sheet, columns, control_wells, trial_wells)
    unknown = (
        set().union(*(_unknown(sheet, named) for named in columns.levels)) - controls if skips_unknown_levels else set()
    )
    if unknown:
        warn(f"{sheet.name}: {counted(len(unknown), 'row')} left out, for levels that this campaign does not have")
    set_aside = sheet.with_rows(sorted(controls))
    if controls or unknown:
        sheet = sheet.with_rows([row for row in range(len(sheet)) if row not in controls and row not in unknown])
    trials, wells = ([""] * len(sheet) if c is None else sheet.texts(c) for c in (columns.trial, columns.well))
    levels = np.tile([NOT_GIVEN if len(factor.ids) > 1 else 0 for factor in space.factors], (len(sheet), 1))
    for column, ids, factors, by_id in columns.levels:
        texts = sheet.texts(column)
        rows = [row for row, text in enumerate(texts) if text or not (trials[row] or wells[row])]
        found = ids.rows([texts[row] for row in rows], sheet, [sheet.row_numbers[row] for row in rows])
        levels[rows, factors] = by_id[found]
    _check_one_plate(
        sheet, [row for row in np.flatnonzero((levels == NOT_GIVEN).any(axis=1)).tolist() if not trials[row]], wells
    )
    return sheet, Identity(trials, wells, levels), set_aside


def control_name(cells: Mapping[str, str], naming: Collection[str] = ()) -> str:
    """Name a control from its row's cells by header. `naming` has the headers of the columns of levels."""
    own = [text for title, text in cells.items() if text and (title in naming or _ROLES.fullmatch(folded(title)))]
    words = list(filter(headers.is_control, own)) or list(filter(headers.is_control, cells.values())) or own[:1]
    return ", ".join(dict.fromkeys(words))


def _check_has_header(sheet: Sheet, columns: Columns) -> None:
    """Refuse a table whose first row names an experiment, since that result would be lost as the header."""
    is_result = [own.ids.find(sheet.header[own.column]) is not None for own in columns.levels]
    is_result += [
        bool(well_name(sheet.header[c]) or _TRIAL.fullmatch(sheet.header[c]))
        for c in (columns.trial, columns.well)
        if c is not None
    ]
    if is_result and all(is_result):
        raise InvalidInputError(
            f"{sheet.name} has no header: its first row, {first_few(sheet.header, 4, ', ')}, is like the others; "
            "add a row above it that names each column"
        )


def _check_one_plate(sheet: Sheet, rows: list[int], wells: list[str]) -> None:
    """Check that rows known only by their wells are of one plate. Refuse several trays, and warn of several plates."""
    if len(trays := sorted({tray_of(wells[row]) for row in rows} - {""})) > 1:
        raise InvalidInputError(
            f"{sheet.name} has wells of several trays ({first_few(trays, 5, ', ')}); give each plate's in its own file"
        )
    column = sheet.find(*headers.PLATE_HEADERS)
    if column is not None and len({as_text(sheet.columns[column][row]) for row in rows if wells[row]} - {""}) > 1:
        warn(
            f"{sheet.name}: {sheet.header[column]!r} names several plates, but its wells are taken to be of one; "
            "if that is wrong, give each plate's rows in their own file"
        )


def _check_unit(sheet: Sheet, column: int | None, name: str) -> None:
    """Refuse a factor's column in another unit. Levels are matched as written, so 1 M would pass for 1 mM."""
    if column is not None:
        stated, own = (headers.split_header(title)[1] for title in (sheet.header[column], name))
        if stated and own and stated != own:
            raise InvalidInputError(f"{sheet.name}: {sheet.header[column]!r} is not in {own}, as {name} is")


def _controls(sheet: Sheet, columns: Columns, control_wells: Collection[str], trial_wells: Collection[str]) -> set[int]:
    """Find the rows that are controls.

    Such a row has a word like "blank" in place of a level or a trial or, if it names neither, in a column of roles. A
    control may also go by its own name, such as DMSO, if its role or its well shows it to be one. In the well of a
    trial, only the sample's type can mark a control, and not its name.
    """
    controls, is_named = set(), np.zeros(len(sheet), bool)
    naming = [(named.column, named.ids) for named in columns.levels]
    for column, ids in naming + ([] if columns.trial is None else [(columns.trial, IdIndex("trial", ()))]):
        texts = sheet.texts(column)
        words = {text for text in set(texts) if headers.is_control(text) and ids.find(text) is None}
        controls |= {row for row, text in enumerate(texts) if text in words}
    if columns.trial is not None:
        is_named |= np.array([text != "" for text in sheet.texts(columns.trial)], bool)
    unknown = {row for own in columns.levels for row in _unknown(sheet, own) if sheet.columns[own.column][row] != ""}
    roles = [column for column, title in enumerate(sheet.header) if _ROLES.fullmatch(folded(title))]

    def says_control(row: int, among: Iterable[int]) -> bool:
        return any(headers.is_control(as_text(sheet.columns[column][row])) for column in among)

    # A misspelt level must not pass for a control because a comment says 'standard conditions'.
    for row in unknown:
        is_kept = columns.well is not None and well_name(as_text(sheet.columns[columns.well][row])) in control_wells
        if not is_named[row] and (is_kept or says_control(row, roles)):
            controls.add(row)
    if naming:
        is_named |= np.all([[text != "" for text in sheet.texts(column)] for column, _ in naming], axis=0)
    anywhere = range(len(sheet.header)) if columns.well is None else roles
    types = [column for column in roles if _TYPES.fullmatch(folded(sheet.header[column]))]
    wells = [""] * len(sheet) if columns.well is None else sheet.texts(columns.well)
    unnamed = np.flatnonzero(~is_named).tolist()
    return controls | {
        row for row in unnamed if says_control(row, types if well_name(wells[row]) in trial_wells else anywhere)
    }


def _unknown(sheet: Sheet, named: LevelColumn) -> set[int]:
    """Find the rows whose text in this column is no known id."""
    texts = sheet.texts(named.column)
    strangers = {text for text in set(texts) if named.ids.find(text) is None}
    return {row for row, text in enumerate(texts) if text in strangers}


def _mostly(sheet: Sheet, column: int, fits: Callable[[str], object]) -> bool:
    texts = sheet.texts(column)[:200]
    return 2 * sum(bool(fits(text)) for text in texts) > len(texts)
