"""Importing a log of past decisions, and its items, into a store."""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from pairbandit.arms.named_features import flattened
from pairbandit.errors import InvalidInputError
from pairbandit.events import limits
from pairbandit.events.catalogue import Catalogue, Listing, Restrictions, change_items
from pairbandit.events.clock import Moment, moment
from pairbandit.events.database import Database
from pairbandit.events.decisions import Decision, Shown, add_decisions, stored_decisions
from pairbandit.events.entries import PAGE, Report
from pairbandit.events.reallocation import MAIN
from pairbandit.events.rewards import add_reports
from pairbandit.events.schema import IMPORTED, decisions, state

#: The shares under which an old log was made are unknown, so it takes no part in comparing variants.
_BEFORE_ANY_PERIOD = -1


class OldResult(NamedTuple):
    """One item that a past decision showed. `reward` is None if none was sent."""

    item_id: str
    reward: float | None
    place: int = 0
    propensity: float | None = None
    seen: bool | None = None


class OldDecision(NamedTuple):
    """A past decision. `user_features` is JSON. Only the service's own exports give the fields from `event_id` on."""

    user_id: str | None
    user_features: str
    results: list[OldResult]
    event_id: str | None = None
    origin: str = IMPORTED
    time: float | None = None
    offered: list[str] | None = None
    default_reward: float = 0.0
    is_waiting: bool = False
    baseline: str | None = None
    variant: str = MAIN
    restrictions: Restrictions | None = None


class OldItems(NamedTuple):
    listings: dict[str, Listing]
    withdrawn: Sequence[str] = ()


def import_log(database: Database, log: Sequence[OldDecision], items: OldItems, wait: float) -> None:
    """Store the items and then the log, in one transaction.

    Decisions that were still waiting for rewards go on waiting for `wait` seconds.
    """
    name = hashlib.blake2b(json.dumps(_hashed_part(log)).encode(), digest_size=8).hexdigest()
    for item_id in {*items.listings, *(result.item_id for old in log for result in old.results)}:
        limits.checked_id(item_id)
    for old in log:
        limits.checked_id(old.user_id or "anonymous"), limits.checked_id(old.event_id or name)
    with database.writing() as connection:
        connection.execute(select(state.c.catalogue).with_for_update())  # so that the items stay as they are
        change_items(connection, items.listings)
        present, catalogue = moment(connection), Catalogue()
        catalogue.move_to(connection, present.catalogue)
        for start in range(0, len(log), PAGE):
            page = {
                old.event_id or f"{name}-{number}": old for number, old in enumerate(log[start : start + PAGE], start)
            }
            if stored_decisions(connection, page):
                raise InvalidInputError(f"{database.name} has this log already, so nothing was imported")
            add_decisions(connection, [_decision(*own, catalogue, present, wait) for own in page.items()])
            _add_rewards(connection, page)
        change_items(connection, dict.fromkeys(items.withdrawn))


def _hashed_part(log: Sequence[OldDecision]) -> list[object]:
    """Return the part of a log whose hash detects a second import. It must stay as earlier releases had it."""
    return [
        (old.user_id, flattened(json.loads(old.user_features)), result.item_id, result.reward)
        for old in log
        for result in old.results
    ]


def _decision(event_id: str, old: OldDecision, catalogue: Catalogue, present: Moment, wait: float) -> Decision:
    listings, never_listed = catalogue.listings, Listing("")
    shown = [
        Shown(own.place, own.item_id, own.propensity, listings.get(own.item_id, never_listed).version)
        for own in old.results
    ]
    clocks = (present.clock, present.clock + wait) if old.is_waiting else (0.0, 0.0)
    only = None if old.offered is None or listings.keys() == set(old.offered) else old.offered
    return Decision(
        event_id, old.origin, old.time or present.time, *clocks, old.default_reward, catalogue.version, old.user_id,
        old.user_features, json.dumps(shown), restrictions=(old.restrictions or Restrictions(only)).written(),
        baseline=old.baseline, variant=old.variant, period=_BEFORE_ANY_PERIOD,
    )  # fmt: skip


def _add_rewards(connection: Connection, page: dict[str, OldDecision]) -> None:
    """Store the reports of these decisions. Their time of arrival is unknown, and is stored as 0."""
    reports = []
    stored = select(*decisions.c["event_id", "number"]).where(decisions.c.event_id.in_(page))
    for event_id, number in connection.execute(stored).all():
        results = page[event_id].results
        reports += [Report(number, 0.0, own.place, own.reward) for own in results if own.reward is not None]
        if any(own.seen is not None for own in results):
            reports.append(Report(number, 0.0, seen=json.dumps([own.place for own in results if own.seen])))
    add_reports(connection, reports)
