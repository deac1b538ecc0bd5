"""What was typed into a form, and what is wrong with it, field by field."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from pairbandit.errors import PairBanditError, Read, SeveralBlocksError
from pairbandit.tables.numbers import value_of


class FormError(Exception):
    """An error in a form, with a message for each field at fault. The field '' stands for the whole form.

    `blocks` lists the blocks of an instrument's export, if the user must choose among them.
    """

    def __init__(self, by_field: Mapping[str, str], blocks: Sequence[Read] = ()) -> None:
        super().__init__(by_field)
        self.by_field, self.blocks = dict(by_field), blocks


@contextmanager
def blaming(
    name: str, fields: Mapping[str, str] | None = None, quoted: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Turn a library error in the block into a `FormError`, so that it is shown beside the field at fault.

    Args:
        name: The field to blame if neither `fields` nor `quoted` points to another.
        fields: The field that stands for each of the library's arguments.
        quoted: The text that some fields hold, such as a column's header. An error that quotes it blames that field.
    """
    try:
        yield
    except PairBanditError as error:
        mentioned = (field for field, text in (quoted or {}).items() if text and text in error.cause)
        at_fault = (fields or {}).get(error.argument or "") or next(mentioned, name)
        raise FormError(
            {at_fault: error.cause}, error.blocks if isinstance(error, SeveralBlocksError) else ()
        ) from None


@dataclass(frozen=True)
class Form:
    """The values of a submitted form, by field. A file field holds the reference of its upload."""

    values: Mapping[str, list[str]] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.values, sort_keys=True).encode()).hexdigest()[:32]

    def text(self, name: str, default: str = "") -> str:
        return self.values[name][-1].strip() if name in self.values else default

    def texts(self, name: str) -> list[str]:
        return self.values.get(name, [])

    def number(self, name: str) -> float | None:
        if not (text := self.text(name)):
            return None
        if (value := value_of(text)) is None or not math.isfinite(value):
            raise FormError({name: f"write a number, not {text!r}"})
        return value

    def whole(self, name: str, least: int = 1) -> int | None:
        if not (text := self.text(name)):
            return None
        if not (text.isdecimal() and len(text) < 10 and int(text) >= least):
            raise FormError({name: f"write a whole number from {least} up, not {text!r}"})
        return int(text)

    def place(self, name: str, count: int) -> int:
        """Read the index of the option that was chosen among `count`."""
        if (place := self.whole(name, least=0)) is None or place >= count:
            raise FormError({name: "choose one of these"})
        return place
