"""Any source of a table, as rows of cells: text stays text, and typed numbers stay numbers."""

import csv
import io
import re
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pairbandit._files import explained
from pairbandit.errors import InvalidInputError, TooLargeError

Cell = str | float
MAX_FILE_BYTES = 500_000_000
MAX_CELLS = 50_000_000
ID_HEADERS = ("id", "ids", "name", "item", "identifier")
_SEPARATORS = "\t;,|"


@dataclass(frozen=True)
class Cells:
    """`typed` says that the first row is known to be the header."""

    rows: list[list[Cell]]
    separator: str | None = None
    typed: bool = False


def as_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def file_cells(path: Path) -> Cells:
    with explained("read", path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TooLargeError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB for a table")
        content = path.read_bytes()
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InvalidInputError(f"{path} is in a format that cannot be read; save it as xlsx or CSV")
    if suffix not in (".xlsx", ".xlsm", ".parquet"):
        return _text_cells(content, path)
    try:
        return _parquet_cells(content) if suffix == ".parquet" else _workbook_cells(content, path)
    except (InvalidInputError, TooLargeError):
        raise
    except Exception as error:  # the parsers raise whatever they trip over
        raise InvalidInputError(f"{path} is not a readable {suffix[1:]} file: {error}") from None


def frame_cells(frame: Any) -> Cells:
    """A DataFrame's cells. An index that holds more than row numbers becomes the first column."""
    _check_size("the table", frame.size)
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    values = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    return Cells([[_cell(value) for value in row] for row in [list(frame.columns), *values]], typed=True)


def _cell(value: Any) -> Cell:
    if isinstance(value, float):
        return value
    return "" if value is None else str(value).strip()


def _check_size(name: object, cells: int) -> None:
    if cells > MAX_CELLS:
        raise TooLargeError(f"{name} has more than the limit of {MAX_CELLS:,} cells")


def _parquet_cells(content: bytes) -> Cells:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
    _check_size("the table", file.metadata.num_rows * file.metadata.num_columns)
    return frame_cells(file.read().to_pandas())


def _workbook_cells(content: bytes, path: Path) -> Cells:
    import openpyxl

    tables = {}
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that are not read
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers record a wrong size
            rows, count = [], 0
            for row in sheet.iter_rows() if sheet.sheet_state == "visible" else ():
                rows.append([_workbook_cell(cell) for cell in row])
                _check_size(path, count := count + len(row))
            if any(cell != "" for row in rows for cell in row):
                tables[sheet.title] = rows
    # A cover page or a page of notes has no two cells side by side.
    wide = {name: rows for name, rows in tables.items() if any(len(row) - row.count("") > 1 for row in rows)}
    tables = wide or tables
    if len(tables) > 1:
        raise InvalidInputError(f"{path} has tables on several sheets ({', '.join(tables)}); save one by itself")
    return Cells(next(iter(tables.values()), []))


def _workbook_cell(cell: Any) -> Cell:
    """The value as the user sees it: 85% is 85, as it is in a CSV file, and a padded 007 keeps its zeros."""
    if type(cell.value) in (int, float):
        shown_as = re.sub(r'"[^"]*"|\\.', "", cell.number_format or "")
        if "%" in shown_as:
            return float(f"{cell.value * 100:.15g}")
        if re.fullmatch("00+", shown_as) and cell.value == int(cell.value):
            return str(int(cell.value)).zfill(len(shown_as))
    return _cell(cell.value)


def _text_cells(content: bytes, path: Path) -> Cells:
    from charset_normalizer import from_bytes

    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None or "\0" in str(decoded):
        raise InvalidInputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV UTF-8")
    text = str(decoded).lstrip("\ufeff")
    declared = re.match(r'"?sep=(.)"?\s*?[\r\n]', text)
    separator = declared[1] if declared else _separator(text[:200_000])
    reader = _reader(text, separator)
    rows: list[list[Cell]] = []
    count = 0
    try:
        for row in reader:
            if any(cell.count("\n") > 1 and (separator in cell or len(row) == 1) for cell in row):
                raise csv.Error("a quotation mark is not closed, so several rows run together")
            rows.append([cell.strip() for cell in row])
            _check_size(path, count := count + len(row))
    except csv.Error as error:
        raise InvalidInputError(f"{path}, row {len(rows) + 1}: {error}") from None
    return Cells([[], *rows[1:]] if declared else rows, separator)


def _reader(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _separator(sample: str) -> str:
    """The separator that gives the most rows one width. Commas lose ties: they are also decimal marks."""
    best, best_share = "\t", 0.0
    for separator in _SEPARATORS:
        try:
            rows = [row for row in _reader(sample, separator) if any(map(str.strip, row))][:200]
        except csv.Error:
            continue
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        first_split = next(number for number, row in enumerate(rows) if len(row) > 1)
        if any(row[0].strip().casefold() in ID_HEADERS for row in rows[:first_split]):
            continue  # a list of names, some of which hold this character
        body = rows[first_split:]
        if sum(widths.values()) <= len(body) / 2 or (len(body) == 1 and first_split):
            continue
        share = (max(widths.values()) + sum(widths.values())) / len(rows)
        if share > best_share:
            best, best_share = separator, share
    return best
