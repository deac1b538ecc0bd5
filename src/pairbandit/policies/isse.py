"""ISSE, Implicit Subspace Exploration (Jun, Willett, Wright and Nowak 2019)."""

import math
from typing import Annotated, Any, ClassVar

from pairbandit._stored import Evidence
from pairbandit._types import Seed
from pairbandit.models.results import Results
from pairbandit.models.ridge.rank_oracle import LowRankFit
from pairbandit.policies.low_oful import SubspaceUCB


class ISSE(SubspaceUCB):
    """LowOFUL with no forced exploration: its subspaces are refitted from its own results.

    It starts as OFUL. With k = r (d1 + d2) - r^2 and L = ceil(log(T / k) / log sqrt(2)), after each round
    ceil(L sqrt(2)^j), j < L, it fits rank r to all results and sets B_perp = noise^2 d^3 r / t.
    It is a heuristic with no proven regret bound, and assumes the unit scale and singular values near 1.
    Departure: the fit is rO-UCB's oracle, which keeps ||Theta||_F <= `norm_bound`.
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
