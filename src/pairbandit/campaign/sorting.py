"""Sorting the rows of a table into new results, results that are already stored, and changes to stored values."""

from collections import Counter, defaultdict
from itertools import chain
from typing import NamedTuple

from pairbandit.campaign.controls import Origin
from pairbandit.campaign.entries import SAME, Entry
from pairbandit.campaign.store import Place, ResultRow, Store
from pairbandit.campaign.trial_names import trial_name
from pairbandit.errors import InvalidInputError
from pairbandit.ingest.headers import plate_named
from pairbandit.tables.layout import folded

#: One experiment's results, by readout.
Run = dict[int, ResultRow]
_Key = tuple[Place, int, str]
_MOST_SHOWN = 5


class Change(NamedTuple):
    """A result that would replace a stored one. If there are several `old` results, it is unclear which."""

    entry: Entry
    old: list[ResultRow]
    new: ResultRow


class Sorter:
    """Matches each row of a table to a stored run or to a new one. It stores nothing itself.

    With `replicates`, a row that names no trial is never matched to a stored run.

    Attributes:
        stored: The results that the campaign already has.
        new: The results to add, each with its row.
        changes: The results that differ from stored ones.
        notes: The notes to add, as (run, name, text).
        plates: For each row, its plate label and the origin of its run.
        batches: The suggested plates that the rows belong to.
        repeats_all: Whether there are rows that name no trial or run, and all of them equal stored runs.
    """

    def __init__(self, store: Store, source: str, entries: list[Entry], replicates: bool) -> None:
        self.stored, self._notes, self._last_run = store.results(), store.notes(), store.last_run()
        runs: dict[int, Run] = defaultdict(dict)
        for result in self.stored:
            runs[result.run][result.readout] = result
        self._of_pair: dict[Place, list[Run]] = defaultdict(list)
        self._of_trial: dict[int | None, Run] = {}
        self._with_value: dict[_Key, dict[int, Run]] = defaultdict(dict)
        self._incomplete: dict[Place, list[Run]] = defaultdict(list)
        readouts = {readout for entry in entries for readout in entry.values}
        for number, run in runs.items():
            place = _any(run).left_row, _any(run).right_row
            self._of_pair[place].append(run)
            self._of_trial[_any(run).trial] = run
            if not readouts <= run.keys():
                self._incomplete[place].append(run)
            for readout, result in run.items():
                self._with_value[_key(place, readout, result.value)][number] = run
        self._batches, self._origins = {trial.id: trial.batch for trial in store.trials()}, dict(store.run_origins())
        self._pending: dict[Place, list[int | None]] = defaultdict(list)
        named = {entry.trial for entry in entries}
        for trial in (trial for trial in store.pending() if trial.id not in named):
            self._pending[trial.left_row, trial.right_row].append(trial.id)
        self._claimed: set[int] = set()
        self._differing: list[Entry] = []
        self.new: list[tuple[Entry, ResultRow]] = []
        self.changes: list[Change] = []
        self.notes: list[tuple[int, str, str]] = []
        self.added = self.failed = 0
        self.plates: list[tuple[str, Origin]] = []
        for entry in _merged_by_trial(source, [entry for entry in entries if entry.trial]):
            self._enter(entry, [self._of_trial.get(entry.trial, {})])
        for entry in (entry for entry in entries if entry.run):
            if not (run := runs.get(entry.run or 0, {})) or (_any(run).left_row, _any(run).right_row) != entry.place:
                raise InvalidInputError(
                    f"{source}, row {entry.row_number}: that run is not stored; it may have been undone"
                )
            self._enter(entry, [run])
        unnamed = [entry for entry in entries if not (entry.trial or entry.run)]
        self.repeats_all = bool(unnamed) and all(self._agreeing(entry) for entry in unnamed)
        # Rows whose pair has no pending trial show which earlier plates, if any, the table covers.
        certain = (self._continued(entry) for entry in unnamed if not self._pending.get(entry.place))
        self._revisited = {self._origin(run) for run in certain if run} if any(self._pending.values()) else set()
        self._row_counts = Counter(entry.place for entry in unnamed)
        for entry in unnamed:
            self._without_trial(entry, replicates)
        # A changed row corrects a run that no other row has matched, so it can only be placed after all the others.
        for entry in self._differing:
            sharing = [run for run in self._of_pair[entry.place] if not run.keys().isdisjoint(entry.values)]
            unclaimed = [run for run in sharing if _any(run).run not in self._claimed]
            self._enter(entry, (unclaimed or sharing)[:_MOST_SHOWN])
        self.batches = tuple(sorted({batch for _, (batch, _) in self.plates if batch}))
        self.skipped = len(entries) - self.added - self.failed - self._only_changed()

    def _without_trial(self, entry: Entry, replicates: bool) -> None:
        """Place a row that gives only its pair: as a pending trial, a stored run, a new run or a change."""
        stored = [] if replicates else self._of_pair.get(entry.place, [])
        pending = None if entry.is_rerun else self._pending.get(entry.place)
        if pending:
            # The pair is being run again, and may well give the same values. So the row is matched to an earlier run
            # only if the table has other rows of that run's plate, or the pending trial is on that plate too.
            plates = self._revisited | {(self._batches[pending[0]], 0)}
            earlier = [run for run in stored if self._origin(run) in plates and _any(run).run not in self._claimed]
            same = [run for run in earlier if all(entry.values[r].is_in(run[r]) for r in run.keys() & entry.values)]
            corrected = [run for run in earlier if self._origin(run) != (self._batches[pending[0]], 0)]
            if runs := same[:1] or corrected[: self._row_counts[entry.place] == 1]:
                self._enter(entry, runs)
            else:
                self._enter(entry._replace(trial=pending.pop(0)), [{}])
        elif stored and (run := self._continued(entry)):
            self._enter(entry, [run])
        elif all(run.keys().isdisjoint(entry.values) for run in stored):
            self._enter(entry, [{}])
        elif not self._agreeing(entry):
            self._differing.append(entry)

    def _continued(self, entry: Entry) -> Run | None:
        """Find a stored run that no other row has claimed, and that has the row's values or lacks all its readouts."""
        lacking = (run for run in self._incomplete.get(entry.place, ()) if run.keys().isdisjoint(entry.values))
        runs = chain([self._agreeing(entry)], lacking)
        return next((run for run in runs if run and _any(run).run not in self._claimed), None)

    def _origin(self, run: Run) -> Origin:
        return self._origin_of(_any(run).run, _any(run).trial)

    def _origin_of(self, run: int, trial: int | None) -> Origin:
        return (self._batches[trial], 0) if trial else (0, self._origins.get(run))

    def _agreeing(self, entry: Entry) -> Run | None:
        """Find a stored run of the row's pair that agrees with it on the readouts that both have.

        Runs that other rows have claimed are tried last.
        """
        for readout, value in entry.values.items():
            nearby = (value.number and value.number * factor for factor in (1 - SAME, 1 + SAME))
            for key in {_key(entry.place, readout, number) for number in nearby}:
                for run in self._with_value.get(key, {}).values():
                    if all(entry.values[shared].is_in(run[shared]) for shared in run.keys() & entry.values.keys()):
                        return run
        return None

    def _enter(self, entry: Entry, runs: list[Run]) -> None:
        """Assign a row to the first of its candidate `runs`, and collect its new results, changes and notes.

        An empty run stands for a new one.
        """
        if runs[0]:
            number, trial = _any(runs[0]).run, _any(runs[0]).trial
            self._claimed.add(number)
            for readout, result in runs[0].items():
                alike = self._with_value[_key(entry.place, readout, result.value)]
                alike[number] = alike.pop(number)
        else:
            number, trial = self._last_run + 1, entry.trial
            self._last_run = number
        self.plates.append((folded(plate_named(entry.notes)), self._origin_of(number, trial)))
        new = []
        for readout, value in entry.values.items():
            result = ResultRow(None, None, number, trial, *entry.place, readout, *value)
            old = [run[readout] for run in runs if readout in run]
            if not old:
                new.append(result)
                self.new.append((entry, result))
            elif not all(map(value.is_in, old)):
                self.changes.append(Change(entry, old, result))
        if new:
            is_failure = all(result.has_failed for result in new)
            self.added, self.failed = self.added + (not is_failure), self.failed + is_failure
        self.notes += [(number, *note) for note in entry.notes.items() if self._notes.get((number, note[0])) != note[1]]

    def _only_changed(self) -> int:
        """Count the rows that change a stored value and add no new one."""
        changed = {id(change.entry) for change in self.changes}
        return len(changed - {id(entry) for entry, _ in self.new}) if changed else 0


def _key(place: Place, readout: int, value: float | None) -> _Key:
    return place, readout, "" if value is None else f"{value + 0.0:.10g}"


def _any(run: Run) -> ResultRow:
    return next(iter(run.values()))


def _merged_by_trial(source: str, entries: list[Entry]) -> list[Entry]:
    """Merge the rows that name the same trial, and refuse them if their values conflict."""
    merged: dict[int | None, Entry] = {}
    for entry in entries:
        first = merged.setdefault(entry.trial, entry)
        if first.place != entry.place or any(first.values.get(r, value) != value for r, value in entry.values.items()):
            raise InvalidInputError(
                f"{source}: the trial {trial_name(entry.trial)} has different values in rows {first.row_number} and "
                f"{entry.row_number}; for a replicate, name its pair and leave the trial cell empty"
            )
        merged[entry.trial] = first._replace(values=first.values | entry.values, notes=first.notes | entry.notes)
    return list(merged.values())
