"""The low-rank model with a Gaussian approximation, which gives means and variances without sampling error.

`tangent_prior` turns the chain's samples into a Gaussian prior on the matrix's entries, with precision P. With a =
kron(x, z) in the frames' coordinates, and w a result's weight, the rest is Bayesian linear regression:

    covariance = (P + sum w a a^T / noise)^-1,   mean = covariance @ sum w y a / noise.

The approximation is this project's own.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Evidence, Resume
from pairbandit._types import Array
from pairbandit.arms.offer import Trimmed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.alignment import aligned
from pairbandit.models.low_rank.coordinates import Frame, placed
from pairbandit.models.low_rank.model import LowRankModel
from pairbandit.models.low_rank.moments import add_unpacked
from pairbandit.models.low_rank.pair_table import pair_key
from pairbandit.models.low_rank.real_rewards import RealPosterior
from pairbandit.models.low_rank.tangent import tangent_prior
from pairbandit.models.results import Results
from pairbandit.models.ridge.posterior import LinearPosterior
from pairbandit.models.ridge.variances import observe_result, variance_table

#: The Gaussian is fitted afresh when the results have grown by this share. It and the next two trade time for regret.
_GROWTH = 0.25
#: The samples that a fit takes, and the half-sweeps between them.
_SAMPLES, _THINNING = 12, 3
#: Rarer fits have time to let the chain find other modes. The thinning rises by two for every `_RESULTS_A_STEP` results
#: since the last fit, up to `_MOST_THINNING`.
_RESULTS_A_STEP, _MOST_THINNING = 16, 13
#: Half-sweeps that bring the chain up to date after results in bulk.
_CATCHING_UP = 240
#: The prior probability that pairs have departures. It is low, as an upper confidence bound would then try every pair.
_DEPARTURE_CHANCE = 1e-3
_NO_TABLE = (np.empty((0, 0)),) * 4


class Table(NamedTuple):
    """The two sides in the frames' coordinates, and each pair's mean and variance without its departure."""

    left: Array
    right: Array
    means: Array
    variances: Array


class GaussianLowRank(LowRankModel):
    """Fits the Gaussian now and then, and between fits updates it and its table by a rank-one step for each result.

    `caution` maps the number of results to `tangent_prior`'s argument of that name.
    """

    _posterior: Annotated[RealPosterior, Evidence("posterior")]
    _mean: Annotated[Array, Resume("mean", grows="weights")]
    _covariance: Annotated[Array, Resume("covariance", grows="covariances")]
    #: A result's variance, and the matrix's degrees of freedom, as of the last fit.
    noise: Annotated[float, Resume("noise")]
    freedom: Annotated[int, Resume("freedom")]
    #: The results that may still come before the next fit. At 0 or less, the Gaussian is out of date.
    _steps_left: Annotated[int, Resume("steps_left")]
    _fitted_at: Annotated[int, Resume("fitted_at")]
    #: The number of results when the departures' variance was last estimated.
    _judged_at: Annotated[int, Resume("judged_at")]
    _caches = (*LowRankModel._caches, "_table")

    def __init__(self, shape: tuple[int, ...], caution: Callable[[int], float]) -> None:
        self._caution = caution
        self._mean, self._covariance, self.noise, self.freedom = np.empty(0), np.empty(0), 1.0, 1
        self._steps_left = self._fitted_at = self._judged_at = 0
        self._table: tuple[PairArms, Table] | None = None
        super().__init__(shape, False, None)

    @property
    def is_plain(self) -> bool:
        """Whether the matrix alone says which pair is best, as there are no departures and no held outliers."""
        return not (self._posterior.departure or self._outliers.held)

    def learn(self, pair: Pair, reward: float, time: float | None, rng: np.random.Generator) -> None:
        posterior = self._posterior
        moments, results, (first, second) = posterior.moments, posterior.results, posterior.frames
        weight, total = moments.gram.item(0), moments.response.item(0)  # the sums of w and of w y
        items_seen = first.fitted_to + second.fitted_to
        super().learn(pair, reward, time, rng)
        self._steps_left -= 1
        if posterior.results > results + 1 or first.fitted_to + second.fitted_to > items_seen:
            self._steps_left = 0  # held outliers have been accepted, or the coordinates have changed
        if self._steps_left > 0:
            left, right = self._reductions
            _observe(
                left(pair.x), first.centre, first.scale, right(pair.z), second.centre, second.scale,
                (moments.gram.item(0) - weight) / self.noise, (moments.response.item(0) - total) / self.noise,
                self._mean, self._covariance, *(self._table[1] if self._table else _NO_TABLE),
            )  # fmt: skip

    def learn_many(self, results: Results, rng: np.random.Generator) -> None:
        super().learn_many(results, rng)
        self._steps_left = 0

    def table(self, arms: PairArms, rng: np.random.Generator) -> Table:
        """Return the means and variances of all pairs, on offer or not, after fitting again if that is due.

        The arrays are the model's own: later results update them in place, and the caller must not change them.
        """
        if self._steps_left > 0 and self._table and self._table[0] is arms:
            return self._table[1]
        items_seen = [frame.fitted_to for frame in self._posterior.frames]
        vectors = self._see_arms(arms, rng)
        if self._steps_left <= 0 or items_seen != [frame.fitted_to for frame in self._posterior.frames]:
            self._fit(rng)
        left, right = (frame.place(side) for frame, side in zip(self._posterior.frames, vectors))
        kept = self._table and self._table[1]
        if not (kept and np.array_equal(kept.left, left) and np.array_equal(kept.right, right)):
            means = left @ self._mean.reshape(left.shape[1], -1) @ right.T
            kept = Table(left, right, means, variance_table(left, right, self._square_covariance()))
        self._table = arms, kept
        return kept

    def posterior_over(self, arms: PairArms, pending: Sequence[Pair], rng: np.random.Generator) -> LinearPosterior:
        """Return the posterior over the rows and columns on offer, conditioned on the `pending` points.

        Its means leave out the rewards' origin, which no choice depends on.
        """
        table, offer, posterior = self.table(arms, rng), arms.offer, self._posterior
        part = np.ix_(offer.rows, offer.columns)
        gaussian = LinearPosterior(
            table.left[offer.rows], table.right[offer.columns], table.means[part], table.variances[part],
            self._square_covariance(), self.noise,
        )  # fmt: skip
        if departures := posterior.departures(rng):
            keys = pair_key(arms.left.fingerprints[offer.rows, None], arms.right.fingerprints[offer.columns])
            shifts, shares = departures.given(keys, gaussian.means)
            gaussian.add_departures(shifts, shares, departures.ratio * self.noise)
        for cell, reward in self._outlier_rewards(arms).items():
            gaussian.means.flat[Trimmed(offer).own_cells(np.array([cell]))] = reward
        (left, right), (first, second) = self._reductions, posterior.frames
        for pair in pending:
            gaussian.condition_on_vectors(first.place(left(pair.x)[None])[0], second.place(right(pair.z)[None])[0])
        return gaussian

    def _reset(self, frames: list[Frame]) -> None:
        super()._reset(frames)
        self._steps_left = 0

    def after_loading(self, resumed: bool) -> None:
        size = self._posterior.moments.response.size
        if (len(self._mean), len(self._covariance)) != (size, size**2):
            self._steps_left = 0

    def _square_covariance(self) -> Array:
        return self._covariance.reshape(len(self._mean), -1)

    def _fit(self, rng: np.random.Generator) -> None:
        from scipy.linalg import lapack

        posterior, size = self._posterior, self._posterior.moments.response.size
        if posterior.unswept > 1.5 * self._results_between_fits(self._fitted_at) + 1:
            posterior.sweep(_CATCHING_UP, rng)
        if posterior.results >= (1.2 if posterior.departure else 2) * self._judged_at:
            self._judged_at = posterior.results
            posterior.estimate_departure(_DEPARTURE_CHANCE, rng)
        thinning = min(_THINNING + 2 * (posterior.unswept // _RESULTS_A_STEP), _MOST_THINNING)
        draws = posterior.draws(_SAMPLES, thinning, rng)
        precision, self.freedom, self.noise = tangent_prior(
            draws, posterior.unit, posterior.first_results, self.results, self._caution(self.results)
        )
        add_unpacked(posterior.moments.gram, 1 / self.noise, precision)
        precision = precision.reshape(size, size)
        precision.flat[:: size + 1] *= 1 + 1e-12  # so that rounding cannot make it singular
        factor = lapack.dpotrf(precision.T, lower=True, overwrite_a=True)[0]
        self._mean = lapack.dpotrs(factor, posterior.moments.response.ravel() / self.noise, lower=True)[0]
        root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        self._covariance = aligned(root.T @ root).ravel()
        self._fitted_at, self._steps_left = posterior.results, self._results_between_fits(posterior.results)
        self._table, posterior.unswept = None, 0

    def _results_between_fits(self, results: int) -> int:
        """Return how many results may come before the next fit.

        A fit's time is cubic in the matrix's entries, so a large matrix is not fitted every round, even at first.
        """
        return max(int(_GROWTH * results), 1 + self._posterior.moments.response.size // 400)


@compiled
def _observe(
    x: Array, x_centre: Array, x_scale: Array, z: Array, z_centre: Array, z_scale: Array,
    precision: float, weighted_reward: float,
    mean: Array, covariance: Array, left: Array, right: Array, means: Array, variances: Array,
) -> None:  # fmt: skip
    """Condition on a result of this precision, whose reward is `weighted_reward` / `precision`."""
    if precision <= 0:
        return
    x, z, size = placed(x, x_centre, x_scale), placed(z, z_centre, z_scale), len(mean)
    features, residual = np.empty(size), weighted_reward / precision
    for i in range(len(x)):
        for j in range(len(z)):
            features[i * len(z) + j] = x[i] * z[j]
            residual -= x[i] * z[j] * mean[i * len(z) + j]
    square = covariance.reshape(size, size)
    observe_result(features, residual, 1 / precision, mean, square, left, right, variances, means.reshape(means.size))
