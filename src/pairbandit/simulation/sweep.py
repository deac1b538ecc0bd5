"""Simulating a spec: tuning first, then the runs that are reported."""

import textwrap
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pairbandit._progress import reporting
from pairbandit._types import OnProgress, PathLike
from pairbandit.simulation.engines import engine_for
from pairbandit.simulation.job import REPORT, TUNE, Job
from pairbandit.simulation.ledger import Ledger, open_ledger
from pairbandit.simulation.spec import Spec, read_spec
from pairbandit.simulation.summaries import Simulation, write_outputs

#: A problem's and a policy's places in the spec.
Cell = tuple[int, int]


def simulate(
    spec: Any,
    out: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool | OnProgress = False,
) -> Simulation:
    """Run a spec, given as the path of a TOML file or as a mapping, and write its results to the folder `out`.

    Runs already finished there are not repeated. `workers` local processes do the rest, by default one a core,
    or else the Dask cluster at `scheduler`. Results depend on the spec alone.
    """
    plan = read_spec(spec)
    problems, contests = range(len(plan.problems)), plan.contests()
    tuned = [policy for rivals in contests.values() if len(rivals) > 1 for policy in rivals]
    phase, repeats = (TUNE, plan.tuning_repeats) if plan.tuning == "held-out" else (REPORT, plan.repeats)
    reported = sum(len(rivals) == 1 or phase == TUNE for rivals in contests.values())
    done, total = 0, len(problems) * (len(tuned) * repeats + reported * plan.repeats)

    with (
        engine_for(workers, scheduler) as engine,
        open_ledger(out, plan) as ledger,
        reporting(progress, textwrap.shorten(plan.title, 28) or "Simulating") as report,
    ):

        def complete(cells: list[Cell], phase: str, repeats: int) -> None:
            nonlocal done
            done += sum(len(ledger.finished(*cell, phase)) for cell in cells)
            report(done, total)
            for job, outcome in engine(_missing(plan, ledger, cells, phase, repeats)):
                ledger.add(job.key, outcome)
                report(done := done + 1, total)

        tried = [(problem, policy) for problem in problems for policy in tuned]
        complete(tried, phase, repeats)
        best = {
            (problem, label): min(rivals, key=partial(_standing, ledger, phase, problem))
            for problem in problems
            for label, rivals in contests.items()
        }
        chosen = [(problem, policy) for (problem, _), policy in best.items() if phase == TUNE or policy not in tuned]
        complete(chosen, REPORT, plan.repeats)
        return write_outputs(Path(out), plan, ledger, best)


def _missing(plan: Spec, ledger: Ledger, cells: list[Cell], phase: str, repeats: int) -> Iterator[Job]:
    for cell in cells:
        finished = ledger.finished(*cell, phase)
        yield from (Job.of(plan, (*cell, phase, repeat)) for repeat in range(repeats) if repeat not in finished)


def _standing(ledger: Ledger, phase: str, problem: int, policy: int) -> tuple[int, float]:
    """Fewest failures first, so that a setting cannot win by failing on its hard instances."""
    regrets = ledger.regrets_and_seconds(problem, policy, phase)[0]
    return -len(regrets), float(regrets.sum())
