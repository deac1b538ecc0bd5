"""Matching each row of a table of results to its pair and, if the row gives a trial's id or a well, to its trial."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pairbandit._text import first_few
from pairbandit._types import Array
from pairbandit.campaign.as_run import as_run, slips
from pairbandit.campaign.store import Place, ResultRow, Store, TrialRow
from pairbandit.campaign.trial_names import run_number, trial_name, trial_number
from pairbandit.errors import InvalidInputError
from pairbandit.ingest.amounts import carried_over
from pairbandit.ingest.controls import Control
from pairbandit.ingest.headers import OWN_HEADERS, is_control, plate_named
from pairbandit.ingest.identity import NOT_GIVEN, control_name
from pairbandit.ingest.measurements import Measurements
from pairbandit.searchspace.space import Space
from pairbandit.tables.layout import folded
from pairbandit.tables.wells import well_name, well_names

#: A table belongs to an earlier plate if at least this many distinct values equal those stored for its wells.
_TELLING_VALUES = 3
#: Values within this relative difference count as equal, since a spreadsheet keeps only 15 digits.
SAME = 1e-13


class Value(NamedTuple):
    """One cell of results. A `number` of None is a failure or, with a `censoring`, worse than every value."""

    number: float | None
    censoring: int

    def is_in(self, result: ResultRow) -> bool:
        if self.number is None or result.value is None:
            return self.number is result.value and self.censoring == result.censoring
        return self.censoring == result.censoring and math.isclose(self.number, result.value, rel_tol=SAME)


class Entry(NamedTuple):
    """One row of a table of results.

    Attributes:
        place: The pair, as (left row, right row).
        values: The row's results, by readout.
        names_trial: Whether the table gave the trial's id, rather than only its well or its levels.
        run: The stored run that the row names in order to correct it, if any.
        is_rerun: Whether the row is a further run of a trial that already has results.
    """

    row_number: int
    trial: int | None
    place: Place
    values: dict[int, Value]
    notes: dict[str, str]
    names_trial: bool = False
    run: int | None = None
    is_rerun: bool = False


class Entries:
    """The rows of a table of results, matched to the campaign's pairs and trials.

    If a `batch` is given, every row must belong to that plate.

    Attributes:
        space: The search space, with any amounts and items that the table adds to it.
        planned: The pair that each trial was planned with.
        as_planned: A sentence for each row that gives its trial's planned amounts, where others are stored and stay.
        rows: An entry for each row that holds a result.
        empty: The number of rows that hold none.
        batch: The plate that the table's wells were taken to be on.
        controls: The table's controls, with the readings of the wells that the plate keeps for controls.
        stray_wells: The wells that have a reading, but neither a trial nor a control.
    """

    def __init__(self, store: Store, space: Space, table: Measurements, batch: int | None) -> None:
        self._table, self.batch, self.as_planned = table, batch, list[str]()
        trials, results = store.trials(), store.results()
        self.planned: dict[int | None, Place] = {own.id: (own.left_row, own.right_row) for own in trials}
        self._trials = {trial.id: trial for trial in as_run(trials, results)}
        if batch is not None and all(trial.batch != batch for trial in self._trials.values()):
            raise InvalidInputError(f"there is no plate {batch}", argument="batch")
        self._layouts = store.layouts()
        self._wells: dict[tuple[int, str | None], TrialRow] = {
            (trial.batch, trial.well): trial for trial in self._trials.values() if trial.well
        }
        self._pending = {trial.id for trial in store.pending()}
        self._stored: dict[tuple[int | None, int], ResultRow] = {
            (result.trial, result.readout): result for result in results if result.trial
        }
        self.controls, self.stray_wells, self.warnings = list(table.controls), list[str](), list[str]()
        identity, filled = table.identity, np.flatnonzero(table.filled.any(axis=1))
        self._named_trials = set(map(trial_number, set(identity.trials)))
        self.empty = len(table.row_numbers) - len(filled)
        is_named, self._levels = (identity.levels != NOT_GIVEN).all(axis=1), identity.levels.copy()
        self.space, self._levels[filled] = carried_over(identity.levels[filled], table.space, space)
        values = dict(zip(filled.tolist(), _values(table, filled)))
        if by_well := {row: own for row, own in values.items() if not (is_named[row] or identity.trials[row])}:
            self.batch = self._plate_of(by_well)
        notes = {_note_name(title, space): texts for title, texts in table.notes.items()}
        entries = {}
        for (row, own), number in zip(values.items(), table.row_numbers[filled].tolist()):
            run = run_number(identity.trials[row]) if identity.trials[row] and is_named[row] else None
            trial = None if run else self._trial_of(row, bool(is_named[row]))
            if trial is None and not is_named[row]:
                self._set_aside(row, own)
                continue
            texts = {name: column[row] for name, column in notes.items() if column[row]}
            if identity.wells[row] and not (trial and trial.well):
                texts["well"] = identity.wells[row]
            if trial:
                self._levels[row] = self._setting_run(row, trial)
            entries[row] = Entry(number, trial and trial.id, (0, 0), own, texts, bool(identity.trials[row]), run)
        self.space, pairs = self.space.with_settings(self._levels[list(entries)])
        self.rows = [entry._replace(place=(pair[0], pair[1])) for entry, pair in zip(entries.values(), pairs.tolist())]
        self._find_moved_trials()
        self._settle_near_trials({(own.left_row, own.right_row) for own in results})
        if batch is not None:
            self._keep_to_plate(batch)

    def as_further_runs(self, corrects: bool) -> bool:
        """Turn the rows whose trials already have results into new runs, and return whether there were any.

        Rows that give their trial's id are turned only if `corrects` is false and most of them differ from what is
        stored.
        """
        stored = [
            [
                own.is_in(self._stored[entry.trial, r])
                for r, own in entry.values.items()
                if (entry.trial, r) in self._stored
            ]
            for entry in self.rows
        ]
        same = [all(own) for entry, own in zip(self.rows, stored) if entry.names_trial and own]
        is_rerun = not corrects and 2 * sum(same) < len(same)
        again = [row for row, own in enumerate(stored) if own and (is_rerun or not self.rows[row].names_trial)]
        for row in again:
            entry = self.rows[row]
            well = self._trials[entry.trial].well
            self.rows[row] = entry._replace(
                trial=None, is_rerun=True, notes=entry.notes | ({"well": well} if well else {})
            )
        return bool(again)

    def _keep_to_plate(self, batch: int) -> None:
        """Give each row that has no trial one of this plate's trials of the same pair, and refuse rows of other plates.

        A trial that already has the row's values is preferred, then a pending one, then any.
        """
        free: dict[Place, list[int | None]] = defaultdict(list)
        taken = {entry.trial for entry in self.rows}
        for trial in self._trials.values():
            if trial.batch == batch and trial.id not in taken:
                free[trial.left_row, trial.right_row].append(trial.id)

        def agrees(entry: Entry, trial: int | None) -> bool:
            stored = {readout: self._stored.get((trial, readout)) for readout in entry.values}
            return all(result and entry.values[readout].is_in(result) for readout, result in stored.items())

        for suits in (agrees, lambda _, trial: trial in self._pending, lambda *_: True):
            for row, entry in enumerate(self.rows):
                if not entry.trial and (trial_id := next((t for t in free[entry.place] if suits(entry, t)), None)):
                    free[entry.place].remove(trial_id)
                    self.rows[row] = entry._replace(trial=trial_id)
        for entry in self.rows:
            if not entry.trial or self._trials[entry.trial].batch != batch:
                cause = (
                    f"its trial is on plate {self._trials[entry.trial].batch}, not"
                    if entry.trial
                    else "no trial is left for its pair"
                )
                raise InvalidInputError(
                    f"{self._table.name}, row {entry.row_number}: {cause} on plate {batch}; "
                    "record it without naming a plate"
                )

    def _set_aside(self, row: int, values: dict[int, Value]) -> None:
        """File the reading of a well that has no trial, as a control or as a stray well."""
        assert self.batch is not None
        well, cells = self._table.identity.wells[row], {title: own[row] for title, own in self._table.notes.items()}
        if well_name(well) not in (None, *self._layouts[self.batch].controls):
            return self.stray_wells.append(well)
        numbers = {
            readout: own.number for readout, own in values.items() if own.number is not None and not own.censoring
        }
        name = control_name(cells) if well_name(well) else well
        self.controls.append(Control(int(self._table.row_numbers[row]), name, well, plate_named(cells), numbers))

    def _trial_of(self, row: int, is_named: bool) -> TrialRow | None:
        """Find the trial that a row names by its id or its well. `is_named` says whether it gives all its levels."""
        name, well = self._table.identity.trials[row], self._table.identity.wells[row]
        if name:
            trial = self._trials.get(trial_number(name) or (int(name) if not is_named and name.isdecimal() else 0))
            if trial is None:
                raise self._error(row, f"the trial {name!r} is not one of this campaign's", is_named)
            if trial.well and well and well_name(well) != trial.well and not is_named:
                raise self._error(row, f"the trial {name!r} is in well {trial.well}, not {well}", False)
            return trial
        if not is_named:
            return self._in_well(row, well)
        batches = reversed(self._layouts) if self.batch is None else [self.batch]
        there = filter(None, (self._wells.get((batch, well_name(well))) for batch in batches) if well else ())
        fitting = (trial for trial in there if self._agrees(self._levels[row], (trial.left_row, trial.right_row)).all())
        # If another row names that trial, this one is a further run in the same well.
        return next((trial for trial in fitting if trial.id not in self._named_trials), None)

    def _agrees(self, given: Array, place: Place) -> Array:
        """Mark the factors for which a row gives no level, or that of this pair."""
        setting = self.space.settings_of(np.array([place]))[0]
        agrees = (given == NOT_GIVEN) | (given == setting)
        return agrees | ((given == NOT_GIVEN) | (given == setting[::-1])).all() if self.space.symmetric else agrees

    def _setting_run(self, row: int, trial: TrialRow) -> Array:
        """Return the setting at which a row's trial was run: its own, with any other amounts that the row gives.

        Once a trial has a result, its setting is fixed, and a row may give either that or the planned one.
        """
        given, place = self._levels[row], (trial.left_row, trial.right_row)
        setting, agrees = self.space.settings_of(np.array([place]))[0], self._agrees(given, place)
        if agrees.all():
            return setting
        stored = f"the trial {trial_name(trial.id)} is stored as run at {self.space.pair_name(*place)}"
        stored += "; to change that, undo its recording"
        if self._agrees(given, self.planned[trial.id]).all():
            self.as_planned.append(self._error(row, stored, False).cause)
            return setting
        name = self._table.identity.trials[row]
        if self.space.symmetric or not all(own or factor.is_amount for own, factor in zip(agrees, self.space.factors)):
            raise self._error(
                row, f"the trial {name or trial_name(trial.id)!r} was suggested for another pair", bool(name)
            )
        if any((trial.id, readout) in self._stored for readout in range(len(self.space.readouts))):
            raise self._error(row, stored, bool(name))
        return np.where(agrees, setting, given)

    def _find_moved_trials(self) -> None:
        """Match each row that has the planned amounts and the results of a trial which is stored at other amounts."""
        moved: dict[Place, list[TrialRow]] = defaultdict(list)
        for trial in self._trials.values():
            if self.planned[trial.id] != (trial.left_row, trial.right_row):
                moved[self.planned[trial.id]].append(trial)
        for row, entry in enumerate(self.rows):
            for trial in () if entry.trial or entry.run else moved.get(entry.place, ()):
                both = [(own, self._stored.get((trial.id, readout))) for readout, own in entry.values.items()]
                if any(old for _, old in both) and all(own.is_in(old) for own, old in both if old):
                    self.rows[row] = entry._replace(trial=trial.id, place=(trial.left_row, trial.right_row))

    def _settle_near_trials(self, stored: set[Place]) -> None:
        """Let a new run that names no trial settle the pending trial that it is nearest to, if it is nearly that."""
        places, named = {entry.place for entry in self.rows if not entry.trial}, {entry.trial for entry in self.rows}
        waiting = [
            own for own in sorted(self._pending - named, key=lambda n: n or 0) if self.planned[own] not in places
        ]
        waiting = [own for own in waiting if self.batch in (None, self._trials[own].batch)]
        if not waiting or not any(factor.is_amount for factor in self.space.factors):
            return
        planned, exact = (
            self.space.settings_of(np.array([self.planned[own] for own in waiting])),
            set(self.planned.values()),
        )
        is_taken = np.zeros(len(waiting), bool)
        for row, entry in enumerate(self.rows):
            if not (entry.trial or entry.run or entry.place in stored or entry.place in exact):
                run = self.space.settings_of(np.array([entry.place]))[0]
                distances = np.where(is_taken, np.inf, slips(self.space, planned, run))
                if np.isfinite(distances.min()):
                    is_taken[distances.argmin()] = True
                    self.rows[row] = entry._replace(trial=waiting[distances.argmin()])

    def _in_well(self, row: int, well: str) -> TrialRow | None:
        assert self.batch is not None
        if (trial := self._wells.get((self.batch, well_name(well)))) is None and not is_control(well):
            size = self._layouts[self.batch].wells
            if well_name(well) not in well_names(size):
                raise self._error(row, f"plate {self.batch}, of {size} wells, has no well {well!r}", False)
        return trial

    def _plate_of(self, rows: dict[int, dict[int, Value]]) -> int:
        """Work out which plate a table belongs to, from its `rows` that give only a well."""
        name, wells, stored = self._table.name, self._table.identity.wells, self._stored
        for row in rows:
            if not wells[row]:
                raise self._error(row, "there is a result, but no trial, well or pair for it", False)
        if self.batch is not None and self.batch not in self._layouts:
            raise InvalidInputError(f"{name} names wells, but plate {self.batch} has none", argument="batch")
        if not self._layouts:
            raise InvalidInputError(f"{name} names only wells, but no plate was given any; name the trials instead")
        # An earlier plate's table, given again, must not fill the wells of the next plate.
        for batch in reversed(self._layouts):
            trials = ((self._wells.get((batch, well_name(wells[row]))), own) for row, own in rows.items())
            both = [
                (value, stored[trial.id, readout])
                for trial, own in trials if trial for readout, value in own.items() if (trial.id, readout) in stored
            ]  # fmt: skip
            same = [value for value, result in both if value.is_in(result) and value.number]
            if len(set(same)) >= _TELLING_VALUES and 2 * len(same) > sum(bool(value.number) for value, _ in both):
                if self.batch in (None, batch):
                    return batch
                self.warnings.append(
                    f"{name} has the very values that are stored for plate {batch}; is it the right file?"
                )
        if self.batch is not None:
            return self.batch
        readouts = {readout for own in rows.values() for readout in own}
        recorded = {trial for trial, _ in stored}
        waiting = sorted(
            {
                trial.batch
                for trial in self._wells.values()
                if trial.id in self._pending
                or (trial.id in recorded and not any((trial.id, r) in stored for r in readouts))
            }
        )
        if len(waiting or self._layouts) > 1:
            plates = first_few([str(batch) for batch in waiting or self._layouts], 8, ", ")
            raise InvalidInputError(f"{name} names only wells; say which plate it is of: {plates}", "batch")
        return max(waiting or self._layouts)

    def _error(self, row: int, cause: str, can_do_without: bool) -> InvalidInputError:
        advice = "; if the row's pair is right, empty its trial cell or remove that column" * can_do_without
        return InvalidInputError(f"{self._table.name}, row {self._table.row_numbers[row]}: {cause}{advice}")


def _values(table: Measurements, rows: Array) -> Sequence[dict[int, Value]]:
    parts = (part[rows].tolist() for part in (table.filled, table.values.rewards, table.values.censoring))
    return [
        {
            readout: Value(None if math.isnan(number) else number, censoring)
            for readout, (is_filled, number, censoring) in enumerate(zip(*row))
            if is_filled
        }
        for row in zip(*parts)
    ]


def _note_name(title: str, space: Space) -> str:
    """Return the name to store a column of notes under, which must not clash with the columns of an export."""
    own = [*OWN_HEADERS, *map(folded, space.names)]
    return f"{title or 'unnamed'} (note)" if folded(title) in (*own, "") else title
