"""A screen that runs over weeks, kept in one file."""

import os
import secrets
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from pairbandit import _checks
from pairbandit._files import check_free, write_text
from pairbandit._progress import reporting_if_slow
from pairbandit._sqlite import ReadOnlyError
from pairbandit._types import OnProgress, PathLike
from pairbandit._warnings import warn
from pairbandit.acquisition.function import AcquisitionFunction
from pairbandit.campaign import levels, recording, renaming, settings
from pairbandit.campaign.export import controls_table, recordings_table, results_table
from pairbandit.campaign.history import load_snapshot
from pairbandit.campaign.plate_tables import bench_sheets, plate_table
from pairbandit.campaign.plate_views import Plate, plates_of
from pairbandit.campaign.plates import add_plate, layout_of, name_plate, pairs_for, set_given_up
from pairbandit.campaign.policy import method_of
from pairbandit.campaign.recording import Recording
from pairbandit.campaign.spaces import load_space, save_space
from pairbandit.campaign.status import status_of
from pairbandit.campaign.store import ResultRow, Store, TrialRow
from pairbandit.campaign.trial_names import trial_name
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.ingest.crossed import Options
from pairbandit.ingest.exports import BlockChoice
from pairbandit.ingest.measurements import Measurements, Reading, read_measurements
from pairbandit.ingest.opening import Readouts, opened_screen
from pairbandit.models.surrogate import Surrogate
from pairbandit.planning.answer import answered, check_has_results
from pairbandit.planning.fits import Method
from pairbandit.planning.plates import PlateRequest
from pairbandit.planning.ranking import best_tables
from pairbandit.planning.snapshot import Snapshot
from pairbandit.searchspace.factors import Level
from pairbandit.searchspace.question import Question
from pairbandit.searchspace.readouts import Readout
from pairbandit.searchspace.selection import Chosen, levels_chosen, listed
from pairbandit.searchspace.space import Space, Where
from pairbandit.tables.delimited import text_encoding
from pairbandit.tables.writing import check_suffix, write_table

Names = str | Iterable[str] | None
#: A new file for a plate, or a function to hand it to.
Out = PathLike | Callable[[pd.DataFrame], None] | None


