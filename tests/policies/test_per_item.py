import numpy as np
import pytest
from scipy.stats import beta

import pairbandit as pb

RNG = np.random.default_rng(0)


def test_item_thompson_plays_an_item_as_often_as_it_may_be_the_best():
    arms, policy = pb.PairArms(pb.Items([{"age": 3}]), pb.Items(None, ["a", "b"])), pb.ItemThompson(2, 3, seed=0)
    policy.update_many(arms, [0] * 7, ["b"] * 4 + ["a"] * 3, [1, 1, 1, 0, 1, 0, 0])
    rates = np.linspace(0, 1, 10_001)
    chance = np.mean(beta.pdf(rates, 5, 4) * beta.cdf(rates, 3, 5))
    assert np.mean([policy.select(arms).right for _ in range(3000)]) == pytest.approx(chance, abs=0.025)
    shown = [policy.select(arms, propensity=True) for _ in range(100)]
    assert np.mean([pair.propensity for pair in shown if pair.right]) == pytest.approx(chance, abs=0.025)


def test_item_linucb_follows_its_pseudocode():
    policy, items = pb.ItemLinUCB(0.7, 2.0, seed=0), pb.Items(None, list("abcd"))
    grams, sums, tastes = [2.0 * np.eye(4) for _ in range(4)], np.zeros((4, 4)), RNG.standard_normal((4, 4))
    for user in RNG.standard_normal((150, 3)):
        x, pair = np.append(1, user), policy.select(pb.PairArms([user], items))
        bounds = [x @ np.linalg.solve(a, b) + 0.7 * np.sqrt(x @ np.linalg.solve(a, x)) for a, b in zip(grams, sums)]
        assert bounds[pair.right] == pytest.approx(max(bounds))
        policy.update(pair, reward := x @ tastes[pair.right] / 4)
        grams[pair.right] += np.outer(x, x)
        sums[pair.right] += reward * x
