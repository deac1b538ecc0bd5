"""Drawings of the levels that have a SMILES."""

import base64
from functools import lru_cache
from importlib.util import find_spec
from typing import NamedTuple

from pairbandit.report.words import noun
from pairbandit.searchspace.factors import Factor
from pairbandit.searchspace.space import Space
from pairbandit.tables.layout import folded
from pairbandit.tables.molecules import holds_smiles

_MOST_DRAWN, _LONGEST_SMILES = 48, 500


class Structure(NamedTuple):
    level: str
    smiles: str
    picture: str


class Gallery(NamedTuple):
    """The drawings of one factor's levels. `levels` counts all of them, including any that are not drawn."""

    factor: str
    structures: list[Structure]
    levels: int


def can_draw() -> bool:
    return find_spec("rdkit") is not None


def smiles_column(factor: Factor) -> str | None:
    """Find a factor's column of SMILES, if it has one.

    Among several, such as a substrate's and its product's, the one that is named after the factor is preferred.
    """
    sample = factor.cells[:200]
    titles = [title for title in sample[0] if holds_smiles(title, [cells.get(title, "") for cells in sample])]
    return min(titles, key=lambda title: not folded(title).startswith(folded(noun(factor))), default=None)


def structure_of(factor: Factor, column: str | None, row: int) -> Structure | None:
    smiles = factor.cells[row].get(column, "") if column else ""
    picture = _picture(smiles) if 0 < len(smiles) <= _LONGEST_SMILES and can_draw() else None
    return Structure(factor.ids[row], smiles, picture) if picture else None


def galleries(space: Space, orders: list[list[int]]) -> list[Gallery]:
    """Draw a gallery for each factor that has SMILES. `orders` has each factor's levels, best first."""
    found = []
    for factor, order in zip(space.factors, orders[: 1 if space.symmetric else None]):
        if column := smiles_column(factor):
            drawn = (structure_of(factor, column, row) for row in order[:_MOST_DRAWN])
            found.append(Gallery(factor.name, list(filter(None, drawn)), len(order)))
    return found


@lru_cache(maxsize=1024)
def _picture(smiles: str) -> str | None:
    from rdkit import Chem, rdBase
    from rdkit.Chem.Draw import rdMolDraw2D

    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles)
    if molecule is None:
        return None
    drawing = rdMolDraw2D.MolDraw2DSVG(220, 150)
    options = drawing.drawOptions()
    options.clearBackground, options.bondLineWidth, options.fixedBondLength = False, 1.4, 26
    options.useAvalonAtomPalette()  # the usual one has a yellow sulfur and a cyan fluorine, which hardly print
    rdMolDraw2D.PrepareAndDrawMolecule(drawing, molecule)
    drawing.FinishDrawing()
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.GetDrawingText().encode()).decode()
