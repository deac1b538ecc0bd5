"""OFUGLB, unimodal Thompson sampling and Rank1Elim, against plain versions of their formulas."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq, minimize
from scipy.special import expit, rel_entr

import pairbandit as pb


def taught(seed, results, bound, **options):
    """A policy, and the arms and rewards that it has learned."""
    rng = np.random.default_rng(seed)
    arms = pb.PairArms([[1.0]], rng.uniform(-0.57, 0.57, (12, 3)))
    columns = rng.integers(12, size=results)
    played = arms.right.features[columns]
    rewards = (rng.random(results) < expit(played @ [4.0, -2.0, 1.0])).astype(float)
    policy = pb.OFUGLB(bound, **options)
    policy.update_many(arms, [0] * results, columns, rewards)
    return policy, arms.right.features, played, rewards


@pytest.mark.parametrize(("results", "bound"), [(2, 5), (40, 2), (300, 8), (3000, 3), (3000, 20)])
@pytest.mark.parametrize("radius", ["ofuglb", "ofulog+"])
def test_an_index_is_what_a_general_solver_finds(results, bound, radius):
    policy, arms, played, rewards = taught(results, results, bound, radius=radius)

    def loss(theta):
        return np.sum(np.logaddexp(0, played @ theta) - rewards * (played @ theta))

    def solved(objective, start, *limits):
        constraints = [{"type": "ineq", "fun": own} for own in (lambda theta: bound**2 - theta @ theta, *limits)]
        return minimize(objective, start, method="SLSQP", constraints=constraints, tol=1e-12, options={"maxiter": 999})

    fit = solved(lambda theta: loss(theta) / results, np.zeros(3)).x
    slack = {
        "ofuglb": math.log(20) + 3 * math.log(max(math.e, 2 * math.e * bound * (1 + bound / 2) * (results - 1) / 3)),
        "ofulog+": 30 * math.log(math.e + bound * results / 6) + 2 * (math.e - 2 + bound) * math.log(20),
    }[radius]
    plain = [-solved(lambda t, a=arm: -a @ t, fit, lambda t: 1 + (loss(fit) - loss(t)) / slack).fun for arm in arms]
    assert loss(policy.estimate[0]) == pytest.approx(loss(fit), abs=1e-5)
    assert policy._indices(arms.copy(), all_exact=True) == pytest.approx(plain, abs=1e-4)
    assert policy.select(pb.PairArms([[1.0]], arms)).right == np.argmax(plain)


def test_the_ellipsoid_s_index_follows_its_formula():
    policy, arms, played, _ = taught(0, 200, 4, ellipsoid=True)
    theta, chances = policy.estimate[0], expit(played @ policy.estimate[0])
    hessian = np.eye(3) / (8 * 16 * 5) + played.T * (chances * (1 - chances)) @ played
    slack = math.log(20) + 3 * math.log(2 * math.e * 4 * 3 * 199 / 3)
    plain = [arm @ theta + math.sqrt(2 * 5 * (1 + slack) * arm @ np.linalg.inv(hessian) @ arm) for arm in arms]
    assert policy._indices(arms) == pytest.approx(plain)


def test_the_first_round_plays_the_longest_arm():
    assert pb.OFUGLB(4).select(pb.PairArms([[1.0]], [[0.1, 0.2], [0.0, -0.9], [0.5, 0.5]])).right == 1


def test_unimodal_thompson_plays_every_pair_and_then_keeps_to_the_leader_s_row_and_column():
    arms = pb.PairArms(pb.Items(None, list("abcd")), pb.Items(None, list("vwxyz")))
    policy, places = pb.UnimodalThompson(seed=0), []
    for _ in range(120):
        pair = policy.select(arms)
        places.append((pair.left, pair.right))
        policy.update(pair, float(places[-1] == (1, 2)))
    assert len(set(places[:20])) == 20 and set(places[21::2]) == {(1, 2)} and policy.recommend(arms).right_id == "x"
    assert len(set(places[20:])) > 1 and all(row == 1 or column == 2 for row, column in places[20:])


@pytest.mark.parametrize("kl", [False, True])
def test_rank_1_elim_sweeps_rows_and_then_columns_and_ends_on_the_best_pair(kl):
    problem = pb.problems.BernoulliRankOne(u=[0.9, 0.1, 0.1], v=[0.1, 0.9], seed=0)
    policy, arms = pb.Rank1Elim(20_000, kl=kl, seed=0), problem.arms(0)
    sweep = [pb.Rank1Elim(20_000, kl=kl, seed=0)] * 5
    pairs = [own.select(arms) for own in sweep]
    assert [pair.left for pair in pairs[:3]] == [0, 1, 2] and [pair.right for pair in pairs[3:]] == [0, 1]
    regret = pb.run(policy, problem, 20_000, seed=0).regret
    assert regret[-1] == regret[-5000] and problem.mean_reward(policy.recommend(arms)) == problem.best_reward()


def test_the_kl_interval_holds_the_rates_within_reach():
    policy = pb.Rank1Elim(10**6, kl=True, seed=0)
    pb.run(policy, pb.problems.BernoulliRankOne(seed=0), 1500, seed=0)
    reach = math.log(1500) + math.log(math.log(1500))
    for wins, plays, low, high in zip(policy._wins, policy._plays, *policy._intervals()):

        def excess(q, p=wins / plays, n=plays):
            return n * (rel_entr(p, q) + rel_entr(1 - p, 1 - q)) - reach

        assert (low, high) == pytest.approx([brentq(excess, end, wins / plays) for end in (1e-12, 1 - 1e-12)])


def test_what_they_cannot_do_is_refused():
    problem = pb.problems.BernoulliRankOne(seed=0)
    for policy in (pb.OFUGLB(2), pb.UnimodalThompson(), pb.Rank1Elim(100)):
        with pytest.raises(pb.InvalidInputError, match="0 or 1"):
            policy.update(policy.select(problem.arms(0)), 0.5)
    with pytest.raises(pb.InvalidInputError, match="probabilities"):
        pb.problems.BernoulliRankOne(u=[0.5, 2])


def test_a_spec_names_them(tmp_path):
    policies = ["ofuglb", "ofulog+", "ofuglb-e", "unimodal-ts", "rank1elim", "rank1elim-kl", "low-rank-ts"]
    spec = {"horizon": 30, "repeats": 2, "problems": ["bernoulli-rank-one"], "policies": policies}
    result = pb.simulate(spec, tmp_path, workers=1)
    assert not result.failures and result.summary["simple_regret"].notna().all()
