"""Pending points: pairs that have been chosen, but whose results have not come yet."""

import numpy as np

from pairbandit.models.gp.covariance import Cells, Points


class PendingPoints:
    def __init__(self) -> None:
        self.pairs: list[tuple[Points, Points]] = []

    def add(self, left: Points, right: Points) -> None:
        """Add one pair. `left` and `right` each hold a single item."""
        self.pairs.append((left, right))

    def since(self, count: int) -> Cells | None:
        """Return the points after the first `count`, or None if there are no more."""
        if count == len(self.pairs):
            return None
        left, right = (_stacked(side) for side in zip(*self.pairs[count:]))
        return Cells(left, right, np.arange(len(left)), np.arange(len(left)))


def _stacked(items: tuple[Points, ...]) -> Points:
    blocks = [np.vstack(parts) for parts in zip(*(item.blocks for item in items))]
    return Points(blocks, np.concatenate([item.identities for item in items]))
