"""Reads CSV and other delimited text, working out its encoding and its separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import numpy as np

from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError
from pairbandit.tables.cells import ID_HEADERS, Cell, Cells, check_size, is_past_limit

_SEPARATORS = "\t;,|"
_DECLARED = re.compile(r'"?sep=(.)"?\s*?[\r\n]')
_ONLY_NUMBERS = re.compile(r"\s*[-+.]?\d[-+.,\deE\s]*")
_SAMPLE = 200_000
_CHUNK = 1 << 20
_encoding: ContextVar[str | None] = ContextVar("encoding", default=None)


@contextmanager
def text_encoding(encoding: str | None) -> Iterator[None]:
    """Within this block, text files that are not Unicode are read in this encoding."""
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, TypeError):
        raise InvalidInputError(
            f"there is no encoding {encoding!r}; give one such as cp1252, cp1251, gbk or shift_jis", "encoding"
        ) from None
    token = _encoding.set(encoding or _encoding.get())
    try:
        yield
    finally:
        _encoding.reset(token)


def text_cells(content: bytes, path: Path) -> Cells:
    if is_past_limit(len(content)):  # a cell takes a byte at least
        _check_size_unparsed(content, path)
    text, assumed = _decoded(content, path)
    declared = _DECLARED.match(text)
    separator = declared[1] if declared else _separator(text[:_SAMPLE])
    rows = _rows(_lines(text), separator, path)
    if assumed:
        sample = next((cell for row in (*rows[1:], *rows[:1]) for cell in map(str, row) if not cell.isascii()), "")
        warn(
            f"{path} is not Unicode, so it was read as {assumed}, which gives {sample[:40]!r}; "
            "if that is garbled, save the file as CSV UTF-8, or name its encoding",
            "encoding",
        )
    return Cells([[], *rows[1:]] if declared else rows, separator, text=text)


def other_splits(cells: Cells) -> Iterator[Cells]:
    """Split a text file again: at each other separator that it contains, and last at runs of spaces.

    An instrument's export is often mostly prose, so the separator that suits the file may not suit its numbers.
    """
    lines = _lines(cells.text)
    for separator in _SEPARATORS:
        if separator != cells.separator and separator in cells.text:
            with suppress(InvalidInputError):
                yield Cells(_rows(lines, separator, Path()), separator)
    if lines:
        yield Cells(list(_split_at_spaces(lines)), " ")


def _split_at_spaces(lines: Iterable[str]) -> Iterator[list[Cell]]:
    """Split each line at its runs of spaces.

    A line of only numbers gets an empty first cell, in place of the label that other lines start with, unless it is
    already as wide as the header above it.
    """
    header: list[str] = []
    for line in lines:
        words, is_numbers = line.split(), bool(_ONLY_NUMBERS.fullmatch(line))
        if not is_numbers:
            header = [] if any(map(_ONLY_NUMBERS.fullmatch, words)) else words
        lacks_label = is_numbers and len(words) != len(header)
        yield ["", *words] if lacks_label else [*words]


def _decoded(content: bytes, path: Path) -> tuple[str, str | None]:
    """Decode a file. Also return the encoding that was guessed, or None if it is Unicode or the user named one."""
    import ftfy

    named = _encoding.get()
    try:
        text, found = ftfy.guess_bytes(content)
        if named and (not found.startswith("utf") or "\0" in text):
            text = content.decode(named)
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InvalidInputError(
            f"{path} is not text in {named or 'a usual encoding'}; save it as CSV UTF-8, or name its encoding",
            "encoding",
        )
    return text.lstrip("\ufeff"), None if named or found.startswith("utf") else found.removeprefix("sloppy-")


def _check_size_unparsed(content: bytes, path: Path) -> None:
    """Refuse too many cells by counting separators and line ends outside quotes, which is far faster than parsing."""
    sample = re.sub(rb"[^\x01-\x7f]", b"", content[:_SAMPLE]).decode("ascii")
    line_end = ord("\n" if "\n" in sample else "\r")
    separator = ord(_separator(sample))
    codes, cells, quoted = np.frombuffer(content, np.uint8), 0, False
    for start in range(0, len(codes), _CHUNK):
        chunk = codes[start : start + _CHUNK]
        ends, quotes = (chunk == separator) | (chunk == line_end), chunk == ord('"')
        if quoted or quotes.any():
            inside = np.logical_xor.accumulate(quotes) ^ quoted
            ends, quoted = ends & ~inside, bool(inside[-1])
        cells += int(np.count_nonzero(ends))
        check_size(path, cells)


def _lines(text: str) -> list[str]:
    return list(io.StringIO(text, newline=""))


def _parsed(lines: Iterable[str], separator: str, strict: bool = False) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))


def _rows(lines: list[str], separator: str, path: Path) -> list[list[Cell]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[list[Cell]] = []
    count = first_line = 0
    try:
        for row in reader:
            if reader.line_num > first_line + 1 and _runs_together(lines[first_line : reader.line_num], row, separator):
                raise csv.Error("a quotation mark is not closed, so several rows run together; close or remove it")
            first_line = reader.line_num
            rows.append([cell.strip() for cell in row])
            check_size(path, count := count + len(row))
    except csv.Error as error:
        raise InvalidInputError(f"{path}, row {len(rows) + 1}: {error}") from None
    return rows


def _runs_together(lines: Sequence[str], row: Sequence[str], separator: str) -> bool:
    """Whether a row of several lines comes from a stray quotation mark, and not from a note with line breaks."""
    unpadded = [re.sub(rf'" +(?={re.escape(separator)}|\s*$)', '"', line) for line in lines]
    try:
        _parsed(unpadded, separator, strict=True)
    except csv.Error:
        return True
    if len(row) == 1:
        return len(lines) > 2 and all(line.strip() for line in lines)
    # Two stray marks, such as ditto marks, close each other. Prose has a space after its commas, and rows do not.
    fields_at = re.compile(re.escape(separator) + "(?! )")
    return all(len(fields_at.findall(line)) == len(row) - 1 for line in lines if line.strip())


def _separator(sample: str) -> str:
    """Pick the separator that gives the most rows the same width. Commas lose ties, as they are also decimal marks."""
    best, best_share, lines = "\t", 0.0, _lines(sample)
    for separator in _SEPARATORS:
        try:
            rows = [row for row in _parsed(lines, separator) if any(map(str.strip, row))][:200]
        except csv.Error:
            continue
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        first_split = next(number for number, row in enumerate(rows) if len(row) > 1)
        if any(row[0].strip().casefold() in ID_HEADERS for row in rows[:first_split]):
            continue  # a list of names, some of which hold this character
        body = rows[first_split:]
        splits_few_rows = sum(widths.values()) <= len(body) / 2
        splits_only_last_row = len(body) == 1 and first_split > 0
        if splits_few_rows or splits_only_last_row:
            continue
        share = (max(widths.values()) + sum(widths.values())) / len(rows)
        if share > best_share:
            best, best_share = separator, share
    return best
