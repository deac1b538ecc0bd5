"""Turns one column of a table into features, by a rule that is fitted once and then applied to later items.

Rules are stored. One that lacks a key was made before the key existed, and must go on encoding as it did.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from pairbandit._text import counted
from pairbandit._types import Array
from pairbandit._warnings import warn
from pairbandit.tables.cells import Cell, as_text
from pairbandit.tables.layout import folded
from pairbandit.tables.molecules import count_lookalikes, holds_smiles, molecule_features, rdkit_version
from pairbandit.tables.numbers import MISSING, count_numbers, read_numbers
from pairbandit.tables.sequences import holds_sequences, sequence_features
from pairbandit.tables.several import holds_vectors, is_list, tags_in, vector_features
from pairbandit.tables.sheet import Sheet

#: A column has a feature for each level: this many at most, and fewer where so many items would take too much memory.
MAX_LEVELS, _MOST_LEVEL_CELLS = 5000, 10_000_000
#: A list of more molecules than `_LONG_LIST` keeps only so many descriptors as make `_MOST_DESCRIPTOR_CELLS`, but at
#: least `_FEWEST_DESCRIPTORS`. Molecules are encoded `_AT_ONCE` at a time.
_LONG_LIST, _MOST_DESCRIPTOR_CELLS, _FEWEST_DESCRIPTORS, _AT_ONCE = 50_000, 25_000_000, 24, 10_000
#: A column's "name", its "kind", and what that kind needs. Plain values, fit for JSON.
Rule = dict[str, Any]
_ADVICE = ". Correct or empty it, or name the column as a category or as one to ignore"
_FORMULA_ERROR = re.compile(r"#(?:DIV/0!|VALUE!|REF!|NUM!|NAME\?)")


def ignored(sheet: Sheet, column: int, reason: str) -> tuple[Rule, Array]:
    """Return the rule for a column that is left out, with its empty features."""
    return {"name": sheet.header[column], "kind": "ignored", "reason": reason}, np.empty((len(sheet), 0))


def fitted(sheet: Sheet, column: int, is_category: bool = False) -> tuple[Rule, Array]:
    """Work out a column's kind and fit its rule. Return the rule and the column's features."""
    sheet.check_saved(column)
    present = [cell for cell in sheet.columns[column] if _word(cell) not in MISSING]
    if not present:
        return ignored(sheet, column, "it is empty")
    kind = "category" if is_category else _kind(sheet.header[column], present)
    if kind not in ("category", "tags"):
        return fitted_measures(sheet, column, kind)
    counts = Counter(level for levels in _levels(kind, sheet, column) for level in levels)
    if not counts:
        return ignored(sheet, column, "it is empty")
    if max(counts.values()) == 1 and len(sheet) > 2 and kind == "category" and not is_category:
        return ignored(sheet, column, "a different text in each row")
    levels = sorted(
        level for level, _ in counts.most_common(min(MAX_LEVELS, max(_MOST_LEVEL_CELLS // len(sheet), 200)))
    )
    if len(levels) < len(counts):
        warn(
            f"{sheet.name}: {sheet.header[column]!r} has {len(counts):,} levels, "
            f"and only the {len(levels):,} commonest describe the items"
        )
    rule = {"name": sheet.header[column], "kind": kind, "levels": levels}
    return rule, applied(rule, sheet, column)


def fitted_measures(sheet: Sheet, column: int, kind: str) -> tuple[Rule, Array]:
    """Fit the rule for a column of numbers, SMILES, sequences or vectors. An empty cell gets the column's mean."""
    if kind == "smiles" and len(sheet) > _LONG_LIST:
        return _fitted_to_a_sample(sheet, column)
    rule: Rule = {"name": sheet.header[column], "kind": kind}
    if kind in ("number", "smiles"):
        rule["absent"] = sum(_word(cell) == "none" for cell in sheet.columns[column])
    if kind == "number":
        numbers = read_numbers(sheet, [column], MISSING, _ADVICE, unit=None, zeros=["none"])
        rule["unit"], raw = numbers.unit, numbers.values
    elif kind == "smiles":
        raw = molecule_features(sheet, column, chirality=True, none_is_level=True)
        rule |= {"chirality": True, "rdkit": rdkit_version(), "alike": count_lookalikes(sheet.texts(column), raw)}
    else:
        raw = _measures(rule, sheet, column)
        rule |= {"length": raw.shape[1]} if kind == "vector" else {}
    highest, lowest = np.fmax.reduce(raw), np.fmin.reduce(raw)
    # Most of a molecule's or a sequence's features are the same throughout a list.
    kept = np.flatnonzero(highest > lowest if kind in ("smiles", "sequence") else ~np.isnan(highest))
    rule |= {"kept": kept.tolist(), "fill": np.nanmean(raw[:, kept], axis=0).tolist()}
    rule |= {"missing": int(np.isnan(raw).all(axis=1).sum()), "constant": not (highest > lowest).any()}
    return rule, _filled(rule, raw)


