"""The most that the service takes."""

from pairbandit.arms.named_features import Flat, flattened
from pairbandit.errors import InvalidInputError

ID_LENGTH, FEATURES, LIST, COUNT = 200, 5000, 10_000, 100
#: In bytes: a change of items, and any other request.
ITEMS_BODY, BODY = 16_000_000, 1_000_000


def checked_id(value: object) -> str:
    """A whole number is the same id as its digits."""
    text = str(value) if type(value) is int else value
    if not isinstance(text, str) or not 0 < len(text) <= ID_LENGTH:
        raise InvalidInputError(f"an id is text of 1 to {ID_LENGTH} characters, or a whole number")
    if not text.isprintable() and any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in text):
        raise InvalidInputError("an id cannot hold a null character or half of a surrogate pair")
    return text


def checked_features(value: object) -> Flat:
    try:
        flat = flattened({} if value is None else value)
    except (RecursionError, OverflowError):
        raise InvalidInputError("the features are nested too deeply, or a number is too large") from None
    if len(flat) > FEATURES:
        raise InvalidInputError(f"{len(flat):,} features are past the limit of {FEATURES:,}")
    return flat
