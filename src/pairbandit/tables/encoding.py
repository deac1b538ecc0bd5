"""Turns a table of items into ids and feature vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pairbandit._stored import Stored
from pairbandit._types import Array
from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError, MissingExtraError, TooLargeError
from pairbandit.tables import rules
from pairbandit.tables.cells import ID_HEADERS, MAX_CELLS
from pairbandit.tables.id_column import find_id_column, is_row_index, read_ids
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import without_margins
from pairbandit.tables.molecules import holds_smiles
from pairbandit.tables.rules import Rule
from pairbandit.tables.sheet import Sheet, read_sheet

MAX_FEATURES = 10_000


class Encoding(Stored):
    """How a table's columns became features. Pass it as `like=` to put later items in the same space."""

    def __init__(self, id_column: str, rules: list[Rule]) -> None:
        self.id_column = id_column
        self.rules = rules

    def describe(self) -> dict[str, str]:
        """Say how each column was understood, by the column's name."""
        meanings = {rule["name"]: rules.described(rule) for rule in self.rules}
        also = meanings.pop(self.id_column, None)
        return {self.id_column: f"the ids, and {also}" if also else "the ids"} | meanings

    @property
    def rules_in_use(self) -> list[Rule]:
        return [rule for rule in self.rules if rule["kind"] != "ignored"]


def encode_items(
    source: Any,
    like: Encoding | None,
    id_column: str | None,
    ignore: Sequence[str],
    categories: Sequence[str],
    sheet_name: str | None = None,
) -> tuple[list[str], Array, Encoding]:
    return encode_sheet(*list_sheet(source, like, id_column, sheet_name), like, ignore, categories)


def list_sheet(source: Any, like: Encoding | None, id_column: str | None, sheet_name: str | None) -> tuple[Sheet, int]:
    """Read a list of items. Return its table, without any row of units or footer, and its column of ids."""
    named = id_column or (like.id_column if like else None)
    names = [named] if named else []
    sheet = read_sheet(source, [*ID_HEADERS, *names], sheet_name)
    if len(sheet) == 0:
        raise InvalidInputError(f"{sheet.name} has a header but no items")
    sheet = without_margins(sheet, sheet.find(*names, "id") or 0)
    features = [rule["name"] for rule in like.rules_in_use] if like else []
    return sheet, sheet.require(id_column) if id_column else find_id_column(sheet, named, features)


def encode_sheet(
    sheet: Sheet, key: int, like: Encoding | None, ignore: Sequence[str], categories: Sequence[str]
) -> tuple[list[str], Array, Encoding]:
    """Return the ids in the column `key`, the items' features, and the encoding: `like`, or else a new one."""
    ids = read_ids(sheet, key)
    if like is None:
        fitted = _fitted(sheet, key, ignore, categories)
        like, blocks = Encoding(sheet.header[key], [rule for rule, _ in fitted]), [block for _, block in fitted]
    else:
        earlier, in_use = like.rules_in_use, [sheet.header[key], *(rule["name"] for rule in like.rules)]
        features = [rule["name"] for rule in earlier]
        columns = [key if name == like.id_column else sheet.require(name, in_use) for name in features]
        blocks = [rules.applied(rule, sheet, column) for rule, column in zip(earlier, columns)]
    _check_size(sheet, sum(block.shape[1] for block in blocks))
    return ids, np.hstack([np.empty((len(sheet), 0)), *blocks]), like


def _fitted(sheet: Sheet, key: int, ignore: Sequence[str], categories: Sequence[str]) -> list[tuple[Rule, Array]]:
    ignored, labels = (
        {sheet.require(name, [sheet.header[key]]) for name in _listed(names)} for names in (ignore, categories)
    )
    columns = [column for column, title in enumerate(sheet.header) if column != key and title]
    _check_size(sheet, len(set(columns) - ignored))
    fitted = [] if key in ignored | labels else _ids_as_molecules(sheet, key)
    for column in columns:
        if column in ignored:
            fitted.append(rules.ignored(sheet, column, "as asked"))
        elif column not in labels and is_row_index(sheet, column):
            fitted.append(rules.ignored(sheet, column, "it numbers the rows"))
        else:
            fitted.append(rules.fitted(sheet, column, column in labels))
    return fitted


def _ids_as_molecules(sheet: Sheet, key: int) -> list[tuple[Rule, Array]]:
    """Fit descriptors to ids that are SMILES. If that fails, warn and keep them as plain ids.

    Invalid SMILES are an error only under a header that says SMILES.
    """
    if not holds_smiles(sheet.header[key], sheet.texts(key)):
        return []
    try:
        return [rules.fitted_measures(sheet, key, "smiles")]
    except (MissingExtraError, InvalidInputError) as error:
        if isinstance(error, InvalidInputError) and "smiles" in folded(sheet.header[key]):
            raise
        warn(f"the ids look like SMILES, but give no descriptors. {error}")
        return []


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _check_size(sheet: Sheet, features: int) -> None:
    if features > MAX_FEATURES or features * len(sheet) > MAX_CELLS:
        raise TooLargeError(
            f"{sheet.name} gives {features:,} features for {len(sheet):,} items, past the limit of "
            f"{MAX_FEATURES:,} features or {MAX_CELLS:,} values; ignore some columns"
        )


def encoded_columns(sheet: Sheet, columns: Sequence[int], categories: Sequence[str]) -> Array:
    """Encode some columns as features, with a row for each row of the sheet."""
    labels = {sheet.require(name) for name in _listed(categories)}
    _check_size(sheet, len(columns))
    fitted = [rules.fitted(sheet, column, column in labels) for column in columns]
    for rule, _ in fitted:
        if rule["kind"] == "ignored":
            warn(f"{sheet.name}: the column {rule['name']!r} was {rules.described(rule)}")
    _check_size(sheet, sum(block.shape[1] for _, block in fitted))
    return np.hstack([np.empty((len(sheet), 0)), *(block for _, block in fitted)])
