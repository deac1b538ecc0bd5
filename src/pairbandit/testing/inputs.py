"""Checks on bad input, which must be refused, and on awkward input, which must work."""

from typing import Any

import numpy as np

from pairbandit.arms.continuous import SphereArms
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.testing.world import Factory, arms_for, can, lacks, play, refuses_unchanged, require, sides, trained


def bad_input_is_refused_and_changes_nothing(factory: Factory) -> None:
    policy, arms = trained(factory)
    pair = policy.select(arms)
    x, z = sides()
    wider = PairArms(np.ones((2, 4)), z) if can(policy, "finite_arms") else SphereArms(4, 2)
    actions = {
        "a NaN reward": lambda: policy.update(pair, float("nan")),
        "an infinite reward": lambda: policy.update(pair, float("inf")),
        "a reward that is no number": lambda: policy.update(pair, "1"),
        "a NaN feature": lambda: policy.select(PairArms(x * np.nan, z)),
        "an infinite feature": lambda: policy.update(Pair(x=x[0] + np.inf, z=z[0]), 1.0),
        "arms of another dimension": lambda: policy.select(wider),
        "a pair of another dimension": lambda: policy.update(Pair(x=np.ones(4), z=z[0]), 1.0),
        "an empty arm set": lambda: policy.select(PairArms(x[:0], z)),
        "excluding everything": lambda: policy.select(PairArms(x[:1], z[:1]).restrict(exclude=[(0, 0)])),
    }
    refuses_unchanged(policy, arms, actions)


def awkward_arms_get_a_sound_answer(factory: Factory) -> None:
    x, z = sides()
    read_only = x.copy()
    read_only.flags.writeable = False
    finite = {
        "zero rows": (np.vstack([x[:2], np.zeros((2, 3))]), np.vstack([z[:2], np.zeros((1, 2))])),
        "only zeros": (np.zeros((2, 3)), np.zeros((2, 2))),
        "duplicate rows": (x[[0, 0, 1, 1]], z[[0, 1, 0]]),
        "d = 1": (x[:, :1], z[:, :1]),
        "one arm a side": (x[:1], z[:1]),
        "arms that do not span": (x * [1, 1, 0], z * [1, 0]),
        "integers": (np.eye(3, dtype=int), np.eye(2, dtype=np.uint8)),
        "float32": (x.astype(np.float32), np.asfortranarray(z)),
        "read-only arrays": (read_only, z),
    }
    cases: dict[str, Any] = {name: PairArms(*both) for name, both in finite.items()}
    if not can(factory(0), "finite_arms"):
        cases = {"d = 1": SphereArms(1, 1), "a line and a sphere": SphereArms(1, 3)}
    for name, arms in cases.items():
        for noise in (0.05, 0.0):
            policy = factory(0)
            for rounds in (1, 19):
                play(policy, arms, rounds, noise=noise)
                if can(policy, "predict"):
                    guess = policy.predict(arms)
                    finite_guess = np.isfinite(guess.mean).all() and np.isfinite(guess.sd + guess.noise_sd).all()
                    require(finite_guess and (guess.sd >= 0).all(), f"an unsound prediction with {name}")


def an_excluded_pair_is_never_chosen(factory: Factory) -> None:
    policy, arms = trained(factory, 40)
    whole = PairArms(*sides())
    if lacks(policy, arms, "finite_arms", lambda: policy.select(whole)):
        return
    best_first = np.argsort(-np.outer(whole.left.features[:, 0], whole.right.features[:, 0]), axis=None)
    without_best = whole.restrict(exclude=np.column_stack(np.unravel_index(best_first[:20], whole.shape)))
    for player in (policy, factory(1)):
        for offered in (without_best, whole.restrict(left=[3], exclude=[(3, 1)]), whole.restrict(left=[2], right=[4])):
            play(player, offered, 15)


def changing_the_callers_arrays_changes_nothing(factory: Factory) -> None:
    policy, twin = factory(0), factory(0)
    x, z = sides()
    arms = PairArms(x, z) if can(policy, "finite_arms") else arms_for(policy)
    first = play(policy, arms, 10)
    x[:], z[:] = 7.0, -7.0
    require(first + play(policy, arms, 10, 10) == play(twin, arms_for(twin), 20), "the policy saw the change")


def other_arm_sets_are_played_or_refused(factory: Factory) -> None:
    policy, arms = trained(factory, 5)
    matrices = MatrixArms(np.random.default_rng(0).standard_normal((8, 3, 2)) / 4)
    if not lacks(policy, arms, "continuous_arms", lambda: policy.select(SphereArms(3, 2))):
        play(factory(0), SphereArms(2, 2), 10)
    if not lacks(policy, arms, "matrix_arms", lambda: policy.select(matrices)):
        policy = factory(0)
        for _ in range(10):
            arm = policy.select(matrices)
            require(np.array_equal(arm.matrix, matrices.matrices[arm.index]), "the matrix is not the one at its index")
            reward = float(arm.matrix[0, 0])
            policy.update(arm, float(reward > 0) if getattr(policy, "reward", None) == "binary" else reward)


CHECKS = (
    bad_input_is_refused_and_changes_nothing,
    awkward_arms_get_a_sound_answer,
    an_excluded_pair_is_never_chosen,
    changing_the_callers_arrays_changes_nothing,
    other_arm_sets_are_played_or_refused,
)
