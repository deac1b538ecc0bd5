import numpy as np
import pytest
from support import unit_rows

import pairbandit as pb
from pairbandit.models.low_rank.moments import Moments
from pairbandit.problems import Clicks, Finite, Fixed


def regrets(world, horizon=600, runs=16):
    return np.array([pb.run(pb.LowRankThompson(seed=s), world(s), horizon, seed=s).regret for s in range(runs)])


def final_regrets_in_units(features, rewards):
    def world(seed):
        base = Finite(4, 4, seed=seed)
        left, right = base.arms(0).offer.features
        return Fixed(left * features, right, base.theta * rewards / features, 0.05 * rewards)

    return regrets(world, runs=64)[:, -1] / rewards


@pytest.fixture(scope="module")
def usual():
    return final_regrets_in_units(1, 1)


@pytest.mark.parametrize(("features", "rewards"), [(1e6, 1), (1e-6, 1), (1, 1e6), (1, 1e-6)])
def test_units_do_not_change_the_regret(features, rewards, usual):
    changed = final_regrets_in_units(features, rewards)
    assert abs(changed.mean() - usual.mean()) < 2 * np.sqrt(2 * usual.var() / len(usual))


def partly_explained(seed):
    """Half of the reward's variance belongs to the pair alone."""
    problem = Finite(3, 3, 1, 8, 8, 0.03, seed=seed)
    problem._means += problem._means.std() * np.random.default_rng(seed).standard_normal((8, 8))
    problem._best = problem._means.max()
    return problem


@pytest.mark.parametrize(
    "world",
    [
        lambda seed: Finite(4, 4, 4, noise=0.03, spectrum="equal", seed=seed),
        lambda seed: Finite(noise=0.03, offset=50, seed=seed),
        partly_explained,
    ],
    ids=["full rank", "offset", "partly explained"],
)
def test_it_rarely_sticks_on_a_wrong_pair(world):
    # On the partly explained problem about 1 run in 100 does.
    final_gaps = np.median(np.diff(regrets(world, 2500, 30)[:, -100:]), axis=1)
    assert np.sum(final_gaps > 0.03) <= 1


def logged(count, rng, d=4):
    arms = pb.PairArms(unit_rows(200, d, rng), unit_rows(50, d, rng))
    return arms, rng.integers(200, size=count), rng.integers(50, size=count)


def test_it_learns_the_noise_the_offset_and_each_side_s_effect():
    rng, policy = np.random.default_rng(0), pb.LowRankThompson(seed=0)
    arms, rows, columns = logged(1500, rng)
    x, z = arms.offer.features
    means = 70 + 5 * x[:, :1] - 8 * z[:, 1] + 10 * np.outer(x[:, 2], z[:, 3])
    policy.update_many(arms, rows, columns, means[rows, columns] + 2 * rng.standard_normal(1500))
    guess = policy.predict(arms)
    assert guess.noise_sd == pytest.approx(2, rel=0.1)
    assert np.std(guess.mean - means) < 0.35 and np.mean(abs(guess.mean - means) < 2.5 * guess.sd) > 0.85


def test_clicks_at_half_a_percent_are_learned():
    problem, rng = Clicks(4, 1, 50, rate=0.005, seed=0), np.random.default_rng(0)
    arms, rows, columns = logged(100_000, rng)
    rates = 1 / (1 + np.exp(-problem.bias - arms.left.features @ problem.theta @ arms.right.features.T))
    policy = pb.LowRankThompson("binary", seed=0)
    policy.update_many(arms, rows, columns, rng.random(100_000) < rates[rows, columns])
    guess = policy.predict(arms).mean
    assert guess.mean() == pytest.approx(rates.mean(), rel=0.15)
    assert np.corrcoef(guess.ravel(), rates.ravel())[0, 1] > 0.9


def test_a_binary_reward_must_be_zero_or_one():
    arms, policy = pb.PairArms(np.eye(2), np.eye(2)), pb.LowRankThompson("binary", seed=0)
    with pytest.raises(pb.InvalidInputError, match="0 or 1, not 0.5"):
        policy.update(arms.pair(0, 0), 0.5)
    with pytest.raises(pb.InvalidInputError, match="0 or 1, not 2"):
        policy.update_many(arms, [0, 1], [0, 1], [1, 2])


def test_late_reports_in_any_order_give_the_same_predictions():
    rng, guesses = np.random.default_rng(0), []
    arms, rows, columns = logged(300, rng)
    rewards = arms.left.features[rows, 0] * arms.right.features[columns, 0] + 0.1 * rng.standard_normal(300)
    for order in (np.arange(300), rng.permutation(300)):
        policy = pb.LowRankThompson(half_life=100, seed=0)
        policy.select(arms)
        for index in order:
            policy.update(arms.pair(rows[index], columns[index]), rewards[index], time=index)
        guesses.append(policy.predict(arms).mean)
    np.testing.assert_allclose(*guesses, atol=1e-6)


@pytest.mark.parametrize("make", [pb.LowRankThompson, lambda **rest: pb.OFUL(0.05, exploration=0.5, **rest)])
def test_a_half_life_recovers_from_a_flip_of_theta(make):
    policy, before = make(half_life=100, seed=0), Finite(3, 3, noise=0.05, seed=0)
    pb.run(policy, before, 1500, seed=0)
    regret = pb.run(policy, Fixed(*before.arms(0).offer.features, -before.theta, 0.05), 1500, seed=1).regret
    assert (regret[-1] - regret[-501]) / 500 < 0.05


def test_its_state_stops_growing_with_new_users(tmp_path):
    policy, sizes = pb.LowRankThompson("binary", seed=0), []
    for seed in range(2):
        pb.run(policy, Clicks(3, 1, 10, seed=seed), 5000, seed=0)
        pb.save(policy, tmp_path / "policy")
        sizes.append((tmp_path / "policy").stat().st_size)
    assert sizes[1] < 1.01 * sizes[0]


def test_packed_moments_equal_the_plain_sums_in_new_coordinates():
    rng, moments = np.random.default_rng(0), Moments(3, 4)
    xs, zs, weights, change = rng.random((9, 3)), rng.random((9, 4)), rng.random(9), rng.random((4, 4))
    moments.add_many(xs, zs, weights, 2 * weights)
    moments.change_coordinates(1, change)
    zs = zs @ change.T
    full = np.einsum("n,ni,nk,nj,nl->ikjl", weights, xs, xs, zs, zs)
    np.testing.assert_allclose(moments.gram, full[np.triu_indices(3)][:, *np.triu_indices(4)])
    np.testing.assert_allclose(moments.response, np.einsum("n,ni,nj->ij", 2 * weights, xs, zs))


def test_a_propensity_is_the_rate_of_that_item_in_that_place():
    arms, policy = pb.PairArms([[1.0]], np.eye(4)), pb.LowRankThompson(seed=0)
    policy.update_many(arms, [0] * 8, [0, 1, 2, 3] * 2, [1, 0.8, 0.2, 0, 0.7, 1.1, 0.4, 0.1])
    inverse_chances = np.zeros((2, 4))
    for _ in range(120):
        for place, pair in enumerate(policy.select_batch(arms, 2, propensity=True, floor=0.6)):
            assert pair.propensity >= 0.6 / 4
            inverse_chances[place, pair.right] += 1 / pair.propensity / 120
    np.testing.assert_allclose(inverse_chances, 1, atol=0.6)
    assert inverse_chances.mean() == pytest.approx(1, abs=0.1)
