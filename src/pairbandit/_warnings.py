"""Telling the user of something that did not stop the work."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pairbandit.errors import PairBanditWarning

_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def warn(cause: str | PairBanditWarning, *remedies: str) -> None:
    """Give a `PairBanditWarning`, or add its cause to the list of the enclosing `collected_warnings`."""
    warning = PairBanditWarning(cause, *remedies) if isinstance(cause, str) else cause
    if (collected := _collected.get()) is not None:
        collected.append(warning.cause)
    else:
        warnings.warn(warning, stacklevel=2)


@contextmanager
def collected_warnings(causes: list[str]) -> Iterator[None]:
    """Put this thread's warnings into a list. Python's own way to catch warnings is not safe among threads."""
    token = _collected.set(causes)
    try:
        yield
    finally:
        _collected.reset(token)
