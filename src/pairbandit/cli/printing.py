"""Results to standard output and notes to standard error, with users' text kept as text."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import typer

from pairbandit.tables.safe_text import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def say(text: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding))


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def print_csv(frame: Any) -> None:
    from pairbandit.tables.writing import csv_text

    lines = csv_text(frame)
    if sys.stdout.isatty():
        for line in lines.split("\n")[:-1]:
            say(line)
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(lines.encode())
    sys.stdout.flush()


def shown(value: Any) -> str:
    if not isinstance(value, float):
        return printable("" if value is None else str(value))
    return "" if value != value else f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def with_error(value: float, error: float | None) -> str:
    return shown(value) + ("" if error is None or error != error else f" +- {float(f'{error:.2g}'):g}")


def print_table(rows: Iterable[Mapping[str, Any]]) -> None:
    """Columns that are empty throughout are left out. Nothing is wrapped or cut, so ids can be copied."""
    rows = list(rows)
    columns = [[key.replace("_", " "), *(shown(row[key]) for row in rows)] for key in (rows[0] if rows else ())]
    columns = [column for column in columns if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for line in zip(*columns):
        say("  ".join(map(str.ljust, line, widths)).rstrip())
    if not rows:
        say("(none)")
