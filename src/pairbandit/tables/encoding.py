"""From a table of items to ids and feature vectors."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from pairbandit._stored import Stored
from pairbandit._text import counted
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.tables.cells import ID_HEADERS, MAX_CELLS
from pairbandit.tables.molecules import holds_smiles, molecule_features
from pairbandit.tables.numbers import BLANKS, FAILURES, is_number, number_column
from pairbandit.tables.sheet import Sheet, folded, read_sheet

MAX_FEATURES = 10_000
MAX_LEVELS = 200
_MISSING = BLANKS | FAILURES
#: How one column is read: its "name", its "kind", and what that kind needs. Plain values, fit for JSON.
Rule = dict[str, Any]


class Encoding(Stored):
    """How a table's columns became features. Pass it as `like=` to put later items in the same space."""

    def __init__(self, id_column: str, rules: list[Rule]) -> None:
        self._id_column = id_column
        self._rules = rules

    def describe(self) -> dict[str, str]:
        """Each column's name, with how it was understood."""
        return {self._id_column: "the ids"} | {rule["name"]: _described(rule) for rule in self._rules}


def encode_items(
    source: Any,
    like: Encoding | None,
    id_column: str | None,
    ignore: Sequence[str],
    categories: Sequence[str],
) -> tuple[list[str], Array, Encoding]:
    named = id_column or (like._id_column if like else None)
    sheet = read_sheet(source, [*ID_HEADERS, *([named] if named else [])])
    if len(sheet) == 0:
        raise InvalidInputError(f"{sheet.name} has a header but no items")
    key = sheet.require(id_column) if id_column else _id_column(sheet, named)
    ids = _ids(sheet, key)
    if like is None:
        ignored, labels = ({sheet.require(name) for name in _listed(names)} for names in (ignore, categories))
        columns = [column for column, title in enumerate(sheet.header) if column != key and title]
        _check_size(sheet, len(set(columns) - ignored))
        fitted = [_fitted(sheet, column, column in ignored, column in labels) for column in columns]
        like, blocks = (
            Encoding(sheet.header[key], [rule for rule, _ in fitted]),
            [block for _, block in fitted],
        )
    else:
        rules = [rule for rule in like._rules if rule["kind"] != "ignored"]
        blocks = [_applied(rule, _raw(rule["kind"], sheet, sheet.require(rule["name"]))) for rule in rules]
    _check_size(sheet, sum(block.shape[1] for block in blocks))
    return ids, np.hstack([np.empty((len(sheet), 0)), *blocks]), like


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _check_size(sheet: Sheet, features: int) -> None:
    if features > MAX_FEATURES or features * len(sheet) > MAX_CELLS:
        raise TooLargeError(
            f"{sheet.name} gives {features:,} features for {len(sheet):,} items, past the limit of "
            f"{MAX_FEATURES:,} features or {MAX_CELLS:,} values; ignore some columns"
        )


def _id_column(sheet: Sheet, earlier: str | None) -> int:
    """The column named like one, or else the first, provided that it does not hold measurements."""
    column = sheet.find(*([earlier] if earlier else []), "id")
    if column is not None:
        return column
    row_numbers = [[str(number + first) for number in range(len(sheet))] for first in (0, 1)]
    column = int(sheet.header[0] == "" and len(sheet.header) > 1 and sheet.texts(0) in row_numbers)
    if column and all(map(is_number, sheet.columns[1])):
        column = 0
    titles = sheet.header[column + 1 :]
    counting = [[str(number + first) for number in range(len(titles))] for first in (0, 1)]
    numbered = titles in counting and len(titles) > 2  # fewer could well be an item's values
    if any(map(is_number, titles)) and not numbered and folded(sheet.header[0]) not in ("", *ID_HEADERS):
        raise InvalidInputError(
            f"{sheet.name} seems to have no header: its first row holds numbers; add one, with 'id' above the ids"
        )
    texts = sheet.texts(column)
    if all(map(is_number, texts)) and not all(text.isdigit() for text in texts):
        named = sheet.find(*ID_HEADERS)
        if named is None:
            raise InvalidInputError(
                f"{sheet.name} has no column named 'id', and its first column, {sheet.header[column]!r}, "
                "holds measurements; add a column of ids, or name the id column"
            )
        return named
    return column


