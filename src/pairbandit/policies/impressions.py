"""The impressions of `Recommender.show`: what a model should learn of them as they age, and as their rewards come."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, NamedTuple

from pairbandit._stored import Evidence, Stored
from pairbandit.arms.pair import Pair
from pairbandit.models.delays import DELAYS_KEPT, MATURITIES, stage_ages
from pairbandit.models.feedback import NOTHING, UNKNOWN, Known

#: Past so many impressions that still wait, the oldest count as misses. So many rewards are remembered, too.
_MOST_KEPT = 200_000


class Token(NamedTuple):
    """What a shown pair carries. Impressions are numbered as they are shown."""

    number: int
    place: int
    time: float


class Change(NamedTuple):
    pair: Pair
    new: Known
    old: Known


def token_of(pair: Pair) -> Token | None:
    token = pair.token
    is_ours = isinstance(token, list | tuple) and list(map(type, token)) == [int, int, float]
    return Token(*token) if is_ours and min(token[:2]) >= 0 else None


class Impressions(Stored):
    """`_stages[k]` holds the pairs that have the k-th maturity, oldest first. Those with the last are not kept."""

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
        """One list that has just been shown. The changes' pairs have their tokens."""
        shown = [pair.with_fields(token=[self.count + place, place, now]) for place, pair in enumerate(pairs)]
        self._stages[0] += shown
        self.count += len(shown)
        return [Change(pair, Known(0.0, MATURITIES[0]), NOTHING) for pair in shown]

    def age(self, now: float) -> Iterator[Change]:
        """Move on the impressions that have waited long enough for their next stage."""
        for stage, (pairs, age) in enumerate(zip(self._stages, stage_ages(self.delays))):
            while pairs and (now - pairs[0].token[2] > age or self.count - pairs[0].token[0] > _MOST_KEPT):
                pair = pairs.popleft()
                if stage + 1 < len(self._stages):
                    self._stages[stage + 1].append(pair)
                if pair.token[0] not in self._rewards:
                    yield Change(pair, Known(0.0, MATURITIES[stage + 1]), Known(0.0, MATURITIES[stage]))

    def reward(self, pair: Pair, token: Token, reward: float, seen: int, now: float) -> Change:
        """Of several rewards for one impression the highest counts, and one that was ever seen counts as seen."""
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
        """It is 0 for an impression that was shown after this policy was last saved."""
        if number >= self.count:
            return 0.0
        stages = (stage for stage, pairs in enumerate(self._stages) if pairs and number >= pairs[0].token[0])
        return MATURITIES[next(stages, -1)]
