"""The `Policy` protocol, the optional capabilities, and helpers that work on any policy."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair import Choice
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.results import Results

#: Everything that a policy can declare in its `capabilities`, with the words that a refusal uses.
CAPABILITIES = {
    "finite_arms": "choose from PairArms",
    "continuous_arms": "choose from balls or spheres",
    "matrix_arms": "choose from MatrixArms",
    "changing_arms": "follow items that change",
    "any_pair": "learn from a pair that it did not choose",
    "select_batch": "choose a batch",
    "update_many": "take many results at once",
    "predict": "predict rewards",
    "propensity": "give the probability of its choice",
    "save": "be saved",
    "stop": "say that it is done",
}


@runtime_checkable
class Policy(Protocol):
    """The protocol of a policy: anything with `select` and `update` can be run, simulated and backtested.

    A policy need not inherit from it.

    Attributes:
        capabilities: Optional. The names of what the policy can do, such as "select_batch" or "continuous_arms".
            Without it, the policy is assumed to choose from `PairArms` that may change, to learn from any pair, and
            to support whichever of `select_batch`, `update_many` and `predict` it has.

    Example:
        >>> import pairbandit as pb
        >>> class FirstPair:
        ...     def select(self, arms):
        ...         return arms.pair(0, 0)
        ...
        ...     def update(self, pair, reward):
        ...         pass
        >>> isinstance(FirstPair(), pb.Policy)
        True
    """

    def select(self, arms: Any) -> Any:
        """Choose one pair from the arm set."""

    def update(self, pair: Any, reward: float) -> None:
        """Learn the reward of a pair."""


def capabilities_of(policy: Any) -> frozenset[str]:
    """Return the capabilities that a policy declares or, if it declares none, those that its methods suggest."""
    declared = getattr(policy, "capabilities", None)
    if declared is not None:
        return frozenset(declared)
    methods = [name for name in ("select_batch", "update_many", "predict") if hasattr(policy, name)]
    return frozenset(["finite_arms", "changing_arms", "any_pair", *methods])


def best_predicted(policy: Any, arms: PairArms | MatrixArms) -> Choice:
    """Return the pair on offer with the highest predicted reward. A tie goes to the first."""
    offer = arms.offer
    means = np.reshape(policy.predict(arms).mean, offer.shape)
    return offer.pair(int(np.argmax(np.where(offer.allowed, means, -np.inf))))


def teach(policy: Any, results: Results) -> None:
    """Give any policy many results, in one call if it can take that."""
    if results.feedback is not None and getattr(policy, "_takes_feedback", False):
        policy.learn_results(results)
    elif "update_many" in capabilities_of(policy):
        timing = {} if results.times is None else {"time": results.times}
        policy.update_many(results.arms, results.rows, results.columns, results.rewards, **timing)
    else:
        for row, column, reward in zip(results.rows.tolist(), results.columns.tolist(), results.rewards.tolist()):
            policy.update(results.arms.pair(row, column), reward)
