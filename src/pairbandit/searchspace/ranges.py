"""Ranges and mixtures: factors that are amounts, and the values of them that can be dispensed."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal

import numpy as np

from pairbandit import _checks
from pairbandit._text import nearest_hint
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import value_of

#: A range without a step gets the coarsest rounding that leaves it at least `_FEWEST_VALUES`. One whose step would
#: give more than `_MOST_VALUES` uses only some of them.
_FEWEST_VALUES, _MOST_VALUES = 100, 5000
_STARTS_AS_RANGE = re.compile(r"\s*[-+\u2212]?[\d.,]+(?:[eE][-+]?\d+)?\s*(?:\.\.|\u2026)")
_OPTION = re.compile(r"[:,;](?=\s*[^\d\s:,;][^:,;]*(?:=|$|[:,;]))")


@dataclass(frozen=True)
class Range:
    """A factor that can be set to any amount between two ends, such as a temperature.

    Without a step, amounts are rounded so that they can be dispensed: 60 to 120 goes in tenths. As text, a range is
    written `60..120`, `60..120:step=5` or `0.1..10:scale=log`.

    Args:
        low: The lowest amount.
        high: The highest amount.
        step: Only `low` plus whole steps are suggested.
        scale: "linear" or "log". On the log scale ratios count, so 0.1 to 1 is searched as closely as 1 to 10.

    >>> import pairbandit as pb
    >>> pb.Range(60, 80, step=5).values()
    [60.0, 65.0, 70.0, 75.0, 80.0]
    """

    low: float
    high: float
    _: KW_ONLY
    step: float | None = None
    scale: str = "linear"

    def __post_init__(self) -> None:
        low, high = (float(_checks.finite_number(name, getattr(self, name))) for name in ("low", "high"))
        step = None if self.step is None else float(_checks.positive("step", self.step))
        scale = _checks.one_of("scale", str(self.scale).strip().lower(), ("linear", "log"))
        self.__dict__.update(low=low, high=high, step=step, scale=scale)
        ends = f"{low:.15g}..{high:.15g}"
        if not high - low > 1e-9 * max(abs(low), abs(high)):
            raise InvalidInputError(f"the range {ends} is empty; its low end must be below its high end")
        if scale == "log" and low <= 0:
            raise InvalidInputError(f"the range {ends} cannot be on the log scale, as it must then lie above zero")
        if step is not None and _exact(step) > _exact(high) - _exact(low):
            raise InvalidInputError(f"a step of {step:g} is larger than the range {ends}", argument="step")

    def values(self) -> list[float]:
        """Return the amounts that may be suggested, from low to high."""
        low, high = _exact(self.low), _exact(self.high)
        if self.step is not None:
            step = _exact(self.step)
            return [float(low + count * step) for count in self._step_counts(self.step, int((high - low) / step))]
        if self.scale == "log":
            fine = np.geomspace(self.low, self.high, _MOST_VALUES)
            roundings = ({float(f"{value:.{digits}g}") for value in fine} for digits in range(2, 16))
            inner = next(values for values in roundings if len(values) >= _FEWEST_VALUES)
        else:
            unit = _power_of_ten_below((high - low) / _FEWEST_VALUES)
            inner = {float(count * unit) for count in range(int(low / unit), int(high / unit) + 1)}
        return [self.low, *sorted(value for value in inner if self.low < value < self.high), self.high]

    def _step_counts(self, step: float, last: int) -> Iterable[int]:
        if last <= _MOST_VALUES:
            return range(last + 1)
        if self.scale == "linear":
            return [*range(0, last, 10 ** math.ceil(math.log10(last / _MOST_VALUES))), last]
        counts = (np.geomspace(self.low, self.high, _MOST_VALUES) - self.low) / step
        return sorted({min(round(count), last) for count in counts.tolist()})

    def __str__(self) -> str:
        options = [f"step={self.step:.15g}"] if self.step else []
        options += ["scale=log"] * (self.scale == "log")
        return f"{self.low:.15g}..{self.high:.15g}" + f":{','.join(options)}" * bool(options)


@dataclass(frozen=True, init=False)
class Mixture:
    """Parts whose amounts sum to a total, such as the solvents of a blend. Each part gets a column of its own.

    As text, a mixture is written `water+thf+toluene`, or with options as in `water+thf:total=100,step=5,water=10..50`.

    Args:
        parts: The parts' names, or a mapping from each name to its lowest and highest amount.
        total: What the amounts sum to.
        bounds: The lowest and highest amount of some parts. Any other may be from 0 to the total.
        step: Each amount is a multiple of this. By default it is a hundredth of the total, or finer if the bounds need.

    >>> import pairbandit as pb
    >>> blend = pb.Mixture(["water", "thf"], total=100, bounds={"water": (10, 30)}, step=10)
    >>> {part: own.values() for part, own in blend.ranges().items()}
    {'water': [10.0, 20.0, 30.0], 'thf': [70.0, 80.0, 90.0]}
    """

    bounds: Mapping[str, tuple[float, float]]
    total: float
    step: float

    def __init__(
        self,
        parts: Iterable[str] | Mapping[str, tuple[float, float]],
        total: float = 1.0,
        *,
        bounds: Mapping[str, tuple[float, float]] | None = None,
        step: float | None = None,
    ) -> None:
        names = list(parts) if isinstance(parts, Iterable) and not isinstance(parts, str) else []
        if len(names) < 2 or not all(isinstance(name, str) and name.strip() for name in names):
            raise WrongTypeError(f"a mixture needs the names of at least two parts, not {parts!r}")
        if len(set(map(folded, names))) < len(names):
            raise InvalidInputError(f"the mixture of {', '.join(names)} names a part twice")
        if not isinstance(bounds or {}, Mapping):
            raise WrongTypeError(f"give a mixture's bounds by part, as in {{{names[0]!r}: (0, 0.5)}}, not {bounds!r}")
        total = float(_checks.positive("total", total))
        checked = {name.strip(): (0.0, total) for name in names}
        for name, ends in {**(parts if isinstance(parts, Mapping) else {}), **(bounds or {})}.items():
            part = next((own for own in checked if folded(own) == folded(str(name))), None)
            if part is None:
                raise InvalidInputError(f"the mixture has no part {name!r}{nearest_hint(str(name), checked)}")
            checked[part] = _part_bounds(part, ends, total)
        step = _usual_step(checked, total) if step is None else float(_checks.positive("step", step))
        self.__dict__.update(bounds=checked, total=total, step=step)
        self.ranges()

    def ranges(self) -> dict[str, Range]:
        """Return the amounts that each part can have, given the other parts' bounds."""
        step, parts = _exact(self.step), ", ".join(self.bounds)
        whole = _exact(self.total) / step
        lows, highs = ([_exact(ends[end]) / step for ends in self.bounds.values()] for end in (0, 1))
        if not sum(lows) <= whole <= sum(highs):
            word, reach = ("least", sum(lows)) if sum(lows) > whole else ("most", sum(highs))
            raise InvalidInputError(
                f"the mixture of {parts} cannot sum to {self.total:g}: "
                f"its bounds give at {word} {float(reach * step):g}"
            )
        if whole > _MOST_VALUES:
            raise InvalidInputError(f"a mixture has at most {_MOST_VALUES:,} steps; make its step larger")
        least, most = list(map(math.ceil, lows)), list(map(math.floor, highs))
        if whole % 1 or not sum(least) <= whole <= sum(most):
            raise InvalidInputError(f"in steps of {self.step:g}, the mixture of {parts} cannot sum to {self.total:g}")
        ranges = {}
        for name, low, high in zip(self.bounds, least, most):
            low, high = max(low, int(whole) - sum(most) + high), min(high, int(whole) - sum(least) + low)
            if low >= high:
                raise InvalidInputError(
                    f"the bounds and the step of the mixture of {parts} leave {name} no room to vary; "
                    "widen them, or take that part out of the mixture and its total"
                )
            ranges[name] = Range(float(low * step), float(high * step), step=self.step)
        return ranges


