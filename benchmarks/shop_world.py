"""A simulated shop on MovieLens's tastes, with a clock of its own.

Lists have four places, and the lower ones are seen less. Clicks come late, with a long tail. Items arrive and leave,
one of them a poor one. Only clicks are reported, and for a while nothing can be.
"""

import heapq
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from typing import Any, Protocol

import numpy as np
from movielens import Films, most_rated

SEEN = np.array([1.0, 0.6, 0.35, 0.2])
FILMS, ON_OFFER, SWAP_EVERY = 300, 200, 20
#: In seconds: how long the shop is open, the delays' median, when the outage starts and how long it lasts, and when
#: the poor item arrives, not counting the outage.
SECONDS, MEDIAN_DELAY, OUTAGE_AT, OUTAGE, POOR_AT = 2000, 30.0, 600, 700, 1000
REQUESTS_A_SECOND, DELAY_SPREAD, WAIT = 15, 1.2, 600
POOR, POOR_RATE = FILMS, 0.01


@cache
def tastes() -> tuple[Films, np.ndarray]:
    """The films with the poor one last, and each user's chance of clicking on each, if it is seen."""
    films = most_rated(FILMS)
    left, sizes, right = np.linalg.svd(films.clicks.astype(float), full_matrices=False)
    rates = 0.4 * np.clip(left[:, :10] * sizes[:10] @ right[:10], 0.01, 1.0)
    poor = {"genre": ["Drama"], "year": 1995}
    listed = Films(films.user_ids, [*films.film_ids, "poor"], films.user_features, [*films.film_features, poor], rates)
    return listed, np.column_stack([rates, np.full(len(rates), POOR_RATE)])


class Seller(Protocol):
    """Users and films are their rows in `tastes`. A list is known by its number."""

    def stock(self, added: list[int], withdrawn: list[int]) -> None: ...

    def rank(self, now: float, numbers: list[int], users: list[int]) -> list[list[int]]: ...

    def report(self, now: float, rewards: list[tuple[int, int, float]]) -> None:
        """Each is a list's number, a place in it and the reward."""


@dataclass
class Takings:
    """`requests` has each one's user, and the films that were on offer."""

    clicks: float = 0.0
    revenue: float = 0.0
    poor_share: float = 0.0
    requests: list[tuple[int, tuple[int, ...]]] = field(default_factory=list)

    def without_requests(self) -> "Takings":
        return replace(self, requests=[])


def prices_of(seed: int) -> np.ndarray:
    return np.random.default_rng([seed, 1]).lognormal(3.0, 0.8, FILMS + 1).round(2)


def run_shop(seller: Seller, seed: int, pays: bool = False, tell_all: Any = None) -> Takings:
    """The reward is 1, or the price if the user `pays`. `tell_all` is given each list's results at once instead.

    Clicks and revenue are the expected ones, for each hundred items shown. The poor item's share is that of the lists
    that have it, during its first wait.
    """
    rates, prices, rng, takings = tastes()[1], prices_of(seed), np.random.default_rng(seed), Takings()
    order, numbers, coming = rng.permutation(FILMS).tolist(), count(), []
    on_offer, arrivals = order[:ON_OFFER], order[ON_OFFER:]
    seller.stock(list(on_offer), [])
    for second in range(SECONDS):
        now = float(second + OUTAGE * (second >= OUTAGE_AT))
        if second % SWAP_EVERY == SWAP_EVERY - 1:
            seller.stock([arrivals[-1]], [on_offer.pop(rng.integers(ON_OFFER - 1))])
            on_offer.insert(0, arrivals.pop())
        if second == POOR_AT:
            seller.stock([POOR], [])
            on_offer.append(POOR)
        due = []
        while coming and coming[0][0] <= now:
            due.append(heapq.heappop(coming)[1:])
        seller.report(now, due)
        users = rng.integers(len(rates), size=REQUESTS_A_SECOND).tolist()
        own, stocked = [next(numbers) for _ in users], tuple(on_offer)
        for number, user, films in zip(own, users, seller.rank(now, own, users)):
            chances = SEEN * rates[user, films]
            rewards = (rng.random(len(SEEN)) < chances) * (prices[films] if pays else 1.0)
            delays = MEDIAN_DELAY * rng.lognormal(0, DELAY_SPREAD, len(SEEN))
            takings.clicks += chances.sum()
            takings.revenue += chances @ prices[films]
            takings.poor_share += (POOR in films and second < POOR_AT + WAIT) / (WAIT * REQUESTS_A_SECOND)
            takings.requests.append((user, stocked))
            if tell_all:
                tell_all(user, films, rewards)
            for place in () if tell_all else np.flatnonzero(rewards).tolist():
                heapq.heappush(coming, (now + delays[place], number, place, float(rewards[place])))
    shown = len(takings.requests) * len(SEEN) / 100
    takings.clicks, takings.revenue = takings.clicks / shown, takings.revenue / shown
    return takings
