"""Where the rivals for an answer stand, and how that might change."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.score import Score
from pairbandit.models.normal import Z_90
from pairbandit.models.tail import Tail

if TYPE_CHECKING:
    from pandas import DataFrame

#: So many draws give a chance near 0.9 to within about 0.01.
DRAWS = 2000
#: Unless the user says otherwise, this share of the results' range is a difference that does not matter.
USUAL_TOLERANCE = 0.05
#: With this chance of being within the tolerance, one may stop.
SURE_ENOUGH = 0.9
#: Measurements surprise more often than a Gaussian allows, so some draws are this wide and the rest a little narrow.
_WIDE, _NARROW = 3.5, 0.85
#: The share of wide draws, for means over many pairs and for single pairs. All four were chosen for the calibration of
#: high chances on the five reaction screens, with seeds other than the reported ones.
_WIDE_FOR_MEANS, _WIDE_FOR_PAIRS = 0.1, 0.25


class Field(NamedTuple):
    """Rivals whose values are jointly Gaussian, up to the `highest` that is possible."""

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
        """That each rival is the best, and that it is within the tolerance of the best. Equals share their chance."""
        draws = self.draws(rng, count)
        is_wide = np.arange(len(draws)) < (_WIDE_FOR_PAIRS if of_pairs else _WIDE_FOR_MEANS) * len(draws)
        draws = self.means + np.where(is_wide, _WIDE, _NARROW)[:, None] * (draws - self.means)
        draws = np.minimum(draws, self.highest)
        behind = draws.max(axis=1, keepdims=True) - draws
        is_best = behind <= 0
        return np.mean(is_best / is_best.sum(axis=1, keepdims=True), axis=0), np.mean(behind <= tolerance, axis=0)

    def gain(self, shifts: Array, rng: np.random.Generator, count: int = DRAWS) -> float:
        """How much better the leader is expected to be once the means have moved by `shifts` times standard normals.

        This is the knowledge gradient of a batch (Frazier, Powell and Dayanik, 2009).
        """
        leaders = np.minimum(self._moved(shifts, rng, count).max(axis=1), self.highest)
        return max(float(leaders.mean() - self.means.max()), 0.0)

    def _moved(self, root: Array, rng: np.random.Generator, count: int) -> Array:
        half = rng.standard_normal((count // 2, root.shape[1])) @ root.T
        return self.means + np.vstack([half, -half])


class Untried(NamedTuple):
    """Pairs with no result, any of which might prove far better than its forecast, as others have."""

    means: Array
    sds: Array
    tail: Tail | None
    highest: float

    @classmethod
    def of(cls, score: Score, where: Array | slice | int, is_wanted: Array) -> "Untried":
        """Those that are wanted in this part of the score's table."""
        kept = is_wanted & ~score.measured[where]
        return cls(score.means[where][kept], np.sqrt(score.ceilings()[where][kept]) + 1e-150, score.tail, score.highest)

    def count_above(self, level: float, beyond: float = _WIDE) -> float:
        """How many are expected to exceed it, of those that it is more than `beyond` sds above.

        The wide draws of `Field.chances` already allow for the nearer ones.
        """
        if self.tail is None or level >= self.highest:
            return 0.0
        levels = (level - self.means) / self.sds
        return float(self.tail.chances(levels[levels > beyond]).sum())

    def gain_over(self, level: float) -> float:
        """By how much they are expected to exceed it, in all. That is about the gain from measuring them."""
        if self.tail is None or len(self.means) == 0:
            return 0.0
        beyond = [self.sds @ self.tail.excesses((end - self.means) / self.sds) for end in (level, self.highest)]
        # Only the best of several that exceed the level counts.
        return max(float(beyond[0] - beyond[1]), 0.0) / (1 + self.count_above(level, -np.inf) / 2)


def with_surprises(chances: tuple[Array, Array], surprises: float) -> tuple[Array, Array]:
    """The chances of being best and close, cut down if so many untried pairs are expected to beat the first by far."""
    best, close = chances
    factor = min(1 / (1 + surprises) / (close[0] + 1e-300), 1.0)
    return best * factor, close * factor


@dataclass(frozen=True)
class Standing:
    """An answer's rows: each is a pair, or has only a column of the table. Values are scores.

    `confidence` is the chance that the answer is within the tolerance, or for one answer a row, the mean chance.
    `gain` is what the plate in question is expected to add to the answer's score.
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
        """With 90% intervals that keep within these bounds."""
        from pandas import DataFrame

        names = {"right": right_names[self.columns]}
        names = names if self.rows is None else {"left": left_names[self.rows]} | names
        low, high = (np.clip(self.means + sign * Z_90 * self.sds, lowest, highest) for sign in (-1, 1))
        values = {"predicted": np.clip(self.means, lowest, highest), "low": low, "high": high}
        return DataFrame(names | values | {"chance_best": self.chance_best, "chance_close": self.chance_close})
