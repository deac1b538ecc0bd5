"""A column of SMILES, as descriptors and a fingerprint from RDKit."""

import re
from collections.abc import Sequence

import numpy as np

from pairbandit._text import first_few
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError, MissingExtraError
from pairbandit.tables.numbers import BLANKS
from pairbandit.tables.sheet import Sheet, folded

# Stored encodings refer to these by position, so the list and the fingerprint's settings are fixed.
_DESCRIPTORS = (
    "MolWt", "MolLogP", "MolMR", "TPSA", "NumHDonors", "NumHAcceptors", "NumRotatableBonds", "RingCount",
    "NumAromaticRings", "NumAromaticHeterocycles", "FractionCSP3", "HeavyAtomCount", "NumHeteroatoms",
)  # fmt: skip
_MORGAN_BITS = 512
_SMILES = re.compile(r"(?:Cl|Br|\[[^\]]+\]|[BCNOPSFIbcnops\d()=#@+\-/\\.%])+")


def holds_smiles(title: str, texts: Sequence[str]) -> bool:
    """Whether the header says so, or nearly every cell is spelt like a molecule and some have a ring or a branch."""
    if "smiles" in folded(title):
        return True
    spelt = [text for text in texts if _SMILES.fullmatch(text)]
    structured = [text for text in spelt if re.search(r"c1.*c.*1|C1.*C.*1|\(=O\)|\(C\)", text)]
    return len(spelt) >= 0.9 * len(texts) and len(structured) >= 0.3 * len(texts)


def molecule_features(sheet: Sheet, column: int) -> Array:
    """A row for each cell, of NaN where the cell is empty."""
    try:
        from rdkit import Chem, rdBase
        from rdkit.Chem import Descriptors, rdFingerprintGenerator
    except ImportError:
        purpose = f"Unless it is ignored, the SMILES column {sheet.header[column]!r}"
        raise MissingExtraError.naming("chem", purpose) from None

    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=_MORGAN_BITS)
    features = np.full((len(sheet), len(_DESCRIPTORS) + _MORGAN_BITS), np.nan)
    unread = []
    with rdBase.BlockLogs():
        for row, text in enumerate(sheet.texts(column)):
            if folded(text) in BLANKS:
                continue
            molecule = Chem.MolFromSmiles(text)
            if molecule is None:
                unread.append(sheet.cell_at(row, column))
                continue
            features[row, : len(_DESCRIPTORS)] = [getattr(Descriptors, name)(molecule) for name in _DESCRIPTORS]
            features[row, len(_DESCRIPTORS) :] = morgan.GetFingerprintAsNumPy(molecule)
    if unread:
        raise InvalidInputError(f"{sheet.name}: not a valid SMILES string: {first_few(unread)}")
    return features
