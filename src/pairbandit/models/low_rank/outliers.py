"""Far rewards, held back from the sums until repeats show whether they are real.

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

#: After this many more results a doubt is dropped. So far rewards are learned if they are more than about one in 1,500.
_PATIENCE = 5000
#: A pair with one far low reward is shunned for so many results, and this many times as long for each further one.
#: Not tuned: a slip then costs a short wait, and a pair that is truly so bad is tried about three times in 10,000.
_SHUNNED, _LONGER = 100, 10


class Doubt(Stored):
    """One far result. While it `is_claim`, samples take it at its word, and the sums may hold `standing_in`."""

    fingerprints: Annotated[tuple[int, int], Evidence("fingerprints")]
    x: Annotated[Array, Evidence("x")]
    z: Annotated[Array, Evidence("z")]
    reward: Annotated[float, Evidence("reward")]
    weight: Annotated[float, Evidence("weight")]
    is_claim: Annotated[bool, Evidence("is_claim")]
    standing_in: Annotated[float | None, Evidence("standing_in")]
    arrived: Annotated[int, Evidence("arrived")]

    def __init__(self, fingerprints: tuple[int, int], x: Array, z: Array, reward: float, weight: float) -> None:
        self.fingerprints, self.x, self.z, self.reward, self.weight = fingerprints, x, z, reward, weight
        self.is_claim, self.standing_in, self.arrived = False, None, 0

    @property
    def key(self) -> int:
        return pair_key(*self.fingerprints)


class Doubts(Stored):
    held: Annotated[list[Doubt], Evidence("held", new=lambda doubts: doubts._blank())]

    def __init__(self, d1: int, d2: int) -> None:
        self._dimensions = d1, d2
        self.held = []

    def claims(self) -> list[Doubt]:
        """Those that no repeat has contradicted."""
        return [doubt for doubt in self.held if doubt.is_claim]

    def believed(self, posterior: LowRankPosterior) -> list[Doubt]:
        """The claims that samples follow. A low one lapses, or its pair would never get the repeat that tests it."""
        claims = self.claims()
        counts = Counter(claim.key for claim in claims)
        return [
            claim
            for claim in claims
            if claim.reward > posterior.highest
            or posterior.results - claim.arrived < _SHUNNED * _LONGER ** (counts[claim.key] - 1)
        ]

    def hold(self, doubt: Doubt, posterior: LowRankPosterior) -> None:
        """One too many confirms the least of all. Two of a pair do not: the pair played most collects the slips."""
        is_high, is_new = doubt.reward > posterior.highest, doubt.key not in posterior.table.slots
        is_repeat = any(other.key == doubt.key for other in self.held)
        # A high claim is tried again at once. One low reward does not outweigh a pair's usual ones.
        doubt.arrived, doubt.is_claim = posterior.results, is_high or is_new or is_repeat
        if is_high and is_new:  # it may never be on offer again, but pairs like it may
            doubt.standing_in = float(stand_in(np.array(doubt.reward), posterior.lowest, posterior.highest))
            posterior.add(doubt.key, doubt.x, doubt.z, doubt.standing_in, doubt.weight)
        self.held = [other for other in self.held if posterior.results - other.arrived < _PATIENCE] + [doubt]
        if len(self.held) > MOST_OUTLIERS:
            self._accept(min(self.held, key=lambda other: abs(other.reward - posterior.highest)), posterior)
            self.review(posterior)

    def review(self, posterior: LowRankPosterior) -> None:
        """Accept those that the usual range has caught up with."""
        while near := [
            doubt for doubt in self.held if not is_outlier(doubt.reward, posterior.lowest, posterior.highest)
        ]:
            self._accept(near[0], posterior)

    def contradict(self, keys: Array, posterior: LowRankPosterior) -> None:
        """These pairs have just given usual rewards."""
        for doubt in self.claims():
            if doubt.key in keys:
                self._drop_claim(doubt, posterior)

    def fade(self, factor: float) -> None:
        for doubt in self.held:
            doubt.weight *= factor

    def _accept(self, doubt: Doubt, posterior: LowRankPosterior) -> None:
        posterior.widen(doubt.reward, doubt.reward)
        posterior.add(doubt.key, doubt.x, doubt.z, doubt.reward, doubt.weight)
        self._drop_claim(doubt, posterior)
        self.held.remove(doubt)

    def _drop_claim(self, doubt: Doubt, posterior: LowRankPosterior) -> None:
        slot = posterior.table.slots.get(doubt.key)
        # If the pair has left the table since, its sums no longer hold the stand-in, which then stays in the moments.
        if doubt.standing_in is not None and slot is not None and posterior.table.sums[slot, COUNT] > doubt.weight:
            posterior.add(doubt.key, doubt.x, doubt.z, doubt.standing_in, -doubt.weight)
        doubt.is_claim, doubt.standing_in = False, None

    def _blank(self) -> Doubt:
        return Doubt((0, 0), np.zeros(self._dimensions[0]), np.zeros(self._dimensions[1]), 0.0, 0.0)
