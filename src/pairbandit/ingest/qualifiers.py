"""The columns that say how to read a column of results: a unit for each row, and a sign such as >."""

import re
from typing import NamedTuple

from pairbandit._text import first_few
from pairbandit._types import ABOVE, BELOW, EXACT, Array
from pairbandit.errors import InvalidInputError
from pairbandit.ingest.headers import split_header, stem
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import BLANKS, count_numbers
from pairbandit.tables.sheet import Sheet
from pairbandit.tables.units import is_known_unit, usual_spelling

_UNITS = re.compile(r"(?P<of>.*?)[ _]?units?")
_SIGNS = re.compile(r"(?P<of>.*?)[ _]?(?:relation|qualifier|modifier|operator|prefix|sign)")
_KINDS = re.compile(r"(?P<of>.*?)[ _]?type")
_CENSORING = (
    dict.fromkeys([*BLANKS, "=", "~"], EXACT)
    | dict.fromkeys(["<", "<=", "<<", "\u2264"], BELOW)
    | dict.fromkeys([">", ">=", ">>", "\u2265"], ABOVE)
)


class Qualifiers(NamedTuple):
    """The columns that give each result's unit and its sign, such as >. Either is None if the sheet lacks it."""

    unit: int | None = None
    sign: int | None = None

    @property
    def columns(self) -> list[int]:
        return [column for column in self if column is not None]


def qualifiers_of(sheet: Sheet, results: int) -> Qualifiers:
    """Find the columns of units and of signs that belong to a column of results.

    They are named after it, as 'Standard Units' is after 'Standard Value', or else stand beside it.
    """

    def headed(pattern: re.Pattern[str], beside: tuple[int, ...]) -> list[int]:
        return [
            column
            for column, title in enumerate(sheet.header)
            if column != results and (match := pattern.fullmatch(folded(title)))
            if (stem(sheet.header[results]).startswith(match["of"]) if match["of"] else column in beside)
        ]

    signs = [c for c in headed(_SIGNS, (results - 1, results + 1)) if set(_signs(sheet, c)) <= _CENSORING.keys()]
    after = results + 1 + (results + 1 in signs)
    # A bare 'Units' that follows another column of numbers, such as a concentration, belongs to that column.
    free = [c for c in range(len(sheet.header)) if c == 0 or not count_numbers(sheet.columns[c - 1][:50])]
    units = [c for c in headed(_UNITS, (results + 1, after, *free)) if any(map(is_known_unit, set(sheet.texts(c))))]
    units.sort(key=lambda column: column not in (results + 1, after))
    has_own_unit = bool(split_header(sheet.header[results])[1])
    return Qualifiers(units[0] if units and not has_own_unit else None, signs[0] if signs else None)


def kind_column(sheet: Sheet, results: int) -> int | None:
    """Find the column that says what each value is, as 'Standard Type' says IC50 or Ki for 'Standard Value'."""
    of, is_value, _ = stem(sheet.header[results]).rpartition("value")
    matches = ((column, _KINDS.fullmatch(folded(title))) for column, title in enumerate(sheet.header))
    return next((column for column, match in matches if is_value and match and match["of"] == of.strip(" _")), None)


def check_one_kind(sheet: Sheet, column: int, has_value: Array) -> None:
    """Refuse rows whose values are of several kinds, since an IC50 and an inhibition cannot be compared."""
    kinds = {folded(text): text for text, counts in zip(sheet.texts(column), has_value) if counts and text}
    if len(kinds) > 1:
        raise InvalidInputError(
            f"{sheet.name}: {sheet.header[column]!r} has {len(kinds)} kinds of value "
            f"({first_few(list(kinds.values()), 5, ', ')}), which cannot be compared; "
            "keep the rows of one kind, or give each kind a column of its own"
        )


def units_in(sheet: Sheet, column: int) -> list[str]:
    """Return each row's unit in its usual spelling, or '' if the row gives none."""
    return ["" if folded(text) in BLANKS else usual_spelling(text) for text in sheet.texts(column)]


def censoring_in(sheet: Sheet, column: int) -> list[int]:
    return [_CENSORING[sign] for sign in _signs(sheet, column)]


def _signs(sheet: Sheet, column: int) -> list[str]:
    """Return each row's sign without quotes. ChEMBL adds them so that a spreadsheet does not take = for a formula."""
    return [folded(text).strip("'\"") for text in sheet.texts(column)]
