"""Campaigns without sides, with ranges and mixtures, on pairs from one list, and on libraries too large to list.

Each runs as a user's would, with default settings, beside BayBE at its defaults and beside random choice.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from harness import data, in_fresh_process, in_parallel, run_parts, seconds, target

import baybe_spaces
import numpy as np
import pandas as pd
from search_problems import (
    BATCH,
    BATCHES,
    FUNCTIONS,
    HELD_OUT_POOLS,
    MINIMISED,
    NOISE,
    TUNED_POOLS,
    cell_lines,
    drug_pairs,
    pool,
    pool_gap,
)

import pairbandit as pb

#: BayBE takes a minute or more for a run on a function, so it gets fewer runs.
RUNS, FUNCTION_RUNS, BAYBE_POOL_RUNS, BAYBE_FUNCTION_RUNS = 50, 24, 8, 8


def with_error(values: Iterable[float], digits: int = 3) -> str:
    runs = np.array(list(values), float)
    return f"{runs.mean():.{digits}f} ({runs.std(ddof=1) / np.sqrt(len(runs)):.{digits}f})"


def campaign_run(
    measure: Callable[[pd.DataFrame], pd.DataFrame], batches: int, size: int, answers: bool = False, **design
) -> tuple[pd.DataFrame, float, list[pd.DataFrame]]:
    """Return the trials with their results, the processor seconds for a batch, and the answer after each batch."""
    trials, spent, given = [], 0.0, []
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore"),
        pb.Campaign.create(Path(folder, "run.db"), **design) as campaign,
    ):
        for _ in range(batches):
            started = time.process_time()
            trials.append(measure(campaign.suggest(size)))
            campaign.record(trials[-1])
            spent += time.process_time() - started
            given += [campaign.answer()] if answers else []
    return pd.concat(trials), spent / batches, given


def looked_up(table: pd.DataFrame) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """Return a function that fills a plate's last column in from the table's."""
    factors, readout = list(table.columns[:-1]), table.columns[-1]
    numbers = dict.fromkeys(table[factors].select_dtypes("number"), float)
    return lambda plate: plate.drop(columns=readout).astype(numbers).merge(table.astype(numbers), on=factors)


def on_pool(name: str, seed: int) -> np.ndarray:
    table = pool(name)
    readout = pb.Readout(table.columns[-1], "minimise" if name in MINIMISED else "maximise")
    trials, _, _ = campaign_run(
        looked_up(table), BATCHES, BATCH, table=table, factors=list(table.columns[:-1]), readouts=readout,
        only_seen=True, levels_only=True, repeats=False, seed=seed,
    )  # fmt: skip
    assert len(trials) == BATCHES * BATCH
    return trials[readout.name].to_numpy()


def pools() -> None:
    print("The gap to the best candidate after 10 batches of 5, where the mean candidate's is 1.")
    rng, gaps = np.random.default_rng(0), {}
    for name in (*TUNED_POOLS, *HELD_OUT_POOLS):
        values, runs = pool(name).iloc[:, -1].to_numpy(), RUNS if name == "direct_arylation" else RUNS // 2
        peer = in_parallel(baybe_spaces.on_pool, [(name, seed) for seed in range(BAYBE_POOL_RUNS)])
        found = {
            "ours": in_parallel(on_pool, [(name, seed) for seed in range(runs)]),
            "BayBE": [np.array(trials[pool(name).columns[-1]]) for trials, _ in peer],
            "random": [rng.choice(values, BATCHES * BATCH, replace=False) for _ in range(2000)],
        }
        gaps[name] = {method: [pool_gap(name, run) for run in own] for method, own in found.items()}
        print(f"{name}: " + ", ".join(f"{method} {with_error(own)}" for method, own in gaps[name].items()), flush=True)
        if name == "direct_arylation":
            best = {method: np.max(own, axis=1) for method, own in found.items()}
            print("  the best yield: " + ", ".join(f"{method} {with_error(own, 1)}" for method, own in best.items()))
            target("  the mean best yield", best["ours"].mean(), least=99)
            target("  the share of runs that reach 99", np.mean(best["ours"] >= 99), least=0.85)
    for title, names in (("tuned on", TUNED_POOLS), ("held out", HELD_OUT_POOLS), ("all", gaps)):
        means = {method: np.mean([np.mean(gaps[name][method]) for name in names]) for method in found}
        errors = {
            method: np.sqrt(sum(np.var(gaps[n][method], ddof=1) / len(gaps[n][method]) for n in names)) / len(names)
            for method in found
        }
        print(f"{title}: " + ", ".join(f"{method} {means[method]:.3f} ({errors[method]:.3f})" for method in means))
        target(f"{title}, over random choice", means["ours"] / means["random"], most=0.5)
        target(f"{title}, over BayBE", means["ours"] / means["BayBE"], most=1)


def on_function(name: str, is_noisy: bool, seed: int, answers: bool = False):
    function, rng = FUNCTIONS[name], np.random.default_rng(seed)
    factors = {title: pb.Range(*ends) for title, ends in function.ranges.items()} | function.categories
    factors |= {"blend": pb.Mixture(function.parts)} if function.parts else {}

    def measure(plate: pd.DataFrame) -> pd.DataFrame:
        return plate.assign(y=function.measured(plate, is_noisy, rng))

    return campaign_run(
        measure, 2 * BATCHES if answers else BATCHES, BATCH, answers, factors=factors, readouts="y", seed=seed
    )


def functions() -> None:
    print(f"The gap of the best setting tried in 10 batches of 5. Noise has an sd of {NOISE} of the mean gap.")
    rng = np.random.default_rng(0)
    for name, function in FUNCTIONS.items():
        blind = [function.gap(function.random(BATCHES * BATCH, rng)) for _ in range(500)]
        for is_noisy in (False, True):
            ours = in_parallel(on_function, [(name, is_noisy, seed) for seed in range(FUNCTION_RUNS)])
            peer = in_parallel(baybe_spaces.on_function, [(name, is_noisy, s) for s in range(BAYBE_FUNCTION_RUNS)])
            own, theirs = ([function.gap(pd.DataFrame(run[0])) for run in runs] for runs in (ours, peer))
            times = [np.mean([run[1] for run in runs]) for runs in (ours, peer)]
            title = name + ", noisy" * is_noisy
            print(
                f"{title}: ours {with_error(own)}, median {np.median(own):.3f}, in {times[0]:.2f} s a batch; "
                f"BayBE {with_error(theirs)}, median {np.median(theirs):.3f}, in {times[1]:.2f} s; "
                f"random {with_error(blind)}"
            )
            target(f"  {title}, our gap less BayBE's", np.mean(own) - np.mean(theirs), most=0)
            target(f"  {title}, our time over BayBE's", times[0] / times[1], most=0.2)


def verdicts() -> None:
    """How often an answer on the noisy functions is sure and wrong, or says to stop too soon, in 20 batches of 5."""
    rows = []
    for name, function in FUNCTIONS.items():
        for seed, (_, _, answers) in enumerate(in_parallel(on_function, [(name, True, s, True) for s in range(12)])):
            for answer in answers:
                truth, first = float(function.value(answer[:1])[0]), answer.iloc[0]
                facts = {"is_close": function.best - truth <= answer.attrs["tolerance"], "run": (name, seed)}
                facts["holds"] = first["low"] <= truth <= first["high"]
                rows.append(facts | {key: answer.attrs[key] for key in ("confidence", "stop", "verdict")})
    table = pd.DataFrame(rows)
    print(f"{len(table)} answers. The leader's 90% interval held in {table['holds'].mean():.0%}.")
    for band, own in table.groupby(pd.cut(table["confidence"], [-1, 0.2, 0.5, 0.9, 1]), observed=True):
        print(f"  confidence {band}: {len(own)} answers, of which {own['is_close'].mean():.0%} were within tolerance")
    for verdict, own in table[table["stop"]].groupby("run").head(1).groupby("verdict"):
        print(f"  a run first stopped as {verdict} {len(own)} times, {own['is_close'].mean():.0%} within tolerance")


def on_drug_pairs(cell_line: str, seed: int) -> np.ndarray:
    """Return the synergies that 6 plates of 16 find. Pairs that were never measured are forbidden."""
    table, drugs = drug_pairs(cell_line), data("drug_pairs/drugs.csv")
    names = pd.read_csv(drugs)["id"]
    both_ways = pd.concat([table, table.rename(columns={"left": "right", "right": "left"})])
    every = names.rename("left").to_frame().merge(names.rename("right"), how="cross").query("left < right")
    unknown = every.merge(table, how="left").query("synergy != synergy")[["left", "right"]]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "run.db")
        with pb.Campaign.create(path, drugs, symmetric=True, readouts="synergy", repeats=False, seed=seed) as campaign:
            campaign.forbid(unknown)
            for _ in range(6):
                campaign.record(looked_up(both_ways)(campaign.suggest(16)))
            return campaign.results()["synergy"].to_numpy()


def pairs_from_one_list() -> None:
    print("Pairs in the best 5% among 96 wells, over the number that random wells find.")
    ours, theirs = [], []
    peer = in_parallel(baybe_spaces.on_drug_pairs, [(line, 0) for line in cell_lines()])
    for line, (trials, _) in zip(cell_lines(), peer):
        values = drug_pairs(line)["synergy"].to_numpy()
        least = np.sort(values)[-int(np.ceil(0.05 * len(values)))]
        by_chance = 96 * np.mean(values >= least)
        ours.append(
            [np.sum(run >= least) / by_chance for run in in_parallel(on_drug_pairs, [(line, s) for s in range(12)])]
        )
        theirs.append(np.sum(np.array(trials["synergy"]) >= least) / by_chance)
        print(f"{line}: ours {with_error(ours[-1], 2)}, BayBE {theirs[-1]:.2f} in one run", flush=True)
    print(f"all: ours {with_error(np.mean(ours, axis=0), 2)}, BayBE {with_error(theirs, 2)}")
    target("hits over random wells'", np.mean(ours), least=3.7)


def make_library(path: Path, compounds: int) -> None:
    """Start a campaign of compounds with 16 descriptors and 10,000 conditions, with 400 results of random pairs."""
    rng = np.random.default_rng(0)
    left = pd.DataFrame(rng.standard_normal((compounds, 16)).round(3)).add_prefix("d")
    right = pd.DataFrame(rng.standard_normal((10_000, 6)).round(3)).add_prefix("c")
    rows, columns = rng.choice(compounds, 400, replace=False), rng.choice(10_000, 400, replace=False)
    values = library_truth(left.to_numpy()[rows], right.to_numpy()[columns]) + 0.2 * rng.standard_normal(400)
    left.insert(0, "compound", [f"C{row}" for row in range(compounds)])
    right.insert(0, "condition", [f"K{row}" for row in range(10_000)])
    with pb.Campaign.create(path, left, right, readouts="activity", seed=0) as campaign:
        names = {"compound": left["compound"].to_numpy()[rows], "condition": right["condition"].to_numpy()[columns]}
        campaign.record(pd.DataFrame(names | {"activity": values}))


def library_truth(compounds: np.ndarray, conditions: np.ndarray) -> np.ndarray:
    return compounds[:, 0] + 0.7 * compounds[:, 1] + 0.7 * conditions[:, 0] + 0.5 * compounds[:, 2] * conditions[:, 1]


def library_plate(path: Path) -> float:
    """Plan a plate, and return the mean true value of its pairs. A random pair has 0, with an sd of 1.5."""
    with pb.Campaign.open(path) as campaign:
        plate, factors = campaign.suggest(wells=96), campaign.space().factors
    sides = [own.features[[int(name[1:]) for name in plate[own.name]]] for own in factors]
    return float(library_truth(*sides).mean())


def library() -> None:
    for compounds, times in ((200_000, 1), (2_000_000, 10)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "library.db")
            making = seconds(partial(in_fresh_process, make_library, path, compounds))
            started = time.perf_counter()
            value, peak = in_fresh_process(library_plate, path)
            spent = time.perf_counter() - started
            command = [sys.executable, "-m", "pairbandit", "status", path]
            status = seconds(partial(subprocess.run, command, capture_output=True, check=True))
        print(f"{compounds:,} compounds: made in {making:.0f} s, status in {status:.1f} s, true mean {value:.1f}")
        target("  seconds for a plate of 96, start-up included", spent, most=10 * times)
        target("  peak MB", peak, most=2000 * times)


if __name__ == "__main__":
    run_parts(pools, functions, verdicts, pairs_from_one_list, library)
