"""Recording a table of results, and taking one back."""

from collections import Counter
from dataclasses import dataclass, field, replace

from pairbandit._text import counted, first_few
from pairbandit.campaign.advice import advice_on
from pairbandit.campaign.as_run import as_run_warnings
from pairbandit.campaign.controls import sorted_controls
from pairbandit.campaign.entries import Entries
from pairbandit.campaign.settings import earlier_blocks, keep_as_read, remember_blocks
from pairbandit.campaign.sorting import Change, Sorter
from pairbandit.campaign.spaces import load_space, save_space
from pairbandit.campaign.store import Store
from pairbandit.errors import InvalidInputError, PairBanditWarning, TooLargeError
from pairbandit.ingest.exports import Chosen
from pairbandit.ingest.measurements import Measurements, Reading
from pairbandit.models.surrogate import MAX_RESULTS
from pairbandit.searchspace.space import Space


@dataclass
class Recording:
    """A summary of how a table of results was read, and what became of its rows.

    Attributes:
        number: The recording's number, or None if the table changed nothing.
        added: The number of rows with a new result.
        failed: The number of rows with a new failure.
        skipped: The number of rows that were already stored.
        empty: The number of rows with no result.
        corrected: A description of each value that was corrected.
        columns: The header under which each readout was found.
        notes: The other columns, which were kept as notes.
        controls: The number of rows that are controls, blanks or unused wells.
        nd: The number of cells that said n.d.
        batch: The plate that the table's wells were taken to be on.
        named_by: The columns that identified the rows.
        converted: The unit of each readout that the table gave in another unit.
        assumed: The unit of each readout that the table gave without one.
        standards: The number of newly stored readings of standards and blanks.
        nd_meant: What n.d. was taken to mean, by readout.
        plates: The plates that the rows' trials are on.
        blocks: The blocks that were read, if the table is an instrument's export.
    """

    number: int | None = None
    added: int = 0
    failed: int = 0
    skipped: int = 0
    empty: int = 0
    corrected: tuple[str, ...] = ()
    columns: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    controls: int = 0
    nd: int = 0
    batch: int | None = None
    named_by: tuple[str, ...] = ()
    converted: dict[str, str] = field(default_factory=dict)
    assumed: dict[str, str] = field(default_factory=dict)
    standards: int = 0
    nd_meant: dict[str, str] = field(default_factory=dict)
    plates: tuple[int, ...] = ()
    blocks: Chosen | None = None


def with_plates(reading: Reading, store: Store, batch: int | None) -> Reading:
    """Add to `reading` the wells of the plates that a table may belong to, and the earlier choices of blocks.

    Those plates are `batch` if it is given, or else the ones that await results.
    """
    layouts = store.layouts()
    waiting = {trial.batch for trial in store.pending()} if batch is None else {batch}
    likely = {own: layout for own, layout in layouts.items() if own in waiting} or layouts
    return replace(
        reading,
        wells=max((layout.wells for layout in likely.values()), default=None),
        kept_wells={well for layout in likely.values() for well in layout.controls},
        trial_wells={trial.well for trial in store.trials() if trial.well and trial.batch in likely},
        earlier_blocks=earlier_blocks(store),
    )


