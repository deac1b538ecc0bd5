"""LowESTR (Lu, Meisami and Tewari 2021)."""

import math
from typing import Any, ClassVar

from pairbandit import _checks
from pairbandit._types import Seed
from pairbandit.models.ridge.completion import nuclear_norm_fit
from pairbandit.policies.base import ALL_CAPABILITIES
from pairbandit.policies.low_oful import SubspaceUCB


class LowESTR(SubspaceUCB):
    """Explores uniformly, fits Theta under a nuclear-norm penalty, and then runs LowOFUL in its subspaces.

    Regret O~((d1 + d2)^1.5 sqrt(r T) / s_r). It assumes the unit scale, singular values near 1, and that
    uniform play explores every direction. It plays pairs or matrices. `explore_rounds` is T1; by default
    noise (d1 + d2)^1.5 sqrt(r T), but at least 3 r (d1 + d2) and at most T / 2. The penalty's weight is
    noise / sqrt(T1), and B_perp = noise^2 (d1 + d2)^3 r / T1.

    Departure: the source gives these three only as rates, so their constants are ours; and as with ESTR, the
    first stage's results also go into LowOFUL.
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
