"""Reads a file's cells, choosing the format by its first bytes."""

import io
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pairbandit._files import explained
from pairbandit._text import first_few
from pairbandit.errors import InvalidInputError, PairBanditError, TooLargeError
from pairbandit.tables.cells import MAX_FILE_BYTES, Cells, Page, check_size, frame_cells
from pairbandit.tables.delimited import text_cells

_SIGNATURES = {b"PK\x03\x04": "zip", b"\xd0\xcf\x11\xe0": "xls", b"PAR1": "parquet"}
#: The first bytes of files that are often chosen by mistake.
_NO_TABLES = {
    "a picture": (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*", b"RIFF"),
    "a PDF": (b"%PDF-",),
    "a database, such as a campaign": (b"SQLite format 3\0",),
}


def file_cells(path: Path, sheet: str | None) -> dict[str, Cells]:
    """Read the named sheet, or else each visible one, by title. A file without sheets has the one title ''."""
    with explained("read", path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TooLargeError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB for a table")
        content = path.read_bytes()
    kind = _kind(content, path)
    if sheet is not None and kind in ("text", "parquet"):
        raise InvalidInputError(
            f"{path} is not a workbook, so it has no sheet {sheet!r}; name no sheet", argument="sheet"
        )
    if kind == "text":
        return {"": text_cells(content, path)}
    try:
        if kind == "parquet":
            return {"": _parquet_cells(content, path)}
        return {page.title: page.read() for page in _wanted(_pages(kind, content, path), sheet, path)}
    except (PairBanditError, ImportError):
        raise
    except Exception as error:  # the parsers raise whatever they trip over
        raise InvalidInputError(
            f"{path} is not a readable {path.suffix[1:].lower() or kind} file: {error}; save it again, as xlsx or CSV"
        ) from None


def has_more_rows(path: Path, most: int) -> bool:
    """Whether a text or Parquet file has more than `most` rows below its header, judged without parsing it."""
    with explained("read", path):
        if not 2 * most < path.stat().st_size <= MAX_FILE_BYTES:
            return False
        content = path.read_bytes()
    if (kind := _kind(content, path)) == "parquet" and content.endswith(b"PAR1"):
        import pyarrow.parquet

        with suppress(pyarrow.ArrowException, OSError):  # reading it will name the fault
            return pyarrow.parquet.read_metadata(path).num_rows > most
    return kind == "text" and max(map(content.rstrip().count, (b"\n", b"\r"))) > most


def _kind(content: bytes, path: Path) -> str:
    """Tell the format: "text", "zip", "xls" or "parquet".

    The suffix .xls is ignored, as instruments give it to text.
    """
    suffix = path.suffix.lower()
    if suffix in (".numbers", ".xlsb") or (suffix == ".xls" and content[:200].lstrip(b"\xef\xbb\xbf \r\n")[:1] == b"<"):
        raise InvalidInputError(f"{path} is in a format that cannot be read; save it as xlsx or CSV")
    for what, starts in _NO_TABLES.items():
        if content.startswith(starts):
            raise InvalidInputError(f"{path} is {what}, not a table; choose the spreadsheet, saved as xlsx or CSV")
    kind = _SIGNATURES.get(content[:4])
    if kind == "parquet" and not content.endswith(b"PAR1"):  # also the name of a receptor
        kind = None
    return kind or {".xlsx": "zip", ".xlsm": "zip", ".ods": "zip", ".parquet": "parquet"}.get(suffix, "text")


def _pages(kind: str, content: bytes, path: Path) -> list[Page]:
    if kind == "xls":
        from pairbandit.tables.xls import xls_pages

        return xls_pages(content)
    if "content.xml" in zipfile.ZipFile(io.BytesIO(content)).namelist():
        from pairbandit.tables.ods import ods_pages

        return ods_pages(content, path)
    from pairbandit.tables.xlsx import xlsx_pages

    return xlsx_pages(content, path)


def _wanted(pages: Sequence[Page], sheet: str | None, path: Path) -> list[Page]:
    if sheet is None:
        return [page for page in pages if page.visible]
    named = [page for page in pages if page.title.strip().casefold() == str(sheet).strip().casefold()]
    if not named:
        titles = first_few([repr(page.title) for page in pages], 8, ", ")
        raise InvalidInputError(f"{path} has no sheet {sheet!r}; its sheets are {titles}", argument="sheet")
    return named


def _parquet_cells(content: bytes, path: Path) -> Cells:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
    groups = [file.metadata.row_group(index) for index in range(file.metadata.num_row_groups)]
    # Each entry of a list counts.
    check_size(path, sum(group.column(index).num_values for group in groups for index in range(group.num_columns)))
    return frame_cells(file.read().to_pandas(integer_object_nulls=True))
