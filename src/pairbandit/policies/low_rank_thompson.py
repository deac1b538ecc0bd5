"""The default for very many items, clicks, drift and spheres: Thompson sampling from a low-rank posterior."""

from typing import ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array, Seed
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.acquisition.sampling import sampled_batch
from pairbandit.arms.alternating import best_affine_on_spheres
from pairbandit.arms.continuous import RoundArms, SymmetricSphereArms
from pairbandit.arms.pair import Pair, trusted_pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.low_rank.model import LowRankModel
from pairbandit.models.results import Results
from pairbandit.policies.base import ALL_CAPABILITIES, Arms
from pairbandit.policies.clicks import check_click, check_clicks
from pairbandit.policies.low_rank import LowRankPolicy


class LowRankThompson(LowRankPolicy[LowRankModel]):
    """Thompson sampling: plays the best pair of one sample from the posterior of a Bayesian low-rank model.

        reward = offset + a . x + b . z + x^T Theta z + the pair's own departure + noise.

    A pair's departure is the part of its mean reward that the features do not explain. The rank of Theta, the noise
    level, the units, and whether each of the other terms is there at all are learned as it goes. A round's cost does
    not grow with the round. The way of choosing is Thompson's (Biometrika 25:285, 1933). The model and its sampler are
    this project's own, and no regret bound is claimed.

    Past d1 d2 = 4,096 or 128 features a side, each side is reduced to 32 principal components of the first 512 items
    seen. `predict` averages 64 samples, so its `sd` is good to about a tenth.

    An outlier among the rewards counts for its own pair alone until there are four outliers, and a pair with a high one
    is repeated at once. The policy knows an item by its features alone, and warns where those do not tell items apart.

    Args:
        reward: "real", or "binary" for rewards of 0 or 1. With "binary", the formula without its last two terms is
            the logit of a 1.
        half_life: The number of results, or the amount of `time=`, over which a result's weight halves. With a
            half-life, pairs have no departures. By default nothing is forgotten.
        seed: The seed of its random draws.

    Attributes:
        estimate: The posterior mean of Theta, d1 x d2, in the features' own units.
        rank: The estimated rank of Theta, which may be 0.

    >>> import pairbandit as pb
    >>> problem = pb.problems.Finite(seed=0)
    >>> pb.run(pb.LowRankThompson(seed=0), problem, 1000, seed=0).final_regret < 20
    True
    """

    capabilities = ALL_CAPABILITIES - {"matrix_arms"}
    _names: ClassVar = {"low-rank-ts": {}}

    def __init__(self, reward: str = "real", half_life: float | None = None, *, seed: Seed = None) -> None:
        self.reward = _checks.one_of("reward", reward, ("real", "binary"))
        super().__init__("LowRankThompson (low-rank-ts)", seed, half_life)

    def _new_model(self, shape: tuple[int, ...]) -> LowRankModel:
        return LowRankModel(shape, self.reward == "binary", self._clock)

    def _select(self, arms: PairArms | RoundArms) -> Pair:
        if isinstance(arms, PairArms):
            return self._model.sample(arms, self._rng, may_repeat=True).best(self._rng)
        matrix = self._model.sample_on_spheres(arms.dimensions, self._rng)
        theta, left, right = map(np.ascontiguousarray, (matrix[1:, 1:], matrix[1:, 0], matrix[0, 1:]))
        return trusted_pair(*best_affine_on_spheres(theta, left, right, self._rng))

    def _batch_cells(self, request: BatchRequest) -> Array:
        return sampled_batch(self._model, request, self._rng)

    def check_arms(self, arms: Arms) -> None:
        if isinstance(arms, SymmetricSphereArms):
            raise self._refusal("keep x = z", "BanditPCA")
        super().check_arms(arms)

    def _check_result(self, pair: Pair, reward: float) -> None:
        if self.reward == "binary":
            check_click(reward)
        super()._check_result(pair, reward)

    def _check_results(self, results: Results) -> None:
        if self.reward == "binary":
            check_clicks(results.rewards)
        super()._check_results(results)
