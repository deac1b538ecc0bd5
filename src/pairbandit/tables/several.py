"""Cells that hold several values: a vector such as an embedding, or tags such as 'Action|Comedy'."""

import re
from collections.abc import Sequence

import numpy as np

from pairbandit._checks import LARGEST_VALUE
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError
from pairbandit.tables.cells import Cell, Listed, as_text
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import MISSING
from pairbandit.tables.sheet import Sheet

#: Lists as Python and NumPy print them, which is how they appear once a DataFrame is saved as CSV.
_PRINTED_NUMBERS = re.compile(r"\[(?:[\s,\d.eE+-]|nan)*\]")
_PRINTED_WORDS = re.compile(r"""\[(?:\s*(?:'[^']*'|"[^"]*"),?)+\]""")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")


def is_list(cell: Cell) -> bool:
    return _entries(cell) is not None


def holds_vectors(cells: Sequence[Cell]) -> bool:
    """Whether these lists are of numbers. Lists of whole numbers that differ in length are tags."""
    vectors = [_vector(cell) for cell in cells if is_list(cell)]
    filled = [vector for vector in vectors if vector is not None and len(vector)]
    if 2 * len(filled) <= sum(vector is None or len(vector) > 0 for vector in vectors):
        return any(isinstance(cell, str) and "..." in cell for cell in cells)  # to be refused as cut short
    return len(set(map(len, filled))) == 1 or any((vector != np.round(vector)).any() for vector in filled)


def vector_features(sheet: Sheet, column: int, length: int | None) -> Array:
    """Return each cell's vector as a row, of NaN where the cell is empty. By default the first sets the `length`."""
    vectors = {}
    for row, cell in enumerate(sheet.columns[column]):
        vector = np.empty(0) if isinstance(cell, str) and folded(cell) in MISSING else _vector(cell)
        if vector is not None and len(vector) == 0:
            continue
        if vector is None:
            cut = isinstance(cell, str) and "..." in cell
            fault = "was cut short with '...' when it was saved" if cut else "is not a list of numbers"
        elif len(vector) != (length := length or len(vector)):
            fault = f"has {len(vector)} numbers where the others have {length}"
        elif (np.abs(vector) > LARGEST_VALUE).any():
            fault = "holds a number that is too large"
        else:
            vectors[row] = vector
            continue
        raise InvalidInputError(
            f"{sheet.name}: the cell in row {sheet.row_numbers[row]}, column {sheet.header[column]!r} {fault}; "
            "correct or empty it, or ignore the column"
        )
    features = np.full((len(sheet), length or 0), np.nan)
    for row, vector in vectors.items():
        features[row] = vector
    return features


def tags_in(cell: Cell) -> list[str]:
    entries = _entries(cell)
    parts = as_text(cell).split("|") if entries is None else map(str, entries)
    return [part.strip() for part in parts if part.strip()]


def _entries(cell: Cell) -> Sequence[object] | Array | None:
    if isinstance(cell, Listed):
        return cell.values
    if isinstance(cell, str) and _PRINTED_NUMBERS.fullmatch(cell):
        return cell[1:-1].replace(",", " ").split()
    if isinstance(cell, str) and _PRINTED_WORDS.fullmatch(cell):
        return [single or double for single, double in _QUOTED.findall(cell)]
    return None


def _vector(cell: Cell) -> Array | None:
    if (entries := _entries(cell)) is None:
        return None
    try:
        return np.asarray(entries, float).ravel()
    except (TypeError, ValueError):
        return None
