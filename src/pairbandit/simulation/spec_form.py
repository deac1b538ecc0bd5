"""The pydantic schema of a spec. Pydantic is slow to import, so this module loads only when a spec is read."""

import math
import numbers
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, Strict, StrictStr, ValidationError

from pairbandit._text import nearest_hint
from pairbandit.errors import InvalidInputError, WrongTypeError


def _int_if_whole(value: object) -> object:
    """Convert whole numbers, such as 1e6 and NumPy's integers, to int.

    Pydantic's own lenient mode would take True and "5" too.
    """
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value) and value % 1 == 0:
        return int(value) if isinstance(value, numbers.Integral) else math.floor(value)
    return value


def _as_table(entry: object) -> dict[object, object]:
    """Expand an entry that is only a name, such as "oful", to {"name": "oful"}."""
    return dict(entry) if isinstance(entry, Mapping) else {"name": entry}


Whole = Annotated[int, Strict(), BeforeValidator(_int_if_whole)]
Count = Annotated[Whole, Field(ge=1)]
Text = Annotated[str, BeforeValidator(str)]
Tuning = Literal["held-out", "same-instances", "none"]
#: A table of lists stands for all their combinations, and a list of tables for just those points.
Grid = (
    dict[str, Annotated[list[Any], Strict(), Field(min_length=1)]]
    | Annotated[list[dict[str, Any]], Strict(), Field(min_length=1)]
)


class Entry(BaseModel):
    """A problem or a policy. Any other key is an argument of its class."""

    model_config = ConfigDict(extra="allow")
    name: StrictStr
    label: Text | None = None
    grid: Grid = {}


Entries = Annotated[list[Annotated[Entry, BeforeValidator(_as_table)]], Strict(), Field(min_length=1)]


class SpecForm(BaseModel):
    model_config = ConfigDict(extra="forbid")
    title: Text = ""
    horizon: Count | None = None
    repeats: Count = 30
    seed: Annotated[Whole, Field(ge=0)] = 0
    checkpoints: Count = 200
    tuning: Tuning = "held-out"
    tuning_repeats: Count | None = None
    problems: Entries
    policies: Entries
    metrics: Annotated[list[StrictStr], Strict()] = []


def checked_form(table: Mapping[str, Any]) -> SpecForm:
    try:
        return SpecForm.model_validate(dict(table))
    except ValidationError as error:
        # A misspelt key comes first, since it explains the key that is then missing.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise _in_one_line(first, table) from None


def _in_one_line(fault: Mapping[str, Any], table: Mapping[str, Any]) -> InvalidInputError:
    """Turn one of pydantic's validation errors into an error with a one-line message."""
    value, keys, tunings = fault["input"], list(SpecForm.model_fields), get_args(Tuning)
    match fault["type"], *fault["loc"]:
        case "extra_forbidden" | "invalid_key", key:
            message = f"a spec has no key {key!r}{nearest_hint(str(key), keys)}; it has {', '.join(keys)}"
        case "int_type", key:
            return WrongTypeError(f"{key} must be a whole number, not {value!r}")
        case "greater_than_equal", key:
            message = f"{key} must be at least {fault['ctx']['ge']}, not {value}"
        case _, "tuning":
            message = f"tuning must be one of {', '.join(tunings)}, not {value!r}{nearest_hint(str(value), tunings)}"
        case _, "metrics", *_:
            message = f'metrics must be a list such as ["my_module:my_function"], not {table["metrics"]!r}'
        case _, "problems" | "policies" as kind:
            message = f"the spec needs at least one [[{kind}]] table"
        case "missing", kind, _, "name":
            message = f"each of the {kind} needs the key 'name', but one has only {list(value)}"
        case _, kind, _, "name":
            message = f"each of the {kind} needs text as its 'name', not {value!r}"
        case _, kind, index, "grid", *_:
            label = table[kind][index].get("label", table[kind][index]["name"])
            message = f"the grid of {label} needs a list for each key, as in {{ exploration = [0.1, 1] }}"
        case _:
            message = f"in the spec, {'.'.join(map(str, fault['loc']))}: {fault['msg'].lower()}"
    return InvalidInputError(message)
