"""The base class of policies that compute an experimental design over a fixed list of arms."""

import math
from typing import Annotated, Any

import numpy as np

from pairbandit._stored import Evidence
from pairbandit._types import Array
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair import Choice
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import TooLargeError
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.protocol import CAPABILITIES

#: A design takes hundreds of steps, each of about arms * (d1 d2)^2 operations. At these limits that is a few minutes.
MAX_PARAMETERS, MAX_ENTRIES = 1024, 4_000_000


class ListedPolicy(BasePolicy):
    """A policy that writes out every arm as a vector, and learns only from its own choices.

    `_features` has one row, vec(x z^T), for each cell of the first arm set that it chose from. Later arm sets must have
    the same features. Each choice carries its cell as its token, so that `_update` knows which row a reward is for.
    """

    capabilities = frozenset(["finite_arms", "matrix_arms", "save"])
    _features: Annotated[Array, Evidence("features", grows="arms")]

    def _plan(self, arms: PairArms | MatrixArms) -> None:
        """Compute the design. It is called once, before the first choice, when `_features` has been filled."""
        raise NotImplementedError

    def _choose(self, arms: PairArms | MatrixArms) -> Choice:
        raise NotImplementedError

    def _start(self, shape: tuple[int, ...]) -> None:
        super()._start(shape)
        self._features = np.empty((0, math.prod(shape)))

    def _select(self, arms: PairArms | MatrixArms) -> Choice:
        if not len(self._features):
            self._features = np.kron(*arms.offer.features)
            self._plan(arms)
        choice = self._choose(arms)
        values = vars(choice)
        cell = values["index"] if isinstance(arms, MatrixArms) else values["left"] * arms.shape[1] + values["right"]
        return choice.with_fields(token=cell)

    def _check_size(self, shape: tuple[int, ...]) -> None:
        if math.prod(shape) > MAX_PARAMETERS:
            raise TooLargeError(
                f"{type(self).__name__} takes up to d1 * d2 = {MAX_PARAMETERS:,}, not {math.prod(shape):,}"
            )

    def check_arms(self, arms: Any) -> None:
        if isinstance(arms, MatrixArms) and not arms.is_finite:
            raise self._refusal("search an infinite set of matrices", "EpsilonFALB")
        if (entries := math.prod(arms.offer.shape) * math.prod(arms.dimensions)) > MAX_ENTRIES:
            raise TooLargeError(
                f"{type(self).__name__} writes out every arm, which takes {entries:,} numbers, past its limit of "
                f"{MAX_ENTRIES:,}; give it fewer items"
            )
        is_known = self._shape is not None and len(self._features)
        if is_known and not np.array_equal(self._features, np.kron(*arms.offer.features)):
            raise self._refusal(CAPABILITIES["changing_arms"])

    def _check_result(self, pair: Choice, reward: float) -> None:
        if not (self._shape and type(pair.token) is int and 0 <= pair.token < len(self._features)):
            raise self._refusal(CAPABILITIES["any_pair"])