def record(
    store: Store, space: Space, table: Measurements, batch: int | None, replicates: bool, correct: bool
) -> tuple[Recording, list[str | PairBanditWarning]]:
    """Store a table's results. Return a summary, and the warnings to give once the transaction is committed."""
    entries = Entries(store, space, table, batch)
    space = entries.space
    is_rerun = replicates and entries.as_further_runs(correct)
    sorter = Sorter(store, table.name, entries.rows, replicates)
    changes = [_described(change, space) for change in sorter.changes]
    controls, corrections = sorted_controls(store, entries.controls, sorter.plates, None if is_rerun else entries.batch)
    changes += [
        f"row {own.row_number}: {own.name or 'the control'} was {old:.15g}, now {row.value:.15g}"
        for own, row, old in corrections
    ]
    if entries.as_planned and correct and not (changes or sorter.new):
        raise InvalidInputError(entries.as_planned[0])
    if changes and replicates and not correct:
        raise InvalidInputError(
            f"{table.name} differs from what is stored in only some rows: {first_few(changes)}. Nothing was recorded. "
            "If the rows are further runs, empty their trial cells; otherwise say that they correct the old values",
            "correct",
        )
    if changes and not correct:
        raise InvalidInputError(
            f"{table.name} differs from what is stored: {first_few(changes)}. Nothing was recorded. "
            "Say whether these correct the old values, or are further runs",
            "correct",
            "replicates",
        )
    replaced = Counter(change.old[0].id for change in sorter.changes)
    for text, change in zip(changes, sorter.changes):
        if len(change.old) > 1 or replaced[change.old[0].id] > 1:
            raise InvalidInputError(
                f"{table.name}, {text}: it is unclear which value replaces which; "
                "correct it among all the results, or undo its recording"
            )
    if len(sorter.stored) + len(sorter.new) > MAX_RESULTS:
        raise TooLargeError(f"{table.name} would take the campaign past its limit of {MAX_RESULTS:,} results")
    new = [*sorter.new, *((change.entry, change.new) for change in sorter.changes)]
    warnings: list[str | PairBanditWarning]
    number, warnings = None, [*entries.warnings, *entries.as_planned[:1], *keep_as_read(store, space, table)]
    if new or sorter.notes or controls or corrections:
        save_space(store, replace(space, readouts=load_space(store).readouts))
        old_runs = {result.run for result in sorter.stored}
        new_runs = [entry for entry, result in sorter.new if result.run not in old_runs]
        warnings += as_run_warnings(space, table.name, new_runs, entries.planned)
        readings = [*controls, *(row for _, row, _ in corrections)]
        number = store.add_recording(table.name, (result for _, result in new), replaced, sorter.notes, readings)
    if table.chosen and table.chosen.how == "asked":
        remember_blocks(store, table.chosen, number)
    as_read = {space.readouts[index].name: own for index, own in table.as_read.items()}
    converted = {name: own.kept for name, own in as_read.items() if own.kept and set(own.stated) - {own.kept}}
    assumed = {name: own.kept for name, own in as_read.items() if own.kept and not own.stated}
    nd_meanings = {name: own.nd for name, own in as_read.items() if own.nd}
    summary = Recording(
        number, sorter.added, sorter.failed, sorter.skipped, entries.empty, tuple(changes), table.headers,
        tuple(table.notes), len(entries.controls) + len(entries.stray_wells), int(table.values.nd.sum()), entries.batch,
        tuple(table.named_by), converted, assumed, len(controls), nd_meanings, sorter.batches, table.chosen,
    )  # fmt: skip
    warnings += advice_on(
        load_space(store), table.name, [result for result in sorter.stored if result.id not in replaced], new
    )
    if replicates and sorter.repeats_all:
        warnings.append(
            f"{table.name} holds only values that were already stored, so as recording {number} they count twice; "
            "was it given twice by mistake?"
        )
    if stray := entries.stray_wells:
        warnings.append(
            f"{table.name}: left out {counted(len(stray), 'well')} in which plate {entries.batch} has no trial: "
            + first_few(stray, 8, ", ")
        )
    return summary, warnings


def undo(store: Store, number: int | None) -> Recording:
    known = list(store.recordings())
    if not known or number not in (None, *known):
        raise InvalidInputError("there is no recording to undo" if not known else f"there is no recording {number}")
    number = known[-1] if number is None else number
    if later := store.last_corrector(number):
        raise InvalidInputError(f"recording {later} corrected values of recording {number}, so undo that first")
    measured, failed = store.run_counts(number)
    summary = Recording(number, added=measured, failed=failed)
    store.remove_recording(number)
    return summary


def _described(change: Change, space: Space) -> str:
    name = space.pair_name(*change.entry.place)
    whose = f"the {space.readouts[change.new.readout].name} of " * (len(space.readouts) > 1)
    old = " and ".join(result.text for result in change.old)
    return f"row {change.entry.row_number}: {whose}{name} was {old}, now {change.new.text}"
