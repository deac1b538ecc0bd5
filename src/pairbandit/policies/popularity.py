"""The trivial baseline of recommending: the same most popular items for everyone."""

from typing import Annotated, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.results import Results
from pairbandit.policies.per_item import PerItemPolicy, grown

#: The columns of the sums: how often an item was shown, how often it had a reward other than 0, and its total reward.
_SHOWN, _REWARDED, _TOTAL = range(3)


class Popularity(PerItemPolicy):
    """Shows every user the right items that have earned the most for each time shown. It does not explore.

    An item that has earned r in n showings has the score (r + prior * m) / (n + prior), where m is the mean reward of
    all showings. If the items have values, r counts the rewards other than 0, and the score is multiplied by the value.
    Ties are broken in one fixed order, which depends on the seed.

    Args:
        prior: The number of showings after which an item's own mean counts as much as that of all items.
        seed: The seed or generator for that order, and for a `floor`.

    Example:
        >>> import pairbandit as pb
        >>> policy = pb.Popularity()
        >>> arms = pb.PairArms(pb.Items(None, ids=["u1"]), pb.Items(None, ids=["a", "b"]))
        >>> policy.update_many(arms, ["u1"] * 4, ["a", "a", "b", "b"], [0, 0, 1, 0])
        >>> policy.select(arms).right_id
        'b'
    """

    _names: ClassVar = {"popularity": {}}
    takes_named_features = _takes_feedback = True
    _sums: Annotated[Array, Evidence("shown_rewarded_and_total", grows="slots")]
    _tie_shift: Annotated[int, Evidence("tie_shift")]

    def __init__(self, prior: float = 50.0, *, seed: Seed = None) -> None:
        self.prior = _checks.positive("prior", prior)
        super().__init__(seed)
        self._sums, self._tie_shift = np.zeros((1, 3)), int(self._rng.integers(2**31))

    def expected_rewards(self, arms: PairArms) -> Array:
        values = arms.right.item_values
        shown, earned = self._sums[:, _SHOWN], self._sums[:, _TOTAL if values is None else _REWARDED]
        # Until there is any result, items with values are in order of those.
        overall = earned.sum() / shown.sum() if shown.sum() > 0 else 1.0 * (values is not None)
        slots = self._slots_on_offer(arms)
        scores = (earned[slots] + self.prior * overall) / (shown[slots] + self.prior)
        if values is not None:
            scores *= arms.right.filled_values[arms.offer.columns]
        return np.tile(scores, (len(arms.offer.rows), 1))

    def drawn_scores(self, request: BatchRequest) -> Array:
        return request.table.masked(self.expected_rewards(request.arms))

    def _break_ties(self, leaders: Array) -> None:
        """Draw nothing, so that the policy is deterministic and its propensities cost nothing."""
        leaders[:] = np.roll(leaders, self._tie_shift)

    def _learn(self, user: Array, slot: int, reward: float) -> None:
        self._sums[slot] += 1, reward != 0, reward

    def _update_many(self, results: Results) -> None:
        slots, feedback = self._slots_of(results), results.as_feedback()
        for sign, prefix in ((1, ""), (-1, "old_")):
            rewards, seen = feedback[f"{prefix}reward"], feedback[f"{prefix}seen"]
            weights = sign * feedback[f"{prefix}maturity"].astype(float) * ((seen != 0) | (rewards != 0))
            np.add.at(self._sums, slots, np.column_stack([weights, weights * (rewards != 0), weights * rewards]))

    def _grow(self, slots: int) -> None:
        self._sums = grown(self._sums, slots)

    def _check_results(self, results: Results) -> None:
        self.check_arms(results.arms)
