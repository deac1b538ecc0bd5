"""The sufficient statistics of a bilinear regression, whose size does not grow with the results."""

from typing import Annotated

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.models.low_rank.coordinates import placed

_ROWS_AT_ONCE = 2048


class Moments(Stored):
    """The weighted sums of kron(x x^T, z z^T), in `gram`, and of y x z^T, in `response`.

    `gram` is packed: by symmetry it needs only a row for each i <= i' and a column for each j <= j', which is a quarter
    of the usual size.
    """

    gram: Annotated[Array, Evidence("gram")]
    response: Annotated[Array, Evidence("response")]

    def __init__(self, height: int, width: int) -> None:
        self.gram = np.zeros((height * (height + 1) // 2, width * (width + 1) // 2))
        self.response = np.zeros((height, width))

    def add_many(self, xs: Array, zs: Array, weights: Array, weighted_rewards: Array) -> None:
        self.response += (xs.T * weighted_rewards) @ zs
        for start in range(0, len(xs), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            self.gram += (_products(xs[part]) * weights[part]) @ _products(zs[part]).T

    def fade(self, factor: float) -> None:
        self.gram *= factor
        self.response *= factor

    def change_coordinates(self, side: int, change: Array) -> None:
        """Rewrite the sums as if each x had been `change` @ x or, for side 1, each z had been `change` @ z."""
        if not self.gram.any():
            return
        from scipy.sparse import csr_array

        first, second = np.triu_indices(len(change))
        ahead, behind = change[first], change[second]
        packed = csr_array(ahead[:, first] * behind[:, second] + ahead[:, second] * behind[:, first] * (first < second))
        if side == 0:
            self.gram, self.response = packed @ self.gram, change @ self.response
        else:
            self.gram, self.response = np.ascontiguousarray((packed @ self.gram.T).T), self.response @ change.T


def _products(vectors: Array) -> Array:
    first, second = np.triu_indices(vectors.shape[1])
    columns = np.ascontiguousarray(vectors.T)
    return columns[first] * columns[second]


@compiled
def add_one(
    gram: Array, response: Array, x: Array, x_centre: Array, x_scale: Array,
    z: Array, z_centre: Array, z_scale: Array, weight: float, weighted_reward: float,
) -> None:  # fmt: skip
    """Add one result to the sums, after putting its vectors in their frames' coordinates."""
    _add_placed(gram, response, placed(x, x_centre, x_scale), placed(z, z_centre, z_scale), weight, weighted_reward)


@compiled
def _add_placed(gram: Array, response: Array, x: Array, z: Array, weight: float, weighted_reward: float) -> None:
    products, place = np.empty(gram.shape[1]), 0
    for j in range(len(z)):
        for k in range(j, len(z)):
            products[place] = z[j] * z[k]
            place += 1
    place = 0
    for i in range(len(x)):
        for j in range(len(z)):
            response[i, j] += weighted_reward * x[i] * z[j]
        for k in range(i, len(x)):
            row, factor = gram[place], weight * x[i] * x[k]
            for j in range(len(row)):
                row[j] += factor * products[j]
            place += 1


@compiled
def add_unpacked(gram: Array, factor: float, blocks: Array) -> None:
    """Add `factor` times the usual Gram matrix to `blocks`, whose indices are (i, j, i', j')."""
    height, width = blocks.shape[:2]
    row = 0
    for i in range(height):
        for k in range(i, height):
            column = 0
            for j in range(width):
                for m in range(j, width):
                    value = factor * gram[row, column]
                    blocks[i, j, k, m] += value
                    blocks[i, m, k, j] += value * (m != j)
                    blocks[k, j, i, m] += value * (k != i)
                    blocks[k, m, i, j] += value * (k != i) * (m != j)
                    column += 1
            row += 1
