"""Simulated problems, for `pb.run` and for specs.

Each has `known`: what the paper's algorithms are told about it, namely the noise, the rank and a bound on
||Theta||_F. A spec hands these to the policies that take them.
"""

import math
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._files import explained
from pairbandit._types import Array, PathLike
from pairbandit.arms.continuous import BallArms, SphereArms, SymmetricSphereArms, unit_vectors
from pairbandit.arms.items import Items
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, TooLargeError

__all__ = [
    "Ball",
    "Circle",
    "Clicks",
    "Finite",
    "Fixed",
    "FreshArms",
    "FromFile",
    "Hypercube",
    "Matrices",
    "Sphere",
    "SymmetricPCA",
]

_LARGEST_HYPERCUBE = 11
_LARGEST_TABLE = 50_000_000


class _Bilinear:
    """The mean reward is x^T theta z, over arms that stay the same unless a subclass changes them."""

    def __init__(self, arms: Any, theta: Array, noise: float, best: float) -> None:
        self.theta = theta
        self.noise = _checks.non_negative("noise", noise)
        rank = max(1, int(np.linalg.matrix_rank(theta)))
        self.known = {"noise": self.noise, "rank": rank, "norm_bound": max(1.0, float(np.linalg.norm(theta)))}
        self._arms, self._best = arms, float(best)

    def arms(self, round: int) -> Any:
        return self._arms

    def mean_reward(self, pair: Any) -> float:
        return float(pair.x @ self.theta @ pair.z)

    def best_reward(self) -> float:
        return self._best


class Fixed(_Bilinear):
    """Your own arms and Theta. `offset` is added to every reward."""

    def __init__(self, left: Any, right: Any, theta: Any, noise: float = 0.01, offset: float = 0.0) -> None:
        arms, theta = PairArms(left, right), _checks.frozen_array("theta", theta, 2)
        if theta.shape != arms.dimensions:
            raise InvalidInputError(f"theta is {theta.shape}, but the items have dimensions {arms.dimensions}")
        super().__init__(arms, theta, noise, 0.0)
        self._offset = _checks.finite_number("offset", offset)
        self._show(arms)

    def mean_reward(self, pair: Pair) -> float:
        if pair.left is None or self._means is None:
            return super().mean_reward(pair) + self._offset
        return self._means.item(pair.left, pair.right)

    def _show(self, arms: PairArms) -> None:
        left, right = arms.offer.features[0] @ self.theta, arms.offer.features[1]
        self._arms, self._means = arms, left @ right.T + self._offset if len(arms) <= _LARGEST_TABLE else None
        if self._means is not None:
            self._best = float(self._means.max())
        else:
            self._best = self._offset + max((left[row : row + 64] @ right.T).max() for row in range(0, len(left), 64))


class Finite(Fixed):
    """The paper's task: random unit arms, and a random Theta of this rank whose largest singular value is 1.

    `spectrum` is "gaussian" for the leading singular values of a Gaussian matrix, or "equal". With `intercept`
    the arms are (1, x) / sqrt(2), so that a bilinear policy can fit an `offset`; the rewards stay the same.
    """

    def __init__(
        self,
        d1: int = 8,
        d2: int = 8,
        rank: int = 1,
        n_left: int = 16,
        n_right: int = 16,
        noise: float = 0.01,
        *,
        spectrum: str = "gaussian",
        offset: float = 0.0,
        intercept: bool = False,
        seed: Any = None,
    ) -> None:
        rng = _checks.generator(seed)
        theta = _random_theta(d1, d2, rank, spectrum, rng)
        left, right = _random_side(n_left, d1, rng), _random_side(n_right, d2, rng)
        if intercept:
            left, right = (np.column_stack([np.ones(len(side)), side]) / math.sqrt(2) for side in (left, right))
            theta = 2 * np.pad(theta, ((1, 0), (1, 0)))
            theta[0, 0], offset = 2 * _checks.finite_number("offset", offset), 0.0
        super().__init__(left, right, theta, noise, offset)


