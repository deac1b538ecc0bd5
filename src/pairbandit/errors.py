"""The errors and the warning that pairbandit raises. Each kind is also a subclass of the matching built-in."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple


class _Message(Exception):
    """The base of errors and warnings. `PairBanditError` describes the arguments.

    It keeps the message apart from the arguments that it concerns, so that Python, the command line and the app can
    each name those in their own way.
    """

    def __init__(self, cause: str = "", *remedies: str, argument: str | None = None) -> None:
        super().__init__(cause)
        self.cause, self.remedies = cause, remedies
        self.argument = argument or next(iter(remedies), None)

    def __str__(self) -> str:
        return self.worded("{}=".format)

    def worded(self, spelling: Callable[[str], str]) -> str:
        """Return the cause, followed by the remedies in an interface's own spelling, such as `--sheet`."""
        return f"{self.cause} ({', '.join(map(spelling, self.remedies))})" if self.remedies else self.cause


class PairBanditError(_Message):
    """The base of every error that names a mistake of the caller's. All of them take the same arguments.

    Args:
        cause: The message, without the name of any argument, option or field.
        *remedies: The Python arguments with which the caller can do what the message advises.
        argument: The argument at fault; by default the first of the remedies. The app shows the cause beside it.

    Attributes:
        cause, remedies, argument: As above. `argument` is None if no single argument is at fault.

    >>> import pairbandit as pb
    >>> try:
    ...     pb.SphereArms(0, 2)
    ... except pb.PairBanditError as error:
    ...     print(error.argument, "|", error.cause)
    d1 | d1 must be at least 1, not 0
    """


class InvalidInputError(PairBanditError, ValueError):
    """An argument, a table or a spec holds a value that cannot be used."""


class WrongTypeError(InvalidInputError, TypeError):
    """An argument has the wrong type."""


class Read(NamedTuple):
    """One block of readings in an instrument's export: its number from 1, its title, and the text in each well."""

    number: int
    title: str
    readings: dict[str, str]

    def __str__(self) -> str:
        values = ", ".join(f"{well} {text}" for well, text in islice(self.readings.items(), 3))
        return f"{self.number}: {self.title or 'untitled'} ({len(self.readings):,} wells: {values})"


class SeveralBlocksError(InvalidInputError):
    """An instrument's export has several blocks of readings, and none was chosen.

    Attributes:
        blocks: The blocks to choose from. Each has a `number` to pass as `block=`, a `title`, and `readings`, which
            maps each well to its text.

    >>> error = SeveralBlocksError("plate.txt has 2 blocks of readings", "block")
    >>> error.blocks = [Read(1, "450 nm", {"A1": "0.5", "A2": "0.6"}), Read(2, "600 nm", {"A1": "0.1", "A2": "0.2"})]
    >>> print(error)
    plate.txt has 2 blocks of readings (block=)
    1: 450 nm (2 wells: A1 0.5, A2 0.6)
    2: 600 nm (2 wells: A1 0.1, A2 0.2)
    """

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


class ServiceError(PairBanditError, ConnectionError):
    """The decision service could not be reached, or did not answer in time."""


class MissingExtraError(PairBanditError, ImportError):
    """An optional dependency is needed."""

    @classmethod
    def naming(cls, extra: str, purpose: str) -> "MissingExtraError":
        """Build the error that says which extra to install for this purpose, and how."""
        return cls(f'{purpose} needs the {extra} extra: in pairbandit\'s folder, run pip install ".[{extra}]"')


class PairBanditWarning(_Message, UserWarning):
    """A warning that the work went on, but something needs a look. It takes the arguments of `PairBanditError`."""
