"""Giving many users an item each, when an item may go to only so many of them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.arms.items import Items
from pairbandit.arms.matching import Caps, best_matching, most_that_fit
from pairbandit.arms.named_features import NamedFeatures
from pairbandit.arms.offer import NO_CELLS
from pairbandit.arms.pair_arms import offered
from pairbandit.events import limits
from pairbandit.policies.base import BasePolicy
from pairbandit.service.messages import RefusalError, User

#: An item's id, and the reward that is expected of it.
Match = tuple[str, float | None]


class Applicant(NamedTuple):
    """A user to be matched, who may not have the items in the columns `barred`.

    Either the variant's `policy` scores the items, or the caller has listed its own `choices`, best first.
    """

    user: User
    variant: str
    policy: BasePolicy | None
    barred: Array
    choices: Array = NO_CELLS


def matched(
    applicants: Sequence[Applicant], items: Items, columns: Array | None, most: int, rng: np.random.Generator
) -> list[Match | None]:
    """Give as many users as possible one of the items in `columns`, with no item going to more than `most` of them.

    The caller's own choices are served first. The places that are left are then dealt at random among the variants, in
    proportion to their users, so that none has first pick. Each variant finds the best matching within its own places,
    and any user who is left over is matched with the places that nobody took.
    """
    columns = np.arange(len(items)) if columns is None else columns
    if len(applicants) * len(columns) > limits.MATCH_PAIRS:
        raise RefusalError(
            422, "users",
            f"{len(applicants):,} users and {len(columns):,} items are past the limit of {limits.MATCH_PAIRS:,} pairs; "
            "send fewer users, or narrow the items with where or only",
        )  # fmt: skip
    free = np.zeros(len(items), np.int64)
    free[columns] = min(most, len(applicants))
    found: dict[int, Match] = {}
    by_variant = defaultdict(list)
    for row, applicant in enumerate(applicants):
        if applicant.policy:
            by_variant[applicant.variant].append(row)
        for column in applicant.choices[(free[applicant.choices] > 0) & ~np.isin(applicant.choices, applicant.barred)][
            :1
        ]:
            found[row], free[column] = (str(items.id_at(column)), None), free[column] - 1
    groups = list(by_variant.values())
    sizes = np.array(list(map(len, groups)))
    dealt = list(rng.multinomial(free, sizes / sizes.sum()).T) if groups else []
    for rows, places in [*zip(groups, dealt), *((groups[own], free) for own in rng.permutation(len(groups)))]:
        if waiting := [row for row in rows if row not in found]:
            for place, column, score in _best_matching([applicants[row] for row in waiting], items, places, rng):
                found[waiting[place]], free[column] = (str(items.id_at(column)), score), free[column] - 1
    return [found.get(row) for row in range(len(applicants))]


def _best_matching(
    applicants: Sequence[Applicant], items: Items, places: Array, rng: np.random.Generator
) -> list[tuple[int, int, float | None]]:
    """Match one variant's users, given each item's number of places. Returns each match's row, column and score."""
    policy, columns = applicants[0].policy, np.flatnonzero(places)
    if policy is None or len(columns) == 0:
        return []
    users = Items.arrivals(
        NamedFeatures([own.user.features for own in applicants]), [own.user.id for own in applicants]
    )
    arms = offered(users, items, None, columns)
    policy.admit(arms)
    request = BatchRequest(arms, 1)
    scores, caps = policy.drawn_scores(request), Caps(np.ones(len(users), np.int64), places[columns])
    for row, applicant in enumerate(applicants):
        scores[row, np.isin(columns, applicant.barred)] = -np.inf
    is_any_barred = any(len(own.barred) for own in applicants)
    count = most_that_fit(np.isfinite(scores), caps) if is_any_barred else min(len(users), caps.columns.sum())
    if count == 0:
        return []
    cells = request.table.whole_cells(best_matching(scores, count, caps, rng)).tolist()
    expected = policy.scores_of(arms, [arms.offer.pair(cell) for cell in cells])
    return [(cell // len(items), cell % len(items), score) for cell, score in zip(cells, expected)]
