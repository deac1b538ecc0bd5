"""Merges the spellings of one level in a factor's column, and warns of levels that look alike."""

import re
import unicodedata
from collections.abc import Hashable, Sequence

from pairbandit._text import first_few
from pairbandit._warnings import warn
from pairbandit.tables.id_column import is_id_like
from pairbandit.tables.layout import folded
from pairbandit.tables.molecules import holds_smiles
from pairbandit.tables.numbers import value_of

#: Marks that people put in or leave out, as in X-Phos. Before a digit they may be a sign or a decimal point.
_OPTIONAL_MARKS = re.compile(r"\s|(?<=[^\W\d])[._-]|(?<=\d)[._-](?!\d)")


def levels_by_spelling(source: str, title: str, texts: Sequence[str]) -> dict[str, str]:
    """Map each spelling to its level, as that is first written.

    Spellings are one level if they differ only in case or spacing or, in a column of amounts, have the same value.
    """
    spellings = list(dict.fromkeys(texts))
    if holds_smiles(title, spellings):
        return {text: text for text in spellings}
    are_amounts = not is_id_like(title) and all(value_of(text) is not None for text in spellings)
    firsts: dict[Hashable, str] = {}
    levels = {text: firsts.setdefault(_amount(text) if are_amounts else folded(text), text) for text in spellings}
    if merged := [f"{text!r} as {level!r}" for text, level in levels.items() if text != level]:
        warn(f"{source}: in {title}, took {first_few(merged)}; if they differ, rename one")
    bare: dict[str, str] = {}
    alike = [(bare.setdefault(_bare(level), level), level) for level in firsts.values()]
    if similar := [f"{first!r} and {level!r}" for first, level in alike if first != level]:
        warn(f"{source}: in {title}, kept {first_few(similar)} apart; if they are the same, spell them alike")
    return levels


def _amount(text: str) -> float | None:
    """Return a number's value. A whole number keeps every digit, as a long one is an id."""
    return int(text) if text.isdecimal() and len(text) < 100 else value_of(text)


def _bare(text: str) -> str:
    return _OPTIONAL_MARKS.sub("", folded(unicodedata.normalize("NFKC", text)))
