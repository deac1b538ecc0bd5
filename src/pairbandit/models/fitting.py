"""Fitting a surrogate, and the one that is used unless another is given."""

from pairbandit.models.ensemble import EnsembleModel
from pairbandit.models.gp.surrogate import GaussianProcess
from pairbandit.models.surrogate import ReadoutModel, Surrogate, TrainingData

DEFAULT_SURROGATE: Surrogate = GaussianProcess()


def fitted(surrogate: Surrogate, data: TrainingData) -> ReadoutModel:
    """Fit the surrogate, and return it as a `ReadoutModel`.

    Most surrogates cannot fit zero results, so one is asked to only if it sets `fits_no_results`.
    """
    posterior = surrogate.fit(data) if len(data.values) or getattr(surrogate, "fits_no_results", False) else None
    return posterior if isinstance(posterior, ReadoutModel) else EnsembleModel(surrogate, data, posterior)
