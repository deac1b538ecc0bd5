"""One draw from the low-rank posterior, over one arm set."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.arms.factored_search import FactoredTable, best_of_small, is_small, top_cells
from pairbandit.arms.offer import NO_CELLS, Trimmed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.arms.table_search import ALL_ALLOWED, TIED
from pairbandit.models.key_index import KeyIndex
from pairbandit.models.low_rank.pair_table import pair_key
from pairbandit.models.low_rank.terms import LEFT_EFFECT, OFFSET, RIGHT_EFFECT, Terms

#: Departures are drawn only for this many of the matrix's best pairs, which bounds a request's time.
_SHORTLIST = 4096


class Departures(NamedTuple):
    """The posterior of the pairs' departures from the matrix. `ratio` is a pair's own variance over the noise's.

    For a pair with n results that sum to t, where the matrix has the value m, the departure is

        N(share * ratio * (t - n m), share * ratio * noise_sd^2),   share = 1 / (1 + n ratio).
    """

    pairs: KeyIndex
    counts: Array
    totals: Array
    ratio: float
    noise_sd: float
    seed: int

    def given(self, keys: Array, fitted: Array) -> tuple[Array, Array]:
        """Return the mean and the `share` of each pair's departure, given the matrix's values `fitted`."""
        slots = self.pairs.find(keys.ravel()).reshape(keys.shape)
        counts, totals = self.counts[slots] * (slots >= 0), self.totals[slots] * (slots >= 0)
        share = 1 / (1 + counts * self.ratio)
        return share * self.ratio * (totals - counts * fitted), share

    def drawn(self, keys: Array, fitted: Array) -> Array:
        mean, share = self.given(keys, fitted)
        return mean + np.sqrt(share * self.ratio) * self.noise_sd * _normals_of(keys, self.seed)


class Side(NamedTuple):
    """One side's items, and the centre and scale that put them in the terms' coordinates."""

    vectors: Array
    centre: Array
    scale: Array

    def along(self, directions: Array) -> Array:
        """Return the inner products of each direction (a row) with each item's coordinates (a column)."""
        slopes = directions[:, 1:] * self.scale
        products = slopes @ self.vectors.T
        products += (directions[:, 0] - slopes @ self.centre)[:, None]
        return products


class LowRankSample:
    """A `Sample` whose rewards are `origin` + `unit` * the terms' value + a departure. For clicks they are logits.

    `outliers` maps cells of the whole table to outlying rewards, which are believed until the pair has been tried
    again.
    """

    def __init__(
        self, arms: PairArms, terms: Terms, left: Side, right: Side, origin: float, unit: float,
        departures: Departures | None, outliers: dict[int, float],
    ) -> None:  # fmt: skip
        self._arms, self._terms, self._left, self._right = arms, terms, left, right
        self._origin, self._unit, self._departures, self._outliers = origin, unit, departures, outliers

    def at(self, cells: Array) -> Array:
        return self._rewards(cells, self._factored.at(cells))

    def table(self) -> Array:
        values = self._factored.written_out()
        return self._rewards(np.arange(values.size), values.ravel()).reshape(values.shape)

    def top(self, count: int, barred: Array, rng: np.random.Generator) -> Array:
        if self._departures is None and not self._outliers:
            return top_cells(self._factored, count, barred, rng)
        size = self._table.shape[0] * self._table.shape[1]
        if size - len(barred) <= count + _SHORTLIST:
            cells = np.delete(np.arange(size), barred)
        else:
            cells = top_cells(self._factored, count + _SHORTLIST, barred, rng)
            outlying = np.setdiff1d(self._outlier_cells(), barred)
            cells = np.append(cells, outlying[~np.isin(outlying, cells)])
        return cells[np.argsort(-self.at(cells))[:count]]

    def best(self, rng: np.random.Generator) -> Pair:
        offer, left, right = self._arms.offer, self._left, self._right
        is_plain, (height, width) = self._departures is None and not self._outliers, offer.shape
        if is_plain and is_small(height, width) and 0 not in self._arms.dimensions:
            cell = _best_of_small(*left, *right, *self._terms, offer.allowed if offer.restricted else ALL_ALLOWED)
            if cell != TIED:
                return offer.pair(cell)
        return offer.pair(int(self._table.whole_cells(self.top(1, self._table.excluded, rng))[0]))

    @cached_property
    def _table(self) -> Trimmed:
        return Trimmed(self._arms.offer)

    @cached_property
    def _factored(self) -> FactoredTable:
        """The table of the terms' values without the offset, as factors."""
        terms, offer = self._terms, self._arms.offer
        parts = []
        for side, vectors, effect, kept in (
            (self._left, terms.left, LEFT_EFFECT, offer.rows),
            (self._right, terms.right, RIGHT_EFFECT, offer.columns),
        ):
            sizes = np.append(terms.scales[effect], np.sqrt(terms.scales[terms.products]))
            values = side.along(vectors[[effect, *terms.products]] * sizes[:, None])
            values = values[:, kept] if offer.restricted else values
            parts += [values[0], values[1:].T]
        return FactoredTable(*parts)

    def _rewards(self, cells: Array, values: Array) -> Array:
        terms = self._terms
        rewards = self._unit * (values + terms.scales[OFFSET] * terms.left[OFFSET, 0] * terms.right[OFFSET, 0])
        if self._departures is not None:
            rows, columns = np.divmod(self._table.whole_cells(cells), self._arms.shape[1])
            keys = pair_key(self._arms.left.fingerprints[rows], self._arms.right.fingerprints[columns])
            rewards += self._departures.drawn(keys, rewards)
        for cell, reward in zip(self._outlier_cells(), self._outliers.values()):
            rewards[cells == cell] = reward
        return self._origin + rewards

    def _outlier_cells(self) -> Array:
        return self._table.own_cells(np.array(list(self._outliers))) if self._outliers else NO_CELLS


def _normals_of(keys: Array, seed: int) -> Array:
    """Hash each key to a normal draw, which is the same whenever it is asked for. The mixing is SplitMix64's."""
    from scipy.special import ndtri

    mixed = keys.astype(np.uint64) + np.uint64(seed)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return ndtri(((mixed >> np.uint64(12)) + 0.5) / 2.0**52)


@compiled
def _best_of_small(
    left: Array, left_centre: Array, left_scale: Array, right: Array, right_centre: Array, right_scale: Array,
    left_vectors: Array, right_vectors: Array, scales: Array, allowed: Array,
) -> int:  # fmt: skip
    """Multiply the terms out into a matrix and two slopes over the items' own features, and search with those."""
    d1, d2 = len(left_centre), len(right_centre)
    theta, left_slope, right_slope, v = np.zeros((d1, d2)), np.zeros(d1), np.zeros(d2), np.empty(d2)
    for term in range(LEFT_EFFECT, len(scales)):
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
