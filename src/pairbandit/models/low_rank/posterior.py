"""The base of the low-rank posteriors for real rewards and for clicks. Its memory does not grow with the results.

All of a pair's results become one weighted Gaussian observation in the moments. For the pairs in the `PairTable`, that
observation is revised as more is learned. The others keep the one that they had when they were last in the table.
"""

import copy
from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np

from pairbandit._stored import Evidence, Resume, Stored
from pairbandit._types import Array
from pairbandit.models.low_rank.chain import Chain, Draws, Likelihood
from pairbandit.models.low_rank.coordinates import Frame
from pairbandit.models.low_rank.moments import Moments, add_one
from pairbandit.models.low_rank.pair_table import CAPACITY, COUNT, TOTAL, WEIGHT, WEIGHTED_REWARD, PairTable, pair_key
from pairbandit.models.low_rank.sample import Departures

#: The most half-sweeps for one sample, which bounds a request's time.
_MOST_STEPS = 60
#: A frame is fitted again when its sample has grown by this factor.
_FRAME_GROWTH = 1.5


class Rows(NamedTuple):
    """Results, one a row. `fingerprints` has a column for each side. `weights` are 1 unless results fade."""

    fingerprints: Array
    xs: Array
    zs: Array
    rewards: Array
    weights: Array

    @property
    def keys(self) -> Array:
        return pair_key(self.fingerprints[:, 0], self.fingerprints[:, 1])

    def part(self, which: Array | slice) -> "Rows":
        return Rows(*(column[which] for column in self))