def amounts_in(text: str) -> Range | Mixture | None:
    """Parse the text of a range or a mixture. Other text, such as a list of levels, gives None."""
    head, *written = _OPTION.split(text.strip())
    options = {name.strip(): value.strip() for name, _, value in (entry.partition("=") for entry in written)}
    known = {folded(name): value for name, value in options.items()}
    if _STARTS_AS_RANGE.match(head):
        for name in known.keys() - {"step", "scale", "log"}:
            raise InvalidInputError(f"a range takes step and scale, as in 60..120:step=5, and not {name!r}")
        scale = "log" if "log" in known else known.get("scale", "linear")
        return Range(*_ends(head), step=_number(known["step"]) if "step" in known else None, scale=scale)
    parts = [part.strip() for part in head.split("+")]
    has_options = bool(written) and text.strip()[len(head)] == ":"
    if len(parts) < 2 or not all(part[:1].isalnum() for part in parts) or (written and not has_options):
        return None
    if any(value_of(part) is not None for part in parts) or ";" in head:
        return None
    bounds = {name: _ends(value) for name, value in options.items() if folded(name) not in ("total", "step")}
    step = _number(known["step"]) if "step" in known else None
    return Mixture(parts, _number(known.get("total", "1")), bounds=bounds, step=step)


def span_in(given: object) -> tuple[float, float] | None:
    """Return the ends of a `Range`, or of text such as 60..80. Anything else gives None."""
    if isinstance(given, Range):
        return given.low, given.high
    return _ends(given) if isinstance(given, str) and _STARTS_AS_RANGE.match(given) else None


