"""The scales of both sides and of the reward, which are refitted during the first results and then stay fixed."""

from typing import Annotated

import numpy as np

from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.pair import Pair, trusted_pair
from pairbandit.arms.pair_arms import PairArms, offered
from pairbandit.models.results import Results
from pairbandit.models.scaling.features import FeatureScale
from pairbandit.models.scaling.rewards import RewardScale


class Scales(Stored):
    """Rescales arms, pairs and rewards. Until the scales are `fixed`, it keeps the raw results to teach again."""

    sides: Annotated[list[FeatureScale], Evidence("sides")]
    reward: Annotated[RewardScale, Evidence("reward")]
    fixed: Annotated[bool, Evidence("fixed")]
    _left: Annotated[Array, Evidence("left", grows="results")]
    _right: Annotated[Array, Evidence("right", grows="results")]
    rewards: Annotated[Array, Evidence("rewards", grows="results")]
    _times: Annotated[Array, Evidence("times", grows="timed results")]
    _caches = ("_projected",)

    def __init__(self, shape: tuple[int, ...], dimension: int) -> None:
        self.sides, self.reward, self.fixed = [FeatureScale(size, dimension) for size in shape], RewardScale(), False
        self._projected: dict[int, tuple[Items, Items]] | None = None
        self._drop_results()

    @property
    def has_seen_items(self) -> bool:
        return self.sides[0].fitted_on > 0

    def raw_items(self, arms: PairArms) -> list[Array]:
        return [side.raw(items.features, items.ids) for side, items in zip(self.sides, (arms.left, arms.right))]

    def raw_pair(self, pair: Pair) -> list[Array]:
        return [self.sides[0].raw(pair.x[None], [pair.left_id]), self.sides[1].raw(pair.z[None], [pair.right_id])]

    def see(self, raw: list[Array]) -> bool:
        """Add items to the samples, and refit both sides if either sample has doubled. Returns whether it did."""
        for side, vectors in zip(self.sides, raw):
            side.sample.absorb(vectors)
        if not any(side.is_outgrown for side in self.sides):
            return False
        for side in self.sides:
            side.refit()
        self._projected = None
        return True

    def arms(self, arms: PairArms) -> PairArms:
        kept = self._projected = self._projected or {}
        for index, (side, items) in enumerate(zip(self.sides, (arms.left, arms.right))):
            if index not in kept or kept[index][0] is not items:
                kept[index] = items, Items(side(side.raw(items.features, items.ids)), items.ids)
        offer = arms.offer
        limits = (offer.rows, offer.columns, offer.excluded) if offer.restricted else ()
        return offered(kept[0][1], kept[1][1], *limits)

    def pair(self, pair: Pair) -> Pair:
        x, z = (side(raw)[0] for side, raw in zip(self.sides, self.raw_pair(pair)))
        return trusted_pair(x, z, pair.left, pair.right, pair.left_id, pair.right_id).with_fields(token=pair.token)

    def keep(self, raw: list[Array], rewards: Array, times: Array | None) -> None:
        self._left, self._right = np.vstack([self._left, raw[0]]), np.vstack([self._right, raw[1]])
        self.rewards = np.append(self.rewards, rewards)
        self._times = np.append(self._times, () if times is None else times)

    def kept_results(self) -> Results:
        """Return the kept results, on the present scales."""
        arms, rows = PairArms(self.sides[0](self._left), self.sides[1](self._right)), np.arange(len(self.rewards))
        return Results(arms, rows, rows, self.reward(self.rewards), self._times if len(self._times) else None)

    def fix(self) -> None:
        self.fixed = True
        self._drop_results()

    def _drop_results(self) -> None:
        self._left, self._right = (np.empty((0, len(side.centre))) for side in self.sides)
        self.rewards, self._times = np.empty(0), np.empty(0)
