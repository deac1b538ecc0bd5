"""Pending points: pairs that have been chosen, but whose results have not come yet."""

import numpy as np

from pairbandit.models.gp.covariance import Cells, Points


class PendingPoints:
    """If they are `mirrored`, each pair is also pending the other way round."""

    def __init__(self, mirrored: bool = False) -> None:
        self._mirrored = mirrored
        self.pairs: list[tuple[Points, Points]] = []

    def add(self, left: Points, right: Points) -> None:
        """Add one pair. `left` and `right` each hold a single item."""
        self.pairs += [(left, right), (right, left)][: 1 + self._mirrored]

    def since(self, count: int) -> Cells | None:
        """Return the points after the first `count`, or None if there are no more."""
        if count == len(self.pairs):
            return None
        left, right = (_stacked(side) for side in zip(*self.pairs[count:]))
        return Cells(left, right, np.arange(len(left)), np.arange(len(left)))


def _stacked(items: tuple[Points, ...]) -> Points:
    blocks = [np.vstack(parts) for parts in zip(*(item.blocks for item in items))]
    return Points(blocks, np.concatenate([item.identities for item in items]))
