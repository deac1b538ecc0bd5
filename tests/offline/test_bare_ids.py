import numpy as np
import pandas as pd
import pytest

import pairbandit as pb

pytestmark = pytest.mark.filterwarnings("error::pairbandit.errors.PairBanditWarning")

RNG = np.random.default_rng(0)
USERS, IDS = pb.Items(RNG.standard_normal((4, 2))), ["a", "b", "c"]
LOG = pd.DataFrame({"left": RNG.integers(4, size=60), "right": RNG.choice(IDS, 60), "propensity": 1 / 3})
LOG["reward"] = (LOG["right"] == "c").astype(int)
BARE = pb.Items(None, IDS)


def notes_on_ids(policy, items=BARE):
    return [note for note in pb.evaluate(USERS, items, LOG, policy, folds=2).warnings if "from its id" in note]


@pytest.mark.parametrize("policy", ["low-rank-ts", lambda seed: pb.LowRankThompson(seed=seed)])
def test_judging_low_rank_thompson_on_bare_ids_gives_one_warning_in_the_result(policy):
    (note,) = notes_on_ids(policy)
    assert "right items" in note and "kernel-ucb" in note


def test_a_policy_object_that_has_warned_before_is_still_warned_of():
    policy = pb.LowRankThompson(seed=0)
    with pytest.warns(pb.PairBanditWarning):
        policy.select(pb.PairArms(USERS, BARE))
    assert len(notes_on_ids(policy)) == 1


@pytest.mark.parametrize("policy", ["uniform", np.full((4, 3), 1 / 3)], ids=["name", "table"])
def test_the_reward_model_alone_gives_no_warning(policy):
    assert notes_on_ids(policy) == []


def test_items_with_features_give_no_warning():
    assert notes_on_ids("low-rank-ts", pb.Items(np.eye(3), IDS)) == []
