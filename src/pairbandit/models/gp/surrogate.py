"""The default surrogate."""

from dataclasses import replace

import numpy as np

from pairbandit.models.gp.model import GaussianProcessModel
from pairbandit.models.gp.process import Layout
from pairbandit.models.results import Results
from pairbandit.models.surrogate import TrainingData


class GaussianProcess:
    """A Gaussian process over pairs, which is a campaign's surrogate unless it is given another.

    A result is f(x, z) + its plate's offset + noise, and f has the covariance

        c + a K_L(x, x') + b K_R(z, z') + g K_L(x, x') K_R(z, z') + a pair's own variance.

    Each side's K mixes a squared-exponential kernel on standardised features with the identity, so a side needs no
    features. For settings with ranges or without sides, K is a product over the factors, as `factor_kernel.py` has it.
    For pairs from one list, each result is learned both ways round.

    The hyperparameters (variances and lengthscales) maximise the marginal likelihood, with priors. See
    Rasmussen and Williams, "Gaussian Processes for Machine Learning" (2006), chapters 2 and 5. It takes no arguments.

    >>> import numpy as np, pairbandit as pb
    >>> arms = pb.PairArms([[0.0], [1.0]], [[0.0], [1.0]])
    >>> data = pb.TrainingData(arms, np.array([[0, 0], [1, 1]]), np.array([1.0, 9.0]), np.zeros(2, np.int8))
    >>> pb.GaussianProcess().fit(data).forecast(arms).means.shape
    (2, 2)
    """

    #: It can be fitted to no results, as it still has a prior, and perhaps a related screen.
    fits_no_results = True

    def fit(self, data: TrainingData) -> GaussianProcessModel:
        """Make the model of these results. The work of fitting is done when the model is first asked anything.

        Args:
            data: One readout's results.

        Returns:
            A `ReadoutModel`, whose `forecast(arms)` has the posterior means and variances of all pairs on offer.
        """
        assay, related = data.assay, list(map(self.fit, data.related))
        if data.symmetric and assay.plates is not None:
            assay = replace(assay, plates=np.tile(assay.plates, 2))
        layout = Layout(data.arms.shape[0] == 1, data.symmetric, data.has_ranges)
        model = GaussianProcessModel(data.arms.dimensions, data.link, related, assay, layout)
        for rows, columns in (data.pairs.T, data.pairs.T[::-1])[: 1 + data.symmetric]:
            model.log.add(Results(data.arms, rows, columns, data.values, None, data.censoring))
        return model
