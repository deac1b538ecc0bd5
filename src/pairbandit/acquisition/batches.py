"""Requests for a batch, and the filling of one from a table of scores."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from pairbandit._checks import whole_number
from pairbandit._types import Array
from pairbandit.acquisition.filling import Cap, CapsError
from pairbandit.arms.matching import Caps, best_matching, most_that_fit
from pairbandit.arms.offer import Trimmed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.arms.ties import best_cell
from pairbandit.errors import InvalidInputError, TooLargeError, WrongTypeError

MAX_CAPPED_PAIRS = 25_000_000
#: A capped batch is solved this many times at most, with a part of it fixed after each.
_STAGES = 4


@dataclass(frozen=True)
class BatchRequest:
    """A checked request that can be met. `arms` no longer offers the pending pairs."""

    arms: PairArms
    count: int
    pending: tuple[Pair, ...] = ()
    max_per_left: int | None = None
    max_per_right: int | None = None

    @classmethod
    def checked(
        cls,
        arms: Any,
        count: int,
        pending: Iterable[Any],
        max_per_left: int | None,
        max_per_right: int | None,
        allow_fewer: bool = False,
    ) -> "BatchRequest":
        """Check a caller's arguments. With `allow_fewer`, the count is cut to what can be met, which may be 0."""
        if not isinstance(arms, PairArms):
            raise WrongTypeError(f"a batch is chosen from PairArms, not from {type(arms).__name__}")
        count = whole_number("the batch size", count)
        given = list(pending) if isinstance(pending, Iterable) else [None]
        if allow_fewer and given and _covers(given, arms):
            return cls(arms, 0)
        offered = arms.restrict(exclude=given) if given else arms
        if count > len(offered) and not allow_fewer:
            raise InvalidInputError(f"a batch of {count} is larger than the {len(offered):,} pairs on offer")
        request = cls(
            offered,
            min(count, len(offered)),
            tuple(pair if isinstance(pair, Pair) else arms.pair(*pair) for pair in given),
            None if max_per_left is None else whole_number("max_per_left", max_per_left),
            None if max_per_right is None else whole_number("max_per_right", max_per_right),
        )
        fit = request._most_that_fit() if request.capped else request.count
        if fit < request.count and not allow_fewer:
            raise CapsError(
                f"only {fit} pairs fit within max_per_left={max_per_left} and max_per_right={max_per_right}, "
                f"not {count}"
            )
        return replace(request, count=fit) if fit < request.count else request

    @property
    def capped(self) -> bool:
        return min(self.max_per_left or self.count, self.max_per_right or self.count) < self.count

    def caps(self) -> Caps:
        """Return the most pairs that each row and each column on offer may have."""
        return Caps(
            np.full(len(self.arms.offer.rows), min(self.max_per_left or self.count, self.count)),
            np.full(len(self.arms.offer.columns), min(self.max_per_right or self.count, self.count)),
        )

    def item_caps(self) -> list[Cap]:
        limits = (self.max_per_left, self.max_per_right)
        return [Cap(axis, np.arange(self.table.shape[axis]), most) for axis, most in enumerate(limits) if most]

    def pending_cells(self) -> Array:
        """Return the pending pairs' cells in the whole table, leaving out pairs whose items are not in it."""
        return self.arms.cells_of_pairs(self.pending)

    @cached_property
    def table(self) -> Trimmed:
        return Trimmed(self.arms.offer)

    def _most_that_fit(self) -> int:
        caps = self.caps()
        height, width = len(caps.rows), len(caps.columns)
        if height * width > MAX_CAPPED_PAIRS:
            raise TooLargeError(
                f"caps are solved over a table of all {height * width:,} pairs, past the limit of "
                f"{MAX_CAPPED_PAIRS:,}; restrict the arms first"
            )
        fit = min(height * min(caps.rows[0], width), width * min(caps.columns[0], height))
        if fit - len(self.arms.offer.excluded) < self.count and len(self.arms.offer.excluded):
            fit = most_that_fit(self.table.masked(np.zeros((height, width))) == 0, caps)
        return int(fit)


def _covers(pending: list[Any], arms: PairArms) -> bool:
    """Whether every pair on offer is pending."""
    not_excluded = np.setdiff1d(arms.cells_of_pairs(pending), arms.offer.excluded)
    return len(Trimmed(arms.offer).cells_of(not_excluded)) == len(arms)


def random_batch(request: BatchRequest, rng: np.random.Generator) -> Array:
    arms = request.arms
    if not request.capped:
        return arms.offer.random_cells(request.count, rng)
    scores = request.table.masked(rng.random(request.table.shape))
    return request.table.whole_cells(best_matching(scores, request.count, request.caps(), rng))


class Acquisition(Protocol):
    """An acquisition function bound to a posterior over the rows and columns on offer."""

    def scores(self) -> Array:
        """Return a new table of each pair's acquisition value, given the pending points so far."""

    def condition_on(self, cell: int) -> None:
        """Add this pair as a pending point: one whose result will come, but is not known yet."""


def fill_batch(acquisition: Acquisition, request: BatchRequest, rng: np.random.Generator) -> Array:
    """Choose a batch's cells greedily, conditioning on its earlier pairs before choosing the later ones."""
    chosen: list[int] = []
    conditioned = 0
    while len(chosen) < request.count:
        for cell in chosen[conditioned:]:
            acquisition.condition_on(cell)
        conditioned = len(chosen)
        scores = request.table.masked(acquisition.scores())
        scores.flat[chosen] = -np.inf
        if request.capped:
            # The rest of a solution still fits once its best part is fixed, so no stage can fail.
            caps = request.caps().after(np.array(chosen, np.int64))
            cells = best_matching(scores, request.count - len(chosen), caps, rng)
            chosen += cells[: -(-request.count // _STAGES)].tolist()
        else:
            chosen.append(best_cell(scores, rng))
    return request.table.whole_cells(np.array(chosen))
