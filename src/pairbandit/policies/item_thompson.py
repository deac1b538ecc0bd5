"""A baseline for clicks: Thompson sampling (Thompson 1933) of each item's own click rate."""

from typing import Annotated, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._compiled import compiled
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.acquisition.propensity import Lottery
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.positions import A_LOG, PositionBias, exposures
from pairbandit.models.results import Results
from pairbandit.policies.clicks import check_click, check_clicks
from pairbandit.policies.per_item import PerItemPolicy, grown

#: The most click rates that are drawn for one request's propensities, so that a long list of items is not slow.
_MOST_RATES = 100_000


class ItemThompson(PerItemPolicy):
    """Draws each right item's click rate from its posterior, and plays the highest draws. It ignores the user.

    Rewards are 0 or 1. An item that has had c clicks and m misses has the posterior Beta(clicks + c, misses + m).
    If the items have values, each draw is multiplied by its item's value.

    In the service and in `evaluate`, a miss is weighted by the chance that the item was seen and that a click has had
    time to come.

    Args:
        clicks: The prior's count of clicks, for every item.
        misses: The prior's count of misses, for every item.
        seed: The seed or generator for its random choices.

    Attributes:
        capabilities: The names of what it can do, such as "select_batch".

    Example:
        >>> import pairbandit as pb
        >>> policy = pb.ItemThompson(seed=0)
        >>> arms = pb.PairArms(pb.Items(None, ids=["u1"]), pb.Items(None, ids=["a", "b"]))
        >>> for _ in range(100):
        ...     pair = policy.select(arms)
        ...     policy.update(pair, pair.right_id == "b")
        >>> policy.select(arms).right_id
        'b'
    """

    reward = "binary"
    _names: ClassVar = {"item-ts": {}}
    takes_named_features = _takes_feedback = True
    _counts: Annotated[Array, Evidence("clicks_and_misses", grows="slots")]
    _positions: Annotated[PositionBias, Evidence("positions")]

    def __init__(self, clicks: float = 1.0, misses: float = 1.0, *, seed: Seed = None) -> None:
        self.clicks, self.misses = _checks.positive("clicks", clicks), _checks.positive("misses", misses)
        super().__init__(seed)
        self._counts, self._positions = np.array([[self.clicks, self.misses]]), PositionBias()

    def _scores(self, users: Array, slots: Array) -> Array:
        clicks, misses = self._counts[slots].T
        return self._rng.beta(clicks, misses, size=(len(users), len(slots)))

    def _scores_on_offer(self, users: Array, request: BatchRequest) -> Array:
        items, draws = request.arms.right, super()._scores_on_offer(users, request)
        return draws if items.item_values is None else draws * items.filled_values[request.table.columns]

    def expected_rewards(self, arms: PairArms) -> Array:
        clicks, misses = self._counts[self._slots_on_offer(arms)].T
        values = 1.0 if arms.right.item_values is None else arms.right.filled_values[arms.offer.columns]
        return np.tile(values * clicks / (clicks + misses), (len(arms.offer.rows), 1))

    def _draws(self, request: BatchRequest) -> int:
        return min(max(_MOST_RATES // len(request.arms), 1), super()._draws(request))

    def lottery(self, request: BatchRequest, draws: int) -> Lottery:
        table = request.table
        if request.capped or len(table.rows) > 1 or len(table.columns) > 10_000:
            return super().lottery(request, draws)
        scores = self._scores_on_offer(np.empty((draws, 0)), request)
        scores[:, table.excluded] = -np.inf
        return table.whole_cells(np.argsort(-scores, axis=1)[:, : request.count])

    def _learn(self, user: Array, slot: int, reward: float) -> None:
        self._counts[slot] += reward, 1 - reward

    def _update_many(self, results: Results) -> None:
        if results.feedback is None:
            return super()._update_many(results)
        slots, feedback, positions = self._slots_of(results), results.feedback, self._positions
        if len(results) >= A_LOG:
            positions.learn_from_log(feedback, slots)
        rates = _count_feedback(self._counts, slots, feedback, positions.seen, (self.clicks, self.misses))
        if len(results) < A_LOG:
            positions.learn(feedback, rates, positions.tallies)

    def _grow(self, slots: int) -> None:
        self._counts = grown(self._counts, slots)

    def _check_result(self, pair: Pair, reward: float) -> None:
        check_click(reward)

    def _check_results(self, results: Results) -> None:
        check_clicks(results.rewards)
        self.check_arms(results.arms)


@compiled
def _count_feedback(counts: Array, slots: Array, feedback: Array, seen: Array, prior: tuple[float, float]) -> Array:
    """Add the feedback to `counts` in place, and return for each row its item's mean click rate p before that row.

    A miss with the exposure w counts w (1 - p) / (1 - w p): the chance that the user saw the item and passed it over.
    What was counted for the same impression before is taken back, and no count falls below the prior.
    """
    rates = np.empty(len(slots))
    for entry, slot in enumerate(slots):
        own, (exposure, old_exposure) = feedback[entry], exposures(feedback[entry], seen)
        rates[entry] = rate = min(counts[slot, 0] / (counts[slot, 0] + counts[slot, 1]), 0.999)
        for sign, reward, weight in ((1, own["reward"], exposure), (-1, own["old_reward"], old_exposure)):
            counts[slot, 0] += sign * reward * weight
            counts[slot, 1] += sign * (1 - reward) * weight * (1 - rate) / (1 - weight * rate)
        counts[slot, 0], counts[slot, 1] = max(counts[slot, 0], prior[0]), max(counts[slot, 1], prior[1])
    return rates
