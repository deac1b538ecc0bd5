"""The default policy for noisy runs: an upper confidence bound on the low-rank model, whose width shrinks to 0."""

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
    """Plays the pair with the highest upper confidence bound under a Bayesian low-rank model.

        score = mean + sd * sqrt(2 log max(1, n sd^2 / (k sigma^2))),   k = r (d1 + d2 - r).

    The model is `LowRankThompson`'s, which learns the rank r, the noise sigma, the units and any offset. The mean and
    the sd come from a Gaussian approximation around the low-rank fit, and n is the number of results still to come. The
    model underrates the noise at first, so 3 sd^2 is added to sigma^2 until there are 1.5 k results, and ever less
    after that.

    The method is this project's own, and no regret bound is claimed. It keeps a table of all pairs, so it takes up to
    50,000,000 of them.

    Args:
        horizon: The number of results that it will learn in all. With no horizon, or past it, n is 2 t + 100 after
            t results.
        seed: The seed of its random draws.

    Attributes:
        estimate: The posterior mean of Theta, d1 x d2, in the features' own units.
        rank: The estimated rank of Theta, which may be 0.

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
        # This makes any fit that is due, so that every draw of the lottery uses the same fit.
        acquisition = self._acquisition(request)
        return super().lottery(request, draws) if request.count > 1 else ties_lottery(acquisition, request)

    def _acquisition(self, request: BatchRequest) -> ClosingUpperBound:
        posterior = self._model.posterior_over(request.arms, request.pending, self._rng)
        return ClosingUpperBound(posterior, self._width())

    def _width(self) -> Width:
        return closing_width(self._model.results, self.horizon, self._model.freedom, self._model.noise)

    def check_arms(self, arms: Arms) -> None:
        check_pairs("LowRankUCB", pairs_in(arms))
        super().check_arms(arms)
