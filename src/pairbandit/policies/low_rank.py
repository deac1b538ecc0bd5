"""The base of `LowRankThompson` and `LowRankUCB`."""

from typing import Generic, TypeVar

from pairbandit._types import Array, Seed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.low_rank.model import LowRankModel
from pairbandit.models.results import Results
from pairbandit.policies.base import Arms
from pairbandit.policies.composed import ModelPolicy
from pairbandit.policies.id_watch import IdWatch

OwnModel = TypeVar("OwnModel", bound=LowRankModel)


class LowRankPolicy(ModelPolicy[OwnModel], Generic[OwnModel]):
    """A policy on the low-rank model, which shows its estimate of Theta and of the rank.

    The model knows an item by its features alone, so the policy warns where those do not tell items apart.
    """

    def __init__(self, name: str, seed: Seed, half_life: float | None = None) -> None:
        self._id_watch = IdWatch(name)
        super().__init__(seed, half_life)

    @property
    def estimate(self) -> Array:
        """The posterior mean of Theta, d1 x d2, in the features' own units, without the offset and the effects."""
        self._known_shape()
        return self._model.theta()

    @property
    def rank(self) -> int:
        """The number of Theta's singular directions that stand out from the posterior's spread. It may be 0."""
        self._known_shape()
        return self._model.rank()

    def check_arms(self, arms: Arms) -> None:
        if isinstance(arms, PairArms):
            self._id_watch.see_items(0, arms.left)
            self._id_watch.see_items(1, arms.right)

    def _check_result(self, pair: Pair, reward: float) -> None:
        if 0 in pair._shape:
            for side, item_id in enumerate((pair.left_id, pair.right_id)):
                if pair._shape[side] == 0:
                    self._id_watch.see_bare_id(side, item_id)

    def _check_results(self, results: Results) -> None:
        self.check_arms(results.arms)
