"""A baseline for clicks: Thompson sampling of each item's own rate."""

from typing import Annotated, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.arms.pair import Pair
from pairbandit.models.results import Results
from pairbandit.policies.clicks import check_click, check_clicks
from pairbandit.policies.per_item import PerItemPolicy, grown
from pairbandit.rules.batches import BatchRequest
from pairbandit.rules.propensity import Lottery


class ItemThompson(PerItemPolicy):
    """Each right item's click rate has a Beta posterior, and the highest draws are played. It ignores the user.

    The prior counts as `clicks` and `misses` for every item. Rewards are 0 or 1.
    """

    reward = "binary"
    _names: ClassVar = {"item-ts": {}}
    _takes_names = True
    _counts: Annotated[Array, Evidence("clicks_and_misses", grows="slots")]

    def __init__(self, clicks: float = 1.0, misses: float = 1.0, *, seed: Seed = None) -> None:
        self.clicks, self.misses = _checks.positive("clicks", clicks), _checks.positive("misses", misses)
        super().__init__(seed)
        self._counts = np.array([[self.clicks, self.misses]])

    def _scores(self, users: Array, slots: Array) -> Array:
        clicks, misses = self._counts[slots].T
        return self._rng.beta(clicks, misses, size=(len(users), len(slots)))

    def _lottery(self, request: BatchRequest, draws: int) -> Lottery:
        table = request.table
        if request.capped or len(table.rows) > 1 or len(table.columns) > 10_000:
            return super()._lottery(request, draws)
        scores = self._scores(np.empty((draws, 0)), self._slots_on_offer(request))
        scores[:, table.excluded] = -np.inf
        return table.whole_cells(np.argsort(-scores, axis=1)[:, : request.count])

    def _learn(self, user: Array, slot: int, reward: float) -> None:
        self._counts[slot] += reward, 1 - reward

    def _grow(self, slots: int) -> None:
        self._counts = grown(self._counts, slots)

    def _check_result(self, pair: Pair, reward: float) -> None:
        check_click(reward)

    def _check_results(self, results: Results) -> None:
        check_clicks(results.rewards)
        self._check_arms(results.arms)
