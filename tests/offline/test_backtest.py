import json

import numpy as np
import pandas as pd
import pytest
from own_policies import Slow
from support import EXAMPLE

import pairbandit as pb
from pairbandit.cli import main

YIELDS = pd.read_csv(EXAMPLE[2], index_col=0)


def test_no_pair_is_pulled_twice_and_gaps_are_never_offered():
    gappy = YIELDS.where(np.arange(240).reshape(20, 12) % 8 == 0)
    result = pb.backtest(*EXAMPLE[:2], gappy, ["kernel-ucb", "ro-ucb", "estr-os", "e-falb"], budget=30, batch=7, runs=1)
    for rewards in result.rewards.values():
        assert sorted(rewards[0]) == sorted(gappy.stack().dropna())


def test_a_long_table_and_a_matrix_give_the_same_result():
    long = YIELDS.stack().rename_axis(["left", "right"]).rename("reward").reset_index()
    wide, tall = (pb.backtest(*EXAMPLE[:2], table, "oful", budget=32, runs=2).to_dict() for table in (YIELDS, long))
    assert wide == tall


@pytest.mark.parametrize("goal", ["maximise", "minimise"])
def test_the_paper_s_policy_beats_uniform_on_raw_features_and_rewards(goal):
    result = pb.backtest(*EXAMPLE, "ro-ucb", budget=48, batch=8, runs=6, goal=goal)
    assert result.hits("ro-ucb").sum() > 1.5 * result.hits("uniform").sum()


def test_a_policy_that_ignores_exclusions_is_named():
    with pytest.raises(pb.InvalidInputError, match="Slow chose a pair that was excluded"):
        pb.backtest(*EXAMPLE, {"mine": Slow}, budget=200, runs=1)


def test_the_command_prints_json_and_draws(tmp_path, capsys):
    files = [f"--{name}={path}" for name, path in zip(("left", "right", "outcomes"), EXAMPLE)]
    options = f"--budget 32 --runs 3 --policy oful ro-ucb:rank=1 --json --plot {tmp_path}/hits.svg".split()
    assert main(["backtest", *files, *options]) == 0
    printed, result = json.loads(capsys.readouterr().out), pb.backtest(*EXAMPLE, "oful", budget=32, runs=3)
    assert [row["policy"] for row in printed["policies"]] == ["oful", "ro-ucb:rank=1", "uniform"]
    hits = pd.Series((result.rewards["oful"] >= np.sort(YIELDS.to_numpy().ravel())[-12]).sum(axis=1))
    assert (printed["policies"][0]["hits"], printed["policies"][0]["hits_se"]) == pytest.approx(
        (hits.mean(), hits.sem())
    )
    assert "<svg" in (tmp_path / "hits.svg").read_text()
