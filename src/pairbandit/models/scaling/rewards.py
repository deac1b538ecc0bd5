"""Raw rewards, centred and on the paper's unit scale."""

from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.models.prediction import Prediction

#: Standard deviations of the reward in one unit, so that even rare results stay within the paper's range of -1 to 1.
_SPREADS_A_UNIT = 4.0


class RewardScale(Stored):
    """`unit` is 0 for as long as all rewards are equal."""

    centre: Annotated[float, Evidence("centre")]
    unit: Annotated[float, Evidence("unit")]
    fitted_on: Annotated[int, Evidence("fitted_on")]

    def __init__(self) -> None:
        self.centre, self.unit, self.fitted_on = 0.0, 0.0, 0

    def __call__(self, rewards: Array) -> Array:
        self.unit = self.unit or float(np.abs(rewards - self.centre).max())  # all earlier ones stay 0 on this scale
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
