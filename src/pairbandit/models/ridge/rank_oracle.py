"""Least squares under a rank and a Frobenius bound: the problem (Opt) of Jang, Jun, Yun and Kang (ICML 2021).

    minimise sum (y - x^T Theta z)^2   subject to   rank(Theta) <= r and ||Theta||_F <= norm_bound

It uses the Burer-Monteiro factorisation Theta = U V^T. With V orthonormal, ||Theta||_F = ||U||_F, so the best U is a
least-squares problem in a ball, which is solved exactly; then the sides swap. Only the ridge model's sums are read,
never the history.
"""

from typing import Annotated

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Evidence, Resume, Stored
from pairbandit._types import Array
from pairbandit.models.ridge.regression import Ridge
from pairbandit.models.triangular import factorise, solve_transposed, solve_upper

#: A tiny ridge penalty that picks the smallest of equally good fits. It is relative to the mean eigenvalue of one
#: result's a a^T.
_TIE_BREAKING_RIDGE = 1e-7
_SWEEPS_A_RESULT = 10
_SWEEPS_A_RESTART = 200


class LowRankFit(Stored):
    """A low-rank fit to a ridge model's sums. It is warm-started each time, and restarted to escape local minima.

    The fit is saved as `Evidence`, since another search might end in another minimum.
    """

    right: Annotated[Array, Evidence("right")]
    theta: Annotated[Array, Evidence("theta")]
    loss: Annotated[float, Evidence("loss")]
    _next_restart: Annotated[int, Resume("next_restart")]

    def __init__(self, shape: tuple[int, ...], rank: int, norm_bound: float, noise: float) -> None:
        self.shape, self.norm_bound, self.noise = shape, norm_bound, noise
        self.right = np.eye(min(rank, *shape), shape[1])  # V^T
        self.theta = np.zeros(shape[0] * shape[1])
        self.loss = 0.0
        self._next_restart = 0

    def follow(self, ridge: Ridge, rng: np.random.Generator) -> None:
        """Update the fit for the latest results. Restart if that is due, or if the loss jumps early in the run."""
        before = self.loss
        self.loss = self._descend(ridge, self.right, self.theta, _SWEEPS_A_RESULT)
        surprised = self.loss - before > 25 * self.noise**2 + 1e-9 * ridge.energy
        if ridge.count >= self._next_restart or (surprised and ridge.count < 4 * len(self.theta)):
            self.restart(ridge, rng)

    def restart(self, ridge: Ridge, rng: np.random.Generator, random_starts: int = 1) -> None:
        """Keep the best of the present fit, one from the ridge estimate's SVD, and some from random starts."""
        spectral = np.linalg.svd(ridge.theta.reshape(self.shape), full_matrices=False)[2][: len(self.right)]
        starts = [
            self.right.copy(),
            spectral.copy(),
            *rng.standard_normal((random_starts, *self.right.shape)),
        ]
        self.loss = np.inf
        for right in starts:
            theta = self.theta.copy()
            loss = self._descend(ridge, right, theta, _SWEEPS_A_RESTART)
            if loss < self.loss - self._tolerance(ridge):
                self.right, self.theta, self.loss = right, theta, loss
        self._next_restart = ridge.count + 1 + ridge.count // 8

    def _tolerance(self, ridge: Ridge) -> float:
        return 0.02 * self.noise**2 + 1e-12 * ridge.energy

    def _descend(self, ridge: Ridge, right: Array, theta: Array, sweeps: int) -> float:
        gain = _alternate(
            ridge.moments, ridge.response, ridge.count, right, theta, self.norm_bound,
            self._tolerance(ridge), sweeps,
        )  # fmt: skip
        return ridge.energy - gain


@compiled
def _alternate(
    moments: Array,
    response: Array,
    count: int,
    right: Array,
    theta: Array,
    bound: float,
    tolerance: float,
    sweeps: int,
) -> float:
    """Improve `right` and write U V^T to `theta`. Returns how far the loss is below that of Theta = 0."""
    rank, d2 = right.shape
    d1 = len(theta) // d2
    left = np.empty((rank, d1))
    trace = 0.0
    for i in range(len(theta)):
        trace += moments[i, i]
    ridge = _TIE_BREAKING_RIDGE * trace / (len(theta) * max(count, 1)) + 1e-150
    gain, multiplier = 0.0, ridge  # each side's multiplier is a close guess at the next one's
    for _ in range(sweeps):
        halfway, multiplier = _best_side(moments, response, right, left, d2, 1, bound, ridge, multiplier)
        gain, multiplier = _best_side(moments, response, left, right, 1, d2, bound, ridge, multiplier)
        if gain - halfway <= tolerance:
            break
    for i in range(d1):
        for j in range(d2):
            total = 0.0
            for k in range(rank):
                total += left[k, i] * right[k, j]
            theta[i * d2 + j] = total
    return gain


