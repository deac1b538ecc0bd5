"""Format 2 of campaigns and policies, and format 1 of the service's store, still open. Never rewrite a sample."""

import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from lab_screen import measured
from support import ROOT

import pairbandit as pb

STORED = ROOT / "tests" / "stored" / "version-2"
PREDICTIONS = json.loads((STORED / "predictions.json").read_text())
LEFT, RIGHT = [[1, 0], [0.6, 0.8], [-0.28, 0.96]], [[0.8, -0.6], [0, 1], [-0.96, -0.28], [0.6, 0.8]]
with zipfile.ZipFile(STORED / "objects.zip") as objects:
    NAMES = objects.namelist()


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_policy_predicts_as_it_did_and_goes_on(name, tmp_path):
    with zipfile.ZipFile(STORED / "objects.zip") as archive:
        policy = pb.load(archive.extract(name, tmp_path))
    arms = pb.PairArms(LEFT, RIGHT) if "finite_arms" in policy.capabilities else pb.SphereArms(2, 2)
    if name.startswith("recommender"):
        arms = pb.PairArms(pb.Items(LEFT, ["a", "b", "c"]), pb.Items(RIGHT, range(4)))
    if name in PREDICTIONS:
        guess = policy.predict(arms)
        np.testing.assert_allclose([guess.mean, guess.sd], PREDICTIONS[name], atol=1e-4)
    policy.update(pair := policy.select(arms), 1.0)
    assert np.isfinite(pair.x).all()


def test_a_campaign_with_factors_opens_whole_and_goes_on(tmp_path):
    with pb.Campaign.open(shutil.copy(STORED / "campaign.db", tmp_path)) as campaign:
        assert campaign.results().to_csv(index=False) == (STORED / "campaign-results.csv").read_text()
        assert campaign.pending().to_csv(index=False) == (STORED / "campaign-pending.csv").read_text()
        assert campaign.status() == json.loads((STORED / "campaign-status.json").read_text())
        assert campaign.record(measured(campaign.suggest(3), ("yield", "cost"))).added == 3


def test_an_upgraded_campaign_keeps_its_choice_of_repeats_and_takes_standards(tmp_path):
    with pb.Campaign.open(shutil.copy(STORED / "campaign.db", tmp_path)) as campaign:
        plate = campaign.suggest(wells=24, controls="A1")
        assert campaign.status()["repeats"] is False and plate.attrs["repeats"] == 0
        campaign.record(pd.DataFrame({"well": ["A1", "A2"], "yield": [50, 40]}), batch=campaign.status()["batches"])
        assert campaign.controls()["value"].tolist() == [50]
