"""Kernel models, one a readout, put together with an aim: what `KernelUCB` and campaigns choose by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairbandit._types import Array, OnProgress
from pairbandit.aims.aim import Aim
from pairbandit.aims.front import fill_front, weightings
from pairbandit.aims.pairs import Pairs
from pairbandit.aims.score import Score, Term
from pairbandit.aims.standing import Standing
from pairbandit.aims.trade_off import front_standing
from pairbandit.arms.offer import Trimmed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.forecast import Forecast
from pairbandit.models.kernel.model import KernelModel
from pairbandit.rules.batches import BatchRequest, fill_batch
from pairbandit.rules.filling import Cap, Filling, Repeats
from pairbandit.rules.greedy import fill_lazily
from pairbandit.rules.optimism import DivisibleOptimism, widening
from pairbandit.rules.spread import fill_evenly

#: Chosen for hits on the five reaction screens of benchmarks/screens.py, with seeds other than the reported ones.
_WARP = 1.5


class Source(NamedTuple):
    """A readout for which higher is better: a model or, if it is known, its whole table. The rest is as in `Term`."""

    values: KernelModel | Array
    weight: float = 1.0
    least: float = -np.inf
    most: float = np.inf


@dataclass(frozen=True)
class Screener:
    """With `trade_off`, the sources' weights only mark the objectives, and the front among those is sought.

    Tables, cells and caps are over the rows and columns on offer.
    """

    sources: Sequence[Source]
    aim: Aim
    trade_off: bool = False

    @property
    def informed(self) -> list[Source]:
        """The sources that have anything to say, provided that a learned one has."""
        silent = [isinstance(source.values, KernelModel) and source.values.knows_nothing for source in self.sources]
        return (
            []
            if self._models and sum(silent) == len(self._models)
            else [s for s, quiet in zip(self.sources, silent) if not quiet]
        )

    def optimism(self, request: BatchRequest) -> DivisibleOptimism | None:
        """The outlook for the plain case: the best pairs by one readout, of which something is known."""
        sources = self.informed
        if (
            not isinstance(self.aim, Pairs)
            or len(sources) != 1
            or np.isfinite([sources[0].least, sources[0].most]).any()
        ):
            return None
        model = sources[0].values
        if not isinstance(model, KernelModel):
            return None
        view = model.view(request.arms, request.pending, _WARP)
        width = widening(model.most_repeats(request.arms), len(model.process().observed.cells))
        return DivisibleOptimism(view, self.aim.exploration * width)

    def batch(
        self, request: BatchRequest, rng: np.random.Generator, in_play: Array | None = None, caps: Sequence[Cap] = (),
        on_progress: OnProgress | None = None, repeats: Repeats | None = None,
    ) -> Array:  # fmt: skip
        """The batch's cells in the whole table. `caps` add to the request's, and `repeats` to its pairs."""
        for model in self._models:
            model.see(request.arms)
        table, optimism = request.table, self.optimism(request)
        if optimism and request.capped and not (caps or repeats):
            return fill_batch(optimism, request, rng)
        allowed, count = table.allowed(), request.count + (repeats.size if repeats else 0)
        filling = Filling(allowed, count, [*request.item_caps(), *caps], on_progress)
        pending, terms = (
            table.cells_of(request.pending_cells()),
            [] if optimism else self.terms(request.arms, request.pending),
        )
        for cells, until in [*([repeats] if repeats else []), (allowed, count)]:
            filling.turn_to(cells, until)
            if optimism:
                fill_lazily(optimism, filling, rng)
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
    def _models(self) -> list[KernelModel]:
        return [source.values for source in self.sources if isinstance(source.values, KernelModel)]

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
    if isinstance(source.values, KernelModel):
        forecast, results = source.values.forecast(arms, pending), source.values.log.rewards
    else:
        table = Trimmed(arms.offer)
        forecast = Forecast.known(source.values[np.ix_(table.rows, table.columns)])
        results = forecast.means
    results = results if results.size else forecast.means
    return Term(forecast, float(results.min()), float(results.max()), source.weight, source.least, source.most)
