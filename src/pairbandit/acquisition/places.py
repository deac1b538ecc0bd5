"""Ranked lists that explore place by place, with the exact probability of every item in every place.

The best `count` items each lead a place. The others are dealt into as many groups, and the groups are rotated by a
random number of places, called the turn. Each place then draws one item from its leader and its group, by their
weights. No item can be drawn twice, and the probabilities are sums over the turns. The scheme is the project's own.

A floor on the probabilities lets the log be used to evaluate other policies. It gives some choices to any item at all.
Other policies mostly choose items that score fairly well here too, but in other places, so some whole lists are drawn
by a broad softmax.
"""

import math
from functools import cached_property

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.acquisition.softmax import Softmax

#: A leader's weight is at most e to this power, and any other's at least e to minus this.
_LARGEST_POWER = 60.0
#: The share of lists that are drawn by the broad softmax is this many times the floor.
_BROAD = 2.0


class PlaceLottery:
    """A distribution over lists of `count` cells. It overwrites the softmax's arrays.

    `barred` lists, in order, the cells that may not be drawn, whose scores must be -inf. With a `floor`, every item has
    at least that share of a uniform choice's probability, in every place.
    """

    def __init__(self, softmax: Softmax, count: int, barred: Array, floor: float = 0.0) -> None:
        scores, temperature, extra = softmax
        self.count, self.offered, self._barred = count, len(scores) - len(barred), barred
        if count == 1:
            self.leaders = scores.argmax(axis=0, keepdims=True)
        else:
            best = np.argpartition(scores, -count)[-count:]
            self.leaders = best[np.argsort(-scores[best], kind="stable")]
        number, self._floor = scores.dtype.type, floor
        self._broad = _BroadLottery(scores, self.leaders[0], count, barred) if floor else None
        self._leading = _to_powers(scores, self.leaders, number(1 / temperature), number(-_LARGEST_POWER))
        self._weights = np.exp(scores, out=scores)
        self._totals = _finish_weights(self._weights, extra, self.leaders, barred)

    def draw(self, rng: np.random.Generator) -> Array:
        turn = int(rng.integers(self.count)) if self.count > 1 else 0
        cells = _drawn(self._weights, self._totals, self.leaders, self._leading, turn, rng.random(self.count))
        one_place, whole_list, broad = self._shares
        luck = rng.random() if self._floor else 1.0
        if luck < whole_list:
            return self._at_random(self.count, rng)
        if luck < whole_list + one_place:
            place, (cell,) = rng.integers(self.count), self._at_random(1, rng)
            cells[cells == cell] = cells[place]  # if it is in the list already, the two change places
            cells[place] = cell
        elif self._broad and luck < whole_list + one_place + broad:
            return self._broad.draw(turn, rng)
        return cells

    def chances(self, cells: Array, places: Array) -> Array:
        """Return the probability that cells[i], which must be on offer, is drawn in places[i]."""
        has_floor, count, offered = self._floor > 0, self.count, self.offered
        there, anywhere = _chances(self._weights, self._totals, self.leaders, self._leading, cells, places, has_floor)
        if not self._broad:
            return there
        one_place, whole_list, broad = self._shares
        after_swap = (1 / offered + (count - 1) * (1 - 1 / offered) * there + (anywhere - there) / offered) / count
        chances = (1 - one_place - whole_list - broad) * there + one_place * after_swap + whole_list / offered
        return np.minimum(chances + broad * self._broad.chances(cells) if broad else chances, 1.0)

    @cached_property
    def _shares(self) -> tuple[float, float, float]:
        """The shares of lists that have one place filled at random, that have all so filled, and that are broad.

        One place is enough up to a floor of 1 / count.
        """
        floor, count = self._floor, self.count
        if floor * count <= 1:
            broad = min(_BROAD * floor, 1 - floor * count) if self._broad and self._broad.totals.all() else 0.0
            return floor * count, 0.0, broad
        whole_list = (floor * count - 1) / (count - 1)
        return 1 - whole_list, whole_list, 0.0

    def _at_random(self, count: int, rng: np.random.Generator) -> Array:
        ranks = rng.choice(self.offered, count, replace=False)
        return ranks + np.searchsorted(self._barred - np.arange(len(self._barred)), ranks, side="right")


