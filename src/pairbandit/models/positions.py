"""Position bias: how often each place of a list is seen.

In the position-based model (Chuklin, Markov and de Rijke, Click Models for Web Search, 2015), the chance of a click is
seen[place] times the chance that the user likes the item. So seen[place] is in proportion to the clicks in that place,
over the clicks that were expected of the items shown there. The place that is seen most counts as 1.
"""

import math
from typing import Annotated

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Evidence, Stored
from pairbandit._types import Array
from pairbandit.models.feedback import UNKNOWN

#: Later places share the last one's estimate.
_MOST_PLACES = 100
#: As a prior, each place is seen as often as the one above it. The prior weighs as much as this many clicks.
_PRIOR_CLICKS = 5.0
#: The tallies fade by 1/e over so many clicks, since early expectations are poor and pages are redesigned.
_MEMORY = 3000.0
#: For `learn_from_log`: the weight, in clicks, of the prior that an item has the usual click rate; and how many times
#: items and places are fitted in turn.
_PRIOR_ITEM_CLICKS, _ROUNDS = 0.5, 30
#: A batch of at least this many results is learned by `learn_from_log`.
A_LOG = 1000


class PositionBias(Stored):
    """Estimates `seen`, the chance that each place of a list is looked at.

    `tallies` has each place's clicks and expected clicks. It is replaced, never changed in place.
    """

    tallies: Annotated[Array, Evidence("tallies", grows="places")]

    def __init__(self) -> None:
        self.tallies, self.seen = np.zeros((0, 2)), np.ones(1)

    def after_loading(self, resumed: bool) -> None:
        self.seen = _chances_of_being_seen(self.tallies)

    def learn_from_log(self, feedback: Array, items: Array) -> None:
        """Fit the places together with a click rate for each item. `items` has each row's item, numbered from 0.

        A log mostly has each item in its usual place. Learning row by row would be slow to tell the two apart.
        """
        if (feedback["place"] <= 0).all():
            return
        start, amounts = self.tallies, feedback["maturity"] - feedback["old_maturity"]
        clicks = np.bincount(items, feedback["reward"] - feedback["old_reward"]).clip(0) + _PRIOR_ITEM_CLICKS
        for _ in range(_ROUNDS):
            seen = np.bincount(items, amounts * self.seen.take(feedback["place"], mode="clip")).clip(0)
            usual = clicks.sum() / (seen.sum() + 1)
            self.learn(feedback, (clicks / (seen + _PRIOR_ITEM_CLICKS / usual))[items], start)

    def learn(self, feedback: Array, expected: Array, start: Array) -> None:
        """Add feedback on clicks to the tallies `start`. `expected` has each pair's chance of a click if it is seen."""
        placed = feedback["place"] != UNKNOWN
        if not placed.any():
            return
        own, places = feedback[placed], np.minimum(feedback["place"][placed], _MOST_PLACES - 1)
        amounts = own["reward"] - own["old_reward"], expected[placed] * (own["maturity"] - own["old_maturity"])
        tallies = np.column_stack([np.bincount(places, amount, len(start)) for amount in amounts]).astype(float)
        tallies[: len(start)] += start * math.exp(-abs(tallies[:, 0].sum()) / _MEMORY)
        self.tallies = np.maximum(tallies, 0.0)
        self.seen = _chances_of_being_seen(self.tallies)


def _chances_of_being_seen(tallies: Array) -> Array:
    ratios, (clicks, expected) = [], tallies.sum(axis=0) + _PRIOR_CLICKS
    ratio = clicks / expected
    for clicks, expected in tallies.tolist():
        ratios.append(ratio := (clicks + _PRIOR_CLICKS) / (expected + _PRIOR_CLICKS / ratio))
    return np.divide(ratios, max(ratios)) if ratios else np.ones(1)


@compiled
def exposures(feedback: np.void, seen: Array) -> tuple[float, float]:
    """Return the chance that a reward other than the known one would have shown itself: by now, and before."""
    by_place = 1.0 if feedback["place"] == UNKNOWN else seen[min(feedback["place"], len(seen) - 1)]
    now = 1.0 if feedback["reward"] else by_place if feedback["seen"] == UNKNOWN else feedback["seen"]
    before = 1.0 if feedback["old_reward"] else by_place if feedback["old_seen"] == UNKNOWN else feedback["old_seen"]
    return feedback["maturity"] * now, feedback["old_maturity"] * before
