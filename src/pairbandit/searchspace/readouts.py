"""What is measured in a trial."""

import math
import re
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._text import nearest_hint
from pairbandit._types import ABOVE, BELOW, EXACT, Array
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.models.forecast import Estimate
from pairbandit.models.links import Link
from pairbandit.models.normal import Z_90
from pairbandit.tables.layout import folded

_RANGE = re.compile(r"[(\[]?\s*(.*?)\s*(?:\.\.|[:;,]|(?<=\d)\s*(?:-|to)\s*)\s*(.*?)\s*[)\]]?")
ND_REPLIES = ("zero", "worst", "failed")
#: Names of readouts for which lower is usually better. A potency is the concentration that has an effect.
POTENCY = re.compile(r"(?<![a-z])(?:k_?[di]|[ie]c[ _]?50|mic)(?![a-z0-9])")
USUALLY_MINIMISED = re.compile(rf"{POTENCY.pattern}|(?<![a-z])(?:costs?|prices?|impurity|impurities)(?![a-z])")


@dataclass(frozen=True)
class Readout:
    """One thing that is measured in a trial, such as a yield or a Kd.

    A readout can also be given as text, as in `yield:unit=%,bounds=0..100` or `Kd:goal=minimise,scale=log`.

    Args:
        name: The name, which heads its column in tables of results.
        goal: "maximise" or "minimise". Without one it is maximised, but a campaign refuses a name such as Kd or cost.
        unit: The unit of its values, such as "%" or "nM".
        bounds: The lowest and the highest possible value, either of which may be None. Predictions keep within them.
        scale: "linear" or "log". On the log scale, results are positive and their ratios count.
        at_least: The lowest acceptable value, which makes the readout a constraint.
        at_most: The highest acceptable value, which makes the readout a constraint.
        weight: Readouts with a weight add up to one score, each in its own unit or, on the log scale, in powers of ten.
            One that is minimised is subtracted.
        nd: What a result of n.d. is: "zero", "worst" (beyond the worst value) or "failed" (not measured).
        noise: The standard deviation of a measurement, if that is known, or 0 for exact results. On the log scale it is
            in powers of ten.

    Attributes:
        goal: Always "maximise" or "minimise", however it was spelt. The other arguments are attributes too.

    Example:
        >>> import pairbandit as pb
        >>> kd = pb.Readout("Kd", "min", unit="nM", scale="log")
        >>> kd.goal, kd.unit
        ('minimise', 'nM')
    """

    name: str
    goal: str = ""
    _: KW_ONLY
    unit: str | None = None
    bounds: tuple[float | None, float | None] | None = None
    scale: str = "linear"
    at_least: float | None = None
    at_most: float | None = None
    weight: float | None = None
    nd: str | None = None
    noise: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip() or not isinstance(self.unit, str | None):
            raise WrongTypeError(f"a readout's name and unit are text, not {self.name!r} and {self.unit!r}")
        checked: dict[str, object] = {"_has_goal": bool(self.goal)}
        checked["goal"] = "maximise" if _checks.goal_sign(self.goal or "maximise") > 0 else "minimise"
        checked["scale"] = _checks.one_of("scale", str(self.scale).lower(), ("linear", "log"))
        if self.bounds is not None:
            checked["bounds"] = tuple(end if math.isfinite(end) else None for end in _checks.bounds(self.bounds))
        limit = _checks.positive if checked["scale"] == "log" else _checks.finite_number
        checks = {"at_least": limit, "at_most": limit, "weight": _checks.non_negative, "noise": _checks.non_negative}
        for key, check in checks.items():
            if getattr(self, key) is not None:
                checked[key] = check(key, getattr(self, key))
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise InvalidInputError(
                f"{self.name} cannot be at least {self.at_least} and at most {self.at_most}", argument="at_least"
            )
        if checked["scale"] == "log" and _checks.bounds(self.bounds)[1] <= 0:
            raise InvalidInputError(
                f"{self.name} is on the log scale, so its highest bound must be above 0", argument="bounds"
            )
        if self.nd is not None:
            checked["nd"] = _checks.one_of("nd", str(self.nd).strip().lower(), ND_REPLIES)
        self.__dict__.update(checked, name=self.name.strip())
        if self.nd == "zero" and not self.can_be_zero:
            cause = (
                "is on the log scale" if self.scale == "log" else "would then be best where there is no effect at all"
            )
            raise InvalidInputError(
                f"n.d. cannot mean zero, as {self.name} {cause}; say that it means worst, or failed", argument="nd"
            )

    @property
    def can_be_zero(self) -> bool:
        """Whether n.d. may be taken as 0, which it may not on the log scale or for a potency that is minimised."""
        return self.scale != "log" and not (self.goal == "minimise" and POTENCY.search(folded(self.name)))


def check_goal(readout: Readout) -> None:
    """Refuse an objective with a name such as Kd or cost and no goal: maximising it would recommend the worst pair."""
    is_sought = readout.weight or (readout.weight is None and readout.at_least is readout.at_most is None)
    if is_sought and not vars(readout)["_has_goal"] and USUALLY_MINIMISED.search(folded(readout.name)):
        raise InvalidInputError(
            f"is a lower {readout.name} better, or a higher? Give its goal, as in {readout.name}:goal=minimise"
        )


