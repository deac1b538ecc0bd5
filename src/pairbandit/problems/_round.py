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
    """Two unit spheres, with a random Theta of this rank and `spectrum`, as for `Finite`."""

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
        super().__init__(
            self._arm_set(d1, d2), theta, noise, 1.0 if isinstance(spectrum, str) else max(spectrum), student_t
        )


class Ball(Sphere):
    """As `Sphere`, on two unit balls: the problem of Appendix E.2."""

    _arm_set = BallArms


class Circle(Bilinear):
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


class SymmetricPCA(Bilinear):
    """Section 5.2: x = z on the unit sphere, with Theta the projection on a random subspace of this rank."""

    def __init__(self, d: int = 5, rank: int = 1, noise: float = 0.1, *, seed: Any = None) -> None:
        factor = random_theta(d, d, rank, "equal", _checks.generator(seed))
        super().__init__(SymmetricSphereArms(d), factor @ factor.T, noise, 1.0)
