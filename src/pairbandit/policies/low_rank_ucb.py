"""The default for noisy runs: optimism on the low-rank model, with a width that closes."""

from functools import partial
from typing import ClassVar

from pairbandit import _checks
from pairbandit._types import Array, Seed
from pairbandit.acquisition.batches import BatchRequest, fill_batch
from pairbandit.acquisition.closing import ClosingUpperBound, Width, best_closing_score, caution, closing_width
from pairbandit.acquisition.propensity import Lottery, ties_lottery
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.arms.table_search import TIED
from pairbandit.models.low_rank.gaussian import GaussianLowRank
from pairbandit.models.ridge.regression import check_pairs
from pairbandit.policies.base import Arms
from pairbandit.policies.low_rank import LowRankPolicy
from pairbandit.policies.ridge import pairs_in


class LowRankUCB(LowRankPolicy[GaussianLowRank]):
    """Plays the highest

        mean + sd * sqrt(2 log max(1, n sd^2 / (k sigma^2))),   k = r (d1 + d2 - r),

    under `LowRankThompson`'s model, which learns the rank r, the noise sigma, the units and any offset. The mean and
    the sd come from a Gaussian around the low-rank fit. No regret bound is claimed.

    `horizon` is the number of results that it will learn in all, and n those still to come. With no horizon, or past
    it, n is 2 t + 100 after t results. It keeps a table of all pairs, so it takes up to 50,000,000.

    >>> import pairbandit as pb
    >>> policy = pb.LowRankUCB(seed=0)
    >>> pb.run(policy, pb.problems.Finite(seed=0), 1000, seed=0).final_regret < 15, policy.rank
    (True, 1)
    """

    _names: ClassVar = {"low-rank-ucb": {}}

    def __init__(self, horizon: int | None = None, *, seed: Seed = None) -> None:
        self.horizon = None if horizon is None else _checks.whole_number("horizon", horizon)
        super().__init__("LowRankUCB (low-rank-ucb)", seed)

    def _new_model(self, shape: tuple[int, ...]) -> GaussianLowRank:
        return GaussianLowRank(shape, partial(caution, self.horizon))

    def _select(self, arms: PairArms) -> Pair:
        table, offer = self._model.table(arms, self._rng), arms.offer
        if self._model.is_plain and not offer.restricted:
            cell = best_closing_score(table.means, table.variances, *self._width())
            if cell != TIED:
                return offer.pair(cell)
        return super()._select(arms)

    def _batch_cells(self, request: BatchRequest) -> Array:
        return fill_batch(self._acquisition(request), request, self._rng)

    def lottery(self, request: BatchRequest, draws: int) -> Lottery:
        acquisition = self._acquisition(
            request
        )  # any fit that is due comes first, so that every draw meets the same one
        return super().lottery(request, draws) if request.count > 1 else ties_lottery(acquisition, request)

    def _acquisition(self, request: BatchRequest) -> ClosingUpperBound:
        view = self._model.posterior_over(request.arms, request.pending, self._rng)
        return ClosingUpperBound(view, self._width())

    def _width(self) -> Width:
        return closing_width(self._model.results, self.horizon, self._model.freedom, self._model.noise)

    def check_arms(self, arms: Arms) -> None:
        check_pairs("LowRankUCB", pairs_in(arms))
        super().check_arms(arms)
