"""LowRankThompson, untuned, against the paper's policies tuned for each of twelve settings."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import TUNING_SEED, geometric_mean, in_parallel, run_parts, summary, target

import numpy as np

import pairbandit as pb

HORIZON, RUNS, TUNING_RUNS, STUCK_RUNS = 5000, 30, 8, 50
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


def ours(world: Callable[..., Any], seed: int) -> tuple[float, bool]:
    """The regret, and whether most of the last 200 rounds lost more than the noise level."""
    problem = world(seed=seed)
    regret = pb.run(pb.LowRankThompson(seed=seed + 1), problem, HORIZON, seed=seed + 2).regret
    return regret[-1], np.median(np.diff(regret[-201:])) > problem.noise


def twelve() -> None:
    ratios, stuck = [], []
    for (label, setting), noise in itertools.product(SETTINGS.items(), (0.03, 0.3)):
        world = partial(setting, noise=noise)
        theirs = partial(world, intercept=True) if "offset" in label else world
        rivals = {}
        for name in ["OFUL", "rO-UCB"] + ["ESTR-OS", "ESTR-BM"] * ("fresh" not in label):  # ESTR needs fixed arms
            point = tuned(theirs, name)
            rivals[name] = in_parallel(rival_regret, ((theirs, name, point, 3 * run) for run in range(RUNS)))
        regrets, lost = zip(*in_parallel(ours, ((world, 3 * run) for run in range(STUCK_RUNS))))
        best = min(rivals, key=lambda name: np.mean(rivals[name]))
        ratios.append(np.mean(regrets[:RUNS]) / np.mean(rivals[best]))
        stuck += lost
        row = [label, noise, summary(regrets[:RUNS]), f"{best} {summary(rivals[best])}", f"{ratios[-1]:.2f}"]
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    target("geometric mean of the ratios", geometric_mean(ratios), most=0.75)
    target("largest ratio", max(ratios), most=1.3)
    target(f"share of {len(stuck)} runs that end on a wrong pair", np.mean(stuck), most=1 / 200 - 1e-9)


if __name__ == "__main__":
    run_parts(twelve)
