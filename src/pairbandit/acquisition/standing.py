"""How sure an answer is: each candidate's chance of being the best, and what another plate would gain."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.score import Score
from pairbandit.models.normal import Z_90
from pairbandit.models.tail import Tail

if TYPE_CHECKING:
    from pandas import DataFrame

#: This many Monte Carlo draws estimate a chance near 0.9 to within about 0.01.
DRAWS = 2000
#: Unless the user says otherwise, this share of the results' range is a difference that does not matter.
USUAL_TOLERANCE = 0.05
#: A screen may stop once its answer has this chance of being within the tolerance of the best.
SURE_ENOUGH = 0.9
#: Measurements surprise more often than a Gaussian allows. So the errors of some draws are multiplied by `_WIDE`, and
#: those of the rest by `_NARROW`.
_WIDE, _NARROW = 3.5, 0.85
#: The share of wide draws, for means over many pairs and for single pairs. All four were chosen for the calibration of
#: high chances on the five reaction screens, with seeds other than the reported ones.
_WIDE_FOR_MEANS, _WIDE_FOR_PAIRS = 0.1, 0.25


class Field(NamedTuple):
    """The joint Gaussian posterior of the candidates for an answer. No value can exceed `highest`."""

    means: Array
    covariance: Array
    highest: float = np.inf

    @property
    def sds(self) -> Array:
        return np.sqrt(np.maximum(self.covariance.diagonal(), 0.0))

    def draws(self, rng: np.random.Generator, count: int = DRAWS) -> Array:
        values, vectors = np.linalg.eigh(self.covariance)
        return self._moved(vectors * np.sqrt(np.maximum(values, 0.0)), rng, count)

    def chances(
        self, tolerance: float, rng: np.random.Generator, count: int = DRAWS, *, of_pairs: bool = False
    ) -> tuple[Array, Array]:
        """Estimate each candidate's chance of being the best, and of being within the tolerance of the best.

        Tied candidates share their chance. `of_pairs` says that the candidates are single pairs, which surprise more
        often than means over many pairs do.
        """
        draws = self.draws(rng, count)
        is_wide = np.arange(len(draws)) < (_WIDE_FOR_PAIRS if of_pairs else _WIDE_FOR_MEANS) * len(draws)
        draws = self.means + np.where(is_wide, _WIDE, _NARROW)[:, None] * (draws - self.means)
        draws = np.minimum(draws, self.highest)
        behind = draws.max(axis=1, keepdims=True) - draws
        is_best = behind <= 0
        return np.mean(is_best / is_best.sum(axis=1, keepdims=True), axis=0), np.mean(behind <= tolerance, axis=0)

    def gain(self, shifts: Array, rng: np.random.Generator, count: int = DRAWS) -> float:
        """Estimate how much the highest mean will rise once the means have moved by `shifts` times standard normals.

        This is the knowledge gradient of a batch (Frazier, Powell and Dayanik, 2009).
        """
        leaders = np.minimum(self._moved(shifts, rng, count).max(axis=1), self.highest)
        return max(float(leaders.mean() - self.means.max()), 0.0)

    def _moved(self, root: Array, rng: np.random.Generator, count: int) -> Array:
        """Draw the means plus `root` times standard normals, in antithetic pairs."""
        half = rng.standard_normal((count // 2, root.shape[1])) @ root.T
        return self.means + np.vstack([half, -half])


class Untried(NamedTuple):
    """The pairs with no result. Any of them might prove far better than its forecast, as often as `tail` says."""

    means: Array
    sds: Array
    tail: Tail | None
    highest: float

    @classmethod
    def of(cls, score: Score, where: Array | slice | int, is_wanted: Array) -> "Untried":
        """Collect the untried pairs in the rows `where` of the score's table, among those that `is_wanted` marks."""
        kept = is_wanted & ~score.measured[where]
        sds = np.sqrt(score.variances_before_pending()[where][kept]) + 1e-150
        return cls(score.means[where][kept], sds, score.tail, score.highest)

    def count_above(self, level: float, beyond: float = _WIDE) -> float:
        """Return how many pairs are expected to exceed `level`, among those more than `beyond` sds below it.

        The wide draws of `Field.chances` already allow for the nearer ones.
        """
        if self.tail is None or level >= self.highest:
            return 0.0
        levels = (level - self.means) / self.sds
        return float(self.tail.chances(levels[levels > beyond]).sum())

    def gain_over(self, level: float) -> float:
        """Return the pairs' total expected excess over `level`, which is about the gain from measuring them."""
        if self.tail is None or len(self.means) == 0:
            return 0.0
        beyond = [self.sds @ self.tail.excesses((end - self.means) / self.sds) for end in (level, self.highest)]
        # Only the best of several that exceed the level counts.
        return max(float(beyond[0] - beyond[1]), 0.0) / (1 + self.count_above(level, -np.inf) / 2)


def with_surprises(chances: tuple[Array, Array], surprises: float) -> tuple[Array, Array]:
    """Lower the chances of being best and of being close, to allow for untried pairs that may be far better.

    `surprises` is the expected number of those. All chances are scaled so that the first candidate's chance of being
    close is at most 1 / (1 + surprises).
    """
    best, close = chances
    factor = min(1 / (1 + surprises) / (close[0] + 1e-300), 1.0)
    return best * factor, close * factor


@dataclass(frozen=True)
class Standing:
    """An answer, as a list of choices with the posterior of their scores.

    Attributes:
        rows: Each choice's row of the table, or None if the choices are whole columns.
        columns: Each choice's column.
        means: The posterior means of their scores.
        sds: The posterior standard deviations.
        chance_best: Each choice's chance of being the best.
        chance_close: Each choice's chance of being within the tolerance of the best.
        confidence: The chance that the answer is within the tolerance. With one answer a row, the mean chance.
        gain: What the plate in question is expected to add to the answer's score.
    """

    rows: Array | None
    columns: Array
    means: Array
    sds: Array
    chance_best: Array
    chance_close: Array
    confidence: float
    gain: float

    def frame(self, left_names: Array, right_names: Array, lowest: float, highest: float) -> "DataFrame":
        """Return the answer as a table, with predictions and 90% intervals clipped to `lowest` and `highest`."""
        from pandas import DataFrame

        names = {"right": right_names[self.columns]}
        names = names if self.rows is None else {"left": left_names[self.rows]} | names
        low, high = (np.clip(self.means + sign * Z_90 * self.sds, lowest, highest) for sign in (-1, 1))
        values = {"predicted": np.clip(self.means, lowest, highest), "low": low, "high": high}
        return DataFrame(names | values | {"chance_best": self.chance_best, "chance_close": self.chance_close})
