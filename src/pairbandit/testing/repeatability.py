"""Checks that choices depend on the seed and the results alone."""

import copy
import json
import pickle
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from pairbandit.arms.pair_arms import PairArms
from pairbandit.saving.files import load, save
from pairbandit.testing.world import Factory, arms_for, can, play, refuses, require, reward_for, sides, trained

_CONTINUE = """
import json, sys, pairbandit
from pairbandit.testing.world import arms_for, play
policy = pairbandit.load(sys.argv[1])
print(json.dumps(play(policy, arms_for(policy), 100, 100)))
"""


def the_same_seed_gives_the_same_choices(factory: Factory) -> None:
    first, second = factory(1), factory(1)
    require(play(first, arms_for(first), 40) == play(second, arms_for(second), 40), "the choices differ")


def different_seeds_give_different_choices(factory: Factory) -> None:
    # With x and -x both on offer, even a policy that draws only to break ties must draw.
    mirrored = PairArms(*(np.vstack([side, -side]) for side in sides()))
    arms = mirrored if can(factory(0), "finite_arms") else arms_for(factory(0))
    runs = {str(play(policy, arms, 10)) for policy in map(factory, range(4))}
    require(len(runs) > 1, "four seeds gave the same choices")


def copies_and_pickles_go_on_as_the_original(factory: Factory) -> None:
    policy, arms = trained(factory)
    copies = [copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))]
    expected = play(policy, arms, 30, 30)
    require(all(play(other, arms, 30, 30) == expected for other in copies), "a copy chose differently")


def a_saved_policy_goes_on_in_a_new_process(factory: Factory) -> None:
    policy, arms = trained(factory, 100)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "policy.pb")
        if not can(policy, "save"):
            return refuses("the undeclared save", lambda: save(policy, path))
        save(policy, path)
        child = subprocess.run([sys.executable, "-c", _CONTINUE, path], capture_output=True, text=True)
    require(child.returncode == 0, child.stderr)
    require(json.loads(child.stdout) == play(policy, arms, 100, 100), "the loaded policy chose differently")


def a_damaged_or_newer_file_is_refused(factory: Factory) -> None:
    policy, _ = trained(factory, 5)
    with tempfile.TemporaryDirectory() as folder:
        path, other = Path(folder, "policy.pb"), Path(folder, "other.pb")
        if not can(policy, "save"):
            return refuses("the undeclared save", lambda: save(policy, path))
        save(policy, path)
        content = path.read_bytes()
        for damaged in (b"", content[: len(content) // 2], content[:60] + bytes(8) + content[68:]):
            other.write_bytes(damaged)
            refuses("a damaged file", lambda: load(other))
        with zipfile.ZipFile(path) as saved, zipfile.ZipFile(other, "w") as newer:
            newer.writestr("state.json", json.dumps(json.loads(saved.read("state.json")) | {"version": 10**6}))
        refuses("a newer file", lambda: load(other))


def a_pair_can_wait_for_its_reward_as_json(factory: Factory) -> None:
    policy, arms = trained(factory, 20)
    pair = policy.select(arms)
    twin = copy.deepcopy(policy)
    policy.update(pair, reward_for(policy, pair, 0))
    twin.update(type(pair).from_dict(json.loads(json.dumps(pair.to_dict()))), reward_for(policy, pair, 0))
    require(play(policy, arms, 15) == play(twin, arms, 15), "the pair lost something on its way through JSON")


def looking_at_a_policy_changes_nothing(factory: Factory) -> None:
    policy, arms = trained(factory)
    twin = copy.deepcopy(policy)
    for name in dir(policy):
        getattr(policy, name)
    repr(policy)
    if can(policy, "predict"):
        policy.predict(arms)
    require(play(policy, arms, 20) == play(twin, arms, 20), "looking changed the choices")


CHECKS = (
    the_same_seed_gives_the_same_choices,
    different_seeds_give_different_choices,
    copies_and_pickles_go_on_as_the_original,
    a_saved_policy_goes_on_in_a_new_process,
    a_damaged_or_newer_file_is_refused,
    a_pair_can_wait_for_its_reward_as_json,
    looking_at_a_policy_changes_nothing,
)
