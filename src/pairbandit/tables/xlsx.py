"""Excel's xlsx workbooks."""

import io
import re
import warnings
import zipfile
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import iterparse

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from pairbandit.errors import InvalidInputError
from pairbandit.tables.cells import (
    UNSAVED,
    Cell,
    Cells,
    Merge,
    Page,
    cell_of,
    check_size,
    formatted_number,
    is_past_limit,
)

_SAMPLE = 16_000_000
_CELL = re.compile(rb"<(?:\w+:)?c[ >]")
_MERGE_OR_FORMULA = re.compile(rb"[<:](?:mergeCell |f[ >/])")


def xlsx_pages(content: bytes, path: Path) -> list[Page]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _check_size_unparsed(archive, path)
        settings = archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""
    if b"purl.oclc.org/ooxml" in settings:
        raise InvalidInputError(f"{path} is in Strict Open XML; save it as an ordinary Excel workbook, or as CSV")
    uncalculated = re.search(rb'fullCalcOnLoad="(1|true)"', settings) is not None
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that are not read
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    return [
        Page(sheet.title, sheet.sheet_state == "visible", partial(_cells, sheet, uncalculated, path))
        for sheet in book.worksheets
    ]


def _check_size_unparsed(archive: zipfile.ZipFile, path: Path) -> None:
    """Refuse too many cells, estimated from a sheet's start and its length, as even unpacking it takes too long."""
    for member in archive.infolist():
        if "worksheets/" in member.filename and is_past_limit(member.file_size):
            with archive.open(member) as source:
                sample = source.read(_SAMPLE)
            check_size(path, len(_CELL.findall(sample)) * member.file_size // len(sample))


def _cells(sheet: ReadOnlyWorksheet, uncalculated: bool, path: Path) -> Cells:
    sheet.reset_dimensions()  # some writers record a wrong size
    rows: list[list[Cell]] = []
    count = 0
    with warnings.catch_warnings(action="ignore"):
        for row in sheet.iter_rows():
            rows.append([_cell(cell) for cell in row])
            check_size(path, count := count + len(row))
    merges, formulas = _merges_and_formulas(sheet)
    # Some programs that cannot calculate write 0 for every formula, and ask Excel to put that right.
    placeholders = uncalculated and set(formulas.values()) == {"0"}
    for (row_number, column_number), saved in formulas.items():
        if saved is None or placeholders:
            rows[row_number - 1][column_number - 1] = UNSAVED
    return Cells(rows, merges=merges)


def _cell(cell: ReadOnlyCell) -> Cell:
    if type(cell.value) in (int, float):
        return formatted_number(cell.value, cell.number_format or "")
    return cell_of(unescape(cell.value) if isinstance(cell.value, str) else cell.value)


def _merges_and_formulas(sheet: ReadOnlyWorksheet) -> tuple[list[Merge], dict[tuple[int, int], str | None]]:
    """Read the merged ranges and each formula's saved value from the XML, as openpyxl's streaming reader omits them."""
    with sheet._get_source() as source:
        markup = source.read()
    merges: list[Merge] = []
    formulas: dict[tuple[int, int], str | None] = {}
    if not _MERGE_OR_FORMULA.search(markup):
        return merges, formulas
    row_number = 0
    for _, element in iterparse(io.BytesIO(markup)):
        if element.tag.endswith("}mergeCell"):
            left, top, right, bottom = range_boundaries(element.get("ref"))
            merges.append(Merge(range(top - 1, bottom), range(left - 1, right)))
        elif element.tag.endswith("}row") and element.find("{*}c") is not None:
            row_number, column_number = int(element.get("r", row_number + 1)), 0
            for cell in element.iterfind("{*}c"):
                column_number = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column_number + 1
                if cell.find("{*}f") is not None:
                    saved = cell.findtext("{*}v")
                    gave_text = cell.get("t") == "str"  # for which '' is a saved value
                    formulas[row_number, column_number] = saved if gave_text else saved or None
            element.clear()
    return merges, formulas
