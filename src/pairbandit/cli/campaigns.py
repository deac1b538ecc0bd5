"""The commands that run a screen from spreadsheets."""

import json
import shutil
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import pairbandit as pb
from pairbandit._files import make_folder
from pairbandit._text import counted, first_few
from pairbandit.campaign.store import SIDES, Store, check_free
from pairbandit.cli.experiments import Goal, Left, Out, RewardColumn, Right
from pairbandit.cli.printing import AsJson, note, print_csv, print_json, print_table, say, shown
from pairbandit.errors import InvalidInputError

Database = Annotated[Path, Argument(metavar="DB", help="The campaign's file.")]
Table = Annotated[
    Path | None, Option("--out", "-o", help="A CSV, TSV, xlsx or Parquet file; by default CSV is printed.")
]
Ids = Annotated[list[str] | None, Option(metavar="ID", help="An item of this side. Repeat it for more.")]
Batch = Annotated[int | None, Option(help="The pending trials of this batch.")]
Restore = Annotated[bool, Option("--restore", help="Allow them again.")]


def init(
    database: Database,
    left: Left,
    right: Right,
    goal: Goal = "maximise",
    policy: Annotated[str, Option(help="The policy that chooses the plates.")] = "kernel-ucb",
    repeats: Annotated[bool, Option("--repeats", help="Let a measured pair be suggested again.")] = False,
    left_id: Annotated[str | None, Option(metavar="COLUMN", help="The left table's column of ids.")] = None,
    right_id: Annotated[str | None, Option(metavar="COLUMN", help="The right table's column of ids.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="No feature. Repeat it for more.")] = None,
    category: Annotated[list[str] | None, Option(metavar="COLUMN", help="Labels that look like numbers.")] = None,
    seed: Annotated[int | None, Option(help="The same seed and results give the same plates.")] = None,
) -> None:
    """Start a campaign from two tables of items."""
    with pb.Campaign.create(
        database, left, right, goal=goal, policy=policy, repeats=repeats, left_id=left_id, right_id=right_id,
        ignore=ignore, categories=category, seed=seed,
    ) as campaign:  # fmt: skip
        state = campaign.status()
        for side, columns in campaign.columns().items():
            say(f"{side}: {counted(state[f'{side}_items'], 'item')}")
            for meaning in dict.fromkeys(columns.values()):
                names = [name for name in columns if columns[name] == meaning]
                say(f"  {first_few(names, 30, ', ')}: {meaning}")
    say(f"Created {database}, to {state['goal']} the reward. Next: pairbandit suggest {database} -n 16 -o plate-1.csv")


def suggest(
    database: Database,
    count: Annotated[int, Option("--count", "-n", help="Pairs on the plate.")] = 16,
    out: Table = None,
    max_per_left: Annotated[int | None, Option(help="Uses of a left item on this plate, at most.")] = None,
    max_per_right: Annotated[int | None, Option(help="Uses of a right item on this plate, at most.")] = None,
    left: Ids = None,
    right: Ids = None,
) -> None:
    """Choose the next plate; --left and --right keep to some items."""
    with pb.Campaign.open(database) as campaign:
        caps: dict[str, Any] = {"max_per_left": max_per_left, "max_per_right": max_per_right}
        campaign.suggest(count, left=left or None, right=right or None, out=out or print_csv, **caps)
    note(f"Suggested {counted(count, 'pair')}. Fill in the rewards, then: pairbandit record {database} {out or 'FILE'}")


def pending(database: Database, out: Table = None, batch: Batch = None) -> None:
    """Print the trials that await results, as a plate."""
    if out:
        check_free(out)
    with pb.Campaign.open(database) as campaign:
        _deliver(campaign.pending(batch), out)


def cancel(
    database: Database,
    trials: Annotated[list[str] | None, Argument(help="Trial ids, such as T17.")] = None,
    batch: Batch = None,
    everything: Annotated[bool, Option("--all", help="Every pending trial.")] = False,
) -> None:
    """Give up pending trials."""
    if bool(trials) + (batch is not None) + everything != 1:
        raise InvalidInputError("give one of: trial ids, --batch or --all")
    with pb.Campaign.open(database) as campaign:
        say(f"Cancelled {counted(campaign.cancel(trials or campaign.pending(batch)['trial']), 'trial')}.")


def record(
    database: Database,
    file: Annotated[Path, Argument(help="A filled-in plate, a long table or a matrix.")],
    reward_column: RewardColumn = None,
    replicates: Annotated[bool, Option("--replicates", help="Rows without a trial id are further runs.")] = False,
    correct: Annotated[bool, Option("--correct", help="Changed values replace the stored ones.")] = False,
) -> None:
    """Store results."""
    with pb.Campaign.open(database) as campaign:
        done = campaign.record(file, reward_column=reward_column, replicates=replicates, correct=correct)
    for change in done.corrected:
        say(f"Corrected {change}")
    counts = {
        "failed": done.failed,
        "corrected": len(done.corrected),
        "skipped as already stored": done.skipped,
        "left empty": done.empty,
    }
    others = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
    say(
        f"Recorded {counted(done.added, 'new result')}{others}."
        + f" This is recording {done.number}." * bool(done.number)
    )


def undo(
    database: Database, number: Annotated[int | None, Argument(help="The recording; by default the last.")] = None
) -> None:
    """Take back a recording."""
    with pb.Campaign.open(database) as campaign:
        done = campaign.undo(number)
    say(f"Took back recording {done.number}, with {counted(done.added + done.failed, 'row')}.")


def add(
    database: Database,
    left: Annotated[Path | None, Option(help="A table of new left items.")] = None,
    right: Annotated[Path | None, Option(help="A table of new right items.")] = None,
) -> None:
    """Add items."""
    with pb.Campaign.open(database) as campaign:
        say(f"Added {counted(campaign.add(left=left, right=right), 'item')}.")


def retire(database: Database, left: Ids = None, right: Ids = None, restore: Restore = False) -> None:
    """Stop suggesting items. Their results and pending trials stay."""
    with pb.Campaign.open(database) as campaign:
        count = campaign.retire(left=left or None, right=right or None, restore=restore)
    say(f"{'Restored' if restore else 'Retired'} {counted(count, 'item')}.")


def forbid(
    database: Database,
    file: Annotated[Path, Argument(help="A table with the columns left and right.")],
    restore: Restore = False,
) -> None:
    """Never suggest some pairs."""
    with pb.Campaign.open(database) as campaign:
        say(f"{'Allowed' if restore else 'Forbade'} {counted(campaign.forbid(file, restore=restore), 'more pair')}.")


def status(database: Database, as_json: AsJson = False) -> None:
    """Show where a campaign stands."""
    with closing(Store.open(database)) as store, store.reading():
        state = store.status()
    if as_json:
        return print_json(state)
    say(f"Goal: {state['goal']}. Policy: {state['policy']}. Repeats: {'on' if state['repeats'] else 'off'}.")
    for side in SIDES:
        say(f"{side.title()} items: {state[f'{side}_items']:,} in play, {state[f'{side}_retired']:,} retired")
    for key in ("results", "failed", "pending", "forbidden", "batches", "recordings"):
        say(f"{key.title()}: {state[key]:,}")
    if best := state["best"]:
        say(f"Best: {shown(best['reward'])}, for {best['left']} with {best['right']}")


def best(
    database: Database,
    count: Annotated[int, Option("--count", "-n", help="Rows in each table.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Show the best pairs and items, measured and predicted."""
    from pairbandit.campaign.ranking import TITLES

    with pb.Campaign.open(database) as campaign:
        tables = campaign.best(count)
    if as_json:
        return print_json({key: json.loads(table.to_json(orient="records")) for key, table in tables.items()})
    for key, table in tables.items():
        say(TITLES[key] + f" ({count} of {len(table)}; --json has all)" * (len(table) > count))
        print_table(table.head(count).to_dict("records"))
        say()


def report(
    database: Database,
    out: Annotated[Path | None, Option("--out", "-o", help="By default, the campaign's name with .html.")] = None,
) -> None:
    """Write an HTML report that needs no network."""
    out = out or database.with_suffix(".html")
    with pb.Campaign.open(database) as campaign:
        campaign.report(out)
    say(f"Wrote {out}")


def export(database: Database, out: Table = None) -> None:
    """Print every recorded result."""
    with pb.Campaign.open(database) as campaign:
        results = campaign.results()
    if out and out.exists() and not _is_export(out, list(results.columns)):
        check_free(out)
    _deliver(results, out)


def example(out: Out = Path("example")) -> None:
    """Copy a small made-up screen to practise on."""
    sources = sorted((Path(pb.__file__).parent / "campaign" / "example").glob("*.csv"))
    for source in sources:
        check_free(out / source.name)
    for source in sources:
        shutil.copyfile(source, make_folder(out) / source.name)
    say(f"Wrote {', '.join(source.name for source in sources)} in {out}")


def fetch(
    name: Annotated[str, Argument(help="buchwald-hartwig or ch-arylation.")],
    out: Out,
    mirror: Annotated[str | None, Option(metavar="URL", help="A folder with the authors' files side by side.")] = None,
) -> None:
    """Download a published screen."""
    from pairbandit.campaign.fetch import fetch

    say(fetch(name, out, mirror))
    say(f"Wrote left.csv, right.csv, outcomes.csv and CREDIT.txt in {out}")


def _deliver(frame: Any, out: Path | None) -> None:
    from pairbandit.tables.writing import write_table

    if out is None:
        return print_csv(frame)
    write_table(frame, out)
    note(f"Wrote {counted(len(frame), 'row')} to {out}")


def _is_export(path: Path, columns: list[str]) -> bool:
    from pairbandit.tables.sheet import read_sheet

    try:
        return read_sheet(path, columns).header == columns
    except InvalidInputError:
        return False


COMMANDS = [
    init,
    suggest,
    record,
    status,
    best,
    report,
    export,
    pending,
    cancel,
    undo,
    add,
    retire,
    forbid,
    example,
    fetch,
]