def _fitted_to_a_sample(sheet: Sheet, column: int) -> tuple[Rule, Array]:
    """Fit the rule for a long list of molecules. It keeps the descriptors, and the fingerprint's most even bits."""
    rows = np.sort(np.random.default_rng(0).choice(len(sheet), _AT_ONCE, replace=False))
    rule, sample = fitted_measures(sheet.with_rows(rows.tolist()), column, "smiles")
    most = max(_MOST_DESCRIPTOR_CELLS // len(sheet), _FEWEST_DESCRIPTORS)
    kept = np.sort(np.argsort(-np.where(sample.max(axis=0) > 1, 1.0, sample.var(axis=0)), kind="stable")[:most])
    rule |= {key: np.array(rule[key])[kept].tolist() for key in ("kept", "fill")} | {"alike": 0, "missing": 0}
    return rule, applied(rule, sheet, column)


def applied(rule: Rule, sheet: Sheet, column: int) -> Array:
    """Encode a column by a rule that is already fitted."""
    sheet.check_saved(column)
    if rule["kind"] in ("category", "tags"):  # a level not seen before is like none of the others
        places = {level: place for place, level in enumerate(rule["levels"])}
        features = np.zeros((len(sheet), len(places)), bool)
        for row, levels in enumerate(_levels(rule["kind"], sheet, column)):
            features[row, [places[level] for level in levels if level in places]] = True
        return features
    if rule["kind"] == "smiles" and len(sheet) > _AT_ONCE:
        parts = np.array_split(np.arange(len(sheet)), len(sheet) // _AT_ONCE + 1)
        return np.vstack([applied(rule, sheet.with_rows(rows.tolist()), column) for rows in parts])
    raw = _measures(rule, sheet, column)
    if "rdkit" in rule and rule["rdkit"] != rdkit_version():
        warn(
            f"{sheet.name}: the earlier items' {rule['name']!r} was encoded by RDKit {rule['rdkit']}, and these by "
            f"{rdkit_version()}, whose descriptors may differ; to keep one definition, install rdkit=={rule['rdkit']}"
        )
    return _filled(rule, raw)


def described(rule: Rule) -> str:
    """Say in words how a rule reads its column."""
    kind = rule["kind"]
    if kind == "ignored":
        return f"ignored: {rule['reason']}"
    if kind == "category":
        return f"a category with {counted(len(rule['levels']), 'level')}"
    if kind == "tags":
        return f"tags, of {counted(len(rule['levels']), 'kind')}"
    parts = [
        {
            "number": f"numbers in {rule['unit']}" if rule.get("unit") else "numbers",
            "smiles": f"SMILES, as {len(rule['kept'])} descriptors",
            "sequence": f"sequences, as {counted(len(rule['kept']), 'feature')} of length and composition",
            "vector": f"lists of {counted(len(rule['kept']), 'number')}",
        }[kind]
    ]
    if "rdkit" in rule:
        parts[0] += f" from RDKit {rule['rdkit']}"
    if rule["constant"]:
        parts.append("all the same")
    if rule.get("absent"):
        parts.append("with 'none' as " + ("0" if kind == "number" else "a level of its own"))
    if rule["missing"]:
        parts.append(f"with the mean in {counted(rule['missing'], 'empty cell')}")
    if rule.get("alike"):
        parts.append(f"though {rule['alike']} different molecules have the same descriptors as another")
    return ", ".join(parts)


def _word(cell: Cell) -> str | None:
    return folded(cell) if isinstance(cell, str) else None


def _kind(title: str, present: Sequence[Cell]) -> str:
    """Guess a column's kind from its header and its filled cells."""
    if 2 * sum(map(is_list, present)) > len(present):
        return "vector" if holds_vectors(present) else "tags"
    texts = list(map(as_text, present))
    if 2 * (count_numbers(present) + sum(bool(_FORMULA_ERROR.fullmatch(text)) for text in texts)) >= len(present):
        return "number"
    if holds_smiles(title, texts):
        return "smiles"
    if holds_sequences(title, texts):
        return "sequence"
    tags = [tags_in(text) for text in texts]
    recurring = len({_level(tag) for row in tags for tag in row}) < sum(map(len, tags))
    several = sum(len(row) > 1 for row in tags)
    # A name or a note may hold a bar too, but seldom, and its parts do not recur.
    return "tags" if several and (recurring or 3 * several >= len(texts)) else "category"


def _levels(kind: str, sheet: Sheet, column: int) -> list[list[str]]:
    if kind == "category":
        return [[_level(text)] for text in sheet.texts(column)]
    return [[_level(tag) for tag in tags_in(cell)] for cell in sheet.columns[column]]


def _level(text: str) -> str:
    return folded(unicodedata.normalize("NFKC", text)).removesuffix(".")


def _measures(rule: Rule, sheet: Sheet, column: int) -> Array:
    """Compute a column's real-valued features, with NaN for empty cells, before any are dropped or filled in."""
    knows_none = "absent" in rule
    if rule["kind"] == "smiles":
        return molecule_features(sheet, column, rule.get("chirality", False), knows_none)
    if rule["kind"] == "sequence":
        return sequence_features(sheet, column)
    if rule["kind"] == "vector":
        return vector_features(sheet, column, rule.get("length"))
    zeros = ["none"] if knows_none else []
    return read_numbers(sheet, [column], MISSING, _ADVICE, unit=rule.get("unit", ""), zeros=zeros).values


def _filled(rule: Rule, raw: Array) -> Array:
    """Keep the features that the rule kept, and put its means in place of NaN."""
    values = raw[:, rule["kept"]]
    return np.where(np.isnan(values), rule["fill"], values)
