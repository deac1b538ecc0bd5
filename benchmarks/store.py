"""That a campaign loses nothing when its writers are killed, or are many. Linux only."""

import logging
import os
import signal
import sqlite3
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from harness import in_parallel, run_parts, target

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import pairbandit as pb

PLATE = 8


def new_campaign(path: Path) -> None:
    lists = [pd.DataFrame({"id": [f"{side}{number}" for number in range(60)]}) for side in "ab"]
    pb.Campaign.create(path, *lists, policy="uniform").close()


def write_until_killed(path: Path, pipe: int, first: int) -> None:
    """Each plate has a value of its own, which is sent down the pipe once it is acknowledged."""
    with pb.Campaign.open(path) as campaign:
        for value in range(first, first + 100):
            campaign.record(campaign.suggest(PLATE).assign(reward=value))
            os.write(pipe, b"%d " % value)


def kill_a_writer(path: Path, first: int, rng: np.random.Generator) -> tuple[list[int], bool]:
    """The values that it acknowledged, and whether it died within a write."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            write_until_killed(path, writer, first)
        finally:
            os._exit(1)
    os.close(writer)
    time.sleep(rng.uniform(0, 0.08))
    journal, give_up = Path(f"{path}-journal"), time.monotonic() + rng.integers(2)  # half are aimed at a write
    while not journal.exists() and time.monotonic() < give_up:
        pass
    os.kill(child, signal.SIGKILL)
    assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "the writer failed by itself"
    with os.fdopen(reader) as values:
        return list(map(int, values.read().split())), journal.exists()


def faults(path: Path, acknowledged: list[int]) -> int:
    """Plates that were lost, stored in part or given a pair twice, and damage."""
    with pb.Campaign.open(path) as campaign:
        results, pending = campaign.results(), campaign.pending()
    with closing(sqlite3.connect(path)) as database:
        is_damaged = database.execute("PRAGMA integrity_check").fetchall() != [("ok",)]
    sizes, twice = results["reward"].value_counts(), pd.concat([results, pending]).duplicated(["left", "right"]).sum()
    return (
        len(set(acknowledged) - set(sizes.index))
        + (sizes != PLATE).sum()
        + (len(pending) % PLATE > 0)
        + twice
        + is_damaged
    )


def twenty_kills(seed: int) -> tuple[int, int, int]:
    found, within, acknowledged, rng = 0, 0, [], np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        new_campaign(path := Path(folder, "c.db"))
        for kill in range(20):
            values, was_writing = kill_a_writer(path, 100 * kill, rng)
            acknowledged += values
            found, within = found + faults(path, acknowledged), within + was_writing
    return found, within, len(acknowledged)


def kills() -> None:
    found, within, plates = np.sum(in_parallel(twenty_kills, ((seed,) for seed in range(50))), axis=0)
    target(
        f"faults after 1,000 kills, {within} of them within a write, with {plates:,} plates acknowledged", found, most=0
    )


def write_in_threads(path: Path, process: int) -> list[int]:
    """Half of the plates go through one shared connection, and half through their own."""

    logging.getLogger("pairbandit").setLevel(logging.ERROR)  # each wait would be announced

    def one_plate(value: int) -> int:
        with pb.Campaign.open(path) as own:
            campaign = own if value % 2 else shared
            campaign.record(campaign.suggest(PLATE).assign(reward=value))
        return value

    with pb.Campaign.open(path) as shared, ThreadPoolExecutor(4) as threads, warnings.catch_warnings(action="ignore"):
        return list(threads.map(one_plate, range(40 * process, 40 * process + 40)))


def writers() -> None:
    with tempfile.TemporaryDirectory() as folder:
        new_campaign(path := Path(folder, "c.db"))
        done = Parallel(8)(delayed(write_in_threads)(path, process) for process in range(8))
        values = [value for own in done for value in own]
        target(f"faults after {len(values)} plates from 8 processes of 4 threads", faults(path, values), most=0)


if __name__ == "__main__":
    run_parts(kills, writers)
