"""Standardising real rewards. Their centre and unit are estimated from the first results, and then fixed."""

from typing import Annotated

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.models.outliers import MOST_OUTLIERS, find_outliers

CENTRE, UNIT, NOISE = range(3)
#: The scale is fixed once this many rewards differ from the median, which for sales is 0.
_ENOUGH = 100
#: At most this many rewards are kept until the scale is fixed.
_MOST_KEPT = 20_000
#: Standardised rewards are clipped to this many units, so that one mistyped value cannot undo all that was learned.
_FARTHEST = 50.0


class RewardScale(Stored):
    """Holds the rewards' centre and unit, and the noise variance in that unit, in `values`.

    `early` keeps the first rewards until the scale is `settled`.
    """

    values: Annotated[Array, Evidence("values")]
    early: Annotated[Array, Evidence("early", grows="early")]
    settled: Annotated[bool, Evidence("settled")]

    def __init__(self) -> None:
        self.values, self.early, self.settled = np.array([0.0, 1.0, 0.5]), np.empty(0), False

    def see(self, rewards: Array) -> None:
        """Estimate the centre and the unit again with these rewards, leaving out outliers, unless they are settled."""
        if self.settled:
            return
        early = np.append(self.early, rewards)
        if len(self.early) and np.all(rewards == self.values[CENTRE]) and len(early) > _MOST_KEPT:
            return  # nothing has varied yet
        differs = early != np.median(early)
        varied = np.count_nonzero(differs)
        is_one_value = varied <= MOST_OUTLIERS and 8 * varied <= len(early)  # the few others may be outliers
        usual = early[~differs] if is_one_value else early[~find_outliers(early)]
        self.values[CENTRE] = usual.mean()
        self.values[UNIT] = usual.std() if np.ptp(usual) else abs(usual[0]) or 1.0
        self.settled = bool(varied >= _ENOUGH or (varied > MOST_OUTLIERS and len(early) >= _MOST_KEPT))
        self.early = np.empty(0) if self.settled else early[-_MOST_KEPT:]


@compiled
def standardised(reward: float, scale: Array) -> float:
    return min(max((reward - scale[CENTRE]) / scale[UNIT], -_FARTHEST), _FARTHEST)
