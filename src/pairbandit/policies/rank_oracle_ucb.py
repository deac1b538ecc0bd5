"""rO-UCB: the paper's Algorithm 5."""

import math
from typing import Annotated, Any, ClassVar

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.models.results import Results
from pairbandit.models.ridge.rank_oracle import LowRankFit
from pairbandit.policies.ucb import UCBPolicy


class RankOracleUCB(UCBPolicy):
    """Plays the highest upper confidence bound around the best fit of rank r.

    Theta-hat solves the paper's problem (Opt): least squares with rank at most r and ||Theta||_F <= C. With
    W = I + sum a a^T, it plays the argmax of

        x^T Theta-hat z + exploration * beta * ||vec(x z^T)||_{W^-1}.

    By default beta is Appendix C.1's. The authors' code has a smaller one:

        Appendix C.1:   sqrt(16 noise^2 r (d1 + d2 + 1) log(18 C T^3 / delta) + 4 C^2)
        "authors":      2 noise sqrt((d1 + d2) r log(T C sqrt(r) / delta)) + C

    Regret O~(sqrt(r d1 d2 (d1 + d2) T)). It assumes arms of length at most 1, sub-Gaussian noise, and an oracle that
    finds the global minimum. Ours is Burer-Monteiro, restarted from the data alone; the authors start theirs at the
    true Theta and do not enforce C.

    Args:
        rank: The rank of Theta, r.
        noise: The sub-Gaussian scale of the rewards' noise, sigma.
        horizon: The number of rounds that will be played, T.
        norm_bound: C, a bound on ||Theta||_F. By default sqrt(r).
        delta: The probability that the confidence bounds may fail.
        radius: beta, as a number, None for Appendix C.1's, or "authors".
        exploration: A factor on the confidence radius. At 1 the radius is the theory's.
        maximiser: How balls and spheres are searched: "alternating" (solver-free) or "cobyla" (the paper's).
        seed: The seed or generator for its random choices.

    Attributes:
        estimate: Theta-hat, d1 x d2. With `gram` and `radius`, it gives Theorem 5.1's confidence set.
        gram: The regularised Gram matrix W.
        radius: The confidence radius, including `exploration`.

    Example:
        >>> import pairbandit as pb
        >>> policy = pb.RankOracleUCB(rank=1, noise=0.01, horizon=500, exploration=0.3, seed=0)
        >>> pb.run(policy, pb.problems.Finite(3, 3, seed=0), 500, seed=0).final_regret < 50
        True
    """

    _names: ClassVar = {"ro-ucb": {}}
    _oracle: Annotated[LowRankFit, Evidence("oracle")]

    def __init__(
        self,
        rank: int,
        noise: float,
        horizon: int,
        norm_bound: float | None = None,
        delta: float = 0.05,
        radius: float | str | None = None,
        exploration: float = 1.0,
        *,
        maximiser: str = "alternating",
        seed: Seed = None,
    ) -> None:
        self.rank = _checks.whole_number("rank", rank)
        self.horizon = _checks.whole_number("horizon", horizon)
        self.norm_bound = math.sqrt(rank) if norm_bound is None else _checks.positive("norm_bound", norm_bound)
        if isinstance(radius, str):
            _checks.one_of("radius, if not a number,", radius, ["authors"])
        elif radius is not None:
            radius = _checks.non_negative("radius", radius)
        self._radius_rule = radius
        super().__init__(noise, delta, exploration, seed, maximiser=maximiser)

    def constructor_arguments(self, **others: Any) -> dict[str, Any]:
        return super().constructor_arguments(radius=self._radius_rule)

    def _start(self, shape: tuple[int, ...]) -> None:
        super()._start(shape)
        self._oracle = LowRankFit(shape, self.rank, self.norm_bound, self.noise)
        r, bound, sides = self.rank, self.norm_bound, sum(shape)
        if self._radius_rule is None:
            log_term = max(math.log(18 * bound * self.horizon**3 / self.delta), 0.0)
            self._beta = math.sqrt(16 * self.noise**2 * r * (sides + 1) * log_term + 4 * bound**2)
        elif self._radius_rule == "authors":
            log_term = max(math.log(self.horizon * bound * math.sqrt(r) / self.delta), 0.0)
            self._beta = 2 * self.noise * math.sqrt(sides * r * log_term) + bound
        else:
            self._beta = float(self._radius_rule)

    def _theoretical_radius(self) -> float:
        return self._beta

    def _centre(self) -> Array:
        return self._oracle.theta

    def _update(self, pair: Any, reward: float, time: float | None) -> None:
        x, z = pair.factors
        self._ridge.add(x, z, reward)
        self._oracle.follow(self._ridge, self._rng)

    def _update_many(self, results: Results) -> None:
        super()._update_many(results)
        self._oracle.restart(self._ridge, self._rng, random_starts=4)
