"""LowPopArt and the two ways to find the best pair, against their authors' figures."""

import math
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import in_parallel, run_parts, summary, target

import numpy as np

import pairbandit as pb
from pairbandit.simulation.paper.reproduce import reproduce

DELTA = 0.05


def design() -> None:
    """The authors' figure comes from a slip in their notebook: see docs/reproduction.md."""
    arms = np.eye(9) / 3
    arms[1:, 0] = 1
    policy = pb.LPAETC(1, 1.0, 100)
    policy.select(pb.MatrixArms(arms.reshape(9, 3, 3)))
    target(f"B_min = {policy.design_value:.2f}, over 1534.39", policy.design_value / 1534.39, least=0.995, most=1.005)


def figure_2() -> None:
    with tempfile.TemporaryDirectory() as folder:
        (result,) = reproduce("lowpopart", folder)
    print(result.table[["policy", "mean", "se", "worst"]].round().to_string(index=False))
    target("LPA-ESTR's regret, over 8,080", result.table["mean"][0] / 8080, most=1.1)


def hard_instance(d: int, angle: float, seed: int) -> Any:
    arms = np.vstack([np.eye(d), [math.cos(angle), math.sin(angle), *[0] * (d - 2)]])
    return pb.problems.Fixed(arms, [[1]], 2 * np.eye(d, 1), noise=1.0)


def search(world: Callable[..., Any], name: str, seed: int) -> tuple[int, bool]:
    """The samples, and whether the answer was wrong or was never given."""
    problem = world(seed=seed)
    noise, bound, arms = problem.noise, problem.known["norm_bound"], problem.arms(0)
    policy = pb.RAGE(noise, DELTA, seed=seed + 1) if name == "RAGE" else pb.TopTwo(noise, DELTA, bound, seed=seed + 1)
    samples = pb.run(policy, problem, 10_000_000, seed=seed + 2).samples
    return samples, not policy.is_done(arms) or problem.mean_reward(policy.recommend(arms)) < problem.best_reward()


def best_pair() -> None:
    for label, world, runs, theirs in [
        ("d = 2, w = 0.1", partial(hard_instance, 2, 0.1), 200, (5990, 845)),
        ("d = 5, w = 0.01", partial(hard_instance, 5, 0.01), 16, (788_000, 117_000)),
        ("3 x 3, 6 x 6 items", partial(pb.problems.Finite, 3, 3, 1, 6, 6, 0.03), 100, None),
    ]:
        samples = {}
        for name in ("RAGE", "top-two"):
            samples[name], wrong = np.array(in_parallel(search, ((world, name, 3 * run) for run in range(runs)))).T
            target(f"{label}, {name}: {summary(samples[name])}; wrong in {runs} runs", wrong.mean(), most=DELTA)
        rage = samples["RAGE"]
        if theirs:
            errors = abs(rage.mean() - theirs[0]) / np.hypot(theirs[1], rage.std(ddof=1) / math.sqrt(runs))
            target(f"{label}: RAGE's standard errors from {theirs[0]:,}", errors, most=2)
            target(f"{label}: top-two's samples over RAGE's", samples["top-two"].mean() / rage.mean(), most=1 / 3)


if __name__ == "__main__":
    run_parts(design, figure_2, best_pair)
