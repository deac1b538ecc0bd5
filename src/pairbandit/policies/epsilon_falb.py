"""Epsilon-FALB: the paper's Algorithm 1, and its main result."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._naming import keywords_for
from pairbandit.arms.continuous import SymmetricSphereArms
from pairbandit.arms.coverings import cover
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import WrongTypeError
from pairbandit.models.ridge import check_size
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.finite_armed import FiniteArmed
from pairbandit.policies.g_optimal import GOptimalElimination
from pairbandit.policies.phase_elimination import PhaseElimination
from pairbandit.policies.protocol import Policy, capabilities_of
from pairbandit.policies.sup_lin_ucb import SupLinUCB

_BASES = {"suplinucb": SupLinUCB, "spectral": PhaseElimination, "g-optimal": GOptimalElimination}


class EpsilonFALB(BasePolicy):
    """Covers each side to within epsilon, and runs a finite-armed linear bandit on the pairs of the coverings.

    Regret O~(sqrt(d1 d2 (d1 + d2) T)) at the default epsilon of 1 / sqrt(T), whatever the rank (Theorem 4.6);
    for matrices of rank rho, sqrt(rho) times that (Corollary 4.7). It assumes arms of length at most 1,
    sub-Gaussian `noise` and ||Theta||_2 <= 1. The covering grows as T^((d1 + d2) / 2), and one that is too
    large is refused: see `pb.cover`.

    `base` is "suplinucb" (Algorithms 2 and 3, with the elimination step that the printed text loses),
    "spectral" (Algorithm 4) or "g-optimal" (section 4.3). Only the first follows arms that change, and none
    learns from a pair that it did not choose. `base` may also be a function or class that makes any policy;
    it is given those of noise, horizon, delta, exploration and seed that it names.
    """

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
        seed: Any = None,
    ) -> None:
        self.noise = _checks.non_negative("noise", noise)
        self.horizon = _checks.whole_number("horizon", horizon)
        self.epsilon = 1 / math.sqrt(horizon) if epsilon is None else _checks.positive("epsilon", epsilon)
        self.delta = _checks.probability("delta", delta)
        self.exploration = _checks.non_negative("exploration", exploration)
        super().__init__(seed)
        self._stamp = int(self._rng.integers(2**40))  # marks the pairs that this policy chose
        self._covered: tuple[Any, Any] | None = None
        settings: dict[str, Any] = {name: vars(self)[name] for name in ("noise", "horizon", "delta", "exploration")}
        self._base: Any
        if callable(base):
            self._base = base(**keywords_for("base", base, {}, settings | {"seed": self._stamp}))
            if not isinstance(self._base, Policy):
                raise WrongTypeError(f"base must make a policy, not {self._base!r}")
            inherited = capabilities_of(self._base) & {"matrix_arms", "changing_arms", "any_pair", "save"}
        else:
            self._base = _BASES[_checks.one_of("base", base, _BASES)](**settings)
            inherited = frozenset(["matrix_arms", "save", *(["changing_arms"] if base == "suplinucb" else [])])
        self.capabilities = inherited | {"finite_arms", "continuous_arms"}

    def _check_size(self, shape: tuple[int, ...]) -> None:
        if isinstance(self._base, FiniteArmed):
            check_size("EpsilonFALB", shape)

    def _check_arms(self, arms: Any) -> None:
        if isinstance(arms, SymmetricSphereArms):
            raise self._refusal("keep x = z", "BanditPCA")
        covering = self._covering(arms)
        if isinstance(self._base, FiniteArmed):
            check_size("EpsilonFALB", arms._shape, len(covering._sides[0]) * len(covering._sides[1]))
            self._check_unchanged(self._base.items, covering)

    def _covering(self, arms: Any) -> Any:
        if self._covered is None or self._covered[0] != arms:
            self._covered = (arms, cover(arms, self.epsilon))
        return self._covered[1]

    def _select(self, arms: Any) -> Any:
        covering = self._covering(arms)
        if isinstance(self._base, FiniteArmed):
            cell, note = self._base.choose(covering, self._rng)
            choice = covering._at(cell)
        else:
            choice = self._base.select(covering)
            note = choice.token
            cell = choice.index if isinstance(covering, MatrixArms) else choice.left * covering._width + choice.right
        if isinstance(arms, MatrixArms):
            return choice._with(
                index=_place_in(arms, covering, choice), token=[self._stamp, cell, note, {"index": cell}]
            )
        token = [self._stamp, cell, note, {"left": choice.left, "right": choice.right}]
        return (
            choice._with(token=token)
            if isinstance(arms, PairArms)
            else choice._with(left=None, right=None, token=token)
        )

    def _chose(self, pair: Any) -> bool:
        return isinstance(pair.token, list) and len(pair.token) == 4 and pair.token[0] == self._stamp

    def _check_result(self, pair: Any, reward: float) -> None:
        if not self._chose(pair):
            self._require("any_pair")

    def _update(self, pair: Any, reward: float, time: float | None) -> None:
        if isinstance(self._base, FiniteArmed):
            self._base.learn(pair, pair.token[1], pair.token[2], reward)
        else:
            self._base.update(pair._with(token=pair.token[2], **pair.token[3]) if self._chose(pair) else pair, reward)


def _place_in(arms: MatrixArms, covering: MatrixArms, choice: Any) -> int | None:
    """The index, in the caller's own set, of a matrix from its covering."""
    if arms._rank is not None:
        return None
    if covering._count == arms._count:
        return choice.index
    if arms._parts is None or covering._parts is None:
        return int((arms.matrices == choice.matrix).all(axis=(1, 2)).argmax())
    picks = np.unravel_index(choice.index, [len(part) for part in covering._parts])
    places = [
        (whole == part[pick]).reshape(len(whole), -1).all(axis=1).argmax()
        for whole, part, pick in zip(arms._parts, covering._parts, picks)
    ]
    return int(np.ravel_multi_index(places, [len(whole) for whole in arms._parts]))
