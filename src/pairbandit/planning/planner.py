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
from pairbandit.acquisition.pareto import fill_front, weightings
from pairbandit.acquisition.pareto_standing import front_standing
from pairbandit.acquisition.score import Score, Term
from pairbandit.acquisition.spread import fill_evenly
from pairbandit.acquisition.standing import Standing
from pairbandit.acquisition.ucb import LazyUpperConfidenceBound
from pairbandit.arms.offer import Trimmed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.forecast import Forecast
from pairbandit.models.surrogate import ReadoutModel


class Source(NamedTuple):
    """A readout for which higher is better: a model or, if it is known, its whole table. The rest is as in `Term`."""

    values: ReadoutModel | Array
    weight: float = 1.0
    least: float = -np.inf
    most: float = np.inf


@dataclass(frozen=True)
class Planner:
    """With `trade_off`, the sources' weights only mark the objectives, and the front among those is sought.

    Tables, cells and caps are over the rows and columns on offer.
    """

    sources: Sequence[Source]
    aim: Aim
    trade_off: bool = False

    @property
    def informed(self) -> list[Source]:
        """The sources that have anything to say, provided that a learned one has."""
        if self._models and all(model.knows_nothing for model in self._models):
            return []
        return [own for own in self.sources if isinstance(own.values, np.ndarray) or not own.values.knows_nothing]

    def upper_bound(self, request: BatchRequest) -> LazyUpperConfidenceBound | None:
        """The acquisition function for the plain case, or None: the best pairs by one readout that has results."""
        if not isinstance(self.aim, Pairs) or self.aim.function or len(self.informed) != 1:
            return None
        ((model, _, least, most),) = self.informed
        if isinstance(model, np.ndarray) or np.isfinite([least, most]).any():
            return None
        posterior, widening = model.for_ucb(request.arms, request.pending)
        return LazyUpperConfidenceBound(posterior, self.aim.exploration * widening)

    def batch(
        self, request: BatchRequest, rng: np.random.Generator, in_play: Array | None = None, caps: Sequence[Cap] = (),
        on_progress: OnProgress | None = None, repeats: Repeats | None = None,
    ) -> Array:  # fmt: skip
        """The batch's cells in the whole table. `caps` add to the request's, and `repeats` to its pairs."""
        for model in self._models:
            model.see(request.arms)
        table, upper_bound = request.table, self.upper_bound(request)
        if upper_bound and request.capped and not (caps or repeats):
            return fill_batch(upper_bound, request, rng)
        allowed, count = table.allowed(), request.count + (repeats.size if repeats else 0)
        filling = Filling(allowed, count, [*request.item_caps(), *caps], on_progress)
        pending, terms = (
            table.cells_of(request.pending_cells()),
            [] if upper_bound else self.terms(request.arms, request.pending),
        )
        for cells, until in [*([repeats] if repeats else []), (allowed, count)]:
            filling.turn_to(cells, until)
            if upper_bound:
                fill_lazily(upper_bound, filling, rng)
            elif terms:
                self._fill(terms, np.ones(table.shape, bool) if in_play is None else in_play, pending, filling, rng)
            else:
                fill_evenly(self._models[0].levels(request.arms), pending, filling, rng)
        return table.whole_cells(filling.completed(rng))

    def standing(self, arms: PairArms, in_play: Array, tolerance: float, plate: Array) -> Standing:
        """The answer, with the gain from results for the cells of `plate`. It can be repeated."""
        rng = np.random.default_rng(0)
        if self.seeks_front:
            return front_standing(self.aim, lambda: self.terms(arms), in_play, tolerance, plate, rng)
        return self.aim.standing(Score(self.terms(arms)), in_play, tolerance, plate, rng)

    @property
    def seeks_front(self) -> bool:
        return self.trade_off and sum(source.weight != 0 for source in self.informed) > 1

    def terms(self, arms: PairArms, pending: Sequence[Pair] = ()) -> list[Term]:
        return [term_of(source, arms, pending) for source in self.informed]

    @property
    def _models(self) -> list[ReadoutModel]:
        return [source.values for source in self.sources if not isinstance(source.values, np.ndarray)]

    def _fill(
        self, terms: list[Term], in_play: Array, pending: Array, filling: Filling, rng: np.random.Generator
    ) -> None:
        def promised() -> Array:
            return np.append(pending, filling.chosen).astype(np.int64)

        if not self.seeks_front:
            self.aim.fill(Score(terms), in_play, promised(), filling, rng)
        elif isinstance(self.aim, Pairs):
            fill_front(terms, in_play, promised(), filling, rng)
        else:
            start, stop, weighted = len(filling.chosen), filling.pause_at, list(weightings(terms, rng))
            for done, own in enumerate(weighted, 1):
                filling.pause_at = start + (stop - start) * done // len(weighted)
                self.aim.fill(Score(own), in_play, promised(), filling, rng)


def term_of(source: Source, arms: PairArms, pending: Sequence[Pair] = ()) -> Term:
    if not isinstance(source.values, np.ndarray):
        forecast, results = source.values.forecast(arms, pending), source.values.values
    else:
        table = Trimmed(arms.offer)
        forecast = Forecast.known(source.values[np.ix_(table.rows, table.columns)])
        results = forecast.means
    results = results if results.size else forecast.means
    return Term(forecast, float(results.min()), float(results.max()), source.weight, source.least, source.most)
