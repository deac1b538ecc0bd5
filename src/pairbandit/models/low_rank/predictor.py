"""Predicts rewards by the mean and the sd of a set of samples from the low-rank posterior."""

from collections.abc import Callable

import numpy as np

from pairbandit._types import Array
from pairbandit.models.low_rank.posterior import LowRankPosterior
from pairbandit.models.prediction import Prediction

#: The burn-in and the thinning are in half-sweeps. 64 samples give an sd to about a tenth. The thinning is odd, so that
#: the samples end on each side in turn.
_BURN_IN, _SAMPLES, _THINNING = 240, 64, 5


class Predictor:
    """Samples from a new chain with its own generator, so that predicting changes nothing and can be repeated."""

    def __init__(self, posterior: LowRankPosterior) -> None:
        self._posterior, rng = posterior.restarted(), np.random.default_rng(0)
        self._posterior.sweep(_BURN_IN, rng)
        self.frames, self.draws = self._posterior.frames, self._posterior.draws(_SAMPLES, _THINNING, rng)
        self._noise, self._departures = float(np.median(self.draws.noises)), self._posterior.departures(rng)

    def predict(self, xs: Array, zs: Array, keys: Callable[[], Array], as_table: bool) -> Prediction:
        """Predict for every x with every z if `as_table`, and otherwise for each x with its own z.

        `keys` returns the pairs' keys, in the shape of the prediction.
        """
        xs, zs = (frame.place(vectors) for frame, vectors in zip(self.frames, (xs, zs)))
        first = total = squares = np.zeros(())
        for index, matrix in enumerate(self.draws.matrices):
            values = np.linalg.multi_dot([xs, matrix, zs.T]) if as_table else np.sum(xs @ matrix * zs, axis=1)
            values = self._posterior.expected(values)
            first = first if index else values  # sums are taken about it, so that an offset costs no digits
            total, squares = total + (values - first), squares + (values - first) ** 2
        mean, variance = first + total / _SAMPLES, np.maximum(squares - total**2 / _SAMPLES, 0.0) / (_SAMPLES - 1)
        if self._departures is not None:
            shift, share = self._departures.given(keys(), mean)
            mean, variance = mean + shift, share**2 * variance + share * self._departures.ratio * self._noise**2
        return Prediction(mean, np.sqrt(variance), self._noise)
