"""Reading the column of a log that lists the items on offer."""

import json
import re
from contextlib import suppress

import numpy as np

from pairbandit._types import Array
from pairbandit.errors import InvalidInputError
from pairbandit.tables.cells import as_text
from pairbandit.tables.ids import IdIndex
from pairbandit.tables.sheet import Sheet


def read_offers(
    sheet: Sheet, column: int, right: IdIndex, shown: Array, places: Array
) -> tuple[Array, list[Array | None]]:
    """Return each row's offer as a position in a list of the distinct offers, and that list.

    An offer is the sorted columns of its items. An empty cell means that everything was on offer, and gives None.
    """
    numbers: dict[str, int] = {}
    which = np.array([numbers.setdefault(text, len(numbers)) for text in sheet.texts(column)])
    offers: list[Array | None] = []
    found: dict[str, int] = {}
    order = np.argsort(which, kind="stable")
    for text, rows in zip(numbers, np.split(order, np.flatnonzero(np.diff(which[order])) + 1)):
        names = listed_ids(text, right)
        if new := list(set(names) - found.keys()):
            found |= zip(new, right.rows(new, sheet, [sheet.row_numbers[rows[0]]] * len(new)).tolist())
        offer = np.unique(np.array([found[name] for name in names], np.int64))
        for row in rows[~np.isin(shown[rows], offer) | (places[rows] >= len(offer))][:1] if text else ():
            raise InvalidInputError(
                f"{sheet.name}, row {sheet.row_numbers[row]}: {right.ids[shown[row]]!r} cannot have been shown in "
                f"place {places[row] + 1} if only the items in {sheet.header[column]!r} were on offer"
            )
        offers.append(offer if text else None)
    return which, offers


def listed_ids(text: str, known: IdIndex | None = None) -> list[str]:
    """Split a cell into ids. It is a JSON or Python list, or ids separated by bars, semicolons, commas or spaces."""
    if known and known.find(text) is not None:
        return [text]
    if text.startswith("["):
        with suppress(ValueError):
            return [as_text(part) for part in json.loads(text)]
        if quoted := re.findall(r"'([^']*)'", text):
            return quoted
        text = text.strip("[]")
    separator = next((mark for mark in "|;," if mark in text), None)
    return [part.strip() for part in text.split(separator) if part.strip()]
