"""The commands that show what a screen has found."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import pairbandit as pb
from pairbandit._files import check_free
from pairbandit._progress import reporting_if_slow
from pairbandit._text import counted
from pairbandit.cli.campaign_plates import Table
from pairbandit.cli.options import Database, SheetName, TextEncoding, Tolerance
from pairbandit.cli.printing import AsJson, note, print_csv, print_json, print_table, records, say, shown

if TYPE_CHECKING:
    from pandas import DataFrame

Count = Annotated[int, Option("--count", "-n", help="Rows in each table.")]
SIDES = ("left", "right")
_REPEATS = {None: "a few", True: "on", False: "off"}


def status(database: Database, as_json: AsJson = False) -> None:
    """Show where a campaign stands."""
    state = pb.read_status(database)
    if as_json:
        return print_json(state)
    say(f"Goal: {state['goal']}. Policy: {state['policy']}. Repeats: {_REPEATS[state['repeats']]}.")
    settings = [f", {key} {_as_typed(state[key])}" for key in ("threshold", "target", "tolerance") if key in state]
    say(f"Aim: {state['aim']}{''.join(settings)}")
    for readout in state["readouts"]:
        say(f"Readout {readout['name']}: {_settings({k: v for k, v in readout.items() if k != 'name'})}")
    has_sides = any(factor["side"] == "left" for factor in state["factors"])
    for factor in state["factors"]:
        if "range" in factor:
            say(f"Range {factor['name']}: {_settings({k: v for k, v in factor['range'].items() if v is not None})}")
        elif not has_sides:
            say(f"Factor {factor['name']}: {counted(factor['levels'], 'level')} in play, {factor['retired']:,} retired")
    for text in state.get("constraints", ()):
        say(f"Always: {text}")
    if "only_seen" in state:
        say(
            "It keeps to the combinations of its table" + ("." if has_sides else f", {state['right_items']:,} in play.")
        )
    if "symmetric" in state:
        say("Both sides are one list, and pairs have no order.")
    for side in SIDES if has_sides else ():
        factors = [f"{f['name']} ({f['levels']})" for f in state["factors"] if f["side"] == side != f["name"]]
        counts = f"{state[f'{side}_items']:,} in play, {state[f'{side}_retired']:,} retired"
        say(f"{side.title()} items: {counts}" + f"; {' x '.join(factors)}" * bool(factors))
    for key in ("results", "failed", "pending", "forbidden", "batches", "recordings"):
        say(f"{key.title()}: {state[key]:,}")
    for levels in state.get("forbidden_levels", ()):
        say(f"Never{' together' * (len(levels) > 1)}: {_settings(levels)}")
    for name, count in state.get("related", {}).items():
        say(f"Related: {name}, with {counted(count, 'result')}")
    if best := state["best"]:
        choice = f"{best['left']} with {best['right']}" if has_sides else _settings(best["levels"])
        say(f"Best: {best.get('limit', '')}{shown(best['reward'])}, for {choice}")


def answer(
    database: Database,
    tolerance: Tolerance = None,
    plate_size: Annotated[int | None, Option(help="The next plate's; by default the last one's.")] = None,
    count: Annotated[
        int | None, Option("--count", "-n", help="Rows to show; by default 10, or all that are needed.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say what to use, how sure that is, and whether to stop."""
    with pb.Campaign.open(database) as campaign, reporting_if_slow(True, "Weighing the results"):
        table, factors = campaign.answer(tolerance=tolerance, plate_size=plate_size), list(campaign.columns())
    if as_json:
        return print_json(table.attrs | {"answer": records(table)})
    say(table.attrs["summary"])
    say()
    count = count or (len(table) if table.attrs["aim"] == "each" or table.attrs["trade_off"] else 10)
    rows = records(table[_shown_columns(table, factors)].head(count))
    print_table([row | {"results": row["results"] or "untried"} for row in rows], spaced=False)
    if len(table) > count:
        say(f"({count} of {len(table)}; --json has all)")
    say()
    say(f"Verdict: {table.attrs['verdict']}")


def best(
    database: Database,
    count: Count = 10,
    readout: Annotated[str | None, Option(metavar="NAME", help="The readout to rank by; by default the first.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the best pairs and items, measured and predicted, and each factor's effect."""
    from pairbandit.planning.ranking import TITLES

    with pb.Campaign.open(database) as campaign, reporting_if_slow(True, "Weighing the results"):
        tables = campaign.best(count, readout=readout)
    if as_json:
        return print_json({key: records(table) for key, table in tables.items()})
    for key, table in tables.items():
        head = table.groupby(["readout", "factor"], sort=False).head(count) if key == "effects" else table.head(count)
        title = TITLES[key] if "left_partners" in tables else TITLES[key].replace("pairs", "settings")
        say(title + f" ({len(head)} of {len(table)}; --json has all)" * (len(table) > len(head)))
        print_table(records(head))
        say()


def predict(
    database: Database,
    file: Annotated[Path, Argument(help="A row for each setting. A new item needs its descriptors or its SMILES.")],
    out: Table = None,
    sheet: SheetName = None,
    encoding: TextEncoding = None,
    as_json: AsJson = False,
) -> None:
    """Predict the results of any settings, even of new items."""
    from pairbandit.tables.writing import check_suffix, write_table

    if out:
        check_suffix(out)
        check_free(out)
    with pb.Campaign.open(database) as campaign, reporting_if_slow(True, "Predicting"):
        table = campaign.predict(file, sheet=sheet, encoding=encoding)
    if out:
        write_table(table, out)
        note(f"Wrote {counted(len(table), 'row')} to {out}")
    if as_json:
        print_json(table.attrs | {"predictions": records(table)})
    elif not out:
        print_csv(table)
    for check in table.attrs["left_out"]:
        if check["is_better"]:  # the others were given as warnings
            note(check["text"])


def report(
    database: Database,
    out: Annotated[Path | None, Option("--out", "-o", help="By default, the campaign's name with .html.")] = None,
) -> None:
    """Write an HTML report that needs no network."""
    out = out or database.with_suffix(".html")
    with pb.Campaign.open(database) as campaign, reporting_if_slow(True, "Drawing"):
        campaign.report(out)
    say(f"Wrote {out}")


def _shown_columns(table: "DataFrame", factors: list[str]) -> list[str]:
    """Choose the answer's columns to print: the factors, then the figures.

    `predicted` and its interval are left out if they only repeat a readout's own columns.
    """
    names, forecast = [name for name in factors if name in table], ["predicted", "low", "high"]
    figures = [title for title in table if title not in (*names, *SIDES, *forecast)]
    chances = [title for title in figures if title.startswith("chance_")]
    evidence = [*(title for title in figures if title.partition(" ")[0] == "measured"), "results"]
    readouts = [title for title in figures if title not in (*chances, *evidence)]
    if table.attrs["trade_off"] or any(table[title].equals(table["predicted"]) for title in readouts):
        return [*names, *readouts, *chances, *evidence]
    return [*names, *forecast, *chances, *readouts, *evidence]


def _settings(values: dict[str, Any]) -> str:
    return ", ".join(f"{key}={_as_typed(value)}" for key, value in values.items())


def _as_typed(value: object) -> str:
    if isinstance(value, list | tuple):
        return "..".join("" if end is None else _as_typed(end) for end in value)
    return f"{value:.15g}" if isinstance(value, float) else str(value)


COMMANDS = [answer, status, best, predict, report]
