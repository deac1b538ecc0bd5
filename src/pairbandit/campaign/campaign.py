"""`Campaign`, the public interface to a screen: suggest a plate, record its results, and ask for the answer."""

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
from pairbandit._threads import one_thread
from pairbandit._types import OnProgress, PathLike
from pairbandit._warnings import warn
from pairbandit.acquisition.aims.names import check_takes
from pairbandit.acquisition.function import AcquisitionFunction
from pairbandit.campaign import levels, recording, renaming, settings
from pairbandit.campaign.as_run import as_run
from pairbandit.campaign.export import controls_table, recordings_table, results_table
from pairbandit.campaign.history import load_snapshot
from pairbandit.campaign.plate_tables import bench_sheets, plate_table
from pairbandit.campaign.plate_views import Plate, plates_of
from pairbandit.campaign.plates import add_plate, layout_of, name_plate, pairs_for, set_given_up
from pairbandit.campaign.policy import method_of
from pairbandit.campaign.recording import Recording
from pairbandit.campaign.spaces import load_question, load_space, save_space
from pairbandit.campaign.status import status_of
from pairbandit.campaign.store import ResultRow, Store, TrialRow
from pairbandit.campaign.trial_names import trial_name
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.ingest.crossed import Options
from pairbandit.ingest.exports import BlockChoice
from pairbandit.ingest.flat import Coverage
from pairbandit.ingest.measurements import Measurements, Reading, read_measurements
from pairbandit.ingest.opening import Readouts, opened_screen, sides_from
from pairbandit.ingest.settings import read_settings
from pairbandit.models.surrogate import Surrogate
from pairbandit.planning.answer import answered, check_has_results
from pairbandit.planning.fits import Method
from pairbandit.planning.plates import PlateRequest
from pairbandit.planning.prediction import predictions
from pairbandit.planning.ranking import best_tables
from pairbandit.planning.search import searched
from pairbandit.planning.snapshot import Snapshot
from pairbandit.searchspace.factors import Level
from pairbandit.searchspace.question import Question
from pairbandit.searchspace.readouts import Readout
from pairbandit.searchspace.selection import Chosen, listed
from pairbandit.searchspace.space import Space, Where
from pairbandit.tables.delimited import text_encoding
from pairbandit.tables.writing import check_suffix, write_table

Names = str | Iterable[str] | None
#: Where a plate goes: the path of a new file, or a function that is called with it.
Out = PathLike | Callable[[pd.DataFrame], None] | None


