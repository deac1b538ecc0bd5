"""The service's status in a window of time: the stored totals, with what has come since the last snapshot."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, func, select

from pairbandit._text import nearest_hint
from pairbandit.errors import InvalidInputError
from pairbandit.events.allocation import BASELINE, Allocation, Variant, allocations_in
from pairbandit.events.clock import moment
from pairbandit.events.entries import entries_numbered
from pairbandit.events.intervals import ALPHA, Sample, compared, mean_of
from pairbandit.events.progress import stored_progress
from pairbandit.events.schema import REASONS, decisions, refusals, state
from pairbandit.events.snapshots import stored_models
from pairbandit.events.totals import (
    ALL_TIME,
    COUNTS,
    DECISIONS,
    GROUP_COUNT,
    GROUPS,
    REFUSALS,
    RESULTS,
    REWARD,
    UNIT,
    WEIGHTED_RESULTS,
    WEIGHTED_REWARD,
    Sums,
    Totals,
    summed,
)
from pairbandit.events.windows import SPANS, Window

#: For each variant's name, its groups' sums in each period.
_Groups = dict[str, dict[int, Sums]]


def totals_in(connection: Connection, window: Window, spans: tuple[int, ...] = SPANS) -> Totals:
    """Return the present sums of the decisions that were made in a window, in buckets of the given spans."""
    progress = stored_progress(connection)
    totals = Totals(window).advance(connection, progress, progress.at_present(connection, moment(connection).clock))
    totals.add_refusals(connection.execute(select(refusals)))
    for span, piece in window.pieces(spans):
        if span:
            totals.add_stored(connection, COUNTS, span, piece)
            totals.add_stored(connection, GROUPS, span, piece)
        else:
            edge = select(decisions.c.number).where(decisions.c.time >= piece.since, decisions.c.time < piece.until)
            for entry in entries_numbered(connection, connection.scalars(edge)):
                totals.add(entry, progress, 1)
    for span, piece in window.outer(SPANS[0]).pieces(spans):
        totals.add_stored(connection, REFUSALS, span or SPANS[0], piece)
    return totals


def status_of(connection: Connection, window: Window = ALL_TIME, over: str | None = None) -> dict[str, Any]:
    """Return the figures that `GET /v1/status` reports. Lifts are over the variant that is named `over`."""
    own, time = connection.execute(select(state)).one(), moment(connection).time
    (serving, wanted), totals = allocations_in(connection), totals_in(connection, window)
    counts, refused = (summed(sums for _, sums in totals.of_kind(kind)) for kind in (COUNTS, REFUSALS))
    parts: dict[str, dict[int, list[Sums]]] = defaultdict(lambda: defaultdict(list))
    for bucket, sums in totals.of_kind(GROUPS):
        parts[bucket.variant][bucket.period].append(sums)
    groups = {name: {period: summed(sums) for period, sums in periods.items()} for name, periods in parts.items()}
    everyone = summed(sums for periods in groups.values() for sums in periods.values())
    return {
        **{name: counts[name] for name in ("decisions", "rewards", "defaults", "imported")},
        "waiting": counts["shown"] - counts["rewards"] - counts["defaults"],
        **{f"{reason}_rewards": refused[reason] for reason in REASONS},
        "learned": own.snapshot_results,
        "backlog": totals.finished + totals.revised,
        "has_learner": own.lease_until > time,
        "snapshot_age": None if own.snapshot_time is None else time - own.snapshot_time,
        "policy": serving.variants[0].policy,
        "mean_reward": _mean(everyone, RESULTS, REWARD),
        "uniform_reward": _mean(everyone, WEIGHTED_RESULTS, WEIGHTED_REWARD),
        "variants": _variants(serving, totals, groups, _control(serving, over)),
        "training": wanted and share_learned(connection, wanted),
    }


def share_learned(connection: Connection, allocation: Allocation) -> float:
    """Return about how much of the log has been learned by the allocation's model that is furthest behind."""
    stored, number = stored_models(connection), decisions.c.number
    batch = min((stored[model].progress.batch for model in allocation.models), default=0)
    reached = connection.scalar(select(number).where(decisions.c.batch > batch).order_by(decisions.c.batch).limit(1))
    first, last = (connection.execute(select(end(number))).scalar_one() for end in (func.min, func.max))
    return 1.0 if reached is None else (reached - first) / (last - first + 1)


def _control(allocation: Allocation, name: str | None) -> Variant:
    """Return the variant that the others are compared with: by default the caller's baseline, or else the last."""
    by_name = {variant.name: variant for variant in allocation.variants}
    if name is None:
        return next((own for own in allocation.variants if own.policy == BASELINE), allocation.variants[-1])
    if name not in by_name:
        raise InvalidInputError(f"there is no variant {name[:50]!r}{nearest_hint(name, by_name)}", argument="over")
    return by_name[name]


def _variants(allocation: Allocation, totals: Totals, groups: _Groups, control: Variant) -> dict[str, dict[str, Any]]:
    """Return the figures of each variant that is serving, or that had decisions in the window."""
    counts: dict[str, int] = defaultdict(int)
    for bucket, sums in totals.of_kind(COUNTS):
        counts[bucket.variant] += sums["decisions"]
    serving = {own.name: own for own in allocation.variants}
    names = dict.fromkeys([*serving, *sorted(name for name, count in counts.items() if count)])
    whole = {name: summed(groups.get(name, {}).values()) for name in names}
    figures = {}
    for name in names:
        variant, others = serving.get(name), [sums for other, sums in whole.items() if other != name]
        figures[name] = {
            "policy": variant and variant.policy,
            "share": variant.share if variant else 0.0,
            "decisions": counts[name],
            "mean_reward": _mean(whole[name], RESULTS, REWARD, others),
        }
        if variant and variant != control:
            figures[name] |= _comparison(groups, variant, control, ALPHA / (len(serving) - 1))
    return figures


def _comparison(groups: _Groups, variant: Variant, control: Variant, alpha: float) -> dict[str, Any]:
    """Compare the rewards of a decision, in the periods in which both variants had their present models."""
    own, other = groups.get(variant.name, {}), groups.get(control.name, {})
    shared = [period for period in sorted(own.keys() & other.keys()) if period >= max(variant.since, control.since)]
    samples = [(_sample(own[at], DECISIONS, REWARD), _sample(other[at], DECISIONS, REWARD)) for at in shared]
    found = compared(samples, alpha)
    estimates = {name: own and own._asdict() for name, own in found._asdict().items()} if found else {}
    return {"over": control.name, **estimates}


def _mean(sums: Sums, count: str, reward: str, others: Sequence[Sums] = ()) -> dict[str, Any] | None:
    sample, rest = _sample(sums, count, reward), [_sample(own, count, reward) for own in others]
    mean = mean_of(sample, _sample(sums, DECISIONS, reward).size, rest)
    return mean and mean._asdict() | {"results": int(sample.size)}


def _sample(sums: Sums, count: str, reward: str) -> Sample:
    counts, rewards = ([sums.get(f"{name}{group}", 0) for group in range(GROUP_COUNT)] for name in (count, reward))
    return Sample(np.array(counts, float), np.array([amount / UNIT for amount in rewards]))
