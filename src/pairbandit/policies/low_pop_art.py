"""LPA-ETC and LPA-ESTR (Jang, Zhang and Jun 2024), which both explore by LowPopArt's design.

The design is a distribution over the arms, with Q = E[a a^T]. It minimises its value B, the larger spectral norm of
the two partial traces of Q^-1. LowPopArt estimates Theta by Catoni's robust mean of y Q^-1 a over draws from the
design, and then sets small singular values to zero (thresholding). Both are in `models/ridge/low_pop_art.py`.
"""

import math
from typing import Annotated, Any, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array, Seed
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair import Choice
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.ridge.low_pop_art import optimal_design, robust_mean, thresholded
from pairbandit.policies.listed import ListedPolicy
from pairbandit.policies.low_oful import SubspaceUCB


class Exploration(Stored):
    """The first stage of both policies: the design, and the results of the arms drawn from it."""

    #: The design: each arm's probability, Q^-1, and the value B.
    weights: Annotated[Array, Evidence("weights", grows="arms")]
    inverse: Annotated[Array, Evidence("inverse")]
    value: Annotated[float, Evidence("value")]
    #: The arm and the reward of each result, in turn. The first `count` are filled.
    cells: Annotated[Array, Evidence("cells", grows="results")]
    rewards: Annotated[Array, Evidence("rewards", grows="results")]
    count: Annotated[int, Evidence("count")]

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self.weights, self.inverse, self.value = np.empty(0), np.zeros((math.prod(shape),) * 2), 0.0
        self.cells, self.rewards, self.count = np.empty(0, np.int64), np.empty(0), 0

    @property
    def is_over(self) -> bool:
        return 0 < len(self.cells) <= self.count

    def design_for(self, features: Array, offered: Array) -> None:
        self.weights = np.zeros(len(features))
        self.weights[offered], self.inverse, self.value = optimal_design(features[offered], self._shape)

    def set_length(self, rounds: int) -> None:
        self.cells, self.rewards = np.zeros(rounds, np.int64), np.zeros(rounds)

    def draw(self, arms: PairArms | MatrixArms, rng: np.random.Generator) -> Choice:
        """Draw from the design among the arms on offer, or uniformly if none of those has any weight."""
        totals = np.cumsum(self.weights * arms.offer.allowed.ravel())
        if totals[-1] == 0:
            return arms.random(rng)
        return arms.offer.pair(int(np.searchsorted(totals, totals[-1] * (1 - rng.random()))))

    def add(self, cell: int, reward: float) -> None:
        self.cells[self.count], self.rewards[self.count] = cell, reward
        self.count += 1

    def estimates(self, features: Array, scale: float, delta: float) -> tuple[Array, Array]:
        """Return LowPopArt's estimate of Theta before thresholding, and after it."""
        if not self.value:
            return np.zeros(self._shape), np.zeros(self._shape)
        solved = (features[self.cells] @ self.inverse).reshape(-1, *self._shape)
        mean = robust_mean(solved, self.rewards, self.value, scale, delta)
        return mean, thresholded(mean, self.value, self.count, delta)


class LPAETC(ListedPolicy):
    """Explores by LowPopArt's design, and then commits to the best arm of LowPopArt's estimate.

    Regret O~((r^2 B T^2)^(1/3)), where B is the design's value. It assumes fixed arms.
    Departure: if thresholding leaves nothing, it plays by the estimate before that step.

    Args:
        rank: The rank of Theta, r.
        noise: The sub-Gaussian scale of the rewards' noise, sigma.
        horizon: The number of rounds that will be played, T.
        explore_rounds: The rounds of exploration. By default ((noise^2 + S^2) r^2 B T^2 / S^2)^(1/3), but at most T.
        delta: The probability that the estimate's error bound may fail.
        norm_bound: S, a bound on the size of any arm's mean reward.
        seed: The seed or generator for its random choices.

    Attributes:
        estimate: LowPopArt's estimate of Theta, d1 x d2. It is zero until the exploration ends.
        design_value: B.

    Example:
        >>> import numpy as np, pairbandit as pb
        >>> arms = pb.PairArms(np.eye(2), np.eye(2))
        >>> policy = pb.LPAETC(rank=1, noise=0.1, horizon=1000, explore_rounds=40, seed=0)
        >>> for _ in range(50):
        ...     pair = policy.select(arms)
        ...     policy.update(pair, float((pair.left, pair.right) == (0, 1)))
        >>> pair.left, pair.right
        (0, 1)
    """

    _names: ClassVar = {"lpa-etc": {}}
    _exploration: Annotated[Exploration, Evidence("exploration")]
    _theta: Annotated[Array, Evidence("theta")]
    _means: Annotated[Array, Evidence("means", grows="estimated arms")]

    def __init__(
        self,
        rank: int,
        noise: float,
        horizon: int,
        explore_rounds: int | None = None,
        delta: float = 0.05,
        *,
        norm_bound: float = 1.0,
        seed: Seed = None,
    ) -> None:
        self.rank, self.horizon = _checks.whole_number("rank", rank), _checks.whole_number("horizon", horizon)
        self.noise, self.norm_bound = _checks.non_negative("noise", noise), _checks.positive("norm_bound", norm_bound)
        self.explore_rounds = None if explore_rounds is None else _checks.whole_number("explore_rounds", explore_rounds)
        self.delta = _checks.probability("delta", delta)
        super().__init__(seed)

    @property
    def estimate(self) -> Array:
        """LowPopArt's estimate of Theta, d1 x d2."""
        self._known_shape()
        return self._theta.copy()

    @property
    def design_value(self) -> float:
        """The design's value on the arms that were first offered, which the source calls B_min."""
        self._known_shape()
        return self._exploration.value

    def _start(self, shape: tuple[int, ...]) -> None:
        super()._start(shape)
        self._exploration, self._theta, self._means = Exploration(shape), np.zeros(shape), np.empty(0)

    def _plan(self, arms: PairArms | MatrixArms) -> None:
        exploration = self._exploration
        exploration.design_for(self._features, arms.offer.allowed.ravel())
        cube = (1 + (self.noise / self.norm_bound) ** 2) * (self.rank * self.horizon) ** 2 * exploration.value
        exploration.set_length(self.explore_rounds or min(max(math.ceil(cube ** (1 / 3)), 1), self.horizon))

    def _choose(self, arms: PairArms | MatrixArms) -> Choice:
        return self._recommend(arms) if self._exploration.is_over else self._exploration.draw(arms, self._rng)

    def _update(self, pair: Choice, reward: float, time: float | None) -> None:
        exploration = self._exploration
        if not exploration.is_over:
            exploration.add(pair.token, reward)
            if exploration.is_over:
                mean, self._theta = exploration.estimates(self._features, self.norm_bound + self.noise, self.delta)
                self._means = self._features @ (self._theta if self._theta.any() else mean).ravel()

    def _recommend(self, arms: PairArms | MatrixArms) -> Choice:
        means = self._means if len(self._means) else 0.0
        return arms.offer.pair(int(np.argmax(np.where(arms.offer.allowed.ravel(), means, -np.inf))))