class Campaign:
    """Get one from `create` or `open`. A table is a path or a DataFrame.

    The recorded results are the truth, and the model is derived from them whenever it is needed. Each method
    is one transaction, so several processes can share a file.
    """

    def __init__(self, store: Store, method: Method | None = None) -> None:
        self._store, self._method = store, method or Method()
        #: What `create` made of its table's results.
        self.first_recording: Recording | None = None

    @classmethod
    def create(
        cls,
        path: PathLike,
        left: Any = None,
        right: Any = None,
        *,
        table: Any = None,
        readouts: Readouts = None,
        aim: str = "pairs",
        threshold: float | None = None,
        target: str | None = None,
        tolerance: float | None = None,
        related: Any = None,
        levels_only: bool = False,
        sheet: str | None = None,
        encoding: str | None = None,
        nd: str | None = None,
        goal: str | None = None,
        policy: str = "kernel-ucb",
        repeats: bool | None = None,
        left_id: str | None = None,
        right_id: str | None = None,
        ignore: Names = None,
        categories: Names = None,
        seed: int | None = None,
        surrogate: Surrogate | None = None,
        acquisition: AcquisitionFunction | None = None,
    ) -> Self:
        """Start a campaign in a new file.

        By default a few wells of each plate repeat earlier pairs, and fewer as the results prove exact. With `repeats`
        False no pair is repeated, and with True measured pairs compete with the others for every well.

        With `table`, `left` and `right` name its columns, and its results are recorded unless `levels_only` is set.
        Otherwise a side is a table of items, or factors to cross: {"ligand": "ligands.csv", "temperature": [40, 60]}.
        `left_id` and `right_id` name the id columns. `ignore` and `categories` name columns of any of the tables.
        See `set_aim` for `aim`, `threshold`, `target` and `tolerance`, `relate` for `related`, and `record` for `nd`
        and `encoding`.
        """
        check_free(path)
        seed = secrets.randbits(63) if seed is None else _checks.whole_number("seed", seed, least=0)
        method_of(policy, Method.checked(surrogate, acquisition))
        options = Options((left_id, right_id), listed(ignore), listed(categories), sheet)
        with text_encoding(encoding):
            space, body = opened_screen(left, right, table, readouts, goal, options)
        first = None
        with Store.creating(path) as store:
            with store.writing():
                store.configure(policy=policy, repeats=None if repeats is None else bool(repeats), seed=seed)
                settings.start(store, space, nd)
                settings.set_aim(store, Question(aim, threshold, target, tolerance))
            if body is not None and not levels_only:
                reading = Reading(nd=nd, starts_campaign=True)
                first = cls(store)._record(read_measurements(body, space, reading).as_history(), removals=0)
            for earlier in related if isinstance(related, list | tuple) else [] if related is None else [related]:
                cls(store).relate(earlier, encoding=encoding)
        campaign = cls.open(path, surrogate=surrogate, acquisition=acquisition)
        campaign.first_recording = first
        return campaign

    @classmethod
    def open(
        cls, path: PathLike, *, surrogate: Surrogate | None = None, acquisition: AcquisitionFunction | None = None
    ) -> Self:
        """Open a campaign's file. One of an earlier format is upgraded.

        Args:
            path: The file.
            surrogate: Models each readout, in place of the Gaussian process.
            acquisition: Chooses the plates, in place of the aim's own acquisition function. Neither is stored, since
                opening a file must never run code that it names; so give them each time.
        """
        method = Method.checked(surrogate, acquisition)
        return cls(Store.open(path), method)

    def copy(self, path: PathLike | None = None) -> Self:
        """Return a copy in a new file or, without a `path`, in memory, where a change can be tried out."""
        if path is not None:
            check_free(path)
        return type(self)(self._store.copied(path), self._method)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def columns(self) -> dict[str, dict[str, str]]:
        """For each factor, how each column of its table was understood. Two lists are named left and right."""
        return {factor.name: factor.encoding.describe() for factor in self.space().factors}

    def status(self) -> dict[str, Any]:
        """The settings, counts of items and results, and the best result."""
        with self._store.reading():
            return status_of(self._store)

    def set_aim(
        self, aim: str, *, threshold: float | None = None, target: str | None = None, tolerance: float | None = None
    ) -> None:
        """Change the question that plates help to answer. Every result stays.

        "pairs" is the best single pairs, and "each" the best right item for every left item. "general" is the one
        right item with the best mean or, with a `threshold`, with which most left items reach it. "selective" is the
        left item that does best with the right item `target`, against its worst case among the others.
        `tolerance` is a difference that does not matter; see `answer`.
        """
        with self._store.writing():
            settings.set_aim(self._store, Question(aim, threshold, target, tolerance))

    def set_readout(self, readout: Readout | str) -> None:
        """Add a readout, or change the one of that name. Text such as "Kd:scale=log" changes only what it states.

        An empty unit, as in "yield:unit=", clears the one that it had.
        """
        with self._store.writing():
            warnings = settings.set_readout(self._store, readout)
        for message in warnings:
            warn(message)

    def rename(self, old: Level, new: Level, *, factor: str | None = None) -> None:
        """Rename a level of `factor` or, without one, a factor, a readout or a related screen. Every result stays.

        Tables that are recorded afterwards must use the new name, or else give trials or wells alone.
        """
        with self._store.writing():
            renaming.rename(self._store, str(old), str(new), factor)

    def remove(self, name: Level, *, factor: str | None = None) -> None:
        """Remove a level of `factor` or, without one, a readout. One that has trials or results is refused."""
        with self._store.writing():
            renaming.remove(self._store, str(name), factor)

    def name_plate(self, batch: int, name: str) -> None:
        """Give a plate a name, such as its barcode, which the app shows beside its number. An empty one clears it."""
        with self._store.writing():
            name_plate(self._store, _checks.whole_number("batch", batch), str(name))

    def relate(
        self,
        table: Any,
        *,
        name: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        nd: str | None = None,
        remove: bool = False,
    ) -> int:
        """Bring in an earlier, related screen or, with `remove`, drop it. Returns its number of results.

        It informs the model by as much as this campaign's results bear out. Its pairs stay open, and its results are
        never the best. It replaces one of the same `name`, which is by default the file's. See `record` for `nd`.
        """
        name = name or (Path(table).name if isinstance(table, str | os.PathLike) else "related")
        with self._store.writing(), text_encoding(encoding):
            space = load_space(self._store)
            found = None if remove else self._read(table, space, Reading(sheet=sheet, nd=nd, skips_unknown_levels=True))
            return settings.set_related(self._store, name, None if found is None else found.findings(space))

    def suggest(
        self,
        count: int | None = None,
        *,
        wells: int | None = None,
        same: Names = None,
        where: Where | None = None,
        max_per: Mapping[str, int] | None = None,
        replicates: int = 1,
        controls: int | str | Iterable[str] = 0,
        max_per_left: int | None = None,
        max_per_right: int | None = None,
        left: Chosen = None,
        right: Chosen = None,
        out: Out = None,
        progress: bool | OnProgress = False,
    ) -> pd.DataFrame:
        """A new plate of `count` trials, by default 16 or as many as fill the `wells`. They become pending.

        It has trial, well, the factors, predicted, sd, low and high for the result that will come back, and an empty
        column for each readout. Two lists without readouts give trial, left, right, predicted, sd and reward.

        The factors in `same` have one level throughout. `where`, `left` and `right` keep to some levels or items, and
        `max_per` caps the trials for each level of a factor. Each pair gets `replicates` trials. `controls` are wells
        to keep free, or their number. If writing to `out` fails, nothing becomes pending.
        The trials are in random order, and `attrs` has the plate's `batch` and how many are `repeats` of earlier pairs.
        """
        _check_out(out)
        if not isinstance(max_per or {}, Mapping):
            raise WrongTypeError(f"give max_per by factor, as in {{'ligand': 4}}, not {max_per!r}")
        layout, replicates = layout_of(wells, controls), _checks.whole_number("replicates", replicates)
        pairs = pairs_for(count, replicates, layout)
        request = PlateRequest(
            pairs, replicates, left, right, where or {}, listed(same), max_per_left, max_per_right, max_per or {}
        )
        # The trials are stored first, so that no plate can exist that the campaign does not know.
        with reporting_if_slow(progress, "Choosing") as on_progress:
            batch, repeats = add_plate(self._store, self._method, request, layout, on_progress)
        try:
            plate = self.pending(batch, out=out)
        except Exception:
            with self._store.writing():
                self._store.withdraw(batch)
            raise
        plate.attrs |= {"batch": batch, "repeats": repeats}
        return plate

    def pending(self, batch: int | None = None, *, out: Out = None) -> pd.DataFrame:
        """The trials that await results, of one batch or of all, as a plate."""
        batch = None if batch is None else _checks.whole_number("batch", batch)
        with self._store.reading():
            trials = [trial for trial in self._store.pending() if batch in (None, trial.batch)]
        return self._bench_table(trials, [], out)

    def plate(self, batch: int, *, out: Out = None) -> pd.DataFrame:
        """A whole plate, with the results that are recorded for it. Trials that were given up are left out."""
        with self._store.reading():
            given_up, results = {trial.id for trial in self._store.given_up()}, self._store.results()
            trials = [trial for trial in self._store.trials() if trial.batch == batch]
        if not trials:
            raise InvalidInputError(f"there is no plate {batch}", argument="batch")
        return self._bench_table([trial for trial in trials if trial.id not in given_up], results, out)

    def cancel(self, trials: Names = None, *, batch: int | None = None, restore: bool = False) -> int:
        """Give up pending trials, so that their pairs can be suggested again. Returns how many.

        Name the `trials`, or a `batch` for all of its own. With `restore`, trials that were given up are pending again.
        """
        if (trials is None) == (batch is None):
            raise InvalidInputError("name either trials or a batch")
        with self._store.writing():
            among = self._store.given_up() if restore else self._store.pending()
            names = listed(trials) + [trial_name(trial.id) for trial in among if trial.batch == batch]
            return set_given_up(self._store, names, not restore)

    def record(
        self,
        table: Any,
        *,
        reward_column: str | None = None,
        replicates: bool = False,
        correct: bool = False,
        batch: int | None = None,
        sheet: str | None = None,
        block: BlockChoice = None,
        encoding: str | None = None,
        nd: str | None = None,
    ) -> Recording:
        """Store a table of results: all of it, or none. What is already stored is skipped.

        Args:
            table: Rows that are known by trial, by well or by their factors; a matrix; or an instrument's export.
            reward_column: The header of the first readout or, for a matrix or a grid, the readout that it holds.
            replicates: The rows are further runs of pairs that have results, and both are kept.
            correct: A changed value replaces the stored one. Without this or `replicates`, it is an error.
            batch: The plate that the results are of. A row of any other is refused.
            sheet: The workbook's sheet.
            block: Which of an export's blocks of readings to read, from 1; or one for each readout, as in
                {"yield": 1, "purity": 3}. The choice is remembered for later exports of the same layout.
            encoding: That of a text file that is not Unicode, such as "shift_jis".
            nd: What n.d. means: "zero", "worst" or "failed". A readout's first n.d. needs it, and the reply is kept.

        Raises:
            SeveralBlocksError: If an export has several blocks and none was chosen. It lists them.
        """
        batch = None if batch is None else _checks.whole_number("batch", batch)
        with self._store.reading():
            space, removals = load_space(self._store), self._store.removals()
            reading = recording.with_plates(Reading(reward_column, sheet, nd, block=block), self._store, batch)
        with text_encoding(encoding):
            measurements = self._read(table, space, reading)
        return self._record(measurements, removals, batch, replicates, correct)

    def undo(self, number: int | None = None) -> Recording:
        """Take back a recording, by default the last. Its trials are pending again, and what it corrected returns."""
        with self._store.writing():
            return recording.undo(self._store, number)

    def results(self) -> pd.DataFrame:
        """Every recorded experiment, with its notes. `status` is "measured" or, with no value, "failed".

        `attrs["runs"]` has a name for each row. In a table's column `trial`, it names that run for a correction.
        """
        with self._store.reading():
            return results_table(self._store)

    def controls(self) -> pd.DataFrame:
        """Every reading of a blank or a standard: plate, well, name, kind, readout and value."""
        return controls_table(self.snapshot())

    def add(self, *, left: Any = None, right: Any = None, sheet: str | None = None, encoding: str | None = None) -> int:
        """Add items from a table like the first, or levels by factor, as in {"solvent": ["DMF"]}. Returns how many."""
        with self._store.writing(), text_encoding(encoding):
            space = before = load_space(self._store)
            for axis, given in _given(left, right).items():
                for source in given if isinstance(given, list | tuple) else [given]:
                    self._check_other(*(source.values() if isinstance(source, Mapping) else [source]))
                    space = levels.extended(space, axis, source, sheet)
            save_space(self._store, space)
        return sum(len(new.ids) - len(old.ids) for new, old in zip(space.factors, before.factors))

    def retire(
        self, *, left: Chosen = None, right: Chosen = None, where: Where | None = None, restore: bool = False
    ) -> int:
        """Stop suggesting these items or levels or, with `restore`, start again. Results stay. Returns how many."""
        with self._store.writing():
            space = load_space(self._store)
            chosen = levels_chosen(space, None, where) if where else set()
            for axis, names in ({} if where and left is right is None else _given(left, right)).items():
                chosen |= levels_chosen(space, axis, names)
            self._store.set_retired(chosen, not restore)
        return len(chosen)

    def forbid(
        self,
        table: Any = None,
        *,
        where: Where | None = None,
        restore: bool = False,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> int:
        """Never suggest some pairs or, with `restore`, allow them again. Returns how many pairs that changed.

        A table names pairs. `where`, or a table of only some factors, names levels that never go together, as in
        {"solvent": "DCM", "temperature": 100}; that also holds with levels that are added later.
        """
        if (table is None) == (where is None):
            raise InvalidInputError("give either a table of pairs, or with where the levels that never go together")
        self._check_other(table)
        with self._store.writing(), text_encoding(encoding):
            pairs, combinations = levels.forbidden_by(load_space(self._store), table if where is None else where, sheet)
            before = load_snapshot(self._store).unforbidden()
            self._store.set_forbidden_pairs(pairs.tolist(), not restore)
            if not self._store.set_forbidden_levels(combinations, not restore) and combinations and restore:
                raise InvalidInputError("those levels were never forbidden together")
            return int(np.count_nonzero(before != load_snapshot(self._store).unforbidden()))

    def best(self, count: int = 10, *, readout: str | None = None) -> dict[str, pd.DataFrame]:
        """DataFrames named measured, untried, left_partners, right_partners, left_overall and right_overall.

        They are for `readout`, by default the first.
        With factors or readouts, `effects` has each level's effect on each readout.
        """
        state = self.snapshot()
        check_has_results(state, "nothing is best")
        state = state if readout is None else state.for_readout(settings.measured_readout(readout, state.space))
        if len(state.first.values) == 0:
            raise InvalidInputError(f"there are no results yet for {state.scale.readout.name}, so nothing is best")
        return best_tables(state, _checks.whole_number("count", count))

    def answer(self, *, tolerance: float | None = None, plate_size: int | None = None) -> pd.DataFrame:
        """What to use, best first: left, right, predicted, low, high, chance_best, chance_close, results and so on.

        chance_close is the chance of being within the tolerance of the best. That is by default a twentieth of the
        results' range, and on the log scale a ratio. A `tolerance` that is given is stored with the aim.
        `attrs` has the summary; the verdict, which is "go_on", "settled", "little_to_gain" or "none_qualifies", with
        its reason and whether to stop; the confidence and the tolerance; and the gain expected of another
        `plate_size` trials, by default as many as on the last plate.
        """
        state = self.snapshot()
        if tolerance is not None:
            state.question = state.question.within(tolerance, state.space.readouts)
        answer = answered(state, plate_size).table
        if tolerance is not None:
            try:
                with self._store.writing():
                    settings.set_tolerance(self._store, tolerance)
            except ReadOnlyError:
                warn(f"{self._store.name} may not be written, so the tolerance was used but not stored")
        return answer

    def report(self, path: PathLike) -> None:
        """Write one HTML file that needs no network."""
        from pairbandit.report.page import report_page
        from pairbandit.report.sections import Sections

        if Path(path).suffix.lower() not in (".html", ".htm") or self._store.is_at(path):
            raise InvalidInputError(f"a report is a file of its own whose name ends with .html, not {path}")
        with self._store.reading():
            state, status = load_snapshot(self._store, self._method), status_of(self._store)
        write_text(path, report_page(Sections(state), status, Path(self._store.name).stem))

    def space(self) -> Space:
        """The search space: its `factors`, each with its levels' `ids`, and its `readouts`."""
        with self._store.reading():
            return load_space(self._store)

    def snapshot(self) -> Snapshot:
        """The campaign as it stands, from which the answer and the report are made. Later changes do not reach it."""
        with self._store.reading():
            return load_snapshot(self._store, self._method)

    def plates(self) -> dict[int, Plate]:
        """Each plate by its number, with its `name`, its `layout`, and its `trials` with their states and results."""
        with self._store.reading():
            return plates_of(self._store)

    def recordings(self) -> pd.DataFrame:
        """Each recording's number, time, source and count of runs, oldest first."""
        with self._store.reading():
            return recordings_table(self._store)

    def revision(self) -> str:
        """Text that differs after any change to the campaign, by any program."""
        with self._store.reading():
            return repr([self._store.file_stamp(), status_of(self._store), list(self._store.recordings())])

    def _read(self, table: Any, space: Space, reading: Reading) -> Measurements:
        self._check_other(table)
        return read_measurements(table, space, reading)

    def _bench_table(self, trials: list[TrialRow], results: list[ResultRow], out: Out) -> pd.DataFrame:
        _check_out(out)
        with self._store.reading():
            space, layouts = load_space(self._store), self._store.layouts()
        plate = plate_table(space, trials, results)
        if callable(out):
            out(plate)
        elif out is not None:
            write_table(plate, out, bench_sheets(space, trials, layouts))
        return plate

    def _record(
        self,
        table: Measurements,
        removals: int,
        batch: int | None = None,
        replicates: bool = False,
        correct: bool = False,
    ) -> Recording:
        """The table was read without the lock, when the campaign had seen so many `removals`."""
        with self._store.writing():
            if removals != self._store.removals():
                raise InvalidInputError(f"a level or a readout was removed as {table.name} was read; record it again")
            summary, warnings = recording.record(
                self._store, load_space(self._store), table, batch, replicates, correct
            )
        for message in warnings:
            warn(message)
        return summary

    def _check_other(self, *tables: object) -> None:
        if any(map(self._store.is_at, tables)):
            raise InvalidInputError(f"{self._store.name} is the campaign itself, not a table")


def _check_out(out: Out) -> None:
    if isinstance(out, str | os.PathLike):
        check_suffix(out)
        check_free(out)


def _given(left: Any, right: Any) -> dict[int, Any]:
    if left is None and right is None:
        raise InvalidInputError("name the items with left, right or both")
    return {axis: value for axis, value in enumerate((left, right)) if value is not None}
