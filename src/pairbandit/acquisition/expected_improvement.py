"""The expected improvement (EI) acquisition function."""

from pairbandit._types import Array
from pairbandit.models.normal import expected_excess


class ExpectedImprovement:
    """Scores a pair by how much it is expected to add to the best so far. It is the default for the aim "each".

        EI = E[max(f - best, 0)] = sd * (z Phi(z) + phi(z)),    with z = (mean - best) / sd.

    Jones, Schonlau and Welch, J. Global Optimization 13:455 (1998).

    >>> import numpy as np
    >>> ExpectedImprovement()(np.array([5.0, 5.0]), np.array([1.0, 0.0]), np.array(5.0)).round(3)
    array([0.399, 0.   ])
    """

    def __call__(self, means: Array, sds: Array, best: Array) -> Array:
        """Compute the expected improvement of each pair.

        Args:
            means: The posterior means, on a scale where higher is better.
            sds: The posterior standard deviations, which may be 0.
            best: The value to beat, which broadcasts with them.

        Returns:
            Each pair's expected improvement, in the unit of `means`.
        """
        sds = sds + 1e-150
        return sds * expected_excess((means - best) / sds)
