"""The errors that pairbandit raises. Each is also the fitting built-in."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple


class _Message(Exception):
    """What went wrong, in words that suit any interface, and the arguments that it concerns, as data.

    Args:
        cause: The message, without the name of any argument, option or field.
        *remedies: The Python arguments with which the caller can do what the message advises.
        argument: The argument at fault; by default the first of the remedies. The app shows the cause beside it.
    """

    def __init__(self, cause: str = "", *remedies: str, argument: str | None = None) -> None:
        super().__init__(cause)
        self.cause, self.remedies = cause, remedies
        self.argument = argument or next(iter(remedies), None)

    def __str__(self) -> str:
        return self.worded("{}=".format)

    def worded(self, spelling: Callable[[str], str]) -> str:
        """The cause, followed by the remedies in an interface's own spelling, such as `--sheet`."""
        return f"{self.cause} ({', '.join(map(spelling, self.remedies))})" if self.remedies else self.cause


class PairBanditError(_Message):
    """The base of every error that names a mistake of the caller's."""


class InvalidInputError(PairBanditError, ValueError):
    """An argument, a table or a spec holds a value that cannot be used."""


class WrongTypeError(InvalidInputError, TypeError):
    """An argument is of the wrong kind altogether."""


class Read(NamedTuple):
    """One block of readings in an instrument's export: its number from 1, its title, and the text in each well."""

    number: int
    title: str
    readings: dict[str, str]

    def __str__(self) -> str:
        values = ", ".join(f"{well} {text}" for well, text in islice(self.readings.items(), 3))
        return f"{self.number}: {self.title or 'untitled'} ({len(self.readings):,} wells: {values})"


class SeveralBlocksError(InvalidInputError):
    """An instrument's export has several blocks of readings, listed in `blocks`, and none was chosen."""

    blocks: Sequence[Read] = ()

    def __str__(self) -> str:
        return "\n".join([super().__str__(), *map(str, self.blocks)])


class UnsupportedError(PairBanditError, ValueError):
    """The policy cannot do this. The message names one that can."""


class TooLargeError(PairBanditError, ValueError):
    """The input is past a stated limit."""


class FileFormatError(PairBanditError, ValueError):
    """A stored file is damaged, of another kind, or from a newer release."""


class FileAccessError(PairBanditError, OSError):
    """A file could not be read, written or downloaded."""


class MissingExtraError(PairBanditError, ImportError):
    """An optional dependency is needed."""

    @classmethod
    def naming(cls, extra: str, purpose: str) -> "MissingExtraError":
        return cls(f'{purpose} needs the {extra} extra: in pairbandit\'s folder, run pip install ".[{extra}]"')


class PairBanditWarning(_Message, UserWarning):
    """Something that the caller should know, though the work went on."""
