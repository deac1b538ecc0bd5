"""The aims by their names."""

from pairbandit import _checks
from pairbandit.aims.aim import Aim
from pairbandit.aims.each import Each
from pairbandit.aims.general import General
from pairbandit.aims.pairs import Pairs
from pairbandit.aims.selective import Selective
from pairbandit.errors import InvalidInputError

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


def aim_named(aim: str, exploration: float, target: int) -> Aim:
    aims: tuple[Aim, ...] = (Pairs(exploration), Each(), General(), Selective(target))
    return aims[AIMS.index(aim)]