class LowRankPosterior(Stored):
    """Keeps the sums of the results, and a chain that samples the matrix given those sums.

    Attributes:
        results: The number of results learned.
        count: The sum of their weights, which is less if they fade.
        lowest: The least reward that is not an outlier. Whoever adds a result must update it, with `widen`.
        highest: The greatest such reward, which is updated in the same way.
        unswept: The number of results added since the chain last caught up with them.
        next_review: The number of results at which the table's observations are next reviewed.
        pairs_at_review: The number of pairs in the table that also brings on a review.
    """

    frames: Annotated[list[Frame], Evidence("frames")]
    moments: Annotated[Moments, Evidence("moments")]
    table: Annotated[PairTable, Evidence("table")]
    results: Annotated[int, Evidence("results")]
    count: Annotated[float, Evidence("faded_results")]
    lowest: Annotated[float, Evidence("lowest")]
    highest: Annotated[float, Evidence("highest")]
    chain: Annotated[Chain, Resume("chain")]
    unswept: Annotated[int, Resume("unswept")]
    next_review: Annotated[float, Resume("next_review")]
    pairs_at_review: Annotated[float, Resume("pairs_at_review")]

    #: `_sweeps` is the half-sweeps per feature for a doubling of the results, and `_review_growth` the factor by which
    #: the results grow between reviews. Both were tuned with the prior in moves.py, trading a round's time against
    #: regret.
    _sweeps, _review_growth = 40.0, 1.15

    def __init__(self, frames: list[Frame]) -> None:
        self.frames = frames
        d1, d2 = (frame.dimension for frame in frames)
        self.moments, self.table, self.chain = Moments(d1 + 1, d2 + 1), PairTable(d1, d2), Chain(d1, d2)
        self.results, self.count, self.lowest, self.highest = 0, 0.0, 0.0, 0.0
        self.unswept, self.next_review, self.pairs_at_review = 1, 4.0, np.inf

    # What each kind of reward fills in.

    @property
    def unit(self) -> float:
        """The size of a reward in which the chain states its prior and its terms."""
        raise NotImplementedError

    @property
    def noise_sd(self) -> float:
        raise NotImplementedError

    def _likelihood(self) -> Likelihood:
        raise NotImplementedError

    def expected(self, values: Array) -> Array:
        """Return the mean rewards at these values of the matrix, by the inverse of the link function."""
        return values

    def departures(self, rng: np.random.Generator) -> Departures | None:
        """Draw the pairs' departures from the matrix. Returns None if the model has none."""
        return None

    def prepare_to_add(self, rng: np.random.Generator) -> int | None:
        """Get ready for new results. Returns how many may be added at once, or None if there is no limit."""
        return None

    def _weigh_one(self, count: float, total: float, x: Array, z: Array) -> tuple[float, float]:
        """Return the weight and the weighted reward of a pair with this count and sum of rewards."""
        raise NotImplementedError

    def _weigh(self, counts: Array, totals: Array, xs: Array, zs: Array) -> tuple[Array, Array]:
        """Do `_weigh_one` for many pairs, whose vectors are already in the frames' coordinates."""
        raise NotImplementedError

    def _review(self, rng: np.random.Generator) -> None:
        """Revise the observations in the table."""

    def _make_room_in_table(self) -> None:
        """Called when a new pair finds the table full."""

    def _account_one(self, before: Sequence[float], after: Sequence[float]) -> None:
        """Note that a pair's sums have changed."""

    def _account(self, before: Array, after: Array) -> None:
        """Do `_account_one` for many pairs, with a column for each."""

    # Coordinates.

    def see(self, side: int, vectors: Array) -> None:
        self.frames[side].see(vectors)
        self.refit_frames(_FRAME_GROWTH)

    def refit_frames(self, growth: float) -> None:
        for side, frame in enumerate(self.frames):
            if frame.is_stale(growth):
                self._change_coordinates(side, frame.refit())

    def _change_coordinates(self, side: int, change: Array) -> None:
        self.moments.change_coordinates(side, change)

    # Sampling.

    def sweep(self, steps: int, rng: np.random.Generator) -> None:
        """Advance the chain by this many half-sweeps."""
        self.chain.advance(self.moments, self._likelihood(), steps, rng)

    def draws(self, count: int, steps: int, rng: np.random.Generator) -> Draws:
        """Take `count` samples from the chain, `steps` half-sweeps apart."""
        return self.chain.draws(self.moments, self._likelihood(), count, steps, rng)

    def draw(self, rng: np.random.Generator) -> None:
        """Advance the chain to a new sample. It takes more steps if a larger share of the results is new."""
        if self.results >= self.next_review or self.table.size >= self.pairs_at_review:
            self._plan_review()
            self._review(rng)
        self.sweep(1 + self._extra_steps(), rng)
        self.unswept = 0

    def draw_for_request(self, rng: np.random.Generator) -> None:
        """Draw a sample for a single choice. A subclass may reuse the last one."""
        self.draw(rng)

    def restarted(self) -> Self:
        """Return a copy with a new chain, so that what it draws depends on the results and not on their order."""
        fresh = copy.deepcopy(self)
        fresh.refit_frames(1.0)
        fresh.chain = Chain(self.frames[0].dimension, self.frames[1].dimension)
        return fresh

    def _plan_review(self) -> None:
        in_table = float(self.table.sums[:, COUNT].sum())  # a review learns from these alone
        self.next_review = self.results + min((self._review_growth - 1) * in_table + 2, 16.0 * CAPACITY)

    def _extra_steps(self) -> int:
        sides = self.frames[0].dimension + self.frames[1].dimension + 1
        steps = self._sweeps * sides * self.unswept / (self.results + 4 * sides)
        return int(steps) if steps < _MOST_STEPS else _MOST_STEPS

    def after_loading(self, resumed: bool) -> None:
        if not resumed and self.results:
            self.sweep(4 * _MOST_STEPS, np.random.default_rng(0))

    # Learning.

    def widen(self, lowest: float, highest: float) -> None:
        self.lowest = min(self.lowest, lowest) if self.results else lowest
        self.highest = max(self.highest, highest) if self.results else highest

    def fade(self, factor: float) -> None:
        self.moments.fade(factor)
        self.table.sums *= factor
        self.count *= factor

    def add(self, key: int, x: Array, z: Array, reward: float, weight: float) -> None:
        (left, right), slot = self.frames, self.table.slots.get(key)
        if slot is None:
            self.see(0, x[None])
            self.see(1, z[None])
            if self.table.size == CAPACITY:
                self._make_room_in_table()
            slot = self.table.admit(key, x, z)
        before = [0.0] * 4 if slot is None else self.table.sums[slot].tolist()
        count, total = before[COUNT] + weight, before[TOTAL] + weight * reward
        after = (count, total, *self._weigh_one(count, total, x, z))
        if slot is not None:
            self.table.sums[slot] = after
        add_one(
            self.moments.gram, self.moments.response, x, left.centre, left.scale, z, right.centre, right.scale,
            after[WEIGHT] - before[WEIGHT], after[WEIGHTED_REWARD] - before[WEIGHTED_REWARD],
        )  # fmt: skip
        self._account_one(before, after)
        self._count(1, weight)

    def add_many(self, rows: Rows) -> None:
        keys, firsts, which = np.unique(rows.keys, return_index=True, return_inverse=True)
        xs, zs, counts = rows.xs[firsts], rows.zs[firsts], np.bincount(which, rows.weights)
        if self.table.size == CAPACITY:
            self._make_room_in_table()
        slots = self.table.index.find(keys)
        new = np.flatnonzero(slots < 0)
        for place in new[np.argsort(-counts[new], kind="stable")][: CAPACITY - self.table.size]:
            slots[place] = self.table.admit(int(keys[place]), xs[place], zs[place])
        self._revise(slots, xs, zs, counts, np.bincount(which, rows.weights * rows.rewards))
        self._count(len(which), float(counts.sum()))

    def _count(self, results: int, weight: float) -> None:
        self.results += results
        self.unswept += results
        self.count += weight

    def _revise(self, slots: Array, xs: Array, zs: Array, counts: Array, totals: Array) -> None:
        """Add counts and totals to these pairs, and reweigh them in the moments. Slot -1 is outside the table."""
        xs, zs = self.frames[0].place(xs), self.frames[1].place(zs)
        before = np.where(slots >= 0, self.table.sums[slots].T, 0.0)
        counts, totals = before[COUNT] + counts, before[TOTAL] + totals
        after = np.array([counts, totals, *self._weigh(counts, totals, xs, zs)])
        self.table.sums[slots[slots >= 0]] = after.T[slots >= 0]
        self.moments.add_many(xs, zs, *(after - before)[WEIGHT:])
        self._account(before, after)

    def _revise_table(self) -> None:
        size = self.table.size
        self._revise(np.arange(size), self.table.left[:size], self.table.right[:size], *np.zeros((2, size)))
