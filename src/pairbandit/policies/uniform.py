"""Uniform play: the baseline that learns nothing."""

from typing import Any

from pairbandit._types import Array
from pairbandit.arms.matching import best_matching
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.results import Results
from pairbandit.policies.base import ALL_CAPABILITIES, BasePolicy
from pairbandit.policies.batch import BatchRequest
from pairbandit.policies.propensity import Lottery


class Uniform(BasePolicy):
    """Chooses uniformly at random from any arm set. Its regret grows in proportion to T."""

    capabilities = ALL_CAPABILITIES - {"predict"}
    _needs_features = False

    def __init__(self, *, seed: Any = None) -> None:
        super().__init__(seed)

    def _select(self, arms: Any) -> Any:
        if not isinstance(arms, PairArms):
            return arms._random(self._rng)
        if arms._restricted:
            return arms._at(int(arms._random_cells(1, self._rng)[0]))
        return arms._at(int(self._rng.integers(len(arms))))

    def _batch_cells(self, request: BatchRequest) -> Array:
        arms = request.arms
        if not request.capped:
            return arms._random_cells(request.count, self._rng)
        scores = request.offered(self._rng.random((len(arms._rows), len(arms._columns))))
        return arms._from_within(best_matching(scores, request.count, request.caps(), self._rng))

    def _lottery(self, request: BatchRequest, draws: int) -> Lottery:
        return super()._lottery(request, draws) if request.capped else None

    def _update(self, pair: Any, reward: float, time: float | None) -> None:
        """Nothing is learned."""

    def _update_many(self, results: Results) -> None:
        """Nothing is learned."""
