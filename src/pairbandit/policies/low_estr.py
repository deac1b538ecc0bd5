"""LowESTR (Lu, Meisami and Tewari 2021)."""

import math
from typing import Any, ClassVar

from pairbandit import _checks
from pairbandit._types import Seed
from pairbandit.models.ridge.completion import nuclear_norm_fit
from pairbandit.policies.base import ALL_CAPABILITIES
from pairbandit.policies.low_oful import SubspaceUCB


class LowESTR(SubspaceUCB):
    """Explores uniformly, fits Theta under a nuclear-norm penalty, and then runs `LowOFUL` in the fit's subspaces.

    After T1 uniform rounds, the fit minimises

        sum (y - a . vec(Theta))^2 / (2 T1) + noise / sqrt(T1) * ||Theta||_nuclear,

    and LowOFUL gets B_perp = noise^2 (d1 + d2)^3 r / T1.

    Regret O~((d1 + d2)^1.5 sqrt(r T) / s_r), where s_r is Theta's r-th singular value. It assumes the unit scale,
    singular values near 1, and that uniform play explores every direction. It plays pairs or matrices.

    Departure: the source gives T1, the penalty's weight and B_perp only as rates, so their constants are ours; and as
    with ESTR, the first stage's results also go into LowOFUL.

    Args:
        rank: The rank of Theta, r.
        noise: The sub-Gaussian scale of the rewards' noise, sigma.
        horizon: The number of rounds that will be played, T.
        explore_rounds: T1. By default noise (d1 + d2)^1.5 sqrt(r T), but at least 3 r (d1 + d2) and at most T / 2.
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
        >>> policy = pb.LowESTR(rank=1, noise=0.01, horizon=500, seed=0)
        >>> pb.run(policy, pb.problems.Finite(3, 3, seed=0), 500, seed=0).final_regret < 50
        True
    """

    _names: ClassVar = {"low-estr": {}}
    capabilities = ALL_CAPABILITIES - {"select_batch", "update_many", "propensity"}

    def __init__(
        self,
        rank: int,
        noise: float,
        horizon: int,
        explore_rounds: int | None = None,
        delta: float = 0.05,
        exploration: float = 1.0,
        *,
        norm_bound: float | None = None,
        seed: Seed = None,
    ) -> None:
        super().__init__(rank, noise, horizon, norm_bound, delta, exploration, seed)
        self.explore_rounds = None if explore_rounds is None else _checks.whole_number("explore_rounds", explore_rounds)

    def _start(self, shape: tuple[int, ...]) -> None:
        super()._start(shape)
        theory = self.noise * sum(shape) ** 1.5 * math.sqrt(self.rank * self.horizon)
        self._rounds = self.explore_rounds or math.ceil(min(max(theory, 3 * self.rank * sum(shape)), self.horizon / 2))

    def _select(self, arms: Any) -> Any:
        return arms.random(self._rng) if self._ridge.count < self._rounds else super()._select(arms)

    def _update(self, pair: Any, reward: float, time: float | None) -> None:
        x, z = pair.factors
        self._ridge.add(x, z, reward)
        if self._ridge.count == self._rounds:
            theta = nuclear_norm_fit(self._ridge, pair._shape, self.noise / math.sqrt(self._rounds))
            self._focus_on(theta, self.horizon - self._rounds, self._subspace_error(sum(theta.shape), self._rounds))