def _ids(sheet: Sheet, column: int) -> list[str]:
    rows: dict[str, int] = {}
    for index, (text, row) in enumerate(zip(sheet.texts(column), sheet.row_numbers)):
        if text == "":
            raise InvalidInputError(f"{sheet.name}, row {row}: there is no id in column {sheet.header[column]!r}")
        if text in rows:
            raise InvalidInputError(f"{sheet.name}: the id {text!r} is in both row {rows[text]} and row {row}")
        if _is_footer(sheet, column, index, text):
            raise InvalidInputError(f"{sheet.name}, row {row}: {text!r} looks like a note or a total; remove it")
        rows[text] = row
    return list(rows)


def _is_footer(sheet: Sheet, column: int, index: int, text: str) -> bool:
    if index == 0 or index < len(sheet) - 3:
        return False
    alone = len(sheet.header) > 1 and sum(cells[index] != "" for cells in sheet.columns) == 1
    set_apart = sheet.row_numbers[index] > sheet.row_numbers[index - 1] + 1
    is_total = folded(text).rstrip(":") in ("total", "sum", "mean", "average", "grand total")
    is_rule = len(text) > 2 and not any(map(str.isalnum, text))
    return is_total or (alone and (is_rule or ((set_apart or text.startswith("#")) and " " in text)))


def _fitted(sheet: Sheet, column: int, ignored: bool, is_category: bool) -> tuple[Rule, Array]:
    """A column's rule, and the features that it gives."""
    name = sheet.header[column]
    present = [text for text in sheet.texts(column) if folded(text) not in _MISSING]
    rule: Rule = {"name": name, "kind": "ignored"}
    nothing = np.empty((len(sheet), 0))
    if ignored or not present:
        return rule | {"reason": "as asked" if ignored else "it is empty"}, nothing
    numeric = 2 * sum(map(is_number, present)) >= len(present)
    kind = (
        "category" if is_category else "number" if numeric else "smiles" if holds_smiles(name, present) else "category"
    )
    raw = _raw(kind, sheet, column)
    if kind == "category":
        counts = Counter(raw.tolist())
        if len(counts) == len(sheet) > 2 and not is_category:
            return rule | {"reason": "a different text in each row"}, nothing
        rule |= {"kind": kind, "levels": sorted(level for level, _ in counts.most_common(MAX_LEVELS))}
    else:
        kept = np.flatnonzero(np.nanmax(raw, axis=0) > np.nanmin(raw, axis=0)) if kind == "smiles" else [0]
        rule |= {
            "kind": kind,
            "kept": list(map(int, kept)),
            "fill": np.nanmean(raw[:, kept], axis=0).tolist(),
        }
        rule |= {"missing": len(sheet) - len(present), "constant": bool(np.nanmax(raw) == np.nanmin(raw))}
    return rule, _applied(rule, raw)


def _raw(kind: str, sheet: Sheet, column: int) -> Array:
    if kind == "category":
        return np.array([_level(text) for text in sheet.texts(column)], dtype=object)
    if kind == "smiles":
        return molecule_features(sheet, column)
    advice = ". Correct or empty it, or name the column as a category or as one to ignore"
    return number_column(sheet, column, _MISSING, advice)[:, None]


def _level(text: str) -> str:
    return folded(unicodedata.normalize("NFKC", text)).removesuffix(".")


def _applied(rule: Rule, raw: Array) -> Array:
    if rule["kind"] == "category":  # a level not seen before is like none of the others
        return raw[:, None] == np.array(rule["levels"], dtype=object)
    values = raw[:, rule["kept"]]
    return np.where(np.isnan(values), rule["fill"], values)


def _described(rule: Rule) -> str:
    if rule["kind"] == "ignored":
        return f"ignored: {rule['reason']}"
    if rule["kind"] == "category":
        return f"a category with {counted(len(rule['levels']), 'level')}"
    what = f"SMILES, as {len(rule['kept'])} descriptors" if rule["kind"] == "smiles" else "numbers"
    gaps = f", with the mean in {counted(rule['missing'], 'empty cell')}" if rule["missing"] else ""
    return what + (", all the same" if rule["constant"] else "") + gaps
