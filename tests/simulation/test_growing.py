"""A spec that grows runs only what is new, and gives what a fresh folder would."""

import shutil

import pandas as pd
import pytest
from support import ROOT

import pairbandit as pb
from pairbandit.simulation import engines
from pairbandit.simulation.spec import load_table

STORED = ROOT / "tests" / "stored"
TUNED = {"name": "oful", "grid": {"exploration": [0.1, 5]}}
SPEC = {
    "horizon": 40,
    "repeats": 3,
    "tuning_repeats": 2,
    "problems": ["finite:d1=2,d2=2"],
    "policies": [TUNED, "uniform"],
}


@pytest.fixture
def jobs(monkeypatch):
    done, perform = [], engines.perform
    monkeypatch.setattr(engines, "perform", lambda job: done.append(job) or perform(job))
    return done


@pytest.mark.parametrize(
    ("change", "new_runs"),
    [
        ({"policies": ["linear-ts", "uniform", TUNED]}, 3),
        ({"policies": ["uniform"]}, 0),
        ({"policies": [TUNED | {"label": "mine"}, "uniform"]}, 0),
        ({"policies": [{"name": "oful", "grid": {"exploration": [50, 0.1, 5]}}, "uniform"]}, 2),
        ({"problems": ["finite:d1=3,d2=2", "finite:d1=2,d2=2"]}, 10),
        ({"repeats": 4}, 3),  # the tuning moves on by one instance, and the winner has already met the fourth
        ({"metrics": ["own_policies:last_gap"]}, 10),
    ],
)
def test_only_what_is_new_is_run(tmp_path, jobs, change, new_runs):
    pb.simulate(SPEC, tmp_path / "grown", workers=1)
    jobs.clear()
    grown = pb.simulate(SPEC | change, tmp_path / "grown", workers=1)
    assert len(jobs) == new_runs
    fresh = pb.simulate(SPEC | change, tmp_path / "fresh", workers=1)
    pd.testing.assert_frame_equal(grown.runs().drop(columns="seconds"), fresh.runs().drop(columns="seconds"))
    pd.testing.assert_frame_equal(grown.curves, fresh.curves)
    jobs.clear()
    pb.simulate(SPEC, tmp_path / "grown", workers=1)
    assert not jobs


def test_a_label_cannot_come_to_mean_something_else(tmp_path):
    pb.simulate(SPEC, tmp_path, workers=1)
    before = (tmp_path / "spec.json").read_bytes()
    with pytest.raises(pb.InvalidInputError, match="other problems.*another horizon"):
        pb.simulate(SPEC | {"horizon": 50}, tmp_path, workers=1)
    assert (tmp_path / "spec.json").read_bytes() == before


@pytest.mark.parametrize("version", ["version-1", "version-2"])
def test_a_stored_folder_resumes_whole_and_grows(tmp_path, jobs, version):
    folder, spec = (
        shutil.copytree(STORED / version / "results", tmp_path / "out"),
        load_table(STORED / version / "spec.toml"),
    )
    result = pb.simulate(spec, folder, workers=1)
    for path in (STORED / version / "results").glob("*.csv"):
        before, after = pd.read_csv(path), pd.read_csv(folder / path.name)
        pd.testing.assert_frame_equal(after[before.columns], before)
    assert not jobs and result.summary["simple_regret"].isna().all() == (version == "version-1")
    result = pb.simulate(spec | {"policies": ["uniform", *spec["policies"]]}, folder, workers=1)
    assert {job.policy.name for job in jobs} == {"uniform"} and result.summary["runs"].tolist()[:2] == [2, 2]
    result = pb.simulate(spec | {"metrics": ["simple_regret"]}, folder, workers=1)
    assert result.summary["simple_regret"].notna().all()
