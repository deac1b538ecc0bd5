"""The default for expensive experiments: the bilinear model in kernel features."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array, Seed
from pairbandit.acquisition.aims.names import aim_named, checked_aim
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.acquisition.propensity import Lottery, ties_lottery
from pairbandit.acquisition.standing import USUAL_TOLERANCE
from pairbandit.arms.offer import NO_CELLS, Trimmed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms, Place, rows_in
from pairbandit.errors import InvalidInputError
from pairbandit.models.gp.model import GaussianProcessModel, check_limits, single_result
from pairbandit.models.links import Link
from pairbandit.models.results import Results
from pairbandit.planning.planner import Planner, Source
from pairbandit.policies.composed import ModelPolicy

if TYPE_CHECKING:
    from pandas import DataFrame


class KernelUCB(ModelPolicy[GaussianProcessModel]):
    """Plans experiments with a Gaussian process over pairs, whose covariance is c + a K_L + b K_R + g K_L K_R.

    K_L and K_R are the kernels of the left and right items. Each mixes an RBF kernel on standardised features with the
    identity, so an item can differ from its neighbours, and a side needs no features. All weights are fitted to the
    results so far. Features and rewards may be in any units, and rewards that are all 0 or 1 are taken for yes and no.
    Inference is exact up to 2,500 distinct pairs, and by conjugate gradients and sampling beyond.

    `aim` is the question that its choices help to answer, and `answer` gives the answer so far:

    - "pairs": the best single pairs. It plays the highest mean + `exploration` * sd of the reward to the power 1.5,
      with the rewards so far scaled to [0, 1], since differences among good results matter most. Where a pair with
      several results is on offer again, the bound widens with their number.
    - "each": the best right item for every left item.
    - "general": the one right item with the best mean over the left items or, with a `threshold`, the one with which
      most left items reach it.
    - "selective": the left item that does best with the right item `target`, against its best with any other.

    The upper confidence bound is that of GP-UCB (Srinivas, Krause, Kakade and Seeger 2010). The policy as a whole is
    this project's own, and no regret bound is claimed. `acquisition/aims/` has each aim's acquisition function.

    Args:
        exploration: The width of the upper confidence bound, in standard deviations.
        aim: One of the aims above.
        threshold: For the aim "general", the reward that counts as a success.
        target: For the aim "selective", the right item to be selective for, by its row or its id.
        bounds: The lowest and the highest possible reward, either of which may be None. Predictions keep within them.
        seed: The seed or generator for its random choices.

    Attributes:
        capabilities: The names of what it can do, such as "select_batch".

    Example:
        >>> import pairbandit as pb
        >>> arms = pb.PairArms(pb.Items(None, ids=["a", "b", "c"]), pb.Items(None, ids=["x", "y", "z"]))
        >>> sorted(pair.left_id for pair in pb.KernelUCB(seed=0).select_batch(arms, 3))
        ['a', 'b', 'c']
    """

    _names: ClassVar = {"kernel-ucb": {}}

    def __init__(
        self,
        *,
        exploration: float = 1.0,
        aim: str = "pairs",
        threshold: float | None = None,
        target: Place | None = None,
        bounds: tuple[float | None, float | None] | None = None,
        seed: Seed = None,
    ) -> None:
        self.exploration = _checks.non_negative("exploration", exploration)
        self.aim, self.threshold, self.target = checked_aim(aim, threshold, target), threshold, target
        self._link = Link(*_checks.bounds(bounds))
        self.bounds = None if bounds is None else tuple(bounds)
        super().__init__(seed)

    def answer(self, arms: PairArms, *, tolerance: float | None = None) -> "DataFrame":
        """Answer the aim's question from the results so far, without changing the policy.

        Args:
            arms: The pairs to answer among.
            tolerance: How far from the best still counts as close. By default a twentieth of the rewards' range.

        Returns:
            A table, best first. Its columns are left (unless the answer is a right item alone), right, predicted, low
            and high (a 90% interval), chance_best, and chance_close: the chance of being within `tolerance` of the
            best.
        """
        if self._shape is None or self._model.knows_nothing:
            raise InvalidInputError("there are no results yet, so there is no answer")
        self.admit(arms)
        span = 1.0 if self.threshold is not None else float(np.ptp(self._model.log.rewards))
        tolerance = USUAL_TOLERANCE * span if tolerance is None else _checks.non_negative("tolerance", tolerance)
        table = Trimmed(arms.offer)
        standing = self._planner(arms).standing(arms, table.allowed(), tolerance, NO_CELLS)
        names = [np.array(items.ids or range(len(items)), object) for items in (arms.left, arms.right)]
        if self.threshold is not None:
            link = Link(0, 1)  # the answer is a share of the left items
        elif self.aim == "selective":
            link = Link()  # the answer is a difference of rewards, which their bounds do not limit
        else:
            link = self._model.link
        return standing.frame(names[0][table.rows], names[1][table.columns], link.low, link.high)

    def _new_model(self, shape: tuple[int, ...]) -> GaussianProcessModel:
        return GaussianProcessModel(shape, self._link)

    def _batch_cells(self, request: BatchRequest) -> Array:
        return self._planner(request.arms).batch(request, self._rng)

    def lottery(self, request: BatchRequest, draws: int) -> Lottery:
        if request.count == 1 and self._model.knows_nothing and not (request.pending or request.arms.offer.restricted):
            return None
        upper_bound = self._planner(request.arms).upper_bound(request) if request.count == 1 else None
        return ties_lottery(upper_bound, request) if upper_bound else super().lottery(request, draws)

    def _planner(self, arms: PairArms) -> Planner:
        source = Source(self._model) if self.threshold is None else Source(self._model, 0.0, self.threshold)
        return Planner([source], aim_named(self.aim, self.exploration, self._target_column(arms)))

    def _target_column(self, arms: PairArms) -> int:
        """Return the target's position among the right items on offer, or 0 if the aim has no target."""
        if self.target is None:
            return 0
        places = np.flatnonzero(arms.offer.columns == rows_in("target", [self.target], arms.right)[0])
        if len(places) == 0 or len(arms.offer.columns) == 1:
            raise InvalidInputError(f"the target {self.target!r} and at least one other right item must be on offer")
        return int(places[0])

    def check_arms(self, arms: PairArms) -> None:
        check_limits(len(arms.offer.rows), len(arms.offer.columns), 0)
        self._target_column(arms)

    def _check_result(self, pair: Pair, reward: float) -> None:
        self._check_results(single_result(pair, reward))

    def _check_results(self, results: Results) -> None:
        model = GaussianProcessModel(results.arms.dimensions) if self._shape is None else self._model
        model.check_room(results)
