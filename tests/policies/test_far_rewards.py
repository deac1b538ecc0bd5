"""A slip of the hand is shrugged off, and a true hit is followed."""

import numpy as np
import pytest

import pairbandit as pb

DEFAULTS = pytest.mark.parametrize("make", [pb.KernelUCB, pb.LowRankThompson])
IN_BULK = pytest.mark.parametrize("in_bulk", [False, True], ids=["one at a time", "update_many"])
TYPOS = [(pb.KernelUCB, 100.0), (pb.KernelUCB, -100.0), (pb.LowRankThompson, 1e6), (pb.LowRankThompson, -1e6)]


class World:
    def __init__(self, seed, offset=0.0):
        problem = pb.problems.Finite(3, 3, 1, 9, 9, seed=seed)
        self.arms, self.rng = problem.arms(0), np.random.default_rng(seed)
        rows, columns = map(range, self.arms.shape)
        self.means = offset + np.array([[problem.mean_reward(self.arms.pair(i, j)) for j in columns] for i in rows])

    def rewards(self, rows, columns):
        return self.means[rows, columns] + 0.05 * self.rng.standard_normal(np.shape(rows))

    def log(self, count):
        rows, columns = self.rng.integers(self.arms.shape, size=(count, 2)).T
        return rows, columns, self.rewards(rows, columns)

    def play(self, policy, rounds):
        """Each round's regret, as a share of uniform choice's."""
        chosen = []
        for _ in range(rounds):
            pair = policy.select(self.arms)
            policy.update(pair, float(self.rewards(pair.left, pair.right)))
            chosen.append(self.means[pair.left, pair.right])
        return (self.means.max() - np.array(chosen)) / (self.means.max() - self.means.mean())


@IN_BULK
@pytest.mark.parametrize("before", [2, 40], ids=["early", "late"])
@pytest.mark.parametrize(("make", "typo"), TYPOS)
def test_a_policy_recovers_from_one_mistyped_reward(make, typo, before, in_bulk):
    regrets = []
    for seed in range(2):
        world, policy = World(seed), make(seed=seed)
        if in_bulk:
            rows, columns, rewards = world.log(before + 10)
            rewards[before] = typo
            for part in np.split(np.arange(len(rewards)), [before - 2]):
                policy.update_many(world.arms, rows[part], columns[part], rewards[part])
        else:
            world.play(policy, before)
            policy.update(policy.select(world.arms), typo)
        regrets.append(world.play(policy, 80)[-25:].mean())
        assert policy.predict(world.arms).noise_sd < 0.2
    assert np.mean(regrets) < 0.3


def test_a_second_slip_just_after_the_first_32_results_is_held_too():
    world, policy = World(0), pb.LowRankThompson(seed=0)
    for index, (row, column, reward) in enumerate(zip(*world.log(60))):
        policy.update(world.arms.pair(row, column), {10: -1e6, 32: 1e6}.get(index, reward))
    assert policy.predict(world.arms).noise_sd < 1


def test_a_low_slip_in_the_best_pair_s_first_result_does_not_bar_it_for_good():
    world, policy = World(0), pb.LowRankThompson(seed=0)
    best, (rows, columns, rewards) = np.unravel_index(world.means.argmax(), world.means.shape), world.log(50)
    others = (rows != best[0]) | (columns != best[1])
    policy.update_many(world.arms, rows[others], columns[others], rewards[others])
    policy.update(world.arms.pair(*best), -100.0)
    assert np.mean(world.play(policy, 600)[-100:] == 0) > 0.5


@pytest.mark.parametrize("between", [0, 20])
@pytest.mark.parametrize("typo", [1e6, -1e6])
def test_low_rank_thompson_recovers_from_two_slips_on_one_pair(typo, between):
    world, policy = World(0), pb.LowRankThompson(seed=0)
    world.play(policy, 100)
    best = world.arms.offer.pair(int(world.means.argmax()))
    policy.update(best, typo)
    if between:
        world.play(policy, between)
    policy.update(best, typo)
    assert np.mean(world.play(policy, 1300)[-100:] == 0) > 0.5
    assert policy.predict(world.arms).noise_sd < 0.2


def test_a_pair_that_is_truly_far_too_low_is_seldom_tried_again():
    world, policy = World(0), pb.LowRankThompson(seed=0)
    trap, (rows, columns, rewards) = np.unravel_index(world.means.argmax(), world.means.shape), world.log(50)
    others = (rows != trap[0]) | (columns != trap[1])
    policy.update_many(world.arms, rows[others], columns[others], rewards[others])
    world.means[trap] = -1e6  # just where the features point
    regrets = world.play(policy, 2000)
    assert 1 <= np.count_nonzero(regrets > 10) <= 3
    assert policy.predict(world.arms).noise_sd < 0.2


@DEFAULTS
@IN_BULK
@pytest.mark.parametrize("seed", range(2))
def test_a_true_rare_huge_hit_is_followed(make, in_bulk, seed):
    world, policy = World(seed), make(seed=seed)
    rows, columns, rewards = world.log(60)
    untried = np.setdiff1d(np.arange(world.means.size), np.ravel_multi_index((rows, columns), world.means.shape))
    hit = np.unravel_index(untried[world.means.flat[untried].argmin()], world.means.shape)  # where none is expected
    world.means[hit] = 100.0
    if in_bulk:
        policy.update_many(world.arms, [*rows, hit[0]], [*columns, hit[1]], [*rewards, 100.0])
    else:
        policy.update_many(world.arms, rows, columns, rewards)
        policy.update(world.arms.pair(*hit), 100.0)
    assert np.mean(world.play(policy, 60) == 0) > 0.5
    assert policy.predict(world.arms).mean[hit] == pytest.approx(100, rel=0.05)


@pytest.mark.parametrize("typo", [None, 1.0], ids=["alone", "with a reward that lacks it"])
def test_an_offset_of_a_million_costs_low_rank_thompson_nothing(typo):
    regrets = {0.0: 0.0, 1e6: 0.0}
    for offset in regrets:
        for seed in range(6):
            world, policy = World(seed, offset), pb.LowRankThompson(seed=seed)
            regrets[offset] += world.play(policy, 50).sum()
            if typo and offset:
                policy.update(policy.select(world.arms), typo)
            regrets[offset] += world.play(policy, 350).sum()
            guess = policy.predict(world.arms)
            assert guess.noise_sd == pytest.approx(0.05, rel=0.25)
            assert guess.mean.max() == pytest.approx(world.means.max(), abs=0.1)
    assert regrets[1e6] < 1.5 * regrets[0.0]
