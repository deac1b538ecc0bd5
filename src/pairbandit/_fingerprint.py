"""A digest of everything that Numba builds into a function's machine code."""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType

import numpy as np


def fingerprint(function: FunctionType) -> str:
    """Covers the function, the compiled functions that it calls and the constants that they read, in any file.

    It is taken from the loaded code, so a file that is edited while a process runs cannot mislabel what that compiles.
    """
    package = function.__module__.partition(".")[0]
    seen: set[FunctionType] = set()

    def is_ours(module: str) -> bool:
        return module.partition(".")[0] == package

    def describe(value: object) -> Iterator[object]:
        value = getattr(value, "py_func", value)
        if isinstance(value, FunctionType):
            yield value.__module__, value.__qualname__
            if is_ours(value.__module__) and value not in seen:
                seen.add(value)
                enclosed = tuple(cell.cell_contents for cell in value.__closure__ or ())
                yield from describe((value.__code__, value.__defaults__, enclosed))
                yield from describe_named(list(_names(value.__code__)), value.__globals__, ())
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames
            yield from describe(value.co_consts)
        elif isinstance(value, tuple):
            yield len(value), getattr(value, "_fields", None)
            for entry in value:
                yield from describe(entry)
        elif isinstance(value, np.ndarray):
            yield value.dtype, value.shape, value.tobytes()
        elif isinstance(value, type) and is_ours(value.__module__):
            yield getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
            yield getattr(value, "__members__", None)
        else:
            yield value

    def describe_named(names: list[str], scope: dict[str, object], within: tuple[ModuleType, ...]) -> Iterator[object]:
        for name in filter(scope.__contains__, names):
            value = scope[name]
            if not isinstance(value, ModuleType):
                yield from describe(value)
                continue
            yield value.__name__
            if is_ours(value.__name__) and value not in within:  # as in `ties.TIE_TOLERANCE`
                yield from describe_named(names, vars(value), (*within, value))

    return hashlib.sha256(repr(list(describe(function))).encode()).hexdigest()


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that the code reads, in its comprehensions and inner functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
