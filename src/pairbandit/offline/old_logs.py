"""Tables as the decision service takes them: features as dictionaries under the tables' own headers."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pairbandit.arms.named_features import Flat
from pairbandit.errors import InvalidInputError
from pairbandit.events.importing import OldResult
from pairbandit.events.limits import checked_features
from pairbandit.offline.log_tables import LogColumns, times_in
from pairbandit.offline.log_users import columns_like
from pairbandit.tables.encoding import list_sheet
from pairbandit.tables.id_column import is_row_index, read_ids
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import without_margins
from pairbandit.tables.numbers import MISSING, count_numbers, read_numbers
from pairbandit.tables.safe_text import unguarded
from pairbandit.tables.sheet import Sheet, read_sheet, warn

_ADVICE = ". Correct or empty it, or name the column as a category"
#: The column in which an exported log has each user's features, as JSON.
_EXPORTED = "user_features"


def listed_features(path: Path, categories: Sequence[str]) -> dict[str, Flat]:
    sheet, key = list_sheet(path, None, None, None)
    columns = [
        place for place, title in enumerate(sheet.header) if place != key and title and not is_row_index(sheet, place)
    ]
    return dict(zip(read_ids(sheet, key), _features(sheet, columns, categories)))


def old_results(path: Path, columns: LogColumns, users: dict[str, Flat]) -> list[OldResult]:
    """In order of time, if the log has that. Rows without a reward are left out."""
    sheet = read_sheet(path, columns.titles())
    user, time = columns.find(sheet, "left"), columns.find(sheet, "time")
    item, reward = columns.require(sheet, "right"), columns.require(sheet, "reward")
    sheet = without_margins(sheet, item)
    if len(kept := [row for row, text in enumerate(sheet.texts(reward)) if text]) < len(sheet):
        warn(f"{sheet.name}: {len(sheet) - len(kept):,} rows have no reward, and were left out")
    if len(sheet := sheet.with_rows(kept)) == 0:
        raise InvalidInputError(f"{sheet.name} has no results")
    rewards = read_numbers(sheet, [reward], (), ". Write a number, or remove the row", truths=True).values[:, 0]
    described = columns_like(sheet, columns.left_features, [user, item, reward, time])
    features = _features(sheet, described, columns.categories) if described else _exported_features(sheet)
    who, what = ([""] * len(sheet) if own is None else _ids(sheet, own) for own in (user, item))
    order = range(len(sheet)) if time is None else np.argsort(times_in(sheet, time), kind="stable").tolist()
    return [
        OldResult(who[row] or None, users.get(who[row], {}) | features[row], what[row], float(rewards[row]))
        for row in order
    ]


def _ids(sheet: Sheet, column: int) -> list[str]:
    sheet.check_saved(column)
    return list(map(unguarded, sheet.texts(column))) if sheet.separator else sheet.texts(column)


def _exported_features(sheet: Sheet) -> list[Flat]:
    if (column := sheet.find(_EXPORTED)) is None:
        return [{}] * len(sheet)
    try:
        return [checked_features(json.loads(text or "{}")) for text in sheet.texts(column)]
    except ValueError as error:
        raise InvalidInputError(f"{sheet.name}: {_EXPORTED!r} must hold features as JSON: {error}") from None


def _features(sheet: Sheet, columns: Sequence[int], categories: Sequence[str]) -> list[Flat]:
    """A column that is mostly numbers gives numbers. Any other gives text, or tags where it has bars."""
    values: dict[str, Sequence[object]] = {}
    for column in columns:
        sheet.check_saved(column)
        title, texts = sheet.header[column], sheet.texts(column)
        present = [cell for cell, text in zip(sheet.columns[column], texts) if folded(text) not in MISSING]
        if 2 * count_numbers(present) > len(present) and folded(title) not in map(folded, categories):
            values[title] = np.nan_to_num(
                read_numbers(sheet, [column], MISSING, _ADVICE, unit=None).values[:, 0]
            ).tolist()
        else:
            values[title] = [[tag.strip() for tag in text.split("|")] for text in texts]
    return [checked_features({title: own[row] for title, own in values.items()}) for row in range(len(sheet))]
