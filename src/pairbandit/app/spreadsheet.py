"""An uploaded spreadsheet, with a guess at what each of its columns is."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from pairbandit.app.folder import Upload
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.ingest.guesses import guessed_columns, headed_table, header_words
from pairbandit.ingest.headers import split_header, stem
from pairbandit.report.structures import can_draw
from pairbandit.searchspace.readouts import POTENCY, USUALLY_MINIMISED, Readout
from pairbandit.tables.delimited import text_encoding
from pairbandit.tables.id_column import is_row_index
from pairbandit.tables.layout import folded
from pairbandit.tables.molecules import holds_smiles
from pairbandit.tables.numbers import is_result, value_of
from pairbandit.tables.sheet import Pages, Sheet, read_pages, read_sheet

MOST_COLUMNS = 2000
_ROWS_SHOWN = 5
_SHARE = re.compile(r".*\b(?:yield|conversion|purity)\b.*")
_BURDEN = re.compile(rf"{USUALLY_MINIMISED.pattern}|\b(?:error|loss)\b")
_PARTNER = re.compile("substrate|phile")
_SUBSTRATE = re.compile(f"{_PARTNER.pattern}|halide|amine|acid|alcohol")


class Column(NamedTuple):
    """One column of a spreadsheet, with the guesses that the form starts from.

    Attributes:
        role: "left", "right", "readout", "other" or "note". A user may also choose "part", of a mixture.
        readout: The readout that it would be, or None if it cannot hold results.
    """

    title: str
    distinct: int
    examples: list[str]
    role: str
    readout: Readout | None
    may_be_labels: bool


@dataclass(frozen=True)
class Spreadsheet:
    """An uploaded table. If it is a workbook of several sheets, `sheets` lists them and `sheet` is the one read."""

    file: Upload
    sheets: list[str]
    sheet: str | None
    encoding: str | None
    rows: int
    head: list[list[str]]
    columns: list[Column]
    lacks_rdkit: bool

    @property
    def has_result(self) -> bool:
        """Whether any column was guessed to be a readout."""
        return any(column.role == "readout" for column in self.columns)

    @property
    def aim(self) -> str:
        """The aim to propose: "general" if the left side looks like substrates, which a chemist rarely chooses."""
        left = [stem(column.title) for column in self.columns if column.role == "left"]
        return "general" if any(map(_SUBSTRATE.search, left)) else "pairs"


def read_spreadsheet(file: Upload, title: str | None, encoding: str | None) -> Spreadsheet:
    """Read an upload and guess its columns' roles. From a workbook, read the sheet `title`, or else the largest."""
    with text_encoding(encoding):
        pages = read_pages(file)
    by_title = {own: Pages(pages.name, {own: cells}) for own, cells in pages.by_title.items()}
    sheets = list(by_title) if len(by_title) > 1 else []
    named = [own for own in sheets if folded(own) == folded(title or "")]
    title = max(named or sheets, key=lambda own: _size(by_title[own]), default=None)
    sheet = headed_table(pages if title is None else by_title[title], None)
    if len(sheet.header) > MOST_COLUMNS:
        raise TooLargeError(f"{file} has {len(sheet.header):,} columns, past the limit of {MOST_COLUMNS:,}")
    kept = [place for place, header in enumerate(sheet.header) if header and not is_row_index(sheet, place)]
    left, right, results = guessed_columns(sheet)
    roles = dict.fromkeys(left, "left") | dict.fromkeys(right, "right") | dict.fromkeys(results[:1], "readout")
    if left and len(right) > 1:  # a coupling has two substrates
        roles |= dict.fromkeys([title for title in right if _PARTNER.search(stem(title))][:1], "left")
    columns = [_column(sheet, place, roles.get(sheet.header[place])) for place in kept]
    head = sheet.with_rows(range(min(len(sheet), _ROWS_SHOWN)))
    rows = [list(row) for row in zip(*map(head.texts, kept))]
    return Spreadsheet(file, sheets, title, encoding, len(sheet), rows, columns, any(c.role == "note" for c in columns))


def _size(pages: Pages) -> int:
    try:
        sheet = read_sheet(pages, ())
    except InvalidInputError:
        return 0
    return len(sheet) * len(sheet.header)


def _column(sheet: Sheet, place: int, role: str | None) -> Column:
    title, texts = sheet.header[place], list(dict.fromkeys(filter(None, sheet.texts(place))))
    holds_results = 2 * sum(map(is_result, texts[:200])) >= len(texts[:200])
    readout = _readout(title, texts) if holds_results or role == "readout" else None
    if role is None and holds_smiles(title, texts) and not can_draw():
        role = "note"
    return Column(title, len(texts), texts[:4], role or "other", readout, bool(texts) and all(map(str.isdigit, texts)))


def _readout(title: str, texts: list[str]) -> Readout:
    name, unit = header_words(title), split_header(title)[1] or None
    values = [value for text in texts if (value := value_of(text)) is not None]
    least, most = min(values, default=0), max(values, default=100)
    if POTENCY.fullmatch(name):
        return Readout(title, "minimise", unit=unit, scale="log" if least > 0 else "linear")
    # Measured yields stray a little past 0 and 100.
    if _SHARE.fullmatch(name) and unit in (None, "%") and least > -5 and 1.5 < most < 115:
        return Readout(title, unit="%", bounds=(0, 100))
    return Readout(title, "minimise" if _BURDEN.search(name) else "maximise", unit=unit)