class FreshArms(Fixed):
    """As `Finite`, but both lists are drawn afresh each round."""

    def __init__(
        self,
        d1: int = 8,
        d2: int = 8,
        rank: int = 1,
        n_left: int = 16,
        n_right: int = 16,
        noise: float = 0.01,
        *,
        spectrum: str = "gaussian",
        seed: Any = None,
    ) -> None:
        rng = _checks.generator(seed)
        theta = _random_theta(d1, d2, rank, spectrum, rng)
        super().__init__(_random_side(n_left, d1, rng), _random_side(n_right, d2, rng), theta, noise)
        self._arm_seed = int(rng.integers(2**63))
        self._rng = np.random.default_rng(self._arm_seed)

    def arms(self, round: int) -> PairArms:
        if round == 0:  # so that every run on this problem meets the same arms
            self._rng = np.random.default_rng(self._arm_seed)
        self._show(PairArms(*(unit_vectors(n, d, self._rng) for n, d in zip(self._arms.shape, self.theta.shape))))
        return self._arms


class FromFile(Fixed):
    """One instance of an npz file whose arrays X, Z and Theta have an instance in each first index."""

    def __init__(self, path: PathLike, noise: float = 0.01, *, index: int = 0) -> None:
        with explained("read", path), open(path, "rb") as file:
            try:
                with np.load(file) as stored:
                    arrays = [stored[name] for name in ("X", "Z", "Theta")]
            except Exception:  # NumPy raises whatever it trips over
                raise InvalidInputError(f"{path} is not an npz file with the arrays X, Z and Theta") from None
        if _checks.whole_number("index", index, least=0) >= min(map(len, arrays)):
            raise InvalidInputError(f"{path} has {min(map(len, arrays))} instances, and number {index + 1} is needed")
        super().__init__(arrays[0][index], arrays[1][index], arrays[2][index], noise)


class Sphere(_Bilinear):
    """Two unit spheres, with a random Theta of this rank whose largest singular value is 1."""

    _arm_set: type[SphereArms | BallArms] = SphereArms

    def __init__(self, d1: int = 2, d2: int = 2, rank: int = 1, noise: float = 0.01, *, seed: Any = None) -> None:
        theta = _random_theta(d1, d2, rank, "gaussian", _checks.generator(seed))
        super().__init__(self._arm_set(d1, d2), theta, noise, 1.0)


class Ball(Sphere):
    """As `Sphere`, on two unit balls: the problem of Appendix E.2."""

    _arm_set = BallArms


class Circle(_Bilinear):
    """Appendix E.1: two unit circles, with Theta = diag(1, 0.3).

    With `spacing`, the arms are the printed covering, at angles (i + 1/2) * spacing over half of the circle.
    Regret is still against the best pair of the whole circles, so each round loses at least `floor`.
    """

    def __init__(self, spacing: float | None = None, noise: float = 0.01) -> None:
        arms: Any = SphereArms(2, 2)
        self.floor = 0.0
        theta = np.diag([1.0, 0.3])
        if spacing is not None:
            if not 1e-3 <= _checks.finite_number("spacing", spacing) <= math.pi:
                raise InvalidInputError(f"spacing must be between 0.001 and pi, not {spacing}")
            angles = (np.arange(round(math.pi / spacing)) + 0.5) * spacing
            points = np.column_stack([np.cos(angles), np.sin(angles)])
            arms, self.floor = PairArms(points, points), 1 - float((points @ theta @ points.T).max())
        super().__init__(arms, theta, noise, 1.0)


class Matrices(_Bilinear):
    """Section 4.5: `count` random matrix arms of rank `arm_rank` and Frobenius norm 1."""

    def __init__(
        self,
        d1: int = 4,
        d2: int = 4,
        rank: int = 1,
        arm_rank: int = 2,
        count: int = 64,
        noise: float = 0.01,
        *,
        seed: Any = None,
    ) -> None:
        rng = _checks.generator(seed)
        theta = _random_theta(d1, d2, rank, "gaussian", rng)
        drawn = [_random_theta(d1, d2, arm_rank, "gaussian", rng) for _ in range(_checks.whole_number("count", count))]
        arms = MatrixArms([matrix / np.linalg.norm(matrix) for matrix in drawn])
        super().__init__(arms, theta, noise, np.tensordot(arms.matrices, theta).max())

    def mean_reward(self, pair: Any) -> float:
        return float(np.vdot(pair.matrix, self.theta))


