"""Migrating a store from format 1 to format 2. The caller's transaction makes it all or nothing.

Format 1 had a row of `pairbandit_events` for each item shown, with its one reward, and the batch in which that reward
or its default was learned. What the snapshot had learned goes into batch 1, and the rest is left to be sealed.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Row, column, delete, insert, select, table, text, update

from pairbandit.events.catalogue import Catalogue, Listing
from pairbandit.events.database import continue_numbering, now
from pairbandit.events.decisions import Decision, Shown
from pairbandit.events.entries import PAGE, Report
from pairbandit.events.progress import Progress
from pairbandit.events.reallocation import MAIN, first_allocation
from pairbandit.events.rewards import add_reports
from pairbandit.events.schema import IMPORTED, TABLES, decisions, items, models, probe, refusals, snapshots, state
from pairbandit.events.snapshots import content_of, parts_of
from pairbandit.events.totals import Totals, write_totals
from pairbandit.policies.names import NamedPolicy
from pairbandit.saving.files import evidence_bytes, from_bytes

_EVENTS = table("pairbandit_events", column("number"), column("event_id"), column("place"))
_KEPT = ("policy", "catalogue", "snapshot_results", "snapshot_time")
_CHANGES = (
    "DROP TABLE pairbandit_state",
    "DROP TABLE pairbandit_refusals",
    "ALTER TABLE pairbandit_items ADD COLUMN value DOUBLE PRECISION",
    "ALTER TABLE pairbandit_items ADD COLUMN added DOUBLE PRECISION",
)


def migrate(connection: Connection) -> None:
    old, time = connection.execute(text("SELECT * FROM pairbandit_state")).one(), connection.scalar(select(now()))
    assert time is not None
    refused = connection.execute(text("SELECT reason, count FROM pairbandit_refusals")).all()
    for statement in _CHANGES:
        connection.execute(text(statement))
    TABLES.create_all(connection)
    for index in items.indexes:
        index.create(connection, checkfirst=True)
    first_unlearned = _move_events(connection, old.snapshot_batch, time)
    connection.execute(text("DROP TABLE pairbandit_events"))
    progress = Progress(1, time, [first_unlearned - 1] * len(Progress().stages)).with_answered(connection)
    totals = Totals().advance(connection, Progress(), progress)
    write_totals(connection, totals.with_stored(connection))
    connection.execute(insert(refusals), [{"time": time, "reason": reason, "amount": own} for reason, own in refused])
    pruned = max(old.snapshot_results - totals.finished, 0)
    new = {"format_version": 2, "clock": time, "beat": time, "sealed": 1, "progress": progress.written()}
    new |= {"allocation": first_allocation(connection, old.policy, progress).written(), "pruned": pruned}
    connection.execute(update(models).values(snapshot=old.snapshot, pruned=pruned))
    connection.execute(insert(state), {name: getattr(old, name) for name in _KEPT} | new)
    connection.execute(insert(probe), {"time": time})
    _allow_real_rewards(connection, old.policy, old.snapshot)


def _move_events(connection: Connection, learned: int, time: float) -> float:
    """Copy the events into the new tables. Returns the time of the first decision that the snapshot lacks."""
    catalogue, first_unlearned = Catalogue(), time
    for page in _pages(connection):
        rows, reports = [], []
        for events in page:
            first, number = events[0], min(event.number for event in events)
            catalogue.move_to(connection, first.catalogue)
            shown = [event for event in events if event.item_id is not None]
            known = [event for event in shown if event.batch is not None and event.batch <= learned]
            is_known = len(known) == len(shown) or any(event.reward is None for event in known)
            rows.append(
                _decision(first, shown, catalogue)._asdict() | {"number": number, "batch": 1 if is_known else None}
            )
            reports += [
                Report(number, event.due or event.time, event.place, event.reward, batch=1 if event in known else None)
                for event in shown
                if event.reward is not None
            ]
            first_unlearned = first_unlearned if is_known else min(first_unlearned, first.time)
        if rows:
            connection.execute(insert(decisions), rows)
        add_reports(connection, reports)
    continue_numbering(connection, decisions)
    return first_unlearned


def _pages(connection: Connection) -> Iterator[list[list[Row[Any]]]]:
    """Yield pages of decisions, each as the list of its rows. Two workers' rows may be interleaved in the table."""
    last, numbered = 0, select(*_EVENTS.c["number", "event_id"]).order_by(_EVENTS.c.number).limit(PAGE)
    while page := connection.execute(numbered.where(_EVENTS.c.number > last)).all():
        query = select(text("*")).select_from(_EVENTS).where(_EVENTS.c.event_id.in_({row.event_id for row in page}))
        by_id = defaultdict(list)
        for event in connection.execute(query.order_by(_EVENTS.c.number)):
            by_id[event.event_id].append(event)
        yield [sorted(events, key=lambda event: event.place) for events in by_id.values() if events[0].number > last]
        last = page[-1].number


def _decision(first: Row[Any], shown: list[Row[Any]], catalogue: Catalogue) -> Decision:
    listed = [
        Shown(event.place, event.item_id, event.propensity, catalogue.listings.get(event.item_id, Listing("")).version)
        for event in shown
    ]
    shown_at, deadline = (0.0, 0.0) if first.origin == IMPORTED else (first.time, first.deadline)
    offered = first.weight and round(1 / (first.weight * first.propensity))
    return Decision(
        first.event_id, first.origin, first.time, shown_at, deadline, first.default_reward, first.catalogue,
        first.user_id, first.user_features, json.dumps(listed), offered, restrictions=first.restrictions, variant=MAIN,
    )  # fmt: skip


def _allow_real_rewards(connection: Connection, policy: str, snapshot: str | None) -> None:
    """Switch a saved `recommender`, which in format 1 took only clicks, to real rewards.

    Its model stays valid: a model of clicks is a model of real rewards that has seen no size but 1.
    """
    named = NamedPolicy.parse(policy)
    if snapshot and named.name == "recommender" and "reward" not in named.arguments:
        recommender = from_bytes(content_of(connection, snapshot), "the store's snapshot")
        recommender.reward = "real"
        connection.execute(delete(snapshots))
        connection.execute(insert(snapshots), list(parts_of(snapshot, evidence_bytes(recommender))))
