"""The columns that say how to read a column of results: a unit for each row, and a sign such as >."""

import re
from typing import NamedTuple

from pairbandit._types import ABOVE, BELOW, EXACT
from pairbandit.screens.headers import split_header, stem
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import BLANKS
from pairbandit.tables.sheet import Sheet
from pairbandit.tables.units import is_known_unit, usual_spelling

_UNITS = re.compile(r"(?P<of>.*?)[ _]?units?")
_SIGNS = re.compile(r"(?P<of>.*?)[ _]?(?:relation|qualifier|modifier|operator|prefix|sign)")
_CENSORING = (
    dict.fromkeys([*BLANKS, "=", "~"], EXACT)
    | dict.fromkeys(["<", "<=", "<<", "\u2264"], BELOW)
    | dict.fromkeys([">", ">=", ">>", "\u2265"], ABOVE)
)


class Qualifiers(NamedTuple):
    """Each is a column of the sheet, if it has one."""

    unit: int | None = None
    sign: int | None = None

    @property
    def columns(self) -> list[int]:
        return [column for column in self if column is not None]


def qualifiers_of(sheet: Sheet, results: int) -> Qualifiers:
    """They are named after the results, as 'Standard Units' is after 'Standard Value', or else stand beside them."""

    def headed(pattern: re.Pattern[str], beside: tuple[int, int]) -> list[int]:
        return [
            column
            for column, title in enumerate(sheet.header)
            if column != results and (match := pattern.fullmatch(folded(title)))
            if (stem(sheet.header[results]).startswith(match["of"]) if match["of"] else column in beside)
        ]

    signs = [c for c in headed(_SIGNS, (results - 1, results + 1)) if set(_signs(sheet, c)) <= _CENSORING.keys()]
    after = results + 1 + (results + 1 in signs)
    units = [c for c in headed(_UNITS, (results + 1, after)) if any(map(is_known_unit, set(sheet.texts(c))))]
    has_own_unit = bool(split_header(sheet.header[results])[1])
    return Qualifiers(units[0] if units and not has_own_unit else None, signs[0] if signs else None)


def units_in(sheet: Sheet, column: int) -> list[str]:
    """With '' for a row that gives none."""
    return ["" if folded(text) in BLANKS else usual_spelling(text) for text in sheet.texts(column)]


def censoring_in(sheet: Sheet, column: int) -> list[int]:
    return [_CENSORING[sign] for sign in _signs(sheet, column)]


def _signs(sheet: Sheet, column: int) -> list[str]:
    """ChEMBL puts them in quotes, so that a spreadsheet does not take = for a formula."""
    return [folded(text).strip("'\"") for text in sheet.texts(column)]
