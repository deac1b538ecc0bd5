"""LowPopArt, linear Thompson sampling and the two ways to find the best pair, beside their plain transcriptions."""

import copy
import math

import numpy as np
import plain
import pytest
from scipy.optimize import minimize
from support import unit_rows

import pairbandit as pb
from pairbandit.models.ridge.designs import difference_design

NOISE, DELTA = 0.1, 0.1


def small(seed):
    problem = pb.problems.Finite(2, 3, 1, 4, 5, NOISE, seed=seed)
    return problem, problem.arms(0), np.random.default_rng(seed)


def step(policy, problem, rng):
    pair = policy.select(problem.arms(0))
    reward = problem.mean_reward(pair) + NOISE * rng.standard_normal()
    policy.update(pair, reward)
    return pair.left * 5 + pair.right, reward


def test_the_design_on_the_authors_example_and_where_their_figure_comes_from():
    """Their notebook sums one block three times in place of the second partial trace, and so gets 1534.39."""
    arms = np.eye(9) / 3
    arms[1:, 0] = 1
    policy = pb.LPAETC(1, 1.0, 100)
    policy.select(pb.MatrixArms(arms.reshape(9, 3, 3)))
    assert policy.design_value == pytest.approx(plain.design_value(arms, policy._exploration.weights, 3, 3))

    def least(second_trace):
        def value(roots):
            inverse = np.linalg.inv((arms.T * roots**2) @ arms / (roots @ roots))
            traces = plain.partial_traces(inverse, 3, 3)[0], second_trace(inverse)
            return max(np.linalg.eigvalsh(trace)[-1] for trace in traces)

        roots = np.array([3.0, *[1] * 8])
        for _ in range(3):
            roots = minimize(value, roots, method="Nelder-Mead", options={"maxfev": 3000}).x
        return value(roots)

    assert policy.design_value == pytest.approx(least(lambda inverse: plain.partial_traces(inverse, 3, 3)[1]), rel=1e-3)
    assert least(lambda inverse: 3 * inverse.reshape(3, 3, 3, 3)[:, 2, :, 2]) == pytest.approx(1534.39, rel=1e-3)


def test_the_design_for_many_random_unit_arms_is_the_sphere_s():
    policy = pb.LPAETC(1, 1.0, 100)
    policy.select(pb.MatrixArms(unit_rows(150, 9, np.random.default_rng(0)).reshape(150, 3, 3)))
    assert policy.design_value == pytest.approx(27, rel=1e-3)


def test_no_general_solver_finds_a_better_design():
    _, arms, _ = small(0)
    policy, features = pb.LPAETC(1, NOISE, 100), plain.features_of(arms)
    policy.select(arms)
    found = minimize(lambda roots: plain.design_value(features, roots**2 / (roots @ roots), 2, 3), np.ones(20))
    assert policy.design_value <= 1.002 * found.fun


@pytest.mark.parametrize("seed", range(3))
def test_lpa_etc_draws_from_its_design_and_commits_to_the_plain_estimate(seed):
    (problem, arms, rng), policy = small(seed), pb.LPAETC(1, NOISE, 50_000, delta=DELTA, seed=seed)
    history, features = [step(policy, problem, rng)], plain.features_of(arms)
    rounds = math.ceil(((NOISE**2 + 1) * policy.design_value * 50_000**2) ** (1 / 3))
    history += [step(policy, problem, rng) for _ in range(rounds - 2)]
    assert not policy.estimate.any()
    history.append(step(policy, problem, rng))
    weights = policy._exploration.weights
    assert np.bincount([cell for cell, _ in history], minlength=20) / rounds == pytest.approx(weights, abs=0.03)
    estimate = plain.low_pop_art(features, weights, history, 2, 3, 1 + NOISE, DELTA)[1]
    assert policy.estimate == pytest.approx(estimate) and np.linalg.matrix_rank(estimate) == 1
    assert step(policy, problem, rng)[0] in plain.best_of(features @ estimate.ravel())


@pytest.mark.parametrize("seed", range(3))
def test_lpa_estr_goes_on_as_plain_low_oful(seed):
    (problem, arms, rng), policy = small(seed), pb.LPAESTR(1, NOISE, 300, delta=DELTA, seed=seed)
    slow = plain.LPAESTR(arms, NOISE, 300, DELTA, 1.0)
    slow.learn(*step(policy, problem, rng))
    explored = math.ceil(math.sqrt(math.sqrt(3) * 300 * policy._exploration.value))
    for index in range(1, explored + 30):
        cell, reward = step(policy, problem, rng)
        assert index < explored or cell in slow.best(policy._exploration.weights, explored)
        slow.learn(cell, reward)