@compiled
def _best_side(
    moments: Array,
    response: Array,
    fixed: Array,
    free: Array,
    free_stride: int,
    fixed_stride: int,
    bound: float,
    ridge: float,
    guess: float,
) -> tuple[float, float]:
    """Solve for the `free` factor. Entry (i of free, j of fixed) of Theta is at i * free_stride + j * fixed_stride."""
    _orthonormalise(fixed)
    rank, length = free.shape
    size = rank * length
    normal, target = np.empty((size, size)), np.empty(size)
    mixed = np.empty(len(response))
    for k in range(rank):
        for i in range(length):
            target[k * length + i] = _strided_dot(fixed[k], response, i * free_stride, fixed_stride)
            _mix_rows(fixed[k], moments, i * free_stride, fixed_stride, mixed)
            for other_k in range(k, rank):
                for other_i in range(i if other_k == k else 0, length):
                    total = _strided_dot(fixed[other_k], mixed, other_i * free_stride, fixed_stride)
                    normal[k * length + i, other_k * length + other_i] = total
    return _least_squares_in_ball(normal, target, bound, ridge, guess, free.reshape(size))


@compiled
def _mix_rows(weights: Array, matrix: Array, start: int, stride: int, mixed: Array) -> None:
    """Set `mixed` to weights @ matrix[start::stride], four rows at a time, since writing it is most of the cost."""
    in_fours = len(weights) - len(weights) % 4
    for m in range(len(mixed)):
        mixed[m] = 0.0
    for j in range(0, in_fours, 4):
        first = start + j * stride
        a, b, c, d = matrix[first], matrix[first + stride], matrix[first + 2 * stride], matrix[first + 3 * stride]
        of_a, of_b, of_c, of_d = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        for m in range(len(mixed)):
            mixed[m] += of_a * a[m] + of_b * b[m] + of_c * c[m] + of_d * d[m]
    for j in range(in_fours, len(weights)):
        row, weight = matrix[start + j * stride], weights[j]
        for m in range(len(mixed)):
            mixed[m] += weight * row[m]


@compiled
def _strided_dot(weights: Array, values: Array, start: int, stride: int) -> float:
    total = 0.0
    for j in range(len(weights)):
        total += weights[j] * values[np.uint64(start + j * stride)]  # unsigned, so Numba skips its negative-index test
    return total


@compiled
def _least_squares_in_ball(
    normal: Array, target: Array, bound: float, ridge: float, guess: float, solution: Array
) -> tuple[float, float]:
    """Maximise 2 target . u - u^T normal u over ||u|| <= bound, by Newton's method on the multiplier from `guess`.

    Returns the maximum and the multiplier, which is `ridge` if the bound is slack.
    """
    size = len(target)
    factor, slope = np.empty((size, size)), np.empty(size)
    multiplier, length = guess, 0.0
    for _ in range(40):
        for i in range(size):
            for j in range(i, size):
                factor[i, j] = normal[i, j]
            factor[i, i] += multiplier
            solution[i] = target[i]
        factorise(factor, size)
        solve_transposed(factor, solution, size)
        solve_upper(factor, solution, size)
        length = np.sqrt(_dot(solution, solution))
        if length <= bound * (1 + 1e-7) and (multiplier == ridge or length >= bound * (1 - 1e-7)):
            break
        for i in range(size):
            slope[i] = solution[i]
        solve_transposed(factor, slope, size)
        step = length**2 / _dot(slope, slope) * (length - bound) / bound if length > 0 else -multiplier
        multiplier = max(multiplier + step, ridge)
    fit = _dot(target, solution)
    shrink = min(1.0, bound / length) if length > 0 else 1.0
    for i in range(size):
        solution[i] *= shrink
    return 2 * shrink * fit - shrink**2 * (fit - multiplier * length**2), multiplier


@compiled
def _orthonormalise(rows: Array) -> None:
    """Orthonormalise in place by Gram-Schmidt. A row that adds no direction is replaced by one that does."""
    for k in range(len(rows)):
        row = rows[k]
        for attempt in range(len(row) + 1):
            before = _dot(row, row)
            for _ in range(2):
                for earlier in range(k):
                    overlap = _dot(row, rows[earlier])
                    for j in range(len(row)):
                        row[j] -= overlap * rows[earlier, j]
            after = _dot(row, row)
            if after > 1e-16 * before + 1e-290:
                for j in range(len(row)):
                    row[j] /= np.sqrt(after)
                break
            for j in range(len(row)):
                row[j] = 1.0 if j == attempt else 0.01 / (j + 1)


@compiled
def _dot(first: Array, second: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total
