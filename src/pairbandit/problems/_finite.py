"""Problems with finite lists of arms."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._files import explained
from pairbandit._types import Array, PathLike
from pairbandit.arms.continuous import unit_vectors
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.problems._parts import Bilinear, random_side, random_theta

_LARGEST_HYPERCUBE = 11
_LARGEST_TABLE = 50_000_000


class Fixed(Bilinear):
    """A problem with your own arms and Theta. The mean reward is x^T Theta z + offset.

    Args:
        left, right: Each side's `Items`, or an array with an item in each row.
        theta: The d1 x d2 matrix Theta.
        noise: The standard deviation of the noise.
        offset: A number that is added to every reward.
        student_t: Degrees of freedom, above 2, for Student's heavy-tailed noise with the same standard deviation. None
            gives Gaussian noise.

    Attributes:
        theta: The true Theta.
        known: The noise, the rank and a bound on ||Theta||_F, for the policies that take them.

    >>> import numpy as np, pairbandit as pb
    >>> problem = pb.problems.Fixed(np.eye(2), np.eye(2), theta=[[0.2, 0.9], [0.0, 0.5]])
    >>> problem.mean_reward(problem.arms(0).pair(1, 1)), problem.best_reward()
    (0.5, 0.9)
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
        self._set_arms(arms)

    def mean_reward(self, pair: Pair) -> float:
        if pair.left is None or self._means is None:
            return super().mean_reward(pair) + self._offset
        return self._means.item(pair.left, pair.right)

    def _set_arms(self, arms: PairArms) -> None:
        """Offer these arms and find their best mean reward. The table of all means is kept unless it is too large."""
        left, right = arms.offer.features[0] @ self.theta, arms.offer.features[1]
        self._arms = arms
        self._means = left @ right.T + self._offset if len(arms) <= _LARGEST_TABLE else None
        if self._means is not None:
            self._best = float(self._means.max())
        else:
            self._best = self._offset + max((left[row : row + 64] @ right.T).max() for row in range(0, len(left), 64))


class Finite(Fixed):
    """The paper's task: two lists of random unit vectors, and a random Theta of low rank.

    Args:
        d1, d2: The dimensions of the left and the right items.
        rank: The rank of Theta.
        n_left, n_right: The numbers of items.
        noise: The standard deviation of the noise.
        spectrum: Theta's singular values. "gaussian" takes the leading ones of a Gaussian matrix, scaled so that the
            largest is 1, and "equal" makes them all 1. A list gives the values themselves, and so sets the rank.
        student_t: Degrees of freedom for heavy-tailed noise, as in `Fixed`.
        offset: A number that is added to every reward.
        intercept: Whether each item x becomes (1, x) / sqrt(2), so that a bilinear policy can fit the `offset`. The
            rewards stay the same.
        seed: The seed for Theta and the items.

    Attributes:
        theta, known: As in `Fixed`.

    >>> import pairbandit as pb
    >>> problem = pb.problems.Finite(d1=4, d2=3, rank=2, seed=0)
    >>> problem.arms(0), problem.theta.shape, problem.known["rank"]
    (PairArms(16 x 16 items, 256 pairs on offer), (4, 3), 2)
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
    """A problem like `Finite`, in which both lists of items are drawn afresh each round.

    Args:
        d1, d2: The dimensions of the left and the right items.
        rank: The rank of Theta.
        n_left, n_right: The numbers of items in each round.
        noise: The standard deviation of the noise.
        spectrum: Theta's singular values, as in `Finite`.
        student_t: Degrees of freedom for heavy-tailed noise, as in `Fixed`.
        seed: The seed for Theta and for every round's items.

    Attributes:
        theta, known: As in `Fixed`.

    >>> import numpy as np, pairbandit as pb
    >>> problem = pb.problems.FreshArms(seed=0)
    >>> np.array_equal(problem.arms(0).left.features, problem.arms(1).left.features)
    False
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
        left, right = (unit_vectors(n, d, self._rng) for n, d in zip(self._arms.shape, self.theta.shape))
        self._set_arms(PairArms(left, right))
        return self._arms


class FromFile(Fixed):
    """A problem whose items and Theta are read from a file of instances.

    Args:
        path: An npz file with the arrays X (left items), Z (right items) and Theta. The first axis of each runs over
            the instances.
        noise: The standard deviation of the noise.
        student_t: Degrees of freedom for heavy-tailed noise, as in `Fixed`.
        index: The instance to read, counted from 0. A spec passes each run's own number.

    Attributes:
        theta, known: As in `Fixed`.

    >>> import numpy as np, pairbandit as pb
    >>> np.savez("instances.npz", X=[np.eye(2)], Z=[np.eye(2)], Theta=[np.diag([1.0, 0.5])])
    >>> pb.problems.FromFile("instances.npz").best_reward()
    1.0
    """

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
    """The problem of section 4.5: each arm is a random matrix A of Frobenius norm 1, with mean reward <A, Theta>.

    Args:
        d1, d2: The shape of the arms and of Theta.
        rank: The rank of Theta.
        arm_rank: The rank of each arm.
        count: The number of arms.
        noise: The standard deviation of the noise.
        spectrum: Theta's singular values, as in `Finite`.
        student_t: Degrees of freedom for heavy-tailed noise, as in `Fixed`.
        seed: The seed for Theta and the arms.

    Attributes:
        theta, known: As in `Fixed`.

    >>> import pairbandit as pb
    >>> pb.problems.Matrices(d1=3, d2=3, count=10, seed=0).arms(0)
    MatrixArms(3 x 3, 10 matrices)
    """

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

    The best reward is max(d1, d2) / sqrt(horizon), a signal so weak that a policy can just fail to find it in time.

    Args:
        d1, d2: The dimensions of the two hypercubes, each at most 11. The corners are scaled to length 1.
        horizon: The number of rounds for which the instance is to be hard.
        noise: The standard deviation of the noise.
        seed: The seed that picks the best pair of corners.

    Attributes:
        theta, known: As in `Fixed`.

    >>> import pairbandit as pb
    >>> problem = pb.problems.Hypercube(3, 2, horizon=100, seed=0)
    >>> problem.arms(0).shape, round(problem.best_reward(), 6)
    ((8, 4), 0.3)
    """

    def __init__(self, d1: int = 3, d2: int = 3, *, horizon: int, noise: float = 1.0, seed: Any = None) -> None:
        sizes = _checks.whole_number("d1", d1), _checks.whole_number("d2", d2)
        if max(sizes) > _LARGEST_HYPERCUBE:
            raise TooLargeError(f"a hypercube has 2^d corners, so d is limited to {_LARGEST_HYPERCUBE}")
        rng = _checks.generator(seed)
        left, right = map(_unit_corners, sizes)
        best = max(sizes) / math.sqrt(_checks.whole_number("horizon", horizon))
        super().__init__(left, right, best * np.outer(rng.choice(left), rng.choice(right)), noise)


def _unit_corners(dimension: int) -> Array:
    """Return every vector of +1s and -1s, scaled to length 1."""
    bits = (np.arange(2**dimension)[:, None] >> np.arange(dimension)) & 1
    return (2 * bits - 1) / math.sqrt(dimension)
