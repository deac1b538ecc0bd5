"""Converting between the planner's score and the units that the experimenter reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.score import Term
from pairbandit.acquisition.standing import USUAL_TOLERANCE
from pairbandit.models.forecast import Estimate
from pairbandit.planning.fits import Fits
from pairbandit.searchspace.readouts import Readout, Scale

_SHARE, _SUM = Readout("share", bounds=(0, 1)), Readout("score")


@dataclass(frozen=True)
class ScoreUnits:
    """Says what the score measures: one readout, a weighted sum of several, or a share of the left items.

    With the aim "selective" it is a margin over the other right items. `seeks_front` is set if the answer is a Pareto
    front of several objectives.
    """

    fits: Fits
    terms: list[Term]
    seeks_front: bool

    @cached_property
    def objectives(self) -> list[int]:
        sources = enumerate(self.fits.sources)
        return [index for index, source in sources if source.weight and self.fits.informs(index)]

    @property
    def is_share(self) -> bool:
        return not self.objectives

    @property
    def is_sum(self) -> bool:
        return len(self.objectives) > 1 and not self.seeks_front

    @property
    def is_margin(self) -> bool:
        return self.fits.question.aim == "selective"

    @cached_property
    def scale(self) -> Scale:
        """The scale that the score is shown on. For a Pareto front, it is the first objective's."""
        if self.is_share or self.is_sum:
            return Scale(_SHARE if self.is_share else _SUM)
        own = self.fits.scales[self.objectives[0]]
        return Scale(Readout("margin", scale=own.readout.scale, unit=own.readout.unit)) if self.is_margin else own

    def estimate(self, means: Array, sds: Array) -> Estimate:
        is_yes_no = not (self.is_share or self.is_sum or self.is_margin) and self._first.forecast.link.is_yes_no
        estimate = self.scale.around(means / self._weight, sds / self._weight)
        return Estimate(*(np.clip(part, 0, 1) for part in estimate)) if is_yes_no else estimate

    def tolerance(self, given: float | None) -> float:
        """Convert the user's tolerance to the score's units, or return the default if none is given."""
        if given is None:
            span = sum(term.weight * (term.best - term.worst) for term in self.terms)
            return USUAL_TOLERANCE * (1.0 if self.is_share or self.seeks_front else span)
        return self._weight * (float(np.log10(given)) if self.is_ratio else given)

    def difference(self, amount: float) -> float:
        """Convert a difference in the score to the user's units. On the log scale it becomes a ratio."""
        return 10 ** (amount / self._weight) if self.is_ratio else amount / self._weight

    @property
    def is_ratio(self) -> bool:
        return self.scale.is_log and not self.seeks_front

    @property
    def _first(self) -> Term:
        return next(term for term in self.terms if term.weight)

    @property
    def _weight(self) -> float:
        return 1.0 if self.is_share or self.is_sum else self._first.weight
