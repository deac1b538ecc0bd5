"""The probability that a judged policy shows each item in each place of a list."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.protocol import capabilities_of

#: Takes a user's row, a request and some places in a list. Returns a table with a row for each of those places, which
#: has every right item's probability of being shown there.
Chances = Callable[[int, PairArms, Array], Array]


def list_for(policy: Any, request: PairArms, length: int) -> list[Pair]:
    if length > 1 and "select_batch" not in capabilities_of(policy):
        raise InvalidInputError(f"the log has lists of {length}, and {type(policy).__name__} cannot choose a batch")
    return [policy.select(request)] if length == 1 else policy.select_batch(request, min(length, len(request)))


def chances_of(policy: Any, length: int, draws: int) -> Chances:
    """Return the probabilities of a policy object, for lists of this `length`.

    They are exact where the policy can compute them. Otherwise each row of the log gets its own `draws` samples, so
    that the intervals include the sampling error.
    """

    def chances(user: int, request: PairArms, places: Array) -> Array:
        table = np.zeros((len(places), request.shape[1]))
        columns, wanted = request.offer.columns, draws * len(places)
        if isinstance(policy, BasePolicy) and "propensity" in policy.capabilities:
            policy.admit(request)
            batch = BatchRequest(request, min(length, len(columns)))
            if exact := policy.place_lottery(batch):
                for place in set(places.tolist()):
                    own = exact.chances(np.arange(len(columns)), np.full(len(columns), place))
                    table[np.flatnonzero(places == place)[:, None], columns] = own
                return table
            lists = policy.lottery(batch, wanted)
        else:
            lists = np.array([[pair.right for pair in list_for(policy, request, length)] for _ in range(wanted)])
        if lists is None:
            table[:, columns] = 1 / len(columns)
            return table
        shares = np.split(lists, len(places)) if len(lists) == wanted else [lists] * len(places)
        width = request.shape[1]
        return np.array([np.bincount(own[:, place], None, width) / len(own) for own, place in zip(shares, places)])

    return chances


def chances_in(table: Any, shape: tuple[int, int]) -> Chances:
    """Return the probabilities of a policy that is given as a table, with a row for each user.

    The probability of items that are not on offer is shared among the others in proportion, or evenly if all of those
    have 0.
    """
    table = _checks.frozen_array("a policy that is no name, function or object", table, 2)
    if table.shape != shape or table.min() < 0 or not np.allclose(table.sum(axis=1), 1):
        raise InvalidInputError(f"a policy's table must have the shape {shape}, and probabilities in each row")

    def chances(user: int, request: PairArms, places: Array) -> Array:
        row = table[user]
        if request.offer.restricted:
            allowed = request.offer.allowed[0]
            row = row * allowed / (row @ allowed) if row @ allowed else allowed / allowed.sum()
        return np.broadcast_to(row, (len(places), shape[1]))

    return chances
