"""Turns a column of SMILES into RDKit's descriptors and a Morgan fingerprint."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pairbandit._text import first_few
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError, MissingExtraError
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import BLANKS
from pairbandit.tables.sheet import Sheet

# Stored encodings refer to these by position, so the list and the fingerprint's size and radius are fixed.
_DESCRIPTORS = (
    "MolWt", "MolLogP", "MolMR", "TPSA", "NumHDonors", "NumHAcceptors", "NumRotatableBonds", "RingCount",
    "NumAromaticRings", "NumAromaticHeterocycles", "FractionCSP3", "HeavyAtomCount", "NumHeteroatoms",
)  # fmt: skip
_MORGAN_BITS = 512
_SMILES = re.compile(r"(?:Cl|Br|\[[^\]]+\]|[BCNOPSFIbcnops\d()=#@+\-/\\.% ])+")
_RING_OR_BRANCH = re.compile(r"c1.*c.*1|C1.*C.*1|\(=O\)|\(C\)")
_EXTENSION = re.compile(r"\s+\|.*\|$")  # a CXSMILES extension, the only thing that may follow a space


def is_structure(text: str) -> bool:
    return bool(_SMILES.fullmatch(text) and _RING_OR_BRANCH.search(text))


def holds_smiles(title: str, texts: Sequence[str]) -> bool:
    """Whether the header says so, or nearly every cell is spelt like a molecule and some have a ring or a branch."""
    if "smiles" in folded(title):
        return True
    spelt = [text for text in texts if _SMILES.fullmatch(text)]
    return len(spelt) >= 0.9 * len(texts) and sum(map(is_structure, spelt)) >= 0.3 * len(texts)


def rdkit_version() -> str:
    from rdkit import rdBase

    return str(rdBase.rdkitVersion)


def molecule_features(sheet: Sheet, column: int, chirality: bool, none_is_level: bool) -> Array:
    """Return a row of features for each cell, of NaN where the cell is empty.

    With `none_is_level`, the word 'none' gives 0 for every feature but the last, which is 1 only for that word.
    """
    try:
        from rdkit import Chem, rdBase
        from rdkit.Chem import Descriptors, rdFingerprintGenerator
    except ImportError:
        purpose = f"Unless it is ignored, the SMILES column {sheet.header[column]!r}"
        raise MissingExtraError.naming("chem", purpose) from None

    _check_unbroken(sheet, column)
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=_MORGAN_BITS, includeChirality=chirality)
    width = len(_DESCRIPTORS) + _MORGAN_BITS
    features = np.full((len(sheet), width + 1), np.nan)
    unread = []
    with rdBase.BlockLogs():
        for row, text in enumerate(sheet.texts(column)):
            if none_is_level and folded(text) == "none":
                features[row] = [0] * width + [1]
            if folded(text) in BLANKS:
                continue
            molecule = Chem.MolFromSmiles(text)
            if molecule is None:
                unread.append(sheet.cell_at(row, column))
                continue
            descriptors = [getattr(Descriptors, name)(molecule) for name in _DESCRIPTORS]
            features[row] = np.concatenate([descriptors, morgan.GetFingerprintAsNumPy(molecule), [0]])
    if unread:
        raise InvalidInputError(
            f"{sheet.name}: not a valid SMILES string: {first_few(unread)}. Correct or empty it, or ignore the column"
        )
    return features


def count_lookalikes(texts: Sequence[str], features: Array) -> int:
    """Count the different molecules that have the same features as another, as some stereoisomers do."""
    from rdkit import Chem

    spellings = defaultdict(set)
    for text, row in zip(texts, features):
        if folded(text) not in BLANKS:
            spellings[row.round(6).tobytes()].add(text)
    sizes = [len(set(map(Chem.CanonSmiles, group))) for group in spellings.values() if len(group) > 1]
    return sum(size for size in sizes if size > 1)


def _check_unbroken(sheet: Sheet, column: int) -> None:
    """Refuse a SMILES string with a space in it, since RDKit would take what follows as the molecule's name."""
    broken = [
        sheet.cell_at(row, column)
        for row, text in enumerate(sheet.texts(column))
        if len(_EXTENSION.sub("", text).split()) > 1
    ]
    if broken:
        raise InvalidInputError(
            f"{sheet.name}: a space cuts a SMILES string short: {first_few(broken)}. "
            "Take the space out, and put any name in a column of its own"
        )
