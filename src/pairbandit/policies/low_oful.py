"""LowOFUL (Jun, Willett, Wright and Nowak 2019): OFUL that nearly ignores what lies outside two subspaces."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.errors import InvalidInputError
from pairbandit.policies.ucb import UCBPolicy


class SubspaceUCB(UCBPolicy):
    """The base class of `LowOFUL` and of the policies that estimate its subspaces.

    It is OFUL with a larger penalty, lambda_perp, on the tail: the block of Theta that is orthogonal to both subspaces.
    The source rotates the features. Here the penalty is rotated instead, which gives the same estimate and widths.
    """

    #: What the tail adds to the confidence radius: sqrt(lambda_perp) * B_perp.
    _tail_term: Annotated[float, Evidence("tail_term")]

    def __init__(
        self,
        rank: int,
        noise: float,
        horizon: int,
        norm_bound: float | None,
        delta: float,
        exploration: float,
        seed: Seed,
    ) -> None:
        self.rank = _checks.whole_number("rank", rank)
        self.horizon = _checks.whole_number("horizon", horizon)
        self.norm_bound = math.sqrt(rank) if norm_bound is None else _checks.positive("norm_bound", norm_bound)
        self._tail_term = 0.0
        super().__init__(noise, delta, exploration, seed)

    def _theoretical_radius(self) -> float:
        noise_term = self.noise * math.sqrt(self._ridge.log_det_ratio - 2 * math.log(self.delta))
        return noise_term + self.norm_bound + self._tail_term

    def _focus(self, left: Array, right: Array, rounds: int, effective_dimension: int, tail_bound: float) -> None:
        """Penalise the tail: the part of Theta outside the column spans of `left` and `right`.

        The penalty is lambda_perp = T / (k log(1 + T)), but at least 1, where T is `rounds` and k is
        `effective_dimension`. `tail_bound` is B_perp, a bound on the tail's norm.
        """
        tail_penalty = max(1.0, max(rounds, 1) / (effective_dimension * math.log1p(max(rounds, 1))))
        outside = [np.eye(len(basis)) - basis @ np.linalg.pinv(basis) for basis in (left, right)]
        self._ridge.penalty = np.eye(len(left) * len(right)) + (tail_penalty - 1) * np.kron(*outside)
        self._ridge.solve()
        self._tail_term = math.sqrt(tail_penalty) * tail_bound

    def _focus_on(self, theta: Array, rounds: int, tail_bound: float) -> None:
        """Call `_focus` with the top r singular vectors of `theta`, and with k = d r as in the ESTR authors' code."""
        u, _, vt = np.linalg.svd(theta)
        self._focus(u[:, : self.rank], vt[: self.rank].T, rounds, max(theta.shape) * self.rank, tail_bound)

    def _subspace_error(self, dimension: int, results: int) -> float:
        """Return B_perp after T1 results: sigma^2 d^3 r / T1, the gamma(T1) of all of the ESTR authors' stored runs."""
        return self.noise**2 * dimension**3 * self.rank / max(results, 1)


class LowOFUL(SubspaceUCB):
    """Runs `OFUL` for a Theta that lies mostly in known left and right subspaces.

    The k = r (d1 + d2) - r^2 entries of Theta that touch either subspace get the ridge penalty 1, and the others
    lambda_perp = T / (k log(1 + T)), or 1 if that is more. The radius is OFUL's plus sqrt(lambda_perp) * B_perp.

    Regret O~((sigma k + sqrt(k) B + sqrt(T) B_perp) sqrt(T)). It assumes arms of length at most 1.

    Args:
        rank: The rank of Theta, r.
        noise: The sub-Gaussian scale of the rewards' noise, sigma.
        horizon: The number of rounds that will be played, T.
        left: A d1 x r matrix whose columns span the left subspace. By default the first r coordinates do.
        right: The same for the right subspace, d2 x r.
        norm_bound: B, a bound on ||Theta||_F. By default sqrt(r).
        tail_bound: B_perp, a bound on the norm of Theta outside the subspaces. By default it is B, which assumes
            nothing about them.
        delta: The probability that the confidence bounds may fail.
        exploration: A factor on the confidence radius. At 1 the radius is the theory's.
        seed: The seed or generator for its random choices.

    Attributes:
        estimate: The estimate of Theta, d1 x d2.
        gram: The regularised Gram matrix V.
        radius: The confidence radius, including `exploration`.

    Example:
        >>> import numpy as np, pairbandit as pb
        >>> policy = pb.LowOFUL(rank=1, noise=0.1, horizon=1000, seed=0)
        >>> policy.update_many(pb.PairArms(np.eye(2), np.eye(2)), [0, 1], [0, 1], [1.0, 1.0])
        >>> policy.estimate.diagonal().round(2).tolist()  # the entry outside the subspaces is shrunk far more
        [0.5, 0.02]
    """

    _names: ClassVar = {"low-oful": {}}

    def __init__(
        self,
        rank: int,
        noise: float,
        horizon: int,
        *,
        left: Any = None,
        right: Any = None,
        norm_bound: float | None = None,
        tail_bound: float | None = None,
        delta: float = 0.05,
        exploration: float = 1.0,
        seed: Seed = None,
    ) -> None:
        super().__init__(rank, noise, horizon, norm_bound, delta, exploration, seed)
        self.tail_bound = self.norm_bound if tail_bound is None else _checks.non_negative("tail_bound", tail_bound)
        self._bases = [
            None if basis is None else _checks.frozen_array("a subspace", basis, 2) for basis in (left, right)
        ]

    def constructor_arguments(self, **others: Any) -> dict[str, Any]:
        return super().constructor_arguments(left=self._bases[0], right=self._bases[1])

    def _check_size(self, shape: tuple[int, ...]) -> None:
        super()._check_size(shape)
        for basis, size in zip(self._bases, shape):
            if basis is not None and len(basis) != size:
                raise InvalidInputError(f"a subspace has {len(basis)} rows, but its side has {size} dimensions")

    def _start(self, shape: tuple[int, ...]) -> None:
        super()._start(shape)
        left, right = (
            np.eye(size)[:, : self.rank] if basis is None else basis for basis, size in zip(self._bases, shape)
        )
        rank = min(self.rank, *shape)
        self._focus(left, right, self.horizon, rank * sum(shape) - rank**2, self.tail_bound)
