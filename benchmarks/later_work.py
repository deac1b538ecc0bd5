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
    """The authors' figure comes from a slip in their notebook: see docs/benchmarks.md."""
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


def search(world: Callable[..., Any], name: str, most: int, seed: int) -> tuple[int, bool, bool]:
    """The samples, whether it stopped within the `most`, and whether it stopped with a wrong answer."""
    problem = world(seed=seed)
    noise, bound, arms = problem.noise, problem.known["norm_bound"], problem.arms(0)
    policy = pb.RAGE(noise, DELTA, seed=seed + 1) if name == "RAGE" else pb.TopTwo(noise, DELTA, bound, seed=seed + 1)
    samples, stopped = pb.run(policy, problem, most, seed=seed + 2).samples, policy.is_done(arms)
    return samples, stopped, stopped and problem.mean_reward(policy.recommend(arms)) < problem.best_reward()


def searches(label: str, world: Callable[..., Any], runs: int, most: int) -> list[np.ndarray]:
    counts = []
    for name in ("RAGE", "top-two"):
        samples, stopped, wrong = np.array(in_parallel(search, ((world, name, most, 3 * run) for run in range(runs)))).T
        target(f"{label}, {name}: {summary(samples)}; {stopped.sum()} of {runs} stop; wrong", wrong.mean(), most=DELTA)
        counts.append(samples)
    return counts


def best_pair() -> None:
    for d, angle, runs, theirs, their_error in [(2, 0.1, 200, 5990, 845), (5, 0.01, 16, 788_000, 117_000)]:
        rage, top_two = searches(f"d = {d}, w = {angle}", partial(hard_instance, d, angle), runs, 10_000_000)
        errors = abs(rage.mean() - theirs) / np.hypot(their_error, rage.std(ddof=1) / math.sqrt(runs))
        target(f"RAGE's standard errors from {theirs:,}", errors, most=2)
        target("top-two's samples over RAGE's", top_two.mean() / rage.mean(), most=1 / 3)


def random_pairs() -> None:
    """Some instances are so nearly tied that they would take millions of samples."""
    searches("3 x 3, 6 x 6 items", partial(pb.problems.Finite, 3, 3, 1, 6, 6, 0.1), 100, 5000)


if __name__ == "__main__":
    run_parts(design, figure_2, best_pair, random_pairs)
