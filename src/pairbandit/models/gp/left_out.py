"""Leave-one-out cross-validation in closed form (Rasmussen and Williams, 2006, section 5.4.2)."""

import numpy as np

from pairbandit._types import Array
from pairbandit.models.gp.exact import ExactPosterior


def left_out(posterior: ExactPosterior, pairs: Array) -> tuple[Array, Array]:
    """Return each row's error, and that error's variance, when it is predicted without any result of its pair.

    `pairs` numbers each row's pair. With A as a pair's block of the inverse covariance, its errors are A^-1 weights,
    with covariance A^-1.
    """
    variances = 1 / posterior.inverse.diagonal()
    errors = posterior.weights * variances
    for pair in np.flatnonzero(np.bincount(pairs) > 1):
        rows = np.flatnonzero(pairs == pair)
        covariance = np.linalg.inv(posterior.inverse[np.ix_(rows, rows)])
        errors[rows], variances[rows] = covariance @ posterior.weights[rows], covariance.diagonal()
    return errors, variances
