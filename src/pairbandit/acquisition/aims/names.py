"""Checks an aim's name and options, and builds the aim."""

from pairbandit import _checks
from pairbandit.acquisition.aims.aim import Aim
from pairbandit.acquisition.aims.each import Each
from pairbandit.acquisition.aims.general import General
from pairbandit.acquisition.aims.pairs import Pairs
from pairbandit.acquisition.aims.selective import Selective
from pairbandit.acquisition.expected_improvement import ExpectedImprovement
from pairbandit.acquisition.function import AcquisitionFunction
from pairbandit.errors import InvalidInputError, UnsupportedError

AIMS = ("pairs", "each", "general", "selective")


def checked_aim(aim: str, threshold: float | None, target: object) -> str:
    aim = _checks.one_of("aim", aim.strip().lower() if isinstance(aim, str) else aim, AIMS)
    if threshold is not None:
        _checks.finite_number("threshold", threshold)
        if aim != "general":
            raise InvalidInputError(f"a threshold goes with the aim general, not with {aim}", argument="threshold")
    if (aim == "selective") != (target is not None):
        raise InvalidInputError(
            "the aim selective, and no other, takes a target: the right item to be selective for", argument="target"
        )
    return aim


def check_takes(aim: str, function: AcquisitionFunction | None) -> None:
    """Refuse an acquisition function for an aim that cannot use one."""
    if function is not None and aim not in ("pairs", "each"):
        raise UnsupportedError(
            f"the aim {aim} compares sums over many pairs, which an acquisition function of single pairs cannot judge; "
            "use the aim pairs or each",
            argument="acquisition",
        )


def aim_named(aim: str, exploration: float, target: int, function: AcquisitionFunction | None = None) -> Aim:
    """Build the aim with this name. `function`, if given, replaces the aim's own acquisition function."""
    check_takes(aim, function)
    aims: tuple[Aim, ...] = (
        Pairs(exploration, function),
        Each(function or ExpectedImprovement()),
        General(),
        Selective(target),
    )
    return aims[AIMS.index(aim)]