def test_linear_thompson_plays_each_arm_as_often_as_the_posterior_makes_it_best():
    (problem, arms, rng), policy = small(1), pb.LinearThompson(NOISE, seed=0)
    features = plain.features_of(arms)
    mean, covariance = plain.posterior(features, [step(policy, problem, rng) for _ in range(3)], NOISE, 1 / 6)
    expected = np.bincount((rng.multivariate_normal(mean, covariance, 50_000) @ features.T).argmax(1), minlength=20)
    played = np.bincount([pair.left * 5 + pair.right for pair in map(policy.select, [arms] * 5000)], minlength=20)
    assert played / 5000 == pytest.approx(expected / 50_000, abs=0.025) and expected.max() < 45_000


@pytest.mark.parametrize("seed", range(3))
def test_top_two_pulls_and_stops_as_the_plain_rule(seed):
    (problem, arms, rng), policy = small(seed), pb.TopTwo(NOISE, DELTA, seed=seed)
    slow = plain.TopTwo(arms, NOISE, None, DELTA, None)
    slow.learn(*step(policy, problem, rng))
    for _ in range(150):
        mean, covariance = plain.posterior(slow.features, slow.history, NOISE, 1.0)
        drawn = mean + np.linalg.cholesky(covariance) @ copy.deepcopy(policy._rng).standard_normal(6)
        cell, reward = step(policy, problem, rng)
        assert cell in slow.best(int(np.argmax(slow.features @ drawn)))
        slow.learn(cell, reward)
        assert policy.is_done(arms) == slow.is_done()


@pytest.mark.parametrize("seed", range(3))
def test_rage_phases_pull_enough_and_drop_what_the_plain_rule_drops(seed):
    (problem, arms, rng), policy = small(seed), pb.RAGE(NOISE, DELTA, seed=seed)
    features, survivors, history = plain.features_of(arms), set(range(20)), [step(policy, problem, rng)]
    for phase in range(1, 5):
        while policy._phase == phase:
            history.append(step(policy, problem, rng))
        counts = np.bincount([cell for cell, _ in history], minlength=20)
        variance = NOISE**2 * plain.largest_difference_variance(features, counts, survivors)
        assert 8.8 * 4 ** (phase - 1) * variance * math.log(2 * 400 * phase**2 / DELTA) <= 1.01
        survivors, history = plain.rage_survivors(features, survivors, history, phase, NOISE, DELTA), []
        assert set(policy._surviving.tolist()) == survivors and policy.is_done(arms) == (len(survivors) == 1)
        if len(survivors) == 1:
            break
    assert len(survivors) < 5


def test_the_design_for_one_difference_is_elfving_s():
    features = np.array([[1, 0], [0, 1], [math.cos(0.3), math.sin(0.3)]])
    weights, rho = difference_design(features, features[[0, 2]])
    assert rho == pytest.approx(plain.largest_difference_variance(features, weights, [0, 2]))
    assert rho == pytest.approx(np.abs(features[0] - features[2]).sum() ** 2, rel=0.01)


@pytest.mark.parametrize("make", [pb.RAGE, pb.TopTwo, lambda *a, seed: pb.TopTwo(*a, threshold="proven", seed=seed)])
def test_a_run_ends_with_the_best_pair_even_if_it_has_a_twin(make):
    for seed in range(5):
        problem = pb.problems.Fixed([[1, 0], [0, 1], [-1, 0]], [[1, 0], [0.6, 0.8], [-1, 0]], np.diag([1, 0.5]), 0.3)
        policy, arms = make(0.3, 0.01, seed=seed), problem.arms(0)
        assert not policy.is_done(arms)
        assert pb.run(policy, problem, 50_000, seed=seed).samples < 50_000 and policy.is_done(arms)
        assert problem.mean_reward(policy.recommend(arms)) == 1


def test_only_a_policy_that_declares_it_is_stopped():
    class HasItsOwnIdea(pb.Uniform):
        def is_done(self, arms):
            return True

    assert pb.run(HasItsOwnIdea(), pb.problems.Finite(), 20).samples == 20
    with pytest.raises(pb.UnsupportedError, match="TopTwo"):
        pb.OFUL(0.1).is_done(pb.problems.Finite().arms(0))


def test_too_many_arms_for_a_design_are_refused():
    with pytest.raises(pb.TooLargeError, match="2,500"):
        pb.RAGE(0.1).select(pb.problems.Finite(2, 2, 1, 60, 60).arms(0))
    with pytest.raises(pb.TooLargeError, match="fewer items"):
        pb.LPAESTR(1, 0.1, 100).select(pb.problems.Finite(8, 8, 1, 300, 300).arms(0))
