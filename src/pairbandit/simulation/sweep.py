"""Simulating a spec: tuning first, then the runs that are reported."""

import textwrap
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pairbandit._progress import reporting
from pairbandit._types import OnProgress, PathLike
from pairbandit.simulation.engines import engine_for
from pairbandit.simulation.job import Cell, Job
from pairbandit.simulation.ledger import Ledger, open_ledger
from pairbandit.simulation.results import Simulation
from pairbandit.simulation.spec import REPORT, TUNE, Spec, read_spec
from pairbandit.simulation.summaries import write_outputs


def simulate(
    spec: Any,
    out: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool | OnProgress = False,
) -> Simulation:
    """Run a spec, given as the path of a TOML file or as a mapping, and write its results to the folder `out`.

    Runs already finished there are not repeated, even if the spec has grown. `workers` local processes do the rest,
    by default one a core, or else the Dask cluster at `scheduler`. Results depend on the spec alone.
    """
    plan = read_spec(spec)
    problems, contests = range(len(plan.problems)), plan.contests()
    tuned = [policy for rivals in contests.values() if len(rivals) > 1 for policy in rivals]
    phase = TUNE if plan.tuning == "held-out" else REPORT
    tried = [(problem, policy) for problem in problems for policy in tuned]
    winners = len(problems) * sum(len(rivals) == 1 or phase == TUNE for rivals in contests.values())
    done, total = 0, len(tried) * len(plan.instances(phase)) + winners * plan.repeats

    with (
        engine_for(workers, scheduler) as engine,
        open_ledger(out, plan) as ledger,
        reporting(progress, textwrap.shorten(plan.title, 28) or "Simulating") as report,
    ):

        def complete(cells: list[Cell], phase: str) -> None:
            nonlocal done
            done += sum(len(ledger.finished(cell, plan.instances(phase), plan.metrics)) for cell in cells)
            report(done, total)
            for job, outcome in engine(_missing(plan, ledger, cells, phase)):
                ledger.add(job, outcome)
                report(done := done + 1, total)

        complete(tried, phase)
        best = {
            (problem, label): min(rivals, key=partial(_standing, ledger, plan.instances(phase), problem))
            for problem in problems
            for label, rivals in contests.items()
        }
        chosen = [(problem, policy) for (problem, _), policy in best.items() if phase == TUNE or policy not in tuned]
        complete(chosen, REPORT)
        listed = {(cell, phase) for cell in tried} | {(cell, REPORT) for cell in chosen}
        return write_outputs(Path(out), plan, ledger, best, sorted(listed))


def _missing(plan: Spec, ledger: Ledger, cells: list[Cell], phase: str) -> Iterator[Job]:
    for cell in cells:
        finished = ledger.finished(cell, plan.instances(phase), plan.metrics)
        yield from (Job.of(plan, cell, instance) for instance in plan.instances(phase) if instance not in finished)


def _standing(ledger: Ledger, instances: range, problem: int, policy: int) -> tuple[int, float]:
    """Fewest failures first, so that a setting cannot win by failing on its hard instances."""
    regrets = [record.regret for record in ledger.successes((problem, policy), instances)]
    return -len(regrets), sum(regrets)
