"""Where models and rules meet. A model learns and predicts, and shows a rule either samples or a Gaussian view.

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
    """Predicting changes nothing."""

    def learn(self, pair: Pair, reward: float, time: float | None, rng: np.random.Generator) -> None: ...

    def learn_many(self, results: Results, rng: np.random.Generator) -> None: ...

    def predict_table(self, arms: PairArms) -> Prediction: ...

    def predict_pairs(self, pairs: Sequence[Pair]) -> Prediction: ...


class Sample(Protocol):
    """One way that the rewards of an arm set might be. It never changes, whatever its model learns next."""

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
    """Beliefs about an arm set's rewards, which sharpen as results are promised. The means stay as they are."""

    @property
    def means(self) -> Array: ...

    def variances(self) -> Array:
        """The table of variances, allowing for every promise. It must not be changed."""

    def condition_on(self, cell: int) -> None:
        """Count on a result for this pair."""


class GaussianModel(Model, Protocol):
    def posterior_over(self, arms: PairArms, pending: Sequence[Pair]) -> GaussianPosterior: ...


class DivisiblePosterior(GaussianPosterior, Protocol):
    """A view that can be worked out for a part of its table alone."""

    def ceilings(self) -> Array:
        """The variances before any promise. They must not be changed."""

    def part(self, rows: Array, columns: Array) -> Self:
        """The view of these rows and columns. A promise to either view is one to both."""


class TablePosterior(DivisiblePosterior, Protocol):
    """`noise` is a result's variance about its pair's reward. The two tables are `means` and `ceilings()`, lazily."""

    noise: float
    mean_table: LazyTable
    variance_table: LazyTable

    def joint(self) -> "JointPosterior":
        """The same view, with covariances."""


class JointPosterior(TablePosterior, Protocol):
    """Covariances allow for every promise. `weights` is a stack of tables, each of which gives a weighted sum of the
    rewards; it is for a table of up to some thousands of pairs.
    """

    def covariances(self, cells: Array) -> Array:
        """Among these cells."""

    def covariances_of_sums(self, weights: Array) -> Array:
        """Among the sums."""

    def covariances_with(self, weights: Array) -> Array:
        """Of each sum with every cell."""

    def shifts(self, cells: Array) -> Array:
        """S, such that the promised results will move these cells' means by S times independent standard normals."""

    def shifts_of_sums(self, weights: Array) -> Array:
        """The same for the sums."""
