import numpy as np
import pytest
from support import screen

import pairbandit as pb


def trained(shape, count, units=1.0):
    rng, policy = np.random.default_rng(0), pb.KernelUCB(seed=0)
    x, z = rng.standard_normal((shape[0], 2)), rng.standard_normal((shape[1], 3))
    means = 50 + 10 * np.sin(x[:, :1]) * z[:, 0] + 5 * z[:, 1]
    arms, rows, columns = pb.PairArms(x * units, z), *(rng.integers(n, size=count) for n in shape)
    policy.update_many(arms, rows, columns, units * (means[rows, columns] + 2 * rng.standard_normal(count)))
    return policy, arms, means


@pytest.mark.parametrize(("shape", "count"), [((30, 20), 250), ((90, 70), 4000)], ids=["exact", "scalable"])
def test_predictions_are_calibrated_in_the_reward_s_units(shape, count):
    policy, arms, means = trained(shape, count)
    guess = policy.predict(arms)
    assert guess.noise_sd == pytest.approx(2, rel=0.25)
    assert np.std(guess.mean - means) < 0.25 * means.std() and np.mean(abs(guess.mean - means) < 2 * guess.sd) > 0.85
    assert np.mean([means[pair.left, pair.right] for pair in policy.select_batch(arms, 8)]) > np.quantile(means, 0.9)


def test_units_change_nothing_but_the_units():
    (usual, arms, _), (changed, large, _) = trained((12, 9), 50), trained((12, 9), 50, 1e6)
    np.testing.assert_allclose(changed.predict(large).mean / 1e6, usual.predict(arms).mean, rtol=1e-4)


def test_without_features_it_spreads_its_first_batch_and_then_learns_the_items():
    arms, policy = pb.PairArms(pb.Items(None, list("abcdef")), pb.Items(None, range(6))), pb.KernelUCB(seed=0)
    first = policy.select_batch(arms, 12)
    assert sorted(pair.left for pair in first) == sorted(pair.right for pair in first) == sorted([*range(6)] * 2)
    for pair in first:
        policy.update(pair, 10.0 * (pair.left_id == "c"))
    assert policy.select(arms.restrict(exclude=first)).left_id == "c"


def test_it_finds_several_times_uniform_s_hits_on_a_real_screen():
    result = pb.backtest(*screen("deoxyfluorination"), budget=96, runs=3)
    assert result.hits("kernel-ucb").sum() > 2.5 * result.hits("uniform").sum()
