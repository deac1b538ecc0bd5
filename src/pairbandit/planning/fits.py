"""Fitting the surrogate to each measured readout, and joining the fits with the question to make a planner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.aims.names import aim_named
from pairbandit.acquisition.aims.pairs import Pairs
from pairbandit.acquisition.expected_improvement import ExpectedImprovement
from pairbandit.acquisition.function import AcquisitionFunction
from pairbandit.acquisition.score import Score
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.models.assay import NO_STANDARDS, Assay, Standards
from pairbandit.models.fitting import DEFAULT_SURROGATE, fitted
from pairbandit.models.forecast import Estimate, Forecast
from pairbandit.models.surrogate import ReadoutModel, Surrogate, TrainingData
from pairbandit.planning.planner import Planner, Source, term_of
from pairbandit.searchspace.findings import Findings
from pairbandit.searchspace.question import Question, seeks_trade_off
from pairbandit.searchspace.readouts import Scale
from pairbandit.searchspace.space import Space


@dataclass(frozen=True)
class Method:
    """How a screen chooses its plates.

    Attributes:
        surrogate: Models each measured readout.
        acquisition: Replaces the aim's own acquisition function.
        exploration: The width of the default upper confidence bound, in sds.
        baseline: Makes a bandit policy from a seed, to choose in the planner's place. The surrogate still answers.
    """

    surrogate: Surrogate = DEFAULT_SURROGATE
    acquisition: AcquisitionFunction | None = None
    exploration: float = 1.0
    baseline: Callable[[int], Any] | None = None

    @classmethod
    def checked(cls, surrogate: Any, acquisition: Any) -> "Method":
        """Check a user's arguments, either of which may be None for the default."""
        if isinstance(surrogate, type) or not (surrogate is None or hasattr(surrogate, "fit")):
            raise WrongTypeError(f"a surrogate is an object with fit(data), not {surrogate!r}", argument="surrogate")
        if isinstance(acquisition, type) or not (acquisition is None or callable(acquisition)):
            raise WrongTypeError(f"give a function of means, sds and best, not {acquisition!r}", argument="acquisition")
        return cls(DEFAULT_SURROGATE if surrogate is None else surrogate, acquisition)


@dataclass(frozen=True)
class Fits:
    """Holds a fitted model of each measured readout, made when it is first needed.

    `related` has the findings of earlier screens. `standards` maps a readout's index to its standards' readings, on the
    models' scale.
    """

    space: Space
    question: Question
    findings: Findings
    method: Method = field(default_factory=Method)
    related: Sequence[Findings] = ()
    standards: Mapping[int, Standards] = field(default_factory=dict)

    @cached_property
    def scales(self) -> list[Scale]:
        return [Scale(readout) for readout in self.space.readouts]

    @cached_property
    def models(self) -> dict[int, ReadoutModel]:
        """The fitted model of each measured readout, by the readout's index."""
        models = {}
        for index in self.space.learned:
            data = self._training_data(index, self.findings)
            assay = Assay(data.assay.plates, self.standards.get(index, NO_STANDARDS), self.space.readouts[index].noise)
            related = [self._training_data(index, old) for old in self.related if index in old.readouts]
            models[index] = fitted(self.method.surrogate, replace(data, assay=assay, related=related))
        return models

    @cached_property
    def sources(self) -> list[Source]:
        sources = []
        for index, (scale, role) in enumerate(zip(self.scales, self.question.roles(self.space.readouts))):
            values = self.models[index] if index in self.models else scale.to_model(self.space.known(scale.readout))
            sources.append(Source(values, *role))
        return sources

    @cached_property
    def counting(self) -> list[int]:
        """The indices of the readouts that are objectives or constraints."""
        roles = enumerate(self.question.roles(self.space.readouts))
        return [index for index, role in roles if role.weight or np.isfinite([role.least, role.most]).any()]

    def over(self, space: Space) -> "Fits":
        """Return the same fitted models, to be asked about the items of another space of the same factors."""
        other = replace(self, space=space)
        vars(other)["models"] = self.models
        return other

    def planner(self, arms: PairArms, target: int | None = None) -> Planner:
        """Make the planner of these pairs. `target` is the column of the aim's target, if it need not be looked up."""
        target = self._target_column(arms) if target is None else target
        aim = aim_named(self.question.aim, self.method.exploration, target, self.method.acquisition)
        # Among settings only the best one counts, whereas a screen of two lists also values its other hits.
        if not (self.space.has_sides or self.method.acquisition) and any(source.weight for source in self.sources):
            aim = Pairs(function=ExpectedImprovement(), looks_afar=self.space.has_ranges)
        sources = [self.sources[index] for index in self.counting]
        return Planner(sources, aim, seeks_trade_off(self.space.readouts), self.space.symmetric)

    def forecast(self, readout: int, arms: PairArms) -> Forecast:
        return term_of(self.sources[readout], arms).forecast

    def score_of(self, readout: int, arms: PairArms) -> Score:
        """Return the score of this readout alone, without its weight or limits, on the models' scale."""
        return Score([term_of(Source(self.sources[readout].values), arms)])

    def knows(self, readout: int) -> bool:
        """Whether this readout is known in advance or has results of its own."""
        return readout not in self.models or len(self.models[readout].values) > 0

    def informs(self, readout: int) -> bool:
        """Whether this readout is known in advance or has results, of its own or from a related screen."""
        return readout not in self.models or not self.models[readout].knows_nothing

    def next_results(self, readout: int, pairs: Array) -> Estimate:
        """Predict the results that these pairs would give, in the readout's own unit."""
        return self.scales[readout].estimate(self.models[readout].next_results(self.space.arms, pairs))

    def _training_data(self, readout: int, findings: Findings) -> TrainingData:
        scale, own = self.scales[readout], findings.of(readout)
        values, censoring = scale.to_model(own.values), scale.censoring(own.censoring)
        return TrainingData(
            self.space.arms,
            own.pairs,
            values,
            censoring,
            scale.link,
            Assay(own.plates),
            (),
            self.space.symmetric,
            self.space.has_ranges,
        )

    def _target_column(self, arms: PairArms) -> int:
        if self.question.target is None:
            return 0
        places = np.flatnonzero(arms.offer.columns == self.space.sides[1].index.row(self.question.target))
        if len(places) == 0 or len(arms.offer.columns) == 1:
            raise InvalidInputError(f"the target {self.question.target!r} and another right item must be in play")
        return int(places[0])
