"""Chooses the next batch: takes one fitted model for each readout, and maximises the aim's acquisition function."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array, OnProgress
from pairbandit.acquisition.aims.aim import Aim
from pairbandit.acquisition.aims.pairs import Pairs
from pairbandit.acquisition.batches import BatchRequest, fill_batch
from pairbandit.acquisition.filling import Cap, Filling, Repeats
from pairbandit.acquisition.greedy import fill_lazily
from pairbandit.acquisition.pareto import fill_pareto_front, weightings
from pairbandit.acquisition.pareto_standing import pareto_standing
from pairbandit.acquisition.score import Score, Term
from pairbandit.acquisition.spread import factor_levels, fill_evenly
from pairbandit.acquisition.standing import Standing
from pairbandit.acquisition.ucb import LazyUpperConfidenceBound
from pairbandit.arms.offer import Trimmed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.forecast import Forecast
from pairbandit.models.surrogate import ReadoutModel


class Source(NamedTuple):
    """One readout as the planner is given it, on a scale where higher is better.

    Attributes:
        values: Its fitted model or, if it is known in advance, its whole table.
        weight: Its weight in the score. With 0 it is no objective.
        least: The lowest value that is acceptable.
        most: The highest value that is acceptable.
    """

    values: ReadoutModel | Array
    weight: float = 1.0
    least: float = -np.inf
    most: float = np.inf


@dataclass(frozen=True)
class Planner:
    """Chooses batches and gives answers, from the readouts' models and an aim.

    With `trade_off`, it seeks the Pareto front, and the sources' weights only mark which are objectives. Tables, cells
    and caps are over the rows and columns on offer. If the pairs are `symmetric`, those are the same items.
    """

    sources: Sequence[Source]
    aim: Aim
    trade_off: bool = False
    symmetric: bool = False

    @property
    def informed(self) -> list[Source]:
        """The sources that are known or have results. It is empty if there are models and none has any results."""
        if self._models and all(model.knows_nothing for model in self._models):
            return []
        return [own for own in self.sources if isinstance(own.values, np.ndarray) or not own.values.knows_nothing]

    def upper_bound(self, request: BatchRequest) -> LazyUpperConfidenceBound | None:
        """Return the upper confidence bound if the default shortcut applies, and otherwise None.

        It applies to the aim "pairs" with its default acquisition function, and one modelled readout that has
        results and no limits.
        """
        if not isinstance(self.aim, Pairs) or self.aim.function or len(self.informed) != 1:
            return None
        ((model, _, least, most),) = self.informed
        if isinstance(model, np.ndarray) or np.isfinite([least, most]).any():
            return None
        posterior, widening = model.for_ucb(request.arms, request.pending)
        return LazyUpperConfidenceBound(posterior, self.aim.exploration * widening)

    def batch(
        self, request: BatchRequest, rng: np.random.Generator, in_play: Array | None = None, caps: Sequence[Cap] = (),
        on_progress: OnProgress | None = None, repeats: Repeats | None = None, untried: Array | None = None,
    ) -> Array:  # fmt: skip
        """Choose a batch, and return its cells in the whole table.

        `in_play` marks the pairs that may be part of the answer, by default all. `caps` add to the request's caps, and
        `repeats` to its pairs. With `untried`, as `Filling.turn_to` has it, half of the batch brings in new levels for
        as long as there are any, since a model is too sure that a level it has never seen is an ordinary one.
        """
        for model in self._models:
            model.see(request.arms)
        table, upper_bound = request.table, self.upper_bound(request)
        if upper_bound and request.capped and not (caps or repeats or self.symmetric):
            return fill_batch(upper_bound, request, rng)
        allowed, count = table.allowed(), request.count + (repeats.size if repeats else 0)
        filling = Filling(allowed, count, [*request.item_caps(), *caps], on_progress, self.symmetric)
        pending = table.cells_of(request.pending_cells())
        terms = [] if upper_bound else self.terms(request.arms, request.pending)
        stages: list[tuple[Array, int, Array | None]] = [(*repeats, None)] if repeats else []
        if untried is not None and terms:
            share = int(rng.integers(2)) if request.count == 1 else -(-request.count // 2)
            stages += [(allowed, count - share, None), (allowed, count, untried)]
        for stage in [*stages, (allowed, count, None)]:
            filling.turn_to(*stage)
            if not filling.wants_more:
                continue
            if upper_bound:
                fill_lazily(upper_bound, filling, rng)
            elif terms:
                self._fill(terms, np.ones(table.shape, bool) if in_play is None else in_play, pending, filling, rng)
            else:
                fill_evenly(self._levels(request.arms), pending, filling, rng, self.symmetric)
        return table.whole_cells(filling.completed(rng))

    def standing(self, arms: PairArms, in_play: Array, tolerance: float, plate: Array) -> Standing:
        """Return the answer, with the gain from results for the cells of `plate`. Every call gives the same."""
        rng = np.random.default_rng(0)
        if self.seeks_front:
            return pareto_standing(self.aim, lambda: self.terms(arms), in_play, tolerance, plate, rng)
        return self.aim.standing(Score(self.terms(arms)), in_play, tolerance, plate, rng)

    @property
    def seeks_front(self) -> bool:
        """Whether the goal is a Pareto front, which takes at least two objectives that are known or have results."""
        return self.trade_off and sum(source.weight != 0 for source in self.informed) > 1

    def terms(self, arms: PairArms, pending: Sequence[Pair] = ()) -> list[Term]:
        return [term_of(source, arms, pending) for source in self.informed]

    @property
    def _models(self) -> list[ReadoutModel]:
        return [source.values for source in self.sources if not isinstance(source.values, np.ndarray)]

    def _levels(self, arms: PairArms) -> list[list[Array]]:
        sides = zip((arms.left, arms.right), (arms.offer.rows, arms.offer.columns), self._models[0].levels(arms))
        return [factor_levels(items, rows) if items.factor_amounts else found for items, rows, found in sides]

    def _fill(
        self, terms: list[Term], in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator
    ) -> None:
        def all_pending() -> Array:
            return np.append(pending, filling.chosen).astype(np.int64)

        if not self.seeks_front:
            self.aim.fill(Score(terms), in_play, all_pending(), filling, rng)
        elif isinstance(self.aim, Pairs):
            fill_pareto_front(terms, in_play, all_pending(), filling, rng)
        else:
            start, stop, weighted = len(filling.chosen), filling.pause_at, list(weightings(terms, rng))
            for done, own in enumerate(weighted, 1):
                filling.pause_at = start + (stop - start) * done // len(weighted)
                self.aim.fill(Score(own), in_play, all_pending(), filling, rng)


def term_of(source: Source, arms: PairArms, pending: Sequence[Pair] = ()) -> Term:
    """Forecast a source over the pairs on offer, conditioned on the `pending` ones, as a term of the score."""
    if not isinstance(source.values, np.ndarray):
        forecast, results = source.values.forecast(arms, pending), source.values.values
    else:
        table = Trimmed(arms.offer)
        forecast = Forecast.known(source.values[np.ix_(table.rows, table.columns)])
        results = forecast.means
    results = results if results.size else forecast.means
    return Term(forecast, float(results.min()), float(results.max()), source.weight, source.least, source.most)
