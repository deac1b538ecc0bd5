"""On a problem that suits it, each policy's regret dies away."""

from functools import partial

import numpy as np
import pytest

import pairbandit as pb
from pairbandit import problems

T = 3000
FINITE, MATRICES = partial(problems.Finite, 4, 3, noise=0.05), partial(problems.Matrices, 3, 3, noise=0.05)
FRESH, FALB = partial(problems.FreshArms, 3, 3, noise=0.05), partial(pb.EpsilonFALB, 0.05, T, exploration=0.1)
OFUL, RO_UCB = partial(pb.OFUL, 0.05), partial(pb.RankOracleUCB, 1, 0.05, T, exploration=0.3)


def aligned(seed):
    """LowOFUL takes the subspace as known: by default, the first axis of each side."""
    arms = FINITE(seed=seed).arms(0)
    return problems.Fixed(arms.left, arms.right, np.outer([1, 0, 0, 0], [1, 0, 0]), noise=0.05)


CASES = {
    "oful": (OFUL, FINITE, T),
    "oful, fresh arms": (OFUL, FRESH, T),
    "oful, balls": (OFUL, problems.Ball, 600),
    "oful, matrices": (OFUL, MATRICES, T),
    "ro-ucb": (RO_UCB, FINITE, T),
    "ro-ucb, fresh arms": (RO_UCB, FRESH, T),
    "ro-ucb, spheres": (RO_UCB, problems.Sphere, 600),
    "ro-ucb, matrices": (RO_UCB, MATRICES, T),
    "low-oful": (partial(pb.LowOFUL, 1, 0.05, T, exploration=0.2), aligned, T),
    "estr-os": (partial(pb.ESTR, 1, 0.05, T), FINITE, T),
    "estr-bm": (partial(pb.ESTR, 1, 0.05, T, completion="burer-monteiro"), FINITE, T),
    "isse": (partial(pb.ISSE, 1, 0.05, T), FINITE, T),
    "low-estr": (partial(pb.LowESTR, 1, 0.05, T), FINITE, T),
    "e-falb, circles": (partial(FALB, epsilon=0.1), problems.Circle, T),
    "e-falb, fresh arms": (FALB, partial(problems.FreshArms, 2, 2, 1, 5, 5), 1000),
    "e-falb, matrices": (FALB, MATRICES, T),
    "e-falb, spectral": (partial(FALB, base="spectral"), FINITE, T),
    "e-falb, g-optimal": (partial(pb.EpsilonFALB, 0.05, T, base="g-optimal"), FINITE, T),
    "e-falb, any base": (partial(pb.EpsilonFALB, 0.05, T, 0.1, pb.OFUL), problems.Sphere, T),
    "bandit-pca": (partial(pb.BanditPCA, 0.1, 20_000), partial(problems.SymmetricPCA, 3), 20_000),
    "bandit-pca, spheres": (partial(pb.BanditPCA, 0.01, 20_000), problems.Sphere, 20_000),
    "low-rank-ts": (pb.LowRankThompson, FINITE, T),
    "low-rank-ts, fresh arms": (pb.LowRankThompson, FRESH, T),
    "low-rank-ts, spheres": (pb.LowRankThompson, problems.Sphere, 600),
    "low-rank-ts, clicks": (partial(pb.LowRankThompson, "binary"), partial(problems.Clicks, 4, 1, 30), 6000),
    "kernel-ucb": (pb.KernelUCB, partial(problems.Finite, 2, 2, 1, 8, 8, 0.05), 200),
}


@pytest.mark.parametrize("name", CASES)
def test_late_regret_is_under_half_of_early_regret_and_a_quarter_of_uniform_play_s(name):
    make, world, horizon = CASES[name]
    tenth, early, late, uniform = horizon // 10, 0, 0, 0
    for seed in range(3):
        problem = world() if world is problems.Circle else world(seed=seed)
        regret = pb.run(make(seed=seed), problem, horizon, seed=seed).regret
        early, late = early + regret[tenth - 1], late + regret[-1] - regret[-tenth - 1]
        uniform += pb.run(pb.Uniform(seed=seed), problem, tenth, seed=seed).final_regret
    assert late < early / 2 and late < uniform / 4


def test_cobyla_learns_too():
    policy, problem = pb.OFUL(0.01, exploration=0.3, maximiser="cobyla", seed=0), problems.Ball(seed=0)
    regret = pb.run(policy, problem, 12, seed=0).regret
    early, late = regret[2], regret[-1] - regret[-4]
    assert late < early / 2 and late < pb.run(pb.Uniform(seed=0), problem, 3, seed=0).final_regret / 4


def test_the_runner_records_the_pseudo_regret_of_a_user_s_own_policy():
    class First:
        def select(self, arms):
            return arms.pair(0, 0)

        def update(self, pair, reward):
            rewards.append(reward)

    rewards = []
    played = pb.run(First(), problems.Fixed(np.eye(2), np.eye(2), [[1, 0], [0, 3]], noise=0.5), 1000, seed=0)
    assert played.regret[:3].tolist() == [2, 4, 6]
    assert (np.mean(rewards), np.std(rewards)) == pytest.approx((1, 0.5), abs=0.05)


def test_the_printed_circles_have_the_derived_floor():
    floors = [2500 * problems.Circle(k * np.pi / 80).floor for k in (8, 4, 2, 1)]
    assert floors == pytest.approx([42.83, 10.77, 2.70, 0.67], abs=0.01)