class Campaign:
    """A screen that runs plate by plate and is kept in one SQLite file. Get one from `create` or `open`.

    A pair is one left item with one right item, a trial is a pair that was suggested, and a plate (or batch) is the
    trials that were suggested together. A campaign without sides has settings in place of pairs: one value of each
    factor. Wherever a method takes a table, it takes a path or a DataFrame.

    The recorded results are the truth, and the model is derived from them whenever it is needed. Each method is one
    transaction, so several processes can share a file.

    Attributes:
        first_recording: The summary of the results that `create` recorded from its `table`, or None.
        gaps: For each side of which that table is far from a full crossing, how many combinations it has. Starting
            again with `only_seen` keeps to those.

    >>> import pairbandit as pb
    >>> substrates, ligands = {"substrate": ["a", "b", "c"]}, {"ligand": ["XPhos", "SPhos", "dppf"]}
    >>> campaign = pb.Campaign.create("lab.db", substrates, ligands, readouts="yield", aim="general", seed=0)
    >>> plate = campaign.suggest(6)
    >>> plate["yield"] = plate["ligand"].map({"XPhos": 35.0, "SPhos": 80.0, "dppf": 10.0})  # the experiments
    >>> campaign.record(plate).added
    6
    >>> campaign.answer()["ligand"].iloc[0]
    'SPhos'
    >>> campaign.close()
    """

    def __init__(self, store: Store, method: Method | None = None) -> None:
        self._store, self._method = store, method or Method()
        self.first_recording: Recording | None = None
        self.gaps: list[Coverage] = []

    @classmethod
    def create(
        cls,
        path: PathLike,
        left: Any = None,
        right: Any = None,
        *,
        factors: Any = None,
        table: Any = None,
        constraints: Names = None,
        only_seen: bool = False,
        symmetric: bool = False,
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

        Args:
            path: The file, which must not exist yet.
            left: A table of items, or factors to cross, as in {"ligand": "ligands.csv", "temperature": [40, 60]}. With
                `table`, the names of the columns that make up this side.
            right: The other side, given in the same way. Its factors may also be a `Range` or a `Mixture`.
            factors: In place of the two sides, the factors of a search for the best single setting.
            table: One table with a column for each factor and readout. Its results are recorded. A column is given a
                range as in factors=["ligand", {"temperature": pb.Range(60, 120)}].
            constraints: Linear inequalities among numeric factors, such as "temperature + 4 * loading <= 140".
            only_seen: Keep to the rows of `table` or, with sides, to the combinations that it has on each side.
            symmetric: Seek pairs of two different items of the list `left`, in no order.
            readouts: What is measured: one or more `Readout`s, or texts such as "Kd:goal=minimise,scale=log".
            aim: "pairs", "each", "general" or "selective". See `set_aim`.
            threshold: With the aim "general", the result that left items should reach.
            target: With the aim "selective", the right item to be selective for.
            tolerance: A difference that does not matter. See `answer`.
            related: The table of an earlier, related screen, or a list of such tables. See `relate`.
            levels_only: Take the levels from `table`, but do not record its results.
            sheet: The sheet to read from a workbook.
            encoding: The encoding of text files that are not Unicode, such as "shift_jis".
            nd: What n.d. (not detected) means: "zero", "worst" or "failed".
            goal: "maximise", which is the default, or "minimise".
            policy: The name of the built-in policy that chooses the plates.
            repeats: By default a few wells of each plate repeat earlier pairs, and fewer as the results prove exact.
                With False no pair is repeated, and with True measured pairs compete with the others for every well.
            left_id: The column of ids in the left table.
            right_id: The column of ids in the right table.
            ignore: Columns, of any of the tables, that are not features.
            categories: Columns, of any of the tables, that hold labels although they look like numbers.
            seed: The same seed and results give the same plates. By default it is random.
            surrogate: Models each readout, in place of the Gaussian process. See `open`.
            acquisition: Chooses the plates, in place of the aim's own acquisition function. See `open`.

        Returns:
            The new campaign, open.
        """
        check_free(path)
        seed = secrets.randbits(63) if seed is None else _checks.whole_number("seed", seed, least=0)
        method_of(policy, Method.checked(surrogate, acquisition))
        left, right = sides_from(left, right, factors, symmetric, table)
        options = Options(
            (left_id, right_id), listed(ignore), listed(categories), sheet, listed(constraints), bool(only_seen),
            bool(symmetric),
        )  # fmt: skip
        with text_encoding(encoding):
            space, flat = opened_screen(left, right, table, readouts, goal, options)
        first = None
        with Store.creating(path) as store:
            with store.writing():
                store.configure(policy=policy, repeats=None if repeats is None else bool(repeats), seed=seed)
                settings.start(store, space, nd)
                settings.set_aim(store, Question(aim, threshold, target, tolerance))
                check_takes(load_question(store).aim, acquisition)
            if flat is not None and not levels_only:
                reading = Reading(nd=nd, starts_campaign=True)
                first = cls(store)._record(read_measurements(flat.rows, space, reading).as_history(), removals=0)
            if not isinstance(related, list | tuple):
                related = [] if related is None else [related]
            for earlier in related:
                cls(store).relate(earlier, encoding=encoding)
        campaign = cls.open(path, surrogate=surrogate, acquisition=acquisition)
        campaign.first_recording, campaign.gaps = first, flat.gaps if flat else []
        return campaign

    @classmethod
    def open(
        cls, path: PathLike, *, surrogate: Surrogate | None = None, acquisition: AcquisitionFunction | None = None
    ) -> Self:
        """Open a campaign's file, and upgrade it if it has an earlier format.

        Neither `surrogate` nor `acquisition` is stored, since opening a file must never run code that it names. So give
        them each time.

        Args:
            path: The file.
            surrogate: Models each readout, in place of the Gaussian process.
            acquisition: Chooses the plates, in place of the aim's own acquisition function.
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
        """Describe how the columns of each factor's table were understood.

        Returns:
            A description by factor and then by column. A campaign of two plain lists has the factors left and right.
        """
        return {factor.name: factor.encoding.describe() for factor in self.space().factors}

    def status(self) -> dict[str, Any]:
        """Return the settings, the counts of items, trials and results, and the best result so far."""
        with self._store.reading():
            return status_of(self._store)

    def set_aim(
        self, aim: str, *, threshold: float | None = None, target: str | None = None, tolerance: float | None = None
    ) -> None:
        """Change the question that the plates help to answer. Every result stays.

        Args:
            aim: "pairs" seeks the best single pairs, and "each" the best right item for every left item. "general"
                seeks the one right item with the best mean. "selective" seeks the left item that does best with
                `target`, against its worst case among the other right items.
            threshold: With "general", seek instead the right item with which most left items reach this result.
            target: With "selective", the right item to be selective for.
            tolerance: A difference that does not matter. See `answer`.
        """
        with self._store.writing():
            settings.set_aim(self._store, Question(aim, threshold, target, tolerance))
            check_takes(load_question(self._store).aim, self._method.acquisition)

    def set_readout(self, readout: Readout | str) -> None:
        """Add a readout, or change the one of that name.

        Args:
            readout: A `Readout`, or text such as "Kd:scale=log", which changes only what it states. An empty unit, as
                in "yield:unit=", clears the unit.
        """
        with self._store.writing():
            warnings = settings.set_readout(self._store, readout)
        for message in warnings:
            warn(message)

    def rename(self, old: Level, new: Level, *, factor: str | None = None) -> None:
        """Rename a level, a factor, a readout or a related screen. Every result stays.

        Tables that are recorded afterwards must use the new name, or else give trials or wells alone.

        Args:
            old: The present name.
            new: The new name.
            factor: To rename a level, the factor that it belongs to.
        """
        with self._store.writing():
            renaming.rename(self._store, str(old), str(new), factor)

    def remove(self, name: Level, *, factor: str | None = None) -> None:
        """Remove a level or a readout. One that has trials or results is refused.

        Args:
            name: The level or the readout.
            factor: To remove a level, the factor that it belongs to.
        """
        with self._store.writing():
            renaming.remove(self._store, str(name), factor)

    def name_plate(self, batch: int, name: str) -> None:
        """Give a plate a name, which the app shows beside its number.

        Args:
            batch: The plate's number.
            name: Any text, such as its barcode. An empty one clears the name.
        """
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
        """Let the results of an earlier, related screen inform the model.

        They count by as much as this campaign's own results bear them out. Their pairs can still be suggested, and they
        are never reported as the best result.

        Args:
            table: The earlier screen's results.
            name: What to call it; by default the file's name. It replaces a related screen of the same name.
            sheet: The sheet to read from a workbook.
            encoding: The encoding of a text file that is not Unicode.
            nd: What n.d. means: "zero", "worst" or "failed".
            remove: Drop the related screen of this name instead.

        Returns:
            The number of results that were brought in or dropped.
        """
        name = name or (Path(table).name if isinstance(table, str | os.PathLike) else "related")
        with self._store.writing(), text_encoding(encoding):
            if remove:
                return settings.set_related(self._store, name, None)
            space = load_space(self._store)
            space, found = self._read(table, space, Reading(sheet=sheet, nd=nd, skips_unknown_levels=True)).findings(
                space
            )
            save_space(self._store, space)
            return settings.set_related(self._store, name, found)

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
        """Choose the next plate. Its trials become pending.

        Args:
            count: The number of trials. By default 16, or as many as fill the `wells`.
            wells: The plate's size, such as 96. Each trial is then given a well.
            same: Factors that have one level throughout the plate.
            where: The levels to keep to, by factor, as in {"solvent": ["THF", "DMF"], "temperature": "60..80"}.
            max_per: By factor, the most trials that any one of its levels may have, as in {"ligand": 4}.
            replicates: The number of trials for each pair.
            controls: The wells to keep free for controls, or how many of the last wells.
            max_per_left: The most trials that any one left item may have.
            max_per_right: The most trials that any one right item may have.
            left: The left items or levels to keep to.
            right: The right items or levels to keep to.
            out: A new file to write the plate to, or a function to call with it. If that fails, nothing is pending.
            progress: True to show the progress of slow work, or a function to call with (done, total).

        Returns:
            A row for each trial, in random order. The columns are trial, well, the factors, the forecast of the result
            that will come back (predicted, sd, low and high), and an empty column for each readout. Two lists without
            readouts give trial, left, right, predicted, sd and reward. `attrs` has the plate's `batch`, and how many of
            its trials are `repeats` of earlier pairs.
        """
        _check_out(out)
        if not isinstance(max_per or {}, Mapping):
            raise WrongTypeError(f"give max_per by factor, as in {{'ligand': 4}}, not {max_per!r}")
        layout, replicates = layout_of(wells, controls), _checks.whole_number("replicates", replicates)
        pairs = pairs_for(count, replicates, layout)
        held = self.space().with_parts(listed(same)) if same else []
        request = PlateRequest(
            pairs, replicates, left, right, where or {}, held, max_per_left, max_per_right, max_per or {}
        )
        # The trials are stored before `out` is written, so that no plate can exist that the campaign does not know.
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
        """Return the trials that await results, in the form that `suggest` gives.

        Args:
            batch: One plate's number; by default all plates.
            out: A new file to write the table to, or a function to call with it.
        """
        batch = None if batch is None else _checks.whole_number("batch", batch)
        with self._store.reading():
            trials = [trial for trial in self._store.pending() if batch in (None, trial.batch)]
        return self._bench_table(trials, [], out)

    def plate(self, batch: int, *, out: Out = None) -> pd.DataFrame:
        """Return a whole plate with its recorded results, but without the trials that were given up.

        Args:
            batch: The plate's number.
            out: A new file to write the table to, or a function to call with it.
        """
        with self._store.reading():
            given_up, results = {trial.id for trial in self._store.given_up()}, self._store.results()
            trials = [trial for trial in as_run(self._store.trials(), results) if trial.batch == batch]
        if not trials:
            raise InvalidInputError(f"there is no plate {batch}", argument="batch")
        return self._bench_table([trial for trial in trials if trial.id not in given_up], results, out)

    def cancel(self, trials: Names = None, *, batch: int | None = None, restore: bool = False) -> int:
        """Give up pending trials, so that their pairs can be suggested again.

        Args:
            trials: Their names, such as "T17".
            batch: In place of `trials`, the number of a plate, for all of its pending trials.
            restore: Make trials that were given up pending again instead.

        Returns:
            The number of trials that changed.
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

        A row may give another amount than was planned, or than any level of a numeric factor. It is stored as it was
        run, and settles its trial.

        Args:
            table: Rows that are identified by trial, by well or by their factors; a matrix; or an instrument's export.
            reward_column: The header of the first readout or, for a matrix or a grid, the readout that it holds.
            replicates: The rows are further runs of pairs that have results, and both are kept.
            correct: A changed value replaces the stored one. Without this or `replicates`, it is an error.
            batch: The plate that the results belong to. A row of any other plate is refused.
            sheet: The sheet to read from a workbook.
            block: Which of an export's blocks of readings to read, from 1; or one for each readout, as in {"yield": 1,
                "purity": 3}. The choice is remembered for later exports of the same layout.
            encoding: The encoding of a text file that is not Unicode, such as "shift_jis".
            nd: What n.d. means: "zero", "worst" or "failed". A readout's first n.d. needs it, and the reply is kept.

        Returns:
            The recording's `number`, how many rows were `added`, `failed` or `skipped`, and how the table was read.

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
        """Take back a recording. Its trials are pending again, and the values that it corrected come back.

        Args:
            number: The recording's number; by default the last.

        Returns:
            Its `number`, and how many measured (`added`) and `failed` runs it had.
        """
        with self._store.writing():
            return recording.undo(self._store, number)

    def results(self) -> pd.DataFrame:
        """List every recorded run, which is one experiment, with its notes.

        Returns:
            A row for each run. Its `status` is "measured" or, if it has no value, "failed". `attrs["runs"]` has a name
            for each row; to correct that run, put the name in the column `trial` of a table that is recorded.
        """
        with self._store.reading():
            return results_table(self._store)

    def controls(self) -> pd.DataFrame:
        """Return every reading of a blank or a standard, as plate, well, name, kind, readout and value."""
        return controls_table(self.snapshot())

    def add(
        self, *, left: Any = None, right: Any = None, factors: Any = None, sheet: str | None = None,
        encoding: str | None = None,
    ) -> int:  # fmt: skip
        """Add items, or levels of a factor.

        Args:
            left: A table like the side's first one, levels by factor as in {"solvent": ["DMF"]}, or a list of these.
            right: The same for the right side. A `Range` widens an amount.
            factors: The same for a campaign without sides. With `only_seen`, give a table of combinations.
            sheet: The sheet to read from a workbook.
            encoding: The encoding of a text file that is not Unicode.

        Returns:
            The number of items or levels that were added or, with `only_seen`, of combinations.
        """
        with self._store.writing(), text_encoding(encoding):
            space = before = load_space(self._store)
            if space.has_sides and factors is not None:
                raise InvalidInputError("this campaign has sides, so say which gets the levels", "left", "right")
            if not space.has_sides and (factors is None or left is not None or right is not None):
                raise InvalidInputError("this campaign has no sides, so give the levels by factor", "factors")
            for axis, given in _given(left, right if factors is None else factors).items():
                for source in given if isinstance(given, list | tuple) else [given]:
                    self._refuse_own_file(*(source.values() if isinstance(source, Mapping) else [source]))
                    space = levels.extended(space, axis, source, sheet)
            save_space(self._store, space)
            settings.set_aim(self._store, load_question(self._store))
        return levels.count_on_offer(space) - levels.count_on_offer(before)

    def retire(
        self, *, left: Chosen = None, right: Chosen = None, where: Where | None = None, restore: bool = False
    ) -> int:
        """Stop suggesting some items or levels. Their results stay.

        Args:
            left: Items or levels of the left side.
            right: Items or levels of the right side.
            where: Levels by factor, as in {"ligand": ["XPhos"]}, or a stretch of amounts, as in {"hours": "12..24"}.
            restore: Suggest them again instead.

        Returns:
            The number of items or levels that were named.
        """
        with self._store.writing():
            by_side = {} if where and left is right is None else _given(left, right)
            return levels.set_retired(self._store, load_space(self._store), by_side, where, not restore)

    def forbid(
        self,
        table: Any = None,
        *,
        where: Where | None = None,
        restore: bool = False,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> int:
        """Never suggest some pairs.

        Levels that are forbidden together stay so in combination with any levels that are added later.

        Args:
            table: A table of pairs or, if it has only some of the factors, of levels that never go together.
            where: In place of `table`, levels that never go together, as in {"solvent": "DCM", "temperature": 100}.
            restore: Allow them again instead.
            sheet: The sheet to read from a workbook.
            encoding: The encoding of a text file that is not Unicode.

        Returns:
            The number of pairs that changed or, if they are too many to list, of the rows or combinations given.
        """
        if (table is None) == (where is None):
            raise InvalidInputError("give either a table of pairs, or with where the levels that never go together")
        self._refuse_own_file(table)
        with self._store.writing(), text_encoding(encoding):
            space = load_space(self._store)
            whole, combinations = levels.forbidden_by(space, table if where is None else where, sheet)
            space, pairs = space.with_settings(whole)
            save_space(self._store, space)
            before = load_snapshot(self._store).unforbidden()
            single = self._store.set_forbidden_pairs(pairs.tolist(), not restore)
            if not (rules := self._store.set_forbidden_levels(combinations, not restore)) and combinations and restore:
                raise InvalidInputError("those levels were never forbidden together")
            changed = space.once(before != load_snapshot(self._store).unforbidden())
            return single + rules if space.is_searched else int(np.count_nonzero(changed))

    def best(self, count: int = 10, *, readout: str | None = None) -> dict[str, pd.DataFrame]:
        """Rank the pairs, items and levels by one readout.

        Args:
            count: The number of rows in the tables of the best pairs and of the best items overall.
            readout: The name of the readout to rank by; by default the first.

        Returns:
            Tables by name. `measured` and `untried` have the best pairs. `left_partners` and `right_partners` have each
            item's best predicted partner, and `left_overall` and `right_overall` the items with the best means.
            `effects` has each level's effect on each readout. A campaign without sides has no tables of items.
        """
        state = self.snapshot()
        check_has_results(state, "nothing is best")
        state = searched(state)
        state = state if readout is None else state.for_readout(settings.measured_readout(readout, state.space))
        if len(state.focus.values) == 0:
            raise InvalidInputError(f"there are no results yet for {state.scale.readout.name}, so nothing is best")
        return best_tables(state, _checks.whole_number("count", count))

    def answer(self, *, tolerance: float | None = None, plate_size: int | None = None) -> pd.DataFrame:
        """Say what to use, how sure that is, and whether to stop.

        Args:
            tolerance: A difference that does not matter, which on the log scale is a ratio. By default it is a
                twentieth of the results' range. One that is given is stored with the aim.
            plate_size: The number of further trials whose gain is estimated. By default the pending trials are judged
                or, if there are none, as many as were on the last plate.

        Returns:
            The candidates, best first: left, right, predicted, low, high, chance_best, chance_close, results and so on.
            chance_close is the chance of being within the tolerance of the best.

            `attrs` has a `summary` in words; the `verdict`, which is "go_on", "settled", "little_to_gain" or
            "none_qualifies", with its `reason` and whether to `stop`; the `confidence` and the `tolerance`; and the
            `gain` expected of the further trials.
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

    def predict(self, table: Any, *, sheet: str | None = None, encoding: str | None = None) -> pd.DataFrame:
        """Predict the results of any settings, whether or not the campaign could suggest them. Nothing is stored.

        Args:
            table: A row for each setting, with a column for each factor. An item that is not in the campaign needs the
                columns that describe the others, such as its SMILES. If one side's columns are all left out, each row
                is predicted with every item of that side.
            sheet: The sheet to read from a workbook.
            encoding: The encoding of a text file that is not Unicode.

        Returns:
            The factors, and the result that a trial would give, as `predicted` with the 90% interval `low` to `high`.
            Further readouts have columns such as `predicted purity`.

            For each factor with new items, `attrs["left_out"]` says how well its items were predicted when each was
            left out: the `error`, that of the conditions' means as the `baseline`, and whether it `is_better`. If it is
            not, there is a warning. `attrs["summary"]` has that in words.
        """
        self._refuse_own_file(table)
        state = self.snapshot()
        check_has_results(state, "nothing can be predicted")
        with text_encoding(encoding):
            space, wanted = read_settings(table, state.space, sheet)
        with one_thread("blas"):
            predicted = predictions(state.fits, space, wanted)
        for check in predicted.attrs["left_out"]:
            if not check["is_better"]:
                warn(check["text"])
        return predicted

    def report(self, path: PathLike) -> None:
        """Write the findings as one HTML file that needs no network. Its name must end with .html."""
        from pairbandit.report.page import report_page
        from pairbandit.report.sections import Sections

        if Path(path).suffix.lower() not in (".html", ".htm") or self._store.is_at(path):
            raise InvalidInputError(f"a report is a file of its own whose name ends with .html, not {path}")
        with self._store.reading():
            state, status = load_snapshot(self._store, self._method), status_of(self._store)
        write_text(path, report_page(Sections(state), status, Path(self._store.name).stem))

    def space(self) -> Space:
        """Return the search space: its `factors`, each with its levels' `ids`, and its `readouts`."""
        with self._store.reading():
            return load_space(self._store)

    def snapshot(self) -> Snapshot:
        """Return the present state, from which the answer and the report are made. Later changes do not affect it."""
        with self._store.reading():
            return load_snapshot(self._store, self._method)

    def plates(self) -> dict[int, Plate]:
        """Return each plate by its number, with its `name`, its `layout`, and its `trials` and their results."""
        with self._store.reading():
            return plates_of(self._store)

    def recordings(self) -> pd.DataFrame:
        """Return each recording's number, time, source and count of runs, oldest first."""
        with self._store.reading():
            return recordings_table(self._store)

    def revision(self) -> str:
        """Return text that differs after any change to the campaign, by any program."""
        with self._store.reading():
            return repr([self._store.file_stamp(), status_of(self._store), list(self._store.recordings())])

    def _read(self, table: Any, space: Space, reading: Reading) -> Measurements:
        self._refuse_own_file(table)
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
        """Store a table that was read without the lock, and give its warnings.

        `removals` is the store's count from before the table was read. If that has changed, levels or readouts were
        renumbered meanwhile, so the table is refused.
        """
        with self._store.writing():
            if removals != self._store.removals():
                raise InvalidInputError(f"a level or a readout was removed as {table.name} was read; record it again")
            summary, warnings = recording.record(
                self._store, load_space(self._store), table, batch, replicates, correct
            )
        for message in warnings:
            warn(message)
        return summary

    def _refuse_own_file(self, *tables: object) -> None:
        if any(map(self._store.is_at, tables)):
            raise InvalidInputError(f"{self._store.name} is the campaign itself, not a table")


def _check_out(out: Out) -> None:
    if isinstance(out, str | os.PathLike):
        check_suffix(out)
        check_free(out)


def _given(left: Any, right: Any) -> dict[int, Any]:
    """Return the sides that were given, by axis: 0 for left and 1 for right."""
    if left is None and right is None:
        raise InvalidInputError("name the items with left, right or both")
    return {axis: value for axis, value in enumerate((left, right)) if value is not None}
