"""KernelUCB and campaigns on measured screens."""

import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import (
    TUNING_SEED,
    geometric_mean,
    in_fresh_process,
    in_parallel,
    run_parts,
    screen,
    seconds,
    summary,
    target,
)

import numpy as np
import pandas as pd
from baybe_peer import BEST_SETTING, SETTINGS, baybe_run
from lab import joined
from screen_baselines import Forest, PlainGP

import pairbandit as pb
from pairbandit.ingest.known import KnownScreen, known_screen
from pairbandit.offline.backtest import opening, replay_campaign, replay_screen
from pairbandit.planning.cross_validation import additive_means
from pairbandit.searchspace.question import Question

BUDGETS = {"buchwald_hartwig": 192, "ch_arylation": 160, "ni_borylation": 160, "amidation": 96, "deoxyfluorination": 96}
RIVALS = {"kernel-ucb": lambda seed: pb.KernelUCB(seed=seed), "forest": Forest, "plain GP": PlainGP}


def arms_and_table(name: str) -> tuple[pb.PairArms, np.ndarray]:
    known = known_screen(*screen(name))
    return known.arms, known.values[0]


def hits_on(name: str, budget: int, batch: int, runs: int, rivals: list[str]) -> dict[str, np.ndarray]:
    result = pb.backtest(*screen(name), {key: RIVALS[key] for key in rivals}, budget=budget, batch=batch, runs=runs)
    return {key: result.hits(key).sum(axis=1) for key in result.rewards}


def hits() -> None:
    ratios = {}
    for name, found in zip(BUDGETS, in_parallel(hits_on, ((*case, 16, 60, list(RIVALS)) for case in BUDGETS.items()))):
        ratios[name] = found["kernel-ucb"].mean() / max(found["forest"].mean(), found["plain GP"].mean())
        print(name, {key: summary(runs, np.min) for key, runs in found.items()}, f"ratio {ratios[name]:.2f}")
    target("geometric mean of the ratios", geometric_mean(ratios.values()), least=1.15)
    target("smallest ratio", min(ratios.values()), least=0.95)
    paper = pb.backtest(*screen("buchwald_hartwig"), "ro-ucb", budget=192)
    found = {key: paper.hits(key).sum(axis=1) for key in paper.rewards}
    ratio = found["ro-ucb"].mean() / found["uniform"].mean()
    target(f"ro-ucb on buchwald_hartwig, {summary(found['ro-ucb'], np.min)}, over uniform", ratio, least=5)


def joined_screen(name: str) -> KnownScreen:
    table, left, right = joined(name)
    return known_screen(left, right, None, table=table, readouts="yield")


