"""LowRankThompson with very many pairs, very many features, or none."""

import numpy as np
import pytest
from support import unit_rows

import pairbandit as pb

pytestmark = pytest.mark.filterwarnings("error::pairbandit.errors.PairBanditWarning")

IDS = ["a", "b", "c"]
BARE = pb.PairArms(np.eye(2), pb.Items(None, IDS))
USES = {
    "select": lambda policy, arms: policy.select(arms),
    "select_batch": lambda policy, arms: policy.select_batch(arms, 2),
    "update_many": lambda policy, arms: policy.update_many(arms, [0, 1], [0, 1], [0.0, 0.5]),
    "update": lambda policy, arms: [policy.update(arms.pair(0, item), 1.0) for item in IDS],
}


def sticks_after_a_warm_start(seed):
    """The features explain half of the reward, and the run is among items that the warm start left out."""
    rng = np.random.default_rng(seed)
    left, right = unit_rows(100, 3, rng), unit_rows(100, 3, rng)
    means = np.outer(left[:, 0], right[:, 0])
    means += means.std() * rng.standard_normal(means.shape)
    arms, policy = pb.PairArms(left, right), pb.LowRankThompson(seed=seed)
    rows, columns = np.divmod(800 + rng.choice(9200, 5000, replace=False), 100)
    policy.update_many(arms, rows, columns, means[rows, columns] + 0.03 * rng.standard_normal(5000))
    few, gaps = arms.restrict(left=range(8), right=range(8)), []
    for _ in range(1200):
        pair = policy.select(few)
        policy.update(pair, means[pair.left, pair.right] + 0.03 * rng.standard_normal())
        gaps.append(means[:8, :8].max() - means[pair.left, pair.right])
    return np.median(gaps[-100:]) > 0.03


def test_it_does_not_stick_after_a_warm_start_of_over_4096_distinct_pairs():
    assert [seed for seed in range(5) if sticks_after_a_warm_start(seed)] == []


@pytest.mark.parametrize("first_results", [0, 1], ids=["a request", "a request and its result"])
def test_past_128_features_a_first_request_from_one_user_does_not_spoil_the_fit(first_results):
    rng = np.random.default_rng(0)
    tastes, items = rng.standard_normal((600, 12)), unit_rows(10, 3, rng)
    users = tastes @ rng.standard_normal((12, 200)) + 2 * rng.standard_normal((600, 200))
    means, arms = np.outer(tastes[:, 0], items[:, 0]), pb.PairArms(users, items)
    rows, columns = rng.integers(arms.shape, size=(2000, 2)).T
    rewards = means[rows, columns] + 0.05 * rng.standard_normal(2000)
    usual, asked = pb.LowRankThompson(seed=0), pb.LowRankThompson(seed=0)
    pair = asked.select(pb.PairArms(users[:1], items))
    if first_results:
        asked.update(pair, means[0, pair.right])
    explained = []
    for policy in (usual, asked):
        policy.update_many(arms, rows, columns, rewards)
        explained.append(1 - np.mean((policy.predict(arms).mean - means) ** 2) / means.var())
    assert explained[1] > max(explained[0] - 0.01, 0.95)


@pytest.mark.parametrize("use", USES)
def test_bare_ids_bring_one_warning_that_names_a_policy_that_learns_from_them(use):
    policy = pb.LowRankThompson(seed=0)
    with pytest.warns(pb.PairBanditWarning, match="right items.*KernelUCB") as caught:
        USES[use](policy, BARE)
        USES[use](policy, pb.PairArms(BARE.left, BARE.right))
    assert len(caught) == 1


def test_the_warning_points_at_the_caller_s_line():
    with pytest.warns(pb.PairBanditWarning) as caught:
        pb.LowRankThompson(seed=0).select(BARE)
    assert caught[0].filename == __file__


def test_items_whose_features_are_all_alike_bring_the_warning():
    with pytest.warns(pb.PairBanditWarning, match="left items"):
        pb.LowRankThompson(seed=0).select(pb.PairArms(pb.Items(np.ones((3, 2)), IDS), np.eye(2)))


def test_users_with_bare_ids_bring_the_warning_once_a_second_arrives():
    policy = pb.LowRankThompson(seed=0)
    for user in "aa":
        policy.select(pb.PairArms(pb.Items(None, [user]), np.eye(2)))
    with pytest.warns(pb.PairBanditWarning, match="left items"):
        policy.select(pb.PairArms(pb.Items(None, ["b"]), np.eye(2)))


@pytest.mark.parametrize(
    ("make", "items"), [(pb.KernelUCB, BARE.right), (pb.LowRankThompson, pb.Items(np.eye(3), IDS))]
)
def test_the_remedies_learn_each_item_with_no_warning(make, items):
    policy, arms = make(seed=0), pb.PairArms(BARE.left, items)
    policy.update_many(arms, [0, 1] * 30, IDS * 20, [0, 0, 1] * 20)
    np.testing.assert_allclose(policy.predict(arms).mean, [[0, 0, 1]] * 2, atol=0.1)
