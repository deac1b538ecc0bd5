"""Top-two sampling with the likelihood-ratio stop (Shang, de Heide, Menard, Kaufmann and Valko 2020)."""

import math
from typing import Any, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array, Seed
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.offer import Offer
from pairbandit.arms.pair import Choice
from pairbandit.arms.pair_arms import PairArms
from pairbandit.arms.ties import best_cell
from pairbandit.policies.base import ALL_CAPABILITIES
from pairbandit.policies.ridge import LEAST_NOISE, RidgePolicy


class TopTwo(RidgePolicy):
    """Finds the best arm in few samples, and is wrong in about `delta` of runs or fewer. It ignores the rank.

    With V = (noise / norm_bound)^2 I + sum a a^T and theta = V^-1 sum y a, the evidence that arms a and b differ is

        W(a, b) = ((a - b) . theta)^2 / (2 noise^2 ||a - b||^2_{V^-1}).

    The leader is the best arm of a posterior draw, and the challenger has the least W against it. The policy pulls the
    arm that most reduces the variance of their difference. After t results, `is_done` is true if theta's best arm has
    W > beta against every other, where beta is one of

        "practical":   log((1 + log t) / delta)
        "proven":      (sqrt(log(1 / delta) + log(det V / det V_0) / 2) + sqrt(1 / 2))^2

    and V_0 is V before any result.

    Args:
        noise: The standard deviation of the rewards' noise.
        delta: The probability that it may stop with the wrong arm.
        norm_bound: A bound on ||Theta||_F, which also sets the prior's scale.
        threshold: Which beta to stop by: "practical", which has no proof, or "proven".
        seed: The seed or generator for its random choices.

    Attributes:
        estimate: The estimate of Theta, d1 x d2.
        gram: The regularised Gram matrix V.

    Example:
        >>> import pairbandit as pb
        >>> problem, policy = pb.problems.Finite(3, 3, noise=0.1, seed=0), pb.TopTwo(noise=0.1, seed=0)
        >>> pb.run(policy, problem, 100_000, seed=0).samples < 100_000
        True
        >>> problem.mean_reward(policy.recommend(problem.arms(0))) == problem.best_reward()
        True
    """

    _names: ClassVar = {"top-two": {}}
    capabilities = ALL_CAPABILITIES - {"continuous_arms", "select_batch", "propensity"} | {"stop"}

    def __init__(
        self,
        noise: float,
        delta: float = 0.05,
        norm_bound: float = 1.0,
        threshold: str = "practical",
        *,
        seed: Seed = None,
    ) -> None:
        self.delta, self.norm_bound = _checks.probability("delta", delta), _checks.positive("norm_bound", norm_bound)
        self.threshold = _checks.one_of("threshold", threshold, ("practical", "proven"))
        self._spread = max(_checks.non_negative("noise", noise), LEAST_NOISE * self.norm_bound)
        super().__init__(noise, (self._spread / self.norm_bound) ** 2, seed)

    def _is_done(self, arms: PairArms | MatrixArms) -> bool:
        offer, ridge = arms.offer, self._ridge
        means = _values(offer, ridge.theta)
        evidence = self._evidence(offer, int(_on_offer(offer, means).argmax()), means)[0]
        if self.threshold == "proven":
            beta = (math.sqrt(ridge.log_det_ratio / 2 - math.log(self.delta)) + math.sqrt(0.5)) ** 2
        else:
            beta = math.log((1 + math.log(max(ridge.count, 1))) / self.delta)
        return bool(evidence.min() > beta)

    def _select(self, arms: Any) -> Choice:
        offer, ridge = arms.offer, self._ridge
        leader = best_cell(_on_offer(offer, _values(offer, ridge.drawn(self._spread, self._rng))), self._rng)
        evidence, with_leader = self._evidence(offer, leader, _values(offer, ridge.theta))
        if evidence.min() == np.inf:
            return offer.pair(leader)
        challenger = best_cell(-evidence, self._rng)
        with_difference = with_leader - self._covariances(offer, challenger)
        narrowing = with_difference**2 / (1 + ridge.variances(*offer.features).ravel())
        return offer.pair(best_cell(_on_offer(offer, narrowing), self._rng))

    def _covariances(self, offer: Offer[Any], cell: int) -> Array:
        """Return a^T V^-1 b for the arm a in `cell` and every arm b."""
        (left, right), (row, column) = offer.features, divmod(cell, offer.shape[1])
        return _values(offer, self._ridge.inverse @ (left[row, :, None] * right[column]).ravel())

    def _evidence(self, offer: Offer[Any], cell: int, means: Array) -> tuple[Array, Array]:
        """Return W between the arm in `cell` and every arm, and their `_covariances`.

        W is infinite for the arm itself, for any copy of it, and for arms that are not on offer.
        """
        variances, covariances = self._ridge.variances(*offer.features).ravel(), self._covariances(offer, cell)
        both, gaps = variances + variances[cell], means - means[cell]
        apart = np.maximum(both - 2 * covariances, 1e-300)
        evidence = gaps**2 / (2 * self._spread**2 * apart + 1e-100)
        is_same_arm = (apart <= 1e-6 * both + 1e-300) & (np.abs(gaps) <= 1e-12 * abs(means[cell]))
        evidence[is_same_arm] = np.inf
        return -_on_offer(offer, -evidence), covariances


def _values(offer: Offer[Any], theta: Array) -> Array:
    """Return a . theta for every arm a, by cell."""
    left, right = offer.features
    return (left @ theta.reshape(left.shape[1], -1) @ right.T).ravel()


def _on_offer(offer: Offer[Any], scores: Array) -> Array:
    """Return the scores, with -inf for the cells that are not on offer."""
    return np.where(offer.allowed.ravel(), scores, -np.inf) if offer.restricted else scores