def beside_baybe(name: str, seed: int, run: int, setting: tuple[str, str]) -> list[float]:
    """Hits of BayBE, of ours and of random wells from one first batch; then the first two's seconds for a batch."""
    known, budget = joined_screen(name), BUDGETS[name]
    first, own_seed = opening(known, 16, seed, run)
    theirs, their_seconds = baybe_run(known, first, budget, own_seed, *setting)
    started = time.process_time()
    ours = replay_campaign(known, Question(), first, budget, own_seed)
    our_seconds = (time.process_time() - started) / (budget // 16 - 1)
    random = replay_screen(pb.Uniform(seed=own_seed), known.arms, known.values[0], first, budget)
    least = np.sort(known.values[0][known.arms.offer.allowed])[-math.ceil(0.05 * len(known.arms))]
    return [
        *(np.sum(known.values[0].flat[cells] >= least) for cells in (theirs, ours, random)),
        their_seconds,
        our_seconds,
    ]


def baybe_tuning() -> None:
    for setting in SETTINGS:
        cases = ((name, TUNING_SEED, run, setting) for name in ("amidation", "deoxyfluorination") for run in range(2))
        found = np.array(in_parallel(beside_baybe, cases))
        print(setting, f"hits {found[:, 0]}, {found[:, 3].mean():.1f} s a batch", flush=True)


def baybe(names: tuple[str, ...] = tuple(BUDGETS)) -> None:
    for name in names:
        found = np.array(in_parallel(beside_baybe, ((name, 0, run, BEST_SETTING) for run in range(6))))
        hits = {key: summary(runs, np.min) for key, runs in zip(("BayBE", "kernel-ucb", "uniform"), found.T)}
        print(name, hits, f"seconds for a batch: {found[:, 3].mean():.2f} and {found[:, 4].mean():.3f}", flush=True)


def unseen() -> None:
    """A screen of another kind, on which no default was chosen. The plain GP does not fit in memory."""
    for found in in_parallel(hits_on, (("pkis2", 960, 96, 8, [rival]) for rival in ("kernel-ucb", "forest"))):
        print("pkis2", {key: summary(runs, np.min) for key, runs in found.items()})


def split(arms: pb.PairArms, shown: int, held: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    pairs = np.column_stack(
        np.divmod(arms.offer.random_cells(min(shown + held, len(arms)), np.random.default_rng(seed)), arms.shape[1])
    )
    return pairs[:shown], pairs[-min(held, len(pairs) - shown) :]


def calibration() -> None:
    for name, budget in BUDGETS.items():
        (arms, table), scores = arms_and_table(name), []
        for seed in range(20):
            (shown, held), policy = split(arms, budget, 1000, seed), pb.KernelUCB(seed=seed)
            policy.update_many(arms, *shown.T, table[*shown.T])
            guess, means = policy.predict(arms), additive_means(shown, table[*shown.T], held)
            miss, spread = (guess.mean - table)[*held.T], np.hypot(guess.sd, guess.noise_sd)[*held.T]
            # The baseline is given the best constant spread, from the held-out pairs themselves.
            plain = np.log(np.mean((means - table[*held.T]) ** 2)) / 2 + 0.5
            scores.append(
                [np.mean(abs(miss) < 1.6449 * spread), np.mean(np.log(spread) + (miss / spread) ** 2 / 2) - plain]
            )
        coverage, excess = np.mean(scores, axis=0)
        target(f"{name}: coverage of 90% intervals", coverage, least=0.85, most=0.95)
        target(f"{name}: log-loss less that of row + column means", excess, most=0)


def kinase_batch(results: int) -> tuple[float, float, float]:
    (arms, table), policy = arms_and_table("pkis2"), pb.KernelUCB(seed=0)
    shown, held = split(arms, 50_000, 5000, 0)
    shown = shown[:results]
    taken = seconds(lambda: policy.update_many(arms, *shown.T, table[*shown.T]))
    taken += seconds(lambda: policy.select_batch(arms.restrict(exclude=shown), 96))
    guesses = policy.predict(arms).mean[*held.T], additive_means(shown, table[*shown.T], held)
    return taken, *(float(np.sqrt(np.mean((guess - table[*held.T]) ** 2))) for guess in guesses)


def kinases() -> None:
    errors = []
    for results, most_seconds, most_mb in ((2000, 10, 1000), (50_000, 60, 2000)):
        (taken, error, plain), peak = in_fresh_process(kinase_batch, results)
        target(f"seconds for a batch of 96 after {results:,} results", taken, most=most_seconds)
        target("MB", peak, most=most_mb)
        target("held-out error", error, most=min([plain, *errors]))
        errors.append(error)


def campaign_and_policy(name: str, seed: int) -> tuple[int, int]:
    arms, table = arms_and_table(name)
    first, threshold = arms.offer.random_cells(16, np.random.default_rng(seed)), np.nanquantile(table, 0.95)

    def named(rows: np.ndarray, columns: np.ndarray) -> pd.DataFrame:
        ids = {"left": np.array(arms.left.ids)[rows], "right": np.array(arms.right.ids)[columns]}
        return pd.DataFrame(ids | {"reward": table[rows, columns]})

    with (
        tempfile.TemporaryDirectory() as folder,
        pb.Campaign.create(Path(folder, "c.db"), *screen(name)[:2], seed=seed) as campaign,
    ):
        campaign.forbid(named(*np.nonzero(np.isnan(table))))
        campaign.record(named(*np.divmod(first, arms.shape[1])))
        for _ in range(BUDGETS[name] // 16 - 1):
            plate = campaign.suggest(16)
            campaign.record(named(plate["left"].map(arms.left.row_of), plate["right"].map(arms.right.row_of)))
        found = int((campaign.results().drop_duplicates(["left", "right"])["reward"] >= threshold).sum())
    return found, int(
        np.sum(table.flat[replay_screen(pb.KernelUCB(seed=seed), arms, table, first, BUDGETS[name])] >= threshold)
    )


def campaigns() -> None:
    for name in BUDGETS:
        ours, replayed = np.transpose(in_parallel(campaign_and_policy, ((name, seed) for seed in range(8))))
        error = replayed.std(ddof=1) / np.sqrt(len(replayed))
        target(f"{name}: a campaign's {ours.mean():.1f} hits, less KernelUCB's", (ours - replayed).mean(), least=-error)
    with tempfile.TemporaryDirectory() as folder:
        path, (left, right, outcomes) = Path(folder, "c.db"), screen("buchwald_hartwig")
        with pb.Campaign.create(path, left, right) as campaign:
            campaign.record(pd.read_csv(outcomes).sample(176, random_state=0))
        for arguments, most in ((["--help"], 0.5), (["status", path], 0.5), (["suggest", path, "-n", "16"], 3)):
            command = [sys.executable, "-m", "pairbandit", *arguments]
            times = [seconds(lambda c=command: subprocess.run(c, capture_output=True, check=True)) for _ in range(3)]
            target(f"seconds for {arguments[0]}", np.median(times), most=most)


if __name__ == "__main__":
    run_parts(hits, baybe_tuning, baybe, unseen, calibration, kinases, campaigns)
