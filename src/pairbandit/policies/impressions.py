"""Tracks the items that `Recommender.show` has shown, so that the model can learn from delayed rewards.

An impression is one item shown to one user. Until its reward comes it counts as a partial miss, weighted by its
maturity: the chance that a reward would have come by now (see `models/delays.py`). As it ages, and when a reward comes,
a `Change` tells the model to replace what it had learned of that impression.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, NamedTuple

from pairbandit._stored import Evidence, Stored
from pairbandit.arms.pair import Pair
from pairbandit.models.delays import DELAYS_KEPT, MATURITIES, stage_ages
from pairbandit.models.feedback import NOTHING, UNKNOWN, Known

#: An impression counts as a full miss once this many later ones have been shown. It is also how many rewards are
#: still remembered after the oldest are dropped.
_MOST_KEPT = 200_000


class Token(NamedTuple):
    """The token of a shown pair: its serial number, its place in the list from 0, and when it was shown."""

    number: int
    place: int
    time: float


class Change(NamedTuple):
    """A revision of one impression: the model should unlearn `old` and learn `new`."""

    pair: Pair
    new: Known
    old: Known


def token_of(pair: Pair) -> Token | None:
    """Return the token that `Recommender.show` gave this pair, or None if it has no such token."""
    token = pair.token
    is_ours = isinstance(token, list | tuple) and list(map(type, token)) == [int, int, float]
    return Token(*token) if is_ours and min(token[:2]) >= 0 else None


class Impressions(Stored):
    """The impressions that are still maturing, the rewards that have come, and how long those took.

    `_stages[k]` holds the pairs whose maturity is `MATURITIES[k]`, oldest first. Fully mature pairs are not kept.
    `waiting` and `rewarded` are the stages and the rewards in the form in which they are saved.
    """

    count: Annotated[int, Evidence("count")]
    delays: Annotated[list[float], Evidence("delays")]
    waiting: Annotated[list[list[dict[str, Any]]], Evidence("waiting")]
    rewarded: Annotated[list[tuple[int, float, int]], Evidence("rewarded")]

    def __init__(self) -> None:
        self.count, self.delays = 0, []
        self._stages: list[deque[Pair]] = [deque() for _ in MATURITIES[:-1]]
        self._rewards: dict[int, Known] = {}

    @property  # type: ignore[no-redef]
    def waiting(self) -> list[list[dict[str, Any]]]:
        return [[pair.to_dict() for pair in stage] for stage in self._stages]

    @waiting.setter
    def waiting(self, stages: list[list[dict[str, Any]]]) -> None:
        self._stages = [deque(map(Pair.from_dict, stage)) for stage in stages]

    @property  # type: ignore[no-redef]
    def rewarded(self) -> list[tuple[int, float, int]]:
        return [(number, known.reward, known.seen) for number, known in self._rewards.items()]

    @rewarded.setter
    def rewarded(self, rewards: list[tuple[int, float, int]]) -> None:
        self._rewards = {number: Known(reward, 1.0, seen) for number, reward, seen in rewards}

    def add(self, pairs: Sequence[Pair], now: float) -> list[Change]:
        """Record a list that has just been shown. Return a change for each pair, which now carries its token."""
        shown = [pair.with_fields(token=[self.count + place, place, now]) for place, pair in enumerate(pairs)]
        self._stages[0] += shown
        self.count += len(shown)
        return [Change(pair, Known(0.0, MATURITIES[0]), NOTHING) for pair in shown]

    def age(self, now: float) -> Iterator[Change]:
        """Move impressions that have waited long enough to their next stage, and yield a change for the unrewarded."""
        for stage, (pairs, age) in enumerate(zip(self._stages, stage_ages(self.delays))):
            while pairs and (now - pairs[0].token[2] > age or self.count - pairs[0].token[0] > _MOST_KEPT):
                pair = pairs.popleft()
                if stage + 1 < len(self._stages):
                    self._stages[stage + 1].append(pair)
                if pair.token[0] not in self._rewards:
                    yield Change(pair, Known(0.0, MATURITIES[stage + 1]), Known(0.0, MATURITIES[stage]))

    def reward(self, pair: Pair, token: Token, reward: float, seen: int, now: float) -> Change:
        """Record an impression's reward, and return the change.

        Of several rewards for one impression the highest counts, and an impression that was ever seen counts as seen.
        """
        earlier = self._rewards.get(token.number)
        new = Known(max(reward, earlier.reward), 1.0, max(seen, earlier.seen)) if earlier else Known(reward, 1.0, seen)
        old = earlier or Known(0.0, self._maturity(token.number), UNKNOWN)
        if new.reward and not old.reward:
            self.delays = [*self.delays[1 - DELAYS_KEPT :], max(now - token.time, 0.0)]
        if token.number < self.count:
            self._rewards[token.number] = new
        if len(self._rewards) > 2 * _MOST_KEPT:
            self._rewards = dict(list(self._rewards.items())[_MOST_KEPT:])
        return Change(pair, new, old)

    def _maturity(self, number: int) -> float:
        """Return an impression's maturity. It is 0 if the policy was loaded from a save made before it was shown."""
        if number >= self.count:
            return 0.0
        stages = (stage for stage, pairs in enumerate(self._stages) if pairs and number >= pairs[0].token[0])
        return MATURITIES[next(stages, -1)]
