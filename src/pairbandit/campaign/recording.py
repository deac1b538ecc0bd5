"""Recording a table of results: what in it is new, what is a repeat, and what would change a stored value."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pairbandit._text import first_few
from pairbandit.campaign.lists import indexes
from pairbandit.campaign.store import Store
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.models.kernel.model import MAX_RESULTS
from pairbandit.tables.outcomes import read_outcomes

Place = tuple[int, int]
#: A stored result's id and its reward, which is None for a failure.
Result = tuple[int, float | None]


@dataclass
class Recording:
    """What became of a table's rows. `number` is None if none of them changed the campaign."""

    number: int | None = None
    added: int = 0
    failed: int = 0
    skipped: int = 0
    empty: int = 0
    corrected: tuple[str, ...] = ()


def trial_name(number: int) -> str:
    return f"T{number}"


def trial_number(name: Any) -> int | None:
    match = re.fullmatch(r"[Tt](\d{1,15})", str(name).strip())
    return int(match[1]) if match else None


def record(store: Store, table: Any, reward_column: str | None, replicates: bool, correct: bool) -> Recording:
    left, right = indexes(store)
    outcomes = read_outcomes(table, left, right, reward_column)
    sorter = _Sorter(store, outcomes.name, replicates)
    rows = [
        (number, trial, (row, column), None if failed else reward)
        for number, trial, row, column, reward, failed in zip(
            outcomes.row_numbers.tolist(), outcomes.trials, outcomes.rows.tolist(), outcomes.columns.tolist(),
            outcomes.rewards.tolist(), outcomes.failed.tolist(),
        )
        if failed or not math.isnan(reward)
    ]  # fmt: skip
    # Rows that name their trial go first, so that no other row takes it.
    for number, trial, place, reward in rows:
        if trial:
            sorter.with_trial(number, trial, place, reward)
    for number, trial, place, reward in rows:
        if not trial:
            sorter.without_trial(number, place, reward)
    changes = [
        f"row {number}: {left.ids[place[0]]} x {right.ids[place[1]]} was "
        f"{' and '.join(_shown(old) for _, old in stored)}, now {_shown(reward)}"
        for number, place, stored, reward in sorter.changes
    ]
    if changes and not correct:
        raise InvalidInputError(
            f"{outcomes.name} differs from what is stored: {first_few(changes)}. Nothing was recorded. "
            "Give --correct to replace the old values or, for further runs of a pair without a trial id, --replicates"
        )
    replaced = [stored[0][0] for _, _, stored, _ in sorter.changes]
    for change, (_, _, stored, _) in zip(changes, sorter.changes):
        if len(stored) > 1 or (len(set(replaced)) < len(replaced) and replaced.count(stored[0][0]) > 1):
            raise InvalidInputError(f"{outcomes.name}, {change}: it is unclear which value replaces which; use undo")
    if store.value("SELECT count(*) FROM current") + len(sorter.new) > MAX_RESULTS:
        raise TooLargeError(f"{outcomes.name} would take the campaign past its limit of {MAX_RESULTS:,} results")
    failed = sum(row[-1] is None for row in sorter.new)
    summary = Recording(None, len(sorter.new) - failed, failed, sorter.skipped, len(outcomes.rows) - len(rows))
    if sorter.new or changes:
        summary.number, summary.corrected = _write(store, outcomes.name, sorter), tuple(changes)
    return summary


def undo(store: Store, number: int | None) -> Recording:
    known = [row[0] for row in store.rows("SELECT id FROM recordings ORDER BY id")]
    if not known or number not in (None, *known):
        raise InvalidInputError("there is no recording to undo" if not known else f"there is no recording {number}")
    number = known[-1] if number is None else number
    if later := store.value("SELECT max(corrected_by) FROM results WHERE recording = ?", number):
        raise InvalidInputError(f"recording {later} corrected values of recording {number}, so undo that first")
    total, measured = store.rows("SELECT count(*), count(reward) FROM results WHERE recording = ?", number)[0]
    store.rows("DELETE FROM results WHERE recording = ?", number)
    store.rows("UPDATE results SET corrected_by = NULL WHERE corrected_by = ?", number)
    store.rows("DELETE FROM recordings WHERE id = ?", number)
    return Recording(number, measured, total - measured)


