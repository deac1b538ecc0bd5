"""Whatever goes wrong, a campaign holds all of a command's changes or none."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLE, filled, python

import pairbandit as pb
from pairbandit.models.gp import process

resource = pytest.importorskip("resource", reason="these tests use POSIX signals, limits and locks")

KILLER = """
import os, signal, sys, time
import numpy as np, pandas as pd, pairbandit as pb
path, table, rng = sys.argv[1], pd.read_csv(sys.argv[2]), np.random.default_rng(0)
PEEK = os.WEXITED | os.WNOHANG | os.WNOWAIT

def recording():
    if (child := os.fork()) == 0:
        pb.Campaign.open(path).record(table, replicates=True)
        os._exit(0)
    return child

with pb.Campaign.open(path) as campaign:
    campaign.record(table)
started = time.perf_counter()
os.waitpid(recording(), 0)
whole = time.perf_counter() - started
for kill in range(50):
    with pb.Campaign.open(path) as campaign:
        print(campaign.status()["results"], campaign.status()["recordings"])
        while campaign.status()["recordings"] > 1:
            campaign.undo()
    child = recording()
    if kill % 2:  # half of the kills are aimed at the write itself
        while not os.path.exists(path + "-journal") and not os.waitid(os.P_PID, child, PEEK):
            pass
    time.sleep(rng.uniform(0, whole * (0.2 if kill % 2 else 1.2)))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
with pb.Campaign.open(path) as campaign:
    print(len(campaign.results()), campaign.status()["recordings"])
"""
WORKER = """
import sys, pairbandit as pb
with pb.Campaign.open(sys.argv[1]) as campaign:
    for _ in range(5):
        campaign.record(campaign.suggest(4).assign(reward=int(sys.argv[2])))
"""


def many_rows(tmp_path):
    rewards = np.random.default_rng(0).random(5000)
    pd.DataFrame({"left": "S01", "right": "Pd-25C", "reward": rewards}).to_csv(tmp_path / "many.csv", index=False)
    return tmp_path / "many.csv"


def test_fifty_kills_leave_whole_recordings(campaign, tmp_path):
    counts = python(KILLER, tmp_path / "screen.db", many_rows(tmp_path)).splitlines()
    assert len(counts) == 51 and set(counts) == {"5000 1", "10000 2"}
    with closing(sqlite3.connect(tmp_path / "screen.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.fixture
def never_repeating(tmp_path):
    with pb.Campaign.create(tmp_path / "screen.db", *EXAMPLE[:2], repeats=False, seed=0) as campaign:
        yield campaign


def test_four_processes_lose_no_row_and_share_no_pair(never_repeating, tmp_path):
    campaign = never_repeating
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, tmp_path / "screen.db", str(n)]) for n in range(4)]
    assert [worker.wait() for worker in workers] == [0] * 4
    results = campaign.results()
    assert results["reward"].value_counts().tolist() == [20] * 4 and not results.duplicated(["left", "right"]).any()


def test_a_full_disk_changes_nothing(campaign, tmp_path):
    path = tmp_path / "screen.db"
    before = path.read_bytes()

    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20_000,) * 2)

    command = [sys.executable, "-B", "-m", "pairbandit", "record", path, many_rows(tmp_path)]
    done = subprocess.run(command, preexec_fn=fill_the_disk, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "nothing was changed" in done.stderr
    assert campaign.status()["results"] == 0 and path.read_bytes() == before


def test_an_unwritable_or_existing_output_leaves_nothing_pending(campaign, tmp_path):
    (tmp_path / "plate.csv").write_text("results")
    for out in (tmp_path / "missing" / "plate.csv", tmp_path / "plate.csv"):
        with pytest.raises(pb.FileAccessError):
            campaign.suggest(4, out=out)
    assert campaign.status()["pending"] == 0 and (tmp_path / "plate.csv").read_text() == "results"


def test_a_file_that_is_no_campaign_is_left_untouched(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE notes (text)")
    shutil.copy(EXAMPLE[0], tmp_path / "table.csv")
    for path in (tmp_path / "other.db", tmp_path / "table.csv"):
        before = path.read_bytes()
        with pytest.raises(pb.FileFormatError, match="not a pairbandit campaign"):
            pb.Campaign.open(path)
        with pytest.raises(pb.FileAccessError, match="already exists"):
            pb.Campaign.create(path, *EXAMPLE[:2])
        assert path.read_bytes() == before
    assert len(os.listdir(tmp_path)) == 2


def test_a_newer_campaign_asks_for_an_upgrade(campaign, tmp_path):
    with closing(sqlite3.connect(tmp_path / "screen.db")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(pb.FileFormatError, match="version 99.*upgrade"):
        pb.Campaign.open(tmp_path / "screen.db")


LOCK_TAKER = """
import sqlite3, sys
try:
    sqlite3.connect(sys.argv[1], timeout=0).execute("BEGIN IMMEDIATE")
    print("taken")
