"""Arms that are matrices A, with mean reward <A, Theta> (the paper's section 4.5)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pairbandit._checks import frozen_array, whole_number
from pairbandit._types import Array
from pairbandit.arms.offer import Offer
from pairbandit.arms.pair import Choice
from pairbandit.errors import InvalidInputError, TooLargeError

MAX_MATRIX_ENTRIES = 50_000_000
_ONE = frozen_array("one", [[1.0]], 2)


@dataclass(frozen=True, eq=False, kw_only=True)
class MatrixArm(Choice):
    """One arm of a `MatrixArms`. A policy's `select` returns it, and `update` takes it back.

    Args:
        index: The matrix's position in a finite set, or None in an infinite one.
        matrix: The d1 x d2 matrix.
        propensity: The probability with which the policy made this choice, if it was asked for.
        token: What the policy noted about this choice for its own use in `update`.

    Attributes:
        Each argument is a read-only attribute of the same name.

    >>> import pairbandit as pb
    >>> arm = pb.MatrixArm(matrix=[[1.0, 0.0], [0.0, 0.5]])
    >>> pb.MatrixArm.from_dict(arm.to_dict()) == arm
    True
    """

    index: int | None = None
    matrix: Array
    propensity: float | None = None
    token: Any = None

    def __post_init__(self) -> None:
        matrix = frozen_array("matrix", self.matrix, 2)
        self.__dict__.update(matrix=matrix, factors=(matrix.ravel(), _ONE[0]), _shape=matrix.shape)


class MatrixArms:
    """A set of arms that are d1 x d2 matrices. An arm A has the mean reward <A, Theta>.

    The constructor takes a finite list. `from_factors` and `of_rank` describe sets of the form U Sigma V^T instead.
    `parts` and `is_finite` are for the library's own packages, and are not part of the documented interface.

    Args:
        matrices: A K x d1 x d2 array of K matrices.

    Attributes:
        matrices: The read-only K x d1 x d2 array of a finite set.
        dimensions: (d1, d2).
        offer: A finite set as a table with one column, for a policy to choose from.

    >>> import numpy as np, pairbandit as pb
    >>> arms = pb.MatrixArms([np.eye(2), np.ones((2, 2))])
    >>> arms, arms.arm(0).matrix.tolist()
    (MatrixArms(2 x 2, 2 matrices), [[1.0, 0.0], [0.0, 1.0]])
    >>> pb.MatrixArms.of_rank(3, 4, rank=2)
    MatrixArms(3 x 4, rank at most 2)
    """

    dimensions: tuple[int, ...]
    parts: tuple[Array, Array, Array] | None = None
    _rank: int | None = None

    def __init__(self, matrices: Any) -> None:
        self.matrices = frozen_array("matrices", matrices, 3)
        if self.matrices.size == 0:
            raise InvalidInputError("the list of matrices is empty")
        self.dimensions = self.matrices.shape[1:]

    @classmethod
    def from_factors(cls, left: Any, singular_values: Any, right: Any) -> MatrixArms:
        """Build the set of every U diag(s) V^T, with U, s and V each taken from a list.

        Args:
            left: The matrices U, as an n1 x d1 x rho array.
            singular_values: The vectors s, as an m x rho array.
            right: The matrices V, as an n2 x d2 x rho array.

        Returns:
            A set of n1 * m * n2 matrices, which are multiplied out only when they are needed.
        """
        us, vs = frozen_array("left", left, 3), frozen_array("right", right, 3)
        spectra = frozen_array("singular_values", singular_values, 2)
        if not us.shape[2] == spectra.shape[1] == vs.shape[2]:
            raise InvalidInputError("left, singular_values and right must agree in their last dimension")
        if not (us.size and spectra.size and vs.size):
            raise InvalidInputError("a list of factors is empty")
        arms = object.__new__(cls)
        arms.parts, arms.dimensions = (us, spectra, vs), (us.shape[1], vs.shape[1])
        return arms

    @classmethod
    def of_rank(cls, d1: int, d2: int, rank: int) -> MatrixArms:
        """Build the infinite set of every d1 x d2 matrix of at most this rank and of spectral norm at most 1."""
        arms = object.__new__(cls)
        arms.dimensions = (whole_number("d1", d1), whole_number("d2", d2))
        arms._rank = min(whole_number("rank", rank), *arms.dimensions)
        return arms

    @cached_property
    def matrices(self) -> Array:
        """The K x d1 x d2 array of a finite set. For a set from `from_factors`, it is computed on first use."""
        entries = self._count * self.dimensions[0] * self.dimensions[1]
        if entries > MAX_MATRIX_ENTRIES:
            raise TooLargeError(
                f"listing these {self._count:,} matrices takes {entries:,} numbers, past the limit of "
                f"{MAX_MATRIX_ENTRIES:,}; EpsilonFALB with a larger epsilon plays a covering of them"
            )
        assert self.parts is not None
        products = np.einsum("aik,bk,cjk->abcij", *self.parts)
        return frozen_array("matrices", products.reshape(-1, *self.dimensions), 3)

    def arm(self, index: int) -> MatrixArm:
        """Return the arm at this position in a finite set."""
        if whole_number("index", index, least=0) >= self._count:
            raise InvalidInputError(f"there is no matrix {index}: the places are 0 to {self._count - 1}")
        if self.parts is None:
            return self._at(index)
        places = np.unravel_index(index, [len(part) for part in self.parts])
        u, spectrum, v = (part[place] for part, place in zip(self.parts, places))
        return MatrixArm(index=int(index), matrix=(u * spectrum) @ v.T)

    def __repr__(self) -> str:
        size = f"rank at most {self._rank}" if self._rank else f"{self._count:,} matrices"
        return f"MatrixArms({self.dimensions[0]} x {self.dimensions[1]}, {size})"

    @property
    def _count(self) -> int:
        if self._rank is not None:
            raise InvalidInputError("this set of matrices is infinite; pb.cover gives a finite one")
        if self.parts is None:
            return len(self.matrices)
        return len(self.parts[0]) * len(self.parts[1]) * len(self.parts[2])

    @property
    def is_finite(self) -> bool:
        return self._rank is None

    @cached_property
    def offer(self) -> Offer[MatrixArm]:
        """A finite set as a table of pairs: the left items are the flattened matrices, and the right item is [1]."""
        return Offer((self.matrices.reshape(self._count, -1), _ONE), self._at)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "offer"}

    def _at(self, cell: int) -> MatrixArm:
        return MatrixArm(index=int(cell), matrix=self.matrices[cell])

    def random(self, rng: np.random.Generator) -> MatrixArm:
        """Draw one of the matrices. For a finite set, the draw is uniform."""
        if self._rank is None:
            return self.arm(int(rng.integers(self._count)))
        u, v = (np.linalg.qr(rng.standard_normal((d, self._rank)))[0] for d in self.dimensions)
        return MatrixArm(matrix=(u * rng.uniform(-1, 1, self._rank)) @ v.T)
