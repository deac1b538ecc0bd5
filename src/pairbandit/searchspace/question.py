"""What a screen is to find out, and the part that each readout has in that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from pairbandit import _checks
from pairbandit.acquisition.aims.names import checked_aim
from pairbandit.errors import InvalidInputError
from pairbandit.searchspace.readouts import Readout, Scale
from pairbandit.searchspace.space import Space


class Role(NamedTuple):
    """A readout's weight in the score, and its limits, on the models' scale."""

    weight: float
    least: float
    most: float


@dataclass(frozen=True)
class Question:
    """What a screen is to find out.

    Attributes:
        aim: The name of the aim, which picks the acquisition function.
        threshold: The value that counts as good enough, in the readout's own unit.
        target: The id of the right item that the aim "selective" is for.
        tolerance: The difference that does not matter, as the user gave it. See `tolerance_kind`.
    """

    aim: str = "pairs"
    threshold: float | None = None
    target: str | None = None
    tolerance: float | None = None

    @classmethod
    def checked(cls, space: Space, aim: str, threshold: float | None, target: object) -> Self:
        aim, right = checked_aim(aim, threshold, target), space.sides[1]
        _check_can_answer(space, aim)
        if aim == "selective" and len(right) < 2:
            raise InvalidInputError("the aim selective needs a right item besides the target", argument="aim")
        try:
            name = None if target is None else str(right.ids[right.index.row(str(target))])
        except InvalidInputError as error:
            raise InvalidInputError(error.cause, argument="target") from None
        question = cls(aim, None if threshold is None else float(threshold), name)
        question.roles(space.readouts)
        return question

    def roles(self, readouts: Sequence[Readout]) -> list[Role]:
        """Work out each readout's weight and limits.

        By default a readout with limits is only a constraint, and any other has the weight 1. A threshold turns the one
        weighted readout into a constraint. If all weights end up 0, a pair's score is whether it keeps all the limits.
        """
        weights = [float(not _has_limits(each)) if each.weight is None else each.weight for each in readouts]
        limits = [(readout.at_least, readout.at_most) for readout in readouts]
        if not any(weights):
            if not any(map(_has_limits, readouts)):
                raise InvalidInputError("every readout has the weight 0, so nothing is better than anything else")
            weights[0] = float(self.aim != "general")
        if self.threshold is not None:
            if sum(map(bool, weights)) != 1:
                raise InvalidInputError(
                    "a threshold needs just one readout that is no constraint; otherwise give each a lowest or "
                    "highest acceptable value, and general counts the left items that keep them all",
                    argument="threshold",
                )
            index = weights.index(max(weights))
            if readouts[index].scale == "log" and self.threshold <= 0:
                raise InvalidInputError(
                    f"{readouts[index].name} is on the log scale, so a threshold must be above 0", argument="threshold"
                )
            is_least = readouts[index].goal == "maximise"
            weights[index] = 0.0
            limits[index] = (self.threshold, limits[index][1]) if is_least else (limits[index][0], self.threshold)
        return [Role(w, *Scale(each).interval(*ends)) for each, w, ends in zip(readouts, weights, limits)]

    def tolerance_kind(self, readouts: Sequence[Readout]) -> tuple[str, list[int]]:
        """Return whether a tolerance is a "share", a "ratio" or a "difference", and the readouts that it is of."""
        objectives = [index for index, role in enumerate(self.roles(readouts)) if role.weight]
        if not objectives or seeks_trade_off(readouts):
            return "share", objectives
        return "ratio" if [readouts[index].scale for index in objectives] == ["log"] else "difference", objectives

    def within(self, tolerance: float | None, readouts: Sequence[Readout]) -> Self:
        """Return a copy with this tolerance, after checking that it suits the readouts."""
        if tolerance is None:
            return replace(self, tolerance=None)
        tolerance, (kind, objectives) = _checks.non_negative("tolerance", tolerance), self.tolerance_kind(readouts)
        if kind == "ratio" and tolerance < 1:
            raise InvalidInputError(
                f"on the log scale the tolerance is a ratio, such as 2 for twofold, not {tolerance:g}",
                argument="tolerance",
            )
        if kind == "share" and tolerance > 1:
            whole = "each readout's range" if objectives else "the left items"
            raise InvalidInputError(
                f"the tolerance is a share of {whole}, such as 0.05, not {tolerance:g}", argument="tolerance"
            )
        return replace(self, tolerance=float(tolerance))

    def is_plain(self, readouts: Sequence[Readout]) -> bool:
        """Whether it is the question that every policy answers: the best pairs, by one readout."""
        return self.aim == "pairs" and len(readouts) == 1 and not _has_limits(readouts[0])


def _check_can_answer(space: Space, aim: str) -> None:
    cause = None
    if aim != "pairs" and not space.has_sides:
        cause = "needs a left side of things to test; without one, the best single setting is sought"
    elif aim == "each" and space.sides[0].is_searched:
        cause = f"gives an answer for every left item, and {space.sides[0].size:,} are too many to list"
    elif aim == "selective" and (space.sides[1].is_searched or space.symmetric):
        cause = "compares the target with every other right item, so those must be a short list of their own"
    if cause:
        raise InvalidInputError(f"the aim {aim} {cause}", argument="aim")


def seeks_trade_off(readouts: Sequence[Readout]) -> bool:
    """Whether a Pareto front is sought: there are several objectives, and no weights to add them up by."""
    objectives = [readout for readout in readouts if readout.weight != 0 and not _has_limits(readout)]
    return len(objectives) > 1 and not any(readout.weight for readout in readouts)


def _has_limits(readout: Readout) -> bool:
    return readout.at_least is not None or readout.at_most is not None
