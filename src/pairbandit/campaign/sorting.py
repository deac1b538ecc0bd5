"""What in a table of results is new, what is a repeat, and what would change a stored value."""

from collections import defaultdict
from itertools import chain, islice
from typing import NamedTuple

from pairbandit.campaign.entries import SAME, Entry
from pairbandit.campaign.store import Place, ResultRow, Store
from pairbandit.campaign.trial_names import trial_name
from pairbandit.errors import InvalidInputError

#: One experiment's results, by readout.
Run = dict[int, ResultRow]
_Key = tuple[Place, int, str]
_MOST_SHOWN = 5


class Change(NamedTuple):
    """It is unclear what is replaced if there are several `old` results."""

    entry: Entry
    old: list[ResultRow]
    new: ResultRow


class Sorter:
    """With `replicates`, a row that names no trial is never taken for a stored run."""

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
        self._pending: dict[Place, list[int | None]] = defaultdict(list)
        for trial in store.pending():
            self._pending[trial.left_row, trial.right_row].append(trial.id)
        self._claimed: set[int] = set()
        self.new: list[tuple[Entry, ResultRow]] = []
        self.changes: list[Change] = []
        self.notes: list[tuple[int, str, str]] = []
        self.added = self.failed = 0
        # Rows that name their trial go first, so that no other row takes it.
        for entry in _one_a_trial(source, [entry for entry in entries if entry.trial]):
            self._pending[entry.place] = [trial for trial in self._pending[entry.place] if trial != entry.trial]
            self._enter(entry, [self._of_trial.get(entry.trial, {})])
        unnamed = [entry for entry in entries if not entry.trial]
        self.repeats_all = bool(unnamed) and all(self._agreeing(entry) for entry in unnamed)
        for entry in unnamed:
            self._without_trial(entry, replicates)
        self.skipped = len(entries) - self.added - self.failed - self._only_changed()

    def _without_trial(self, entry: Entry, replicates: bool) -> None:
        stored = [] if replicates else self._of_pair.get(entry.place, [])
        agreeing = self._agreeing(entry) if stored else None
        lacking = (
            run for run in self._incomplete.get(entry.place, ()) if stored and run.keys().isdisjoint(entry.values)
        )
        free = next((run for run in chain([agreeing], lacking) if run and _any(run).run not in self._claimed), None)
        if free:
            self._enter(entry, [free])
        elif self._pending.get(entry.place):
            self._enter(entry._replace(trial=self._pending[entry.place].pop(0)), [{}])
        elif not agreeing:
            differing = (run for run in stored if not run.keys().isdisjoint(entry.values))
            self._enter(entry, list(islice(differing, _MOST_SHOWN)) or [{}])

    def _agreeing(self, entry: Entry) -> Run | None:
        """A stored run of its pair with the same values, wherever both have one. Those already taken come last."""
        for readout, value in entry.values.items():
            nearby = (value.number and value.number * factor for factor in (1 - SAME, 1 + SAME))
            for key in {_key(entry.place, readout, number) for number in nearby}:
                for run in self._with_value.get(key, {}).values():
                    if all(entry.values[shared].is_in(run[shared]) for shared in run.keys() & entry.values.keys()):
                        return run
        return None

    def _enter(self, entry: Entry, runs: list[Run]) -> None:
        """As the first of the runs that it may be. An empty one is new."""
        if runs[0]:
            number, trial = _any(runs[0]).run, _any(runs[0]).trial
            self._claimed.add(number)
            for readout, result in runs[0].items():
                alike = self._with_value[_key(entry.place, readout, result.value)]
                alike[number] = alike.pop(number)
        else:
            number, trial = self._last_run + 1, entry.trial
            self._last_run = number
        new = []
        for readout, value in entry.values.items():
            result = ResultRow(None, None, number, trial, *entry.place, readout, *value)
            old = [run[readout] for run in runs if readout in run]
            if not old:
                new.append(value.number)
                self.new.append((entry, result))
            elif not all(map(value.is_in, old)):
                self.changes.append(Change(entry, old, result))
        if new:
            is_failure = all(value is None for value in new)
            self.added, self.failed = self.added + (not is_failure), self.failed + is_failure
        self.notes += [(number, *note) for note in entry.notes.items() if self._notes.get((number, note[0])) != note[1]]

    def _only_changed(self) -> int:
        changed = {id(change.entry) for change in self.changes}
        return len(changed - {id(entry) for entry, _ in self.new}) if changed else 0


def _key(place: Place, readout: int, value: float | None) -> _Key:
    return place, readout, "" if value is None else f"{value + 0.0:.10g}"


def _any(run: Run) -> ResultRow:
    return next(iter(run.values()))


def _one_a_trial(source: str, entries: list[Entry]) -> list[Entry]:
    merged: dict[int | None, Entry] = {}
    for entry in entries:
        first = merged.setdefault(entry.trial, entry)
        if any(first.values.get(readout, value) != value for readout, value in entry.values.items()):
            raise InvalidInputError(
                f"{source}: the trial {trial_name(entry.trial)} has different values in rows {first.row_number} and "
                f"{entry.row_number}; for a replicate, name its pair and leave the trial cell empty"
            )
        merged[entry.trial] = first._replace(values=first.values | entry.values, notes=first.notes | entry.notes)
    return list(merged.values())
