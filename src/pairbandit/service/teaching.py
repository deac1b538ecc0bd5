"""Turns changes in what is known of the log's decisions into feedback, and teaches that to a policy."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.named_features import NamedFeatures
from pairbandit.arms.pair_arms import PairArms
from pairbandit.events.entries import Entry, Report
from pairbandit.events.progress import Progress
from pairbandit.models.feedback import UNKNOWN, Known, feedback_of
from pairbandit.models.results import Results
from pairbandit.policies.base import BasePolicy


class Change(NamedTuple):
    """What is known of one impression, and what was known before. `listing` is its item's version and id."""

    user_id: str | None
    user_features: str
    listing: tuple[int, str]
    place: int
    new: Known
    old: Known


def changes_in(entry: Entry, old: Progress, new: Progress) -> Iterator[Change]:
    """Yield a change for each item of this decision whose state differs between the two progresses.

    Position bias explains a missing reward as an item that was not seen. That fits only a default reward of 0, so with
    any other default the place is left unknown.
    """
    own = entry.decision
    for item, now, before in zip(entry.items, new.known(entry), old.known(entry)):
        if now != before:
            place = UNKNOWN if own.default_reward else item.place
            yield Change(own.user_id, own.user_features, (item.version, item.item_id), place, now, before)


def delays_in(entry: Entry, old: Progress, new: Progress) -> list[float]:
    """Return the delay of each item's first reward other than the default, if it is new at the progress `new`."""
    own = entry.decision
    firsts: dict[int | None, Report] = {}
    for report in sorted(entry.reports, key=lambda report: report.came):
        if report.reward not in (None, own.default_reward):
            firsts.setdefault(report.place, report)
    news = (report for report in firsts.values() if report.batch and old.batch < report.batch <= new.batch)
    return [round(report.came - own.shown, 3) for report in news if report.came >= own.shown > 0]


def teach(policy: BasePolicy, changes: Sequence[Change], features: Mapping[tuple[int, str], str]) -> None:
    """Update the policy with these changes. `features` has each listing's features, as JSON."""
    users, rows = _distinct([(change.user_id, change.user_features) for change in changes])
    items, columns = _distinct([(change.listing[1], features[change.listing]) for change in changes])
    feedback = feedback_of((change.place, change.new, change.old) for change in changes)
    policy.learn_results(Results(PairArms(users, items), rows, columns, feedback["reward"], feedback=feedback))


def _distinct(described: Sequence[tuple[str | None, str]]) -> tuple[Items, Array]:
    """Return the distinct (id, features) as `Items`, and the row among those of each one that was given."""
    numbers: dict[tuple[str | None, str], int] = {}
    rows = np.array([numbers.setdefault(own, len(numbers)) for own in described])
    return Items.arrivals(NamedFeatures([json.loads(own) for _, own in numbers]), [name for name, _ in numbers]), rows
