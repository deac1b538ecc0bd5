"""The units of real rewards, which the first results settle."""

from typing import Annotated

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.models.outliers import MOST_OUTLIERS, find_outliers

CENTRE, UNIT, NOISE = range(3)
#: The units are settled by this many results that differ from the usual one, which for sales is 0.
_ENOUGH = 100
#: Results that are kept until then.
_MOST_KEPT = 20_000
#: A reward counts for at most this many units, so that one slip of the hand cannot undo everything.
_FARTHEST = 50.0


class RewardScale(Stored):
    """`values` has the rewards' centre and unit, and the noise's variance in that unit."""

    values: Annotated[Array, Evidence("values")]
    early: Annotated[Array, Evidence("early", grows="early")]
    settled: Annotated[bool, Evidence("settled")]

    def __init__(self) -> None:
        self.values, self.early, self.settled = np.array([0.0, 1.0, 0.5]), np.empty(0), False

    def see(self, rewards: Array) -> None:
        if self.settled:
            return
        early = np.append(self.early, rewards)
        if len(self.early) and np.all(rewards == self.values[CENTRE]) and len(early) > _MOST_KEPT:
            return  # nothing has varied yet
        differs = early != np.median(early)
        varied = np.count_nonzero(differs)
        is_one_value = varied <= MOST_OUTLIERS and 8 * varied <= len(
            early
        )  # so the few others may be slips of the hand
        usual = early[~differs] if is_one_value else early[~find_outliers(early)]
        self.values[CENTRE], self.values[UNIT] = usual.mean(), usual.std() if np.ptp(usual) else abs(usual[0]) or 1.0
        self.settled = bool(varied >= _ENOUGH or (varied > MOST_OUTLIERS and len(early) >= _MOST_KEPT))
        self.early = np.empty(0) if self.settled else early[-_MOST_KEPT:]


@compiled
def standardised(reward: float, scale: Array) -> float:
    return min(max((reward - scale[CENTRE]) / scale[UNIT], -_FARTHEST), _FARTHEST)
