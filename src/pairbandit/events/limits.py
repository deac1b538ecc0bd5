"""Limits on the size of ids, features, lists and request bodies, and the checks of ids and features."""

from collections.abc import Mapping
from typing import Any

from pairbandit.arms.named_features import flattened
from pairbandit.errors import InvalidInputError

#: Characters in an id and in a feature's name, features of one item, items listed in a request, and items shown.
ID_LENGTH, NAME_LENGTH, FEATURES, LIST, COUNT = 200, 200, 5000, 10_000, 100
#: The largest bodies in bytes: of a request that changes items, and of any other.
ITEMS_BODY, BODY = 16_000_000, 1_000_000
#: The users in one matching, its users times its items, and the variants.
MATCH_USERS, MATCH_PAIRS, VARIANTS = 1000, 5_000_000, 10


def checked_id(value: object) -> str:
    """Check an id and return it as text. A whole number is the same id as its digits."""
    text = str(value) if type(value) is int else value
    if not isinstance(text, str) or not 0 < len(text) <= ID_LENGTH:
        raise InvalidInputError(f"an id is text of 1 to {ID_LENGTH} characters, or a whole number")
    if not text.isprintable() and any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in text):
        raise InvalidInputError("an id cannot hold a null character or half of a surrogate pair")
    return text


def checked_features(value: Any) -> dict[str, Any]:
    """Check features against the limits, and return them as they were sent.

    They are not stored flattened, since flattening repeats a list's name for each of its entries.
    """
    features = {} if value is None else value
    try:
        if _longest_name(features) > NAME_LENGTH:
            raise InvalidInputError(f"a feature's name, with those that it lies within, is past {NAME_LENGTH} letters")
        count = len(flattened(features))
    except (RecursionError, OverflowError):
        raise InvalidInputError("the features are nested too deeply, or a number is too large") from None
    if count > FEATURES:
        raise InvalidInputError(f"{count:,} features are past the limit of {FEATURES:,}")
    return features


def _longest_name(value: object) -> int:
    """Return the length of the longest feature name, counting the names that it is nested in."""
    if isinstance(value, Mapping):
        return max((len(str(name)) + _longest_name(inner) for name, inner in value.items()), default=0)
    if isinstance(value, list):
        return max((3 + _longest_name(part) for part in value if isinstance(part, list | dict)), default=0)
    return 0
