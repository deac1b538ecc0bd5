"""A campaign's status, from counts alone. Like the store, it imports nothing heavy, unless a readout has limits."""

import math
import os
from contextlib import closing
from typing import Any

from pairbandit._text import LIMIT_SIGNS
from pairbandit.campaign.store import SIDES, FactorRow, Store


def read_status(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return a campaign's `status()` without loading NumPy or pandas, which takes most of a second.

    Args:
        path: The campaign's file.

    Returns:
        The settings, the counts of items, trials and results, and the best result so far.

    >>> import pairbandit as pb
    >>> pb.Campaign.create("quick.db", {"substrate": ["a", "b"]}, {"base": ["x", "y", "z"]}).close()
    >>> pb.read_status("quick.db")["right_items"]
    3
    """
    with closing(Store.open(path)) as store, store.reading():
        return status_of(store)


def status_of(store: Store) -> dict[str, Any]:
    """Return the status. Keys such as "constraints", "symmetric" and "related" are there only if they say something."""
    readouts, question, factors = store.setting("readouts"), store.setting("question"), store.factors()
    status = {"goal": readouts[0]["goal"]} | {name: store.setting(name) for name in ("policy", "repeats")}
    more = store.optional_setting("space", {})
    about = [more.get("factors", {}).get(str(factor.id), {}) for factor in factors]
    counts = [
        [count - len(own.get("unlisted", ())) for count in store.level_counts(factor.id)]
        for factor, own in zip(factors, about)
    ]
    for side in SIDES:
        in_play, total = (math.prod(own[k] for f, own in zip(factors, counts) if f.side == side) for k in (0, 1))
        if side in more.get("only_seen", ()):
            in_play, total = _seen_counts(store, side, [f.id for f in factors if f.side == side], more)
        status |= {f"{side}_items": in_play, f"{side}_retired": total - in_play}
    status |= dict(zip(("results", "failed"), store.run_counts()))
    status |= {"best": _best(store, factors, readouts)} | store.counts() | {"batches": store.last_batch()}
    status |= question | {"readouts": readouts}
    status["factors"] = [
        {"name": factor.name, "side": factor.side, "levels": in_play, "retired": total - in_play}
        | ({"range": own["range"]} if own.get("range") else {})
        for factor, (in_play, total), own in zip(factors, counts, about)
    ]
    combinations = [
        {
            factors[factor].name: store.level_id(factor, own)
            if isinstance(own, int)
            else "{:.15g}..{:.15g}".format(*own)
            for factor, own in combination
        }
        for combination in store.forbidden_levels()
    ]
    extras: dict[str, Any] = {"forbidden_levels": combinations, "related": store.related_counts()}
    extras |= {"constraints": [own["text"] for own in more.get("constraints", ())]}
    extras |= {key: bool(more.get(key)) for key in ("only_seen", "symmetric")}
    return status | {key: value for key, value in extras.items() if value}


def _seen_counts(store: Store, side: str, factors: list[int], more: dict[str, Any]) -> tuple[int, int]:
    """Count the combinations that a side keeps to: those with no retired level, and all."""
    retired, unlisted = set(store.retired()), set(more["only_seen"][side])
    items = [levels for row, levels in enumerate(store.items(side)) if row not in unlisted]
    return sum(retired.isdisjoint(zip(factors, levels)) for levels in items), len(items)


def _best(store: Store, factors: list[FactorRow], readouts: list[dict[str, Any]]) -> dict[str, Any] | None:
    """Describe the first readout's best result among the pairs that keep the limits, if there is one."""
    if any(readout.keys() & {"at_least", "at_most"} for readout in readouts):
        from pairbandit.campaign.history import load_snapshot

        best = load_snapshot(store).best_results(1)
        if len(best.values) == 0:
            return None
        value, censoring, pair = best.values.item(), best.censoring.item(), best.pairs[0].tolist()
    else:
        value, censoring, *pair = store.best_result(highest=readouts[0]["goal"] == "maximise")
    if value is None:
        return None
    rows = [level for side, row in zip(SIDES, pair) for level in store.item(side, row)]
    levels = {factor.name: store.level_id(factor.id, row) for factor, row in zip(factors, rows)}
    found: dict[str, Any] = {side: " | ".join(levels[f.name] for f in factors if f.side == side) for side in SIDES}
    found["reward"] = value
    if censoring:
        found["limit"] = LIMIT_SIGNS[censoring]
    return found | {"levels": levels}
