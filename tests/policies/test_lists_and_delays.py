"""`Recommender` on lists, late clicks, revenue and values."""

import json

import numpy as np
import pytest
from scipy.stats import norm

import pairbandit as pb
from pairbandit.models.embedding import learning, products
from pairbandit.models.embedding.model import Scores

ANYONE = pb.Items([{}])
SIX = pb.PairArms(ANYONE, pb.Items(None, list("abcdef")))


@pytest.mark.parametrize(("reward", "exposure", "mean"), [(0, 0.3, -1.2), (0, 0.9, 0.4), (1, 1.0, -2.0), (1, 0.5, 0.3)])
def test_a_partial_result_has_the_slope_and_curvature_of_its_log_probability(reward, exposure, mean):
    def plain(at):
        return np.log(1 - exposure * norm.cdf((1 - 2 * reward) * at / np.sqrt(1.4)))

    below, at, above = plain(mean + np.array([-1e-3, 0, 1e-3]))
    expected = (above - below) / 2e-3, (2 * at - above - below) / 1e-6
    assert learning._click(float(reward), exposure, mean, 0.4) == pytest.approx(expected, abs=1e-4)


def test_the_table_of_log_chances_agrees_with_the_formula():
    probits, sizes = np.linspace(-6, 4, 77)[None], np.linspace(1, 90, 77)[None]
    worth = products.log_of_chance_times_size(Scores(probits, 0 * probits + 0.25, 1.0), sizes, 0.1 * sizes)
    np.testing.assert_allclose(worth.means, np.log(norm.cdf(probits) * sizes), atol=1e-3)
    rises = norm.logcdf(probits + 0.5) - norm.logcdf(probits)
    np.testing.assert_allclose(worth.variances, rises**2 + np.log(1.2) ** 2, atol=2e-3)


@pytest.mark.parametrize("unit", [1, 86_400])
def test_late_clicks_on_lists_are_learned_from_the_clicks_alone_across_a_restart(unit, tmp_path):
    rng, policy, coming = np.random.default_rng(0), pb.Recommender(seed=0), {}
    for step in range(2600):
        for text in coming.pop(step, []):
            for _ in range(2):  # a repeat changes nothing
                policy.update(pb.Pair.from_dict(json.loads(text)), 1, now=step * unit)
        for pair, seen in zip(policy.show(SIX, 3, floor=0.3, now=step * unit), (1, 0.5, 0.2)):
            if rng.random() < 0.4 * seen:
                coming.setdefault(step + int(rng.integers(1, 100)), []).append(json.dumps(pair.to_dict()))
        if step == 1000:
            pb.save(policy, tmp_path / "policy")
            policy = pb.load(tmp_path / "policy")
    assert policy.position_bias == pytest.approx([1, 0.5, 0.2], abs=0.08)
    assert policy.predict(SIX).mean[0] == pytest.approx(0.4, abs=0.1)


def test_an_item_that_was_not_seen_is_no_miss():
    policy = pb.Recommender(seed=0)
    for step in range(600):
        for pair in policy.show(SIX.restrict(right=["a", "b"]), 2, now=step):
            is_seen = pair.right_id == "a" or step % 4 == 0
            policy.update(pair, is_seen and step % 8 < 4, seen=is_seen, now=step)
    assert policy.predict(SIX).mean[0, :2] == pytest.approx(0.5, abs=0.07)


def test_a_log_with_positions_does_not_blame_an_item_for_its_place():
    rows = np.random.default_rng(0).permutation(8000)
    items = rows % 2
    positions = np.where(rows // 2 % 10 > 0, 1 + items, 2 - items)
    clicks = rows // 20 / 400 < np.array([0.2, 0.4])[items] * np.array([1, 0.25])[positions - 1]
    policy = pb.Recommender()
    policy.update_many(SIX, [0] * 8000, items, clicks, position=positions)
    assert policy.predict(SIX).mean[0, :2] == pytest.approx([0.2, 0.4], abs=0.03)


@pytest.mark.parametrize("policy", [pb.Recommender, pb.ItemThompson])
def test_items_with_values_are_ranked_by_chance_times_value(policy):
    policy, columns = policy(seed=0), np.arange(3000) % 3
    policy.update_many(SIX, [0] * 3000, columns, np.arange(3000) // 3 % 20 < np.array([10, 4, 1])[columns])
    for values, best in (([1, 1, 1], "a"), ([1, 5, 8], "b"), ([0, 1, None], "b"), ([1, 5, 50], "c")):
        arms = pb.PairArms(ANYONE, pb.Items(None, list("abc"), values=values))
        assert sum(policy.select(arms).right_id == best for _ in range(50)) > 44


def test_losses_are_avoided():
    rng, policy = np.random.default_rng(0), pb.Recommender("real", seed=0)
    columns = rng.integers(3, size=3000)
    policy.update_many(
        SIX,
        [0] * 3000,
        columns,
        (rng.random(3000) < np.array([0.5, 0.1, 0.5])[columns]) * np.array([-2, -4, -6])[columns],
    )
    assert policy.predict(SIX).mean[0, :3] == pytest.approx([-1, -0.4, -3], rel=0.2)
    assert sum(policy.select(SIX.restrict(right=[0, 1, 2])).right == 1 for _ in range(50)) > 44


@pytest.mark.parametrize("when", [0, 3, 200])
def test_no_one_value_spoils_a_feature_s_scale(when):
    rng, policy, clicks = np.random.default_rng(0), pb.Recommender(seed=0), []
    for step, age in enumerate(rng.integers(18, 70, 1500).tolist()):
        user = pb.Items([{"age": 19850412 if step == when else age}], [step])
        pair = policy.select(pb.PairArms(user, SIX.right).restrict(right=[0, 1]))
        clicks.append(pair.right == (age > 44))
        policy.update(pair, clicks[-1])
    assert np.mean(clicks[-300:]) > 0.85


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda policy: policy.show(pb.PairArms(SIX.right, SIX.right)), "one user"),
        (lambda policy: policy.update(SIX.pair(0, 0), 1, position=0), "position must be at least 1"),
        (lambda policy: policy.update_many(SIX, [0], [0], [1], position=[0]), "whole number from 1"),
        (lambda policy: pb.Items(None, ["a"], values=[-1]), "value must be at least 0"),
        (lambda policy: pb.Items(None, ["a"], values=[1, 2]), "2 values for 1 items"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(pb.InvalidInputError, match=message):
        call(pb.Recommender())
