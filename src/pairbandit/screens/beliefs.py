"""What a screen's results give: a kernel model for each measured readout, put together with its question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from pairbandit._types import ABOVE, BELOW, WORST, Array
from pairbandit.aims.names import aim_named
from pairbandit.aims.score import Score
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError
from pairbandit.models.forecast import Estimate, Forecast
from pairbandit.models.kernel.model import KernelModel
from pairbandit.models.kernel.plates import NO_STANDARDS, Standards
from pairbandit.models.kernel.process import Assay
from pairbandit.models.key_index import KeyIndex
from pairbandit.models.results import Results
from pairbandit.policies.screener import Screener, Source, term_of
from pairbandit.screens.question import Question, seeks_trade_off
from pairbandit.screens.readouts import Readout, Scale
from pairbandit.screens.space import Space


def _keys(rows: Array, columns: Array) -> Array:
    return (rows.astype(np.int64) << 32) + columns


class Findings(NamedTuple):
    """Measured values in their own units, one a row. Each has a (left row, right row) and a plate's number."""

    pairs: Array
    readouts: Array
    values: Array
    censoring: Array
    plates: Array

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[float | None]] | Array) -> Self:
        """From a left row, a right row, a readout, a value and a censoring in each. All are of one plate."""
        table = np.array(rows, float).reshape(-1, 5)
        pairs, plates = table[:, :2].astype(np.int64), np.zeros(len(table), np.int64)
        return cls(pairs, table[:, 2].astype(int), table[:, 3], table[:, 4].astype(np.int8), plates)

    def part(self, which: Array) -> "Findings":
        return Findings(*(column[which] for column in self))

    def of(self, readout: int) -> "Findings":
        return self.part(self.readouts == readout)

    @property
    def pair_numbers(self) -> Array:
        """Numbers from 0 up that are equal only for the same pair."""
        return np.unique(_keys(*self.pairs.T), return_inverse=True)[1]

    def counts_at(self, rows: Array, columns: Array) -> Array:
        """How many results each of these pairs has. The rows and columns broadcast."""
        return self._totals(None, rows, columns).astype(np.int64)

    def means_at(self, rows: Array, columns: Array) -> Array:
        """Each of these pairs' mean result, with a limit taken for the value; NaN where it has none."""
        counts = self.counts_at(rows, columns)
        return np.divide(
            self._totals(self.values, rows, columns), counts, out=np.full(counts.shape, np.nan), where=counts > 0
        )

    def _totals(self, weights: Array | None, rows: Array, columns: Array) -> Array:
        (keys, which), wanted = np.unique(_keys(*self.pairs.T), return_inverse=True), _keys(rows, columns)
        return np.append(np.bincount(which, weights), 0)[KeyIndex(keys).find(wanted.ravel())].reshape(wanted.shape)

    def with_values(self, readouts: Sequence[Readout]) -> "Findings":
        """Without the failures. A WORST result becomes a limit, at its readout's worst value or else at its bound."""
        values, censoring = self.values.copy(), self.censoring.copy()
        for index in np.unique(self.readouts[censoring == WORST]):
            readout, is_own = readouts[index], self.readouts == index
            is_maximised, measured = readout.goal == "maximise", self.values[is_own & ~np.isnan(self.values)]
            bound = (readout.bounds or (None, None))[not is_maximised]
            bound = np.nan if bound is None or (readout.scale == "log" and bound <= 0) else bound
            is_worst = is_own & (self.censoring == WORST)
            values[is_worst] = (measured.min() if is_maximised else measured.max()) if len(measured) else bound
            censoring[is_worst] = BELOW if is_maximised else ABOVE
        return self._replace(values=values, censoring=censoring).part(~np.isnan(values))


@dataclass(frozen=True)
class Beliefs:
    """`related` has the findings of earlier screens. `standards` are by readout, on the models' scale."""

    space: Space
    question: Question
    findings: Findings
    related: Sequence[Findings] = field(default_factory=list)
    exploration: float = 1.0
    standards: Mapping[int, Standards] = field(default_factory=dict)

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

    @cached_property
    def counting(self) -> list[int]:
        """The readouts that are objectives or constraints."""
        roles = enumerate(self.question.roles(self.space.readouts))
        return [index for index, role in roles if role.weight or np.isfinite([role.least, role.most]).any()]

    def screener(self, arms: PairArms) -> Screener:
        aim = aim_named(self.question.aim, self.exploration, self._target_column(arms))
        return Screener([self.sources[index] for index in self.counting], aim, seeks_trade_off(self.space.readouts))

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
        assay = Assay(own.plates)
        if findings is self.findings:
            assay = Assay(own.plates, self.standards.get(readout, NO_STANDARDS), scale.readout.noise)
        model, (rows, columns) = KernelModel(arms.dimensions, scale.link, related, assay), own.pairs.T
        model.log.add(Results(arms, rows, columns, scale.to_model(own.values), None, scale.censoring(own.censoring)))
        return model

    def _target_column(self, arms: PairArms) -> int:
        if self.question.target is None:
            return 0
        places = np.flatnonzero(arms.offer.columns == self.space.sides[1].index.row(self.question.target))
        if len(places) == 0 or len(arms.offer.columns) == 1:
            raise InvalidInputError(f"the target {self.question.target!r} and another right item must be in play")
        return int(places[0])
