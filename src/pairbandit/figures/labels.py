"""Users' labels in figures and tables. They stay text, but for well-formed $mathematics$."""

import re
import textwrap

#: As in Pandoc, no space may be just inside the dollars, nor a digit just after them. So "$5 to $10" is text.
_MATHEMATICS = re.compile(r"(\$[^\s$](?:[^$]*[^\s$])?\$(?!\d))")


def split_mathematics(text: str) -> list[tuple[str, bool]]:
    """Split a label into parts, each with whether it is mathematics that Matplotlib can typeset."""
    return [(part, place % 2 == 1 and _parses(part)) for place, part in enumerate(_MATHEMATICS.split(text))]


def label_text(text: str, width: int | None = None) -> str:
    """Escape a user's text for Matplotlib, and break it into lines of about `width` letters.

    A leading underscore gets a space before it, since Matplotlib leaves such labels out of a legend.
    """
    parts = split_mathematics(text)
    if width and not any(is_mathematics for _, is_mathematics in parts):
        parts = [(textwrap.fill(text, width, break_on_hyphens=False), False)]
    escaped = (part if is_mathematics else part.replace("$", r"\$") for part, is_mathematics in parts)
    return (" " if text.startswith("_") else "") + "".join(escaped)


def _parses(mathematics: str) -> bool:
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(mathematics)
    except (ValueError, RecursionError):
        return False
    return True
