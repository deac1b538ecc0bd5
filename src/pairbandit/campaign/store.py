"""The queries on a campaign file. The caller runs each inside a `reading` or `writing` block.

Nothing heavy is imported here, so that `pairbandit status` answers at once.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

from pairbandit._text import LIMIT_SIGNS
from pairbandit.campaign.store_edits import EditableStore

SIDES = ("left", "right")
Loaded = TypeVar("Loaded")
#: A pair, as (left row, right row).
Place = tuple[int, int]
#: Levels that never go together, each as (factor, row) or as (factor, (lowest amount, highest amount)).
Combination = tuple[tuple[int, int | tuple[float, float]], ...]


class FactorRow(NamedTuple):
    id: int
    side: str
    name: str
    encoding: str
    numbers: bool


class TrialRow(NamedTuple):
    """A suggested trial. `predicted` and `sd` forecast the first readout, and `forecasts` has the rest as JSON."""

    id: int | None
    batch: int
    left_row: int
    right_row: int
    well: str | None
    predicted: float | None
    sd: float | None
    forecasts: str


class ResultRow(NamedTuple):
    """One readout of one run. A `value` of None is a failure or, with a `censoring`, worse than every value."""

    id: int | None
    recording: int | None
    run: int
    trial: int | None
    left_row: int
    right_row: int
    readout: int
    value: float | None
    censoring: int

    @property
    def has_failed(self) -> bool:
        return self.value is None and not self.censoring

    @property
    def text(self) -> str:
        """The result as a user would type it, such as 12.5, <5, n.d. or failed."""
        if self.value is None:
            return "failed" if self.has_failed else "n.d."
        return f"{LIMIT_SIGNS[self.censoring]}{self.value:.15g}"


class ControlRow(NamedTuple):
    """A reading of a blank or a standard.

    `copy` numbers the rows of one plate that have the same well or name. An `origin` of None stands for the recording
    that is being made.
    """

    batch: int
    origin: int | None
    plate: str
    well: str
    name: str
    copy: int
    readout: int
    value: float

    @property
    def key(self) -> tuple[object, ...]:
        """The fields that identify the reading. The name is ignored if there is a well, as a grid gives no names."""
        return self._replace(name="" if self.well else self.name)[:-1]


class Layout(NamedTuple):
    """A plate's number of wells, and the wells that it keeps for controls."""

    wells: int
    controls: list[str]


_TRIAL, _RESULT = ", ".join(TrialRow._fields), ", ".join(ResultRow._fields)


