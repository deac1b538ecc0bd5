"""What is known of an item that was shown, while its reward may still come and nobody knows whether it was seen.

A model learns changes to that knowledge. Each row of feedback replaces what was known of one impression by what is
known now, so a miss that was learned early can be taken back when its click comes.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array

#: Stands for a place, or for whether an item was seen, where nobody has said.
UNKNOWN = -1


class Known(NamedTuple):
    """What is known of one impression so far.

    `maturity` is the chance that any other reward would have come by now. `seen` is 1, 0 or UNKNOWN.
    """

    reward: float
    maturity: float = 1.0
    seen: int = UNKNOWN


NOTHING = Known(0.0, 0.0)
#: `place` counts a list's positions from 0. The fields that start with `old` are what was known before.
FEEDBACK = np.dtype(
    [
        ("place", "<i4"), ("reward", "<f8"), ("maturity", "<f4"), ("seen", "<i2"),
        ("old_reward", "<f8"), ("old_maturity", "<f4"), ("old_seen", "<i2"),
    ]
)  # fmt: skip


def feedback_of(changes: Iterable[tuple[int, Known, Known]]) -> Array:
    """Build rows of feedback from each impression's place, what is known of it now, and what was known before."""
    return np.array([(place, *new, *old) for place, new, old in changes], FEEDBACK)


def final_feedback(rewards: Array, places: Array | int = UNKNOWN, seen: Array | int = UNKNOWN) -> Array:
    """Build rows of feedback for results that are reported only once, with their final rewards."""
    feedback = np.zeros(len(rewards), FEEDBACK)
    feedback["reward"], feedback["maturity"], feedback["place"], feedback["seen"] = rewards, 1.0, places, seen
    return feedback
