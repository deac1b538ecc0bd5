"""The small problem on which the contract is checked, and the helpers that the checks share.

It has 7 left items in 3 dimensions and 6 right items in 2. A pair's mean reward is x[0] * z[0].
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.continuous import SphereArms, unit_vectors
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import PairBanditError
from pairbandit.policies.protocol import capabilities_of

Factory = Callable[[int], Any]


def can(policy: Any, capability: str) -> bool:
    return capability in capabilities_of(policy)


def require(condition: Any, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)


def sides(seed: int = 0) -> tuple[Array, Array]:
    """Return the left and the right items' vectors."""
    rng = np.random.default_rng(seed)
    return unit_vectors(7, 3, rng), unit_vectors(6, 2, rng)


def arms_for(policy: Any) -> Any:
    return PairArms(*sides()) if can(policy, "finite_arms") else SphereArms(3, 2)


def mean_of(pair: Any) -> float:
    return float(pair.x[0] * pair.z[0])


def reward_for(policy: Any, pair: Any, step: int, noise: float = 0.05) -> float:
    """Return a pair's reward, with noise that depends on `step` alone. It is 0 or 1 for a policy that needs that."""
    rng = np.random.default_rng(step)
    if getattr(policy, "reward", None) == "binary":
        return float(rng.random() < 0.5 + mean_of(pair) / 2)
    return mean_of(pair) + noise * float(rng.standard_normal())


def play(policy: Any, arms: Any, rounds: int, start: int = 0, noise: float = 0.05) -> list[list[float]]:
    """Play some rounds, and return the vectors chosen in each. Every choice is checked to be finite and on offer."""
    chosen = []
    for step in range(start, start + rounds):
        pair = policy.select(arms)
        require(isinstance(pair, Pair), "select must return a Pair, such as arms.offer.pair(cell)")
        require(np.isfinite(pair.x).all() and np.isfinite(pair.z).all(), "a chosen vector is not finite")
        if isinstance(arms, PairArms):
            offered = arms.pair(pair.left, pair.right)
            require(arms.offer.allowed[pair.left, pair.right], "an excluded pair was chosen")
            require(np.array_equal(offered.x, pair.x) and np.array_equal(offered.z, pair.z), "the vectors were changed")
        else:
            require(max(np.linalg.norm(pair.x), np.linalg.norm(pair.z)) <= 1 + 1e-9, "a vector is outside the set")
        policy.update(pair, reward_for(policy, pair, step, noise))
        chosen.append([*pair.x.tolist(), *pair.z.tolist()])
    return chosen


def trained(factory: Factory, rounds: int = 30) -> tuple[Any, Any]:
    """Return a new policy that has played some rounds, and the arms that it played on."""
    policy = factory(0)
    arms = arms_for(policy)
    play(policy, arms, rounds)
    return policy, arms


def refuses(what: str, action: Callable[[], Any]) -> None:
    """Require that the action raises a `PairBanditError` with a message."""
    try:
        action()
    except PairBanditError as error:
        require(str(error), f"the error for {what} has no message")
    except Exception as error:
        raise AssertionError(f"{what} raised {type(error).__name__}: {error}, and not a PairBanditError") from error
    else:
        raise AssertionError(f"{what} raised no PairBanditError")


def refuses_unchanged(policy: Any, arms: Any, actions: dict[str, Callable[[], Any]]) -> None:
    """Require that each action is refused, and that the policy then chooses as an untouched copy of it does."""
    twin = copy.deepcopy(policy)
    for what, action in actions.items():
        refuses(what, action)
    require(play(policy, arms, 15, 500) == play(twin, arms, 15, 500), "a refused call changed the policy")


def lacks(policy: Any, arms: Any, capability: str, action: Callable[[], Any]) -> bool:
    """Return whether the policy lacks this capability.

    If it does, also require that it refuses `action`, which uses the capability, or has no such method.
    """
    if can(policy, capability):
        return False
    is_method = capability in ("select_batch", "update_many", "predict")
    if hasattr(policy, capability) if is_method else hasattr(policy, "capabilities"):
        refuses_unchanged(policy, arms, {f"the undeclared {capability}": action})
    return True
