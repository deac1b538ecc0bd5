"""Fed the same history, each fast policy makes a choice that its plain transcription also ranks best."""

import numpy as np
import plain
import pytest

import pairbandit as pb

NOISE, HORIZON, DELTA, EXPLORATION, EXPLORED = 0.05, 250, 0.1, 0.3, 24
SHARED = {"noise": NOISE, "delta": DELTA, "exploration": EXPLORATION}
TIMED = SHARED | {"horizon": HORIZON}


def after_exploring(policy, slow):
    return slow.best(EXPLORED) if len(slow.history) >= EXPLORED else range(len(slow.features))


def alone(policy, slow):
    return slow.best()


CASES = {
    "oful": (pb.OFUL, SHARED, plain.OFUL, alone),
    "low-oful": (pb.LowOFUL, TIMED | {"rank": 1}, plain.LowOFUL, alone),
    "ro-ucb": (pb.RankOracleUCB, TIMED | {"rank": 1}, plain.RankOracleUCB, lambda p, slow: slow.best(p.estimate)),
    "isse": (pb.ISSE, TIMED | {"rank": 1}, plain.ISSE, lambda p, slow: slow.best(p._fit.theta.reshape(3, 4))),
    "estr-os": (pb.ESTR, TIMED | {"rank": 1, "explore_rounds": EXPLORED}, plain.ESTR, after_exploring),
    "estr-bm": (
        pb.ESTR,
        TIMED | {"rank": 1, "explore_rounds": EXPLORED, "completion": "burer-monteiro"},
        plain.ESTR,
        after_exploring,
    ),
    "low-estr": (pb.LowESTR, TIMED | {"rank": 1, "explore_rounds": EXPLORED}, plain.LowESTR, after_exploring),
    "suplinucb": (pb.EpsilonFALB, TIMED | {"epsilon": 1e-3}, plain.SupLinUCB, alone),
    "spectral": (pb.EpsilonFALB, TIMED | {"epsilon": 1e-3, "base": "spectral"}, plain.PhaseElimination, alone),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", CASES)
def test_the_fast_choice_is_a_best_choice(name, seed):
    fast, arguments, transcription, best = CASES[name]
    problem, rng = pb.problems.Finite(3, 4, 1, 6, 7, NOISE, seed=seed), np.random.default_rng(seed)
    arms, policy = problem.arms(0), fast(**arguments, seed=seed)
    slow = transcription(arms, NOISE, HORIZON, DELTA, EXPLORATION)
    for index in range(HORIZON):
        pair = policy.select(arms)
        cell, reward = pair.left * 7 + pair.right, problem.mean_reward(pair) + NOISE * rng.standard_normal()
        assert cell in best(policy, slow), f"round {index}"
        policy.update(pair, reward)
        slow.learn(cell, reward)


def test_g_optimal_phases_pull_their_design_and_drop_the_arms_with_large_gaps():
    problem, rng = pb.problems.Finite(2, 3, 1, 5, 6, NOISE, seed=1), np.random.default_rng(0)
    arms, policy = problem.arms(0), pb.EpsilonFALB(NOISE, HORIZON, 1e-3, "g-optimal", DELTA, seed=0)
    features, active, pair = plain.features_of(arms), np.arange(30), policy.select(arms)
    for phase in range(1, 5):
        cells, rewards = [], []
        while policy._base.phase == phase:
            cells.append(pair.left * 6 + pair.right)
            rewards.append(problem.mean_reward(pair) + NOISE * rng.standard_normal())
            policy.update(pair, rewards[-1])
            pair = policy.select(arms)
        assert set(cells) <= set(active)
        inverse = np.linalg.pinv(features[cells].T @ features[cells])
        variances = NOISE**2 * np.sum(features[active] @ inverse * features[active], axis=1)
        assert 2 * variances.max() * np.log(30 * phase * (phase + 1) / DELTA) <= 4.0**-phase * (1 + 1e-9)
        means = features[active] @ inverse @ features[cells].T @ rewards
        active = active[means.max() - means <= 2 * 2.0**-phase]
        assert policy._base.active.tolist() == active.tolist()
    assert len(active) < 10


def test_a_ridge_batch_narrows_the_widths_for_each_pair_before_it():
    problem, policy = pb.problems.Finite(3, 4, 1, 6, 7, NOISE, seed=0), pb.OFUL(**SHARED, seed=0)
    arms = problem.arms(0)
    pb.run(policy, problem, 10, seed=0)
    features, gram, taken = plain.features_of(arms), policy.gram, [0]
    for pair in policy.select_batch(arms, 8, pending=[(0, 0)]):
        inverse = np.linalg.inv(gram + features[taken].T @ features[taken])
        scores = features @ policy.estimate.ravel() + policy.radius * np.sum(features @ inverse * features, 1) ** 0.5
        assert pair.left * 7 + pair.right in plain.best_of(scores, np.delete(np.arange(42), taken))
        taken.append(pair.left * 7 + pair.right)
