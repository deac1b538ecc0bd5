"""A policy's predicted rewards, with their uncertainty."""

from dataclasses import dataclass

from pairbandit._types import Array


@dataclass(frozen=True, eq=False)
class Prediction:
    """The rewards that a policy expects, as its `predict` returns them.

    Attributes:
        mean: The expected rewards: n_left x n_right for an arm set, or one value for each pair in a list.
        sd: The uncertainty of `mean`, as a standard deviation, in the same shape.
        noise_sd: The spread of a new result around the true mean. So a new result has the standard deviation
            `hypot(sd, noise_sd)`.

    >>> import numpy as np
    >>> prediction = Prediction(mean=np.array([10.0]), sd=np.array([3.0]), noise_sd=4.0)
    >>> np.hypot(prediction.sd, prediction.noise_sd)
    array([5.])
    """

    mean: Array
    sd: Array
    noise_sd: float
