"""Turns a column of protein or nucleotide sequences into features: their length and composition."""

import re
from collections.abc import Sequence

import numpy as np

from pairbandit._text import first_few
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import MISSING
from pairbandit.tables.sheet import Sheet

# Stored encodings refer to these by position.
_RESIDUES = "ACDEFGHIKLMNPQRSTVWYU"
_SEQUENCE = re.compile(rf"[{_RESIDUES}XBZO*-]+")
_TITLE = re.compile(r"seq|peptide|cdr")


def holds_sequences(title: str, texts: Sequence[str]) -> bool:
    """Whether nearly every cell is spelt like a sequence. Short ones could be words, so the header must agree."""
    titled = _TITLE.search(folded(title)) is not None
    spelt = [text for text in (map(_letters, texts) if titled else texts) if _SEQUENCE.fullmatch(text)]
    return len(spelt) >= 0.9 * len(texts) and bool(np.median([len(text) for text in spelt]) >= (3 if titled else 15))


def sequence_features(sheet: Sheet, column: int) -> Array:
    """Return each sequence's length and its share of each residue, or NaN where the cell is empty."""
    features = np.full((len(sheet), 1 + len(_RESIDUES)), np.nan)
    unread = []
    for row, text in enumerate(sheet.texts(column)):
        if folded(text) in MISSING:
            continue
        residues = re.sub(r"[*-]", "", _letters(text))  # without stops and the gaps of an alignment
        if _SEQUENCE.fullmatch(residues):
            features[row] = [len(residues), *(residues.count(residue) / len(residues) for residue in _RESIDUES)]
        else:
            unread.append(f"row {sheet.row_numbers[row]}")
    if unread:
        raise InvalidInputError(
            f"{sheet.name}, column {sheet.header[column]!r}: not a sequence of one-letter codes: {first_few(unread)}. "
            "Correct or empty it, or name the column as a category or as one to ignore"
        )
    return features


def _letters(text: str) -> str:
    return "".join(text.split()).upper()
