import numpy as np
import plain
import pytest
from support import unit_rows

import pairbandit as pb
from pairbandit.models.low_rank import gaussian
from pairbandit.models.low_rank.tangent import tangent_prior
from pairbandit.problems import Finite, Fixed, FreshArms


def test_each_choice_is_the_best_by_a_fresh_solve_under_the_last_prior(monkeypatch):
    priors = []

    def recorded(*arguments):
        prior = tangent_prior(*arguments)
        priors.append(prior._replace(precision=prior.precision.reshape(20, 20).copy()))
        return prior

    monkeypatch.setattr(gaussian, "tangent_prior", recorded)
    problem, policy, rng = Finite(3, 4, 1, 6, 7, 0.2, seed=0), pb.LowRankUCB(400, seed=0), np.random.default_rng(0)
    arms, cells, rewards = problem.arms(0), [], []
    for index in range(400):
        pair = policy.select(arms if index % 3 else arms.restrict(exclude=[(0, 0)]))
        frames, (precision, freedom, noise) = policy._model._posterior.frames, priors[-1]
        features = np.kron(*(frame.place(side) for frame, side in zip(frames, arms.offer.features)))
        covariance = np.linalg.inv(precision + features[cells].T @ features[cells] / noise)
        means = features @ covariance @ features[cells].T @ rewards / noise
        variances = np.sum(features @ covariance * features, axis=1)
        doubted = noise + 3 * min(1, 1.5 * freedom / max(index, 1)) ** 2 * variances
        scores = plain.closing_scores(means, variances, 400 - index, freedom, doubted)
        cells.append(pair.left * 7 + pair.right)
        assert scores[cells[-1]] >= scores[0 if index % 3 else 1 :].max() - 1e-4, f"round {index}"
        rewards.append(problem.mean_reward(pair) + 0.2 * rng.standard_normal())
        policy.update(pair, rewards[-1])
    assert len(priors) < 100


@pytest.mark.parametrize(("size", "scale", "offset"), [(1, 1, 0), (1e4, 1e-3, 0), (1e-3, 50, 20), (1, 1, 1e6)])
def test_it_learns_in_any_units(size, scale, offset):
    regrets = []
    for seed in range(3):
        world = Finite(4, 4, 1, 12, 12, seed=seed)
        left, right = world.arms(0).offer.features
        problem = Fixed(left * size, right, world.theta * scale / size, 0.05 * scale, offset)
        regrets.append(pb.run(pb.LowRankUCB(seed=seed), problem, 1000, seed=seed).final_regret / scale)
    assert np.median(regrets) < 20


def test_it_follows_arms_that_change():
    regret = pb.run(pb.LowRankUCB(seed=0), FreshArms(4, 4, noise=0.05, seed=0), 600, seed=0).regret
    assert regret[-1] < 15 and regret[-1] - regret[299] < 1


def test_it_recovers_from_a_mistyped_reward():
    problem, policy = Finite(4, 4, noise=0.05, seed=0), pb.LowRankUCB(seed=0)
    pb.run(policy, problem, 100, seed=0)
    policy.update(problem.arms(0).pair(0, 0), 1e6)
    assert pb.run(policy, problem, 500, seed=1).final_regret < 10


def test_it_finds_a_best_pair_that_the_features_hide():
    rng, found = np.random.default_rng(0), 0
    for seed in range(5):
        arms, means = pb.PairArms(unit_rows(6, 1, rng) + rng.random((6, 1)), rng.random((6, 1))), rng.random((6, 6))
        policy = pb.LowRankUCB(seed=seed)
        rows, columns = np.divmod(np.arange(30) % 15 * 2, 6)
        policy.update_many(arms, rows, columns, means[rows, columns] + 0.02 * rng.standard_normal(30))
        for _ in range(300):
            pair = policy.select(arms)
            policy.update(pair, means[pair.left, pair.right] + 0.02 * rng.standard_normal())
        found += means[pair.left, pair.right] > means.max() - 0.03
    assert found == 5


@pytest.mark.parametrize("make", [pb.LowRankUCB, pb.LowRankThompson])
@pytest.mark.parametrize("rank", [0, 1, 3])
def test_theta_and_its_rank_are_shown_in_the_features_own_units(make, rank):
    rng, policy = np.random.default_rng(rank), make(seed=0)
    units, theta = np.array([1, 100, 1, 0.01, 1]), rng.standard_normal((5, rank)) @ rng.standard_normal((rank, 4))
    left, right = rng.standard_normal((40, 5)) + 3, rng.standard_normal((40, 4))
    rows, columns = rng.integers(40, size=(2, 800))
    rewards = 7 + np.sum(left[rows] @ theta * right[columns], axis=1) + 0.1 * rng.standard_normal(800)
    with pytest.raises(pb.InvalidInputError, match="no arms yet"):
        print(policy.estimate)
    policy.update_many(pb.PairArms(left * units, right), rows, columns, rewards)
    assert policy.rank == rank and policy.estimate * units[:, None] == pytest.approx(theta, abs=0.03)


def test_too_many_pairs_are_refused():
    with pytest.raises(pb.TooLargeError, match="LowRankThompson"):
        pb.LowRankUCB().select(pb.PairArms(np.ones((10_000, 1)), np.ones((10_000, 1))))
