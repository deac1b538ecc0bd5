"""OFUGLB and OFULog+ (Lee, Yun and Jun 2024): optimism for logistic bandits, on the features vec(x z^T)."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair_arms import PairArms
from pairbandit.arms.ties import best_cell
from pairbandit.errors import TooLargeError
from pairbandit.models.logistic.confidence import highest_indices
from pairbandit.models.logistic.fitting import Plays, loss_of, minimised
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results
from pairbandit.models.ridge.regression import pair_features
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.clicks import check_click, check_clicks

MAX_PARAMETERS, MAX_ENTRIES = 256, 4_000_000


class OFUGLB(BasePolicy):
    """Plays the arm with the highest logit that the likelihood does not rule out. It ignores the rank.

    A reward is 1 with the probability mu(a . theta), where mu is the logistic function, a = vec(x z^T), |a| <= 1 and
    |theta| <= S. After n results in d = d1 d2 dimensions, L is their log loss and theta^ minimises it in that ball. An
    arm's index is the highest a . theta in the ball with L(theta) <= L(theta^) + b, where

        "ofuglb":   b = log(1 / delta) + d log(max(e, 2 e S (1 + S / 2) (n - 1) / d))
        "ofulog+":  b = 10 d log(e + S n / (2 d)) + 2 (e - 2 + S) log(1 / delta).

    With `ellipsoid`, which is OFUGLB-e, the index needs no search:

        a . theta^ + sqrt(2 (1 + S) (1 + b) a^T H^-1 a),    H = I / (8 S^2 (1 + S)) + the Hessian of L at theta^.

    The constants are those of the authors' code, nick-jhlee/logistic_bandit. A round's time grows with the number of
    distinct arms played. It takes up to d = 256, and 4,000,000 numbers in the arms on offer.

    Args:
        norm_bound: S, a bound on ||Theta||_F.
        delta: The probability that the confidence set may fail.
        radius: Whose b to use: "ofuglb" or "ofulog+".
        ellipsoid: Whether to use the ellipsoid in place of the likelihood's own set.
        seed: The seed or generator that breaks ties.

    Attributes:
        estimate: theta^, as a d1 x d2 matrix.

    Example:
        >>> import pairbandit as pb
        >>> problem = pb.problems.Logistic(norm_bound=4, seed=0)
        >>> pb.run(pb.OFUGLB(norm_bound=4, seed=0), problem, 200, seed=0).final_regret < 15
        True
    """

    reward = "binary"
    capabilities = frozenset(
        ["finite_arms", "matrix_arms", "changing_arms", "any_pair", "update_many", "predict", "save"]
    )
    _names: ClassVar = {"ofuglb": {}, "ofulog+": {"radius": "ofulog+"}, "ofuglb-e": {"ellipsoid": True}}
    _arms: Annotated[Array, Evidence("arms", grows="arms")]
    _counts: Annotated[Array, Evidence("counts", grows="arms")]
    _wins: Annotated[Array, Evidence("wins", grows="arms")]
    _theta: Annotated[Array, Evidence("theta")]

    def __init__(
        self, norm_bound: float, delta: float = 0.05, *, radius: str = "ofuglb", ellipsoid: bool = False,
        seed: Seed = None,
    ) -> None:  # fmt: skip
        self.norm_bound, self.delta = _checks.positive("norm_bound", norm_bound), _checks.probability("delta", delta)
        self.radius, self.ellipsoid = (
            _checks.one_of("radius", radius, ("ofuglb", "ofulog+")),
            _checks.yes_or_no("ellipsoid", ellipsoid),
        )
        super().__init__(seed)

    @property
    def estimate(self) -> Array:
        shape = self._known_shape()
        return self._theta.reshape(shape).copy()

    def _select(self, arms: PairArms | MatrixArms) -> Any:
        cells = np.flatnonzero(arms.offer.allowed)
        indices = self._indices(np.kron(*arms.offer.features)[cells])
        return arms.offer.pair(int(cells[best_cell(indices, self._rng)]))

    def _indices(self, arms: Array, all_exact: bool = False) -> Array:
        bound, slack = self.norm_bound, self._slack()
        if self.ellipsoid:
            return arms @ self._theta + np.sqrt(2 * (1 + bound) * (1 + slack) * self._variances(arms))
        return highest_indices(self._plays, arms, self._theta, bound, slack, all_exact)

    def _slack(self) -> float:
        """Return b, by which a plausible theta's loss may exceed the least."""
        bound, n, d, log_odds = self.norm_bound, self._counts.sum(), len(self._theta), -math.log(self.delta)
        if self.radius == "ofulog+":
            return 10 * d * math.log(math.e + bound * n / (2 * d)) + 2 * (math.e - 2 + bound) * log_odds
        return log_odds + d * math.log(max(math.e, 2 * math.e * bound * (1 + bound / 2) * (n - 1) / d))

    def _variances(self, arms: Array) -> Array:
        """Return a^T H^-1 a for each arm."""
        ridge = 1 / (8 * self.norm_bound**2 * (1 + self.norm_bound))
        hessian = loss_of(self._plays, self._theta)[2] + ridge * np.eye(len(self._theta))
        return np.maximum(np.sum(arms * np.linalg.solve(hessian, arms.T).T, axis=1), 0.0)

    def _update(self, pair: Any, reward: float, time: float | None) -> None:
        self._learn(np.kron(*pair.factors)[None], np.array([reward]))

    def _update_many(self, results: Results) -> None:
        self._learn(pair_features(*results.vectors()), results.rewards)

    def _learn(self, arms: Array, rewards: Array) -> None:
        rows = np.array([self._rows.setdefault(arm.tobytes(), len(self._rows)) for arm in arms])
        if new := len(self._rows) - len(self._counts):
            self._arms, self._counts, self._wins = (
                np.concatenate([own, np.zeros((new, *own.shape[1:]))]) for own in self._plays
            )
        self._arms[rows] = arms
        np.add.at(self._counts, rows, 1)
        np.add.at(self._wins, rows, rewards)
        self._theta = minimised(self._plays, np.zeros_like(self._theta), self.norm_bound, self._theta)[0]

    @property
    def _plays(self) -> Plays:
        return Plays(self._arms, self._counts, self._wins)

    def _predict_table(self, arms: PairArms) -> Prediction:
        return self._predicted(np.kron(*arms.offer.features), arms.shape)

    def _predict_pairs(self, pairs: list[Any]) -> Prediction:
        return self._predicted(np.array([np.kron(*pair.factors) for pair in pairs]), (len(pairs),))

    def _predicted(self, arms: Array, shape: tuple[int, ...]) -> Prediction:
        chances = 0.5 + 0.5 * np.tanh(arms @ self._theta / 2)
        sds = np.minimum(chances * (1 - chances) * np.sqrt(self._variances(arms)), 0.5)
        return Prediction(chances.reshape(shape), sds.reshape(shape), math.sqrt(np.mean(chances * (1 - chances))))

    def _start(self, shape: tuple[int, ...]) -> None:
        size = math.prod(shape)
        self._arms, self._counts, self._wins, self._theta = (
            np.empty((0, size)),
            np.empty(0),
            np.empty(0),
            np.zeros(size),
        )
        self._rows: dict[bytes, int] = {}

    def after_loading(self, resumed: bool) -> None:
        if self._shape is not None:
            self._rows = {arm.tobytes(): row for row, arm in enumerate(self._arms)}

    def _check_size(self, shape: tuple[int, ...]) -> None:
        if math.prod(shape) > MAX_PARAMETERS:
            raise TooLargeError(f"OFUGLB takes up to d1 * d2 = {MAX_PARAMETERS}, not {math.prod(shape):,}")

    def check_arms(self, arms: Any) -> None:
        if isinstance(arms, MatrixArms) and not arms.is_finite:
            raise self._refusal("search an infinite set of matrices", "EpsilonFALB")
        if (entries := math.prod(arms.offer.shape) * math.prod(arms.dimensions)) > MAX_ENTRIES:
            raise TooLargeError(f"OFUGLB writes out every arm, and {entries:,} numbers are past its {MAX_ENTRIES:,}")

    def _check_result(self, pair: Any, reward: float) -> None:
        check_click(reward)

    def _check_results(self, results: Results) -> None:
        check_clicks(results.rewards)
