"""Agreement with the authors' stored results on their 60 instances, and the speed of sweeps."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import data, in_fresh_process, in_parallel, run_parts, seconds, summary, target

import numpy as np
import scipy

import pairbandit as pb
from pairbandit.policies import sup_lin_ucb
from pairbandit.simulation.job import Job, perform
from pairbandit.simulation.paper.reproduce import SPECS
from pairbandit.simulation.spec import load_table, read_spec


def regrets(policy: Callable[..., Any], noise: float, horizon: int) -> np.ndarray:
    path = data("paper/instances_d8_r1.npz")

    def regret(index: int) -> float:
        problem = pb.problems.FromFile(path, noise, index=index)
        return pb.run(policy(seed=index), problem, horizon, seed=60 + index).final_regret

    return np.array(in_parallel(regret, ((index,) for index in range(60))))


def authors() -> None:
    oful = partial(pb.OFUL, 0.01)
    ro_ucb = partial(pb.RankOracleUCB, 1, 0.01, 5000, radius="authors")
    estr = partial(pb.ESTR, 1, 0.01, 10_000)
    for name, policy, c, horizon, theirs, their_error in [
        ("OFUL", oful, 0.316, 5000, 57.3, 3.8),
        ("OFUL", oful, 1, 5000, 200.2, 8.3),
        ("rO-UCB", ro_ucb, 0.1, 5000, 23.5, 1.9),
        ("rO-UCB", ro_ucb, 0.316, 5000, 81.1, 4.4),
        ("ESTR-OS, T1 = 85", partial(estr, 85, "optspace"), 0.316, 10_000, 53.3, 1.3),
        ("ESTR-BM, T1 = 85", partial(estr, 85, "burer-monteiro"), 0.316, 10_000, 53.5, 1.3),
        ("ESTR-OS, T1 = 150", partial(estr, 150, "optspace"), 0.316, 10_000, 79.7, 1.6),
        ("ESTR-BM, T1 = 150", partial(estr, 150, "burer-monteiro"), 0.316, 10_000, 80.0, 1.6),
    ]:
        ours = regrets(partial(policy, delta=0.2, exploration=c**0.5), 0.01, horizon)
        errors = abs(ours.mean() - theirs) / np.hypot(their_error, ours.std(ddof=1) / np.sqrt(len(ours)))
        target(f"{name}, c = {c}: {summary(ours)}; standard errors from {theirs}", errors, most=2)


def thompson() -> None:
    for noise, most in ((0.01, 9), (0.1, 29)):
        ours = regrets(pb.LowRankThompson, noise, 10_000)
        target(f"LowRankThompson at noise {noise}: {summary(ours)}; mean", ours.mean(), most=most)


def ucb() -> None:
    for noise, most in ((0.01, 7), (0.1, 22)):
        ours = regrets(pb.LowRankUCB, noise, 10_000)
        target(f"LowRankUCB at noise {noise}: {summary(ours)}; mean", ours.mean(), most=most)


def coverings() -> None:
    runs = [
        pb.run(pb.EpsilonFALB(0.01, 2500, 1 / 50, seed=s), pb.problems.Sphere(seed=s), 2500, seed=s) for s in range(5)
    ]
    target("seconds for a run of epsilon-FALB at epsilon = 1/50", np.median([run.seconds for run in runs]), most=2)


def on_discs(epsilon: float, skips_rows: bool, seed: int) -> tuple[float, float]:
    """A run of Table 3's epsilon-FALB. Without `skips_rows`, every active pair is scored in each round."""
    problem, policy = pb.problems.Discs(seed=seed), pb.EpsilonFALB(0.01, 2500, epsilon, points="authors", seed=seed)
    pb.run(pb.EpsilonFALB(0.01, 2500, 0.5, points="authors"), problem, 100)  # compiles
    if not skips_rows:
        search = sup_lin_ucb.best_cells
        sup_lin_ucb.best_cells = lambda *own: search(*own[:-1], np.full(len(own[-1]), np.inf))
    run = pb.run(policy, problem, 2500, seed=seed)
    return run.seconds, run.final_regret


def discs() -> None:
    for skips_rows in (True, False):
        for epsilon in (1 / 25, 1 / 50):
            (time, regret), peak = in_fresh_process(on_discs, epsilon, skips_rows, 0)
            print(f"epsilon {epsilon}, {skips_rows=}: {time:.1f} s, {peak:.0f} MB, regret {regret:.0f}", flush=True)


def time_cobyla(horizon: int) -> None:
    """Table 3's runs of LinUCB with COBYLA. Their time is SciPy's and depends on its release, so it has no target."""
    table = load_table(SPECS / "table-3.toml")
    table["policies"] = [policy for policy in table["policies"] if policy.get("maximiser") == "cobyla"]
    perform(Job.of(read_spec(table | {"horizon": 5}), (0, 0), 0))  # compiles
    spec = read_spec(table | {"horizon": horizon})
    started = time.process_time()
    outcomes = [perform(Job.of(spec, (0, 0), repeat)) for repeat in range(spec.repeats)]
    cpu_seconds = (time.process_time() - started) / spec.repeats
    regret = np.mean([outcome.curve[-1] for outcome in outcomes])
    print(f"SciPy {scipy.__version__}, {horizon} rounds: {cpu_seconds:.3g} s of CPU time a run, regret {regret:.0f}")


def cobyla_start() -> None:
    time_cobyla(50)


def cobyla() -> None:
    time_cobyla(2500)


def sweep_seconds(workers: int, repeats: int, horizon: int) -> float:
    spec = {"horizon": horizon, "repeats": repeats, "problems": ["finite"], "policies": ["oful", "ro-ucb"]}
    with tempfile.TemporaryDirectory() as folder:
        return seconds(lambda: pb.simulate(spec, folder, workers=workers))


def sweeps() -> None:
    one, two = (in_fresh_process(sweep_seconds, workers, 150, 10_000)[0] for workers in (1, 2))
    target(f"speed of two workers ({two:.0f} s) over one ({one:.0f} s)", one / two, least=1.7)
    few, many = (in_fresh_process(sweep_seconds, 2, repeats, 200)[1] for repeats in (200, 2000))
    target(f"memory with ten times the runs, over {few:.0f} MB", many / few, most=1.1)


if __name__ == "__main__":
    run_parts(authors, thompson, ucb, coverings, discs, cobyla_start, cobyla, sweeps)
