"""Centres raw rewards, and puts them on the unit scale that the paper's policies assume."""

from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.models.prediction import Prediction

#: Standard deviations of the reward in one unit, so that even rare results stay within the paper's range of -1 to 1.
_SPREADS_A_UNIT = 4.0


class RewardScale(Stored):
    """Maps a reward y to (y - centre) / unit. `unit` is 0 while all rewards are equal, and then counts as 1."""

    centre: Annotated[float, Evidence("centre")]
    unit: Annotated[float, Evidence("unit")]
    fitted_on: Annotated[int, Evidence("fitted_on")]

    def __init__(self) -> None:
        self.centre, self.unit, self.fitted_on = 0.0, 0.0, 0

    def __call__(self, rewards: Array) -> Array:
        # The first reward that differs sets the unit. The earlier ones equal the centre, so they stay at 0.
        self.unit = self.unit or float(np.abs(rewards - self.centre).max())
        return (rewards - self.centre) / (self.unit or 1.0)

    def is_outgrown(self, rewards: Array) -> bool:
        return len(rewards) >= 2 * self.fitted_on or _unit_of(rewards) > 1.5 * self.unit

    def refit(self, rewards: Array) -> None:
        self.unit, self.fitted_on = _unit_of(rewards), len(rewards)
        self.centre = float(rewards.mean() if self.unit else rewards[0])

    def in_raw_units(self, scaled: Prediction) -> Prediction:
        unit = self.unit or 1.0
        return Prediction(self.centre + unit * scaled.mean, unit * scaled.sd, unit * scaled.noise_sd)


def _unit_of(rewards: Array) -> float:
    return _SPREADS_A_UNIT * float(rewards.std()) if np.ptp(rewards) else 0.0
