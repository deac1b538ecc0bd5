"""The one Numba configuration that every hot loop uses."""

from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any, TypeVar, cast

import numba

from pairbandit._compiled_cache import CheckedCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums and maxima. Infinities keep their meaning: they mark excluded pairs.
_OPTIONS: dict[str, object] = {"fastmath": {"reassoc", "contract", "nsz", "nnan"}, "error_model": "numpy"}
# A set's order differs between processes.
_OPTIONS_TEXT = repr({name: sorted(value) if isinstance(value, set) else value for name, value in _OPTIONS.items()})


def compiled(function: Function) -> Function:
    return _cached(function, numba.njit(**_OPTIONS)(function))


def compiled_without_lock(function: Function) -> Function:
    """For long loops, beside which other threads go on."""
    return _cached(function, numba.njit(nogil=True, **_OPTIONS)(function))


def _cached(function: Function, dispatcher: Any) -> Function:
    with suppress(RuntimeError):  # neither the install nor the user's cache folder can be written
        # This is what `cache=True` does, which takes no cache of one's own.
        dispatcher._cache = CheckedCache(cast(FunctionType, function), _OPTIONS_TEXT)
    return cast(Function, dispatcher)
