"""The base class and the random draws that the problems share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array
from pairbandit.arms.continuous import unit_vectors
from pairbandit.errors import InvalidInputError


class Bilinear:
    """The base of problems whose mean reward is x^T theta z. The arms stay the same unless a subclass changes them."""

    def __init__(self, arms: Any, theta: Array, noise: float, best: float, student_t: float | None = None) -> None:
        self.theta, self.student_t = theta, checked_student_t(student_t)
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


def random_side(count: int, dimension: int, rng: np.random.Generator) -> Array:
    return unit_vectors(_checks.whole_number("the number of items", count), dimension, rng)


def random_theta(d1: int, d2: int, rank: int, spectrum: str | Sequence[float], rng: np.random.Generator) -> Array:
    """Draw a d1 x d2 matrix with random singular vectors, and singular values as `Finite` describes for `spectrum`.

    A list of singular values sets the rank. `rank` must then be that list's length, or 1, which is its default.
    """
    shape, rank = (_checks.whole_number("d1", d1), _checks.whole_number("d2", d2)), _checks.whole_number("rank", rank)
    if not isinstance(spectrum, str):
        given = _checks.frozen_array("spectrum", spectrum, 1)
        if not (len(given) and given.min() > 0):
            raise InvalidInputError(f"spectrum must be a list of positive singular values, not {given.tolist()}")
        if rank not in (1, len(given)):
            raise InvalidInputError(f"the spectrum has {len(given)} values, but the rank is {rank}")
        rank = len(given)
    if rank > min(shape):
        raise InvalidInputError(f"a {d1} x {d2} matrix cannot have rank {rank}")
    u, singular, vt = np.linalg.svd(rng.standard_normal(shape), full_matrices=False)
    if not isinstance(spectrum, str):
        return (u[:, :rank] * given) @ vt[:rank]
    equal = _checks.one_of("spectrum", spectrum, ("gaussian", "equal")) == "equal"
    return (u[:, :rank] * (1.0 if equal else singular[:rank] / singular[0])) @ vt[:rank]


def checked_student_t(freedom: float | None) -> float | None:
    if freedom is not None and not _checks.finite_number("student_t", freedom) > 2:
        raise InvalidInputError(f"student_t must be above 2, or the noise has no standard deviation, not {freedom}")
    return freedom
