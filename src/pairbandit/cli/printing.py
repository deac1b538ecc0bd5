"""Printing results to standard output and notes to standard error, with users' text made safe for a terminal."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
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


def records(frame: Any) -> list[dict[str, Any]]:
    """Convert a DataFrame to a dict for each row, with None for missing values and with numbers unrounded."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def shown(value: Any, digits: int = 4) -> str:
    if not isinstance(value, float):
        return printable("" if value is None else str(value))
    if value != value:
        return ""
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def shown_apart(values: Sequence[Any]) -> list[str]:
    """Format a column's values, with enough digits to show how its numbers differ."""
    numbers = [value for value in values if isinstance(value, float) and math.isfinite(value)]
    spread = max(numbers, default=0.0) - min(numbers, default=0.0)
    common = int(math.log10(max(map(abs, numbers)) / spread)) if spread else 0
    digits = min(max(common + 2, 4), 12) if common < 12 else 4
    largest = sorted(set(numbers), key=abs)
    # Values of a thousand and more would otherwise lose all their decimals.
    while digits < 8 and any(abs(a) >= 100 and shown(a, digits) == shown(b, digits) for a, b in pairwise(largest)):
        digits += 1
    return [shown(value, digits) for value in values]


def with_error(value: float, error: float | None) -> str:
    return shown(value) + ("" if error is None or error != error else f" +- {float(f'{error:.2g}'):g}")


def interval(low: float, high: float) -> str:
    return f"{shown(low)} to {shown(high)}" if low == low else ""


def print_table(rows: Iterable[Mapping[str, Any]], spaced: bool = True) -> None:
    """Print rows in aligned columns, leaving out empty columns. Nothing is wrapped or cut, so ids can be copied.

    With `spaced`, underscores in the headers become spaces. Turn it off if some headers are the user's own.
    """
    rows = list(rows)
    columns = [[key, *shown_apart([row[key] for row in rows])] for key in (rows[0] if rows else ())]
    if spaced:
        columns = [[key.replace("_", " "), *cells] for key, *cells in columns]
    columns = [column for column in columns if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for line in zip(*columns):
        say("  ".join(map(str.ljust, line, widths)).rstrip())
    if not rows:
        say("(none)")
