"""A screen that runs over weeks, kept in one file."""

import os
import secrets
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from pairbandit import _checks
from pairbandit._files import write_text
from pairbandit._types import PathLike
from pairbandit.campaign import lists, plates, recording
from pairbandit.campaign.lists import listed
from pairbandit.campaign.ranking import best_tables
from pairbandit.campaign.recording import Recording, trial_name, trial_number
from pairbandit.campaign.snapshot import Snapshot, new_policy
from pairbandit.campaign.store import SIDES, Store, check_free
from pairbandit.errors import InvalidInputError
from pairbandit.tables.outcomes import LONG_HEADERS, pair_columns, pairs_in
from pairbandit.tables.sheet import read_sheet
from pairbandit.tables.writing import check_suffix, write_table

RESULT_COLUMNS = ["trial", "left", "right", "reward", "status", "batch", "recording", "recorded_at"]
Ids = str | Iterable[str] | None


class Campaign:
    """Get one from `create` or `open`. A table is a path or a DataFrame.

    The recorded results are the truth, and the model is derived from them whenever it is needed. Each method
    is one transaction, so several processes can share a file.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    @classmethod
    def create(
        cls,
        path: PathLike,
        left: Any,
        right: Any,
        *,
        goal: str = "maximise",
        policy: str = "kernel-ucb",
        repeats: bool = False,
        left_id: str | None = None,
        right_id: str | None = None,
        ignore: Ids = None,
        categories: Ids = None,
        seed: int | None = None,
    ) -> Self:
        """Start a campaign in a new file. With `repeats`, a measured pair may be suggested again.

        `left_id` and `right_id` name the id columns. `ignore` and `categories` name columns of either table.
        """
        check_free(path)
        goal = "maximise" if _checks.goal_sign(goal) > 0 else "minimise"
        seed = secrets.randbits(63) if seed is None else _checks.whole_number("seed", seed, least=0)
        new_policy(policy, seed)
        sides = lists.read_lists((left, right), (left_id, right_id), listed(ignore), listed(categories))
        with Store.creating(path) as store:
            store.configure(goal=goal, policy=policy, repeats=bool(repeats), seed=seed)
            for side, items in zip(SIDES, sides):
                lists.insert(store, side, items)
        return cls.open(path)

    @classmethod
    def open(cls, path: PathLike) -> Self:
        return cls(Store.open(path))

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def columns(self) -> dict[str, dict[str, str]]:
        """For each side, how each column of its table was understood."""
        with self._store.reading():
            return {side: lists.encoding_of(self._store, side).describe() for side in SIDES}

    def status(self) -> dict[str, Any]:
        """The settings, counts of items and results, and the best result."""
        with self._store.reading():
            return self._store.status()

    def suggest(
        self,
        count: int = 16,
        *,
        max_per_left: int | None = None,
        max_per_right: int | None = None,
        left: Ids = None,
        right: Ids = None,
        out: PathLike | Callable[[Any], None] | None = None,
    ) -> Any:
        """A new plate: trial, left, right, predicted, sd, and an empty reward column. Its pairs become pending.

        `left` and `right` keep to these ids. `out` is a new file for the plate, or a function to hand it to; if
        that fails, nothing becomes pending. Before the first result, `predicted` and `sd` are empty.
        """
        store = self._store
        if isinstance(out, str | os.PathLike):
            check_suffix(out)
            check_free(out)
        with store.reading():
            kept = [None if ids is None else self._rows(side, ids) for side, ids in zip(SIDES, (left, right))]
        # The trials are stored first, so that no plate can exist that the campaign does not know.
        batch = plates.add_plate(store, count, *kept, max_per_left=max_per_left, max_per_right=max_per_right)
        try:
            plate = self.pending(batch)
            if callable(out):
                out(plate)
            elif out is not None:
                check_free(out)
                write_table(plate, out)
        except Exception:
            plates.withdraw(store, batch)
            raise
        return plate

    def pending(self, batch: int | None = None) -> Any:
        """The trials that await results, of one batch or of all, as a plate."""
        with self._store.reading():
            return plates.pending_plate(self._store, None if batch is None else _checks.whole_number("batch", batch))

    def cancel(self, trials: str | Iterable[str]) -> int:
        """Give up pending trials, so that their pairs can be suggested again. Returns how many."""
        with self._store.writing():
            pending = {row[0] for row in self._store.rows("SELECT id FROM pending")}
            numbers = {trial_number(name): name for name in listed(trials)}
            for number, name in numbers.items():
                if number not in pending:
                    raise InvalidInputError(f"{name!r} is not a pending trial")
            self._store.each("UPDATE trials SET cancelled = 1 WHERE id = ?", ((number,) for number in numbers))
        return len(numbers)

    def record(
        self, table: Any, *, reward_column: str | None = None, replicates: bool = False, correct: bool = False
    ) -> Recording:
        """Store a plate, a long table or a matrix of results: all of it, or none.

        What is already stored is skipped. With `replicates`, rows without a trial id are further runs of their
        pairs. With `correct`, a changed value replaces the stored one; without it, that is an error.
        """
        with self._store.writing():
            return recording.record(self._store, table, reward_column, replicates, correct)

    def undo(self, number: int | None = None) -> Recording:
        """Take back a recording, by default the last. Its trials are pending again, and what it corrected returns."""
        with self._store.writing():
            return recording.undo(self._store, number)

    def results(self) -> Any:
        """Every recorded row. `status` is "measured" or, with no reward, "failed"."""
        with self._store.reading():
            left, right = lists.indexes(self._store)
            rows = self._store.rows(
                """SELECT trial, current.left_row, current.right_row, reward, batch, recording, time FROM current
                LEFT JOIN trials ON trials.id = trial JOIN recordings ON recordings.id = recording
                ORDER BY current.id"""
            )
        named = (
            (trial and trial_name(trial), left.ids[i], right.ids[j], y, "failed" if y is None else "measured", *rest)
            for trial, i, j, y, *rest in rows
        )
        return pd.DataFrame(named, columns=RESULT_COLUMNS).astype({"reward": float, "batch": "Int64"})

    def add(self, *, left: Any = None, right: Any = None) -> int:
        """Add the items of tables with the same columns as the first ones. Returns how many."""
        tables = _given(left, right)
        with self._store.writing():
            return sum(lists.add(self._store, side, table) for side, table in tables.items())

    def retire(self, *, left: Ids = None, right: Ids = None, restore: bool = False) -> int:
        """Stop suggesting these items or, with `restore`, start again. Their results stay. Returns how many."""
        with self._store.writing():
            rows = [(side, row) for side, ids in _given(left, right).items() for row in self._rows(side, ids).tolist()]
            self._store.each(f"UPDATE items SET retired = {int(not restore)} WHERE side = ? AND row = ?", rows)
        return len(rows)

    def forbid(self, table: Any, *, restore: bool = False) -> int:
        """Never suggest the pairs in a table's left and right columns or, with `restore`, allow them again."""
        with self._store.writing():
            sheet, sides = read_sheet(table, LONG_HEADERS), lists.indexes(self._store)
            pairs = np.column_stack(pairs_in(sheet, *sides, pair_columns(sheet, *sides))).tolist()
            if restore:
                return self._store.each("DELETE FROM forbidden WHERE left_row = ? AND right_row = ?", pairs)
            return self._store.each("INSERT OR IGNORE INTO forbidden VALUES (?, ?)", pairs)

    def best(self, count: int = 10) -> dict[str, Any]:
        """DataFrames named measured, untried, left_partners, right_partners, left_overall and right_overall."""
        with self._store.reading():
            state = Snapshot(self._store)
        if len(state.rewards) == 0:
            raise InvalidInputError("the campaign has no results yet, so nothing is best")
        return best_tables(state, _checks.whole_number("count", count))

    def report(self, path: PathLike) -> None:
        """Write one HTML file that needs no network."""
        from pairbandit.campaign.report import report_page

        if (
            Path(path).suffix.lower() not in (".html", ".htm")
            or Path(path).resolve() == Path(self._store.name).resolve()
        ):
            raise InvalidInputError(f"a report is a file of its own whose name ends with .html, not {path}")
        with self._store.reading():
            state, status = Snapshot(self._store), self._store.status()
        write_text(path, report_page(state, status, Path(self._store.name).name))

    def _rows(self, side: str, ids: Ids) -> Any:
        index = lists.index_of(self._store, side)
        return np.unique(np.array([index.row(item_id) for item_id in listed(ids)], np.int64))


def _given(left: Any, right: Any) -> dict[str, Any]:
    if left is None and right is None:
        raise InvalidInputError("name the items with left, right or both")
    return {side: value for side, value in zip(SIDES, (left, right)) if value is not None}
