import csv
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pandas as pd
import psutil
import pytest
from support import ROOT

import pairbandit as pb

GRID = {"name": "oful", "grid": {"exploration": [0.01, 0.5, 50]}}
SPEC = {
    "horizon": 150,
    "repeats": 4,
    "checkpoints": 10,
    "problems": ["finite:d1=3,d2=3"],
    "policies": [GRID, "uniform"],
}
CLUSTER = """
import sys
from distributed import LocalCluster
with LocalCluster(
    host="127.0.0.1", protocol="tcp", processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None
) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def workers_can_import_own_policies(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)


def regrets(result):
    return result.runs().drop(columns="seconds")


def test_results_do_not_depend_on_the_workers(tmp_path):
    one, two = (pb.simulate(SPEC, tmp_path / str(workers), workers=workers) for workers in (1, 2))
    pd.testing.assert_frame_equal(regrets(one), regrets(two))
    pd.testing.assert_frame_equal(one.curves, two.curves)


def test_the_outputs_summarise_the_reported_runs(tmp_path):
    result = pb.simulate(SPEC, tmp_path, workers=1)
    runs, row = result.runs().query("policy == 'oful'"), result.summary.iloc[0]
    tuning, reported = runs.query("phase == 'tune'"), runs.query("phase == 'report'")["regret"]
    assert (row["setting"], row["tuned_on"]) == (tuning.groupby("setting")["regret"].mean().idxmin(), "other instances")
    assert not set(reported) & set(tuning["regret"])
    assert (row["mean"], row["median"], row["worst"]) == pytest.approx(reported.agg(["mean", "median", "max"]).tolist())
    assert row["high"] - row["mean"] == pytest.approx(3.182 * reported.sem(), rel=1e-3)
    curve = result.curves.query("policy == 'oful'")
    assert len(curve) == 10 and curve["high"].iloc[-1] == pytest.approx(row["high"])
    assert json.loads((tmp_path / "spec.json").read_text())["versions"]["pairbandit"] == pb.__version__
    assert (tmp_path / "regret.png").read_bytes()[1:4] == b"PNG" and (tmp_path / "regret.pdf").exists()


def test_the_paper_s_way_of_tuning_is_labelled(tmp_path):
    result = pb.simulate(SPEC | {"tuning": "same-instances"}, tmp_path, workers=1)
    assert result.summary["tuned_on"].tolist() == ["the same instances", ""]
    assert result.summary["mean"][0] == pytest.approx(result.runs().groupby("setting")["regret"].mean().min())


def test_all_policies_meet_the_same_instances_and_noise(tmp_path):
    spec = SPEC | {"policies": [{"name": "oful", "label": label} for label in "ab"]}
    first, second = pb.simulate(spec, tmp_path, workers=1).summary["mean"]
    assert first == second


def test_a_changed_spec_is_never_mixed_into_old_results(tmp_path):
    pb.simulate(SPEC, tmp_path, workers=1)
    before = (tmp_path / "runs.csv").read_bytes()
    with pytest.raises(pb.InvalidInputError, match="other seed"):
        pb.simulate(SPEC | {"seed": 1}, tmp_path, workers=1)
    assert (tmp_path / "runs.csv").read_bytes() == before


@pytest.mark.parametrize(("name", "cause"), [("Failing", "out of ideas"), ("Crashing", "worker process died")])
def test_a_failing_run_is_reported_and_the_others_go_on(tmp_path, name, cause):
    result = pb.simulate(SPEC | {"repeats": 2, "policies": [f"own_policies:{name}", "uniform"]}, tmp_path, workers=2)
    assert result.summary[["runs", "failed"]].to_numpy().tolist() == [[0, 2], [2, 0]]
    assert cause in result.failures[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"horizn": 5}, "'horizn'.*'horizon'"),
        ({"policies": ["ofull"]}, "'ofull'.*'oful'"),
        ({"policies": [{"name": "oful", "exploraton": 1}]}, "'exploraton'.*'exploration'"),
        ({"policies": [{"name": "oful", "exploration": [1, 2]}]}, "under 'grid'"),
        ({"policies": ["oful", "oful"]}, "two policies"),
        ({"policies": ["no_such_module:Policy"]}, "no_such_module"),
        ({"problems": ["finit"]}, "'finite'"),
        ({"problems": [{"name": "finite", "rank": 9}]}, "cannot have rank 9"),
        ({"repeats": 0}, "repeats"),
        ({"repeats": 10**9}, "limit"),
    ],
)
def test_a_mistake_in_a_spec_is_named_before_anything_runs(tmp_path, change, message):
    with pytest.raises(pb.PairBanditError, match=message):
        pb.simulate(SPEC | change, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def finished_runs(folder):
    try:
        with closing(sqlite3.connect(f"file:{folder}/runs.sqlite?mode=rw", uri=True)) as database:
            return dict(database.execute("SELECT repeat, seconds FROM runs"))
    except sqlite3.OperationalError:
        return {}


def slow_sweep(folder):
    """A spec, and the command that runs it on two workers."""
    spec = folder / "spec.toml"
    spec.write_text('horizon = 20\nrepeats = 24\nproblems = ["finite"]\npolicies = ["own_policies:Slow"]')
    return spec, [sys.executable, "-m", "pairbandit", "simulate", spec, "--out", folder / "out", "--workers", "2"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_sweep_resumes_and_repeats_no_finished_run(tmp_path, stop):
    spec, command = slow_sweep(tmp_path)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while len(finished_runs(tmp_path / "out")) < 3 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.Signals[stop])
        assert b"Traceback" not in process.communicate()[1]
    before = finished_runs(tmp_path / "out")
    assert 3 <= len(before) < 24
    resumed = pb.simulate(spec, tmp_path / "out", workers=1)
    assert before.items() <= finished_runs(tmp_path / "out").items()
    pd.testing.assert_frame_equal(regrets(resumed), regrets(pb.simulate(spec, tmp_path / "whole", workers=1)))


@pytest.mark.skipif(sys.platform == "win32", reason="a virtual environment's launcher stands before the parent")
def test_workers_end_with_their_parent_where_its_id_stays(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import os\nos.getppid = lambda first=os.getppid(): first")  # as Windows
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with subprocess.Popen(slow_sweep(tmp_path)[1], stderr=subprocess.PIPE) as process:
        while not finished_runs(tmp_path / "out") and process.poll() is None:
            time.sleep(0.02)
        children = psutil.Process(process.pid).children()
        process.kill()
        try:
            process.communicate(timeout=60)  # the pipe stays open while any worker lives
        except subprocess.TimeoutExpired:
            for child in children:
                child.kill()
            raise
    assert len(children) >= 2 and len(finished_runs(tmp_path / "out")) < 24


@pytest.mark.parametrize("loss", ["killed", "shut down"])
def test_a_lost_scheduler_is_an_error_and_the_sweep_resumes(tmp_path, loss):
    spec, _ = slow_sweep(tmp_path)
    with subprocess.Popen([sys.executable, "-c", CLUSTER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cluster:
        address = cluster.stdout.readline().decode().strip()

        def lose_it(done, total):
            if done == 3:
                cluster.kill() if loss == "killed" else cluster.stdin.close()

        with pytest.raises(pb.PairBanditError, match=f"lost the Dask scheduler at {address}.*resume"):
            pb.simulate(spec, tmp_path / "out", scheduler=address, progress=lose_it)
    before = finished_runs(tmp_path / "out")
    assert 3 <= len(before) < 24
    assert pb.simulate(spec, tmp_path / "out", workers=1).summary[["runs", "failed"]].to_numpy().tolist() == [[24, 0]]
    assert before.items() <= finished_runs(tmp_path / "out").items()


def test_a_cluster_that_loses_a_worker_gives_the_local_results(tmp_path):
    from distributed import LocalCluster

    spec = SPEC | {"horizon": 20, "repeats": 12, "policies": ["own_policies:Slow", "oful"]}
    with LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        victim = cluster.workers[0].process.process._process.pid

        def kill_one(done, total):
            if done == 3:
                psutil.Process(victim).kill()

        remote = pb.simulate(spec, tmp_path / "remote", scheduler=cluster.scheduler_address, progress=kill_one)
    assert remote.failures == []
    pd.testing.assert_frame_equal(regrets(remote), regrets(pb.simulate(spec, tmp_path / "local", workers=1)))


def test_labels_stay_text(tmp_path):
    pb.simulate(SPEC | {"policies": [{"name": "uniform", "label": r"=1+$\bad$"}]}, tmp_path, workers=1)
    for name in ("runs", "curves", "summary"):
        assert next(csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines()))["policy"] == r"'=1+$\bad$"
