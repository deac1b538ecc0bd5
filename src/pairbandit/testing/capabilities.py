"""Checks of the capabilities that a policy declares beyond `select` and `update`.

The arms are the 7 x 6 = 42 pairs of `world.sides`.
"""

import numpy as np

from pairbandit.arms.pair_arms import PairArms
from pairbandit.testing.world import (
    Factory,
    arms_for,
    can,
    lacks,
    play,
    refuses_unchanged,
    require,
    reward_for,
    sides,
    trained,
)


def batches_are_distinct_and_keep_to_their_limits(factory: Factory) -> None:
    policy, arms = trained(factory)
    if lacks(policy, arms, "select_batch", lambda: policy.select_batch(arms, 2)):
        return
    offered, pending = arms.restrict(exclude=[(0, 0)]), policy.select_batch(arms, 3)
    barred = {(0, 0), *((pair.left, pair.right) for pair in pending)}
    for count, cap in ((42 - len(barred), None), (4, 1), (10, 2)):
        batch = policy.select_batch(offered, count, pending=pending, max_per_left=cap, max_per_right=cap)
        places = {(pair.left, pair.right) for pair in batch}
        require(len(batch) == len(places) == count, "a batch has the wrong size or repeats a pair")
        require(not places & barred, "a batch holds an excluded or a pending pair")
        require(cap is None or max(np.bincount(side).max() for side in zip(*places)) <= cap, "a cap was broken")
    actions = {
        "a batch larger than the set": lambda: policy.select_batch(arms, 43),
        "an empty batch": lambda: policy.select_batch(arms, 0),
        "caps that cannot be met": lambda: policy.select_batch(arms, 7, max_per_right=1),
    }
    refuses_unchanged(policy, arms, actions)


def any_pair_is_learned_from(factory: Factory) -> None:
    policy, arms = trained(factory)
    pair = PairArms(*sides()).pair(1, 2)
    if lacks(policy, arms, "any_pair", lambda: policy.update(pair, 1.0)):
        return
    before = policy.predict([pair]).mean[0] if can(policy, "predict") else None
    for _ in range(20):
        policy.update(pair, 1.0)
    require(before is None or policy.predict([pair]).mean[0] > before, "high rewards did not raise the prediction")
    play(policy, arms, 5)


def many_results_are_taken_whole_or_not_at_all(factory: Factory) -> None:
    policy, arms = trained(factory, 5)
    if lacks(policy, arms, "update_many", lambda: policy.update_many(arms, [0], [0], [1.0])):
        return
    actions = {
        "a NaN among the rewards": lambda: policy.update_many(arms, [0, 1], [0, 1], [1.0, np.nan]),
        "a row out of range": lambda: policy.update_many(arms, [0, 7], [0, 1], [1.0, 1.0]),
        "lists of unequal lengths": lambda: policy.update_many(arms, [0, 1], [0], [1.0, 1.0]),
    }
    refuses_unchanged(policy, arms, actions)
    rows, columns = np.divmod(np.arange(252) % 42, 6)
    rewards = [reward_for(policy, arms.pair(i, j), step) for step, (i, j) in enumerate(zip(rows, columns))]
    policy.update_many(arms, rows, columns, rewards)
    if can(policy, "predict"):
        require(_agreement(policy, arms) > 0.8, "the predictions do not follow the results")


def predictions_agree_for_a_table_and_a_list(factory: Factory) -> None:
    policy, arms = trained(factory)
    if lacks(policy, arms, "predict", lambda: policy.predict(arms)):
        return
    table, listed = policy.predict(arms), policy.predict([arms.pair(1, 2), arms.pair(6, 0)])
    require(table.mean.shape == table.sd.shape == (7, 6) and listed.mean.shape == (2,), "a wrong shape")
    for whole, part in ((table.mean, listed.mean), (table.sd, listed.sd)):
        require(np.allclose(whole[[1, 6], [2, 0]], part, rtol=1e-5, atol=1e-7), "the two forms disagree")


def an_item_first_seen_late_is_predicted_from_its_features(factory: Factory) -> None:
    policy, arms = trained(factory, 20)
    if not can(policy, "finite_arms"):
        return
    newcomers = PairArms(*sides(1))
    if lacks(policy, arms, "changing_arms", lambda: policy.select(newcomers)):
        return
    for step in range(20, 200):
        pair = arms.pair(step % 7, step % 6) if can(policy, "any_pair") else policy.select(arms)
        policy.update(pair, reward_for(policy, pair, step))
    if can(policy, "predict"):
        require(_agreement(policy, newcomers) > 0.5, "new items are not predicted from their features")
    play(policy, newcomers, 5)


def a_choice_can_come_with_its_probability(factory: Factory) -> None:
    policy, arms = trained(factory)
    require(policy.select(arms).propensity is None, "a propensity was given without being asked for")
    if lacks(policy, arms, "propensity", lambda: policy.select(arms, propensity=True)):
        return
    for _ in range(3):
        chance = policy.select(arms_for(policy), propensity=True, floor=0.42).propensity
        # The floor gives each of the 42 pairs 0.01, and the policy shares out the other 0.58.
        require(0.01 - 1e-12 <= chance <= 0.59 + 1e-12, "a propensity is outside what the floor allows")


def _agreement(policy: object, arms: PairArms) -> float:
    """Return the correlation between the policy's predictions and the true mean rewards."""
    truth = np.outer(arms.left.features[:, 0], arms.right.features[:, 0])
    return float(np.corrcoef(policy.predict(arms).mean.ravel(), truth.ravel())[0, 1])  # type: ignore[attr-defined]


CHECKS = (
    batches_are_distinct_and_keep_to_their_limits,
    any_pair_is_learned_from,
    many_results_are_taken_whole_or_not_at_all,
    predictions_agree_for_a_table_and_a_list,
    an_item_first_seen_late_is_predicted_from_its_features,
    a_choice_can_come_with_its_probability,
)