def readouts_from(given: Readout | str | Iterable[Readout | str], goal: str | None = None) -> list[Readout]:
    """Parse and check one readout or several. `goal` applies only to a lone readout that is not already minimised."""
    entries = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    readouts = [entry if isinstance(entry, Readout) else Readout(**parsed_readout(entry)) for entry in entries]
    if not readouts or len({folded(readout.name) for readout in readouts}) < len(readouts):
        raise InvalidInputError("name at least one readout, and each only once")
    if goal is not None and _checks.goal_sign(goal) < 0 and len(readouts) > 1:
        raise InvalidInputError("with several readouts, give each its own goal, as in cost:goal=minimise")
    if goal is not None and len(readouts) == 1 and readouts[0].goal == "maximise":
        readouts = [replace(readouts[0], goal=goal)]
    for readout in readouts:
        check_goal(readout)
    return readouts


def parsed_readout(text: object) -> dict[str, Any]:
    """Parse text such as `Kd:goal=minimise,scale=log` into the arguments of `Readout`."""
    if not isinstance(text, str):
        raise WrongTypeError(f"a readout is a pb.Readout or text such as 'Kd:goal=minimise', not {text!r}")
    name = text.split("=")[0].rpartition(":")[0] if "=" in text else ""
    arguments: dict[str, Any] = {"name": name or text}
    keys = [field.name for field in fields(Readout)[1:]]
    for entry in re.split(r",(?=\s*[\w-]+\s*=)", text[len(name) + 1 :]) if name else ():
        key, _, value = (part.strip() for part in entry.partition("="))
        key = key.lower().replace("-", "_")
        if key not in keys:
            raise InvalidInputError(f"a readout has no {key!r}{nearest_hint(key, keys)}; it takes {', '.join(keys)}")
        if key == "bounds" and value.lower() != "none":
            if not (ends := _RANGE.fullmatch(value)):
                raise InvalidInputError(f"write bounds as in bounds=0..100, not {value!r}")
            arguments[key] = tuple(_number(key, end) for end in ends.groups())
        else:
            arguments[key] = value if key in ("goal", "unit", "scale", "nd") else _number(key, value)
    return arguments


def _number(key: str, text: str) -> float | None:
    try:
        return None if text.lower() in ("", "none") else float(text)
    except ValueError:
        raise InvalidInputError(f"a readout's {key} must be a number, not {text!r}") from None


@dataclass(frozen=True)
class Scale:
    """Converts between a readout's values and the models' scale, on which higher is better and differences count.

    A value y becomes sign * y or, on the log scale, sign * log10(y). The sign is -1 for a readout that is minimised.
    """

    readout: Readout

    @property
    def sign(self) -> float:
        return _checks.goal_sign(self.readout.goal)

    @property
    def is_log(self) -> bool:
        return self.readout.scale == "log"

    @property
    def link(self) -> Link:
        return Link(*self.interval(*(self.readout.bounds or (None, None))))

    def to_model(self, values: Array) -> Array:
        return self.sign * (np.log10(values) if self.is_log else values) + 0.0

    def from_model(self, values: Array) -> Array:
        return 10 ** np.minimum(self.sign * values, 300) if self.is_log else self.sign * values + 0.0

    def censoring(self, censoring: Array) -> Array:
        """Convert censoring to the models' scale or back: BELOW and ABOVE swap for a minimised readout."""
        return censoring if self.sign > 0 else np.choose(censoring, [EXACT, ABOVE, BELOW])

    def interval(self, low: float | None, high: float | None) -> tuple[float, float]:
        """Convert an interval to the models' scale, lowest end first. An end of None is infinite."""
        ends = [
            self.sign * endless if end is None or (self.is_log and end <= 0) else float(self.to_model(np.array(end)))
            for end, endless in ((low, -np.inf), (high, np.inf))
        ]
        return min(ends), max(ends)

    def around(self, means: Array, sds: Array, *, is_bounded: bool = True) -> Estimate:
        """Turn Gaussians on the models' scale into predictions in the readout's unit, with 90% intervals.

        For differences, pass `is_bounded=False`: the bounds do not apply, and on the log scale they become ratios.
        """
        link = self.link if is_bounded else Link()
        low, high = (link.reported(means + sign * Z_90 * sds) for sign in (-1, 1))
        return self.estimate(Estimate(link.reported(means), sds, low, high))

    def estimate(self, modelled: Estimate) -> Estimate:
        """Convert an estimate from the models' scale to the readout's unit.

        On the log scale the prediction is a geometric mean, and the sd only gives the interval's width.
        """
        low, high = np.sort([self.from_model(modelled.low), self.from_model(modelled.high)], axis=0)
        return Estimate(
            self.from_model(modelled.mean), (high - low) / (2 * Z_90) if self.is_log else modelled.sd, low, high
        )
