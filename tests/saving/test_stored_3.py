"""Format 3 of campaigns and policies still opens. Never rewrite a sample once it is released."""

import json
import shutil

import numpy as np
from lab_screen import measured
from support import ROOT

import pairbandit as pb

STORED = ROOT / "tests" / "stored" / "version-3"
ARMS = pb.PairArms([[1, 0], [0.6, 0.8], [-0.28, 0.96]], [[0.8, -0.6], [0, 1], [-0.96, -0.28], [0.6, 0.8]])


def test_a_saved_policy_predicts_as_it_did():
    guess = pb.load(STORED / "kernel-ucb.zip").predict(ARMS)
    np.testing.assert_allclose([guess.mean, guess.sd], json.loads((STORED / "predictions.json").read_text()), atol=1e-4)


def test_a_campaign_with_standards_opens_whole_and_goes_on(tmp_path):
    with pb.Campaign.open(shutil.copy(STORED / "campaign.db", tmp_path)) as campaign:
        assert campaign.results().to_csv(index=False) == (STORED / "campaign-results.csv").read_text()
        assert campaign.controls().to_csv(index=False) == (STORED / "campaign-controls.csv").read_text()
        assert campaign.status() == json.loads((STORED / "campaign-status.json").read_text())
        assert campaign.record(measured(campaign.suggest(3))).added == 3


def test_a_recommender_keeps_its_chances_sizes_and_places():
    policy, expected = pb.load(STORED / "recommender.zip"), json.loads((STORED / "recommender.json").read_text())
    arms = pb.PairArms(pb.Items([{"age": 21}], ["u1"]), pb.Items([{"year": 1991}, {}, {}], ["m1", "m2", "m3"]))
    np.testing.assert_allclose(policy.predict(arms).mean, expected["mean"], rtol=1e-4)
    np.testing.assert_allclose(policy.position_bias, expected["position_bias"])
    assert len(policy.show(arms, 2, now=100)) == 2