class SymmetricPCA(_Bilinear):
    """Section 5.2: x = z on the unit sphere, with Theta the projection on a random subspace of this rank."""

    def __init__(self, d: int = 5, rank: int = 1, noise: float = 0.1, *, seed: Any = None) -> None:
        factor = _random_theta(d, d, rank, "equal", _checks.generator(seed))
        super().__init__(SymmetricSphereArms(d), factor @ factor.T, noise, 1.0)


class Hypercube(Fixed):
    """Appendix G's instance for the lower bound: the corners of two hypercubes, and a Theta of rank 1.

    The best reward is max(d1, d2) / sqrt(horizon), which is as small as a policy can just fail to find.
    """

    def __init__(self, d1: int = 3, d2: int = 3, *, horizon: int, noise: float = 1.0, seed: Any = None) -> None:
        sizes = _checks.whole_number("d1", d1), _checks.whole_number("d2", d2)
        if max(sizes) > _LARGEST_HYPERCUBE:
            raise TooLargeError(f"a hypercube has 2^d corners, so d is limited to {_LARGEST_HYPERCUBE}")
        rng = _checks.generator(seed)
        left, right = ((2 * (np.arange(2**d)[:, None] >> np.arange(d) & 1) - 1) / math.sqrt(d) for d in sizes)
        best = max(sizes) / math.sqrt(_checks.whole_number("horizon", horizon))
        super().__init__(left, right, best * np.outer(rng.choice(left), rng.choice(right)), noise)


class Clicks:
    """A new user each round, one fixed catalogue, and a click with probability sigmoid(bias + x^T Theta z).

    Users and items are random unit vectors. Theta has equal singular values, scaled so that x^T Theta z has the
    standard deviation `strength`, and the bias makes uniform play click at about `rate`.
    """

    binary = True
    noise = 0.5

    def __init__(
        self,
        d: int = 16,
        rank: int = 2,
        items: int = 200,
        rate: float = 0.05,
        strength: float = 1.0,
        *,
        seed: Any = None,
    ) -> None:
        from scipy.optimize import brentq

        rng = _checks.generator(seed)
        self.theta = (
            _random_theta(d, d, rank, "equal", rng) * _checks.positive("strength", strength) * d / math.sqrt(rank)
        )
        self.catalogue = Items(_random_side(items, d, rng))
        self.known = {"noise": self.noise, "rank": rank}
        self._by_item = self.catalogue.features @ self.theta.T
        logits = self._by_item[:1000] @ unit_vectors(1000, d, rng).T
        rate = _checks.probability("rate", rate)
        self.bias = brentq(lambda bias: _sigmoid(bias + logits).mean() - rate, -500, 500)
        self._user_seed = int(rng.integers(2**63))
        self.arms(0)

    def arms(self, round: int) -> PairArms:
        if round == 0:
            self._rng = np.random.default_rng(self._user_seed)
        user = unit_vectors(1, len(self.theta), self._rng)
        self._logits = self.bias + self._by_item @ user[0]
        return PairArms(user, self.catalogue)

    def mean_reward(self, pair: Pair) -> float:
        return float(_sigmoid(self._logits[pair.right]))

    def best_reward(self) -> float:
        return float(_sigmoid(self._logits.max()))


def _sigmoid(logits: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _random_side(count: int, dimension: int, rng: np.random.Generator) -> Array:
    return unit_vectors(_checks.whole_number("the number of items", count), dimension, rng)


def _random_theta(d1: int, d2: int, rank: int, spectrum: str, rng: np.random.Generator) -> Array:
    shape = _checks.whole_number("d1", d1), _checks.whole_number("d2", d2)
    if _checks.whole_number("rank", rank) > min(shape):
        raise InvalidInputError(f"a {d1} x {d2} matrix cannot have rank {rank}")
    u, singular, vt = np.linalg.svd(rng.standard_normal(shape), full_matrices=False)
    equal = _checks.one_of("spectrum", spectrum, ("gaussian", "equal")) == "equal"
    return (u[:, :rank] * (1.0 if equal else singular[:rank] / singular[0])) @ vt[:rank]
