"""The commands that say what a screen is: its factors, its readouts and its aim."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pairbandit as pb
from pairbandit._files import check_free, make_folder
from pairbandit._text import counted, first_few
from pairbandit.cli import options
from pairbandit.cli.campaign_messages import say_how_read
from pairbandit.cli.options import Database, Out
from pairbandit.cli.printing import note, say

Ids = Annotated[list[str] | None, Option(metavar="ID", help="An item or a level of this side. Repeat it for more.")]
New = Annotated[list[str] | None, Option(metavar="FILE", help="A table like the first, NAME=FILE or NAME=A,B.")]
OfFactor = Annotated[str | None, Option(help="The factor that the level is of.")]
Restore = Annotated[bool, Option("--restore", help="Allow them again.")]


def init(
    database: Database,
    left: options.Side = None,
    right: options.Side = None,
    factor: options.Factors = None,
    table: options.OneTable = None,
    constraint: options.Constraints = None,
    only_seen: options.OnlySeen = False,
    symmetric: options.Symmetric = False,
    readout: options.Readouts = None,
    aim: options.Aim = "pairs",
    threshold: options.Threshold = None,
    target: options.Target = None,
    tolerance: options.Tolerance = None,
    related: Annotated[list[Path] | None, Option(help="The results of an earlier, related screen.")] = None,
    levels_only: Annotated[bool, Option("--levels-only", help="Take the table's levels, and not its results.")] = False,
    sheet: options.SheetName = None,
    encoding: options.TextEncoding = None,
    nd: options.Nd = None,
    goal: options.Goal = None,
    policy: Annotated[str, Option(help="The policy that chooses the plates.")] = "kernel-ucb",
    repeats: Annotated[
        bool | None, Option("--repeats/--no-repeats", help="Repeat pairs freely, or never; by default in a few wells.")
    ] = None,
    left_id: Annotated[str | None, Option(metavar="COLUMN", help="The left table's column of ids.")] = None,
    right_id: Annotated[str | None, Option(metavar="COLUMN", help="The right table's column of ids.")] = None,
    ignore: options.Ignore = None,
    category: options.Category = None,
    seed: Annotated[int | None, Option(help="The same seed and results give the same plates.")] = None,
) -> None:
    """Start a campaign from one table, from two lists or from factors."""
    options.require_columns(["init", database], table, sheet, encoding, factor or left, factor or right, readout)
    with pb.Campaign.create(
        database, **options.sides(left, right, factor, table, symmetric), table=table, constraints=constraint,
        only_seen=only_seen, symmetric=symmetric, readouts=readout or None, aim=aim,
        threshold=threshold, target=target, related=related, levels_only=levels_only, sheet=sheet, nd=nd, goal=goal,
        policy=policy, repeats=repeats, left_id=left_id, right_id=right_id, ignore=ignore, categories=category,
        tolerance=tolerance, encoding=encoding, seed=seed,
    ) as campaign:  # fmt: skip
        state, size = campaign.status(), _say_design(campaign)
        if first := campaign.first_recording:
            say_how_read(first)
        if table is not None:
            empty = f"; {first.empty:,} left empty" if first and first.empty else ""
            say(
                f"{'The campaign keeps' if only_seen else 'The levels cross'} to {size}. "
                f"Recorded {counted(state['results'], 'result')}; {state['failed']:,} failed{empty}."
            )
        for gap in campaign.gaps:
            note(
                f"note: {gap}, and plates may have any of the others. If those do not all make sense, delete "
                f"{database} and start again with --only-seen."
            )
    readouts = state["readouts"]
    goals = " and ".join(map(_goal_of, readouts))
    say(f"Created {database}, to {goals}. Next: {options.command('suggest', database, '-n', 16, '-o', 'plate-1.csv')}")


def aim(
    database: Database,
    name: Annotated[str, Argument(metavar="AIM", help="pairs, each, general or selective.")],
    threshold: options.Threshold = None,
    target: options.Target = None,
    tolerance: options.Tolerance = None,
) -> None:
    """Change the question that the plates help to answer."""
    with pb.Campaign.open(database) as campaign:
        had_tolerance = "tolerance" in campaign.status()
        campaign.set_aim(name, threshold=threshold, target=target, tolerance=tolerance)
    say(f"The aim is now {name}. Results and pending trials stay.")
    if had_tolerance and tolerance is None:
        say("The tolerance is the usual one again; --tolerance sets another.")


def readout(database: Database, text: Annotated[str, Argument(metavar="READOUT", help="As in Kd:scale=log.")]) -> None:
    """Add a readout, or change one."""
    with pb.Campaign.open(database) as campaign:
        before = _readout_names(campaign)
        campaign.set_readout(text)
        added = _readout_names(campaign)[len(before) :]
    say(f"Added the readout {added[0]}, beside {', '.join(before)}." if added else f"Set {text}.")


def rename(
    database: Database,
    old: Annotated[str, Argument(help="A factor, a readout or a related screen; with --factor, a level.")],
    new: Annotated[str, Argument(help="Its new name.")],
    factor: OfFactor = None,
) -> None:
    """Mend a name. Every result stays."""
    with pb.Campaign.open(database) as campaign:
        campaign.rename(old, new, factor=factor)
    say(f"Renamed {old} to {new}.")


def remove(
    database: Database,
    name: Annotated[str, Argument(help="A readout; with --factor, a level.")],
    factor: OfFactor = None,
) -> None:
    """Remove a level or a readout that has no trials or results."""
    with pb.Campaign.open(database) as campaign:
        campaign.remove(name, factor=factor)
    say(f"Removed {name}.")


def relate(
    database: Database,
    file: Annotated[Path, Argument(help="The results of an earlier screen, in any form that names the factors.")],
    sheet: options.SheetName = None,
    encoding: options.TextEncoding = None,
    nd: options.Nd = None,
    remove: Annotated[bool, Option("--remove", help="Drop the related screen of this name.")] = False,
) -> None:
    """Let an earlier, related screen inform the model."""
    with pb.Campaign.open(database) as campaign:
        count = campaign.relate(file, sheet=sheet, encoding=encoding, nd=nd, remove=remove)
    say(f"{'Dropped' if remove else 'Brought in'} {counted(count, 'related result')}.")


def add(
    database: Database,
    left: New = None,
    right: New = None,
    factor: Annotated[list[str] | None, Option("--factor", metavar="FILE", help="The same, without sides.")] = None,
    sheet: options.SheetName = None,
    encoding: options.TextEncoding = None,
) -> None:
    """Add items, or levels of a factor."""
    given = [[options.factor(text) for text in side or ()] or None for side in (left, right, factor)]
    with pb.Campaign.open(database) as campaign:
        count = campaign.add(left=given[0], right=given[1], factors=given[2], sheet=sheet, encoding=encoding)
        say(f"Added {counted(count, 'combination' if 'only_seen' in campaign.status() else _noun(campaign))}.")


def retire(
    database: Database, left: Ids = None, right: Ids = None, where: options.Where = None, restore: Restore = False
) -> None:
    """Stop suggesting items or levels. Their results and pending trials stay."""
    levels = options.by_factor(where, "ligand=XPhos")
    with pb.Campaign.open(database) as campaign:
        count = campaign.retire(left=left or None, right=right or None, where=levels, restore=restore)
        say(f"{'Restored' if restore else 'Retired'} {counted(count, _noun(campaign))}.")


def forbid(
    database: Database,
    file: Annotated[Path | None, Argument(help="A table of pairs, or of levels that never go together.")] = None,
    where: options.Where = None,
    restore: Restore = False,
    sheet: options.SheetName = None,
    encoding: options.TextEncoding = None,
) -> None:
    """Never suggest some pairs, as in --where solvent=DCM --where temperature=100."""
    with pb.Campaign.open(database) as campaign:
        count = campaign.forbid(
            file, where=options.by_factor(where, "solvent=DCM") or None, restore=restore, sheet=sheet, encoding=encoding
        )
    say(f"{'Allowed' if restore else 'Forbade'} {counted(count, 'more pair')}.")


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


def _say_design(campaign: "pb.Campaign") -> str:
    """Say how each factor and constraint was understood. Return the size of the search space in words."""
    from pairbandit.report.words import levels_in_words, size_in_words

    space = campaign.space()
    for factor, (axis, _) in zip(space.factors, space.labels[: 1 if space.symmetric else None]):
        side, count = space.sides[axis].name, int(factor.offered.sum())
        if space.symmetric:
            say(f"{' and '.join(space.names[:2])}: {counted(count, 'item')}, paired with each other")
        elif factor.name == side:
            say(f"{side}: {counted(count, 'item')}")
        else:
            levels = levels_in_words(factor) if factor.range else counted(count, "level")
            say(f"{factor.name}{f' ({side})' * space.has_sides}: {levels}")
        columns = {} if factor.range else factor.encoding.describe()
        for meaning in dict.fromkeys(columns.values()):
            say(f"  {first_few([title for title in columns if columns[title] == meaning], 30, ', ')}: {meaning}")
    for constraint in space.constraints:
        say(f"Always: {constraint.text(space.factors)}")
    return size_in_words(space).replace("combination", space.noun)


def _readout_names(campaign: "pb.Campaign") -> list[str]:
    return [readout["name"] for readout in campaign.status()["readouts"]]


def _goal_of(readout: dict[str, object]) -> str:
    limits = [f"{key.replace('_', ' ')} {readout[key]:g}" for key in ("at_least", "at_most") if key in readout]
    return f"keep {readout['name']} {' and '.join(limits)}" if limits else f"{readout['goal']} {readout['name']}"


def _noun(campaign: "pb.Campaign") -> str:
    return "item" if list(campaign.columns()) == ["left", "right"] else "level"


COMMANDS = [init, aim, readout, rename, remove, relate, add, retire, forbid, example, fetch]
