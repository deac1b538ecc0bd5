"""The posterior over a low-rank matrix, for real rewards and for clicks, in memory that stays flat.

Each pair's results become one Gaussian observation, with a weight, in the moments. For the pairs in the table
that observation is revised as more is learned; the others keep the one that they got on arrival.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Stored
from pairbandit._types import Array
from pairbandit.arms.factored_search import best_of_small
from pairbandit.models.frame import Frame
from pairbandit.models.gibbs import FIRST_PRODUCT, Chain
from pairbandit.models.moments import Moments, add_one
from pairbandit.models.pair_table import CAPACITY, COUNT, TOTAL, WEIGHT, PairTable

#: Past these sizes, a side with more than _REDUCED features is reduced to that many.
MOST_ENTRIES, MOST_FEATURES, _REDUCED = 4096, 128, 32
_MOST_STEPS = 60


class LowRankPosterior(Stored):
    """What the two kinds of reward share."""

    #: Half-sweeps for a doubling of the results, per dimension; and the growth in results between reviews.
    _sweeps, _review_growth = 40.0, 1.15

    def __init__(self, shape: tuple[int, ...]) -> None:
        fits = shape[0] * shape[1] <= MOST_ENTRIES and max(shape) <= MOST_FEATURES
        self.frames = [Frame(size, size if fits else min(size, _REDUCED)) for size in shape]
        d1, d2 = (frame.dimension for frame in self.frames)
        self.moments, self.table, self.chain = Moments(d1 + 1, d2 + 1), PairTable(d1, d2), Chain(d1, d2)
        self.results, self.unswept, self.next_review, self.pairs_at_review = 0, 1, 4.0, np.inf
        self.count = 0.0  # of results, as faded
        self.departure = 0.0

    @property
    def unit(self) -> float:
        raise NotImplementedError

    def sweep(self, steps: int, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def _weigh(self, counts: Any, totals: Any, xs: Array, zs: Array) -> tuple[Any, Any]:
        """The weight and the weighted reward of one pair, or of many, with this count and sum of rewards.

        Many pairs come in the frames' coordinates, and one as it is.
        """
        raise NotImplementedError

    def _review(self, rng: np.random.Generator) -> None:
        """Revise the observations in the table."""

    def see(self, side: int, vectors: Array) -> None:
        self.frames[side].see(vectors)
        self.follow_frames(1.5)

    def follow_frames(self, growth: float) -> None:
        for side, frame in enumerate(self.frames):
            if frame.is_stale(growth):
                self._change_coordinates(side, frame.refit())

    def _change_coordinates(self, side: int, change: Array) -> None:
        self.moments.change_coordinates(side, change)

    def draw(self, rng: np.random.Generator) -> None:
        """Move the chain on to a new sample: further, the more the latest results can have changed the posterior."""
        if self.results >= self.next_review or len(self.table.slots) >= self.pairs_at_review:
            self.next_review = min(self.results * self._review_growth + 2, self.results + 16.0 * CAPACITY)
            self._review(rng)
        self.sweep(1 + self._extra_steps(), rng)
        self.unswept = 0

    def draw_for_request(self, rng: np.random.Generator) -> None:
        self.draw(rng)

    def _extra_steps(self) -> int:
        sides = self.frames[0].dimension + self.frames[1].dimension + 1
        return min(int(self._sweeps * sides * self.unswept / (self.results + 4 * sides)), _MOST_STEPS)

    def fade(self, factor: float) -> None:
        self.moments.fade(factor)
        self.table.sums *= factor
        self.count *= factor

    def add(self, key: int, x: Array, z: Array, reward: float, count: float) -> None:
        """One result, which counts as `count` of a fresh one."""
        (left, right), slot = self.frames, self.table.slots.get(key)
        if slot is None:
            self.see(0, x[None])
            self.see(1, z[None])
            slot = self.table.admit(key, left.reduce(x), right.reduce(z))
        before = [0.0] * 4 if slot is None else self.table.sums[slot].tolist()
        after = [before[COUNT] + count, before[TOTAL] + count * reward]
        after += self._weigh(after[COUNT], after[TOTAL], x, z)
        if slot is not None:
            self.table.sums[slot] = after
        add_one(
            self.moments.gram, self.moments.response, left.reduce(x), left.centre, left.scale,
            right.reduce(z), right.centre, right.scale, after[2] - before[2], after[3] - before[3],
        )  # fmt: skip
        self._account(before, after, float)
        self._count(1, count)

    def add_many(self, keys: Array, xs: Array, zs: Array, rewards: Array, counts: Array) -> None:
        keys, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
        xs, zs = self.frames[0].reduce(xs[firsts]), self.frames[1].reduce(zs[firsts])
        slots = self.table.find(keys)
        for place in np.flatnonzero(slots < 0)[: CAPACITY - len(self.table)]:
            slots[place] = self.table.admit(int(keys[place]), xs[place], zs[place])
        self._revise(slots, xs, zs, np.bincount(which, counts), np.bincount(which, counts * rewards))
        self._count(len(rewards), float(counts.sum()))

    def _count(self, results: int, count: float) -> None:
        self.results += results
        self.unswept += results
        self.count += count

    def _account(self, before: Any, after: Any, total: Callable[[Any], Any]) -> None:
        """Note that the sums of one pair, or of many, have changed. `total` adds up over the pairs."""

    def _revise(self, slots: Array, xs: Array, zs: Array, counts: Any, totals: Any) -> None:
        xs, zs = self.frames[0].place(xs), self.frames[1].place(zs)
        before = np.where(slots >= 0, self.table.sums[slots].T, 0.0)
        counts, totals = before[COUNT] + counts, before[TOTAL] + totals
        after = np.array([counts, totals, *self._weigh(counts, totals, xs, zs)])
        self.table.sums[slots[slots >= 0]] = after.T[slots >= 0]
        self.moments.add_many(xs, zs, *(after - before)[WEIGHT:])
        self._account(before, after, np.sum)

    def _revise_table(self) -> None:
        size = len(self.table)
        self._revise(np.arange(size), self.table.left[:size], self.table.right[:size], 0.0, 0.0)

    def embed(self, side: int, reduced: Array) -> Array:
        """Items as rows whose inner products with the other side's are the sample's values, over `unit`.

        Column 1 holds the left items' effects, and column 2 the right items'.
        """
        frame, chain = self.frames[side], self.chain
        used = (chain.scales > 0) | (np.arange(len(chain.scales)) < FIRST_PRODUCT)
        sizes = np.sqrt(chain.scales)  # a product's scale is split between the sides; an effect's goes to its own
        sizes[:FIRST_PRODUCT] = (1.0, 1.0, chain.scales[2]) if side else (*chain.scales[:2], 1.0)
        vectors = ((chain.right if side else chain.left) * sizes[:, None])[used]
        slopes = vectors[:, 1:] * frame.scale
        embedded = slopes @ reduced.T
        embedded += (vectors[:, 0] - slopes @ frame.centre)[:, None]
        return embedded.T

    def best_of_small(self, left: Array, right: Array, allowed: Array) -> int:
        """The sample's best cell of a small table of reduced items, or TIED."""
        (first, second), chain = self.frames, self.chain
        return _best_of_small(
            left, first.centre, first.scale, chain.left, right, second.centre, second.scale, chain.right,
            chain.scales, allowed,
        )  # fmt: skip

    def in_raw_features(self, matrix: Array) -> Array:
        """A matrix over the frames' coordinates, as one over [1, x] and [1, z]."""
        return self.frames[1].in_raw_features(self.frames[0].in_raw_features(matrix.T).T)

    def restarted(self) -> "LowRankPosterior":
        """A copy with a new chain, so that what it draws depends on the results and not on their order."""
        twin = copy.deepcopy(self)
        twin.follow_frames(1.0)
        twin.chain = Chain(self.frames[0].dimension, self.frames[1].dimension)
        return twin


@compiled
def _best_of_small(
    left: Array, left_centre: Array, left_scale: Array, left_vectors: Array,
    right: Array, right_centre: Array, right_scale: Array, right_vectors: Array, scales: Array, allowed: Array,
) -> int:  # fmt: skip
    d1, d2 = len(left_centre), len(right_centre)
    theta, left_slope, right_slope, v = np.zeros((d1, d2)), np.zeros(d1), np.zeros(d2), np.empty(d2)
    for term in range(1, len(scales)):
        if scales[term] == 0:
            continue
        left_constant, right_constant = left_vectors[term, 0] * scales[term], right_vectors[term, 0]
        for j in range(d2):
            v[j] = right_vectors[term, j + 1] * right_scale[j]
            right_constant -= v[j] * right_centre[j]
        for i in range(d1):
            u = left_vectors[term, i + 1] * left_scale[i] * scales[term]
            left_constant -= u * left_centre[i]
            left_slope[i] += u * right_constant
            for j in range(d2):
                theta[i, j] += u * v[j]
        for j in range(d2):
            right_slope[j] += left_constant * v[j]
    return best_of_small(left, right, theta, left_slope, right_slope, allowed)
