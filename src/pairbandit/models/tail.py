"""How often a result is far above its forecast, judged from the errors so far and not from the Gaussian.

One hit among many failures shows that such surprises happen, whatever the model makes of it. The largest k of n errors
are taken to exceed the next one, u, by exponential amounts of unknown scale. With s the sum of those amounts, a new
error then exceeds t > u with the chance (k / n) (1 + (t - u) / s)^-k.
"""

from typing import NamedTuple

import numpy as np

from pairbandit._types import Array

#: k is this share of the errors, within these limits.
_SHARE, _FEWEST, _MOST = 0.1, 3, 20


class Tail(NamedTuple):
    """The fitted upper tail of the errors, which are measured in sds of their forecasts.

    In the module's formula, `share` is k / n, `start` is u, `total` is s and `size` is k.
    """

    share: float
    start: float
    total: float
    size: int

    @classmethod
    def of(cls, errors: Array, pairs: int) -> "Tail | None":
        """Fit the tail, or return None if there are too few pairs.

        `pairs` is the number of measured pairs, and `errors` has an entry for each whose result is not censored.
        """
        size = min(max(round(_SHARE * pairs), _FEWEST), _MOST)
        if pairs <= 2 * _FEWEST:
            return None
        largest = np.sort(np.append(errors, np.zeros(size + 1)))[-size - 1 :]
        return cls(size / pairs, float(largest[0]), float(np.sum(largest - largest[0])) + 1e-9, size)

    def chances(self, levels: Array) -> Array:
        """Return the chance that an error exceeds each level."""
        return self.share * (1 + np.maximum(levels - self.start, 0.0) / self.total) ** -self.size

    def excesses(self, levels: Array) -> Array:
        """Return the mean of max(error - level, 0) for each level."""
        beyond = (1 + np.maximum(levels - self.start, 0.0) / self.total) ** (1 - self.size) / (self.size - 1)
        return self.share * (self.total * beyond + np.maximum(self.start - levels, 0.0))
