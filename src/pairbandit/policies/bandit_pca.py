"""Bandit PCA (Kotlowski and Neu 2019) with sparse sampling, as in the paper's section 5.2 and Appendix F."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.arms.continuous import SymmetricSphereArms, unit_vectors
from pairbandit.arms.pair import Pair, trusted_pair
from pairbandit.models.density_matrix import drawn_index, loss_estimate, mirror_step, sampling_weights
from pairbandit.policies.base import BasePolicy


class BanditPCA(BasePolicy):
    """Learns the top eigenvector of Theta by mirror descent on the -log det regulariser, at O(d) a round.

    It keeps a d x d matrix W = sum lambda_i u_i u_i^T of trace 1. Each round it draws I and J with the probabilities
    mu_i = (1 - gamma) lambda_i + gamma / d, and plays u_I if they are the same, and otherwise (u_I + s u_J) / sqrt(2)
    with a random sign s. The reward y gives an unbiased estimate L of the loss matrix, and a step:

        L = -y u_I u_I^T / mu_I^2                               if I = J,
        L = -s y (u_I u_J^T + u_J u_I^T) / (2 mu_I mu_J)        otherwise,
        W^-1 <- W^-1 + eta L + the multiple of the identity that restores W's trace.

    Here gamma = C d eta, where C = 1 + noise * sqrt(2 log(2 T / delta)) bounds a reward.

    Expected regret O~(sqrt(d^3 T)). It assumes x = z on the unit sphere (`SymmetricSphereArms`) and ||Theta||_2 <= 1.
    On `SphereArms` or `BallArms` it works in d1 + d2 dimensions on [[0, Theta], [Theta^T, 0]], for at most twice that
    regret. It learns only from a pair chosen since its last update, since each update turns the eigenvectors.

    Departure: the estimate divides by mu, as the paper's proof does; its equations 16 and 18 print lambda,
    which is biased.

    Args:
        noise: The sub-Gaussian scale of the rewards' noise, sigma.
        horizon: The number of rounds that will be played, T.
        learning_rate: eta, by default 1 / sqrt(d T). It is capped so that gamma <= 1/2.
        delta: The probability that any reward may exceed C in size.
        seed: The seed or generator for its random choices.

    Attributes:
        capabilities: The names of what it can do, such as "select_batch".

    Example:
        >>> import pairbandit as pb
        >>> policy = pb.BanditPCA(noise=0.1, horizon=1000, seed=0)
        >>> pair = policy.select(pb.SymmetricSphereArms(3))
        >>> policy.update(pair, 0.5)
        >>> round(float(pair.x @ pair.z), 6)
        1.0
    """

    _names: ClassVar = {"bandit-pca": {}}
    capabilities = frozenset(["continuous_arms", "save"])

    _symmetric: Annotated[bool | None, Evidence("symmetric")]
    _stamp: Annotated[int, Evidence("stamp")]
    _inverse_values: Annotated[Array, Evidence("inverse_values")]
    _vectors: Annotated[Array, Evidence("vectors")]

    def __init__(
        self, noise: float, horizon: int, *, learning_rate: float | None = None, delta: float = 0.05, seed: Seed = None
    ) -> None:
        self.noise = _checks.non_negative("noise", noise)
        self.horizon = _checks.whole_number("horizon", horizon)
        self.learning_rate = None if learning_rate is None else _checks.positive("learning_rate", learning_rate)
        self.delta = _checks.probability("delta", delta)
        super().__init__(seed)
        self._symmetric = None
        self._stamp = int(self._rng.integers(2**40))  # changes with each update, so that a stale pair shows

    def _check_size(self, shape: tuple[int, ...]) -> None:
        if sum(shape) > 20_000:
            raise self._refusal("keep a square matrix of side d1 + d2 > 20,000", "only Uniform")

    def check_arms(self, arms: Any) -> None:
        if self._symmetric not in (None, isinstance(arms, SymmetricSphereArms)):
            raise self._refusal("move between symmetric and free pairs", "a second BanditPCA")

    def after_field(self, name: str) -> None:
        super().after_field(name)
        if name == "symmetric" and self._symmetric is not None:
            self._prepare(self._symmetric)

    def _prepare(self, symmetric: bool) -> None:
        """Set eta and gamma, and allocate W. This waits for the first choice, as W's size depends on the arms' kind."""
        assert self._shape is not None
        self._symmetric = symmetric
        size = self._shape[0] if symmetric else sum(self._shape)
        largest_reward = 1 + self.noise * math.sqrt(2 * math.log(2 * self.horizon / self.delta))
        self._rate = min(self.learning_rate or 1 / math.sqrt(size * self.horizon), 0.5 / (largest_reward * size))
        self._mixing = largest_reward * size * self._rate
        self._inverse_values = np.full(size, float(size))
        self._vectors = np.empty((size, size))

    def _select(self, arms: Any) -> Pair:
        if self._symmetric is None:
            self._prepare(isinstance(arms, SymmetricSphereArms))
            self._vectors[:] = np.linalg.qr(self._rng.standard_normal(self._vectors.shape))[0]
        weights = sampling_weights(self._inverse_values, self._mixing)
        first, second, coin = self._rng.random(3).tolist()
        i, j, sign = drawn_index(weights, first), drawn_index(weights, second), 1 if coin < 0.5 else -1
        w = self._vectors[i].copy() if i == j else (self._vectors[i] + sign * self._vectors[j]) * math.sqrt(0.5)
        # The token's last entry scales the pair's reward into the reward of w.
        if self._symmetric:
            return trusted_pair(w, w).with_fields(token=[self._stamp, i, j, sign, 1.0])
        (x, x_length), (z, z_length) = self._direction(w[: arms.d1]), self._direction(w[arms.d1 :])
        return trusted_pair(x, z).with_fields(token=[self._stamp, i, j, sign, 2 * x_length * z_length])

    def _direction(self, part: Array) -> tuple[Array, float]:
        """Return the vector's direction and its length. A vector of zeros gets a random direction."""
        length = math.sqrt(part @ part)
        return (part / length, length) if length > 1e-100 else (unit_vectors(1, len(part), self._rng)[0], 0.0)

    def _check_result(self, pair: Pair, reward: float) -> None:
        if not (isinstance(pair.token, list) and len(pair.token) == 5 and pair.token[0] == self._stamp):
            raise self._refusal("learn from a pair that it did not choose since its last update")

    def _update(self, pair: Pair, reward: float, time: float | None) -> None:
        _, i, j, sign, factor = pair.token
        estimate = loss_estimate(sampling_weights(self._inverse_values, self._mixing), i, j, sign, -factor * reward)
        mirror_step(self._inverse_values, self._vectors, i, j, self._rate * estimate)
        self._stamp += 1
