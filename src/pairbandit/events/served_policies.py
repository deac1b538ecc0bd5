"""The policies that the service can run, by their command-line names."""

from pairbandit.errors import InvalidInputError
from pairbandit.events.allocation import BASELINE
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.names import NamedPolicy
from pairbandit.policies.registry import NAMES
from pairbandit.policies.uniform import Uniform

DEFAULT = "recommender"


def new_policy(name: str) -> BasePolicy:
    """Build an untrained policy from its command-line name, and refuse one that the service cannot run."""
    named = NamedPolicy.parse(name)
    supported = [own for own, (kind, _) in NAMES.items() if kind.takes_named_features]
    if named.name not in supported:
        raise InvalidInputError(f"the service runs {', '.join(supported)} or your {BASELINE}, and not {named.name!r}")
    if "seed" in named.arguments:
        raise InvalidInputError("the service's policy takes no seed, since each worker must draw for itself")
    return named.build(reward="real")


def checked_policy(name: str) -> str:
    """Return the name of a variant's policy as it is stored, or raise `InvalidInputError`."""
    if name.strip().lower() == BASELINE:
        return BASELINE
    new_policy(name)
    return name.strip()


def learns(name: str) -> bool:
    return name != BASELINE and not isinstance(new_policy(name), Uniform)


def takes_only_clicks(policy: BasePolicy) -> bool:
    return getattr(policy, "reward", None) == "binary"


def is_same_policy(first: str, second: str) -> bool:
    """Return whether two names stand for the same class with the same arguments, however they are spelt."""
    if BASELINE in (first, second):
        return first == second
    one, other = new_policy(first), new_policy(second)
    return (type(one), one.constructor_arguments()) == (type(other), other.constructor_arguments())
