"""What a policy expects."""

from dataclasses import dataclass

from pairbandit._types import Array


@dataclass(frozen=True, eq=False)
class Prediction:
    """Expected rewards: n_left x n_right for an arm set, or one value for each pair in a list.

    `sd` is the uncertainty of `mean`. `noise_sd` is the spread of a new result around the true mean,
    so a new result has the standard deviation `hypot(sd, noise_sd)`.
    """

    mean: Array
    sd: Array
    noise_sd: float
