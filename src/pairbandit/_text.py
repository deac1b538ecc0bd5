"""Small pieces of messages."""

import difflib
from collections.abc import Iterable, Sequence
from itertools import islice

#: Comparing a name with this many others takes about a second.
_MOST_COMPARED = 50_000
#: The sign to print before a value, indexed by its censoring: EXACT, BELOW or ABOVE in `_types.py`.
LIMIT_SIGNS = ("", "<", ">")


def nearest_hint(name: str, valid: Iterable[str]) -> str:
    """Return " (did you mean ...?)" with the valid name nearest to `name`, or "" if none is near."""
    by_folded = {other.casefold(): other for other in islice(valid, _MOST_COMPARED)}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.4)
    return f" (did you mean {by_folded[nearest[0]]!r}?)" if nearest else ""


def first_few(entries: Sequence[str], most: int = 5, separator: str = "; ") -> str:
    rest = [f"and {len(entries) - most} more"] if len(entries) > most else []
    return separator.join([*entries[:most], *rest])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