except sqlite3.OperationalError:
    print("held")
"""


def test_opening_a_campaign_keeps_the_locks_that_the_process_holds(campaign, tmp_path):
    with closing(sqlite3.connect(tmp_path / "screen.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        pb.Campaign.open(tmp_path / "screen.db").close()
        assert python(LOCK_TAKER, tmp_path / "screen.db").strip() == "held"


@pytest.mark.parametrize("cut", [10, 100, 3000, 4096, 9000])
def test_a_file_whose_end_is_cut_off_is_refused(campaign, tmp_path, cut):
    campaign.record(EXAMPLE[2])
    (tmp_path / "cut.db").write_bytes((tmp_path / "screen.db").read_bytes()[:-cut])
    with pytest.raises(pb.FileFormatError, match="damaged"):
        pb.Campaign.open(tmp_path / "cut.db")


def test_a_plate_is_stored_before_it_is_handed_out(campaign, tmp_path):
    killed = "import os, sys, pairbandit as pb; pb.Campaign.open(sys.argv[1]).suggest(4, out=lambda plate: os._exit(0))"
    python(killed, tmp_path / "screen.db")
    assert len(campaign.pending()) == 4


def test_others_can_write_while_a_plate_is_chosen_and_it_keeps_clear_of_theirs(campaign, tmp_path, monkeypatch):
    theirs, fitted = [], process.fitted_kernel
    campaign.record(filled(campaign.suggest(8)))

    def interrupted(*arguments):
        monkeypatch.undo()
        assert python(LOCK_TAKER, tmp_path / "screen.db").strip() == "taken"
        with pb.Campaign.open(tmp_path / "screen.db") as other:
            theirs.append(other.suggest(6))
        return fitted(*arguments)

    monkeypatch.setattr(process, "fitted_kernel", interrupted)
    both = pd.concat([campaign.suggest(6), *theirs])
    assert len(both) == len(campaign.pending()) == 12 and not both.duplicated(["left", "right"]).any()


def test_a_command_that_waits_says_so_and_hears_ctrl_c(campaign, tmp_path):
    with closing(sqlite3.connect(tmp_path / "screen.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        command = [sys.executable, "-m", "pairbandit", "undo", tmp_path / "screen.db"]
        listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job starts out ignoring it
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as waiting:
            assert "Waiting for another program" in waiting.stderr.readline()
            waiting.send_signal(signal.SIGINT)
            assert waiting.wait(60) == 130


def test_threads_can_share_one_campaign(never_repeating):
    campaign = never_repeating
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda number: campaign.record(campaign.suggest(3).assign(reward=number)), range(8)))
    assert len(campaign.results().drop_duplicates(["left", "right"])) == 24


def test_a_name_that_would_mean_something_in_a_uri_is_only_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in ("file:50% #1?.db", f"/{tmp_path}/share.db"):
        with pb.Campaign.create(path, *EXAMPLE[:2]) as campaign:
            assert campaign.status()["left_items"] == 20 and os.path.exists(path)


def test_a_file_of_too_many_results_is_refused_before_it_is_parsed(start, tmp_path):
    (path := tmp_path / "long.csv").write_bytes(b'"never closed\n' + b"x\n" * 2_000_001)
    with pytest.raises(pb.TooLargeError, match="2,000,000 rows"):
        start().record(path)
