"""Turns changes in what is known of the log's decisions into feedback, and teaches that to a policy."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.named_features import NamedFeatures
from pairbandit.arms.pair_arms import PairArms
from pairbandit.events.catalogue import features_then
from pairbandit.events.entries import Entry, Report
from pairbandit.events.progress import Progress, changed_between
from pairbandit.events.served_policies import takes_only_clicks
from pairbandit.events.windows import Window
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


class Step(NamedTuple):
    """What there is to learn on the way to a `progress`.

    `features` has those of each changed listing, as JSON. `delays` are the new rewards', and `entries` counts the
    decisions that were read.
    """

    progress: Progress
    changes: list[Change]
    features: dict[tuple[int, str], str]
    delays: list[float]
    entries: int


def step_between(connection: Connection, old: Progress, new: Progress, skips: Sequence[Window]) -> Step:
    """Read what has changed in the log between two progresses, leaving out the stretches of time in `skips`."""
    changes: list[Change] = []
    delays, entries = [], 0
    for whole in changed_between(connection, old, new):
        entries += 1
        if entry := whole.without(skips):
            changes += _changes_in(entry, old, new)
            delays += _delays_in(entry, old, new)
    return Step(new, changes, features_then(connection, {change.listing for change in changes}), delays, entries)


def _changes_in(entry: Entry, old: Progress, new: Progress) -> Iterator[Change]:
    """Yield a change for each item of this decision whose state differs between the two progresses.

    Position bias explains a missing reward as an item that was not seen. That fits only a default reward of 0, so with
    any other default the place is left unknown.
    """
    own = entry.decision
    for item, now, before in zip(entry.items, new.known(entry), old.known(entry)):
        if now != before:
            place = UNKNOWN if own.default_reward else item.place
            yield Change(own.user_id, own.user_features, (item.version, item.item_id), place, now, before)


def _delays_in(entry: Entry, old: Progress, new: Progress) -> list[float]:
    """Return the delay of each item's first reward other than the default, if it is new at the progress `new`."""
    own = entry.decision
    firsts: dict[int | None, Report] = {}
    for report in sorted(entry.reports, key=lambda report: report.came):
        if report.reward not in (None, own.default_reward):
            firsts.setdefault(report.place, report)
    news = (report for report in firsts.values() if report.batch and old.batch < report.batch <= new.batch)
    return [round(report.came - own.shown, 3) for report in news if report.came >= own.shown > 0]


def teach(policy: BasePolicy, changes: Sequence[Change], features: Mapping[tuple[int, str], str]) -> None:
    """Update the policy with these changes. `features` has each listing's features, as JSON.

    A policy that takes only clicks may share the log with others. To it, any reward above 0 is a click.
    """
    users, rows = _distinct([(change.user_id, change.user_features) for change in changes])
    items, columns = _distinct([(change.listing[1], features[change.listing]) for change in changes])
    feedback = feedback_of((change.place, change.new, change.old) for change in changes)
    if takes_only_clicks(policy):
        feedback["reward"], feedback["old_reward"] = feedback["reward"] > 0, feedback["old_reward"] > 0
    policy.learn_results(Results(PairArms(users, items), rows, columns, feedback["reward"], feedback=feedback))


def _distinct(described: Sequence[tuple[str | None, str]]) -> tuple[Items, Array]:
    """Return the distinct (id, features) as `Items`, and the row among those of each one that was given."""
    numbers: dict[tuple[str | None, str], int] = {}
    rows = np.array([numbers.setdefault(own, len(numbers)) for own in described])
    return Items.arrivals(NamedFeatures([json.loads(own) for _, own in numbers]), [name for name, _ in numbers]), rows
