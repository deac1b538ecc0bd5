"""Uniform play: the baseline that learns nothing."""

from typing import Any, ClassVar

from pairbandit._types import Array, Seed
from pairbandit.acquisition.batches import BatchRequest, random_batch
from pairbandit.acquisition.propensity import Lottery
from pairbandit.models.results import Results
from pairbandit.policies.base import ALL_CAPABILITIES, BasePolicy


class Uniform(BasePolicy):
    """Chooses uniformly at random from any arm set. Its regret grows in proportion to T.

    Args:
        seed: The seed or generator for its random choices.

    Attributes:
        capabilities: The names of what it can do, such as "select_batch".

    Example:
        >>> import numpy as np, pairbandit as pb
        >>> pb.Uniform(seed=0).select(pb.PairArms(np.eye(2), np.eye(2)), propensity=True).propensity
        0.25
    """

    capabilities = ALL_CAPABILITIES - {"predict"}
    _names: ClassVar = {"uniform": {}}
    _raw_units = True
    _needs_features = False
    takes_named_features = _takes_feedback = True

    def __init__(self, *, seed: Seed = None) -> None:
        super().__init__(seed)

    def _select(self, arms: Any) -> Any:
        return arms.random(self._rng)

    def _batch_cells(self, request: BatchRequest) -> Array:
        return random_batch(request, self._rng)

    def drawn_scores(self, request: BatchRequest) -> Array:
        return request.table.masked(self._rng.random(request.table.shape))

    def lottery(self, request: BatchRequest, draws: int) -> Lottery:
        return super().lottery(request, draws) if request.capped else None

    def _update(self, pair: Any, reward: float, time: float | None) -> None:
        """Nothing is learned."""

    def _update_many(self, results: Results) -> None:
        """Nothing is learned."""
