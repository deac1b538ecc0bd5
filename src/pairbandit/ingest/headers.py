"""Recognises the headers of a table of results, and the words that mark a control."""

import re
import unicodedata
from collections.abc import Mapping

from pairbandit.tables.layout import folded
from pairbandit.tables.sheet import Sheet
from pairbandit.tables.units import is_known_unit, usual_spelling

FORECAST_HEADERS = ("predicted", "sd", "low", "high")
EXPORT_HEADERS = ("status", "batch", "recording", "recorded_at")
#: The columns that pairbandit itself writes in a plate's file or a campaign's export.
OWN_HEADERS = ("trial", "well", *FORECAST_HEADERS, *EXPORT_HEADERS)
TRIAL_HEADERS = ("trial", "trial id", "trial_id")
WELL_HEADERS = ("well", "well id", "well_id", "wellid", "well position", "well_position", "well name")
PLATE_HEADERS = (
    "plate", "barcode",
    *(f"plate{gap}{word}" for gap in (" ", "_", "") for word in ("id", "name", "barcode", "number", "no", "no.", "#")),
)  # fmt: skip
#: The sheets that go with a plate in a workbook.
MAP_SHEET, REAGENTS_SHEET = "Map of the wells", "Wells for each reagent"

_UNIT = re.compile(r"(?P<name>.+?)\s*(?:\((?P<a>.*)\)|\[(?P<b>.*)\]|[_ ]?(?P<c>%)|[/,_ ]\s*(?P<d>[^\s/,_]+))")
#: In a header such as 'Absorbance 450 nm', nm is not the unit of the values.
_WAVELENGTH = re.compile(r"\d{3}[ _]nm$")
_CONTROL = re.compile(
    r"(?:(?:pos(?:itive)?|neg(?:ative)?|solvent|vehicle|high|low|[+-])[\s._-]*)?"
    r"(?:control|ctrl|ctl|blank|blk|empty|standard|std|qc|reference)s?(?:[\s._#(+-]+(?!.*(?:cond|protocol|procedure)).*|\d+)?"
)


def split_header(title: str) -> tuple[str, str]:
    """Split a header such as 'Yield (%)' into its name and its unit.

    Bracketed words that are no unit stay in the name.
    """
    title = unicodedata.normalize("NFKC", title)
    match = _UNIT.fullmatch(title.removeprefix("% "))
    unit = match and (match["a"] or match["b"] or match["c"] or match["d"] or "").strip()
    if match and unit and is_known_unit(usual_spelling(unit)) and not _WAVELENGTH.search(title):
        return match["name"], usual_spelling(unit)
    return (title[2:], "%") if title.startswith("% ") else (title, "")


def stem(title: str) -> str:
    """Return a header without its unit, normalised for comparison."""
    return folded(split_header(title)[0])


def column_named(sheet: Sheet, name: str) -> int | None:
    """Return the column of this name, or else the only one that matches it apart from a unit, or None."""
    if (column := sheet.find(name)) is not None:
        return column
    alike = [column for column, title in enumerate(sheet.header) if stem(title) == stem(name)]
    return alike[0] if len(alike) == 1 else None


def is_result_like(title: str) -> bool:
    return stem(title) in ("yield", "reward", "result", "conversion", "outcome")


def is_control(text: str) -> bool:
    return _CONTROL.fullmatch(folded(text)) is not None


def plate_named(cells: Mapping[str, str]) -> str:
    """Return the name of a row's plate, or '', given the row's cells by header."""
    return next((text for title, text in reversed(list(cells.items())) if text and folded(title) in PLATE_HEADERS), "")
