"""Options that several commands share, and the reading of those that name factors."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pairbandit.cli.printing import print_table, say
from pairbandit.errors import InvalidInputError

_SIDE = "A table of items, or a factor as for --factor; with --table, a column. Repeat it for more."
Database = Annotated[Path, Argument(metavar="DB", help="The campaign's file.")]
Side = Annotated[list[str] | None, Option(metavar="FILE", help=_SIDE)]
Factors = Annotated[
    list[str] | None,
    Option(
        "--factor",
        metavar="FACTOR",
        help="Without sides: FILE, NAME=A,B,C, a range such as NAME=60..120:step=5, or a mixture such as "
        "NAME=water+thf; with --table, a column. Repeat it for more.",
    ),
]
Constraints = Annotated[
    list[str] | None, Option("--constraint", metavar="TEXT", help="As in 'temperature + 4 * loading <= 140'.")
]
OnlySeen = Annotated[bool, Option("--only-seen", help="Keep to the combinations that the table has.")]
Symmetric = Annotated[bool, Option("--symmetric", help="Seek unordered pairs of the items of --left.")]
OneTable = Annotated[Path | None, Option("--table", help="One table with a column for each factor and readout.")]
Readouts = Annotated[
    list[str] | None, Option("--readout", metavar="NAME", help="What is measured, as in Kd:goal=minimise,scale=log.")
]
Aim = Annotated[str, Option(help="pairs, each, general or selective.")]
Threshold = Annotated[float | None, Option(help="With general: count the left items that reach this.")]
Target = Annotated[str | None, Option(metavar="ID", help="With selective: the right item to be selective for.")]
SheetName = Annotated[str | None, Option("--sheet", help="The workbook's sheet, if several fit.")]
Nd = Annotated[str | None, Option("--nd", help="What n.d. means: zero, worst or failed. A campaign keeps the reply.")]
Tolerance = Annotated[
    float | None, Option(help="A difference that does not matter; a ratio on the log scale. It is stored with the aim.")
]
Ignore = Annotated[list[str] | None, Option(metavar="COLUMN", help="No feature. Repeat it for more.")]
Category = Annotated[list[str] | None, Option(metavar="COLUMN", help="Labels that look like numbers.")]
Where = Annotated[list[str] | None, Option(metavar="FACTOR=A,B", help="Some levels of a factor. Repeat it for more.")]
Goal = Annotated[str | None, Option(help="maximise or minimise. [default: maximise]")]
RewardColumn = Annotated[str | None, Option(help="The column of the first readout, if it has another name.")]
Seed = Annotated[int, Option(help="The same seed gives the same results.")]
Out = Annotated[Path, Option("--out", "-o", help="The folder for the results.")]
TextEncoding = Annotated[
    str | None, Option("--encoding", help="The encoding of text files that are not Unicode, such as shift_jis.")
]
#: The options that are not spelt as their Python arguments are.
_FLAGS = {
    "readouts": "--readout", "categories": "--category", "count": "-n", "factors": "--factor",
    "constraints": "--constraint",
}  # fmt: skip


def flag(argument: str) -> str:
    """The option that stands for an argument of the Python interface."""
    return _FLAGS.get(argument, f"--{argument.replace('_', '-')}")


def command(*words: object) -> str:
    """A command to suggest, quoted so that it can be pasted into this system's shell."""
    line = ["pairbandit", *map(str, words)]
    return subprocess.list2cmdline(line) if os.name == "nt" else shlex.join(line)


def sides(
    left: list[str] | None, right: list[str] | None, factors: list[str] | None, table: Path | None, symmetric: bool
) -> dict[str, Any]:
    """Convert --left, --right and --factor to the arguments of the Python interface."""
    if not (factors or (left and (right or symmetric))):
        raise InvalidInputError(
            f"missing option --{'right' if left else 'left'}; give both, or give --table. "
            "For the best single setting, give --factor in place of the two"
        )
    given = {"left": left, "right": right, "factors": factors}
    entries = {name: [factor(text, table is not None) for text in texts] for name, texts in given.items() if texts}
    return {name: own[0] if len(own) == 1 else own for name, own in entries.items()}


def factor(text: str, is_column: bool = False) -> str | Path | dict[str, Any]:
    """Parse FILE into a path, and NAME=... into a mapping from the factor's name. A column's name stays as it is."""
    from pairbandit.searchspace.factors import listed_levels, names_levels
    from pairbandit.searchspace.ranges import amounts_in

    name, equals, source = text.partition("=")
    if equals and not os.path.exists(text) and names_levels(source) and (amounts := amounts_in(source)):
        return {name: amounts}
    if is_column:
        return text
    if not equals or os.path.exists(text) or os.sep in name:
        return Path(text)
    return {name: listed_levels(source, text) if names_levels(source) else Path(source)}


def by_factor(entries: list[str] | None, example: str) -> dict[str, str]:
    """Parse FACTOR=VALUE options. A factor that is named twice gets both values, with a comma between them."""
    values: dict[str, str] = {}
    for entry in entries or ():
        name, equals, value = (part.strip() for part in entry.partition("="))
        if not (name and equals and value):
            raise InvalidInputError(f"write {entry!r} as in {example}")
        values[name] = f"{values[name]},{value}" if name in values else value
    return values


def require_columns(
    start: list[object], table: Path | None, sheet: str | None, encoding: str | None, *named: list[str] | None
) -> None:
    """If a table's columns were not all `named`, list them, print a command to try, and raise an error.

    The command begins with the words in `start`.
    """
    if table is not None and not all(named):
        from pairbandit.ingest.guesses import described, guessed_columns, headed_table
        from pairbandit.tables.delimited import text_encoding

        with text_encoding(encoding):
            rows = headed_table(table, sheet)
        print_table(described(rows))
        left, right, results = guessed_columns(rows)
        flags = [("--left", title) for title in left]
        flags += [("--right" if left else "--factor", title) for title in right or ["COLUMN"]]
        flags.append(("--readout", next(iter(results), "COLUMN")))
        source = [
            "--table",
            table,
            *(["--sheet", sheet] if sheet else []),
            *(["--encoding", encoding] if encoding else []),
        ]
        say()
        say(f"Try: {command(*start, *source, *(word for pair in flags for word in pair))}")
        raise InvalidInputError("name the table's columns", *(("left", "right") if left else ("factors",)), "readouts")