def _ends(text: str) -> tuple[float, float]:
    ends = [value_of(end.strip()) for end in re.split(r"\.{2,3}|\u2026", text)]
    if len(ends) != 2 or ends[0] is None or ends[1] is None:
        raise InvalidInputError(f"write a range as two bare numbers, as in 60..120, not {text!r}")
    return ends[0], ends[1]


def _number(text: str) -> float:
    if (value := value_of(text)) is None:
        raise InvalidInputError(f"a step or a total must be a bare number, not {text!r}")
    return value


def _part_bounds(name: str, ends: object, total: float) -> tuple[float, float]:
    ends = span_in(ends) or ends
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise WrongTypeError(f"the bounds of {name} are its lowest and highest amounts, as in (0, 0.5), not {ends!r}")
    low, high = (
        usual if end is None else float(_checks.non_negative(f"a bound of {name}", end))
        for end, usual in zip(ends, (0.0, total))
    )
    if low > high:
        raise InvalidInputError(f"{name} cannot be at least {low:g} and at most {high:g}")
    if high > total:
        raise InvalidInputError(f"{name} cannot be up to {high:g} in a mixture whose total is {total:g}")
    return low, high


def _usual_step(bounds: Mapping[str, tuple[float, float]], total: float) -> float:
    """Return a round step that divides the total, and gives the narrowest part some values to choose from."""
    step = _power_of_ten_below(_exact(total) / _FEWEST_VALUES)
    narrowest = min(high - low for low, high in bounds.values())
    if narrowest < 10 * step and total / float(step) * 10 <= _MOST_VALUES:
        step /= 10
    return total / _FEWEST_VALUES if _exact(total) % step else float(step)


def _exact(value: float) -> Decimal:
    """Return a number as it was typed, so that three steps of 0.1 make exactly 0.3."""
    return Decimal(f"{value:.15g}")


def _power_of_ten_below(value: Decimal) -> Decimal:
    return Decimal(1).scaleb(value.adjusted())
