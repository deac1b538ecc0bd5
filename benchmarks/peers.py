"""Time, memory and regret beside contextualbandits, bayesianbandits and Vowpal Wabbit, and at scale."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from typing import Any

from harness import TUNING_SEED, in_fresh_process, in_parallel, run_parts, seconds, summary, target

import numpy as np
from peer_policies import BayesianBandits, ContextualBandits, VowpalWabbit

import pairbandit as pb
from pairbandit.arms.continuous import unit_vectors

HORIZON = 2000
EXPLORATIONS = tuple({"exploration": 10 ** (step / 4 - 1)} for step in range(5))
PEERS = {"contextualbandits": ContextualBandits, "bayesianbandits": BayesianBandits, "Vowpal Wabbit": VowpalWabbit}
OURS = {
    "OFUL": partial(pb.OFUL, 0.01, delta=0.2),
    "rO-UCB": partial(pb.RankOracleUCB, 1, 0.01, HORIZON, delta=0.2, radius="authors"),
    "LowRankThompson": pb.LowRankThompson,
}
GRIDS = {name: peer.grid for name, peer in PEERS.items()} | dict.fromkeys(["OFUL", "rO-UCB"], EXPLORATIONS)


def play(name: str, options: dict[str, Any], seeds: range) -> list[tuple[float, float]]:
    make = (PEERS | OURS | {"LowRankUCB": pb.LowRankUCB, "Uniform": pb.Uniform})[name]
    runs = [pb.run(make(seed=s + 1, **options), pb.problems.Finite(seed=s), HORIZON, seed=s + 2) for s in seeds]
    return [(run.final_regret, run.seconds / HORIZON * 1e6) for run in runs]


def in_turns(tuned: dict[str, dict[str, Any]], seeds: range) -> np.ndarray:
    """Each seed is played by all before the next, so that a change in the machine's speed falls on all alike."""
    return np.array([[play(name, options, range(s, s + 1))[0] for name, options in tuned.items()] for s in seeds])


def best_options(name: str) -> dict[str, Any]:
    """The whole grid is tried on 8 seeds and its best three on 24 more, since a few stuck runs decide the mean."""
    grid, start, totals = GRIDS[name], TUNING_SEED, np.zeros(len(GRIDS[name]))
    for runs, kept in ((8, 3), (24, 1)):
        seeds = range(start, start + 3 * runs, 3)
        totals += np.sum(in_parallel(play, ((name, options, seeds) for options in grid)), axis=1)[:, 0]
        best = np.argsort(totals)[:kept]
        grid, start, totals = [grid[index] for index in best], seeds.stop, totals[best]
    return grid[0]


def paper_task() -> None:
    compare({name: best_options(name) for name in GRIDS} | {"LowRankThompson": {}, "LowRankUCB": {}, "Uniform": {}})


def compare(tuned: dict[str, dict[str, Any]]) -> None:
    speeds = {}
    results, _ = in_fresh_process(in_turns, tuned, range(0, 60, 3))
    for (name, options), (regrets, times) in zip(tuned.items(), results.transpose(1, 2, 0)):
        speeds[name], (_, peak) = np.median(times), in_fresh_process(play, name, options, range(1))
        print(f"{name} {options}: {speeds[name]:.1f} us a round, {peak:.0f} MB, regret {summary(regrets)}")
    for name, least in zip([*OURS, "LowRankUCB"], (15, 4, 4, 4)):
        target(f"{name}: times as fast as the fastest peer", min(map(speeds.get, PEERS)) / speeds[name], least=least)
    target("OFUL: us a round", speeds["OFUL"], most=15)
    target("rO-UCB: us a round", speeds["rO-UCB"], most=30)


def world(items: int, d: int) -> tuple[pb.PairArms, Any]:
    rng = np.random.default_rng(0)
    theta = unit_vectors(2, d, rng).T @ unit_vectors(2, d, rng)
    arms = pb.PairArms(unit_vectors(items, d, rng), unit_vectors(items, d, rng))
    return arms, lambda pair: float(pair.x @ theta @ pair.z + 0.1 * rng.standard_normal())


def round_times(name: str, items: int, d: int, rounds: int) -> np.ndarray:
    (arms, reward), policy = world(items, d), (PEERS | OURS)[name](seed=0)

    def one_round() -> None:
        pair = policy.select(arms)
        policy.update(pair, reward(pair))

    return np.array([seconds(one_round) for _ in range(rounds)])


def million_pairs() -> None:
    """Vowpal Wabbit is left out: it would have to parse a million examples."""
    fastest = np.inf
    for name in ("contextualbandits", "bayesianbandits"):
        times, peak = in_fresh_process(round_times, name, 1000, 16, 4)
        fastest = min(fastest, times[1:].min())
        print(f"{name}: {times[1:].min():.3f} s a round, {peak:.0f} MB")
    for name, least in zip(OURS, (100, 100, 500)):
        times, peak = in_fresh_process(round_times, name, 1000, 16, 3000)
        target(
            f"{name}: {times[20:].mean() * 1e3:.2f} ms a round; times as fast", fastest / times[20:].mean(), least=least
        )
        target(f"{name}: MB", peak, most=400)


def scale() -> None:
    times, peak = in_fresh_process(round_times, "LowRankThompson", 100_000, 32, 1000)
    target("100,000 x 100,000 items: ms a round", times[20:].mean() * 1e3, most=30)
    target("MB", peak, most=600)
    times, peak = in_fresh_process(round_times, "LowRankThompson", 1_000_000, 32, 100)
    print(f"ten times the items: {times[20:].mean() * 1e3:.0f} ms a round, {peak:.0f} MB")
    (arms, reward), policy, rng = world(1000, 16), pb.LowRankThompson(seed=0), np.random.default_rng(0)
    rows, columns = rng.integers(1000, size=(2, 2000))
    policy.update_many(arms, rows, columns, [reward(arms.pair(*pair)) for pair in zip(rows, columns)])
    match = partial(policy.select_batch, arms, 1000, max_per_left=1, max_per_right=1)
    target("seconds to match 1000 x 1000 one to one", np.median([seconds(match) for _ in range(5)]), most=1)


def long_runs() -> None:
    for name in OURS:
        times = round_times(name, 16, 8, 1_000_000)
        target(
            f"{name}: round 1,000,000 over round 1,000", np.median(times[-1000:]) / np.median(times[500:1500]), most=1.2
        )


def start_up() -> None:
    def python(code: str, cache: str) -> float:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        return seconds(lambda: subprocess.run([sys.executable, "-c", code], env=environment, check=True))

    target("seconds to import pairbandit", python("import pairbandit", ""), most=0.3)
    for policy in ("OFUL(0.1)", "RankOracleUCB(1, 0.1, 100)", "LowRankThompson()"):
        code = f"import numpy as np, pairbandit as pb; pb.{policy}.select(pb.PairArms(np.eye(8), np.eye(8)))"
        with tempfile.TemporaryDirectory() as cache:
            target(f"{policy}: seconds to the first choice ever", python(code, cache), most=20)
            target(f"{policy}: with a warm cache", np.median([python(code, cache) for _ in range(3)]), most=1.5)


if __name__ == "__main__":
    run_parts(paper_task, million_pairs, scale, long_runs, start_up)
