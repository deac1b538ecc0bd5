"""Building the policy that a campaign names, and checking that it can do what the campaign asks."""

from dataclasses import replace
from functools import partial
from typing import Any

from pairbandit.errors import InvalidInputError, UnsupportedError
from pairbandit.planning.fits import Method
from pairbandit.policies.kernel_ucb import KernelUCB
from pairbandit.policies.names import NamedPolicy
from pairbandit.policies.protocol import capabilities_of
from pairbandit.policies.registry import NAMES
from pairbandit.searchspace.question import Question
from pairbandit.searchspace.space import Space

#: Some policies need a horizon, and a campaign has none, so they are given this one.
_HORIZON = 1000


def new_policy(name: str, seed: int) -> Any:
    named = NamedPolicy.parse(name)
    if ":" in named.name:  # opening a campaign must never run code that the file names
        raise InvalidInputError(f"a campaign takes a built-in policy ({', '.join(NAMES)}), not {named.name}")
    if own := sorted({"aim", "threshold", "target", "bounds"}.intersection(named.arguments)):
        raise InvalidInputError(f"give the {own[0]} to the campaign or its readout, not to the policy")
    policy = named.build_for_measurements(_HORIZON, seed)
    if not {"select_batch", "update_many"} <= capabilities_of(policy):
        raise InvalidInputError(f"{named.name} cannot choose batches or learn from old results; kernel-ucb can")
    return policy


def method_of(name: str, own: Method) -> Method:
    """Combine a policy's name with the user's `own` surrogate and acquisition function.

    The name kernel-ucb selects the planner itself. Any other policy chooses the plates in the planner's place.
    """
    if isinstance(policy := new_policy(name, 0), KernelUCB):
        return replace(own, exploration=policy.exploration)
    if own.acquisition is not None:
        raise UnsupportedError(f"{name} chooses in its own way, so it takes no acquisition function")
    return replace(own, baseline=partial(new_policy, name))


def check_suits(name: str, space: Space, question: Question) -> None:
    """Refuse a policy that cannot follow this question.

    The uniform policy suits every question, since its wells are random and the surrogate gives the answer.
    """
    if not question.is_plain(space.readouts) and NamedPolicy.parse(name).name != "uniform":
        require_kernel(name, "follow an aim, a constraint or several readouts")


def require_kernel(name: str, purpose: str) -> None:
    if not isinstance(new_policy(name, 0), KernelUCB):
        raise UnsupportedError(f"{name} cannot {purpose}; the policy kernel-ucb can")
