"""OpenDocument spreadsheets, as LibreOffice saves them."""

import io
import re
import zipfile
from functools import partial
from pathlib import Path

import odfdo

from pairbandit.errors import TooLargeError
from pairbandit.tables.cells import MAX_FILE_BYTES, UNSAVED, Cell, Cells, Merge, Page, cell_of, check_size, percentage


def ods_pages(content: bytes, path: Path) -> list[Page]:
    if zipfile.ZipFile(io.BytesIO(content)).getinfo("content.xml").file_size > MAX_FILE_BYTES:
        raise TooLargeError(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES // 10**6} MB; save it as CSV")
    document = odfdo.Document(io.BytesIO(content))
    return [
        Page(table.name or "", document.get_table_displayed(index), partial(_cells, table, path))
        for index, table in enumerate(document.body.tables)
    ]


def _cells(table: odfdo.Table, path: Path) -> Cells:
    """Read a sheet.

    The format stores equal neighbours once with a count, and the many empty ones at the edges are not expanded.
    """
    rows: list[list[Cell]] = []
    merges: list[Merge] = []
    top = count = 0
    for element in table.get_elements("descendant::table:table-row"):
        row, spans = _row(element, path)
        repeats = _count(element, "rows-repeated")
        if row:
            check_size(path, max(top, count := count + repeats * len(row)))
            rows += [[] for _ in range(top - len(rows))] + [list(row) for _ in range(repeats)]
            merges += [
                Merge(range(at, at + down), across) for down, across in spans for at in range(top, top + repeats)
            ]
        top += repeats
    return Cells(rows, merges=merges)


def _row(element: odfdo.Element, path: Path) -> tuple[list[Cell], list[tuple[int, range]]]:
    """Return a row's cells up to its last filled one, and the height and columns of each merge that starts in it."""
    row: list[Cell] = []
    spans = []
    left = 0
    for stored in element.get_elements("table:table-cell|table:covered-table-cell"):
        repeats = _count(stored, "columns-repeated")
        cell = _cell(stored) if isinstance(stored, odfdo.Cell) and stored.tag == "table:table-cell" else ""
        if cell != "":
            check_size(path, left + repeats)
            row += [""] * (left - len(row))
            row += [cell] * repeats
            down, across = _count(stored, "rows-spanned"), _count(stored, "columns-spanned")
            if down * across > 1:
                spans += [(down, range(at, at + across)) for at in range(left, left + repeats)]
        left += repeats
    return row, spans


def _count(element: odfdo.Element, what: str) -> int:
    return int(element.get_attribute_string(f"table:number-{what}") or 1)


def _cell(cell: odfdo.Cell) -> Cell:
    """Convert a cell to what the same cell of an xlsx file would give."""
    lines = [paragraph.inner_text for paragraph in cell.get_elements("text:p")]
    shown = "\n".join(lines).strip()
    if cell.formula and not lines and cell.type is None:
        return UNSAVED
    is_error, is_padded = cell.formula and shown.startswith(("#", "Err:")), re.fullmatch(r"0\d+", shown)
    if cell.type in (None, "string") or is_error or is_padded:
        return shown or cell_of(cell.get_attribute_string("office:string-value"))
    if cell.type in ("float", "currency", "percentage"):
        value = float(cell.get_attribute_string("office:value") or shown)
        return percentage(value) if cell.type == "percentage" else value
    return cell_of(cell.get_value())
