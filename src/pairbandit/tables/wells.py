"""Microplates: the names of their wells."""

import re
from string import ascii_uppercase

from pairbandit.errors import InvalidInputError

SHAPES = {24: (4, 6), 48: (6, 8), 96: (8, 12), 384: (16, 24), 1536: (32, 48)}
ROW_NAMES = [*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF")]
_WELL = re.compile(r"(?:(?P<tray>[Pp]?\d{1,2})[:\-])?(?P<row>[A-Za-z]{1,2})[\s:.\-_/]?0*(?P<column>[1-9]\d?)")


def well_names(wells: int) -> list[str]:
    """Row by row."""
    if wells not in SHAPES:
        raise InvalidInputError(f"a plate has {', '.join(map(str, SHAPES))} wells, not {wells!r}")
    height, width = SHAPES[wells]
    return [f"{row}{column}" for row in ROW_NAMES[:height] for column in range(1, width + 1)]


def well_name(text: str) -> str | None:
    """The usual spelling of a01, A:1, P1-A1 and the like, or None if the text is no well."""
    match = _WELL.fullmatch(text.strip())
    return match["row"].upper() + match["column"] if match and match["row"].upper() in ROW_NAMES else None


def tray_of(text: str) -> str:
    """The part before the well in a sampler's position, such as P1-A1, or ''."""
    match = _WELL.fullmatch(text.strip())
    return match["tray"].upper() if match and match["tray"] else ""


def well_at(row: str, column: str) -> str:
    """From a row's letter or its number from 1. What is no well is left for a message to show."""
    is_numbered = row.isdecimal() and 1 <= int(row) <= len(ROW_NAMES)
    return well_name(f"{ROW_NAMES[int(row) - 1] if is_numbered else row}{column}") or f"{row} {column}".strip()
