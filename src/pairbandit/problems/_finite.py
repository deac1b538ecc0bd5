"""Problems with finite lists of arms."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._files import explained
from pairbandit._types import PathLike
from pairbandit.arms.continuous import unit_vectors
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.problems._parts import Bilinear, random_side, random_theta

_LARGEST_HYPERCUBE = 11
_LARGEST_TABLE = 50_000_000


class Fixed(Bilinear):
    """Your own arms and Theta. `offset` is added to every reward.

    With `student_t`, the noise has heavy tails: Student's, with these degrees of freedom and the same sd.
    """

    def __init__(
        self,
        left: Any,
        right: Any,
        theta: Any,
        noise: float = 0.01,
        offset: float = 0.0,
        *,
        student_t: float | None = None,
    ) -> None:
        arms, theta = PairArms(left, right), _checks.frozen_array("theta", theta, 2)
        if theta.shape != arms.dimensions:
            raise InvalidInputError(f"theta is {theta.shape}, but the items have dimensions {arms.dimensions}")
        super().__init__(arms, theta, noise, 0.0, student_t)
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

    `spectrum` is "gaussian" for the leading singular values of a Gaussian matrix, "equal", or a list of the singular
    values themselves. With `intercept` the arms are (1, x) / sqrt(2), so that a bilinear policy can fit an
    `offset`; the rewards stay the same.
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
        spectrum: str | Sequence[float] = "gaussian",
        student_t: float | None = None,
        offset: float = 0.0,
        intercept: bool = False,
        seed: Any = None,
    ) -> None:
        rng = _checks.generator(seed)
        theta = random_theta(d1, d2, rank, spectrum, rng)
        left, right = random_side(n_left, d1, rng), random_side(n_right, d2, rng)
        if intercept:
            left, right = (np.column_stack([np.ones(len(side)), side]) / math.sqrt(2) for side in (left, right))
            theta = 2 * np.pad(theta, ((1, 0), (1, 0)))
            theta[0, 0], offset = 2 * _checks.finite_number("offset", offset), 0.0
        super().__init__(left, right, theta, noise, offset, student_t=student_t)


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
        spectrum: str | Sequence[float] = "gaussian",
        student_t: float | None = None,
        seed: Any = None,
    ) -> None:
        rng = _checks.generator(seed)
        theta = random_theta(d1, d2, rank, spectrum, rng)
        super().__init__(random_side(n_left, d1, rng), random_side(n_right, d2, rng), theta, noise, student_t=student_t)
        self._arm_seed = int(rng.integers(2**63))
        self._rng = np.random.default_rng(self._arm_seed)

    def arms(self, round: int) -> PairArms:
        if round == 0:  # so that every run on this problem meets the same arms
            self._rng = np.random.default_rng(self._arm_seed)
        self._show(PairArms(*(unit_vectors(n, d, self._rng) for n, d in zip(self._arms.shape, self.theta.shape))))
        return self._arms


class FromFile(Fixed):
    """One instance of an npz file whose arrays X, Z and Theta have an instance in each first index."""

    def __init__(self, path: PathLike, noise: float = 0.01, *, student_t: float | None = None, index: int = 0) -> None:
        with explained("read", path), open(path, "rb") as file:
            try:
                with np.load(file) as stored:
                    arrays = [stored[name] for name in ("X", "Z", "Theta")]
            except Exception:  # NumPy raises whatever it trips over
                raise InvalidInputError(f"{path} is not an npz file with the arrays X, Z and Theta") from None
        if _checks.whole_number("index", index, least=0) >= min(map(len, arrays)):
            raise InvalidInputError(f"{path} has {min(map(len, arrays))} instances, and number {index + 1} is needed")
        super().__init__(arrays[0][index], arrays[1][index], arrays[2][index], noise, student_t=student_t)


class Matrices(Bilinear):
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
        spectrum: str | Sequence[float] = "gaussian",
        student_t: float | None = None,
        seed: Any = None,
    ) -> None:
        rng = _checks.generator(seed)
        theta = random_theta(d1, d2, rank, spectrum, rng)
        drawn = [random_theta(d1, d2, arm_rank, "gaussian", rng) for _ in range(_checks.whole_number("count", count))]
        arms = MatrixArms([matrix / np.linalg.norm(matrix) for matrix in drawn])
        super().__init__(arms, theta, noise, np.tensordot(arms.matrices, theta).max(), student_t)

    def mean_reward(self, pair: Any) -> float:
        return float(np.vdot(pair.matrix, self.theta))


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
