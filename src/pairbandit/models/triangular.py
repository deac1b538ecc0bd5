"""Cholesky solves for matrices so small that a call to LAPACK costs more than the work."""

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array


@compiled
def factorise(matrix: Array, size: int) -> None:
    """Overwrite the upper triangle of the leading block with R, where R^T R is that block."""
    factorise_rows(matrix, size * 0, size, size)


@compiled
def factorise_rows(matrix: Array, start: int, stop: int, size: int) -> None:
    """Work out these rows of R, over `size` columns, given the rows above them.

    Pivots are floored, so a matrix that rounding has made singular still gives finite answers.
    """
    for i in range(start, stop):
        row = matrix[i, i:size]
        floor = 1e-14 * abs(row[0]) + 1e-300
        for k in range(i):
            above = matrix[k, i:size]
            factor = above[0]
            for j in range(len(row)):
                row[j] -= factor * above[j]
        pivot = np.sqrt(max(row[0], floor))
        scale = 1 / pivot if row[0] > floor else 0.0
        for j in range(len(row)):
            row[j] *= scale
        row[0] = pivot


@compiled
def solve_transposed(factor: Array, vector: Array, size: int) -> None:
    """vector <- R^-T vector."""
    for i in range(size):
        vector[i] /= factor[i, i]
        value, row, rest = vector[i], factor[i, i + 1 : size], vector[i + 1 : size]
        for j in range(len(rest)):
            rest[j] -= value * row[j]


@compiled
def solve_upper(factor: Array, vector: Array, size: int) -> None:
    """vector <- R^-1 vector."""
    for i in range(size - 1, -1, -1):
        total, row, rest = vector[i], factor[i, i + 1 : size], vector[i + 1 : size]
        for j in range(len(rest)):
            total -= row[j] * rest[j]
        vector[i] = total / factor[i, i]
