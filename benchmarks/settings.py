"""The two low-rank policies at their defaults, against the paper's policies tuned for each of twelve settings."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import TUNING_SEED, geometric_mean, in_parallel, run_parts, summary, target

import numpy as np

import pairbandit as pb

HORIZON, RUNS, TUNING_RUNS, STUCK_RUNS, LONG_RUNS = 5000, 30, 8, 50, 12
NOISES = (0.03, 0.3)
#: Each with its target for the geometric mean of the ratios.
OURS = {"LowRankUCB": (partial(pb.LowRankUCB, HORIZON), 0.6), "LowRankThompson": (pb.LowRankThompson, 0.75)}
FINITE = partial(pb.problems.Finite, spectrum="equal")
SETTINGS: dict[str, Callable[..., Any]] = {
    "4 x 4, rank 4": partial(FINITE, 4, 4, 4, 16, 16),
    "8 x 8, rank 3": partial(FINITE, 8, 8, 3, 16, 16),
    "16 x 16, rank 2": partial(FINITE, 16, 16, 2, 64, 64),
    "32 x 8, rank 1": partial(FINITE, 32, 8, 1, 64, 64),
    "fresh arms": partial(pb.problems.FreshArms, 8, 8, 1, 16, 16),
    "offset 1": partial(FINITE, 8, 8, 1, 16, 16, offset=1.0),
}


def rival(name: str, point: tuple[int, ...], problem: Any, seed: int) -> Any:
    """Steps 0 to 4 on each axis are Appendix E.3's grid; other steps continue it."""
    known, options = problem.known, {"delta": 0.2, "exploration": 10 ** (point[0] / 4 - 1), "seed": seed}
    if name == "OFUL":
        return pb.OFUL(known["noise"], known["norm_bound"], **options)
    if name == "rO-UCB":
        return pb.RankOracleUCB(**known, horizon=HORIZON, radius="authors", **options)
    completion = "optspace" if name == "ESTR-OS" else "burer-monteiro"
    rounds = min(round(15 * 10 ** (point[1] / 4)), HORIZON)
    return pb.ESTR(**known, horizon=HORIZON, explore_rounds=rounds, completion=completion, **options)


def rival_regret(world: Callable[..., Any], name: str, point: tuple[int, ...], seed: int) -> float:
    problem = world(seed=seed)
    return pb.run(rival(name, point, problem, seed + 1), problem, HORIZON, seed=seed + 2).final_regret


def tuned(world: Callable[..., Any], name: str) -> tuple[int, ...]:
    axes, means = [[0, 1, 2, 3, 4] for _ in range(2 if "ESTR" in name else 1)], {}
    while points := [point for point in itertools.product(*axes) if point not in means]:
        cases = [(world, name, point, TUNING_SEED + 3 * run) for point in points for run in range(TUNING_RUNS)]
        means |= dict(zip(points, np.reshape(in_parallel(rival_regret, cases), (len(points), -1)).mean(axis=1)))
        best = min(means, key=means.__getitem__)
        for axis, step in zip(axes, best):  # widen at an edge; 4 steps more on either side are T1 = 2 to 1,500
            axis += [step + way for way in (-1, 1) if step + way not in axis and -4 <= step + way <= 8]
    return best


def ours(world: Callable[..., Any], make: Callable[..., Any], horizon: int, seed: int) -> tuple[float, bool]:
    """The regret, and whether most of the last 200 rounds lost more than the noise level."""
    problem = world(seed=seed)
    regret = pb.run(make(seed=seed + 1), problem, horizon, seed=seed + 2).regret
    return regret[-1], np.median(np.diff(regret[-201:])) > problem.noise


def best_rival(label: str, world: Callable[..., Any]) -> tuple[str, list[float]]:
    theirs, rivals = partial(world, intercept=True) if "offset" in label else world, {}
    for name in ["OFUL", "rO-UCB"] + ["ESTR-OS", "ESTR-BM"] * ("fresh" not in label):  # ESTR needs fixed arms
        point = tuned(theirs, name)
        rivals[name] = in_parallel(rival_regret, ((theirs, name, point, 3 * run) for run in range(RUNS)))
    return min(rivals.items(), key=lambda rival: np.mean(rival[1]))


def twelve() -> None:
    ratios, stuck = {name: [] for name in OURS}, {name: [] for name in OURS}
    for (label, setting), noise in itertools.product(SETTINGS.items(), NOISES):
        world = partial(setting, noise=noise)
        best, theirs = best_rival(label, world)
        row = [label, noise, f"{best} {summary(theirs)}"]
        for name, (make, _) in OURS.items():
            regrets, lost = zip(*in_parallel(ours, ((world, make, HORIZON, 3 * run) for run in range(STUCK_RUNS))))
            ratios[name].append(np.mean(regrets[:RUNS]) / np.mean(theirs))
            stuck[name] += lost
            row += [summary(regrets[:RUNS]), f"{ratios[name][-1]:.2f}"]
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    for name, (_, most) in OURS.items():
        target(f"{name}: geometric mean of the ratios", geometric_mean(ratios[name]), most=most)
        target(f"{name}: largest ratio", max(ratios[name]), most=1.3)
        target(f"{name}: share of {len(stuck[name])} runs that end on a wrong pair", np.mean(stuck[name]), most=1 / 200)


def long_runs() -> None:
    """Neither policy is told the horizon."""
    for label, noise in itertools.product(["4 x 4, rank 4", "8 x 8, rank 3", "offset 1"], NOISES):
        world = partial(SETTINGS[label], noise=noise)
        ucb, thompson = (
            [regret for regret, _ in in_parallel(ours, ((world, make, 50_000, 3 * run) for run in range(LONG_RUNS)))]
            for make in (pb.LowRankUCB, pb.LowRankThompson)
        )
        what = f"{label}, noise {noise}: {summary(ucb)}, over {summary(thompson)}"
        target(what, np.mean(ucb) / np.mean(thompson), most=1)


if __name__ == "__main__":
    run_parts(twelve, long_runs)
