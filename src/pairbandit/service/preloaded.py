"""Imported by the fork server, so that its children start with all that serving needs loaded and compiled."""

import scipy.optimize  # noqa: F401 - for matchings

from pairbandit.arms.items import Items
from pairbandit.arms.pair_arms import PairArms
from pairbandit.events.served_policies import new_policy
from pairbandit.models.feedback import NOTHING, Known
from pairbandit.saving.files import evidence_bytes, from_bytes
from pairbandit.service import children  # noqa: F401
from pairbandit.service.teaching import Change, teach


def _warm_up(name: str) -> None:
    """Run every loop that serving needs, on a policy that is then thrown away."""
    policy, features = new_policy(name), [{"size": size} for size in range(100)]
    for reward in (0.0, 1.0, 2.0):
        teach(policy, [Change("u", "{}", (1, "i"), 0, Known(reward), NOTHING)], {(1, "i"): '{"size": 1}'})
        served = from_bytes(evidence_bytes(policy), "a policy")
        everything = PairArms(Items([{"age": 1}], ["u"]), Items(features, range(100)))
        for arms in (everything, everything.restrict(right=[0])):
            for count in (1, 2):
                served.scores_of(arms, served.scored_list(arms, count, 0.1)[0])


for _name in ("recommender", "item-ts", "popularity"):
    _warm_up(_name)
