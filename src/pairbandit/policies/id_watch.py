"""Warns when a policy that sees only features is given items that only their ids tell apart."""

import inspect
import warnings

from pairbandit._types import ItemId
from pairbandit.arms.items import Items
from pairbandit.errors import PairBanditWarning

SIDES = ("left", "right")


class IdWatch:
    """Warns, at most once for each side, when the side's items have different ids but all the same features."""

    def __init__(self, policy: str) -> None:
        self._policy = policy
        self._first_ids: dict[int, ItemId | None] = {}
        self._warned: set[int] = set()

    def see_items(self, side: int, items: Items) -> None:
        features = items.features
        if items.ids is None or side in self._warned:
            return
        if len(items) > 1 and (features[0] == features[-1]).all() and (features == features[0]).all():
            self._warn(side)
        elif items.dimension == 0:
            self.see_bare_id(side, items.ids[0])

    def see_bare_id(self, side: int, item_id: ItemId | None) -> None:
        """Note an item that has no features, and warn if the side has already had one with another id."""
        if self._first_ids.setdefault(side, item_id) != item_id and side not in self._warned:
            self._warn(side)

    def _warn(self, side: int) -> None:
        self._warned.add(side)
        warnings.warn(
            f"{self._policy} learns nothing about an item from its id, and the {SIDES[side]} items have no features "
            "that differ, so it will take them all for the same. KernelUCB (kernel-ucb) learns from ids, and so does "
            "Recommender (recommender)",
            PairBanditWarning,
            stacklevel=_first_level_outside(),
        )


def _first_level_outside() -> int:
    """Return the `stacklevel` of the user's own line, however many of the package's calls lie between."""
    frame, level = inspect.currentframe(), 0
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "pairbandit":
        frame, level = frame.f_back, level + 1
    return level
