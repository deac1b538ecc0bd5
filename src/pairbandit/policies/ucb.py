"""The rule that OFUL, rO-UCB and their relatives share: play the highest upper confidence bound."""

from typing import Annotated, Any

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.arms.continuous import RoundArms, SymmetricSphereArms
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair import trusted_pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.arms.table_search import ALL_ALLOWED, FEW_CELLS, TIED, best_of_few, best_upper_bound
from pairbandit.arms.ties import best_cell
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results
from pairbandit.models.ridge.regression import Ridge, check_size, pair_features
from pairbandit.models.ridge.variances import variance_table
from pairbandit.models.ridge.view import RidgeView
from pairbandit.policies.base import ALL_CAPABILITIES, BasePolicy
from pairbandit.rules.batches import BatchRequest, fill_batch
from pairbandit.rules.optimism import Optimism
from pairbandit.rules.propensity import Lottery, ties_lottery


def pairs_in(arms: Any) -> int:
    """The size of the table that a ridge model keeps for this arm set."""
    return 0 if isinstance(arms, RoundArms) else len(arms.offer.features[0]) * len(arms.offer.features[1])


class UCBPolicy(BasePolicy):
    """Plays the argmax of <estimate, a> + radius * ||a||_{gram^-1}. A subclass supplies the first two."""

    capabilities = ALL_CAPABILITIES
    _caches = (*BasePolicy._caches, "_scores")
    _ridge: Annotated[Ridge, Evidence("ridge")]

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
        self.noise = _checks.non_negative("noise", noise)
        self.delta = _checks.probability("delta", delta)
        self.exploration = _checks.non_negative("exploration", exploration)
        self._penalty = _checks.positive("ridge", ridge)
        self._maximiser = _checks.one_of("maximiser", maximiser, ("alternating", "cobyla"))
        self._scores: Array | None = None
        super().__init__(seed, half_life)

    @property
    def estimate(self) -> Array:
        """Theta-hat, d1 x d2: the centre of the confidence set."""
        shape = self._known_shape()
        return self._centre().reshape(shape).copy()

    @property
    def gram(self) -> Array:
        """The regularised Gram matrix of vec(x z^T), in row-major order: the shape of the confidence set."""
        self._known_shape()
        return self._ridge.gram()

    @property
    def radius(self) -> float:
        """The confidence set is ||vec(Theta - estimate)||_gram <= radius. It includes `exploration`."""
        self._known_shape()
        return self.exploration * self._theoretical_radius()

    def _theoretical_radius(self) -> float:
        raise NotImplementedError

    def _centre(self) -> Array:
        return self._ridge.theta

    def _arguments(self, **others: Any) -> dict[str, Any]:
        return super()._arguments(ridge=self._penalty, maximiser=self._maximiser, **others)

    def _check_size(self, shape: tuple[int, ...]) -> None:
        check_size(type(self).__name__, shape)

    def _check_arms(self, arms: Any) -> None:
        if isinstance(arms, SymmetricSphereArms):
            raise self._refusal("keep x = z", "BanditPCA")
        if isinstance(arms, MatrixArms) and not arms.is_finite:
            raise self._refusal("search an infinite set of matrices", "EpsilonFALB")
        check_size(type(self).__name__, arms.dimensions, pairs_in(arms))

    def _start(self, shape: tuple[int, ...]) -> None:
        self._ridge = Ridge(shape[0] * shape[1], self._penalty)

    def _select(self, arms: Any) -> Any:
        radius = self.exploration * self._theoretical_radius()
        if isinstance(arms, RoundArms):
            return self._select_on_spheres(radius)
        offer, scores, ridge, centre = arms.offer, self._scores, self._ridge, self._centre()
        cells = offer.shape[0] * offer.shape[1]
        if scores is None or len(scores) != cells:
            scores = self._scores = np.empty(cells)
        if cells <= FEW_CELLS and centre is ridge.theta and not offer.restricted:
            means, variances = ridge.few_over(offer.features)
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

    def _update(self, pair: Any, reward: float, time: float | None) -> None:
        x, z = pair._factors
        if self._clock is None:
            self._ridge.add(x, z, reward)
        else:
            self._add_many(x[None], z[None], np.array([reward]), None if time is None else np.array([time]))

    def _update_many(self, results: Results) -> None:
        self._add_many(*results.vectors(), results.rewards, results.times)

    def _add_many(self, xs: Array, zs: Array, rewards: Array, times: Array | None) -> None:
        fade, weights = (1.0, None) if self._clock is None else self._clock.advance(times, len(rewards))
        self._ridge.add_many(xs, zs, rewards, fade, weights)
        self._ridge.solve()

    def _batch_cells(self, request: BatchRequest) -> Array:
        return fill_batch(self._outlook(request), request, self._rng)

    def _lottery(self, request: BatchRequest, draws: int) -> Lottery:
        return super()._lottery(request, draws) if request.count > 1 else ties_lottery(self._outlook(request), request)

    def _outlook(self, request: BatchRequest) -> Optimism:
        return Optimism(RidgeView(self._ridge, self.estimate, request.arms, request.pending), self.radius)

    def _predict_table(self, arms: PairArms) -> Prediction:
        theta, inverse = self._centre(), self._ridge.inverse
        left, right = arms.offer.features
        kept = self._ridge.holds(left, right)
        variances = self._ridge.variances(left, right) if kept else variance_table(left, right, inverse)
        return Prediction(left @ theta.reshape(arms.dimensions) @ right.T, self.noise * np.sqrt(variances), self.noise)

    def _predict_pairs(self, pairs: list[Any]) -> Prediction:
        theta, inverse = self._centre(), self._ridge.inverse
        means, variances = [], []
        for start in range(0, len(pairs), 1024):
            xs, zs = zip(*(pair._factors for pair in pairs[start : start + 1024]))
            features = pair_features(np.array(xs), np.array(zs))
            means.append(features @ theta)
            variances.append(np.maximum(np.sum(features @ inverse * features, axis=1), 0.0))
        return Prediction(np.concatenate(means), self.noise * np.sqrt(np.concatenate(variances)), self.noise)
