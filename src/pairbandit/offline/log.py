"""A log of a live policy's choices, in the form that `evaluate` works on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.pair_arms import PairArms, offered
from pairbandit.errors import TooLargeError
from pairbandit.models.feedback import final_feedback
from pairbandit.models.results import Results
from pairbandit.tables.cells import MAX_CELLS

_BY_ROW = ("rows", "columns", "rewards", "propensities", "places", "offers")


@dataclass(frozen=True)
class Log:
    """Has one entry for each item that was shown, in order of time.

    Attributes:
        arms: All of the log's users, against all of its items.
        rows: Each entry's user, as a row of `arms`.
        columns: Each entry's item, as a column of `arms`.
        rewards: Each entry's reward.
        propensities: The probability with which each entry's item was shown.
        places: Each entry's position in its list, from 0.
        offers: For each entry, a number that stands for the set of items that were on offer.
        items_of: Gives the sorted columns of the offer with a number, or None if everything was on offer.
        has_lists: Whether any item was shown below the first place.
    """

    arms: PairArms
    rows: Array
    columns: Array
    rewards: Array
    propensities: Array
    places: Array
    offers: Array
    items_of: Callable[[int], Array | None]
    has_lists: bool

    def __len__(self) -> int:
        return len(self.rows)

    def part(self, which: Array) -> "Log":
        return replace(self, **{name: getattr(self, name)[which] for name in _BY_ROW})

    def results(self) -> Results:
        feedback = final_feedback(self.rewards, self.places) if self.has_lists else None
        return Results(self.arms, self.rows, self.columns, self.rewards, feedback=feedback)

    def request(self, entry: int) -> PairArms:
        """Return one entry's user, against the items that were on offer."""
        user, columns = self.arms.left.subset([int(self.rows[entry])]), self.items_of(int(self.offers[entry]))
        return PairArms(user, self.arms.right) if columns is None else offered(user, self.arms.right, None, columns)

    def with_vectors(self) -> "Log":
        """Return the log with its features as vectors, for policies that take no dictionaries."""
        return replace(self, arms=PairArms(_as_vectors(self.arms.left), _as_vectors(self.arms.right)))


def _as_vectors(items: Items) -> Items:
    if items.named_features is None:
        return items
    if len(items) * len(items.named_features.names) > MAX_CELLS:
        raise TooLargeError(f"{items} would be past {MAX_CELLS:,} values as vectors, which this policy needs")
    return Items.arrivals(items.named_features.dense(), items.ids)
