"""Reading tables of users, items and past results for import into the decision service.

Features become dictionaries whose keys are the table's headers.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pairbandit._warnings import warn
from pairbandit.arms.named_features import Flat, flattened
from pairbandit.errors import InvalidInputError
from pairbandit.events.importing import OldDecision, OldResult
from pairbandit.events.limits import LIST, checked_features
from pairbandit.offline.exported_logs import exported_decisions, features_in, ids_as_written, is_export
from pairbandit.offline.log_tables import LogColumns, places_in, times_in
from pairbandit.offline.log_users import columns_like
from pairbandit.tables.encoding import list_sheet
from pairbandit.tables.id_column import is_row_index, read_ids
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import without_margins
from pairbandit.tables.numbers import MISSING, count_numbers, read_numbers
from pairbandit.tables.sheet import Sheet, read_sheet

_ADVICE = ". Correct or empty it, or name the column as a category"


def listed_features(path: Path, categories: Sequence[str]) -> dict[str, Flat]:
    """Read a table of users or items, and return the features of each by its id."""
    sheet, key = list_sheet(path, None, None, None)
    columns = [
        place for place, title in enumerate(sheet.header) if place != key and title and not is_row_index(sheet, place)
    ]
    return dict(zip(read_ids(sheet, key), _features(sheet, columns, categories)))


def old_decisions(path: Path, columns: LogColumns, users: dict[str, Flat]) -> list[OldDecision]:
    """Read a log as one decision for each row that has a reward, in order of time if it has a column for that.

    A log that the service exported is read back as its original decisions.
    """
    sheet = read_sheet(path, columns.titles())
    if is_export(sheet) and not (users or columns.left_features or any(columns.named.values())):
        return exported_decisions(sheet)
    user, time, position = (columns.find(sheet, role) for role in ("left", "time", "position"))
    item, reward = columns.require(sheet, "right"), columns.require(sheet, "reward")
    sheet, rewards = _with_rewards(without_margins(sheet, item), reward)
    described = columns_like(sheet, columns.left_features, [user, item, reward, time, position])
    features = _features(sheet, described, columns.categories) if described else map(flattened, features_in(sheet))
    who, what = ([""] * len(sheet) if own is None else ids_as_written(sheet, own) for own in (user, item))
    places = [0] * len(sheet) if position is None else places_in(sheet, position, LIST).tolist()
    log = [
        OldDecision(name or None, json.dumps(users.get(name, {}) | own), [result])
        for name, own, result in zip(who, features, map(OldResult, what, rewards, places))
    ]
    return log if time is None else [log[row] for row in np.argsort(times_in(sheet, time), kind="stable")]


def _with_rewards(whole: Sheet, column: int) -> tuple[Sheet, list[float]]:
    """Return the rows that have a reward, and those rewards."""
    sheet = whole.with_rows([row for row, text in enumerate(whole.texts(column)) if text])
    if len(sheet) == 0:
        raise InvalidInputError(f"{sheet.name} has no results")
    rewards = read_numbers(sheet, [column], (), ". Write a number, or remove the row", truths=True).values[:, 0]
    if blanks := len(whole) - len(sheet):
        if rewards.all():
            raise InvalidInputError(
                f"{sheet.name}: {blanks:,} rows have no reward, and none has 0, so they may be the misses; write 0 in "
                "them, or remove them"
            )
        warn(f"{sheet.name}: {blanks:,} rows have no reward, and were left out")
    return sheet, rewards.tolist()


def _features(sheet: Sheet, columns: Sequence[int], categories: Sequence[str]) -> list[Flat]:
    """Return each row's features. A column of mostly numbers gives numbers, and any other gives tags, split at |."""
    values: dict[str, Sequence[object]] = {}
    for column in columns:
        sheet.check_saved(column)
        title, texts = sheet.header[column], sheet.texts(column)
        present = [cell for cell, text in zip(sheet.columns[column], texts) if folded(text) not in MISSING]
        if 2 * count_numbers(present) > len(present) and folded(title) not in map(folded, categories):
            numbers = read_numbers(sheet, [column], MISSING, _ADVICE, unit=None).values[:, 0]
            values[title] = [None if np.isnan(number) else number for number in numbers.tolist()]
        else:
            values[title] = [[tag.strip() for tag in text.split("|") if tag.strip()] for text in texts]
    rows = ({title: own[row] for title, own in values.items()} for row in range(len(sheet)))
    return [flattened(checked_features(row), keep_zeros=True) for row in rows]
