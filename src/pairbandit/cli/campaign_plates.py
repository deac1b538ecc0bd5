"""The commands that send plates out and take results in."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pairbandit as pb
from pairbandit._files import check_free
from pairbandit._progress import reporting_if_slow
from pairbandit._text import counted
from pairbandit.cli import options
from pairbandit.cli.campaign_messages import say_how_read
from pairbandit.cli.campaign_setup import Ids
from pairbandit.cli.options import Database
from pairbandit.cli.printing import note, print_csv, say
from pairbandit.errors import InvalidInputError

Table = Annotated[
    Path | None, Option("--out", "-o", help="A CSV, TSV, xlsx or Parquet file; by default CSV is printed.")
]
Batch = Annotated[int | None, Option(help="The pending trials of this batch.")]


def suggest(
    database: Database,
    count: Annotated[int | None, Option("--count", "-n", help="Trials; by default 16, or all the wells.")] = None,
    out: Table = None,
    wells: Annotated[int | None, Option(help="Give each trial a well: 24, 48, 96, 384 or 1536.")] = None,
    same: Annotated[list[str] | None, Option(metavar="FACTOR", help="One level of it for the whole plate.")] = None,
    where: options.Where = None,
    max_per: Annotated[list[str] | None, Option(metavar="FACTOR=N", help="Trials for each level, at most.")] = None,
    replicates: Annotated[int, Option(help="Trials for each pair.")] = 1,
    controls: Annotated[str, Option(metavar="N|WELLS", help="Wells to keep free: a number, or as in A1,H12.")] = "0",
    max_per_left: Annotated[int | None, Option(help="Uses of a left item on this plate, at most.")] = None,
    max_per_right: Annotated[int | None, Option(help="Uses of a right item on this plate, at most.")] = None,
    left: Ids = None,
    right: Ids = None,
) -> None:
    """Choose the next plate; --where, --left and --right keep to some levels or items."""
    caps = options.by_factor(max_per, "ligand=4")
    if not all(map(str.isdecimal, caps.values())):
        raise InvalidInputError("give --max-per one whole number for a factor, as in ligand=4")
    with pb.Campaign.open(database) as campaign:
        plate = campaign.suggest(
            count, wells=wells, same=same, where=options.by_factor(where, "solvent=THF"),
            max_per={name: int(most) for name, most in caps.items()}, replicates=replicates,
            controls=int(controls) if controls.isdecimal() else controls, max_per_left=max_per_left,
            max_per_right=max_per_right, left=left or None, right=right or None, out=out or print_csv, progress=True,
        )  # fmt: skip
    if wells and len(plate) < wells and controls != "0":
        note(f"Kept for controls: {f'the last {controls} wells' if controls.isdecimal() else controls}.")
    if plate.attrs["repeats"]:
        trials = counted(plate.attrs["repeats"], "trial")
        note(f"Earlier pairs are run again in {trials}, to confirm them and to show noise and drift.")
    noun, blanks = ("pair", "rewards") if "reward" in plate and replicates == 1 else ("trial", "results")
    note(
        f"Suggested {counted(len(plate), noun)}. Fill in the {blanks}, then: "
        f"{options.command('record', database, out or 'FILE')}"
    )


def pending(database: Database, out: Table = None, batch: Batch = None) -> None:
    """Print the trials that await results, as a plate."""
    with pb.Campaign.open(database) as campaign:
        plate = campaign.pending(batch, out=out or print_csv)
    if out:
        note(f"Wrote {counted(len(plate), 'row')} to {out}")


def plate(database: Database, batch: Annotated[int, Argument(help="The plate's number.")], out: Table = None) -> None:
    """Print a whole plate, with what is recorded for it."""
    with pb.Campaign.open(database) as campaign:
        table = campaign.plate(batch, out=out or print_csv)
    if out:
        note(f"Wrote {counted(len(table), 'row')} to {out}")


def cancel(
    database: Database,
    trials: Annotated[list[str] | None, Argument(help="Trial ids, such as T17.")] = None,
    batch: Batch = None,
    everything: Annotated[bool, Option("--all", help="Every pending trial.")] = False,
    restore: Annotated[bool, Option("--restore", help="Make these trials, or this batch's, pending again.")] = False,
) -> None:
    """Give up pending trials."""
    if bool(trials) + (batch is not None) + everything != 1:
        raise InvalidInputError("give one of: trial ids, --batch or --all")
    with pb.Campaign.open(database) as campaign:
        count = campaign.cancel(
            campaign.pending()["trial"] if everything else trials or None, batch=batch, restore=restore
        )
    say(f"{'Restored' if restore else 'Cancelled'} {counted(count, 'trial')}.")


def record(
    database: Database,
    file: Annotated[Path, Argument(help="Rows by trial, by well or by factors; a matrix; or a reader's export.")],
    reward_column: options.RewardColumn = None,
    replicates: Annotated[bool, Option("--replicates", help="The rows are further runs; keep both.")] = False,
    correct: Annotated[bool, Option("--correct", help="Changed values replace the stored ones.")] = False,
    batch: Annotated[int | None, Option(help="The plate that the results are of.")] = None,
    sheet: options.SheetName = None,
    block: Annotated[
        list[str] | None, Option(metavar="K", help="An export's block of readings; or READOUT=K, repeated for more.")
    ] = None,
    encoding: options.TextEncoding = None,
    nd: options.Nd = None,
) -> None:
    """Store results."""
    with pb.Campaign.open(database) as campaign, reporting_if_slow(True, "Recording"):
        done = campaign.record(
            file, reward_column=reward_column, replicates=replicates, correct=correct, batch=batch, sheet=sheet,
            block=_blocks(block or []), encoding=encoding, nd=nd,
        )  # fmt: skip
    say_how_read(done)
    for change in done.corrected:
        say(f"Corrected {change}")
    counts = {
        "failed": done.failed,
        "corrected": len(done.corrected),
        "skipped as already stored": done.skipped,
        "left empty": done.empty,
        "set aside as controls or blanks": done.controls,
    }
    others = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
    say(
        f"Recorded {counted(done.added, 'new result')}{others}."
        + f" This is recording {done.number}." * bool(done.number)
    )
    if done.empty and not (done.number or done.skipped or sheet) and file.suffix.lower() == ".xlsx":
        note("If the results are on another sheet, such as the map of the wells, name it with --sheet.")


def _blocks(entries: list[str]) -> int | dict[str, int] | None:
    parts = [entry.rpartition("=") for entry in entries]
    chosen = {name.strip(): int(number) for name, _, number in parts if number.strip().isdecimal()}
    if len(chosen) < len(entries) or ("" in chosen and len(chosen) > 1):
        raise InvalidInputError("give --block one number, or one for each readout, as in yield=2")
    return chosen.get("", chosen or None)


def undo(
    database: Database, number: Annotated[int | None, Argument(help="The recording; by default the last.")] = None
) -> None:
    """Take back a recording."""
    with pb.Campaign.open(database) as campaign:
        done = campaign.undo(number)
    say(f"Took back recording {done.number}, with {counted(done.added + done.failed, 'row')}.")


def export(database: Database, out: Table = None) -> None:
    """Print every recorded result."""
    from pairbandit.tables.writing import write_table

    with pb.Campaign.open(database) as campaign:
        results = campaign.results()
    if out is None:
        return print_csv(results)
    if out.exists() and (out.samefile(database) or not _is_export(out, list(results.columns))):
        check_free(out)
    write_table(results, out)
    note(f"Wrote {counted(len(results), 'row')} to {out}")


def _is_export(path: Path, columns: list[str]) -> bool:
    """Return whether a file holds an earlier export and nothing more, such as another sheet or a user's column."""
    from pairbandit.tables.sheet import read_sheet

    try:
        with warnings.catch_warnings(action="ignore"):
            sheet = read_sheet(path, columns)
    except InvalidInputError:
        return False
    return sheet.title is None and "recorded_at" in sheet.header and set(sheet.header) <= set(columns)


COMMANDS = [suggest, record, pending, plate, cancel, undo, export]
