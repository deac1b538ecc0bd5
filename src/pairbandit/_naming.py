"""Classes by name, and their arguments checked against their signatures."""

import importlib
import inspect
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

from pairbandit._text import nearest_hint
from pairbandit.errors import InvalidInputError


def imported(path: str, kind: str = "class") -> Callable[..., Any]:
    """The user's own `module:Class`. The current folder is searched too, as `python -m` would."""
    module, _, name = path.partition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = importlib.import_module(module)
    except Exception as error:  # the user's module may fail in any way
        raise InvalidInputError(f"cannot import {module!r} for {path!r}: {error}") from None
    if not callable(getattr(found, name, None)):
        raise InvalidInputError(f"{module!r} has no {kind} {name!r}{nearest_hint(name, dir(found))}")
    return getattr(found, name)


def keywords_for(
    name: str, factory: Callable[..., Any], given: Mapping[str, Any], offered: Mapping[str, Any]
) -> dict[str, Any]:
    """The `given` arguments, which must all fit, and those of the `offered` that the factory names."""
    parameters = inspect.signature(factory).parameters
    named = {key: p for key, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for key in given:
        if key not in named and not takes_any:
            raise InvalidInputError(
                f"{name} has no argument {key!r}{nearest_hint(key, named)}; it takes {', '.join(named) or 'none'}"
            )
    keywords = {key: value for key, value in offered.items() if key in named} | dict(given)
    for key, parameter in named.items():
        if parameter.default is parameter.empty and key not in keywords:
            raise InvalidInputError(f"{name} needs the argument {key!r}")
    return keywords
