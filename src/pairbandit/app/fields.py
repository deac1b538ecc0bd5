"""Groups of fields that several forms have: a readout, an aim, a file, and some levels of a factor."""

from typing import NamedTuple

from pairbandit.app.folder import Folder, Upload
from pairbandit.app.forms import Form, FormError, blaming
from pairbandit.campaign.store import Store
from pairbandit.screens.factors import Factor, Level, listed_levels, typed_levels
from pairbandit.screens.readouts import Readout
from pairbandit.screens.space import Space

#: What in the library's message shows that a field of the aim is at fault.
AIM_CLUES = {"threshold": "threshold", "aim": r"\baim\b"}
ND_CLUE = r"n\.d\. (?:mean|cannot)"
_REPEATS = {"never": False, "freely": True}


class Aim(NamedTuple):
    name: str
    threshold: float | None
    target: str | None


def aim_from(form: Form) -> Aim:
    name = form.text("aim")
    if name == "selective" and not form.text("target"):
        raise FormError({"target": "say which one it should be selective for"})
    threshold = form.number("threshold") if name == "general" else None
    return Aim(name, threshold, form.text("target") if name == "selective" else None)


def readout_from(form: Form, prefix: str, name: str) -> Readout:
    low, high, at_least, at_most, weight, noise = (
        form.number(f"{prefix}-{key}") for key in ("low", "high", "at_least", "at_most", "weight", "noise")
    )
    if low is not None and high is not None and low >= high:
        raise FormError({f"{prefix}-high": "the highest possible value must be above the lowest"})
    clues = {
        "nd": ND_CLUE,
        "noise": "noise",
        "weight": "weight",
        "high": "bound",
        "at_least": "at_least",
        "at_most": "at.most",
    }
    with blaming(f"{prefix}-goal", {f"{prefix}-{key}": pattern for key, pattern in clues.items()}):
        return Readout(
            name,
            form.text(f"{prefix}-goal", "maximise"),
            unit=form.text(f"{prefix}-unit") or None,
            bounds=None if low is high is None else (low, high),
            scale=form.text(f"{prefix}-scale", "linear"),
            at_least=at_least,
            at_most=at_most,
            weight=weight,
            nd=form.text(f"{prefix}-nd") or None,
            noise=noise,
        )


def repeats_from(form: Form) -> bool | None:
    return _REPEATS.get(form.text("repeats"))


def upload_from(form: Form, name: str, folder: Folder) -> Upload | None:
    with blaming(name):
        return folder.upload(form.text(name)) if form.text(name) else None


def levels_from(form: Form, name: str) -> list[Level]:
    """Typed one on each line or, on a single line, with commas or semicolons between them."""
    lines = [line.strip() for line in form.text(name).replace("\t", "\n").splitlines() if line.strip()]
    with blaming(name):
        return listed_levels(lines[0]) if len(lines) == 1 else typed_levels(lines)


def levels_in_play(store: Store, space: Space) -> list[list[int]]:
    """For each factor, the rows of those that are not retired."""
    retired = set(store.retired())
    return [
        [row for row in range(len(factor.ids)) if (place, row) not in retired]
        for place, factor in enumerate(space.factors)
    ]


def picked_levels(form: Form, name: str, factor: Factor) -> list[str]:
    """Those that were ticked or, where there are too many to tick, typed one on each line."""
    ticked = set(form.texts(name))
    with blaming(f"{name}-typed"):
        lines = filter(None, map(str.strip, form.text(f"{name}-typed").splitlines()))
        typed = [factor.ids[factor.index.row(line)] for line in lines]
    return [level for row, level in enumerate(factor.ids) if str(row) in ticked] + typed


def picked_by_factor(form: Form, prefix: str, space: Space) -> dict[str, list[str]]:
    picked = {f.name: picked_levels(form, f"{prefix}-{place}", f) for place, f in enumerate(space.factors)}
    return {name: levels for name, levels in picked.items() if levels}
