"""Outliers among the rewards, held back from the posterior's sums until repeats show whether they are real.

One mistyped reward in the sums would set the unit and the noise for good.
"""

from collections import Counter
from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.models.low_rank.pair_table import COUNT, pair_key
from pairbandit.models.low_rank.posterior import LowRankPosterior
from pairbandit.models.outliers import MOST_OUTLIERS, is_outlier, stand_in

#: A held outlier is dropped after this many more results. Outliers are therefore learned if they are more frequent than
#: about one in 1,500.
_PATIENCE = 5000
#: A pair with one low outlier is avoided for `_SHUNNED` results, and `_LONGER` times as long for each further one. Not
#: tuned: a typing error then costs a short wait, and a pair that is truly so bad is tried about three times in 10,000.
_SHUNNED, _LONGER = 100, 10


class Outlier(Stored):
    """One held result.

    Attributes:
        is_unrefuted: Whether the reward may be taken as its pair's true value, as no usual result outweighs it.
        stand_in_reward: A clipped reward that the posterior has learned in its place, if any.
        arrived: The number of results that the posterior had when this one came.
    """

    fingerprints: Annotated[tuple[int, int], Evidence("fingerprints")]
    x: Annotated[Array, Evidence("x")]
    z: Annotated[Array, Evidence("z")]
    reward: Annotated[float, Evidence("reward")]
    weight: Annotated[float, Evidence("weight")]
    is_unrefuted: Annotated[bool, Evidence("is_claim")]
    stand_in_reward: Annotated[float | None, Evidence("standing_in")]
    arrived: Annotated[int, Evidence("arrived")]

    def __init__(self, fingerprints: tuple[int, int], x: Array, z: Array, reward: float, weight: float) -> None:
        self.fingerprints, self.x, self.z, self.reward, self.weight = fingerprints, x, z, reward, weight
        self.is_unrefuted, self.stand_in_reward, self.arrived = False, None, 0

    @property
    def key(self) -> int:
        return pair_key(*self.fingerprints)


class HeldOutliers(Stored):
    """The outliers that the posterior has not learned, and the rules for believing, accepting and dropping them."""

    held: Annotated[list[Outlier], Evidence("held", new=lambda outliers: outliers._blank())]

    def __init__(self, d1: int, d2: int) -> None:
        self._dimensions = d1, d2
        self.held = []

    def unrefuted(self) -> list[Outlier]:
        return [outlier for outlier in self.held if outlier.is_unrefuted]

    def believed(self, posterior: LowRankPosterior) -> list[Outlier]:
        """Return the outliers that samples take as their pairs' true values.

        A low one is believed only for a while, or its pair would never get the repeat that tests it.
        """
        unrefuted = self.unrefuted()
        counts = Counter(outlier.key for outlier in unrefuted)
        return [
            outlier
            for outlier in unrefuted
            if outlier.reward > posterior.highest
            or posterior.results - outlier.arrived < _SHUNNED * _LONGER ** (counts[outlier.key] - 1)
        ]

    def hold(self, outlier: Outlier, posterior: LowRankPosterior) -> None:
        """Hold a new outlier. If that makes too many, accept the one nearest to the highest usual reward.

        Two outliers from one pair do not confirm each other, since the pair that is played most collects the typing
        errors.
        """
        is_high, is_new = outlier.reward > posterior.highest, outlier.key not in posterior.table.slots
        is_repeat = any(other.key == outlier.key for other in self.held)
        # A high one is believed, and so tried again at once. One low reward does not outweigh a pair's usual ones.
        outlier.arrived, outlier.is_unrefuted = posterior.results, is_high or is_new or is_repeat
        if is_high and is_new:  # it may never be on offer again, but pairs like it may
            outlier.stand_in_reward = float(stand_in(np.array(outlier.reward), posterior.lowest, posterior.highest))
            posterior.add(outlier.key, outlier.x, outlier.z, outlier.stand_in_reward, outlier.weight)
        self.held = [other for other in self.held if posterior.results - other.arrived < _PATIENCE] + [outlier]
        if len(self.held) > MOST_OUTLIERS:
            self._accept(min(self.held, key=lambda other: abs(other.reward - posterior.highest)), posterior)
            self.review(posterior)

    def review(self, posterior: LowRankPosterior) -> None:
        """Accept the held results that are no longer outliers, now that the usual range has widened."""
        while near := [
            outlier for outlier in self.held if not is_outlier(outlier.reward, posterior.lowest, posterior.highest)
        ]:
            self._accept(near[0], posterior)

    def refute(self, keys: Array, posterior: LowRankPosterior) -> None:
        """Stop believing the outliers of the pairs with these keys, which have just given usual rewards."""
        for outlier in self.unrefuted():
            if outlier.key in keys:
                self._stop_believing(outlier, posterior)

    def fade(self, factor: float) -> None:
        for outlier in self.held:
            outlier.weight *= factor

    def _accept(self, outlier: Outlier, posterior: LowRankPosterior) -> None:
        posterior.widen(outlier.reward, outlier.reward)
        posterior.add(outlier.key, outlier.x, outlier.z, outlier.reward, outlier.weight)
        self._stop_believing(outlier, posterior)
        self.held.remove(outlier)

    def _stop_believing(self, outlier: Outlier, posterior: LowRankPosterior) -> None:
        slot = posterior.table.slots.get(outlier.key)
        # If the pair has left the table since, its sums no longer hold the stand-in, which then stays in the moments.
        is_in_table = slot is not None and posterior.table.sums[slot, COUNT] > outlier.weight
        if outlier.stand_in_reward is not None and is_in_table:
            posterior.add(outlier.key, outlier.x, outlier.z, outlier.stand_in_reward, -outlier.weight)
        outlier.is_unrefuted, outlier.stand_in_reward = False, None

    def _blank(self) -> Outlier:
        return Outlier((0, 0), np.zeros(self._dimensions[0]), np.zeros(self._dimensions[1]), 0.0, 0.0)
