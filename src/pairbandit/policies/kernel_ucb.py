"""The default for expensive experiments: the bilinear model in kernel features."""

from typing import ClassVar

from pairbandit import _checks
from pairbandit._types import Array, Seed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.kernel.model import KernelModel, check_limits, single_result
from pairbandit.models.results import Results
from pairbandit.policies.composed import ModelPolicy
from pairbandit.rules.batches import BatchRequest, Outlook, fill_batch
from pairbandit.rules.optimism import Optimism, Spread, widening
from pairbandit.rules.propensity import Lottery, ties_lottery

#: Chosen for hits on the five reaction screens of benchmarks/screens.py, with seeds other than the reported ones.
_WARP = 1.5


class KernelUCB(ModelPolicy[KernelModel]):
    """Optimism under a Gaussian process with the covariance c + a K_L + b K_R + g K_L K_R.

    Each side's K mixes an RBF kernel on standardised features with the identity, so an item can differ from
    its neighbours, and a side needs no features. All weights are fitted to the results so far. Features and
    rewards may be in any units.

    It plays the highest mean + `exploration` * sd of the reward to the power 1.5, with the rewards so far
    scaled to [0, 1]: differences among good results matter more than those among poor ones. Where a pair
    that already has several results is on offer again, the bound widens with their number, so that a long run
    does not stick on it. `predict` comes from a second fit, to the rewards as they are. Inference is exact
    up to 2,500 distinct pairs, and by conjugate gradients and sampling beyond. No regret bound is claimed.

    >>> import pairbandit as pb
    >>> arms = pb.PairArms(pb.Items(None, ids=["a", "b", "c"]), pb.Items(None, ids=["x", "y", "z"]))
    >>> sorted(pair.left_id for pair in pb.KernelUCB(seed=0).select_batch(arms, 3))
    ['a', 'b', 'c']
    """

    _names: ClassVar = {"kernel-ucb": {}}

    def __init__(self, *, exploration: float = 1.0, seed: Seed = None) -> None:
        self.exploration = _checks.non_negative("exploration", exploration)
        super().__init__(seed)

    def _new_model(self, shape: tuple[int, ...]) -> KernelModel:
        return KernelModel(shape)

    def _batch_cells(self, request: BatchRequest) -> Array:
        return fill_batch(self._outlook(request), request, self._rng)

    def _lottery(self, request: BatchRequest, draws: int) -> Lottery:
        return super()._lottery(request, draws) if request.count > 1 else ties_lottery(self._outlook(request), request)

    def _outlook(self, request: BatchRequest) -> Outlook:
        model = self._model
        view = model.view(request.arms, request.pending, _WARP)
        if len(model.log) == 0:
            return Spread(view, request)
        tried = len(model.process(_WARP).observed.cells)
        return Optimism(view, self.exploration * widening(model.most_repeats(request.arms), tried))

    def _check_arms(self, arms: PairArms) -> None:
        check_limits(len(arms.offer.rows), len(arms.offer.columns), 0)

    def _check_result(self, pair: Pair, reward: float) -> None:
        self._check_results(single_result(pair, reward))

    def _check_results(self, results: Results) -> None:
        (KernelModel(results.arms.dimensions) if self._shape is None else self._model).check_room(results)
