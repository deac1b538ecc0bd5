"""Reading back what `pairbandit export-log` wrote: its table, and the file of items beside it."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._files import explained
from pairbandit.errors import InvalidInputError
from pairbandit.events.catalogue import Listing, Restrictions
from pairbandit.events.exporting import DEFAULT, SENT, WAITING, items_file
from pairbandit.events.filters import checked_where
from pairbandit.events.importing import OldDecision, OldItems, OldResult
from pairbandit.events.limits import LIST, checked_features, checked_id
from pairbandit.events.reallocation import MAIN
from pairbandit.events.schema import CHOSEN, ORIGINS
from pairbandit.offline.log_offers import listed_ids
from pairbandit.offline.log_tables import places_in
from pairbandit.tables.numbers import MISSING, read_numbers
from pairbandit.tables.safe_text import unguarded
from pairbandit.tables.sheet import Sheet


def is_export(sheet: Sheet) -> bool:
    return all(sheet.find(title) is not None for title in ("event_id", "status", "origin", "user_features", "offered"))


def exported_decisions(sheet: Sheet) -> list[OldDecision]:
    """Gather an export's rows, one for each item shown, into decisions."""
    if len(sheet) == 0:
        return []
    ids, users, items = (ids_as_written(sheet, sheet.require(title)) for title in ("event_id", "left", "right"))
    statuses = _words(sheet, "status", (SENT, WAITING, DEFAULT))
    origins = _words(sheet, "origin", ORIGINS)
    rewards, propensities, seen = (_numbers(sheet, title) for title in ("reward", "propensity", "seen"))
    places = places_in(sheet, sheet.require("position"), LIST).tolist()
    times, features = _times(sheet), features_in(sheet)
    offers, baselines, variants = (_texts(sheet, title) for title in ("offered", "baseline", "variant"))
    restrictions = _restrictions(sheet)
    lists = {text: listed_ids(text) for text in set(offers) if text}
    log: dict[str, OldDecision] = {}
    for row, (event_id, status, reward, chance) in enumerate(zip(ids, statuses, rewards, propensities)):
        where = f"{sheet.name}, row {sheet.row_numbers[row]}"
        if (reward is None and status != WAITING) or (origins[row] == CHOSEN and not 0 < (chance or 0) <= 1):
            raise InvalidInputError(f"{where} lacks its reward, or a propensity in (0, 1]")
        old = log.get(event_id) or OldDecision(
            users[row] or None, json.dumps(features[row]), [], event_id, origins[row], times[row],
            lists.get(offers[row]), baseline=baselines[row] or None, variant=variants[row] or MAIN,
            restrictions=restrictions[row],
        )  # fmt: skip
        if any(own.place == places[row] or own.item_id == items[row] for own in old.results):
            raise InvalidInputError(f"{where} repeats an item or a position of the event {event_id!r}")
        was_seen = None if seen[row] is None else bool(seen[row])
        old.results.append(OldResult(items[row], None if status == DEFAULT else reward, places[row], chance, was_seen))
        default = (reward or 0.0) if status == DEFAULT else old.default_reward
        log[event_id] = old._replace(default_reward=default, is_waiting=old.is_waiting or status == WAITING)
    return list(log.values())


def exported_items(log: Path) -> OldItems:
    """Read the file of items beside an exported log. Without that file, there are no items."""
    if not (path := items_file(log)).exists():
        return OldItems({})
    with explained("read", path):
        content = path.read_bytes()
    try:
        written = json.loads(content)
        listings = {checked_id(item["id"]): _listing(item) for item in written["items"]}
        return OldItems(listings, list(map(checked_id, written["withdrawn"])))
    except (ValueError, LookupError, TypeError) as error:
        raise InvalidInputError(f"{path} is not as export-log wrote it: {error}") from None


def ids_as_written(sheet: Sheet, column: int) -> list[str]:
    """Read a column of ids, without the guard against spreadsheet formulas that writing a text file adds."""
    sheet.check_saved(column)
    return list(map(unguarded, sheet.texts(column))) if sheet.separator else sheet.texts(column)


def features_in(sheet: Sheet) -> list[dict[str, Any]]:
    """Read the users' features, which an export has as JSON."""
    try:
        return [checked_features(json.loads(text or "{}")) for text in _texts(sheet, "user_features")]
    except (ValueError, TypeError) as error:
        raise InvalidInputError(f"{sheet.name}: 'user_features' must hold features as JSON: {error}") from None


def _restrictions(sheet: Sheet) -> list[Restrictions | None]:
    def checked(text: str) -> Restrictions:
        only, exclude, where, _ = Restrictions.read(text)
        return Restrictions(only and list(map(checked_id, only)), list(map(checked_id, exclude)), checked_where(where))

    try:
        return [checked(text) if text else None for text in _texts(sheet, "restrictions")]
    except (ValueError, TypeError) as error:
        raise InvalidInputError(f"{sheet.name}: 'restrictions' is not as export-log wrote it: {error}") from None


def _listing(item: dict[str, Any]) -> Listing:
    value = None if item["value"] is None else _checks.non_negative("a value", item["value"])
    return Listing(json.dumps(checked_features(item["features"])), value)


def _texts(sheet: Sheet, title: str) -> list[str]:
    return [""] * len(sheet) if (column := sheet.find(title)) is None else sheet.texts(column)


def _words(sheet: Sheet, title: str, choices: tuple[str, ...]) -> list[str]:
    return [_checks.one_of(f"{sheet.name}: {title}", text.lower(), choices) for text in _texts(sheet, title)]


def _numbers(sheet: Sheet, title: str) -> list[float | None]:
    if not any(_texts(sheet, title)):
        return [None] * len(sheet)
    values = read_numbers(sheet, [sheet.require(title)], MISSING, ". Correct it", truths=True).values[:, 0]
    return [None if np.isnan(value) else value for value in values.tolist()]


def _times(sheet: Sheet) -> list[float | None]:
    """Read the decisions' times. One that a spreadsheet has reformatted gives None, which is imported as now.

    That is harmless, since the times only date the decisions.
    """
    import pandas as pd

    times = pd.to_datetime(_texts(sheet, "time"), format="ISO8601", utc=True, errors="coerce")
    return [None if time is pd.NaT else time.timestamp() for time in times]