class LPAESTR(ListedPolicy, SubspaceUCB):
    """Explores by LowPopArt's design, and then runs `LowOFUL` in the estimate's subspaces, on all the results.

    The subspaces are taken from the estimate before thresholding, which does not change singular vectors. With B the
    design's value, the radius is OFUL's plus norm_bound B noise^2 / (T1 s_r^2).

    Regret O~(sqrt(sqrt(d) B T) / s_r), with d = max(d1, d2). It assumes fixed arms of length at most 1.

    Args:
        rank: The rank of Theta, r.
        noise: The sub-Gaussian scale of the rewards' noise, sigma.
        horizon: The number of rounds that will be played, T.
        explore_rounds: T1, the rounds of exploration. By default sqrt(sqrt(d) T B) / s_r, but at most T.
        delta: The probability that the confidence bounds may fail.
        exploration: A factor on the confidence radius. At 1 the radius is the theory's.
        norm_bound: An upper bound on Theta's singular values. By default sqrt(r).
        least_singular: s_r, a lower bound on Theta's r singular values.
        seed: The seed or generator for its random choices.

    Attributes:
        estimate: The estimate of Theta, d1 x d2.
        gram: The regularised Gram matrix V.
        radius: The confidence radius, including `exploration`.

    Example:
        >>> import pairbandit as pb
        >>> policy = pb.LPAESTR(rank=1, noise=0.01, horizon=500, explore_rounds=30, seed=0)
        >>> pb.run(policy, pb.problems.Finite(3, 3, seed=0), 500, seed=0).final_regret < 50
        True
    """

    _names: ClassVar = {"lpa-estr": {}}
    capabilities = ListedPolicy.capabilities | {"predict"}
    _exploration: Annotated[Exploration, Evidence("exploration")]

    def __init__(
        self,
        rank: int,
        noise: float,
        horizon: int,
        explore_rounds: int | None = None,
        delta: float = 0.2,
        exploration: float = 1.0,
        *,
        norm_bound: float | None = None,
        least_singular: float = 1.0,
        seed: Seed = None,
    ) -> None:
        super().__init__(rank, noise, horizon, norm_bound, delta, exploration, seed)
        self.explore_rounds = None if explore_rounds is None else _checks.whole_number("explore_rounds", explore_rounds)
        self.least_singular = _checks.positive("least_singular", least_singular)

    def _start(self, shape: tuple[int, ...]) -> None:
        super()._start(shape)
        self._exploration = Exploration(shape)

    def _plan(self, arms: PairArms | MatrixArms) -> None:
        exploration = self._exploration
        exploration.design_for(self._features, arms.offer.allowed.ravel())
        theory = math.sqrt(math.sqrt(max(arms.dimensions)) * self.horizon * exploration.value) / self.least_singular
        exploration.set_length(self.explore_rounds or min(max(math.ceil(theory), 1), self.horizon))

    def _choose(self, arms: PairArms | MatrixArms) -> Choice:
        return SubspaceUCB._select(self, arms) if self._exploration.is_over else self._exploration.draw(arms, self._rng)

    def _update(self, pair: Any, reward: float, time: float | None) -> None:
        super()._update(pair, reward, time)
        exploration = self._exploration
        if not exploration.is_over:
            exploration.add(pair.token, reward)
            if exploration.is_over:
                mean, _ = exploration.estimates(self._features, self.norm_bound + self.noise, self.delta)
                self._focus_on(mean, self.horizon - exploration.count, 0.0)
                error = exploration.value * self.noise**2 / (exploration.count * self.least_singular**2)
                self._tail_term = self.norm_bound * error
