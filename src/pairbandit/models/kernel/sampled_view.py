"""A view of the process when there are too many results to be exact about all pairs at once."""

import numpy as np

from pairbandit._types import Array
from pairbandit.models.kernel.covariance import Observations, PairKernel, Points
from pairbandit.models.kernel.exact import Conditioning, ExactPosterior, ExactView
from pairbandit.models.kernel.promises import Promises

#: A joint view allows for this many results, which takes about a second.
_NEAREST = 2000


class SampledView:
    """With many results, what is left to learn is mostly interaction, so a promised result is taken to be
    correlated with the other pairs as that term is.
    """

    def __init__(
        self, kernel: PairKernel, observed: Observations, promises: Promises,
        left: Points, right: Points, means: Array, variances: Array, counted: int = 0,
    ) -> None:  # fmt: skip
        self._kernel, self._observed, self._promises, self._left, self._right = kernel, observed, promises, left, right
        self.means, self.noise, self._variances, self._counted = means, kernel.noise, variances, counted

    def part(self, rows: Array, columns: Array) -> "SampledView":
        tables = self.means[np.ix_(rows, columns)], self._variances[np.ix_(rows, columns)]
        sides = self._left[rows], self._right[columns]
        return SampledView(self._kernel, self._observed, self._promises, *sides, *tables, self._counted)

    def joint(self) -> ExactView:
        """The same means, with covariances that allow only for the results that share most with this table."""
        tried = self._observed.cells
        shared = np.isin(tried.left.identities, self._left.identities)[tried.rows] * 1.0
        shared += np.isin(tried.right.identities, self._right.identities)[tried.columns]
        nearest = np.argsort(-shared - np.random.default_rng(0).random(len(shared)) / 2)[:_NEAREST]
        posterior = ExactPosterior(self._kernel, self._observed.part(nearest))
        return ExactView(Conditioning(posterior, self._promises), self._left, self._right, self.means)

    def expect(self, cell: int) -> None:
        row, column = divmod(cell, len(self._right))
        self._promises.add(self._left[row : row + 1], self._right[column : column + 1])

    def ceilings(self) -> Array:
        return self._variances

    def variances(self) -> Array:
        for left, right in self._promises.pairs[self._counted :]:
            rows, columns = self._kernel.left(self._left, left), self._kernel.right(self._right, right)
            variance = self._variances[rows.argmax(), columns.argmax()]
            self._variances *= 1 - variance / (variance + self.noise) * rows**2 * columns.T**2
        self._counted = len(self._promises.pairs)
        return self._variances
