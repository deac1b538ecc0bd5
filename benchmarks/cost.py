"""The time and memory of a campaign's commands when it is large.

Each command runs in a process of its own, as a user would run it. With EARLIER set to the `src` folder of another
checkout, that release runs the same command just before, and the ratio is reported.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import run_parts, target

import numpy as np
import pandas as pd

EARLIER = os.environ.get("EARLIER")


def command(*arguments: object, source: str | None = None, fails: bool = False) -> tuple[float, float]:
    """Its seconds, and its peak memory in GB."""
    started, environment = time.perf_counter(), os.environ | ({"PYTHONPATH": source} if source else {})
    words = [sys.executable, "-m", "pairbandit", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=errors, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        if bool(status) != fails:
            sys.exit(f"{' '.join(words)} ended with {status}: {errors.read()}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def on_a_copy(campaign: Path, verb: str, *options: object, source: str | None = None) -> tuple[float, float]:
    return command(verb, shutil.copy(campaign, campaign.with_stem("copy")), *options, source=source)


def two_lists(folder: Path, shape: tuple[int, int], results: int, aim: str, readouts: tuple[str, ...] = ()) -> Path:
    """A campaign on items with eight features each. The earlier release makes it, if there is one."""
    rng, campaign = np.random.default_rng(0), folder / f"{aim}.db"
    x, z = (rng.standard_normal((size, 8)).round(3) for size in shape)
    for name, side in (("left", x), ("right", z)):
        pd.DataFrame(side).add_prefix("x").add_prefix("i", axis=0).to_csv(folder / f"{name}.csv", index_label="id")
    rows, columns = np.divmod(rng.choice(shape[0] * shape[1], results, replace=False), shape[1])
    rewards = np.sum(x[rows, :2] * z[columns, :2], axis=1) + x[rows, 2] + 0.1 * rng.standard_normal(results)
    table = pd.DataFrame({"left": [f"i{row}" for row in rows], "right": [f"i{column}" for column in columns]})
    for place, readout in enumerate(readouts or ["reward"]):
        table[readout.split(":")[0]] = 50 + 5 * (-1) ** place * rewards + place * z[columns, 3]
    table.to_csv(folder / "results.csv", index=False)
    options = [word for readout in readouts for word in ("--readout", readout)] + ["--aim", aim, "--seed", 0]
    options += ["--target", "i0"] * (aim == "selective")
    command("init", campaign, "--left", folder / "left.csv", "--right", folder / "right.csv", *options, source=EARLIER)
    command("record", campaign, folder / "results.csv", source=EARLIER)
    return campaign


def crossed(folder: Path, aim: str, source: str | None) -> Path:
    """3,000 noisy results among 40 substrates x 12 ligands x 5 bases x 5 solvents, on plates of 96."""
    rng, campaign = np.random.default_rng(0), folder / "crossed.db"
    sizes = {"substrate": 40, "ligand": 12, "base": 5, "solvent": 5}
    truth = 45 + 8 * rng.standard_normal((40, 12, 1, 1)) + 4 * rng.standard_normal((1, 12, 5, 1))
    for axis, size in enumerate(sizes.values()):
        truth = truth + 8 * rng.standard_normal([size if own == axis else 1 for own in range(4)])
    levels = np.unravel_index(rng.choice(truth.size, 3000, replace=False), truth.shape)
    table = pd.DataFrame({name: [f"{name}-{level}" for level in own] for name, own in zip(sizes, levels)})
    table = table.assign(**{"yield": (truth[levels] + 5 * rng.standard_normal(3000)).round(1)})
    table.assign(plate=np.arange(3000) // 96).to_csv(folder / "table.csv", index=False)
    campaign.unlink(missing_ok=True)
    sides = ["--left", "substrate", "--right", "ligand", "--right", "base", "--right", "solvent"]
    options = ["--readout", "yield", "--aim", aim, "--seed", 0]
    command("init", campaign, "--table", folder / "table.csv", *sides, *options, source=source)
    return campaign


def compared(what: str, ours: tuple[float, float], theirs: tuple[float, float] | None, least: float) -> None:
    print(
        f"{what}: {ours[0]:.1f} s, {ours[1]:.2f} GB"
        + (f"; earlier {theirs[0]:.1f} s, {theirs[1]:.2f} GB" if theirs else "")
    )
    if theirs:
        target("times as fast", theirs[0] / ours[0], least=least)


def many_results() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for aim in ("general", "each", "pairs"):
            for words in (["answer"], ["suggest", "-n", 96], *[["best"]] * (aim == "pairs")):
                theirs = on_a_copy(crossed(Path(folder), aim, EARLIER), *words, source=EARLIER) if EARLIER else None
                ours = on_a_copy(crossed(Path(folder), aim, None), *words)
                compared(f"{words[0]} for {aim}", ours, theirs, 5)
                target("GB", ours[1], most=0.8)


def large_plate() -> None:
    with tempfile.TemporaryDirectory() as folder:
        campaign, words = two_lists(Path(folder), (500, 500), 96, "pairs"), ["suggest", "-n", 1536]
        theirs = on_a_copy(campaign, *words, source=EARLIER) if EARLIER else None
        compared("a plate of 1,536 on 250,000 pairs", on_a_copy(campaign, *words), theirs, 2)


def limits() -> None:
    several = ("yield:bounds=0..100", "purity", "mass:at_least=45")
    cases = [((500, 50_000), aim, ("yield:bounds=0..100",)) for aim in ("pairs", "each", "general", "selective")]
    cases += [((50_000, 500), "each", ()), ((5000, 5000), "pairs", several)]
    for shape, aim, readouts in cases:
        with tempfile.TemporaryDirectory() as folder:
            campaign = two_lists(Path(folder), shape, 400, aim, readouts)
            for words in (["answer"], ["suggest", "-n", 96], *[["best"], ["report"]] * (aim == "pairs")):
                taken, peak = on_a_copy(campaign, *words)
                target(f"GB for {words[0]}, {aim}, {len(readouts) or 1} of {shape}, in {taken:.0f} s", peak, most=2)


def refusal() -> None:
    with tempfile.TemporaryDirectory() as folder:
        campaign, file = two_lists(Path(folder), (2000, 2000), 10, "pairs"), Path(folder, "long.csv")
        lines = (f"i{row // 2000},i{row % 2000},{row % 97}.5\n" for row in range(2_000_001))
        file.write_text("left,right,reward\n" + "".join(lines))
        taken, peak = command("record", campaign, file, fails=True)
        target(f"seconds to refuse 2,000,001 results ({peak:.2f} GB)", taken, most=5)


if __name__ == "__main__":
    run_parts(many_results, large_plate, limits, refusal)
