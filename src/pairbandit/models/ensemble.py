"""Predictions from a set of samples of a low-rank posterior."""

from collections.abc import Callable

import numpy as np

from pairbandit._types import Array
from pairbandit.models.click_posterior import sigmoid
from pairbandit.models.low_rank_posterior import LowRankPosterior
from pairbandit.models.pair_table import COUNT, TOTAL
from pairbandit.models.prediction import Prediction
from pairbandit.models.real_posterior import RealPosterior

_BURN_IN, _SAMPLES, _THINNING = 240, 64, 5


class Ensemble:
    """It has a chain and a generator of its own, so predicting changes nothing and can be repeated."""

    def __init__(self, posterior: LowRankPosterior) -> None:
        self.posterior, rng = posterior.restarted(), np.random.default_rng(0)
        self.posterior.sweep(_BURN_IN, rng)
        self.matrices, noises = [], []
        for _ in range(_SAMPLES):
            self.posterior.sweep(_THINNING, rng)
            self.matrices.append(self.posterior.chain.matrix(self.posterior.unit))
            noises.append(self.posterior.chain.noise * self.posterior.unit)
        self.noise = float(np.median(noises))

    def predict(self, xs: Array, zs: Array, keys: Callable[[], Array], as_table: bool) -> Prediction:
        """For every x with every z, or for each x with its z. `keys` gives the pairs' keys in the same shape."""
        posterior = self.posterior
        xs, zs = (frame.place(frame.reduce(vectors)) for frame, vectors in zip(posterior.frames, (xs, zs)))
        is_real = isinstance(posterior, RealPosterior)
        first = total = squares = np.zeros(())
        for index, matrix in enumerate(self.matrices):
            values = np.linalg.multi_dot([xs, matrix, zs.T]) if as_table else np.sum(xs @ matrix * zs, axis=1)
            values = values if is_real else sigmoid(values)
            first = first if index else values  # sums are taken about it, so that an offset costs no digits
            total, squares = total + (values - first), squares + (values - first) ** 2
        mean, variance = first + total / _SAMPLES, np.maximum(squares - total**2 / _SAMPLES, 0.0) / (_SAMPLES - 1)
        if not isinstance(posterior, RealPosterior):
            sums = posterior.table.sums
            rate = (sums[:, TOTAL].sum() + 0.5) / (sums[:, COUNT].sum() + 1)
            return Prediction(mean, np.sqrt(variance), float(np.sqrt(rate * (1 - rate))))
        if posterior.departure:
            shift, share = posterior.departures(keys().ravel(), mean.ravel())
            share = share.reshape(mean.shape)
            mean, variance = (
                mean + shift.reshape(mean.shape),
                share**2 * variance + share * posterior.departure * self.noise**2,
            )
        return Prediction(mean, np.sqrt(variance), self.noise)
