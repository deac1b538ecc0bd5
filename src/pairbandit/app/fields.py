"""Groups of fields that several forms have: a readout, an aim, a file, and some levels of a factor."""

import re
from typing import Any, NamedTuple

import numpy as np

from pairbandit._warnings import warn
from pairbandit.app.folder import Folder, Upload
from pairbandit.app.forms import Form, FormError, blaming
from pairbandit.planning.snapshot import Snapshot
from pairbandit.searchspace.factors import Factor, Level, typed_levels
from pairbandit.searchspace.ranges import Mixture, Range, span_in
from pairbandit.searchspace.readouts import Readout
from pairbandit.searchspace.space import Space, rows_named

#: The fields of an aim are named as the library's arguments are.
AIM_FIELDS = {name: name for name in ("aim", "threshold", "target", "tolerance")}
_PART = re.compile(r"(.+?)[\s=:]+([\d.,]+\s*\.\..*)")
_REPEATS = {"never": False, "freely": True}


class Aim(NamedTuple):
    name: str
    threshold: float | None
    target: str | None


def aim_from(form: Form, has_sides: bool = True) -> Aim:
    name = form.text("aim") if has_sides else "pairs"
    if name == "selective" and not form.text("target"):
        raise FormError({"target": "say which one it should be selective for"})
    threshold = form.number("threshold") if name == "general" else None
    return Aim(name, threshold, form.text("target") if name == "selective" else None)


def readout_from(form: Form, prefix: str, name: str, empty_unit: str | None = None) -> Readout:
    """Read a readout from the fields that start with `prefix`.

    A blank unit becomes `empty_unit`. Pass '' to clear the unit of an existing readout.
    """
    low, high, at_least, at_most, weight, noise = (
        form.number(f"{prefix}-{key}") for key in ("low", "high", "at_least", "at_most", "weight", "noise")
    )
    if low is not None and high is not None and low >= high:
        raise FormError({f"{prefix}-high": "the highest possible value must be above the lowest"})
    with blaming(f"{prefix}-goal", readout_fields(prefix)):
        return Readout(
            name,
            form.text(f"{prefix}-goal", "maximise"),
            unit=form.text(f"{prefix}-unit") or empty_unit,
            bounds=None if low is high is None else (low, high),
            scale=form.text(f"{prefix}-scale", "linear"),
            at_least=at_least,
            at_most=at_most,
            weight=weight,
            nd=form.text(f"{prefix}-nd") or None,
            noise=noise,
        )


def readout_fields(prefix: str) -> dict[str, str]:
    """Map each argument of `Readout` to the name of its field."""
    names = ("nd", "noise", "weight", "at_least", "at_most", "unit", "scale")
    return {name: f"{prefix}-{name}" for name in names} | {"bounds": f"{prefix}-high"}


def reading_from(form: Form, name: str) -> dict[str, Any]:
    """Read the `sheet` and `encoding` arguments that go with the file field `name`."""
    return {argument: form.text(field) or None for argument, field in reading_fields(name).items()}


def reading_fields(name: str) -> dict[str, str]:
    return {"sheet": f"{name}-sheet", "encoding": f"{name}-encoding"}


def repeats_from(form: Form) -> bool | None:
    return _REPEATS.get(form.text("repeats"))


def upload_from(form: Form, name: str, folder: Folder) -> Upload | None:
    with blaming(name):
        return folder.upload(form.text(name)) if form.text(name) else None


def levels_from(form: Form, name: str) -> list[Level]:
    """Read levels, one on each line. Commas do not separate them, as they occur in 1,10-phenanthroline and in 22,5."""
    lines = [line.strip() for line in form.text(name).replace("\t", "\n").splitlines() if line.strip()]
    if len(lines) == 1 and (", " in lines[0] or ";" in lines[0] or lines[0].count(",") > 1):
        warn(f"{lines[0]!r} is taken for one level; if it is several, go back and put each on a line of its own")
    return typed_levels(lines)


def lines_from(form: Form, name: str) -> list[str]:
    return [line.strip() for line in form.text(name).splitlines() if line.strip()]


def range_from(form: Form, prefix: str) -> Range | None:
    """Read a range from the fields that start with `prefix`, or None if they are empty."""
    low, high, step = (form.number(f"{prefix}-{key}") for key in ("from", "to", "step"))
    if low is high is step is None:
        return None
    if low is None or high is None:
        raise FormError({f"{prefix}-{'from' if low is None else 'to'}": "a range needs both of its ends"})
    with blaming(f"{prefix}-to", {"step": f"{prefix}-step"}):
        return Range(low, high, step=step, scale="log" if form.text(f"{prefix}-log") else "linear")


def mixture_from(form: Form, prefix: str) -> Mixture | None:
    """Read a mixture, whose parts are on a line each with any bounds, as in 'water 0.1..0.5'; or None."""
    if not (lines := lines_from(form, f"{prefix}-parts")):
        return None
    total, step = form.number(f"{prefix}-total"), form.number(f"{prefix}-part-step")
    with blaming(f"{prefix}-parts", {"total": f"{prefix}-total", "step": f"{prefix}-part-step"}):
        parts = [_PART.fullmatch(line) or line for line in lines]
        bounds = {own[1]: span for own in parts if not isinstance(own, str) and (span := span_in(own[2]))}
        names = [own if isinstance(own, str) else own[1] for own in parts]
        return Mixture(names, 1.0 if total is None else total, bounds=bounds, step=step)


def levels_in_play(state: Snapshot) -> list[list[int]]:
    """Return, for each factor, the rows of the levels that are not retired."""
    return [np.flatnonzero(own).tolist() for own in state.options]


def picked_levels(form: Form, name: str, factor: Factor) -> list[str]:
    """Read the levels that were ticked or, where there are too many to tick, typed on a line each, or as a range."""
    with blaming(f"{name}-typed"):
        found = {
            text: rows_named(text, factor.index) for text in (*form.texts(name), *lines_from(form, f"{name}-typed"))
        }
    return [text if factor.index.find(text) is None else factor.ids[rows[0]] for text, rows in found.items()]


def picked_by_factor(form: Form, prefix: str, space: Space) -> dict[str, list[str]]:
    picked = {f.name: picked_levels(form, f"{prefix}-{place}", f) for place, f in enumerate(space.factors)}
    return {name: levels for name, levels in picked.items() if levels}
