"""Recommending per request, drift, and judging policies from logs."""

import time
from functools import partial

from harness import TUNING_SEED, in_fresh_process, in_parallel, memory_mb, run_parts, seconds, summary, target

import numpy as np
import pandas as pd
from peer_policies import VowpalWabbit

import pairbandit as pb
from pairbandit.arms.continuous import unit_vectors

VW_GRID = [
    f"{model} {exploration} -l {rate}"
    for model in ("-q LR", "--lrq LR2")
    for exploration in ("--epsilon 0.05", *(f"--squarecb --gamma_scale {scale}" for scale in (30, 100, 300, 1000)))
    for rate in (0.2, 1.0, 3.0, 10.0, 30.0)
]


def click_regret(options: str | None, seed: int, horizon: int) -> float:
    policy = pb.LowRankThompson("binary", seed=seed + 1) if options is None else VowpalWabbit(seed + 1, options)
    return pb.run(policy, pb.problems.Clicks(seed=seed), horizon, seed=seed + 2).final_regret


def clicks() -> None:
    """Vowpal Wabbit's whole grid is tried on short runs, and its best eight at full length."""
    grid = VW_GRID
    for horizon, kept in ((20_000, 8), (100_000, 1)):
        regrets = in_parallel(click_regret, ((options, TUNING_SEED + horizon, horizon) for options in grid))
        print({options: round(regret) for options, regret in zip(grid, regrets)}, flush=True)
        grid = [grid[index] for index in np.argsort(regrets)[:kept]]
    ours, theirs = (in_parallel(click_regret, ((o, 3 * run, 100_000) for run in range(4))) for o in (None, grid[0]))
    print(f"LowRankThompson {summary(ours)}; Vowpal Wabbit {grid[0]}: {summary(theirs)}")
    target("ratio of regrets", np.mean(ours) / np.mean(theirs), most=0.5)


def serve(requests: int) -> tuple[np.ndarray, list[float]]:
    problem, policy = pb.problems.Clicks(32, items=10_000, seed=0), pb.LowRankThompson("binary", seed=1)
    rng, times, memory = np.random.default_rng(2), np.ones(requests), []
    for index in range(requests):
        user = unit_vectors(1, 32, rng)
        started = time.perf_counter()
        pair = policy.select(pb.PairArms(user, problem.catalogue))
        policy.update(pair, float(rng.logistic() < problem.bias + pair.x @ problem.theta @ pair.z))
        times[index] = time.perf_counter() - started
        if (index + 1) % (requests // 10) == 0:
            memory.append(memory_mb("VmRSS"))
    return times, memory


def requests() -> None:
    (times, memory), _ = in_fresh_process(serve, 1_000_000)
    target("ms a request", times.mean() * 1e3, most=1)
    target("ms at the 99th percentile", np.quantile(times, 0.99) * 1e3, most=10)
    target(f"MB gained from request 100,000 to 1,000,000, from {memory[0]:.0f}", memory[-1] - memory[0], most=5)


def bulk() -> None:
    problem, rng = pb.problems.Clicks(seed=0), np.random.default_rng(1)
    arms = pb.PairArms(unit_vectors(10_000, 16, rng), problem.catalogue)
    logits = problem.bias + arms.left.features @ problem.theta @ arms.right.features.T
    for count in (100_000, 1_000_000):
        rows, columns, policy = (
            rng.integers(10_000, size=count),
            rng.integers(200, size=count),
            pb.LowRankThompson("binary"),
        )
        taken = seconds(
            partial(policy.update_many, arms, rows, columns, rng.logistic(size=count) < logits[rows, columns])
        )
        error = np.sqrt(np.mean((policy.predict(arms).mean - 1 / (1 + np.exp(-logits))) ** 2))
        print(f"{count:,} logged clicks: {taken:.1f} s; error of the click rates {error:.4f}")


def around_a_flip(name: str, seed: int) -> tuple[float, float]:
    """The regret a round over the last 2,000 of 6,000 rounds, before and after Theta changes its sign."""
    make = partial(pb.OFUL, 0.1, exploration=0.3) if name == "OFUL" else pb.LowRankThompson
    policy, before = make(half_life=500, seed=seed + 1), pb.problems.Finite(noise=0.1, seed=seed)
    after = pb.problems.Fixed(before.arms(0).left, before.arms(0).right, -before.theta, 0.1)
    early, late = (pb.run(policy, problem, 6000, seed=seed + 2).regret for problem in (before, after))
    return (early[-1] - early[-2001]) / 2000, (late[-1] - late[-2001]) / 2000


def drift() -> None:
    for name in ("OFUL", "LowRankThompson"):
        before, after = np.mean(in_parallel(around_a_flip, ((name, 3 * run) for run in range(20))), axis=0)
        target(f"{name}: regret a round after the flip, over {before:.4f} before", after / before, most=2)


def errors_on_a_log(kind: str, seed: int) -> list[tuple[float, bool]]:
    rng = np.random.default_rng(0)
    users, items = unit_vectors(20, 3, rng), unit_vectors(6, 3, rng)
    rates, logger = 1 / (1 + np.exp(1 - 2 * users @ items.T)), 0.5 * rng.dirichlet(np.ones(6), 20) + 0.5 / 6
    policy = np.eye(6)[rates.argmax(axis=1)] if kind == "deterministic" else rng.dirichlet(np.ones(6), 20)
    truth, rng = np.mean(np.sum(policy * rates, axis=1)), np.random.default_rng(seed + 1)
    left = rng.integers(20, size=2000)
    right = (rng.random((2000, 1)) > logger[left].cumsum(axis=1)).sum(axis=1)
    log = {
        "left": left,
        "right": right,
        "reward": rng.binomial(1, rates[left, right]),
        "propensity": logger[left, right],
    }
    estimates = pb.evaluate(pb.Items(users), pb.Items(items), pd.DataFrame(log), policy, seed=seed).estimates
    return [(estimate.value - truth, estimate.low <= truth <= estimate.high) for estimate in estimates.values()]


def logs() -> None:
    for kind in ("deterministic", "random"):
        results = np.array(in_parallel(errors_on_a_log, ((kind, seed) for seed in range(500))))
        for name, (errors, covered) in zip(("ips", "snips", "doubly_robust"), results.transpose(1, 2, 0)):
            target(f"{kind}, {name}: coverage", covered.mean(), least=0.92, most=0.98)
            target(
                f"{kind}, {name}: bias in standard errors",
                abs(errors.mean()) / errors.std() * len(errors) ** 0.5,
                most=2,
            )


if __name__ == "__main__":
    run_parts(clicks, requests, bulk, drift, logs)
