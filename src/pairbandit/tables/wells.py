"""Microplates: the names of their wells."""

import re
from collections.abc import Collection
from string import ascii_uppercase

from pairbandit.errors import InvalidInputError

SHAPES = {24: (4, 6), 48: (6, 8), 96: (8, 12), 384: (16, 24), 1536: (32, 48)}
ROW_NAMES = [*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF")]
_WELL = re.compile(r"(?:(?P<tray>[Pp]?\d{1,2})[:\-])?(?P<row>[A-Za-z]{1,2})[\s:.\-_/]?0*(?P<column>[1-9]\d?):?")
#: Some readers name the 32 rows of a 1,536-well plate by a row of a 96-well plate and a quarter of it: Aa to Hd.
_QUARTER_ROWS = [row + quarter for row in "ABCDEFGH" for quarter in "ABCD"]
_DOUBLED_ROWS = [*ascii_uppercase, *(2 * letter for letter in "ABCDEF")]
_ROW_LABELS = frozenset([*ROW_NAMES, *_QUARTER_ROWS, *_DOUBLED_ROWS])


def well_names(wells: int) -> list[str]:
    """List the wells of a plate of this size, row by row."""
    if wells not in SHAPES:
        raise InvalidInputError(f"a plate has {', '.join(map(str, SHAPES))} wells, not {wells!r}")
    height, width = SHAPES[wells]
    return [f"{row}{column}" for row in ROW_NAMES[:height] for column in range(1, width + 1)]


def well_name(text: str) -> str | None:
    """Respell a01, A:1, P1-A1 and the like as A1, or return None if the text is no well."""
    match = _WELL.fullmatch(text.strip())
    return match["row"].upper() + match["column"] if match and match["row"].upper() in ROW_NAMES else None


def tray_of(text: str) -> str:
    """Return the tray in an autosampler's position, such as the P1 of P1-A1, or ''."""
    match = _WELL.fullmatch(text.strip())
    return match["tray"].upper() if match and match["tray"] else ""


def well_parts(text: str) -> tuple[str, int] | None:
    """Return a well's row as it is spelt and its column, or None if the text is no well in any maker's spelling."""
    match = _WELL.fullmatch(text.strip())
    return (match["row"], int(match["column"])) if match and row_label(match["row"]) else None


def row_label(text: str) -> str | None:
    """Return the letters of a row's label, such as 'B', 'b:' or 'Row B', or None if the text is no such label."""
    letters = text.removesuffix(":").removeprefix("Row ") if len(text) < 8 else ""
    return letters if letters.upper() in _ROW_LABELS and letters.isascii() else None


def row_step(above: str, below: str) -> int:
    """Count the plate's rows from one label down to another, or return 0 if they are of different spellings."""
    for names in (ROW_NAMES, _QUARTER_ROWS, _DOUBLED_ROWS):
        if above.upper() in names and below.upper() in names:
            return 1 if (above, below) == ("Z", "a") else names.index(below.upper()) - names.index(above.upper())
    return 0


def usual_rows(labels: Collection[str], wells: int) -> dict[str, str] | None:
    """Map a plate's row labels to the names A to AF, or return None if they are ambiguous.

    A label cannot be read alone: on a plate of 1,536 `wells`, e is row E, or row AE if other rows are in capitals.
    """
    singles, doubles = ({label for label in labels if len(label) == size} for size in (1, 2))
    small = {label for label in singles if label.islower()}
    if wells == 1536 and small and small <= set("abcdef"):
        is_plain = bool(singles - small) and not doubles
        return {label: "A" * (label in small) + label.upper() for label in labels} if is_plain else None
    by_quarters = not singles and any(label[1].islower() and label[0].isupper() for label in doubles)
    for names in [_QUARTER_ROWS] * by_quarters + [ROW_NAMES, _DOUBLED_ROWS if singles else _QUARTER_ROWS]:
        if all(label.upper() in names for label in labels):
            return {label: ROW_NAMES[names.index(label.upper())] for label in labels}
    return None
