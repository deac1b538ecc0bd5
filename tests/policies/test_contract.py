import re

import numpy as np
import pytest
from support import POLICIES

import pairbandit as pb


@pytest.mark.parametrize("check", pb.testing.CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("name", POLICIES)
def test_policy_keeps_the_contract(name, check):
    check(POLICIES[name])


class Careless:
    """Ignores its seed, exclusions and bad rewards."""

    def select(self, arms):
        return arms.pair(0, int(np.argmax(arms.right.features[:, 0])))

    def update(self, pair, reward):
        pass


def test_the_suite_names_what_a_careless_policy_breaks():
    with pytest.raises(AssertionError) as failure:
        pb.testing.check_policy(lambda seed: Careless())
    failed = {line.split(":")[0] for line in str(failure.value).splitlines()}
    assert failed == {
        "different_seeds_give_different_choices",
        "bad_input_is_refused_and_changes_nothing",
        "an_excluded_pair_is_never_chosen",
    }
    assert "a NaN reward raised no PairBanditError. The last call was policy.update(Pair(x=[" in str(failure.value)
    assert "), nan), which returned None" in str(failure.value)


class Brittle(pb.Uniform):
    def select(self, arms, **options):
        return super().select(arms, **options) if arms.shape != (1, 1) else [][0]


def test_a_failure_shows_the_call_and_an_input_that_can_be_pasted():
    checks = {check.__name__: check for check in pb.testing.CHECKS}
    with pytest.raises(AssertionError, match="IndexError.*which raised an error") as failure:
        checks["awkward_arms_get_a_sound_answer"](lambda seed: Brittle(seed=seed))
    call = re.search(r"policy\.select\(.*\)", str(failure.value))[0]
    with pytest.raises(IndexError):
        eval(call, {"policy": Brittle(), "PairArms": pb.PairArms})
    assert "update" not in vars(Brittle) and not hasattr(Brittle.select, "__wrapped__")


def test_a_policy_that_cannot_play_at_all_gets_one_line():
    silent = type("Silent", (Careless,), {"select": lambda self, arms: None})
    broken = type("Broken", (Careless,), {"update": lambda self, pair, reward: 1 / 0})
    for kind, message in ((silent, "select must return a Pair"), (broken, r"by zero \(test_contract.py, line \d+\)")):
        with pytest.raises(AssertionError, match=message) as failure:
            pb.testing.check_policy(lambda seed, kind=kind: kind())
        assert "\n" not in str(failure.value)
