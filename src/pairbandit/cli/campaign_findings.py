"""The commands that show what a screen has found."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import pairbandit as pb
from pairbandit._progress import reporting_if_slow
from pairbandit._text import counted
from pairbandit.cli.options import Database, Tolerance
from pairbandit.cli.printing import AsJson, print_json, print_table, records, say, shown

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
    for side in SIDES:
        factors = [f"{f['name']} ({f['levels']})" for f in state["factors"] if f["side"] == side != f["name"]]
        counts = f"{state[f'{side}_items']:,} in play, {state[f'{side}_retired']:,} retired"
        say(f"{side.title()} items: {counts}" + f"; {' x '.join(factors)}" * bool(factors))
    for key in ("results", "failed", "pending", "forbidden", "batches", "recordings"):
        say(f"{key.title()}: {state[key]:,}")
    for levels in state.get("forbidden_levels", ()):
        say(f"Never together: {_settings(levels)}")
    for name, count in state.get("related", {}).items():
        say(f"Related: {name}, with {counted(count, 'result')}")
    if best := state["best"]:
        say(f"Best: {best.get('limit', '')}{shown(best['reward'])}, for {best['left']} with {best['right']}")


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
        say(TITLES[key] + f" ({len(head)} of {len(table)}; --json has all)" * (len(table) > len(head)))
        print_table(records(head))
        say()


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


COMMANDS = [answer, status, best, report]
