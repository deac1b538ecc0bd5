"""Problems on spheres and balls."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit.arms.continuous import BallArms, SphereArms, SymmetricSphereArms
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError
from pairbandit.problems._parts import Bilinear, random_theta


class Sphere(Bilinear):
    """A problem on two unit spheres, with a random Theta of low rank.

    Args:
        d1, d2: The dimensions of the left and the right vectors.
        rank: The rank of Theta.
        noise: The standard deviation of the noise.
        spectrum: Theta's singular values, as in `Finite`. The largest is the best reward.
        student_t: Degrees of freedom for heavy-tailed noise, as in `Fixed`.
        seed: The seed for Theta.

    Attributes:
        theta, known: As in `Fixed`.

    >>> import pairbandit as pb
    >>> problem = pb.problems.Sphere(3, 2, spectrum=[0.8, 0.1], seed=0)
    >>> problem.arms(0), problem.best_reward()
    (SphereArms(d1=3, d2=2), 0.8)
    """

    _arm_set: type[SphereArms | BallArms] = SphereArms

    def __init__(
        self,
        d1: int = 2,
        d2: int = 2,
        rank: int = 1,
        noise: float = 0.01,
        *,
        spectrum: str | Sequence[float] = "gaussian",
        student_t: float | None = None,
        seed: Any = None,
    ) -> None:
        theta = random_theta(d1, d2, rank, spectrum, _checks.generator(seed))
        best = 1.0 if isinstance(spectrum, str) else max(spectrum)
        super().__init__(self._arm_set(d1, d2), theta, noise, best, student_t)


class Ball(Sphere):
    """Like `Sphere`, but on two unit balls.

    Args:
        d1, d2, rank, noise, spectrum, student_t, seed: As in `Sphere`.

    Attributes:
        theta, known: As in `Fixed`.

    >>> import pairbandit as pb
    >>> pb.problems.Ball(3, 2, seed=0).arms(0)
    BallArms(d1=3, d2=2)
    """

    _arm_set = BallArms


class Discs(Bilinear):
    """The problem of Appendix E.2 and Table 3, as the authors' code has it: two unit discs, and Theta = u v^T.

    Each of u and v is drawn uniformly from the unit square, and is then scaled to length 1.

    Args:
        noise: The standard deviation of the noise.
        seed: The seed for Theta.

    Attributes:
        theta, known: As in `Fixed`.

    >>> import pairbandit as pb
    >>> pb.cover(pb.problems.Discs(seed=0).arms(0), 1 / 25, points="authors").shape
    (1947, 1947)
    """

    def __init__(self, noise: float = 0.01, *, seed: Any = None) -> None:
        theta = np.outer(*_checks.generator(seed).random((2, 2)))
        super().__init__(BallArms(2, 2), theta / np.linalg.norm(theta), noise, 1.0)


class Circle(Bilinear):
    """The problem of Appendix E.1: two unit circles, with Theta = diag(1, 0.3).

    Args:
        spacing: If given, the arms are the covering that the paper prints, at angles (i + 1/2) * spacing over half of
            the circle. Regret is still against the best pair of the whole circles.
        noise: The standard deviation of the noise.

    Attributes:
        floor: The least regret that a round can have, which comes from the covering. It is 0 without `spacing`.
        theta, known: As in `Fixed`.

    >>> import math, pairbandit as pb
    >>> problem = pb.problems.Circle(spacing=math.pi / 4)
    >>> problem.arms(0).shape, round(problem.floor, 3)
    ((4, 4), 0.103)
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


class SymmetricPCA(Bilinear):
    """The problem of section 5.2: x = z on the unit sphere, and Theta is the projection on a random subspace.

    Args:
        d: The dimension of the arms.
        rank: The dimension of the subspace.
        noise: The standard deviation of the noise.
        seed: The seed for the subspace.

    Attributes:
        theta, known: As in `Fixed`.

    >>> import pairbandit as pb
    >>> problem = pb.problems.SymmetricPCA(d=3, seed=0)
    >>> problem.arms(0), problem.best_reward()
    (SymmetricSphereArms(d=3), 1.0)
    """

    def __init__(self, d: int = 5, rank: int = 1, noise: float = 0.1, *, seed: Any = None) -> None:
        factor = random_theta(d, d, rank, "equal", _checks.generator(seed))
        super().__init__(SymmetricSphereArms(d), factor @ factor.T, noise, 1.0)
