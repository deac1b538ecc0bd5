"""Arm sets with infinitely many pairs."""

from dataclasses import dataclass

import numpy as np

from pairbandit._checks import whole_number
from pairbandit._types import Array
from pairbandit.arms.pair import Pair, trusted_pair


def unit_vectors(count: int, dimension: int, rng: np.random.Generator) -> Array:
    """Draw `count` vectors uniformly from the unit sphere, one in each row."""
    vectors = rng.standard_normal((count, dimension))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@dataclass(frozen=True)
class RoundArms:
    """The base of `BallArms` and `SphereArms`. A convex score peaks on the spheres, so both are searched alike."""

    d1: int
    d2: int

    def __post_init__(self) -> None:
        self.__dict__.update(d1=whole_number("d1", self.d1), d2=whole_number("d2", self.d2))

    @property
    def dimensions(self) -> tuple[int, int]:
        return self.d1, self.d2

    def random(self, rng: np.random.Generator) -> Pair:
        """Draw a pair uniformly."""
        return trusted_pair(self._random_side(self.d1, rng), self._random_side(self.d2, rng))

    def _random_side(self, dimension: int, rng: np.random.Generator) -> Array:
        return unit_vectors(1, dimension, rng)[0]


class SphereArms(RoundArms):
    """Every pair of unit vectors x in R^d1 and z in R^d2.

    Args:
        d1, d2: The dimensions of the left and the right vector.

    Attributes:
        dimensions: (d1, d2).

    >>> import numpy as np, pairbandit as pb
    >>> pair = pb.SphereArms(3, 2).random(np.random.default_rng(0))
    >>> pair.x.shape, round(float(np.linalg.norm(pair.x)), 6)
    ((3,), 1.0)
    """


class BallArms(RoundArms):
    """Every pair of vectors x in R^d1 and z in R^d2 of length at most 1.

    Args:
        d1, d2: The dimensions of the left and the right vector.

    Attributes:
        dimensions: (d1, d2).

    >>> import numpy as np, pairbandit as pb
    >>> pair = pb.BallArms(3, 2).random(np.random.default_rng(0))
    >>> pair.z.shape, bool(np.linalg.norm(pair.z) <= 1)
    ((2,), True)
    """

    def _random_side(self, dimension: int, rng: np.random.Generator) -> Array:
        return super()._random_side(dimension, rng) * rng.random() ** (1 / dimension)


@dataclass(frozen=True)
class SymmetricSphereArms:
    """Every pair (x, x) of one unit vector in R^d: the arms of bandit PCA.

    Args:
        d: The dimension of the vector.

    Attributes:
        dimensions: (d, d).

    >>> import numpy as np, pairbandit as pb
    >>> pair = pb.SymmetricSphereArms(3).random(np.random.default_rng(0))
    >>> np.array_equal(pair.x, pair.z)
    True
    """

    d: int

    def __post_init__(self) -> None:
        self.__dict__.update(d=whole_number("d", self.d))

    @property
    def dimensions(self) -> tuple[int, int]:
        return self.d, self.d

    def random(self, rng: np.random.Generator) -> Pair:
        """Draw a pair uniformly."""
        x = unit_vectors(1, self.d, rng)[0]
        return trusted_pair(x, x)
