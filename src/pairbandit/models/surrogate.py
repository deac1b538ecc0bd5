"""What the planner asks of a surrogate: the model that predicts untried pairs from the results so far.

A `Surrogate` is fitted to one readout's `TrainingData`, and gives a `Posterior`, which need only make joint draws.
The planner works with a `ReadoutModel`, which has means, variances and covariances over whole tables of pairs.
`ensemble.EnsembleModel` makes one from any posterior's draws. A surrogate that can do better, as the Gaussian process
can by using the structure of two lists, returns a `ReadoutModel` itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.assay import Assay
from pairbandit.models.forecast import Estimate, Forecast
from pairbandit.models.interface import DivisiblePosterior
from pairbandit.models.links import Link

MAX_ITEMS, MAX_PAIRS, MAX_RESULTS = 50_000, 25_000_000, 2_000_000
#: Items without features are told apart by a column each or, past this many, by a random code of this length.
_MOST_MARKS = 256


@dataclass(frozen=True)
class TrainingData:
    """One readout's results, as a surrogate is given them.

    Attributes:
        arms: All of the screen's pairs.
        pairs: The left row and the right row of each result.
        values: The results, on a scale where higher is better and differences count.
        censoring: For each, 0 if it is exact, 1 if the truth is below it, and 2 if above.
        link: The readout's bounds on that scale.
        assay: Each result's plate, the readings of standards, and the noise if it is known.
        related: The same readout's results in earlier, related screens.
        symmetric: Whether both sides are one list, so that a pair is the same either way round.
        has_ranges: Whether any factor is a range, so that two pairs can be all but the same.

    >>> import numpy as np, pairbandit as pb
    >>> arms = pb.PairArms([[1.0], [2.0]], [[10.0], [20.0]])
    >>> pb.TrainingData(arms, np.array([[1, 0]]), np.array([0.7]), np.array([0])).features
    array([[ 2., 10.]])
    """

    arms: PairArms
    pairs: Array
    values: Array
    censoring: Array
    link: Link = field(default_factory=Link)
    assay: Assay = field(default_factory=Assay)
    related: Sequence["TrainingData"] = ()
    symmetric: bool = False
    has_ranges: bool = False

    @property
    def features(self) -> Array:
        """A row for each result: its left item's features, and then its right item's."""
        return self.features_of(*self.pairs.T)

    def features_of(self, rows: Array, columns: Array) -> Array:
        """Describe any pairs as `features` describes those with results.

        Args:
            rows: Each pair's row in the left list.
            columns: Each pair's row in the right list.

        Returns:
            A row for each pair. Items without features are one-hot encoded or, past 256 of them, get a random code.
            A pair with no order has the sum of its items' features, and then their absolute difference.
        """
        left, right = _described(self.arms.left, rows), _described(self.arms.right, columns)
        return np.hstack([left + right, np.abs(left - right)] if self.symmetric else [left, right])


class Posterior(Protocol):
    """A fitted surrogate's posterior over the pairs' values, given as joint draws.

    >>> class Flat:
    ...     def draws(self, features):
    ...         return np.outer([0.0, 1.0], np.ones(len(features)))
    >>> Flat().draws(np.zeros((3, 5))).shape
    (2, 3)
    """

    def draws(self, features: Array) -> Array:
        """Return plausible values of some pairs, such as the predictions of each tree of a forest.

        Args:
            features: A row for each pair, as in `TrainingData.features`.

        Returns:
            A row for each of at least two draws, and a column for each pair. Row k must come from the same function
            in every call, as that is how the planner learns which pairs are alike.
        """


class Surrogate(Protocol):
    """A model that can be fitted to a readout. Give one to `Campaign.create`, `Campaign.open` or `backtest`.

    >>> class Bootstrap:
    ...     def fit(self, data):
    ...         weights = np.random.default_rng(0).dirichlet(np.ones(len(data.values)), 50)
    ...         return Means(weights @ data.values)
    >>> class Means(NamedTuple):
    ...     values: Array
    ...     def draws(self, features):
    ...         return np.outer(self.values, np.ones(len(features)))
    >>> arms = PairArms([[1.0], [2.0]], [[10.0], [20.0]])
    >>> data = TrainingData(arms, np.array([[0, 0], [1, 1]]), np.array([0.2, 0.7]), np.zeros(2, int))
    >>> Bootstrap().fit(data).draws(data.features).shape
    (50, 2)
    """

    def fit(self, data: TrainingData) -> "Posterior | ReadoutModel":
        """Learn from scratch. It is called several times, also on parts of the results.

        Args:
            data: One readout's results.

        Returns:
            A new object: a `Posterior`, or a `ReadoutModel` that gives means and covariances itself.
        """


class Residuals(NamedTuple):
    """Each result's plate offset, and its cross-validated prediction from other pairs, in the values' unit."""

    offsets: Array
    expected: Estimate


@runtime_checkable
class ReadoutModel(Protocol):
    """A fitted surrogate as the planner uses it. Tables are over the rows and columns that `arms` offers.

    Its items may be others than those of the training data, with features of the same kind.
    """

    @property
    def link(self) -> Link:
        """The link from a latent Gaussian value to the reported one."""

    @property
    def values(self) -> Array:
        """The results that it has learned from."""

    @property
    def knows_nothing(self) -> bool:
        """Whether it has no results, of its own or of a related screen."""

    def see(self, arms: PairArms) -> None:
        """Take note of items that may be chosen, as they help to scale the features."""

    def forecast(self, arms: PairArms, pending: Sequence[Pair] = ()) -> Forecast:
        """Return the posterior over the pairs on offer, conditioned on the `pending` points."""

    def for_ucb(self, arms: PairArms, pending: Sequence[Pair]) -> tuple[DivisiblePosterior, float]:
        """Return the posterior on the scale that suits an upper confidence bound, and a factor for its width."""

    def levels(self, arms: PairArms) -> list[list[Array]]:
        """Return, for each factor of each side, a number for each item's level. A first plate covers these evenly."""

    def next_results(self, arms: PairArms, pairs: Array) -> Estimate:
        """Predict the results that these pairs of rows of `arms` would give on a new plate, noise included."""

    def residuals(self) -> Residuals:
        """Cross-validate: predict each result without any result of its own pair."""

    def error_sds(self) -> tuple[float, float]:
        """Return the estimated sds of the measurement noise and of the plates' offsets."""


def _described(items: Items, rows: Array) -> Array:
    if items.dimension:
        return items.features[rows]
    if len(items) <= _MOST_MARKS:
        return np.eye(len(items))[rows]
    return np.random.default_rng(0).integers(2, size=(len(items), _MOST_MARKS), dtype=np.int8)[rows]
