"""ISSE, Implicit Subspace Exploration (Jun, Willett, Wright and Nowak 2019)."""

import math
from typing import Annotated, Any, ClassVar

from pairbandit._stored import Evidence
from pairbandit._types import Seed
from pairbandit.models.results import Results
from pairbandit.models.ridge.rank_oracle import LowRankFit
from pairbandit.policies.low_oful import SubspaceUCB


class ISSE(SubspaceUCB):
    """Runs `LowOFUL` with no forced exploration, and refits the subspaces from its own results.

    It starts as OFUL. With k = r (d1 + d2) - r^2 and L = ceil(log(T / k) / log sqrt(2)), it refits after each round
    t = ceil(L sqrt(2)^j), for j < L. A refit fits rank r to all results, and sets B_perp = noise^2 d^3 r / t.

    It is a heuristic with no proven regret bound, and assumes the unit scale and singular values near 1.
    Departure: the fit is `RankOracleUCB`'s oracle, which keeps ||Theta||_F <= `norm_bound`.

    Args:
        rank: The rank of Theta, r.
        noise: The sub-Gaussian scale of the rewards' noise, sigma.
        horizon: The number of rounds that will be played, T.
        delta: The probability that the confidence bounds may fail.
        exploration: A factor on the confidence radius. At 1 the radius is the theory's.
        norm_bound: A bound on ||Theta||_F. By default sqrt(r).
        seed: The seed or generator for its random choices.

    Attributes:
        estimate: The estimate of Theta, d1 x d2.
        gram: The regularised Gram matrix V.
        radius: The confidence radius, including `exploration`.

    Example:
        >>> import pairbandit as pb
        >>> policy = pb.ISSE(rank=1, noise=0.01, horizon=500, seed=0)
        >>> pb.run(policy, pb.problems.Finite(3, 3, seed=0), 500, seed=0).final_regret < 50
        True
    """

    _names: ClassVar = {"isse": {}}
    _fit: Annotated[LowRankFit, Evidence("fit")]
    _refits: Annotated[list[int], Evidence("refits")]

    def __init__(
        self,
        rank: int,
        noise: float,
        horizon: int,
        delta: float = 0.05,
        exploration: float = 1.0,
        *,
        norm_bound: float | None = None,
        seed: Seed = None,
    ) -> None:
        super().__init__(rank, noise, horizon, norm_bound, delta, exploration, seed)

    def _start(self, shape: tuple[int, ...]) -> None:
        super()._start(shape)
        self._fit = LowRankFit(shape, self.rank, self.norm_bound, self.noise)
        rank = min(self.rank, *shape)
        phases = max(1, math.ceil(2 * math.log2(self.horizon / (rank * sum(shape) - rank**2))))
        self._refits = [math.ceil(phases * 2 ** (j / 2)) for j in range(phases)]

    def _update(self, pair: Any, reward: float, time: float | None) -> None:
        x, z = pair.factors
        self._ridge.add(x, z, reward)
        self._refit_if_due()

    def _update_many(self, results: Results) -> None:
        super()._update_many(results)
        self._refit_if_due()

    def _refit_if_due(self) -> None:
        count = self._ridge.count
        if self._refits and count >= self._refits[0]:
            self._refits = [later for later in self._refits if later > count]
            self._fit.restart(self._ridge, self._rng)
            theta = self._fit.theta.reshape(self._fit.shape)
            self._focus_on(theta, self.horizon, self._subspace_error(max(theta.shape), count))
