"""Turns a `Stored` object into nested dictionaries ("trees") of its declared fields, and back.

There are two trees: one of the `Evidence` fields, and one of the `Resume` fields. A field that is itself `Stored` is
called a part, and has a subtree in each.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any, NamedTuple, get_origin, get_type_hints

import numpy as np

from pairbandit._stored import Evidence, Field, Stored

Tree = dict[str, Any]


class SchemaError(ValueError):
    """A tree does not fit what the class declares."""


class Declared(NamedTuple):
    """One saved attribute of a class: its name, its annotated type, and its `Evidence` or `Resume` declaration."""

    attribute: str
    kind: Any
    field: Field


@cache
def declared(owner: type) -> list[Declared]:
    """Return the saved attributes of a class, in the order of declaration, starting with those of its bases."""
    hints = get_type_hints(owner, include_extras=True).items()
    return [
        Declared(name, hint.__origin__, hint.__metadata__[0]) for name, hint in hints if get_origin(hint) is Annotated
    ]


def trees_of(stored: Stored) -> tuple[Tree, Tree]:
    """Return the object's evidence tree and its resume tree."""
    evidence: Tree = {}
    resume: Tree = {}
    stored.before_saving()
    for attribute, _, field in _present(stored):
        value = getattr(stored, attribute)
        own: object = value
        if isinstance(value, Stored):
            own, resume[field.name] = trees_of(value)
        elif _is_list_of_parts(value, field):
            parts = [trees_of(part) for part in value]
            own, resume[field.name] = [part[0] for part in parts], [part[1] for part in parts]
        elif not isinstance(field, Evidence):
            resume[field.name] = value
        if isinstance(field, Evidence):
            evidence[field.name] = own
    return evidence, resume


def fill(stored: Stored, evidence: Tree, resume: Tree | None, path: str = "evidence") -> None:
    """Load the trees into a newly made object, checking each field.

    If `resume` is None, the object works out its `Resume` fields itself. `path` names the object in a `SchemaError`.
    """
    _checked(dict, evidence, path)
    lengths: dict[str, int] = {}
    for attribute, kind, field in _present(stored):
        tree = evidence if isinstance(field, Evidence) else resume
        where = f"{path}.{field.name}"
        if tree is None:
            continue
        value, blank = _entry(tree, field.name, where), getattr(stored, attribute)
        is_part = isinstance(blank, Stored)
        if is_part or _is_list_of_parts(blank, field):
            inner = None if resume is None else _entry(resume, field.name, where)
            if is_part:
                fill(blank, value if tree is evidence else {}, inner, where)
            else:
                _fill_list(stored, blank, field, value, inner, where)
        else:
            if isinstance(blank, np.ndarray):
                _check_array(value, blank, field, lengths, where)
            value = _checked(kind, value, where)
            if _holds_nan(value):
                raise SchemaError(f"{where} holds NaN")
            setattr(stored, attribute, value)
        with _blaming(where):
            stored.after_field(field.name)
    if unknown := set(evidence) - {field.name for _, _, field in _present(stored)}:
        raise SchemaError(f"{path}.{min(unknown)} is not a field")
    with _blaming(path):
        stored.after_loading(resume is not None)


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    """Report an error in an object's loading hook as a `SchemaError` at `path`, since it means damaged data."""
    try:
        yield
    except (ValueError, LookupError, ArithmeticError) as error:
        raise SchemaError(f"{path} does not fit the rest: {error}") from None


def _present(stored: Stored) -> Iterator[Declared]:
    """Yield the declared fields that the object has so far. A policy that has seen no arms yet lacks most of them.

    It is lazy, because loading one field may create those that follow.
    """
    owner: type = type(stored)
    return (entry for entry in declared(owner) if hasattr(stored, entry.attribute))


def _is_list_of_parts(value: object, field: Field) -> bool:
    return isinstance(value, list) and (field.new is not None or any(isinstance(part, Stored) for part in value))


def _fill_list(
    owner: Stored, parts: list[Stored], field: Field, evidence: list[Tree], resume: list[Tree] | None, path: str
) -> None:
    count = len(_checked(list, evidence, path))
    if field.new:
        parts[:] = [field.new(owner) for _ in range(count)]
    if count != len(parts) or (resume is not None and len(_checked(list, resume, path)) != count):
        raise SchemaError(f"{path} has {count} parts, not {len(parts)}")
    for index, part in enumerate(parts):
        fill(part, evidence[index], None if resume is None else resume[index], f"{path}.{index}")


def _entry(tree: Tree, name: str, path: str) -> Any:
    if not isinstance(tree, dict) or name not in tree:
        raise SchemaError(f"{path} is missing")
    return tree[name]


def _checked(kind: Any, value: object, path: str) -> Any:
    from pydantic import ValidationError

    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        raise SchemaError(f"{path}: {error.errors()[0]['msg'].lower()}") from None


def _holds_nan(value: object) -> bool:
    """Return whether there is a NaN anywhere in the value. Infinity is allowed: some fields use it for "never"."""
    if isinstance(value, list | tuple):
        return any(map(_holds_nan, value))
    if isinstance(value, np.ndarray) and value.dtype.names:
        return any(_holds_nan(value[name]) for name in value.dtype.names)
    if isinstance(value, np.ndarray):
        return value.dtype.kind == "f" and bool(np.isnan(value).any())
    return isinstance(value, float) and math.isnan(value)


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    return TypeAdapter(kind, config=ConfigDict(arbitrary_types_allowed=True))


def _check_array(array: object, blank: np.ndarray, field: Field, lengths: dict[str, int], path: str) -> None:
    """Refuse an array whose type or shape differs from that of `blank`, the same field in a new object.

    `lengths` records the length first seen for each `Field.grows`, which the object's other arrays must match.
    """
    if not isinstance(array, np.ndarray):
        raise SchemaError(f"{path} is not an array")
    shape = blank.shape
    if field.grows and array.ndim:
        shape = (lengths.setdefault(field.grows, len(array)), *shape[1:])
    if array.shape != shape or array.dtype != blank.dtype:
        raise SchemaError(f"{path} is {array.dtype} of shape {array.shape}, not {blank.dtype} of shape {shape}")
