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