class _Sorter:
    def __init__(self, store: Store, source: str, replicates: bool) -> None:
        self.source, self.replicates = source, replicates
        self.trials = {trial: (row, column) for trial, row, column in store.rows(_PLACES.format("trials"))}
        self.pending: dict[Place, list[int]] = defaultdict(list)
        for trial, row, column in store.rows(_PLACES.format("pending")):
            self.pending[row, column].append(trial)
        self.of_pair: dict[Place, list[Result]] = defaultdict(list)
        self.of_trial: dict[int, Result] = {}
        for result, trial, row, column, reward in store.rows(
            "SELECT id, trial, left_row, right_row, reward FROM current"
        ):
            self.of_pair[row, column].append((result, reward))
            self.of_trial[trial] = (result, reward)
        self.seen: dict[int, tuple[int, float | None]] = {}
        self.new: list[tuple[int | None, int, int, float | None]] = []
        self.changes: list[tuple[int, Place, list[Result], float | None]] = []
        self.skipped = 0

    def with_trial(self, number: int, name: str, place: Place, reward: float | None) -> None:
        trial = trial_number(name) or 0
        if self.trials.get(trial) != place:
            cause = "was suggested for another pair" if trial in self.trials else "is not one of this campaign's"
            raise InvalidInputError(
                f"{self.source}, row {number}: the trial {name!r} {cause}; "
                "if the row's pair is right, empty its trial cell or remove that column"
            )
        if trial in self.seen:
            if not _same(self.seen[trial][1], reward):
                raise InvalidInputError(
                    f"{self.source}: the trial {name} has different values in rows {self.seen[trial][0]} and {number}; "
                    "for a replicate, leave the trial cell empty"
                )
            self.skipped += 1
        elif trial not in self.of_trial:
            self.new.append((trial, *place, reward))
            self.pending[place] = [other for other in self.pending[place] if other != trial]
        elif _same(self.of_trial[trial][1], reward):
            self.skipped += 1
        else:
            self.changes.append((number, place, [self.of_trial[trial]], reward))
        self.seen.setdefault(trial, (number, reward))

    def without_trial(self, number: int, place: Place, reward: float | None) -> None:
        stored = [] if self.replicates else self.of_pair.get(place, [])
        if any(_same(old, reward) for _, old in stored):
            self.skipped += 1
        elif self.pending.get(place):
            self.new.append((self.pending[place].pop(0), *place, reward))
        elif stored:
            self.changes.append((number, place, stored, reward))
        else:
            self.new.append((None, *place, reward))


_PLACES = "SELECT id, left_row, right_row FROM {} ORDER BY id"


def _write(store: Store, source: str, sorter: _Sorter) -> int:
    store.rows("INSERT INTO recordings VALUES (NULL, ?, ?)", datetime.now(UTC).isoformat(timespec="seconds"), source)
    number = store.value("SELECT last_insert_rowid()")
    insert = "INSERT INTO results (recording, trial, left_row, right_row, reward)"
    store.each(f"{insert} VALUES (?, ?, ?, ?, ?)", ((number, *row) for row in sorter.new))
    for _, _, [(old, _)], reward in sorter.changes:
        store.rows(f"{insert} SELECT ?, trial, left_row, right_row, ? FROM results WHERE id = ?", number, reward, old)
        store.rows("UPDATE results SET corrected_by = ? WHERE id = ?", number, old)
    return number


def _same(first: float | None, second: float | None) -> bool:
    """To the 15 digits that a spreadsheet keeps."""
    return first is second if first is None or second is None else math.isclose(first, second, rel_tol=1e-13)


def _shown(reward: float | None) -> str:
    return "failed" if reward is None else f"{reward:.14g}"