class Store(EditableStore):
    _kept_at: int | None = None
    _kept: dict[object, Any]

    def setting(self, name: str) -> Any:
        return json.loads(self.value("SELECT value FROM settings WHERE name = ?", name))

    def optional_setting(self, name: str, default: Any) -> Any:
        rows = self.rows("SELECT value FROM settings WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else default

    def configure(self, **settings: object) -> None:
        entries = ((name, json.dumps(value)) for name, value in settings.items())
        self.each("INSERT OR REPLACE INTO settings VALUES (?, ?)", entries)

    def removals(self) -> int:
        """Count the removals of levels and readouts. While the count stays the same, none has been renumbered."""
        return self.optional_setting("removals", 0)

    def plate_names(self) -> dict[int, str]:
        """Return the names that the user has given to plates, by batch."""
        return dict(self.optional_setting("plate_names", []))

    # Factors and items

    def factors(self) -> list[FactorRow]:
        return [FactorRow(*row) for row in self.rows("SELECT * FROM factors ORDER BY id")]

    def add_factor(self, factor: FactorRow) -> None:
        self.rows("INSERT OR REPLACE INTO factors VALUES (?, ?, ?, ?, ?)", *factor)

    def levels(self, factor: int) -> list[tuple[str, bytes, str]]:
        """Return the id, the features and the table's cells of each of a factor's levels."""
        return self.rows("SELECT id, features, cells FROM levels WHERE factor = ? ORDER BY row", factor)

    def level_id(self, factor: int, row: int) -> str:
        return self.value("SELECT id FROM levels WHERE factor = ? AND row = ?", factor, row)

    def level_counts(self, factor: int) -> tuple[int, int]:
        """Count a factor's levels: those that are not retired, and all."""
        return self.rows("SELECT sum(NOT retired), count(*) FROM levels WHERE factor = ?", factor)[0]

    def add_levels(self, levels: Iterable[tuple[int, int, str, bytes, str]]) -> None:
        self.changes_levels = True
        self.each("INSERT INTO levels VALUES (?, ?, ?, 0, ?, ?)", levels)

    def cached(self, key: object, load: Callable[[], Loaded]) -> Loaded:
        """Return what `load` makes of the levels. A long list is slow to read, so it is kept until they may differ."""
        if self.changes_levels:
            return load()
        if (version := self.value("PRAGMA data_version")) != self._kept_at:
            self._kept_at, self._kept = version, {}
        if key not in self._kept:
            self._kept[key] = load()
        return self._kept[key]

    def retired(self) -> list[tuple[int, int]]:
        return self.rows("SELECT factor, row FROM levels WHERE retired")

    def set_retired(self, levels: Iterable[tuple[int, int]], retired: bool) -> None:
        self.each("UPDATE levels SET retired = ? WHERE factor = ? AND row = ?", ((retired, *key) for key in levels))

    def items(self, side: str) -> list[list[int]]:
        """Return, for each item of a side, its level of each of the side's factors."""
        rows = self.rows("SELECT levels FROM items WHERE side = ? ORDER BY row", side)
        return json.loads(f"[{','.join(text for (text,) in rows)}]")

    def item(self, side: str, row: int) -> list[int]:
        return json.loads(self.value("SELECT levels FROM items WHERE side = ? AND row = ?", side, row))

    def add_items(self, side: str, items: Sequence[Sequence[int]]) -> None:
        """Store a side's new items. `items` lists all of them, starting with those that are already stored."""
        stored = self.value("SELECT count(*) FROM items WHERE side = ?", side)
        rows = ((side, row, json.dumps(levels)) for row, levels in enumerate(items[stored:], stored))
        self.each("INSERT INTO items VALUES (?, ?, ?)", rows)

    # What is forbidden

    def forbidden_pairs(self) -> list[Place]:
        return self.rows("SELECT left_row, right_row FROM forbidden")

    def set_forbidden_pairs(self, pairs: Iterable[Sequence[int]], forbidden: bool) -> int:
        if forbidden:
            return self.each("INSERT OR IGNORE INTO forbidden VALUES (?, ?)", pairs)
        return self.each("DELETE FROM forbidden WHERE left_row = ? AND right_row = ?", pairs)

    def forbidden_levels(self) -> list[Combination]:
        texts = self.rows("SELECT levels FROM forbidden_levels ORDER BY rowid")
        return [
            tuple(
                (factor, level if isinstance(level, int) else (level[0], level[1]))
                for factor, level in json.loads(text)
            )
            for (text,) in texts
        ]

    def set_forbidden_levels(self, combinations: Iterable[Combination], forbidden: bool) -> int:
        texts = ((json.dumps(sorted(combination)),) for combination in combinations)
        if forbidden:
            return self.each("INSERT OR IGNORE INTO forbidden_levels VALUES (?)", texts)
        return self.each("DELETE FROM forbidden_levels WHERE levels = ?", texts)

    # Trials

    def last_batch(self) -> int:
        return self.value("SELECT coalesce(max(batch), 0) FROM trials")

    def last_batch_size(self) -> int:
        return self.value("SELECT count(*) FROM trials WHERE batch = (SELECT max(batch) FROM trials)")

    def trials(self) -> list[TrialRow]:
        return [TrialRow(*row) for row in self.rows(f"SELECT {_TRIAL} FROM trials ORDER BY id")]

    def pending(self) -> list[TrialRow]:
        return [TrialRow(*row) for row in self.rows(f"SELECT {_TRIAL} FROM pending ORDER BY id")]

    def layouts(self) -> dict[int, Layout]:
        """Return the layout of each plate that has wells, by batch."""
        rows = self.rows("SELECT * FROM layouts ORDER BY batch")
        return {batch: Layout(wells, json.loads(controls)) for batch, wells, controls in rows}

    def add_batch(self, trials: Sequence[TrialRow], layout: Layout | None) -> None:
        self.each(f"INSERT INTO trials ({_TRIAL}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", trials)
        if layout:
            self.rows(
                "INSERT INTO layouts VALUES (?, ?, ?)", trials[0].batch, layout.wells, json.dumps(layout.controls)
            )

    def withdraw(self, batch: int) -> None:
        self.rows("DELETE FROM trials WHERE id IN (SELECT id FROM pending WHERE batch = ?)", batch)
        self.rows("DELETE FROM layouts WHERE batch NOT IN (SELECT batch FROM trials)")

    def given_up(self) -> list[TrialRow]:
        unrecorded = "NOT EXISTS (SELECT 1 FROM results WHERE trial = trials.id)"
        return [TrialRow(*row) for row in self.rows(f"SELECT {_TRIAL} FROM trials WHERE cancelled AND {unrecorded}")]

    def set_cancelled(self, trials: Iterable[int], cancelled: bool) -> None:
        self.each("UPDATE trials SET cancelled = ? WHERE id = ?", ((cancelled, trial) for trial in trials))

    # Results

    def results(self) -> list[ResultRow]:
        return list(map(ResultRow._make, self.rows(f"SELECT {_RESULT} FROM current ORDER BY id")))

    def results_with_plates(self) -> Iterator[list[tuple[float | None, ...]]]:
        """Yield the results in chunks, as (left row, right row, readout, value, censoring, run, batch or 0, id)."""
        query = """
            SELECT current.left_row, current.right_row, readout, value, censoring, run, coalesce(batch, 0), current.id
            FROM current LEFT JOIN trials ON trial = trials.id WHERE current.id > ? ORDER BY current.id LIMIT 100000"""
        last = 0
        while rows := self.rows(query, last):
            last = rows[-1][-1]
            yield rows

    def run_origins(self) -> list[tuple[int, int]]:
        """Return each run, in order, with the recording that first had it."""
        return self.rows("SELECT run, min(recording) FROM results GROUP BY run ORDER BY run")

    def latest_wells(self, runs: int) -> dict[int, str]:
        """Return the wells of the last `runs` runs, by run: the planned well, or else the one that its table gave."""
        first = self.last_run() - runs
        noted = self.rows("SELECT run, text FROM notes WHERE name = 'well' AND run > ? ORDER BY rowid", first)
        query = "SELECT run, well FROM results JOIN trials ON trial = trials.id WHERE well IS NOT NULL AND run > ?"
        return dict(noted + self.rows(query, first))

    def controls(self) -> list[ControlRow]:
        """Return the readings of controls. A later reading of the same control replaces an earlier one."""
        rows = self.rows(f"SELECT {', '.join(ControlRow._fields)} FROM controls ORDER BY rowid")
        return list({row.key: row for row in map(ControlRow._make, rows)}.values())

    def values_ever(self, readout: int) -> list[float]:
        """Return a readout's values, with those of related screens and the corrected ones that an undo restores."""
        query = " UNION ".join(f"SELECT value FROM {table} WHERE readout = ?" for table in ("results", "related"))
        return [value for (value,) in self.rows(query, readout, readout) if value is not None]

    def best_result(self, highest: bool) -> tuple[float | None, int, int, int]:
        """Return the value, censoring, left row and right row of the first readout's best result."""
        extreme = "max" if highest else "min"
        return self.rows(f"SELECT {extreme}(value), censoring, left_row, right_row FROM current WHERE readout = 0")[0]

    def last_run(self) -> int:
        return self.value("SELECT coalesce(max(run), 0) FROM results")

    def run_counts(self, recording: int | None = None) -> tuple[int, int]:
        """Count the runs that have a value and those that only failed, in one recording or in all."""
        source = "current" if recording is None else f"results WHERE recording = {int(recording)}"
        runs = f"SELECT max(value IS NOT NULL OR censoring) AS measured FROM {source} GROUP BY run"
        return self.rows(f"SELECT coalesce(sum(measured), 0), coalesce(sum(NOT measured), 0) FROM ({runs})")[0]

    def counts(self) -> dict[str, int]:
        return {table: self.value(f"SELECT count(*) FROM {table}") for table in ("pending", "forbidden", "recordings")}

    def notes(self) -> dict[tuple[int, str], str]:
        """Return the notes by (run, name). A later note replaces an earlier one."""
        return {(run, name): text for run, name, text in self.rows("SELECT run, name, text FROM notes ORDER BY rowid")}

    def note_titles(self) -> list[str]:
        return [name for (name,) in self.rows("SELECT DISTINCT name FROM notes")]

    def notes_titled(self, titles: Sequence[str]) -> dict[int, str]:
        """Return, by run, the last note that has any of these titles."""
        marks = ", ".join("?" * len(titles))
        return dict(self.rows(f"SELECT run, text FROM notes WHERE name IN ({marks}) ORDER BY rowid", *titles))

    def recordings(self) -> dict[int, str]:
        """Return the time of each recording, by its number."""
        return dict(self.rows("SELECT id, time FROM recordings ORDER BY id"))

    def recording_sources(self) -> dict[int, str]:
        return dict(self.rows("SELECT id, source FROM recordings"))

    def add_recording(
        self, source: str, results: Iterable[ResultRow], replaced: Iterable[int | None],
        notes: Iterable[tuple[int, str, str]], controls: Iterable[ControlRow],
    ) -> int:  # fmt: skip
        self.rows("INSERT INTO recordings VALUES (NULL, ?, ?)", datetime.now(UTC).isoformat(timespec="seconds"), source)
        number = self.value("SELECT last_insert_rowid()")
        self.each("UPDATE results SET corrected_by = ? WHERE id = ?", ((number, old) for old in replaced))
        rows = ((number, *result[2:]) for result in results)
        self.each(f"INSERT INTO results ({_RESULT}) VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self.each("INSERT INTO notes VALUES (?, ?, ?, ?)", ((number, *note) for note in notes))
        readings = (row._replace(origin=number) if row.origin is None else row for row in controls)
        self.each("INSERT INTO controls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", ((number, *row) for row in readings))
        return number

    def last_corrector(self, recording: int) -> int | None:
        return self.value("SELECT max(corrected_by) FROM results WHERE recording = ?", recording)

    def remove_recording(self, recording: int) -> None:
        self.rows("DELETE FROM results WHERE recording = ?", recording)
        self.rows("DELETE FROM notes WHERE recording = ? OR run NOT IN (SELECT run FROM results)", recording)
        self.rows("DELETE FROM controls WHERE ? IN (recording, origin)", recording)
        self.rows("UPDATE results SET corrected_by = NULL WHERE corrected_by = ?", recording)
        self.rows("DELETE FROM recordings WHERE id = ?", recording)

    # Related screens

    def related_counts(self) -> dict[str, int]:
        return dict(self.rows("SELECT screen, count(*) FROM related GROUP BY screen ORDER BY min(rowid)"))

    def related(self, screen: str) -> list[tuple[int, int, int, float, int]]:
        """Return a related screen's results, as (left row, right row, readout, value, censoring)."""
        query = "SELECT left_row, right_row, readout, value, censoring FROM related WHERE screen = ? ORDER BY rowid"
        return self.rows(query, screen)

    def set_related(self, screen: str, results: Iterable[Sequence[float]]) -> None:
        self.rows("DELETE FROM related WHERE screen = ?", screen)
        self.each("INSERT INTO related VALUES (?, ?, ?, ?, ?, ?)", ((screen, *result) for result in results))
