"""The base of OFUL, rO-UCB and their relatives, which play the highest upper confidence bound."""

from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array, Seed
from pairbandit.acquisition.batches import BatchRequest, fill_batch
from pairbandit.acquisition.propensity import Lottery, ties_lottery
from pairbandit.acquisition.ucb import UpperConfidenceBound
from pairbandit.arms.continuous import RoundArms
from pairbandit.arms.pair import trusted_pair
from pairbandit.arms.table_search import ALL_ALLOWED, FEW_CELLS, TIED, best_of_few, best_upper_bound
from pairbandit.arms.ties import best_cell
from pairbandit.models.ridge.posterior import LinearPosterior
from pairbandit.policies.base import ALL_CAPABILITIES
from pairbandit.policies.ridge import RidgePolicy


class UCBPolicy(RidgePolicy):
    """Plays the argmax of <estimate, a> + radius * ||a||_{gram^-1}, where a = vec(x z^T).

    That is the highest reward in a confidence ellipsoid (Abbasi-Yadkori, Pal and Szepesvari 2011). A subclass supplies
    `_theoretical_radius`, and may replace the ridge estimate through `_centre`.
    """

    capabilities = ALL_CAPABILITIES
    _caches = (*RidgePolicy._caches, "_scores")

    def __init__(
        self,
        noise: float,
        delta: float,
        exploration: float,
        seed: Seed,
        *,
        ridge: float = 1.0,
        maximiser: str = "alternating",
        half_life: float | None = None,
    ) -> None:
        super().__init__(noise, ridge, seed, half_life)
        self.delta = _checks.probability("delta", delta)
        self.exploration = _checks.non_negative("exploration", exploration)
        self._maximiser = _checks.one_of("maximiser", maximiser, ("alternating", "cobyla"))
        self._scores: Array | None = None

    @property
    def radius(self) -> float:
        """The radius of the confidence set ||vec(Theta - estimate)||_gram <= radius, with `exploration` applied."""
        self._known_shape()
        return self.exploration * self._theoretical_radius()

    def _theoretical_radius(self) -> float:
        raise NotImplementedError

    def constructor_arguments(self, **others: Any) -> dict[str, Any]:
        return super().constructor_arguments(ridge=self._penalty, maximiser=self._maximiser, **others)

    def _select(self, arms: Any) -> Any:
        radius = self.exploration * self._theoretical_radius()
        if isinstance(arms, RoundArms):
            return self._select_on_spheres(radius)
        offer, scores, ridge, centre = arms.offer, self._scores, self._ridge, self._centre()
        cells = offer.shape[0] * offer.shape[1]
        if scores is None or len(scores) != cells:
            scores = self._scores = np.empty(cells)
        if cells <= FEW_CELLS and centre is ridge.theta and not offer.restricted:
            means, variances = ridge.flat_tables_over(offer.features)
            cell = best_of_few(means, variances, radius, scores)
        else:
            left, right, variances = ridge.table_over(offer.features)
            allowed = offer.allowed if offer.restricted else ALL_ALLOWED
            cell = best_upper_bound(left, right, centre, variances, radius, allowed, scores)
        return offer.pair(best_cell(scores, self._rng) if cell == TIED else cell)

    def _select_on_spheres(self, radius: float) -> Any:
        from pairbandit.arms.alternating import best_upper_bound_by_cobyla, best_upper_bound_on_spheres

        search = best_upper_bound_by_cobyla if self._maximiser == "cobyla" else best_upper_bound_on_spheres
        return trusted_pair(*search(self.estimate, self._ridge.inverse, radius, self._rng))

    def _batch_cells(self, request: BatchRequest) -> Array:
        return fill_batch(self._acquisition(request), request, self._rng)

    def lottery(self, request: BatchRequest, draws: int) -> Lottery:
        if request.count > 1:
            return super().lottery(request, draws)
        return ties_lottery(self._acquisition(request), request)

    def _acquisition(self, request: BatchRequest) -> UpperConfidenceBound:
        offer, ridge = request.arms.offer, self._ridge
        left, right = offer.features[0][offer.rows], offer.features[1][offer.columns]
        means = left @ self.estimate @ right.T
        variances = ridge.variances(*offer.features)[np.ix_(offer.rows, offer.columns)]
        # The variances are in units of the noise's variance, since the radius includes the noise.
        posterior = LinearPosterior(left, right, means, variances, ridge.inverse, noise=1.0)
        for pair in request.pending:
            posterior.condition_on_vectors(pair.x, pair.z)
        return UpperConfidenceBound(posterior, self.radius)
