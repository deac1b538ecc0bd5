"""Expected improvement."""

from pairbandit._types import Array
from pairbandit.models.normal import expected_excess


class ExpectedImprovement:
    """How much a pair is expected to add to the best so far. It is the default for the aim "each".

        EI = E[max(f - best, 0)] = sd * (z Phi(z) + phi(z)),    with z = (mean - best) / sd.

    Jones, Schonlau and Welch, J. Global Optimization 13:455 (1998). See `AcquisitionFunction` for the arguments.

    >>> import numpy as np
    >>> ExpectedImprovement()(np.array([5.0, 5.0]), np.array([1.0, 0.0]), np.array(5.0)).round(3)
    array([0.399, 0.   ])
    """

    def __call__(self, means: Array, sds: Array, best: Array) -> Array:
        sds = sds + 1e-150
        return sds * expected_excess((means - best) / sds)
