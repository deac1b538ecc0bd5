"""What a screen's results give: a kernel model for each measured readout, put together with its question."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from pairbandit._types import Array
from pairbandit.aims.names import aim_named
from pairbandit.aims.score import Score
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError
from pairbandit.models.forecast import Estimate, Forecast
from pairbandit.models.kernel.model import KernelModel
from pairbandit.models.results import Results
from pairbandit.policies.screener import Screener, Source, term_of
from pairbandit.screens.question import Question, seeks_trade_off
from pairbandit.screens.readouts import Scale
from pairbandit.screens.space import Space


class Findings(NamedTuple):
    """Measured values in their own units, one a row. `pairs` has a (left row, right row) for each."""

    pairs: Array
    readouts: Array
    values: Array
    censoring: Array

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[float | None]] | Array) -> Self:
        """From a left row, a right row, a readout, a value and a censoring in each."""
        table = np.array(rows, float).reshape(-1, 5)
        return cls(table[:, :2].astype(np.int64), table[:, 2].astype(int), table[:, 3], table[:, 4].astype(np.int8))

    def part(self, which: Array) -> "Findings":
        return Findings(*(column[which] for column in self))

    def of(self, readout: int) -> "Findings":
        return self.part(self.readouts == readout)


@dataclass(frozen=True)
class Beliefs:
    """`related` has the findings of earlier screens."""

    space: Space
    question: Question
    findings: Findings
    related: Sequence[Findings] = field(default_factory=list)
    exploration: float = 1.0

    @cached_property
    def scales(self) -> list[Scale]:
        return [Scale(readout) for readout in self.space.readouts]

    @cached_property
    def models(self) -> dict[int, KernelModel]:
        """By readout, for those that are learned."""
        return {
            index: self._model(
                index, self.findings, [self._model(index, old, ()) for old in self.related if index in old.readouts]
            )
            for index in self.space.learned
        }

    @cached_property
    def sources(self) -> list[Source]:
        return [
            Source(
                self.models[index] if index in self.models else scale.to_model(self.space.known(scale.readout)), *role
            )
            for index, (scale, role) in enumerate(zip(self.scales, self.question.roles(self.space.readouts)))
        ]

    def screener(self, arms: PairArms) -> Screener:
        aim = aim_named(self.question.aim, self.exploration, self._target_column(arms))
        counting = [
            source for source in self.sources if source.weight or np.isfinite([source.least, source.most]).any()
        ]
        return Screener(counting, aim, seeks_trade_off(self.space.readouts))

    def forecast(self, readout: int, arms: PairArms) -> Forecast:
        return term_of(self.sources[readout], arms).forecast

    def score_of(self, readout: int, arms: PairArms) -> Score:
        """This readout alone, on the models' scale."""
        return Score([term_of(Source(self.sources[readout].values), arms)])

    def knows(self, readout: int) -> bool:
        return readout not in self.models or len(self.models[readout].log) > 0

    def informs(self, readout: int) -> bool:
        """By its own results or by those of a related screen."""
        return readout not in self.models or not self.models[readout].knows_nothing

    def next_results(self, readout: int, pairs: Array) -> Estimate:
        """Of the results that these pairs would give, in the readout's own unit."""
        chosen = [self.space.arms.pair(*pair) for pair in pairs.tolist()]
        return self.scales[readout].estimate(self.models[readout].next_results(chosen))

    def _model(self, readout: int, findings: Findings, related: Sequence[KernelModel]) -> KernelModel:
        arms, scale, own = self.space.arms, self.scales[readout], findings.of(readout)
        model, (rows, columns) = KernelModel(arms.dimensions, scale.link, related), own.pairs.T
        model.log.add(Results(arms, rows, columns, scale.to_model(own.values), None, scale.censoring(own.censoring)))
        return model

    def _target_column(self, arms: PairArms) -> int:
        if self.question.target is None:
            return 0
        places = np.flatnonzero(arms.offer.columns == self.space.sides[1].index.row(self.question.target))
        if len(places) == 0 or len(arms.offer.columns) == 1:
            raise InvalidInputError(f"the target {self.question.target!r} and another right item must be in play")
        return int(places[0])
