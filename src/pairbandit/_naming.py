"""Importing a class by its name, and checking arguments against its signature."""

import importlib
import inspect
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

from pairbandit._text import nearest_hint
from pairbandit.errors import InvalidInputError


def imported(path: str, kind: str = "class") -> Callable[..., Any]:
    """Import the user's own `module:Class`. The current folder is searched too, as `python -m` would."""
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
    """Return the keyword arguments with which to call `factory`.

    Args:
        name: What error messages call the factory.
        factory: The class or function to be called.
        given: The user's arguments. One that the factory does not take is an error.
        offered: Defaults, each of which is passed only if the factory has a parameter of that name.
    """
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
