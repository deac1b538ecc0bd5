"""The protocols between models and acquisition functions: a model gives either samples or a Gaussian posterior.

Tables and cells here are those of `Trimmed(arms.offer)`: the rows and columns on offer.
"""

from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.lazy_table import LazyTable
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results


class Model(Protocol):
    """Learns from rewards and predicts them. Predicting never changes the model."""

    def learn(self, pair: Pair, reward: float, time: float | None, rng: np.random.Generator) -> None: ...

    def learn_many(self, results: Results, rng: np.random.Generator) -> None: ...

    def predict_table(self, arms: PairArms) -> Prediction: ...

    def predict_pairs(self, pairs: Sequence[Pair]) -> Prediction: ...


class Sample(Protocol):
    """One posterior draw of an arm set's rewards. It never changes, whatever its model learns next."""

    def at(self, cells: Array) -> Array:
        """The rewards of these cells."""

    def table(self) -> Array:
        """The rewards of all cells, in a fresh table."""

    def top(self, count: int, barred: Array, rng: np.random.Generator) -> Array:
        """The best cells that are not among the sorted `barred`, best first. `rng` only breaks ties."""

    def best(self, rng: np.random.Generator) -> Pair:
        """The best pair on offer."""


class SampledModel(Model, Protocol):
    def sample(self, arms: PairArms, rng: np.random.Generator) -> Sample: ...


class GaussianPosterior(Protocol):
    """The posterior of an arm set's rewards. Pending points lower its variances, and leave its means as they are."""

    @property
    def means(self) -> Array: ...

    def variances(self) -> Array:
        """Return the table of variances, conditioned on every pending point. The caller must not change it."""

    def condition_on(self, cell: int) -> None:
        """Add this pair as a pending point: one whose result will come, but is not known yet."""


class DivisiblePosterior(GaussianPosterior, Protocol):
    """A posterior that can be worked out for a part of its table alone."""

    def variances_before_pending(self) -> Array:
        """Return the table of variances given the results alone. The caller must not change it."""

    def part(self, rows: Array, columns: Array) -> Self:
        """Restrict the posterior to these rows and columns. The part and the whole share their pending points."""


class TablePosterior(DivisiblePosterior, Protocol):
    """A posterior whose tables are worked out only where they are needed.

    Attributes:
        noise: The variance of a result about its pair's reward.
        mean_table: `means`, as a lazy table.
        variance_table: `variances_before_pending()`, as a lazy table.
    """

    noise: float
    mean_table: LazyTable
    variance_table: LazyTable

    def joint(self) -> "JointPosterior":
        """Return this posterior in a form that also gives covariances."""


class JointPosterior(TablePosterior, Protocol):
    """A posterior with covariances, which are conditioned on every pending point.

    `weights` is a stack of tables, each of which defines a weighted sum of the rewards. The methods that take it are
    meant for tables of up to some thousands of pairs.
    """

    def covariances(self, cells: Array) -> Array:
        """Return the covariance matrix of these cells."""

    def covariances_of_sums(self, weights: Array) -> Array:
        """Return the covariance matrix of the weighted sums."""

    def covariances_with(self, weights: Array) -> Array:
        """Return each weighted sum's covariance with every cell, a row for each sum."""

    def shifts(self, cells: Array) -> Array:
        """Return S such that the pending results will move these cells' means by S times standard normals."""

    def shifts_of_sums(self, weights: Array) -> Array:
        """Return S such that the pending results will move the weighted sums' means by S times standard normals."""
