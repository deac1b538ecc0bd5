"""Files of every released format version still open. Never rewrite a sample: add one for a new version."""

import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLE, ROOT

import pairbandit as pb

STORED = ROOT / "tests" / "stored" / "version-1"
NAMES = list(json.loads((STORED / "choices.json").read_text()))
#: The means and sds that each policy predicted, over these arms, in the release that saved it.
PREDICTIONS = json.loads((STORED / "predictions.json").read_text())
ARMS = pb.PairArms([[1, 0], [0.6, 0.8], [-0.28, 0.96]], [[0.8, -0.6], [0, 1], [-0.96, -0.28], [0.6, 0.8]])


def unpacked(name, folder):
    with zipfile.ZipFile(STORED / "objects.zip") as archive:
        return pb.load(archive.extract(name, folder))


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_policy_goes_on(name, tmp_path):
    policy = unpacked(name, tmp_path)
    arms = ARMS if "finite_arms" in policy.capabilities else pb.SphereArms(2, 2)
    if name in PREDICTIONS:
        guess = policy.predict(arms)
        np.testing.assert_allclose([guess.mean, guess.sd], PREDICTIONS[name], atol=1e-6)
    assert np.isfinite(pb.run(policy, Stand(arms), 30, seed=0).final_regret)


class Stand:
    noise, binary = 0.5, True

    def __init__(self, arms):
        self.arms = lambda round: arms

    def mean_reward(self, pair):
        return (1 + pair.x @ pair.z) / 2

    def best_reward(self):
        return 1.0


def test_a_saved_encoding_still_encodes(tmp_path):
    items = pb.Items.from_table(EXAMPLE[1], like=unpacked("encoding", tmp_path))
    assert items.features[0].tolist() == [0, 0, 0, 1, 25]


def test_a_campaign_opens_whole_and_goes_on(tmp_path):
    with pb.Campaign.open(shutil.copy(STORED / "campaign.db", tmp_path)) as campaign:
        assert campaign.results().to_csv(index=False) == (STORED / "campaign-results.csv").read_text()
        status, then = campaign.status(), json.loads((STORED / "campaign-status.json").read_text())
        assert status["best"].pop("levels") == {side: then["best"][side] for side in ("left", "right")}
        assert status.items() >= then.items()
        campaign.add(right=pd.DataFrame({"id": ["new"], "catalyst": "Pd", "temperature": 40}))
        assert campaign.record(campaign.suggest(3).assign(reward=1)).added == 3
