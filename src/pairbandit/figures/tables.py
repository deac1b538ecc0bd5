"""Tables of means and standard errors, as LaTeX or Markdown, with the best of each comparison marked."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from pairbandit.figures.labels import split_mathematics

FORMATS = ("latex", "markdown")
_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}",
} | {sign: "\\" + sign for sign in "&%$#_{}"}  # fmt: skip
_MARKDOWN = {"<": "&lt;", ">": "&gt;", "&": "&amp;"} | {sign: "\\" + sign for sign in "\\`*_[]|$~"}


class Entry(NamedTuple):
    """One figure of a table. `failed` counts the runs that are missing from it because they failed."""

    mean: float
    error: float
    is_best: bool = False
    is_tied: bool = False
    failed: int = 0


def written_table(
    form: str, corner: str, rows: Sequence[str], columns: Sequence[str], entries: Sequence[Sequence[Entry]], note: str
) -> str:
    """Write a table, with a `note` that says what it holds. The LaTeX is a tabular for the package booktabs."""
    is_latex = form == "latex"
    text = _latex if is_latex else _markdown
    header = [text(title) for title in (corner, *columns)]
    body = [[text(name), *(_figure(entry, is_latex) for entry in own)] for name, own in zip(rows, entries)]
    tied = "underlined" if is_latex else "in italics"
    if any(math.isfinite(entry.error) for own in entries for entry in own):
        note += f" Those {tied} cannot be told from it at 95%, when the runs are compared in pairs."
    if is_latex:
        top, *lines = (" & ".join(cells) + r" \\" for cells in (header, *body))
        start = [f"% {note}", rf"\begin{{tabular}}{{l{'r' * len(columns)}}}", r"\toprule", top, r"\midrule"]
        return "\n".join([*start, *lines, r"\bottomrule", r"\end{tabular}", ""])
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---", *["---:"] * len(columns)], *body)]
    return "\n".join([*lines, "", note, ""])


def _figure(entry: Entry, is_latex: bool) -> str:
    """Write the mean to the places that give its error two significant digits."""
    if not math.isfinite(entry.mean):
        return "failed" if entry.failed else "--" if is_latex else "n/a"
    missing = f" ({entry.failed} failed)" if entry.failed else ""
    has_error = math.isfinite(entry.error)
    scale = entry.error if has_error and entry.error > 1e-9 * abs(entry.mean) else abs(entry.mean) / 10
    places = min(max(1 - math.floor(math.log10(scale)), 0), 12) if scale else 0
    mean, error = (f"{number:.{places}f}" for number in (entry.mean, entry.error))
    if is_latex:
        text = mean.replace("-", "$-$") + (rf" $\pm$ {error}" if has_error else "")
        text = rf"\textbf{{{text}}}" if entry.is_best else rf"\underline{{{text}}}" if entry.is_tied else text
        return text + missing
    mark = "**" if entry.is_best else "*" if entry.is_tied else ""
    return f"{mark}{mean}{f' ± {error}' if has_error else ''}{mark}{missing}"


def _latex(label: str) -> str:
    """Escape a label, but for its well-formed $mathematics$."""
    parts = split_mathematics(" ".join(label.split()))
    return "".join(
        re.sub(r"(?<!\\)([%&#])", r"\\\1", part) if is_mathematics else part.translate(str.maketrans(_LATEX))
        for part, is_mathematics in parts
    )


def _markdown(label: str) -> str:
    parts = split_mathematics(" ".join(label.split()))
    return "".join(
        part if is_mathematics and not re.search(r"[<>|\[\]]", part) else part.translate(str.maketrans(_MARKDOWN))
        for part, is_mathematics in parts
    )
