import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import EXAMPLE

import pairbandit as pb


@pytest.mark.parametrize("kind", [pb.problems.Finite, pb.problems.FreshArms, pb.problems.Sphere, pb.problems.Matrices])
def test_a_given_spectrum_is_theta_s(kind):
    problem = kind(4, 4, spectrum=[0.5, 2, 0.1], seed=0)
    assert np.linalg.svd(problem.theta)[1] == pytest.approx([2, 0.5, 0.1, 0]) and problem.known["rank"] == 3
    with pytest.raises(pb.InvalidInputError, match="3 values, but the rank is 2"):
        kind(4, 4, 2, spectrum=[1, 1, 1])


def test_heavy_tailed_noise_is_student_s_with_the_stated_sd():
    class Listening(pb.Uniform):
        def update(self, pair, reward):
            rewards.append(reward)

    rewards = []
    pb.run(Listening(), pb.problems.Fixed([[1]], [[1]], [[0]], noise=2, student_t=3), 5000, seed=0)
    assert stats.kstest(rewards, stats.t(3, scale=2 / stats.t(3).std()).cdf).pvalue > 0.01
    with pytest.raises(pb.InvalidInputError, match="above 2"):
        pb.problems.Finite(student_t=2)


def test_a_flat_table_offers_what_was_measured_and_can_be_minimised():
    table = pd.DataFrame({"drug": list("aabbb"), "dish": list("xyxxz"), "IC50": [5, 3, 1, 2, 9]})
    problem = pb.problems.Measured("drug", "dish", table=table, reward_column="IC50", goal="minimise")
    arms = problem.arms(0)
    assert len(arms) == 4 and problem.best_reward() == -1.5 and problem.mean_reward(arms.pair("a", "y")) == -3


def test_a_spec_finds_measured_tables_beside_it_and_notices_a_change(tmp_path):
    left, right, outcomes = (shutil.copy(path, tmp_path) and path.name for path in EXAMPLE)
    (tmp_path / "spec.toml").write_text(
        f'horizon = 200\nrepeats = 2\npolicies = ["low-rank-ucb", "oful", "uniform"]\n[[problems]]\nname = "measured"\n'
        f'left = "{left}"\nright = "{right}"\noutcomes = "{outcomes}"\nnoise = 2'
    )
    ours, oful, uniform = pb.simulate(tmp_path / "spec.toml", tmp_path / "out", workers=1).summary["mean"]
    assert max(ours, oful) < 0.6 * uniform
    pd.read_csv(EXAMPLE[2], index_col=0).mul(2).to_csv(tmp_path / outcomes)
    with pytest.raises(pb.InvalidInputError, match="another outcomes"):
        pb.simulate(tmp_path / "spec.toml", tmp_path / "out", workers=1)
