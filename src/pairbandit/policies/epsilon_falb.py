"""Epsilon-FALB: the paper's Algorithm 1, and its main result."""

import math
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

from pairbandit import _checks
from pairbandit._naming import keywords_for
from pairbandit._stored import Evidence
from pairbandit._types import Seed
from pairbandit.arms.continuous import SymmetricSphereArms
from pairbandit.arms.coverings import POINTS, cover, place_in
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import WrongTypeError
from pairbandit.models.ridge.regression import check_size
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.finite_armed import FiniteArmed
from pairbandit.policies.g_optimal import GOptimalElimination
from pairbandit.policies.phase_elimination import PhaseElimination
from pairbandit.policies.protocol import Policy, capabilities_of
from pairbandit.policies.sup_lin_ucb import SupLinUCB

_BASES = {"suplinucb": SupLinUCB, "spectral": PhaseElimination, "g-optimal": GOptimalElimination}


class EpsilonFALB(BasePolicy):
    """Covers each side to within epsilon, and runs a finite-armed linear bandit on the pairs of the coverings.

    Regret O~(sqrt(d1 d2 (d1 + d2) T)) at the default epsilon, whatever the rank (Theorem 4.6); for matrices of rank
    rho, sqrt(rho) times that (Corollary 4.7). It assumes arms of length at most 1, sub-Gaussian noise and
    ||Theta||_2 <= 1. The covering grows as T^((d1 + d2) / 2), and one that is too large is refused: see `pb.cover`.

    The built-in bases are below, and each one's class has its formula. Only the first follows arms that change, and
    none learns from a pair that it did not choose.

    - "suplinucb": `SupLinUCB`, Algorithms 2 and 3, with the elimination step that the printed text loses.
    - "spectral": `PhaseElimination`, Algorithm 4.
    - "g-optimal": `GOptimalElimination`, section 4.3.

    Args:
        noise: The sub-Gaussian scale of the rewards' noise, sigma.
        horizon: The number of rounds that will be played, T.
        epsilon: The greatest distance from an item to the nearest point of the covering. By default 1 / sqrt(T).
        base: The finite-armed bandit: one of the names above, or a function or class that makes any policy. That is
            given those of noise, horizon, delta, exploration and seed that it names.
        delta: The probability that the confidence bounds may fail.
        exploration: A factor on the confidence radius. At 1 the radius is the theory's.
        points: How balls are covered: "cells", or "authors" for the grid of the paper's Table 3. See `pb.cover`.
        seed: The seed or generator for its random choices.

    Attributes:
        capabilities: The names of what it can do, which depend on `base`.

    Example:
        >>> import pairbandit as pb
        >>> policy = pb.EpsilonFALB(noise=0.1, horizon=100, epsilon=0.5, seed=0)
        >>> pair = policy.select(pb.SphereArms(2, 2))
        >>> policy.update(pair, 0.3)
        >>> pair.x.shape, pair.z.shape
        ((2,), (2,))
    """

    _stamp: Annotated[int, Evidence("stamp")]
    _base: Annotated[Any, Evidence("base")]
    _names: ClassVar = {"e-falb": {}}
    _caches = (*BasePolicy._caches, "_covered")

    def __init__(
        self,
        noise: float,
        horizon: int,
        epsilon: float | None = None,
        base: str | Callable[..., Policy] = "suplinucb",
        delta: float = 0.05,
        exploration: float = 1.0,
        *,
        points: str = "cells",
        seed: Seed = None,
    ) -> None:
        self.noise = _checks.non_negative("noise", noise)
        self.horizon = _checks.whole_number("horizon", horizon)
        self.epsilon = 1 / math.sqrt(horizon) if epsilon is None else _checks.positive("epsilon", epsilon)
        self.delta = _checks.probability("delta", delta)
        self.exploration = _checks.non_negative("exploration", exploration)
        self.points = _checks.one_of("points", points, POINTS)
        super().__init__(seed)
        self._stamp = int(self._rng.integers(2**40))  # marks the pairs that this policy chose
        self._covered: tuple[Any, Any] | None = None
        settings: dict[str, Any] = {name: vars(self)[name] for name in ("noise", "horizon", "delta", "exploration")}
        self._base_name = base if isinstance(base, str) else None
        if callable(base):
            self._base = base(**keywords_for("base", base, {}, settings | {"seed": self._stamp}))
            if not isinstance(self._base, Policy):
                raise WrongTypeError(f"base must make a policy, not {self._base!r}")
            inherited = capabilities_of(self._base) & {"matrix_arms", "changing_arms", "any_pair", "save"}
        else:
            self._base = _BASES[_checks.one_of("base", base, _BASES)](**settings)
            inherited = frozenset(["matrix_arms", "save", *(["changing_arms"] if base == "suplinucb" else [])])
        self.capabilities = inherited | {"finite_arms", "continuous_arms"}

    def constructor_arguments(self, **others: Any) -> dict[str, Any]:
        return super().constructor_arguments(base=self._base_name or self._base)

    @classmethod
    def from_arguments(cls, arguments: dict[str, Any]) -> Self:
        base = arguments["base"]
        arguments["base"] = base if isinstance(base, str) else lambda: base
        return cls(**arguments)

    def _start(self, shape: tuple[int, ...]) -> None:
        if isinstance(self._base, FiniteArmed):
            self._base.start(shape)

    def _check_size(self, shape: tuple[int, ...]) -> None:
        if isinstance(self._base, FiniteArmed):
            check_size("EpsilonFALB", shape)

    def check_arms(self, arms: Any) -> None:
        if isinstance(arms, SymmetricSphereArms):
            raise self._refusal("keep x = z", "BanditPCA")
        covering = self._covering(arms)
        if isinstance(self._base, FiniteArmed):
            self._base.check_pairs(math.prod(covering.offer.shape))
            self._check_unchanged(self._base.items, covering)

    def _covering(self, arms: Any) -> Any:
        if self._covered is None or self._covered[0] != arms:
            self._covered = (arms, cover(arms, self.epsilon, points=self.points))
        return self._covered[1]

    def _select(self, arms: Any) -> Any:
        """Let the base choose from the covering, and return its choice as an arm of `arms`.

        The token holds this policy's stamp, the cell in the covering, the base's own note or token, and the fields that
        place the choice in the covering. `_update` uses them to hand the base back the choice that it made.
        """
        covering = self._covering(arms)
        if isinstance(self._base, FiniteArmed):
            cell, note = self._base.choose(covering, self._rng)
            choice = covering.offer.pair(cell)
        else:
            choice = self._base.select(covering)
            note = choice.token
            cell = choice.index if isinstance(covering, MatrixArms) else choice.left * covering.shape[1] + choice.right
        if isinstance(arms, MatrixArms):
            token = [self._stamp, cell, note, {"index": cell}]
            return choice.with_fields(index=place_in(arms, covering, choice), token=token)
        token = [self._stamp, cell, note, {"left": choice.left, "right": choice.right}]
        if isinstance(arms, PairArms):
            return choice.with_fields(token=token)
        return choice.with_fields(left=None, right=None, token=token)

    def _chose(self, pair: Any) -> bool:
        return isinstance(pair.token, list) and len(pair.token) == 4 and pair.token[0] == self._stamp

    def _check_result(self, pair: Any, reward: float) -> None:
        if not self._chose(pair):
            self._require("any_pair")

    def _update(self, pair: Any, reward: float, time: float | None) -> None:
        if isinstance(self._base, FiniteArmed):
            _, cell, note, _ = pair.token
            self._base.learn(pair, cell, note, reward)
        elif self._chose(pair):
            _, _, note, place = pair.token
            self._base.update(pair.with_fields(token=note, **place), reward)
        else:
            self._base.update(pair, reward)
