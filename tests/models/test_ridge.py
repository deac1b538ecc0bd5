import copy

import numpy as np
import plain
import pytest
from support import unit_rows

import pairbandit as pb


def world(count):
    rng = np.random.default_rng(0)
    arms = pb.PairArms(unit_rows(6, 3, rng), unit_rows(7, 4, rng))
    return arms, rng.integers(6, size=count), rng.integers(7, size=count), rng.standard_normal(count)


def assert_solves(policy, arms, rows, columns, rewards, weights=1.0):
    features, cells = plain.features_of(arms), rows * 7 + columns
    counts, sums = (np.bincount(cells, weights * values, 42) for values in (np.ones(len(cells)), rewards))
    inverse, guess = np.linalg.inv(np.eye(12) + features.T * counts @ features), policy.predict(arms)
    np.testing.assert_allclose(guess.mean.ravel(), features @ inverse @ features.T @ sums, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(guess.sd.ravel(), 0.1 * np.sum(features @ inverse * features, 1) ** 0.5, rtol=1e-6)


def test_a_million_updates_agree_with_a_direct_solve():
    (arms, rows, columns, rewards), policy = world(1_000_000), pb.OFUL(0.1, seed=0)
    pairs = [arms.pair(*divmod(cell, 7)) for cell in range(42)]
    for index, (cell, reward) in enumerate(zip((rows * 7 + columns).tolist(), rewards.tolist())):
        if index % 100 == 0:
            policy.select(arms)  # so that the table of widths is kept and updated
        policy.update(pairs[cell], reward)
    assert_solves(policy, arms, rows, columns, rewards)


def test_one_call_single_rows_and_shuffled_rows_agree():
    arms, *results = world(500)
    bulk, single, shuffled, reports = pb.OFUL(0.1), pb.OFUL(0.1), pb.OFUL(0.1), []
    bulk.update_many(arms, *results, progress=lambda done, total: reports.append((done, total)))
    shuffled.update_many(arms, *(values[np.random.default_rng(0).permutation(500)] for values in results))
    for row, column, reward in zip(*results):
        single.update(arms.pair(row, column), reward)
    for policy in (bulk, single, shuffled):
        assert_solves(policy, arms, *results)
    assert reports[-1] == (500, 500)


def test_a_half_life_weighs_late_reports_by_the_time_of_their_choice():
    (arms, *results), policy = world(200), pb.OFUL(0.1, half_life=30)
    times = np.random.default_rng(1).uniform(0, 100, 200)
    for row, column, reward, time in zip(*results, times):
        policy.update(arms.pair(row, column), reward, time=time)
    assert_solves(policy, arms, *results, 0.5 ** ((times.max() - times) / 30))
    with pytest.raises(pb.InvalidInputError, match="time= with every result"):
        policy.update(arms.pair(0, 0), 1.0)


@pytest.mark.parametrize(("d1", "d2", "rank"), [(6, 6, 2), (6, 6, 3), (9, 3, 2), (3, 8, 1)])
def test_the_oracle_fits_as_well_as_the_true_theta(d1, d2, rank):
    as_good = []
    for seed in range(8):
        problem, rng = pb.problems.Finite(d1, d2, rank, noise=0.05, seed=seed), np.random.default_rng(seed)
        policy, features, rewards = pb.RankOracleUCB(rank, 0.05, 200, exploration=0.3, seed=seed), [], []
        for _ in range(200):
            pair = policy.select(problem.arms(0))
            features.append(np.kron(pair.x, pair.z))
            rewards.append(problem.mean_reward(pair) + 0.05 * rng.standard_normal())
            policy.update(pair, rewards[-1])
            ours, true = (np.sum((features @ t.ravel() - rewards) ** 2) for t in (policy.estimate, problem.theta))
            as_good.append(ours <= true + 1e-9)
        assert np.linalg.matrix_rank(policy.estimate, 1e-9) <= rank
    assert np.mean(as_good) >= 0.95


def test_the_oracle_keeps_to_the_frobenius_bound():
    (arms, rows, columns, rewards), policy = world(100), pb.RankOracleUCB(2, 0.1, 100, norm_bound=0.5)
    policy.update_many(arms, rows, columns, 10 * rewards)
    assert np.linalg.norm(policy.estimate) == pytest.approx(0.5)


def test_the_choice_is_the_best_bound_however_arm_sets_and_updates_alternate():
    rng, policy = np.random.default_rng(0), pb.OFUL(0.1, exploration=0.3, seed=0)
    first, second, large = (
        pb.PairArms(rng.standard_normal((height, 3)), rng.standard_normal((width, 2)))
        for height, width in ((6, 5), (5, 6), (40, 30))
    )
    offers = [first, second, large, first.restrict(left=[1, 2]), pb.PairArms(first.left, first.right)]
    for arms in (offers[index] for index in rng.integers(len(offers), size=60)):
        for _ in range(3):
            pair = policy.select(arms)
            features = np.kron(*arms.offer.features)
            widths = np.sqrt(np.sum(features @ np.linalg.inv(policy.gram) * features, axis=1))
            bounds = (features @ policy.estimate.ravel() + policy.radius * widths).reshape(arms.shape)
            assert bounds[pair.left, pair.right] == pytest.approx(bounds[arms.offer.allowed].max())
            policy.update(pair, 5 * rng.standard_normal())
        if rng.random() < 0.2:
            policy.update_many(second, [0], [1], [5 * rng.standard_normal()])


def test_streaks_of_one_pair_agree_with_a_direct_solve_whatever_interrupts_them(tmp_path):
    (arms, rows, columns, _), policy, rng = world(40), pb.OFUL(0.1, seed=0), np.random.default_rng(1)
    lengths = rng.integers(1, 300, size=40)
    rows, columns, rewards = rows.repeat(lengths), columns.repeat(lengths), rng.standard_normal(lengths.sum())
    features = plain.features_of(arms)
    for index, (row, column, reward) in enumerate(zip(rows.tolist(), columns.tolist(), rewards.tolist())):
        chosen = policy.select(arms)
        if index % 211 == 0:
            widths = np.sqrt(np.sum(features @ np.linalg.inv(policy.gram) * features, axis=1))
            bounds = features @ policy.estimate.ravel() + policy.radius * widths
            assert bounds[chosen.left * 7 + chosen.right] == pytest.approx(bounds.max())
        policy.update(arms.pair(row, column), reward)
        if index % 997 == 0:
            pb.save(policy, tmp_path / f"{index}.policy")
            policy = pb.load(tmp_path / f"{index}.policy")
        elif index % 499 == 0:
            policy = copy.deepcopy(policy)
    assert_solves(policy, arms, rows, columns, rewards)
    played = features[rows * 7 + columns]
    log_det = np.linalg.slogdet(np.eye(12) + played.T @ played)[1]
    assert policy.radius == pytest.approx(1 + 0.1 * np.sqrt(log_det - 2 * np.log(0.05)))
