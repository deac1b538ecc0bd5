"""The contract that every policy keeps, for authors of new ones.

    @pytest.mark.parametrize("check", pb.testing.CHECKS)
    def test_contract(check):
        check(lambda seed: MyPolicy(seed=seed))

Each check takes a function from a seed to a new policy, and raises AssertionError if the contract is broken.
A policy lists what it can do in `capabilities`; for the rest, the checks expect a `PairBanditError` or no
such method. Rewards are on the paper's unit scale, with noise 0.05, for at most 300 rounds.
"""

from pairbandit.errors import WrongTypeError
from pairbandit.policies.protocol import CAPABILITIES
from pairbandit.testing import capabilities, inputs, repeatability
from pairbandit.testing.explaining import Check, explained
from pairbandit.testing.world import Factory

__all__ = ["CAPABILITIES", "CHECKS", "check_policy"]

CHECKS: tuple[Check, ...] = tuple(map(explained, (*repeatability.CHECKS, *inputs.CHECKS, *capabilities.CHECKS)))


def check_policy(factory: Factory) -> None:
    """Run every check in `CHECKS` on a policy.

    Args:
        factory: A function from a seed to a new policy.

    Returns:
        None, if the policy keeps the contract.

    Raises:
        AssertionError: If any check fails. The message has a line for each that did, with the last call that it made
            to the policy and that call's input.

    >>> import pairbandit as pb
    >>> pb.testing.check_policy(lambda seed: pb.Uniform(seed=seed))
    """
    if not callable(factory):
        raise WrongTypeError("give a function from a seed to a new policy, as in lambda seed: MyPolicy(seed=seed)")
    failures = []
    for check in CHECKS:
        try:
            check(factory)
        except AssertionError as error:
            failures.append(f"{check.__name__}: {error}")
            if check is CHECKS[0]:
                raise AssertionError(f"{failures[0]}. The other checks rely on this one, and were not run") from error
    if failures:
        raise AssertionError("\n".join(failures))
