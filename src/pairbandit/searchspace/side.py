"""One side of a search space: its factors, and those of their combinations that are listed as items."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.errors import TooLargeError
from pairbandit.searchspace.factors import Factor
from pairbandit.tables.cells import MAX_CELLS
from pairbandit.tables.encoding import Encoding
from pairbandit.tables.ids import IdIndex

#: Levels that their features do not tell apart get one-hot columns or, past this many, a random code of this length.
_MOST_MARKS = 64


@dataclass(frozen=True)
class Side:
    """The left or the right list of items. Each item is a combination of one level of each of the side's factors.

    A search space without sides has all its factors on the right, and a single left item that has none.

    Attributes:
        name: "left" or "right".
        factors: The side's factors.
        levels: A row for each item, with the number of its level of each factor.
        only_seen: Whether only the listed items exist, and not every combination of the levels.
        unlisted: With `only_seen`, the items that are not on offer, although a result or a rule names them.
        is_searched: Whether there are too many combinations to list. `levels` then has only those that are in use.
        has_coordinates: Whether models are given the factors' `coordinates`, in place of their raw features.
        ready_made: The user's own `Items`, if the side was made from them.
    """

    name: str
    factors: Sequence[Factor]
    levels: Array
    only_seen: bool = False
    unlisted: frozenset[int] = frozenset()
    is_searched: bool = False
    has_coordinates: bool = False
    ready_made: Items | None = None

    @classmethod
    def of_items(cls, name: str, items: Items) -> "Side":
        """Make a side of one factor whose levels are these items. Items without ids are named by their rows."""
        ids = [str(item_id) for item_id in items.ids or range(len(items))]
        factor = Factor(name, ids, items.features, Encoding("id", []), [{}] * len(ids))
        return cls(name, [factor], np.arange(len(ids))[:, None], ready_made=items)

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def size(self) -> int:
        """The number of combinations, before any constraint."""
        if self.only_seen:
            return len(self) - len(self.unlisted)
        return math.prod(len(factor.ids) - len(factor.unlisted) for factor in self.factors)

    @cached_property
    def ids(self) -> Array:
        columns = [[factor.ids[row] for row in rows] for factor, rows in zip(self.factors, self.levels.T.tolist())]
        return np.array([" | ".join(parts) for parts in zip(*columns)] if columns else [""], object)

    @cached_property
    def index(self) -> IdIndex:
        """Finds an item's row by its id."""
        is_the_factor = len(self.factors) == 1 and np.array_equal(
            self.levels[:, 0], np.arange(len(self.factors[0].ids))
        )
        return self.factors[0].index if is_the_factor else IdIndex(self.name, self.ids)

    @property
    def lookup(self) -> tuple[IdIndex, Array]:
        """The ids by which a table can name this side's combinations, and the levels that each stands for."""
        if len(self.factors) == 1:
            return self.factors[0].index, np.arange(len(self.factors[0].ids))[:, None]
        return self.index, self.levels

    @cached_property
    def items(self) -> Items:
        """The items as a model sees them."""
        if self.ready_made is not None:
            return self.ready_made
        if len(self.factors) <= 1 and not self.has_coordinates:
            features = self.factors[0].features[self.levels[:, 0]] if self.factors else np.empty((1, 0))
            return Items.arrivals(features, self.ids.tolist())
        blocks, rows = [], []
        for factor, levels in zip(self.factors, self.levels.T):
            distinct, places = np.unique(levels, return_inverse=True)
            blocks.append(factor.coordinates(distinct) if self.has_coordinates else _told_apart(factor)[distinct])
            rows.append(places)
        widths = tuple(block.shape[1] for block in blocks)
        if len(self) * sum(widths) > MAX_CELLS:
            raise TooLargeError(
                f"{len(self):,} {self.name} items with {sum(widths):,} features are past the limit of "
                f"{MAX_CELLS:,} values; ignore some columns"
            )
        items = Items.arrivals(np.hstack([block[own] for block, own in zip(blocks, rows)]), self.ids.tolist())
        items.factor_widths = widths
        items.factor_amounts = tuple(factor.is_amount for factor in self.factors) if self.has_coordinates else ()
        return items

    def with_items(self, levels: Array) -> tuple["Side", Array]:
        """Return the side with an item for each row of `levels`, and those items' rows. Earlier items keep theirs."""
        if not self.factors:
            return self, np.zeros(len(levels), np.int64)
        distinct, which = distinct_rows(levels)
        known = {row: place for place, row in enumerate(map(tuple, self.levels.tolist()))}
        rows = np.array([known.setdefault(row, len(known)) for row in map(tuple, distinct.tolist())], np.int64)
        if len(known) == len(self):
            return self, rows[which]
        unlisted = self.unlisted.union(range(len(self), len(known))) if self.only_seen else self.unlisted
        grown = np.vstack([self.levels, distinct[rows >= len(self)]])
        return replace(self, levels=grown, unlisted=unlisted, ready_made=None), rows[which]

    def only(self, levels: Array) -> "Side":
        """Return a side with just these items, so that a model can be asked about them."""
        return replace(self, levels=levels, unlisted=frozenset(), ready_made=None)

    def named(self, rows: Array) -> dict[str, Array]:
        """Return these items' levels as the user typed them, in a column for each factor."""
        return {factor.name: factor.levels[levels] for factor, levels in zip(self.factors, self.levels[rows].T)}


def distinct_rows(levels: Array) -> tuple[Array, Array]:
    """Return the distinct rows in the order that they first come, and each row's place among them."""
    keys = np.zeros(len(levels), np.int64)
    for column in levels.T:
        keys = np.unique(keys * (column.max(initial=0) + 1) + column, return_inverse=True)[1]
    firsts = np.unique(keys, return_index=True)[1]
    return levels[np.sort(firsts)], np.argsort(np.argsort(firsts))[keys]


def _told_apart(factor: Factor) -> Array:
    """Return the factor's features, with columns that identify each level added if two levels would be alike."""
    offered = factor.features[factor.offered]
    if offered.shape[1] and len(np.unique(offered, axis=0)) == len(offered):
        return factor.features
    count = len(offered)
    marks = np.zeros((len(factor.ids), min(count, _MOST_MARKS)))
    marks[factor.offered] = (
        np.eye(count) if count <= _MOST_MARKS else np.random.default_rng(0).integers(2, size=(count, _MOST_MARKS))
    )
    return np.hstack([factor.features, marks])
