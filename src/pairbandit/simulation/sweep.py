"""Simulating a spec: tuning first, then the runs that are reported."""

import textwrap
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pairbandit._progress import reporting
from pairbandit._types import OnProgress, PathLike
from pairbandit._warnings import warn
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
    """Run every policy of a spec on every problem, and write tables and plots of the results.

    Results depend on the spec alone. Runs that are already finished in `out` are not repeated, even if the spec has
    grown.

    Args:
        spec: The path of a TOML file, or a mapping of the same form. docs/research.md lists its keys.
        out: The folder for the results.
        workers: The number of local processes; by default one for each core.
        scheduler: The address of a Dask scheduler, whose cluster is then used in place of local processes.
        progress: True for a progress bar, or a function of (done, total).

    Returns:
        A `Simulation`, with the `summary` and `curves` tables, the `failures`, and methods to compare and plot.

    >>> import pairbandit as pb
    >>> spec = {"horizon": 20, "repeats": 2, "problems": ["finite"], "policies": ["uniform"]}
    >>> result = pb.simulate(spec, "results", workers=1)
    >>> result.summary[["problem", "policy", "runs"]].values.tolist()
    [['finite', 'uniform', 2]]
    """
    plan = read_spec(spec)
    problems, contests = range(len(plan.problems)), plan.contests()
    # First, each setting that has rivals in its grid is tried on every problem.
    tuned = [policy for rivals in contests.values() if len(rivals) > 1 for policy in rivals]
    phase = TUNE if plan.tuning == "held-out" else REPORT
    tried = [(problem, policy) for problem in problems for policy in tuned]
    # Then each policy's best setting is run on the reported instances, unless its tuning already used those.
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
            (problem, label): min(rivals, key=partial(_tuning_loss, ledger, plan.instances(phase), problem))
            for problem in problems
            for label, rivals in contests.items()
        }
        chosen = [(problem, policy) for (problem, _), policy in best.items() if phase == TUNE or policy not in tuned]
        complete(chosen, REPORT)
        listed = {(cell, phase) for cell in tried} | {(cell, REPORT) for cell in chosen}
        result = write_outputs(Path(out), plan, ledger, best, sorted(listed))
    for line in result.failures:
        warn(line)
    return result


def _missing(plan: Spec, ledger: Ledger, cells: list[Cell], phase: str) -> Iterator[Job]:
    """Yield a job for each run of these cells that the ledger does not have as finished."""
    for cell in cells:
        finished = ledger.finished(cell, plan.instances(phase), plan.metrics)
        yield from (Job.of(plan, cell, instance) for instance in plan.instances(phase) if instance not in finished)


def _tuning_loss(ledger: Ledger, instances: range, problem: int, policy: int) -> tuple[int, float]:
    """Return the key by which settings are ranked: fewest failures, then least total regret.

    Failures count first, so that a setting cannot win by failing on its hard instances.
    """
    regrets = [record.regret for record in ledger.successes((problem, policy), instances)]
    return -len(regrets), sum(regrets)
