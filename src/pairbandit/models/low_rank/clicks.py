"""The low-rank posterior for yes/no rewards, with a logistic link: p = 1 / (1 + exp(-logit)).

Each pair's binomial likelihood is replaced by a Gaussian in its logit, as in iteratively reweighted least squares. For
k clicks in n results, with E the mean over the latest samples, the Gaussian has

    precision = n E[p (1 - p)],   mean = E[logit] + (k - n E[p]) / precision.
"""

from typing import Annotated

import numpy as np

from pairbandit._stored import Resume
from pairbandit._types import Array
from pairbandit.models.low_rank.chain import Draws, Likelihood
from pairbandit.models.low_rank.coordinates import Frame, placed
from pairbandit.models.low_rank.pair_table import CAPACITY, COUNT, TOTAL
from pairbandit.models.low_rank.posterior import LowRankPosterior

#: Logits of -3 to 3 are click rates of 5 to 95%, so 3 stands for the rewards' range and for the offset's prior sd.
_LIKELIHOOD = Likelihood(unit=3.0, offset_scale=1.0, clicks=True)
# The next two, and `ClickPosterior._sweeps`, trade a request's time against regret in benchmarks/live.py.
_SAMPLES_KEPT = 16
#: A few clicks hardly move the posterior, so single requests in a row share a sample.
_REQUESTS_A_SAMPLE = 4
#: A Gaussian's mean lies at most this far from the logit that it was fitted at, which keeps Newton's steps safe.
_LONGEST_STEP = 8.0


class ClickPosterior(LowRankPosterior):
    """The posterior for clicks. `recent` is a ring buffer of the latest samples of the matrix."""

    recent: Annotated[Array, Resume("recent")]
    samples: Annotated[int, Resume("samples")]
    requests: Annotated[int, Resume("requests")]
    _sweeps, _review_growth = 5.0, 1.5  # a click moves the posterior less than a real reward does

    def __init__(self, frames: list[Frame]) -> None:
        super().__init__(frames)
        self.recent = np.zeros((_SAMPLES_KEPT, *self.moments.response.shape))
        self.samples = self.requests = 0

    @property
    def unit(self) -> float:
        return _LIKELIHOOD.unit

    @property
    def noise_sd(self) -> float:
        rate = (self.table.sums[:, TOTAL].sum() + 0.5) / (self.table.sums[:, COUNT].sum() + 1)
        return float(np.sqrt(rate * (1 - rate)))

    def _likelihood(self) -> Likelihood:
        return _LIKELIHOOD

    def expected(self, values: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(values / 2)

    def draw_for_request(self, rng: np.random.Generator) -> None:
        if self.requests % _REQUESTS_A_SAMPLE == 0 or self.unswept > _REQUESTS_A_SAMPLE:
            self.draw(rng)
        self.requests += 1

    def sweep(self, steps: int, rng: np.random.Generator) -> None:
        """Advance the chain, and keep evenly spaced samples in `recent`."""
        samples = min(steps, _SAMPLES_KEPT)
        strides = np.diff(np.linspace(0, steps, samples + 1, dtype=int)) if steps > 1 else [1]
        for stride in strides:
            self.chain.advance(self.moments, _LIKELIHOOD, int(stride), rng)
            self.recent[self.samples % _SAMPLES_KEPT] = self.chain.terms.matrix(self.unit)
            self.samples += 1

    def draws(self, count: int, steps: int, rng: np.random.Generator) -> Draws:
        """Take samples without changing `recent`. No noise is learned for clicks, so each gets `noise_sd`."""
        return super().draws(count, steps, rng)._replace(noises=np.full(count, self.noise_sd))

    def prepare_to_add(self, rng: np.random.Generator) -> int:
        """Renew the recent samples, at which new results are fitted, once the results have grown by an eighth."""
        if self.unswept >= 8 + (self.results - self.unswept) // 8:
            self.draw(rng)
        return 8 + (self.results - self.unswept) // 8 - self.unswept

    def _change_coordinates(self, side: int, change: Array) -> None:
        super()._change_coordinates(side, change)
        back = np.linalg.inv(change)
        self.recent = self.recent @ back if side else back.T @ self.recent

    def _weigh_one(self, count: float, total: float, x: Array, z: Array) -> tuple[float, float]:
        left, right = self.frames
        logits = placed(x, left.centre, left.scale) @ self.recent @ placed(z, right.centre, right.scale)
        weight, weighted_reward = self._gaussians(count, total, logits)
        return float(weight), float(weighted_reward)

    def _weigh(self, counts: Array, totals: Array, xs: Array, zs: Array) -> tuple[Array, Array]:
        logits = np.array([np.einsum("ij,ij->i", xs @ sample, zs) for sample in self.recent])
        return self._gaussians(counts, totals, logits)

    def _gaussians(self, counts: float | Array, totals: float | Array, logits: Array) -> tuple[Array, Array]:
        """Return each Gaussian's precision, and that times its mean. `logits` has a row for each sample."""
        rates, averaging = self.expected(logits), np.full(_SAMPLES_KEPT, 1 / _SAMPLES_KEPT)
        residuals = totals - counts * (averaging @ rates)
        weights = np.maximum(counts * (averaging @ (rates - rates**2)), abs(residuals) / _LONGEST_STEP)
        return weights, weights * (averaging @ logits) + residuals

    def _plan_review(self) -> None:
        self.next_review = self.results * self._review_growth + 2

    def _review(self, rng: np.random.Generator) -> None:
        if self.results < 16 * CAPACITY:  # later, the table is too small a part of the results to matter
            self._revise_table()
            self.sweep(2, rng)