class _BroadLottery:
    """A softmax at a high temperature, in which each place draws from its group, leaders included.

    Of n items, the best has n times the weight of one with the average score.
    """

    def __init__(self, scores: Array, best: int, count: int, barred: Array) -> None:
        self._weights = weights = scores - scores[best]
        weights[barred] = 0.0
        offered = len(scores) - len(barred)
        weights *= math.log(offered) / max(-_sum(weights) / offered, 1e-6)
        np.exp(np.maximum(weights, -_LARGEST_POWER, out=weights), out=weights)
        weights[barred] = 0.0
        self.totals = _group_totals(weights, count)

    def draw(self, turn: int, rng: np.random.Generator) -> Array:
        count = len(self.totals)
        return _drawn(self._weights, self.totals, np.zeros(count, np.int64), np.zeros(count), turn, rng.random(count))

    def chances(self, cells: Array) -> Array:
        """Return each cell's probability of being drawn in a given place, which is the same for all places."""
        return self._weights[cells] / self.totals[cells % len(self.totals)] / len(self.totals)


@compiled
def _to_powers(scores: Array, leaders: Array, sharpness: float, least: float) -> Array:
    """Turn the scores in place into log weights, with the last leader's at 0. Returns the leaders' weights."""
    last = scores[leaders[-1]]
    leading = np.exp(np.minimum((scores[leaders] - last).astype(np.float64) * sharpness, _LARGEST_POWER))
    scores[leaders] = last
    for cell in range(len(scores)):
        scores[cell] = max((scores[cell] - last) * sharpness, least)
    return leading


@compiled
def _finish_weights(weights: Array, extra: Array, leaders: Array, barred: Array) -> Array:
    """Add the extra weights, zero those of the leaders and the barred cells, and return each group's total."""
    whole = _sum(weights)
    for cell in range(len(weights)):
        weights[cell] += whole * extra[cell]
    weights[leaders] = weights[barred] = 0.0
    return _group_totals(weights, len(leaders))


@compiled
def _group_totals(weights: Array, count: int) -> Array:
    if count == 1:
        return np.full(1, _sum(weights))  # without a stride, it is vectorised
    return np.array([_sum(weights[group::count]) for group in range(count)])


@compiled
def _sum(weights: Array) -> float:
    """Add up the weights in double precision."""
    total = 0.0
    for cell in range(len(weights)):
        total += weights[cell]
    return total


@compiled
def _drawn(weights: Array, totals: Array, leaders: Array, leading: Array, turn: int, luck: Array) -> Array:
    cells, count = leaders.copy(), len(leaders)
    for place in range(count):
        group = (place + turn) % count
        left = luck[place] * (leading[place] + totals[group]) - leading[place]
        for cell in range(group, len(weights), count):
            if left < 0:
                break
            if weights[cell]:
                cells[place], left = cell, left - weights[cell]
    return cells


@compiled
def _chances(
    weights: Array, totals: Array, leaders: Array, leading: Array, cells: Array, places: Array, in_all: bool
) -> tuple[Array, Array]:
    """Return each cell's probability of being drawn in its own place and, if `in_all`, in any place."""
    there, anywhere, count = np.zeros(len(cells)), np.zeros(len(cells)), len(leaders)
    for entry, cell in enumerate(cells):
        for place in range(count) if in_all else range(places[entry], places[entry] + 1):
            chance = weights[cell] / (leading[place] + totals[cell % count]) / count
            if cell == leaders[place]:
                for total in totals:
                    chance += leading[place] / (leading[place] + total) / count
            anywhere[entry] += chance
            if place == places[entry]:
                there[entry] = min(chance, 1.0)
    return there, anywhere
