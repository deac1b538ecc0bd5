"""Writes tables as CSV, TSV, xlsx or Parquet, by the file's suffix."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pairbandit._files import replacing
from pairbandit._types import PathLike
from pairbandit.errors import InvalidInputError
from pairbandit.tables.safe_text import guarded

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_XLSX_ROWS, _XLSX_CELL = 1_048_575, 32_767
#: A workbook holds these control characters as codes, such as _x000D_.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f]")


def csv_text(frame: Any, separator: str = ",") -> str:
    lines: list[str] = []
    # The writer quotes a carriage return in a cell only if it also ends its lines with one.
    writer = csv.writer(SimpleNamespace(write=lines.append), delimiter=separator, lineterminator="\r\n")
    writer.writerows([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in _rows(frame))
    return "".join(f"{line[:-2]}\n" for line in lines)


def check_suffix(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InvalidInputError(f"cannot tell the format of {path}: end its name with one of {', '.join(SUFFIXES)}")
    return suffix


def write_table(frame: Any, path: PathLike, beside: Mapping[str, Any] | None = None) -> None:
    """Write a DataFrame to a file. A workbook also gets the tables `beside` it, each on a sheet of that title."""
    suffix = check_suffix(path)
    with replacing(path) as scratch:
        if suffix == ".xlsx":
            _write_workbook(frame, beside or {}, scratch)
        elif suffix == ".parquet":
            mixed = [title for title in frame if len(set(map(type, frame[title].dropna()))) > 1]
            frame.astype(dict.fromkeys(mixed, "string")).to_parquet(scratch, index=False)
        else:
            text = csv_text(frame, "\t" if suffix == ".tsv" else ",")
            # Without the byte-order mark, Excel reads UTF-8 as Windows-1252.
            scratch.write_text(text, encoding="utf-8" if text.isascii() else "utf-8-sig", newline="")


def _rows(frame: Any) -> list[list[Any]]:
    return [list(frame.columns), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


def _write_workbook(frame: Any, beside: Mapping[str, Any], path: Path) -> None:
    import openpyxl

    if len(frame) > _XLSX_ROWS:
        raise InvalidInputError(f"{len(frame):,} rows do not fit in an xlsx sheet; write CSV")
    book = openpyxl.Workbook()
    _fill(book.active, frame)
    for title, table in beside.items():
        _fill(book.create_sheet(title), table)
    book.save(path)


def _fill(sheet: Any, frame: Any) -> None:
    import openpyxl

    for number, row in enumerate(_rows(frame), 1):
        for column, value in enumerate(row, 1):
            if not isinstance(value, str):
                sheet.cell(number, column, value)
                continue
            shown = _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
            if len(shown) > _XLSX_CELL:
                raise InvalidInputError(
                    f"row {number:,} has a text of {len(shown):,} letters, too long for xlsx; write CSV"
                )
            cell = sheet.cell(number, column, shown)
            cell.data_type, cell.number_format = "s", "@"  # never a formula, even after the user edits it
            cell.alignment = openpyxl.styles.Alignment(
                wrap_text="\n" in value, vertical="top" if "\n" in value else None
            )
            layout = sheet.column_dimensions[cell.column_letter]
            layout.width = min(60, max(layout.width, *(len(line) + 2 for line in value.split("\n"))))
    sheet.freeze_panes = "A2"
    sheet.sheet_properties.pageSetUpPr = openpyxl.worksheet.properties.PageSetupProperties(fitToPage=True)
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
