"""Forgetting: a result's weight halves with each half-life that has passed since its choice."""

from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError


class Clock(Stored):
    """Keeps the time for forgetting. The present is the latest time reported, so the reports' order does not matter.

    If the caller gives no times, each result is one tick.
    """

    now: Annotated[float | None, Evidence("now")]
    timed: Annotated[bool | None, Evidence("timed")]

    def __init__(self, half_life: float) -> None:
        self.half_life = half_life
        self.now = None
        self.timed = None

    def check(self, timed: bool) -> None:
        if self.timed not in (None, timed):
            raise InvalidInputError("give time= with every result or with none: the two cannot be compared")

    def advance(self, times: Array | None, count: int) -> tuple[float, Array]:
        """Take in `count` new results. Return the factor by which earlier results fade, and the new ones' weights."""
        self.timed = times is not None
        if times is None:
            times = (self.now or 0.0) + np.arange(1.0, count + 1)
        latest = float(times.max())
        before = latest if self.now is None else self.now
        self.now = max(before, latest)
        return 0.5 ** ((self.now - before) / self.half_life), 0.5 ** ((self.now - times) / self.half_life)
