"""The commands that compare policies."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import pairbandit as pb
from pairbandit._files import make_folder
from pairbandit.cli import options
from pairbandit.cli.options import Out, Seed
from pairbandit.cli.printing import AsJson, interval, note, print_json, print_table, say, shown, with_error

Workers = Annotated[int | None, Option(help="Local processes; by default one a core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]


def demo(out: Out = Path("pairbandit-demo")) -> None:
    """Compare the policies on the paper's task, offline."""
    from pairbandit.simulation.paper.reproduce import SPECS

    make_folder(out)
    note("The first run compiles for some seconds.")
    with tempfile.TemporaryDirectory() as scratch:  # so that each demo runs afresh
        result = pb.simulate(SPECS / "demo.toml", scratch, workers=1, progress=True)
        for name in ("summary.csv", "regret.png"):
            shutil.copyfile(result.folder / name, out / name)
    say("Regret is the reward lost against always playing the best pair. Lower is better.")
    _print_summary(result.summary)
    say(f"Wrote {out / 'summary.csv'} and {out / 'regret.png'}")
    _end_with(result.failures)


def simulate(
    spec: Annotated[Path, Argument(help="A TOML file of problems and policies.")],
    out: Out,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a spec. The same command resumes it, or runs what has been added to it."""
    result = pb.simulate(spec, out, workers=workers, scheduler=scheduler, progress=True)
    _print_summary(result.summary)
    say(f"Wrote {out}")
    _end_with(result.failures)


def reproduce(
    name: Annotated[str, Argument(help="figure-1, figure-2, figure-6, table-3, scaling, lowpopart or all.")],
    out: Out,
    quick: Annotated[bool, Option("--quick", help="Two short repeats: a check that it runs.")] = False,
    instances: Annotated[Path | None, Option(help="An npz file with X, Z and Theta, for Figures 1 and 6.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Reproduce the paper's figures and tables."""
    from pairbandit.simulation.paper.reproduce import reproduce

    failures = []
    options: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "progress": True}
    for result in reproduce(name, out, quick=quick, instances=instances, **options):
        say(f"{result.name}, in {result.folder}")
        if "worst" in result.table:
            _print_summary(result.table)
        else:
            print_table(result.table.to_dict("records"))
        say()
        failures += result.failures
    _end_with(failures)


def backtest(
    left: options.Side = None,
    right: options.Side = None,
    outcomes: Annotated[Path | None, Option(help="The known outcomes: a long table or a matrix.")] = None,
    budget: Annotated[int | None, Option(help="Experiments in each run. [required]")] = None,
    factor: options.Factors = None,
    table: options.OneTable = None,
    constraint: options.Constraints = None,
    only_seen: options.OnlySeen = False,
    symmetric: options.Symmetric = False,
    readout: options.Readouts = None,
    aim: options.Aim = "pairs",
    threshold: options.Threshold = None,
    target: options.Target = None,
    batch: Annotated[int, Option(help="Experiments at a time.")] = 16,
    runs: Annotated[int, Option(help="Runs to average.")] = 30,
    policy: Annotated[list[str] | None, Option(help="One or more, as in ro-ucb:rank=2. [default: kernel-ucb]")] = None,
    goal: options.Goal = None,
    reward_column: options.RewardColumn = None,
    sheet: options.SheetName = None,
    encoding: options.TextEncoding = None,
    nd: options.Nd = None,
    ignore: options.Ignore = None,
    category: options.Category = None,
    seed: Seed = 0,
    plot: Annotated[Path | None, Option(help="Draw the hits in this PNG, PDF or SVG file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Replay a screen whose outcomes are known."""
    from pairbandit.figures.plots import check_picture_path

    start = ["backtest", "--budget", budget or 96]
    options.require_columns(start, table, sheet, encoding, factor or left, factor or right, readout)
    if budget is None:
        raise typer.BadParameter("give the number of experiments in each run", param_hint="--budget")
    if plot:
        check_picture_path(plot)
    result = pb.backtest(
        **options.sides(left, right, factor, table, symmetric), outcomes=outcomes, policies=policy or "kernel-ucb",
        budget=budget, table=table, constraints=constraint or (), only_seen=only_seen, symmetric=symmetric,
        readouts=readout or None,
        aim=aim, threshold=threshold, target=target, batch=batch, runs=runs, seed=seed, goal=goal,
        reward_column=reward_column, sheet=sheet, encoding=encoding, nd=nd, ignore=ignore or (),
        categories=category or (), progress=True,
    )  # fmt: skip
    content, noun = result.to_dict(), "settings" if factor else "pairs"
    if as_json:
        print_json(content)
    else:
        say(
            f"A hit is one of the best {result.hits_available:,} of {result.known_pairs:,} {noun} "
            f"({shown(result.hit_threshold)} or better). Means of {runs} runs, +- standard errors."
        )
        if result.losses:
            say(f"The loss is the answer's, for the aim {result.aim}: 0 is the best, and 1 is a blind guess.")
        means = ["loss"] * bool(result.losses) + ["hits", "mean_reward", "best_found"]
        print_table(
            {"policy": row["policy"]}
            | {key: with_error(row[key], row[f"{key}_se"]) for key in means}
            | {key: row.get(key) for key in ("worst_run_hits", "worst_run_loss")}
            for row in content["policies"]
        )
    if plot:
        result.plot(plot)


def _print_summary(summary: Any) -> None:
    for problem, rows in summary.groupby("problem", sort=False):
        say(f"{problem}; {rows['horizon'].iloc[0]:,} rounds")
        print_table(
            {"policy": row.policy, "regret": row.mean, "95% interval": interval(row.low, row.high)}
            | {"median": row.median, "worst": row.worst, "us a round": round(row.us_a_round, 1), "runs": row.runs}
            | {"setting": row.setting, "tuned on": row.tuned_on}
            for row in rows.itertuples()
        )
        if len(stopping := rows[rows["samples"].notna()]):
            say("Finding the best pair")
            print_table(
                {"policy": row.policy, "samples": with_error(row.samples, row.samples_se)}
                | {"stopped": f"{row.stopped:.0%}", "wrong": f"{row.wrong:.1%}"}
                for row in stopping.itertuples()
            )


def _end_with(failures: list[str]) -> None:
    """Exit with an error if runs failed. `simulate` has already warned of each cause."""
    if failures:
        note("error: some runs failed, and the figures leave them out")
        raise typer.Exit(1)


COMMANDS = [demo, simulate, reproduce, backtest]
