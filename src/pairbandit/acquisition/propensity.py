"""Propensities: making a choice together with the probability that it had, which off-policy evaluation needs."""

from collections.abc import Callable

import numpy as np

from pairbandit._checks import finite_number
from pairbandit._types import Array
from pairbandit.acquisition.batches import Acquisition, BatchRequest
from pairbandit.acquisition.places import PlaceLottery
from pairbandit.arms.pair import Pair
from pairbandit.arms.ties import tied_best
from pairbandit.errors import InvalidInputError

#: A randomised policy's distribution is represented by this many of its lists.
DRAWS = 256
#: Equally likely lists of cells, one a row; None stands for the uniform distribution over all lists.
Lottery = Array | None


def check_floor(floor: float, request: BatchRequest) -> None:
    if not 0 <= finite_number("floor", floor) <= 1:
        raise InvalidInputError(f"floor must be between 0 and 1, not {floor}")
    if floor and request.capped:
        raise InvalidInputError("floor cannot be used with caps: a uniformly random list would break them")


def drawn_lottery(draw: Callable[[], Array], rng: np.random.Generator, draws: int) -> Array:
    """Build a lottery from `draws` of a policy's lists. One is enough if `draw` uses no random numbers."""
    before = rng.bit_generator.state
    first = draw()
    if rng.bit_generator.state == before:
        return first[None, :]
    return np.array([first, *(draw() for _ in range(draws - 1))])


def ties_lottery(acquisition: Acquisition, request: BatchRequest) -> Array:
    """Build the lottery of the tied best pairs, for a single choice by a policy that is random only in ties."""
    return request.table.whole_cells(tied_best(request.table.masked(acquisition.scores())))[:, None]


def choose_from(
    lottery: Lottery, request: BatchRequest, floor: float, propensity: bool, rng: np.random.Generator
) -> list[Pair]:
    """Take a list from the lottery or, with probability `floor`, a uniformly random one.

    The choice is made from the lottery itself, so the probabilities are exact given the lottery.
    """
    arms = request.arms
    if lottery is None or (floor and rng.random() < floor):
        cells = arms.offer.random_cells(request.count, rng)
    else:
        cells = lottery[rng.integers(len(lottery))]
    pairs = [arms.offer.pair(cell) for cell in cells.tolist()]
    if not propensity:
        return pairs
    shares = np.full(len(cells), 1 / len(arms)) if lottery is None else (lottery == cells).mean(axis=0)
    chances = np.minimum((1 - floor) * shares + floor / len(arms), 1.0)
    return [pair.with_fields(propensity=chance) for pair, chance in zip(pairs, chances.tolist())]


def choose_by_place(
    lottery: PlaceLottery, request: BatchRequest, propensity: bool, rng: np.random.Generator
) -> list[Pair]:
    cells = lottery.draw(rng)
    pairs = [request.arms.offer.pair(cell) for cell in request.table.whole_cells(cells).tolist()]
    if not propensity:
        return pairs
    chances = lottery.chances(cells, np.arange(len(cells)))
    return [pair.with_fields(propensity=chance) for pair, chance in zip(pairs, chances.tolist())]
