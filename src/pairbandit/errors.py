"""The errors that pairbandit raises. Each is also the fitting built-in."""


class PairBanditError(Exception):
    """The base of every error that names a mistake of the caller's."""


class InvalidInputError(PairBanditError, ValueError):
    """An argument, a table or a spec holds a value that cannot be used."""


class WrongTypeError(InvalidInputError, TypeError):
    """An argument is of the wrong kind altogether."""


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


class PairBanditWarning(UserWarning):
    """Something that the caller should know, though the work went on."""
